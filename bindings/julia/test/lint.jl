# What Aqua and JET would check, with the standard library alone.
using Test
using TrueProf

is_broken(::Any) = false
is_broken(node::Expr) = node.head in (:error, :incomplete) || any(is_broken, node.args)

@testset "every file parses, and is tidy" begin
    for (folder, _, names) in walkdir(dirname(@__DIR__)), name in filter(endswith(".jl"), names)
        text = read(joinpath(folder, name), String)
        @test !is_broken(Meta.parseall(text))
        @test all(line -> length(line) <= 110 && line == rstrip(line), split(text, '\n'))
    end
end

@testset "methods are unambiguous" begin
    @test isempty(detect_ambiguities(TrueProf; recursive=true))
    @test isempty(detect_unbound_args(TrueProf; recursive=true))
end

@testset "inference finds no undefined name, and no method that can only throw" begin
    for home in (TrueProf, TrueProf.Allocs), name in names(home; all=true)
        value = getfield(home, name)
        (value isa Function && name ∉ (:eval, :include)) || continue
        for method in methods(value, home)
            for statement in Base.uncompressed_ir(method).code
                parts = statement isa Expr ? statement.args : [statement]
                for global_name in filter(part -> part isa GlobalRef, parts)
                    @test isdefined(global_name.mod, global_name.name)
                end
            end
            @test all(typed -> last(typed) !== Union{}, Base.code_typed_by_type(method.sig))
        end
    end
end
