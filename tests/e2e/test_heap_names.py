"""Stacks reach their root, and frames carry their own names or none."""

import re
import shutil
from pathlib import Path

import pytest

from support.tools import WORKLOADS, build, build_library, need, record_heap, run, trueprof_json


def stack_of(profile, size):
    (sample,) = [row for row in profile.samples if row.labels["bytes"] == size]
    return sample


def line_of(source, marker):
    lines = (WORKLOADS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", []),
        ("clang", []),
        ("clang", ["-fuse-ld=lld"]),
        ("gcc", ["-no-pie"]),
        ("gcc", ["-fno-omit-frame-pointer"]),
        ("gcc", ["-O0"]),
        ("gcc", ["-fno-asynchronous-unwind-tables"]),
    ],
)
def test_awkward_stacks_are_walked(compiler, flags):
    profile = record_heap(build("stacks.c", *flags, compiler=compiler))
    inlined = stack_of(profile, 7001).frames[:3]
    assert [(frame.name, frame.line, frame.inlined) for frame in inlined] == [
        ("inlined_inner", line_of("stacks.c", "the inner line"), True),
        ("inlined_outer", line_of("stacks.c", "the outer line"), True),
        ("with_inlining", line_of("stacks.c", "the physical line"), False),
    ]
    assert stack_of(profile, 7002).names[:3] == ["site", "realigned", "main"]
    assert stack_of(profile, 7003).names[:503] == ["site", *["recurse"] * 501, "main"]
    assert {"handler", "main", "_start"} <= set(stack_of(profile, 7004).names)
    for size, caller in [(7006, "coroutine"), (7007, "in_thread"), (7008, "in_thread")]:
        assert stack_of(profile, size).names[:2] == ["site", caller]

    assert stack_of(profile, 7005).names[:2] == ["site", "handler"]
    assert {"main", "_start"} <= set(stack_of(profile, 7005).names), "past the alternate stack"

    # It is deeper than the largest copy.
    cut = {row.labels["bytes"] for row in profile.samples if row.names[-1] == "[truncated]"}
    assert cut == {7009} and profile.health_sum("truncated_stacks") == 1


def test_plugins_loaded_at_one_address_keep_their_own_names():
    plugins = [
        build_library("plugin.c", f"-DLEAK=leak_{name}", name=f"lib{name}.so") for name in "ab"
    ]
    profile = record_heap(build("host.c"), plugins[0], plugins[1], plugins[1])
    assert len(set(profile.run.stdout.split())) == 1, "they were not at one address"
    assert profile.sizes("leak_a", "inuse_objects") == {4002: 1}
    assert profile.sizes("leak_b", "inuse_objects") == {4002: 2}
    assert profile.health_sum("truncated_stacks") == 0


def test_dlopen_still_searches_the_callers_runpath():
    plugin = build_library("plugin.c")
    profile = record_heap(build("host.c", f"-Wl,-rpath,{plugin.parent}"), plugin.name)
    assert profile.sizes("plugin_leak") == {4002: 1}


def test_a_plugin_opened_by_a_relative_path_has_names():
    shutil.copy(build_library("plugin.c"), "libhere.so")
    profile = record_heap("sh", "-c", f"mkdir sub && cd sub && {build('host.c')} ../libhere.so")
    assert profile.sizes("plugin_leak") == {4002: 1}


def same_name_program(*flags):
    second = build("same_name.c", "-c", "-DSECOND", name="second.o")
    return build("same_name.c", str(second), *flags)


def test_static_functions_of_one_name_stay_apart():
    profile = record_heap(same_name_program())
    assert profile.sizes("helper [same_name.c]") == {9001: 1}
    assert profile.sizes("helper [second.c]") == {9002: 1}


def test_stripped_functions_are_offsets_and_never_a_neighbours_name():
    program = same_name_program("-rdynamic")
    entries = {
        f"stripped+{int(address, 16):#x}"
        for address in re.findall(r"(\w+) t helper", run(need("nm"), program).stdout)
    }
    run("strip", program, "-o", "stripped")
    profile = record_heap("./stripped")
    assert {stack_of(profile, size).names[0] for size in (9001, 9002)} == entries
    assert stack_of(profile, 9002).names[1:3] == ["second", "main"]


def split_debug_information(program, debug_file):
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    run("strip", program, "-o", "program")


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_debug_file_is_found_by_debuglink(flags):
    split_debug_information(build("stacks.c", *flags), ".debug/names.debug")
    run("objcopy", "--add-gnu-debuglink=.debug/names.debug", "program")
    assert stack_of(record_heap("./program"), 7001).names[:2] == ["inlined_inner", "inlined_outer"]

    run("objcopy", "--only-keep-debug", build("sizes.c", *flags), ".debug/names.debug")
    profile = record_heap("./program")
    assert stack_of(profile, 7001).names[0].startswith("program+0x")
    assert "names.debug belongs to another build" in profile.run.stderr


def test_a_debug_file_is_found_by_build_id():
    split_debug_information(
        build("stacks.c", "-Wl,--build-id=0xabcdef0123456789"),
        "debug/.build-id/ab/cdef0123456789.debug",
    )
    profile = record_heap("./program", flags=["--debug-dir", "debug"])
    assert stack_of(profile, 7001).names[0] == "inlined_inner"


@pytest.mark.parametrize(
    "source, flags, function",
    [
        ("growing.cc", [], "grow_vector"),
        ("growing.cc", ["-O0"], "grow_vector"),
        ("growing.cc", ["-g0"], "grow_vector"),
        ("growing.rs", [], "growing::grow_vector"),
    ],
)
def test_own_code_charges_a_growing_vector_to_the_users_function(source, flags, function):
    profile = record_heap(build(source, *flags))
    # Capacities double up to 2^17 items of 8 bytes, from 1 in C++ and from 4 in Rust.
    grown = 8 * (2**18 - (4 if source.endswith(".rs") else 1))
    plain = trueprof_json("top", "-alloc_space", profile.path)["rows"][0]
    own = trueprof_json("top", "-alloc_space", "--own-code", profile.path)["rows"][0]
    assert own["name"].split("(")[0] == function and own["flat"] == grown
    assert "grow_vector" not in plain["name"] and "operator new" not in plain["name"]
    assert function in profile.run.stderr
