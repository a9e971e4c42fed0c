"""The public builder, as installed, and the Julia package on top of it."""

import re
from pathlib import Path

import pytest

from support.pprof_file import Profile
from support.tools import ROOT, build, installed, need, package_flags, pprof, run, trueprof_json


@pytest.fixture
def complaints():
    return run(build("builder.c", *package_flags("trueprof-profile"))).stdout


def test_generic_instances_read_back_in_pprof_with_gos_figures(complaints):
    raw = pprof("-raw", "heap.pb.gz").stdout
    names = dict(re.findall(r"^ +(\d+): 0x0 M=1 (\S+)", raw, re.MULTILINE))
    rows = re.findall(r"^((?: +\d+){4}): (\d+)", raw, re.MULTILINE)
    assert {names[location]: list(map(int, values.split())) for values, location in rows} == {
        "genericAllocFunc[int]": [4096, 524352, 4096, 524352],
        "genericAllocFunc[uint64]": [2194, 524407, 2194, 524407],
    }
    assert "bytes:[128 bytes]" in raw and "bytes:[239 bytes]" in raw


def test_a_rate_scales_every_size_alike(complaints):
    profile = Profile("rate.pb.gz")
    assert list(profile.types) == ["alloc_objects", "alloc_space"] and len(profile.samples) == 2
    assert profile.sizes("f<int>(long)") == {16: 5000, 1 << 20: 5000}
    assert "f<int>(long)" in pprof("-top", "rate.pb.gz").stdout
    # 100 samples are 10,000 blocks, give or take 1.96 * 100 * sqrt(99).
    row = trueprof_json("top", "--errors", "-alloc_objects", "rate.pb.gz")["rows"][0]
    assert row["flat_interval"] == pytest.approx([8050, 11950], abs=250)


def test_namesakes_and_nameless_functions_stay_apart_even_in_pprof(complaints):
    rows = re.findall(
        r"^ +(\d+)ms .*ms +[\d.]+% +(.*)", pprof("-top", "cpu.pb.gz").stdout, re.MULTILINE
    )
    assert [int(value) for value, _ in rows] == [8, 4, 2, 1]
    assert "buffer" in trueprof_json("top", "cpu.pb.gz")["warnings"][0]


def test_a_mistake_is_explained_and_nothing_is_written(complaints):
    assert complaints.splitlines() == [
        "dangling.pb.gz: a stack has location 2, which was not added",
        "absurd.pb.gz: the rate must be above 0, and at most 1",
    ]
    assert not Path("dangling.pb.gz").exists() and not Path("absurd.pb.gz").exists()


def test_the_library_exports_its_header_and_nothing_else():
    library = next(installed().glob("**/libtrueprof-profile.so"))
    exported = set(run(need("nm"), "-Dj", "--defined-only", library).stdout.split())
    header = (installed() / "include/trueprof/profile.h").read_text()
    assert exported == set(re.findall(r"(trueprof_\w+)\(", header))


@pytest.mark.long
def test_the_julia_package():
    package = ROOT / "bindings" / "julia"
    settings = {
        "TRUEPROF_PROFILE_LIBRARY": str(next(installed().glob("**/libtrueprof-profile.so"))),
        "JULIA_LOAD_PATH": f"{package}:@stdlib",
        "PATH": f"{installed()}/bin",
    }
    run(need("julia"), package / "test" / "runtests.jl", env=settings, timeout=900)
