"""Dumps over time, and what grows in them."""

import math
import os
import random
import signal
from pathlib import Path

import pytest

from support.cpu import SOURCES, allowed
from support.live import assert_ends_well, running, tell, wait_until
from support.pprof_file import Profile, write_profile
from support.tools import TRUEPROF, build, build_go, need, run, trueprof, trueprof_json


def numbered(stem="heap"):
    return sorted(Path().glob(f"{stem}.[0-9]*.pb.gz"))


def dump_now(recorder, path):
    recorder.send_signal(signal.SIGUSR1)
    wait_until(Path(path).exists)
    return Profile(path)


def test_sigusr1_writes_cumulative_dumps_and_spares_earlier_ones():
    Path("heap.0007.pb.gz").write_text("earlier")
    with running(TRUEPROF, "heap", "--interval", 1, "--", build("obedient.cc")) as recorder:
        for rounds in (1, 2):
            tell(recorder, "allocate")
            profile = dump_now(recorder, f"heap.000{7 + rounds}.pb.gz")
            assert profile.sizes("old_block") == {3000: 100 * rounds}
            assert profile.sizes("old_block", "inuse_objects") == {3000: 100}
            assert profile.sizes("leak", "inuse_objects") == {3001: rounds}
        recorder.stdin.close()
        assert recorder.wait() == 0
    assert Path("heap.0007.pb.gz").read_text() == "earlier"
    assert Profile("heap.pb.gz").sizes("leak") == {3001: 2}


def test_a_delay_leaves_out_what_came_before():
    with running(
        TRUEPROF,
        "heap",
        "--interval",
        1,
        "--delay",
        "2s",
        "--every",
        "50ms",
        "--",
        build("obedient.cc"),
    ) as recorder:
        tell(recorder, "allocate")
        assert not numbered()
        wait_until(numbered)
        tell(recorder, "allocate")
        recorder.stdin.close()
        assert recorder.wait() == 0
    profile = Profile("heap.pb.gz")
    assert profile.sizes("leak") == {3001: 1} and profile.health_sum("from_startup") == 0
    assert "before --delay" in trueprof("heap", "--delay", "1h", "--", "true", status=2).stderr


@pytest.mark.parametrize("source", SOURCES)
def test_windows_of_cpu_time_add_up(source):
    if not allowed(source):
        pytest.skip(f"this machine does not allow the {source} source")
    trueprof("cpu", "--source", source, "--every", "300ms", "--", build("burn.c"), "ratio", 150, 1)
    windows = [Profile(path) for path in numbered("cpu")]
    assert len(windows) >= 4 and not Path("cpu.pb.gz").exists()
    assert sum(window.cum("cpu", "in_ratio") for window in windows) == pytest.approx(
        1.5e9, rel=0.05
    )
    for window in windows:
        assert window.total("cpu") < window.header[1] * 1.1 + 5e7
        assert window.health_sum("samples") == window.total("samples")
        assert window.health_sum("lost_samples") == 0


def serve(leaked):
    with running(
        TRUEPROF,
        "heap",
        "--interval",
        "64KiB",
        "--every",
        "400ms",
        "--",
        build("service.c"),
        "serve",
        leaked,
    ) as recorder:
        wait_until(lambda: len(numbered()) >= 10)
        assert_ends_well(recorder)
    for path in numbered():
        assert trueprof("health", path).stdout.endswith("No data was lost.\n")
    return trueprof_json("growth", *numbered())


