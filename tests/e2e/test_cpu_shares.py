"""Every source reports the shares and the total that a program really spent."""

import os
import re
import signal
import subprocess
import time

import pytest

from support.cpu import SOURCES, allowed, record_cpu, record_unprivileged, share
from support.pprof_file import Profile
from support.tools import TRUEPROF, build, build_library, run, trueprof


def burn(*arguments, **options):
    return record_cpu(build("burn.c"), *arguments, **options)


def sampled_ns(profile):
    return sum(sample.values["cpu"] for sample in profile.samples if sample.values["samples"])


def assert_matches_getrusage(profile):
    used_us = int(re.search(r"used (\d+) us", profile.run.stderr)[1])
    assert sampled_ns(profile) == pytest.approx(used_us * 1000, rel=0.03)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("threads, unit_ms", [(1, 200), (8, 60)])
def test_one_to_two_to_seven(source, threads, unit_ms):
    # Each function runs in one stretch, so a share is off by at most one period at each end.
    profile = burn("ratio", unit_ms, threads, source=source)
    for name, expected in [("one", 0.1), ("two", 0.2), ("seven", 0.7)]:
        assert share(profile, name) == pytest.approx(expected, abs=0.015)
    assert_matches_getrusage(profile)
    assert {sample.labels["thread"] for sample in profile.at("seven")} == {"worker"}
    (health,) = profile.health
    assert health["source"] == source and f"by the {source} source" in profile.run.stderr
    assert health["achieved_hz"] == pytest.approx(
        health["samples"] * 1e9 / sampled_ns(profile), abs=1
    )
    assert profile.types == {"samples": "count", "cpu": "nanoseconds"}


@pytest.mark.parametrize("source", SOURCES)
def test_one_thread_and_then_all_cores_get_half_each(source):
    profile = burn("spread", 300, len(os.sched_getaffinity(0)), source=source)
    assert share(profile, "alone") == pytest.approx(0.5, abs=0.02)
    assert share(profile, "spread") == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("source", SOURCES)
def test_children_are_followed(source):
    profile = record_cpu("sh", "-c", f"{build('burn.c')} fork 300; exit 5", source=source, status=5)
    assert profile.cum("cpu", "one") == pytest.approx(300e6, rel=0.1)
    assert profile.cum("cpu", "two") == pytest.approx(300e6, rel=0.1)
    assert profile.at("one")[0].labels["pid"] != profile.at("two")[0].labels["pid"]
    assert profile.at("two")[0].labels["process"] == "burn"


@pytest.mark.parametrize("source", SOURCES)
def test_generated_code_is_in_the_total_under_a_frame_that_says_so(source):
    assert share(burn("generated", 400, source=source), "[generated code]") == pytest.approx(
        0.5, abs=0.03
    )


def test_kernel_frames_lie_under_their_callers_where_permitted():
    if not allowed("kernel frames"):
        pytest.skip("kernel time cannot be sampled by this user")
    profile = burn("kernel", 400)
    in_kernel = sum(
        sample.values["cpu"]
        for sample in profile.samples
        if "read_zeros" in sample.names and sample.frames[0].module == "[kernel]"
    )
    assert in_kernel / profile.total("cpu") == pytest.approx(0.5, abs=0.04)
    assert share(profile, "vfs_read") > 0.4


def test_an_ordinary_users_kernel_time_is_shown():
    if not allowed("clock") or open("/proc/sys/kernel/perf_event_paranoid").read().strip() != "2":
        pytest.skip("perf_event_paranoid is not 2")
    profile = record_unprivileged(build("burn.c"), "kernel", 500)
    assert share(profile, "[kernel, not sampled]") == pytest.approx(0.5, abs=0.05)
    assert "kernel time could not be sampled" in profile.run.stderr


def test_timers_take_over_when_perf_event_open_is_refused():
    jail = build("without_perf.c")
    profile = record_unprivileged(build("burn.c"), "kernel", 500, prefix=[jail])
    assert profile.health[0]["source"] == "timer"
    assert share(profile, "read_zeros") == pytest.approx(0.5, abs=0.02)
    assert_matches_getrusage(profile)

    advice = run(jail, TRUEPROF, "doctor").stdout
    assert "seccomp" in advice and "will use the timer source" in advice
    assert "seccomp" in run(jail, TRUEPROF, "cpu", "--source", "clock", "true", status=2).stderr
    assert (
        "statically linked"
        in run(jail, TRUEPROF, "cpu", build("sizes.c", "-static"), status=2).stderr
    )


