# trueprof/profile.h, as Julia sees it. The builder keeps its first failure for `write_profile`.

const LIBRARY = Ref{Ptr{Cvoid}}(C_NULL)

function entry(name::Symbol)::Ptr{Cvoid}
    if LIBRARY[] == C_NULL
        path = get(ENV, "TRUEPROF_PROFILE_LIBRARY", "libtrueprof-profile.so.0")
        LIBRARY[] = Libc.Libdl.dlopen(path)
    end
    return Libc.Libdl.dlsym(LIBRARY[], name)
end

struct Builder
    handle::Ptr{Cvoid}
end

struct Line
    func::UInt64
    line::Int64
end

struct Label
    key::Ptr{UInt8}
    text::Ptr{UInt8}
    number::Int64
    unit::Ptr{UInt8}
end

struct Stack
    locations::Ptr{UInt64}
    depth::Csize_t
    labels::Ptr{Label}
    label_count::Csize_t
end

const Labels = Vector{Pair{String,String}}

function cpu_builder(period_ns::Int64)::Builder
    return Builder(ccall(entry(:trueprof_profile_create_cpu), Ptr{Cvoid}, (Int64,), period_ns))
end

function allocation_builder(rate::Float64)::Builder
    allocations_only = 1
    create = entry(:trueprof_profile_create_heap_at_rate)
    return Builder(ccall(create, Ptr{Cvoid}, (Cdouble, Cuint), rate, allocations_only))
end

function destroy(builder::Builder)::Nothing
    return ccall(entry(:trueprof_profile_destroy), Cvoid, (Ptr{Cvoid},), builder.handle)
end

function add_function(
    builder::Builder, identity::UInt64, name::String, bare_name::String, file::String, line::Int
)::Bool
    return ccall(
        entry(:trueprof_profile_add_function),
        Bool,
        (Ptr{Cvoid}, UInt64, Cstring, Cstring, Cstring, Int64),
        builder.handle, identity, name, bare_name, file, line,
    )
end

function add_location(
    builder::Builder, identity::UInt64, address::UInt64, lines::Vector{Line}
)::Bool
    return ccall(
        entry(:trueprof_profile_add_location),
        Bool,
        (Ptr{Cvoid}, UInt64, UInt64, Ptr{Line}, Csize_t),
        builder.handle, identity, address, lines, length(lines),
    )
end

"Adds one CPU sample if `size` is `nothing`, and otherwise one sampled block."
function add_sample(
    builder::Builder, locations::Vector{UInt64}, labels::Labels, size::Union{Nothing,Int}
)::Bool
    raw = [Label(pointer(key), pointer(text), 0, C_NULL) for (key, text) in labels]
    GC.@preserve locations labels raw begin
        stack = Ref(Stack(pointer(locations), length(locations), pointer(raw), length(raw)))
        if size === nothing
            add = entry(:trueprof_profile_add_cpu_samples)
            return ccall(add, Bool, (Ptr{Cvoid}, Ref{Stack}, UInt64), builder.handle, stack, 1)
        end
        return ccall(
            entry(:trueprof_profile_add_heap_samples),
            Bool,
            (Ptr{Cvoid}, Ref{Stack}, UInt64, UInt64, UInt64),
            builder.handle, stack, size, 1, 0,
        )
    end
end

function note_overrun(builder::Builder)::Bool
    return ccall(entry(:trueprof_profile_note_overrun), Bool, (Ptr{Cvoid},), builder.handle)
end

const Pattern = Union{Nothing,AbstractString}

"Returns the path, which gets `.pb.gz` if it lacks that."
function write_profile(
    builder::Builder, out::AbstractString, drop_frames::Pattern, keep_frames::Pattern
)::String
    path = endswith(out, ".pb.gz") ? String(out) : string(out, ".pb.gz")
    ccall(
        entry(:trueprof_profile_set_frame_filters),
        Bool,
        (Ptr{Cvoid}, Cstring, Cstring),
        builder.handle, something(drop_frames, ""), something(keep_frames, ""),
    )
    if !ccall(entry(:trueprof_profile_write), Bool, (Ptr{Cvoid}, Cstring), builder.handle, path)
        cause = ccall(entry(:trueprof_profile_error), Cstring, (Ptr{Cvoid},), builder.handle)
        error(unsafe_string(cause))
    end
    return path
end

"Calls `add_samples`, writes the profile, and destroys the builder whatever happens."
function build_profile(
    add_samples::Function,
    builder::Builder,
    out::AbstractString,
    drop_frames::Pattern,
    keep_frames::Pattern,
)::String
    try
        add_samples()
        return write_profile(builder, out, drop_frames, keep_frames)
    finally
        destroy(builder)
    end
end
