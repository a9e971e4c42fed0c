"""Generated code has the names that its compiler gave it, at the time."""

from pathlib import Path

import pytest

from support.cpu import SOURCES, record_cpu
from support.tools import WORKLOADS, build, need, run


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("mode", ["map", "dump", "buffered"])
def test_functions_at_one_address_each_get_their_own_samples(mode, source):
    profile = record_cpu(build("jit.c", "-fno-omit-frame-pointer"), mode, source=source)
    expected = {
        "first": 200,
        "second": 400,
        "[generated code] [#1]": 100,
        "[generated code] [#2]": 100,
    }
    assert {name: profile.cum("cpu", name) / 1e6 for name in expected} == pytest.approx(
        expected, rel=0.15, abs=20
    )
    assert all("main" in sample.names for sample in profile.at("second"))


def assert_light_and_heavy(profile, light, heavy):
    names = {name for sample in profile.samples for name in sample.names}
    counts = []
    for part in (light, heavy):
        (name,) = [name for name in names if part in name]
        counts.append(profile.cum("samples", name))
    assert sum(counts) > 300 and counts[1] / sum(counts) == pytest.approx(0.75, abs=0.12)


def remove_maps(profile):
    for health in profile.health:
        Path(f"/tmp/perf-{health['pid']}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("flag", ["--perf-prof", "--perf-basic-prof"])
def test_node(flag):
    profile = record_cpu(need("node"), flag, "--no-turbo-inlining", WORKLOADS / "hot.js")
    remove_maps(profile)
    assert_light_and_heavy(profile, "JS:light ", "JS:heavy ")


def test_the_jvm():
    run(need("javac"), "-d", ".", WORKLOADS / "Hot.java")
    options = ["UnlockDiagnosticVMOptions", "DumpPerfMapAtExit", "PreserveFramePointer"]
    profile = record_cpu("java", *(f"-XX:+{option}" for option in options), "-XX:-Inline", "Hot")
    remove_maps(profile)
    assert_light_and_heavy(profile, "Hot.light(", "Hot.heavy(")


@pytest.mark.long
def test_julia():
    script = "\n".join(
        [
            f"@noinline {name}(sum) = (for i in 1:{rounds}; "
            "sum = (sum * 31 + i) % 1000003; end; sum)"
            for name, rounds in [("light", 200000), ("heavy", 600000)]
        ]
        + ["for round in 1:300; heavy(light(round)) < 0 && exit(1); end"]
    )
    settings = {"ENABLE_JITPROFILING": "1", "JITDUMPDIR": str(Path.cwd())}
    assert_light_and_heavy(
        record_cpu(need("julia"), "-e", script, env=settings), "julia_light", "julia_heavy"
    )