def test_the_pmu_source_against_a_substitute_never_claims_a_correction():
    if not allowed("clock"):
        pytest.skip("this machine does not allow perf events")
    trueprof(
        "cpu",
        build("burn.c"),
        "ratio",
        100,
        1,
        env={"LD_PRELOAD": str(build_library("fake_pmu.c"))},
    )
    profile = Profile("cpu.pb.gz")
    assert profile.health[0]["source"] == "pmu"
    # Unlike cycles, the substitute counts stolen time, and skips samples in it.
    assert profile.total("cpu") == pytest.approx(1e9, rel=0.05)
    assert profile.cum("cpu", "seven") / sampled_ns(profile) == pytest.approx(0.7, abs=0.05)
    assert profile.health_sum("uncorrected_samples") >= profile.flat("samples", "seven") > 600


def test_the_pmu_source_for_real():
    if not allowed("pmu"):
        assert trueprof("cpu", "--source", "pmu", "true", status=None).returncode in (0, 2)
        assert "will use the pmu" not in trueprof("doctor").stdout
        pytest.skip("this machine has no precise PMU")
    assert share(burn("ratio", 200, 1, source="pmu"), "seven") == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize("as_root", [True, False])
def test_two_hundred_deep_threads_are_recorded_or_counted_as_lost(as_root):
    if not allowed("clock"):
        pytest.skip("this machine does not allow perf events")
    profile = (burn if as_root else lambda *words: record_unprivileged(build("burn.c"), *words))(
        "crowd", 15, 200
    )
    assert share(profile, "descend") + share(profile, "[lost]") > 0.85
    lost = profile.health_sum("lost_samples")
    assert (lost > 0) == ("[lost]" in profile.run.stderr)
    # Only with privilege are the rings large, and the collector sure of its turn on a CPU.
    if as_root and os.geteuid() == 0:
        assert lost < 0.05 * profile.total("samples")


def test_samples_that_the_kernel_loses_are_counted_and_shown():
    profile = record_cpu(
        "sh", "-c", f"kill -STOP $PPID; {build('burn.c')} ratio 100 1; kill -CONT $PPID"
    )
    assert profile.health_sum("lost_samples") > 500
    assert profile.total("cpu") == pytest.approx(1e9, rel=0.1) and share(profile, "[lost]") > 0.5
    assert "lower --hz" in profile.run.stderr


def test_a_program_cannot_tell_or_stop_the_timers():
    program = build("burn.c", "-Wl,-z,now")  # binding lazily would overflow its coroutine too
    profile = record_cpu(program, "interfere", 300, source="timer")
    assert profile.run.stdout == run(program, "interfere", 1).stdout
    assert share(profile, "in_coroutine") == pytest.approx(0.5, abs=0.05)
    assert_matches_getrusage(profile)


@pytest.mark.parametrize("mebibytes", [1024, pytest.param(4096, marks=pytest.mark.long)])
def test_timers_do_not_make_a_large_process_restart_its_forks(mebibytes):
    alone = run(build("burn.c"), "children", mebibytes).stdout.split()
    timed = burn("children", mebibytes, source="timer").run.stdout.split()
    # CPU time, and a bound that only restarting over and over can break.
    assert all(
        int(ours) < 10 * int(usual) + 20000 for ours, usual in zip(timed, alone, strict=True)
    )


def test_the_summary_says_when_the_program_mostly_waited():
    summary = record_cpu("sleep", 0.3).run.stderr
    assert "mostly waited" in summary and "too few samples" in summary and "--hz" in summary


@pytest.mark.parametrize("stop", ["duration", "interrupt", "exit"])
def test_attaching_sees_old_threads_and_new_ones_once_each(stop):
    if not allowed("clock"):
        pytest.skip("this machine does not allow perf events")
    with subprocess.Popen([build("burn.c"), "serve", "50", "4"], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.read(1)
            flags = ["--duration", "1s"] * (stop == "duration")
            with subprocess.Popen(
                [TRUEPROF, "cpu", "-p", str(server.pid), *flags], stderr=subprocess.PIPE
            ) as collector:
                assert b"recording process" in collector.stderr.readline()
                time.sleep(1)
                if stop == "interrupt":
                    collector.send_signal(signal.SIGTERM)
                if stop == "exit":
                    server.kill()
                assert collector.wait(60) == 0
            assert stop == "exit" or server.poll() is None
        finally:
            server.kill()
    profile = Profile("cpu.pb.gz")
    assert share(profile, "spread") > 0.9 and profile.health_sum("truncated_stacks") <= 2
    cores = min(4, len(os.sched_getaffinity(0)))
    assert 0 < profile.total("cpu") <= 1.05 * cores * profile.header[1]


def test_attaching_to_nothing():
    if allowed("clock"):
        assert "no process 4194303" in trueprof("cpu", "-p", 4194303, status=2).stderr
    assert "cannot attach" in trueprof("cpu", "--source", "timer", "-p", 1, status=2).stderr
