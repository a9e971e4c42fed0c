# Identities for frames. `==` on a StackFrame ignores its pointer and its method instance, which
# are what tell code apart, so no frame is ever a key here.

struct Identities
    builder::Builder
    from_c::Bool
    full_signatures::Bool
    functions::IdDict{Any,UInt64}
    locations::Dict{Tuple{UInt64,Vector{Line}},UInt64}
end

function Identities(builder::Builder, from_c::Bool, full_signatures::Bool)::Identities
    return Identities(builder, from_c, full_signatures, IdDict(), Dict())
end

"The method instance, method or top-level code of a frame, or `nothing`."
function code_of(frame::StackFrame)::Any
    code = frame.linfo
    code isa Core.CodeInstance && (code = code.def)
    # From 1.12, a wrapper may stand between the two.
    code !== nothing && nameof(typeof(code)) === :ABIOverride && (code = code.def)
    return code isa Module ? nothing : code
end

function method_of(code::Any)::Union{Nothing,Method}
    code isa Core.MethodInstance && (code = code.def)
    return code isa Method ? code : nothing
end

function signature(instance::Core.MethodInstance, method::Method)::String
    return sprint(; context=:compact => true) do io::IO
        Base.show_tuple_as_call(io, method.name, instance.specTypes; demangle=true)
    end
end

"""
What a frame's function is. An inlined or a C frame has no method instance: it is its name and
file, or with no name, its pointer and its place in the inline chain.
"""
function function_key(frame::StackFrame, position::Int)::Any
    code = code_of(frame)
    # The wrapper through which dispatch enters an instance is other code than the instance.
    code === nothing || return (code, frame.from_c)
    frame.func === Symbol("") && return (frame.pointer, position)
    return (frame.func, frame.file, frame.from_c)
end

function function_identity(identities::Identities, frame::StackFrame, position::Int)::UInt64
    return get!(identities.functions, function_key(frame, position)) do
        identity = UInt64(length(identities.functions) + 1)
        code = code_of(frame)
        method = method_of(code)
        bare_name, file, line = String(frame.func), String(frame.file), 0
        if method !== nothing
            bare_name, line = String(method.name), Int(method.line)
            file = isempty(file) ? String(method.file) : file
        end
        is_spelled = identities.full_signatures && method !== nothing && code !== method
        name = is_spelled ? signature(code, method) : bare_name
        method !== nothing && frame.from_c && (name *= " (wrapper)")
        add_function(identities.builder, identity, name, bare_name, full_path(file), line)
        return identity
    end
end

function full_path(file::String)::String
    return isempty(file) ? file : something(Base.find_source_file(file), file)
end

function location_identity(identities::Identities, address::UInt64, lines::Vector{Line})::UInt64
    return get!(identities.locations, (address, lines)) do
        identity = UInt64(length(identities.locations) + 1)
        add_location(identities.builder, identity, address, lines)
        return identity
    end
end

"Appends the location of the frames at one pointer, innermost first, unless all are left out."
function push_location!(
    locations::Vector{UInt64}, identities::Identities, frames::AbstractVector{StackFrame}
)::Nothing
    lines = Line[
        Line(function_identity(identities, frame, position), frame.line) for
        (position, frame) in enumerate(frames) if identities.from_c || !frame.from_c
    ]
    isempty(lines) || push!(locations, location_identity(identities, frames[1].pointer, lines))
    return nothing
end

"The locations of a stack whose inlined frames have been expanded."
function locations_of(identities::Identities, frames::Vector{StackFrame})::Vector{UInt64}
    locations, first = UInt64[], 1
    for (last, frame) in enumerate(frames)
        # A recursive call repeats its pointer, so it is `inlined` that says where a chain ends.
        if !frame.inlined || last == length(frames) || frames[last + 1].pointer != frame.pointer
            push_location!(locations, identities, @view frames[first:last])
            first = last + 1
        end
    end
    return locations
end
