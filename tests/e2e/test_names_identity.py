"""Distinct code is never merged, and one function never split."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cpu import record_cpu
from support.pprof_file import Profile, write_profile
from support.tools import (
    TRUEPROF,
    WORKLOADS,
    build,
    build_go,
    build_library,
    need,
    record_heap,
    run,
    trueprof,
    trueprof_json,
)

OLD_GO = "/usr/lib/go-1.19/bin/go"


def names_at(profile, size):
    (sample,) = [row for row in profile.samples if row.labels["bytes"] == size]
    return sample.names


def flat_by_name(*arguments):
    rows = trueprof_json("top", "-trim=false", *arguments)["rows"]
    return {row["name"]: row["flat"] for row in rows}


@pytest.mark.parametrize(
    "source, compiler, flags, types",
    [
        ("generics.cc", "g++", [], ("int", "unsigned long")),
        ("generics.cc", "g++", ["-gdwarf-4", "-flto"], ("int", "unsigned long")),
        ("generics.cc", "clang++", [], ("int", "unsigned long")),
        (
            "generics.cc",
            "clang++",
            ["-gdwarf-4", "-flto", "-fuse-ld=lld"],
            ("int", "unsigned long"),
        ),
        ("generics.rs", "rustc", [], ("i32", "u64")),
        ("generics.rs", "rustc", ["-Csymbol-mangling-version=v0", "-Clto"], ("i32", "u64")),
    ],
)
def test_instances_of_a_template_have_their_own_figures(source, compiler, flags, types):
    profile = record_heap(build(source, *flags, compiler=compiler))
    flat = flat_by_name("-alloc_space", profile.path)

    def instance(function, kind):
        spelling = "(long unsigned int|unsigned long)" if kind == "unsigned long" else kind
        (name,) = [name for name in flat if re.search(rf"\b{function}(::)?<{spelling}>", name)]
        return name

    for function, count in [("alloc", 1001), ("inlined", 1003), ("nested", 1005)]:
        assert [flat[instance(function, kind)] for kind in types] == [4 * count, 8 * count]
    assert names_at(profile, 4 * 1005)[:2] == [instance("nested", kind) for kind in types]
    assert "both_inlined" in names_at(profile, 4 * 1005)[2]
    assert names_at(profile, 4 * 1007).count(instance("recurse", types[0])) == 6


@pytest.mark.parametrize("source", ["generics.cc", "generics.rs"])
def test_instances_stay_apart_without_debug_information(source):
    run(need("strip"), "--strip-debug", build(source), "-o", "program")
    profile = record_heap("./program")
    small, large = (names_at(profile, 1001 * size)[0] for size in (4, 8))
    assert "alloc" in small and "alloc" in large and small != large


@pytest.mark.parametrize("flags", [["-O3"], ["-O3", "-g0"]])
def test_overloads_and_lambdas_are_apart_and_clones_are_their_function(flags):
    program = build("generics.cc", *flags)
    symbols = run(need("nm"), program).stdout
    assert re.search(r"cloned\w+\.constprop\.\d+\.cold", symbols), "the compiler made no clones"
    profile = record_heap(program)
    assert [names_at(profile, size)[0] for size in (6001, 6002)] == [
        "overloaded(int)",
        "overloaded(double)",
    ]
    assert re.fullmatch(r"cloned\([\w ,]+\)", names_at(profile, 8001)[0])
    assert profile.sizes(names_at(profile, 8001)[0]) == {8001: 1, 8002: 1}
    if "-g0" not in flags:
        assert names_at(profile, 7001)[0] != names_at(profile, 7002)[0]
        (sample,) = [row for row in profile.samples if row.labels["bytes"] == 5001]
        levels = [frame.inlined for frame in sample.frames if frame.name.startswith("unrolled")]
        assert len(levels) == 21 and sum(levels) > 1


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_code_that_the_linker_folded_has_one_name_every_time(linker):
    program = build("generics.cc", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all")
    addresses = re.findall(r"(\w+) T _Z6twin_", run(need("nm"), program).stdout)
    assert len(addresses) == 2 and len(set(addresses)) == 1, "nothing was folded"
    run("strip", "--strip-debug", program, "-o", "program")
    for path in (program, "./program"):
        profiles = [record_heap(path) for _ in range(3)]
        (name,) = {names_at(profile, size)[0] for profile in profiles for size in (9001, 9002)}
        assert name.startswith("twin_")


def assert_one_to_three(profile, function):
    instances = {
        name
        for sample in profile.samples
        for name in sample.names
        if name.startswith(f"main.{function}[")
    }
    counts = sorted(profile.cum("samples", name) for name in instances)
    # Of n samples, a quarter give or take 5 * sqrt(n * 3/16), and a little for the clock's speed.
    assert len(counts) == 2 and abs(counts[0] - sum(counts) / 4) < 2.2 * sum(counts) ** 0.5 + 2
    assert counts[0] > 0
    return instances


@pytest.mark.parametrize(
    "go, flags",
    [
        ("go", []),
        ("go", ["-ldflags=-s -w"]),
        ("go", ["-ldflags=-s -w", "-buildmode=pie"]),
        (OLD_GO, ["-ldflags=-s -w"]),
    ],
)
def test_go_is_named_with_its_inlined_frames_even_if_stripped(go, flags):
    profile = record_cpu(build_go("generics.go", *flags, go=go))
    assert_one_to_three(profile, "alloc")
    inlined = assert_one_to_three(profile, "inlined")
    source = (WORKLOADS / "generics.go").read_text().splitlines()
    is_old = run(go, "env", "GOVERSION").stdout.startswith("go1.19")
    spinning = [sample for sample in profile.at("main.spin") if len(sample.frames) > 2]
    for sample in spinning:
        assert sample.names[-3:] == ["main.main", "runtime.main", "runtime.goexit"]
        assert "spin(" in source[sample.frames[1].line - 1]
        assert is_old or sample.frames[1].inlined or sample.names[1] not in inlined
    assert {sample.names.count("main.recurse") for sample in spinning} == {0, 6}
    nests = [[name for name in sample.names if "main.nested[" in name] for sample in spinning]
    assert {(len(nest), len(set(nest))) for nest in nests} == {(0, 0), (2, 2)}
    assert profile.health_sum("truncated_stacks") < 0.02 * profile.total("samples")


def test_symbolize_repairs_what_an_old_go_merged():
    program = build_go("generics.go", go=OLD_GO)
    run(program, "go.prof")
    before = Profile("go.prof")
    assert before.cum("samples", "main.alloc[...]") > 10
    trueprof("symbolize", "--force", "-o", "repaired.pb.gz", program, "go.prof")
    after = Profile("repaired.pb.gz")
    assert assert_one_to_three(after, "alloc") == {
        "main.alloc[go.shape.int_0]",
        "main.alloc[go.shape.uint64_0]",
    }
    assert_one_to_three(after, "inlined")
    lines = [
        [[frame.line for frame in sample.frames] for sample in profile.at("main.spin")]
        for profile in (before, after)
    ]
    assert lines[0] == lines[1]


def build_in(folder, source, *flags):
    Path(folder).mkdir()
    for name in (source, "workload.h"):
        shutil.copy(WORKLOADS / name, folder)
    compiler = ["rustc", "-O"] if source.endswith(".rs") else ["g++", "-O2"]
    run(need(compiler[0]), *compiler[1:], "-g", *flags, source, "-o", "app", cwd=folder)
    return f"{folder}/app"


@pytest.mark.parametrize(
    "source, other", [("generics.cc", "-O1"), ("generics.rs", "-Cmetadata=other")]
)
def test_runs_and_builds_of_one_source_line_up(source, other):
    old, new = build_in("old", source), build_in("new", source, other)
    first, again, rebuilt = (record_heap(program) for program in (old, old, new))
    assert first.mappings[1][2] != again.mappings[1][2], "it was loaded at one address"
    alone = {
        name: flat for name, flat in flat_by_name("-alloc_space", first.path).items() if flat > 4000
    }
    assert len(alone) >= 7
    for second in (again, rebuilt):
        merged = flat_by_name("-alloc_space", first.path, second.path)
        assert {name: merged.get(name) for name in alone} == {
            name: 2 * flat for name, flat in alone.items()
        }
        rows = trueprof_json("diff", "-alloc_space", first.path, second.path)["rows"]
        assert all(abs(row["change"]) < 100 for row in rows)


def test_a_name_that_one_run_had_to_qualify_still_lines_up():
    plugins = [
        build_library("plugin.c", f"-Wl,-soname,{name}", name=f"lib{name}.so") for name in "ab"
    ]
    a, b, both = (
        record_heap(build("host.c"), *some).path for some in ([plugins[0]], [plugins[1]], plugins)
    )
    for paths, expected in [
        ((a, both), [4002, 8004]),
        ((both, a), [4002, 8004]),
        ((a, b), [4002, 4002]),
    ]:
        flat = flat_by_name(*paths)
        assert sorted(value for name, value in flat.items() if "plugin_leak" in name) == expected


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    subprocess.run([TRUEPROF, *arguments], stdout=theirs, check=True, env={"NO_COLOR": "1"})
    return os.read(ours, 1 << 16).decode()


def test_names_are_shortened_only_while_they_stay_distinct():
    text = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    names = [
        f"parse<{text} >({text} const&)",
        f"put<int, {text} >(int)",
        f"put<long, {text} >(int)",
        *(f"{'a' * 60}{middle}{'z' * 60}" for middle in "12"),
    ]
    path = write_profile("p.pb", [([name], [1]) for name in names])
    shown = [line.split("%  ")[-1].strip() for line in on_terminal("top", path).splitlines()[-5:]]
    assert len(set(shown)) == 5 and "parse<…>(…)" in shown
    for report in (on_terminal("top", "--full-names", path), trueprof("top", path).stdout):
        assert all(name in report for name in names)
    mangled = write_profile("m.pb", [([("_Z1fIiEvT_", "_Z1fIiEvT_", "")], [1])])
    assert list(flat_by_name(mangled)) == ["f"]
    assert list(flat_by_name("--full-names", mangled)) == ["void f<int>(int)"]
