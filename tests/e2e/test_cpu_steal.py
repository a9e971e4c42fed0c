"""Time that a hypervisor steals is not the program's."""

import glob

import pytest

from support.cpu import allowed, record_cpu, record_unprivileged
from support.pprof_file import Profile
from support.tools import build, build_library, trueprof

# Only `seven` is stolen from, and so holds its CPU for 2 s.
CHARGED_MS = {"one": 200, "two": 400, "seven": 1400}


@pytest.fixture(autouse=True)
def need_perf_events():
    if not allowed("clock"):
        pytest.skip("this machine does not allow perf events")


def workload():
    return build("burn.c"), "ratio", 200, 1


def preload(*others):
    return " ".join(str(build_library(source)) for source in ["fake_steal.c", *others])


def assert_only_charged_time(profiles):
    spent = {name: sum(each.cum("cpu", name) for each in profiles) / 1e6 for name in CHARGED_MS}
    assert spent == pytest.approx(CHARGED_MS, rel=0.05, abs=30)
    assert sum(each.total("cpu") for each in profiles) == pytest.approx(2e9, rel=0.04)


@pytest.mark.parametrize("as_root", [True, False])
def test_it_comes_off_the_function_that_it_was_stolen_from(as_root):
    if as_root:
        profile = record_cpu(*workload(), env={"LD_PRELOAD": preload()})
    else:
        profile = record_unprivileged(*workload(), prefix=["env", f"LD_PRELOAD={preload()}"])
    assert_only_charged_time([profile])
    assert profile.health_sum("discounted_ns") > 500e6
    assert profile.health_sum("stolen_ns") > 600e6
    assert "a hypervisor took" in profile.run.stderr


def test_it_is_not_taken_for_unsampled_time_in_a_window():
    trueprof(
        "cpu", "--source", "clock", "--every", "400ms", *workload(), env={"LD_PRELOAD": preload()}
    )
    windows = [Profile(path) for path in glob.glob("cpu.*.pb.gz")]
    assert len(windows) >= 5
    assert_only_charged_time(windows)


def test_it_does_not_lower_the_clock_rate_of_a_pmu():
    profile = record_cpu(
        *workload(), flags=["--source", "pmu"], env={"LD_PRELOAD": preload("fake_pmu.c")}
    )
    assert profile.health[0]["source"] == "pmu" and profile.health_sum("discounted_ns") == 0
    assert profile.total("cpu") == pytest.approx(2e9, rel=0.04)
