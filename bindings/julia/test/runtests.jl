# Needs `trueprof` in PATH, to read back what was written.
using Base.StackTraces: StackFrame
using Profile
using Test
using TrueProf

"Each sample's values and its (name, line) frames, leaf first."
function read_samples(path)
    text = read(`trueprof raw --all_frames $path`, String)
    samples, rest = split(text, "\nLocations\n")
    locations, current = Dict{Int,Vector{Tuple{String,Int}}}(), 0
    for line in split(split(rest, "\nMappings")[1], '\n')
        head = match(r"^ *(\d+): 0x\w+ M=1 ", line)
        if head !== nothing
            current = parse(Int, head[1])
            locations[current] = []
            line = line[(ncodeunits(head.match) + 1):end]
        end
        frame = match(r"^ *(.*?) \S*:(\d+):0 s=\d+", line)
        push!(locations[current], (frame[1], parse(Int, frame[2])))
    end
    return map(eachmatch(r"^((?: +\d+){2}): ([\d ]*)$"m, samples)) do row
        frames = reduce(vcat, (locations[parse(Int, id)] for id in split(row[2])); init=[])
        parse.(Int, split(row[1])), frames
    end
end

function export_stacks(stacks...; options...)
    allocations = [Profile.Allocs.Alloc(Int, stack, 8, C_NULL, 0) for stack in stacks]
    results = Profile.Allocs.AllocResults(allocations)
    path = TrueProf.Allocs.pprof(results; sample_rate=1, frame_for_type=false, options...)
    return [first.(frames) for (_, frames) in read_samples(path)]
end

first_method(x) = x
second_method(x) = x
instance(f, type) = Base.method_instances(f, (type,), Base.get_world_counter())[1]
nameless(code, pointer; from_c=false, inlined=false) =
    StackFrame(Symbol(""), Symbol(""), -1, code, from_c, inlined, pointer)

@noinline grow(::Type{T}, count) where {T} = Vector{T}(undef, count)
@noinline descend(depth) = depth == 0 ? grow(Int8, 1000) : Base.inferencebarrier(descend(depth - 1))
function allocate()
    for _ in 1:50
        Base.donotdelete(grow(Int64, 1000), grow(Float32, 1000), descend(4), string(rand()))
    end
end

@noinline function spin(seconds)
    finish = time() + seconds
    while time() < finish
    end
end

cd(mktempdir())

@testset "frames that == calls equal" begin
    a, b = nameless(instance(first_method, Int), 16), nameless(instance(second_method, Int), 32)
    @test a == b
    @test export_stacks([a], [b]) == [["first_method(::Int64)"], ["second_method(::Int64)"]]
    @test export_stacks([a, b]; full_signatures=false) == [["first_method", "second_method"]]
    other = nameless(instance(first_method, String), 48)
    @test allunique(export_stacks([a], [other]; full_signatures=false))
end

@testset "inlined C frames that share a pointer" begin
    named = [
        StackFrame(name, Symbol("gc.c"), 1, nothing, true, name !== :outer, 64) for
        name in (:inner, :middle, :outer)
    ]
    @test export_stacks(named) == [["inner", "middle", "outer"]]
    @test export_stacks(named; from_c=false) == [[]]
    chain = [nameless(nothing, 80; from_c=true, inlined) for inlined in (true, false)]
    names = only(export_stacks([chain; nameless(nothing, 96; from_c=true)]))
    @test length(unique(names)) == 3
end

@testset "a real run matches its export frame for frame" begin
    allocate()
    Profile.Allocs.clear()
    Profile.Allocs.@profile sample_rate = 1 allocate()
    results = Profile.Allocs.fetch()
    @test length(results.allocs) >= 200
    function name_of(frame)
        method = TrueProf.method_of(TrueProf.code_of(frame))
        name = method === nothing ? String(frame.func) : String(method.name)
        return isempty(name) ? "[unknown function]" : name
    end
    expected = Dict{Any,Vector{Int}}()
    for allocation in results.allocs
        frames = [(name_of(frame), max(frame.line, 0)) for frame in allocation.stacktrace]
        pushfirst!(frames, ("Alloc: $(allocation.type)", 0))
        get!(expected, frames, [0, 0]) .+= [4, 4 * allocation.size]
    end
    found = Dict{Any,Vector{Int}}()
    path = TrueProf.Allocs.pprof(results; sample_rate=0.25, full_signatures=false)
    for (values, frames) in read_samples(path)
        bare = [(replace(name, r"( \(wrapper\))?( \[[^\[]*\])?$" => ""), line) for (name, line) in frames]
        get!(found, bare, [0, 0]) .+= values
    end
    @test found == expected

    TrueProf.Allocs.@pprof sample_rate = 1 allocate()
    names = Set(name for (_, frames) in read_samples("alloc-profile.pb.gz") for (name, _) in frames)
    @test count(startswith("grow(::Type{"), names) == 3
end

@testset "CPU samples" begin
    spin(0.01)
    path = @pprof spin(0.3)
    data = Profile.fetch()
    awake = count(i -> Profile.is_block_end(data, i) && data[i - 2] == 1, eachindex(data))
    samples = read_samples(path)
    @test sum(values[1] for (values, _) in samples) == awake > 20
    @test sum(values[2] for (values, _) in samples) == awake * 1_000_000
    spinning = sum(values[1] for (values, frames) in samples if "spin(::Float64)" in first.(frames))
    @test spinning > 20
    plain = read_samples(pprof(Profile.fetch(; include_meta=false); out="plain"))
    @test sum(values[1] for (values, _) in plain) >= awake
    @test_throws "no/such" pprof(; out="no/such/folder")
end