def test_growth_ranks_a_slow_leak_above_a_large_cache_and_heavy_churn():
    report = serve(2000)
    (row,) = report["rows"]
    first, last = Profile(numbered()[0]), Profile(numbered()[-1])
    assert row["name"] == "leak" and last.flat("inuse_space", "cache") > 4 * row["last"]
    # Each round of the server churns 64 blocks of 64 KiB, and leaks 2000 bytes.
    rounds = (last.flat("alloc_objects", "churn") - first.flat("alloc_objects", "churn")) / 64
    assert abs(row["per_minute"] - rounds * 2000 / report["seconds"] * 60) < 3 * row["noise"]
    assert " leak\n" in trueprof("growth", *reversed(numbered())).stdout

    text = trueprof("-tags", "-alloc_space", "-unit=bytes", "-base", first.path, last.path).stdout
    assert " -" not in text and ": 65536B\n" in text


def test_growth_reports_nothing_without_the_leak():
    assert serve(0)["rows"] == []
    assert "No site" in trueprof("growth", *numbered()).stdout


def write_dumps(series, interval=524288, size=128):
    """`series` has, for each dump, the samples (allocated, live) of each site."""
    scale = 1 if interval == 1 else 1 / -math.expm1(-size / interval)
    types = [
        ("alloc_objects", "count"),
        ("alloc_space", "bytes"),
        ("inuse_objects", "count"),
        ("inuse_space", "bytes"),
    ]
    paths = []
    for minute, sites in enumerate(series):
        samples = [
            (
                [f"f{i}"],
                [int(n * each * scale) for n in pair for each in (1, size)],
                {"bytes": size},
            )
            for i, pair in enumerate(sites)
        ]
        paths.append(write_profile(f"dump{minute}", samples, types, interval))
        os.utime(paths[-1], (0, 1e9 + 60 * minute))
    return paths


@pytest.mark.parametrize("interval", [524288, 1])
@pytest.mark.parametrize("dumps", [6, 20])
def test_hundreds_of_steady_sites_seldom_seem_to_grow(dumps, interval):
    generator = random.Random(dumps)

    def false_alarms():
        series = [
            [(1000 * (dump + 1), round(generator.gauss(100, 10))) for _ in range(300)]
            for dump in range(dumps)
        ]
        return len(trueprof_json("growth", *write_dumps(series, interval))["rows"])

    assert sum(false_alarms() > 0 for _ in range(20)) <= 1


def test_a_cache_that_has_filled_and_a_single_step_are_no_growth():
    cache, step, leak = [0, 500, 900, 900, 900, 900, 900], [5] * 6 + [900], range(0, 70, 10)
    paths = write_dumps([[(count, count) for count in counts] for counts in zip(cache, step, leak)])
    (row,) = trueprof_json("growth", *paths)["rows"]
    assert row["name"] == "f2" and row["per_minute"] == pytest.approx(10 * 524352, rel=1e-4)


def test_growth_reads_gos_dumps_and_refuses_unrelated_ones():
    paths = [f"{name}.pb.gz" for name in "ab"]
    for path in paths:
        trueprof("heap", "-o", path, "--", "true")
    assert "different recordings" in trueprof("growth", *paths, status=2).stderr
    assert "several dumps" in trueprof("growth", paths[0], status=2).stderr
    run(build_go("leak.go"))
    (row,) = trueprof_json("growth", *Path().glob("go?.prof"))["rows"]
    assert row["name"] == "main.leak"


def test_a_full_disk_leaves_earlier_files_whole_and_says_so():
    unshare = [need("unshare"), "-rm"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("this user cannot make namespaces")
    record = f"{TRUEPROF} heap -o disk/heap.pb.gz --every 100ms --"
    script = f"""mkdir disk; mount -t tmpfs -o size=256k none disk; {record} true
        cp disk/heap.pb.gz first
        {record} sh -c 'until [ -e disk/heap.0001.pb.gz ]; do :; done
            cat /dev/zero >disk/filler; sleep 1'
        echo $?; cmp first disk/heap.pb.gz && cp -r disk kept"""
    result = run(*unshare, "sh", "-c", script)
    assert result.stdout == "2\n" and "heap.pb.gz: No space left on device" in result.stderr
    assert Profile("kept/heap.0001.pb.gz").health and not list(Path("kept").glob("*.tmp"))
