module Allocs

using Profile: Profile
using ..TrueProf:
    Identities, Line, Pattern, add_function, add_sample, allocation_builder, build_profile,
    location_identity, locations_of

"The location of a leaf frame that names a type, and that name."
function type_frame(identities::Identities, @nospecialize(type::Any))::Tuple{UInt64,String}
    name = string(type)
    identity = get!(identities.functions, Some(type)) do
        fresh = UInt64(length(identities.functions) + 1)
        add_function(identities.builder, fresh, "Alloc: $name", "", "", 0)
        return fresh
    end
    return location_identity(identities, UInt64(0), [Line(identity, 0)]), name
end

"""
    TrueProf.Allocs.pprof([results]; sample_rate=nothing, out="alloc-profile.pb.gz",
                          frame_for_type=true, from_c=true, full_signatures=true,
                          drop_frames=nothing, keep_frames=nothing)

Write `Profile.Allocs.fetch()` to `out`, and return the path. Julia does not record the
`sample_rate`; without it the figures are those of the samples alone.
"""
function pprof(
    results::Profile.Allocs.AllocResults=Profile.Allocs.fetch();
    sample_rate::Union{Nothing,Real}=nothing,
    out::AbstractString="alloc-profile.pb.gz",
    frame_for_type::Bool=true,
    from_c::Bool=true,
    full_signatures::Bool=true,
    drop_frames::Pattern=nothing,
    keep_frames::Pattern=nothing,
)::String
    sample_rate === nothing && @warn "No sample_rate was given, so the figures are not scaled."
    builder = allocation_builder(Float64(something(sample_rate, 1)))
    return build_profile(builder, out, drop_frames, keep_frames) do
        identities = Identities(builder, from_c, full_signatures)
        types = IdDict{Any,Tuple{UInt64,String}}()
        for allocation in results.allocs
            leaf, name = get!(() -> type_frame(identities, allocation.type), types, allocation.type)
            locations = locations_of(identities, allocation.stacktrace)
            frame_for_type && pushfirst!(locations, leaf)
            add_sample(builder, locations, ["type" => name], allocation.size)
        end
    end
end

"""
    TrueProf.Allocs.@pprof [sample_rate=0.1] expression

Profile the allocations of `expression`, and write them, scaled, to `alloc-profile.pb.gz`.
"""
macro pprof(setting::Expr, expression::Any)
    if !Meta.isexpr(setting, :(=)) || setting.args[1] !== :sample_rate
        throw(ArgumentError("the only setting is sample_rate"))
    end
    return quote
        rate = $(esc(setting.args[2]))
        Profile.Allocs.clear()
        Profile.Allocs.start(; sample_rate=rate)
        try
            $(esc(expression))
        finally
            Profile.Allocs.stop()
        end
        pprof(; sample_rate=rate)
    end
end

macro pprof(expression::Any)
    return esc(:($(@__MODULE__).@pprof sample_rate = 0.1 $expression))
end

end
