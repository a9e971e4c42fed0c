const AWAKE = 1
const METADATA_WORDS = 6

"Calls `visit` with each sample's addresses and labels. A thread that slept used no CPU."
function each_block(visit::Function, data::Vector{UInt}, include_sleeping::Bool)::Nothing
    has_meta, first = !isempty(data) && Profile.has_meta(data), 1
    for last in eachindex(data)
        if has_meta && last - first + 1 >= METADATA_WORDS && Profile.is_block_end(data, last)
            is_asleep = data[last - Profile.META_OFFSET_SLEEPSTATE] == AWAKE + 1
            labels = [
                "threadid" => string(data[last - Profile.META_OFFSET_THREADID]),
                "taskid" => string(data[last - Profile.META_OFFSET_TASKID]; base=16),
                "thread_sleeping" => string(is_asleep),
            ]
            (include_sleeping || !is_asleep) && visit(data[first:(last - METADATA_WORDS)], labels)
            first = last + 1
        elseif !has_meta && data[last] == 0
            last > first && visit(data[first:(last - 1)], Labels())
            first = last + 1
        end
    end
    return nothing
end

"""
    pprof([data, [lidict]]; out="profile.pb.gz", from_c=true, full_signatures=true,
          sampling_delay=nothing, include_sleeping=false, drop_frames=nothing, keep_frames=nothing)

Write `Profile.fetch()` to `out`, and return the path. `sampling_delay` is in nanoseconds, and
defaults to the profiler's. Samples of sleeping threads are no CPU time, and are left out.
"""
function pprof(
    data::Union{Nothing,Vector{UInt}}=nothing,
    lidict::Union{Nothing,AbstractDict}=nothing;
    out::AbstractString="profile.pb.gz",
    from_c::Bool=true,
    full_signatures::Bool=true,
    sampling_delay::Union{Nothing,Integer}=nothing,
    include_sleeping::Bool=false,
    drop_frames::Pattern=nothing,
    keep_frames::Pattern=nothing,
)::String
    builder = cpu_builder(Int64(something(sampling_delay, round(Profile.init()[2] * 1e9))))
    return build_profile(builder, out, drop_frames, keep_frames) do
        data === nothing && Profile.is_buffer_full() && note_overrun(builder)
        words = data === nothing ? Profile.fetch(; limitwarn=false) : data
        frames_at = lidict === nothing ? Profile.getdict(words) : lidict
        identities = Identities(builder, from_c, full_signatures)
        known = Dict{UInt,Vector{UInt64}}()
        each_block(words, include_sleeping) do addresses::Vector{UInt}, labels::Labels
            locations = UInt64[]
            for address in addresses
                found = get!(known, address) do
                    unknown = StackFrame(Symbol(""), Symbol(""), -1, nothing, true, false, address)
                    locations_of(identities, StackFrame[get(frames_at, address, unknown);])
                end
                append!(locations, found)
            end
            add_sample(builder, locations, labels, nothing)
        end
    end
end

"""
    @pprof expression

Profile `expression`, and write the result to `profile.pb.gz`.
"""
macro pprof(expression::Any)
    return quote
        Profile.clear()
        Profile.@profile $(esc(expression))
        pprof()
    end
end
