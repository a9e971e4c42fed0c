"""
Writes Julia's CPU and allocation profiles as pprof files, through `libtrueprof-profile`.

Frames are told apart by their code, not by their names, so neither specializations of a method
nor nameless frames are merged. Set `TRUEPROF_PROFILE_LIBRARY` if the loader cannot find the library.
"""
module TrueProf

using Profile: Profile
using Base.StackTraces: StackFrame

export pprof, @pprof

include("builder.jl")
include("frames.jl")
include("cpu.jl")
include("allocs.jl")

end
