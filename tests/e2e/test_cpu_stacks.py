"""CPU stacks reach their root in programs built without frame pointers."""

from pathlib import Path

import pytest

from support.cpu import SOURCES, record_cpu, share
from support.tools import ROOT, WORKLOADS, build, build_library, need

PROGRAMS = {
    "sqlite3": (
        ["/usr/bin/sqlite3", ":memory:", *[f".read {ROOT}/bench/programs/orders.sql"] * 2],
        0.999,
    ),
    "python3": (["/usr/bin/python3", ROOT / "bench/programs/json_round_trip.py", 40], 0.999),
    "xz": (["/usr/bin/xz", "-T2", "--block-size=2MiB", "-k", "input"], 0.999),
    "g++": (
        [
            "/usr/bin/g++",
            "-O2",
            "-c",
            "-include",
            "regex",
            "-include",
            "iostream",
            WORKLOADS / "growing.cc",
        ],
        0.99,
    ),
}


def whole_share(profile):
    cut = profile.cum("samples", "[truncated]")
    assert cut == profile.health_sum("truncated_stacks")
    return 1 - cut / profile.total("samples")


@pytest.mark.parametrize("name", PROGRAMS)
def test_real_programs(name):
    command, least = PROGRAMS[name]
    need(command[0])
    Path("input").write_bytes(Path("/usr/bin/python3").read_bytes()[: 4 << 20])
    profile = record_cpu(*command, flags=["--hz", 4999])
    assert profile.total("samples") > 2000 and whole_share(profile) >= least


@pytest.mark.parametrize("source", SOURCES)
def test_vdso_plt_handlers_prologues_and_epilogues(source):
    profile = record_cpu(
        build("burn.c", "-fno-builtin"),
        "odd",
        300 if source == "clock" else 1500,
        source=source,
        flags=["--hz", 9999, "--no-deskid"],
    )
    assert whole_share(profile) >= 0.998
    places = {
        "vdso": [row for row in profile.samples if row.frames[0].module == "[vdso]"],
        "epilogue": profile.at("tiny"),
        "handler": [row for row in profile.samples if "on_signal" in row.names],
    }
    if source == "clock":
        places["plt"] = [row for row in profile.samples if row.names[0].endswith("@plt")]
    for place, rows in places.items():
        assert rows and all("main" in row.names for row in rows), place


def test_a_stack_too_deep_to_copy_is_marked_and_not_misattributed():
    profile = record_cpu(build("burn.c"), "deep", 200, 100)
    for row in profile.at("burn"):
        assert row.names[-1] == "[truncated]" and set(row.names[1:-1]) == {"descend"}
    assert share(profile, "[truncated]") > 0.9 and "did not reach their root" in profile.run.stderr


def test_frame_pointers_carry_a_stack_past_the_copy():
    profile = record_cpu(build("burn.c", "-fno-omit-frame-pointer"), "deep", 200, 100)
    assert profile.at("burn")
    for row in profile.at("burn"):
        assert row.names[:103] == ["burn", *["descend"] * 101, "main"]


def test_timers_copy_deeper_stacks_than_the_kernel():
    profile = record_cpu(build("burn.c"), "deep", 200, 1000, source="timer")
    assert whole_share(profile) == 1 and share(profile, "main") > 0.9


@pytest.mark.parametrize("source", SOURCES)
def test_libraries_at_one_address_each_get_their_own_samples(source):
    plugins = [
        build_library("spin.c", f"-DSPIN=spin_{name}", name=f"lib{name}.so") for name in "ab"
    ]
    profile = record_cpu(build("host.c"), *plugins, *plugins, plugins[1], source=source)
    assert len(set(profile.run.stdout.split())) == 1, "they were not at one address"
    assert share(profile, "spin_a") == pytest.approx(0.4, abs=0.04)
    assert share(profile, "spin_b") == pytest.approx(0.6, abs=0.04)


def test_a_static_program_is_profiled():
    profile = record_cpu(build("burn.c", "-static"), "ratio", 30, 1)
    assert share(profile, "seven") == pytest.approx(0.7, abs=0.03) and whole_share(profile) > 0.99
