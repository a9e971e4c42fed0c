"""Error bars, diffs, and tags that subtract cleanly."""

import math
import random
import re
from pathlib import Path

import pytest

from support.cpu import record_cpu
from support.pprof_file import write_profile
from support.tools import build, corpus, record_heap, trueprof, trueprof_json

CPU = [("samples", "count"), ("cpu", "nanoseconds")]
HEAP = [
    ("alloc_objects", "count"),
    ("alloc_space", "bytes"),
    ("inuse_objects", "count"),
    ("inuse_space", "bytes"),
]
INTERVAL = 524288


def poisson(generator, mean):
    if mean > 100:
        return round(generator.gauss(mean, math.sqrt(mean)))
    count, clock = 0, generator.expovariate(1)
    while clock < mean:
        count, clock = count + 1, clock + generator.expovariate(1)
    return count


def cpu_profile(path, counts):
    return write_profile(
        path,
        [([f"f{i}", "main"], [n, n * 10**6]) for i, n in enumerate(counts) if n],
        CPU,
        10**6,
    )


def heap_profile(path, counts, size=128):
    """`counts` has (allocated, live) samples for each site."""
    scale = 1 / -math.expm1(-size / INTERVAL)
    return write_profile(
        path,
        [
            (
                [f"f{i}"],
                [int(n * each * scale) for n in pair for each in (1, size)],
                {"bytes": size},
            )
            for i, pair in enumerate(counts)
            if pair[0]
        ],
        HEAP,
        INTERVAL,
    )


def gate(*arguments):
    return trueprof("diff", "--fail-above", "5%", *arguments, status=None).returncode


@pytest.mark.parametrize("mean", [1, 3, 10, 60, 400])
@pytest.mark.parametrize("kind", ["cpu", "heap"])
def test_intervals_cover_the_truth(kind, mean):
    generator = random.Random(mean)
    counts = [poisson(generator, mean) for _ in range(4000)]
    path = (
        cpu_profile("p.pb", counts)
        if kind == "cpu"
        else heap_profile("p.pb", [(n, n) for n in counts])
    )
    truth = mean * (1e6 if kind == "cpu" else 128 / -math.expm1(-128 / INTERVAL))
    rows = [
        row for row in trueprof_json("top", "--errors", "-trim=false", path)["rows"] if row["flat"]
    ]
    covered = sum(
        row["flat_interval"][0] <= truth <= row["flat_interval"][1] for row in rows
    ) / len(rows)
    assert 0.93 <= covered <= (0.97 if mean > 50 else 1)


def test_an_exact_recording_has_no_error_and_a_sampled_one_brackets_its_figure():
    exact = trueprof_json("top", "--errors", record_heap(build("sizes.c")).path)["rows"][0]
    assert exact["flat_interval"] == [500 * 32768] * 2
    path = record_heap(build("sizes.c"), interval=INTERVAL).path
    row = trueprof_json("tags", "--errors", path)["tags"][0]["rows"][0]
    assert row["interval"][0] < row["value"] < row["interval"][1]
    assert "95% interval" in trueprof("top", "--errors", path).stdout


@pytest.mark.parametrize("mean", [1, 3, 10, 60, 400])
@pytest.mark.parametrize("flag", ["-base", "-diff_base"])
def test_intervals_of_a_difference_cover_the_truth(flag, mean):
    generator = random.Random(mean)
    old, new = (
        cpu_profile(name, [poisson(generator, mean * factor) for _ in range(4000)])
        for name, factor in [("old", 1), ("new", 2)]
    )
    plain = trueprof_json("top", "-trim=false", flag, old, new)
    report = trueprof_json("top", "--errors", "-trim=false", flag, old, new)
    assert report["total"] == plain["total"]
    assert [row["flat"] for row in report["rows"]] == [row["flat"] for row in plain["rows"]]
    bars = [row["flat_interval"] for row in report["rows"] if row["flat"]]
    covered = sum(low <= mean * 1e6 <= high for low, high in bars) / len(bars)
    assert 0.93 <= covered <= (0.97 if mean > 50 else 1)


@pytest.mark.parametrize("report", ["tree", "traces", "dot", "list", "disasm"])
def test_every_report_gives_one_site_the_same_interval(report):
    path = record_heap(build("patterns.c"), "same", 32768, 5000, interval=INTERVAL).path
    options = ["--errors", "-alloc_space", "-unit=bytes", "-focus=^main$", path]
    row = trueprof_json("top", *options)["rows"][0]
    pattern = [f"^{row['name']}$"] * (report in ("list", "disasm"))
    text = trueprof(report, *pattern, *options).stdout
    low, high = row["flat_interval"]
    assert low < row["flat"] < high
    # For the site and the call to it, or the routine and its line; a trace has but one figure.
    assert len(re.findall(rf"\[{low}B, {high}B\]", text)) >= (1 if report == "traces" else 3)


def test_where_a_file_cannot_yield_counts_none_are_invented():
    Path("weighted").write_text("a 250000000\nb 750000000\n")
    untagged = write_profile("untagged.pb", [(["f"], [1, 2, 3, 4])], HEAP, INTERVAL)
    delays = write_profile("delay.pb", [(["f"], [12345])], [("delay", "nanoseconds")])
    for path, cause in [
        ("weighted", "weights"),
        (untagged, "no bytes tags"),
        (delays, "how many samples"),
    ]:
        assert cause in trueprof("top", "--errors", path, status=2).stderr
        assert cause in trueprof("diff", "--fail-above", "5%", path, path, status=2).stderr
        assert trueprof_json("diff", path, path)["total"]["verdict"] == "unknown"


@pytest.mark.parametrize("functions", [1, 20, 190, 3000])
def test_identical_distributions_seldom_fail_the_gate(functions):
    generator = random.Random(functions)
    means = [20000 / functions if functions < 200 else 4000 / (i + 1) for i in range(functions)]
    trials = 200 if functions < 200 else 60
    failures = sum(
        gate(*(cpu_profile(name, [poisson(generator, mean) for mean in means]) for name in "ab"))
        for _ in range(trials)
    )
    assert failures < 0.05 * trials


def test_a_fifth_more_in_a_main_function_fails_it():
    generator = random.Random(1)
    means = [4000 / (i + 1) for i in range(100)]
    for _ in range(20):
        old = cpu_profile("old", [poisson(generator, mean) for mean in means])
        new = cpu_profile(
            "new", [poisson(generator, mean) for mean in [means[0] * 1.2, *means[1:]]]
        )
        assert gate(old, new) == 1
    assert trueprof_json("diff", old, new)["rows"][0]["name"] == "f0"


def test_really_recorded_runs():
    # Under 2.5% of pairs fail by chance, so 7 of 30 is beyond one run in 10,000.
    def heap(rounds):
        return record_heap(build("patterns.c"), "alternate", rounds, interval=INTERVAL).path

    assert sum(gate("-alloc_space", heap(20000), heap(20000)) for _ in range(30)) < 7
    assert gate("-alloc_space", heap(20000), heap(24000)) == 1


@pytest.mark.long
def test_really_recorded_cpu_runs():
    def cpu(unit_ms):
        return record_cpu(build("burn.c"), "ratio", unit_ms, 1).path

    assert sum(gate(cpu(50), cpu(50)) for _ in range(30)) < 7
    assert gate(cpu(200), cpu(240)) == 1


def test_two_dumps_of_one_process_share_their_samples():
    # 60 more samples on 1,000 are noise between runs, and certain growth within one.
    earlier = heap_profile("earlier", [(1000, 1000)] * 15)
    later = heap_profile("later", [(1060, 1060), *[(1000, 1000)] * 14])
    for column in ("-alloc_space", "-inuse_space"):
        report = trueprof_json("diff", column, earlier, later)
        assert report["same_process"] and report["rows"][0]["verdict"] == "more"
        assert (
            gate(column, earlier, later),
            gate(column, "--processes=separate", earlier, later),
        ) == (1, 0)
    churned = heap_profile("churned", [(9000, 1060), *[(1000, 1000)] * 14])
    assert gate("-inuse_space", earlier, churned) == 0


def size_tags(earlier, later):
    text = trueprof("-tags", "-alloc_space", "-unit=bytes", "-base", earlier, later).stdout
    assert " -" not in text and ": 32768B\n" in text
    return {
        row["tag"]
        for row in trueprof_json("tags", "-alloc_space", "-base", earlier, later)["tags"][0]["rows"]
    }


def test_legacy_dumps_subtract_without_a_negative_tag():
    for name, count in [("earlier", 7), ("later", 31)]:
        counts = f"1: 32768 [{count}: {count * 32768}] @"
        Path(name).write_text(f"heap profile: {counts} heap_v2/524288\n{counts} 0x401000\n")
    assert size_tags("earlier", "later") == {32768}


def test_our_recordings_subtract_without_a_negative_tag():
    paths = [
        record_heap(build("patterns.c"), "same", 32768, count, interval=INTERVAL).path
        for count in (500, 5000)
    ]
    text = trueprof("-tags", "-alloc_space", "-unit=bytes", "-taghide=pid", "-base", *paths).stdout
    assert " -" not in text and text.count("B\n") == text.count(": 32768B\n") == 1


@pytest.mark.parametrize("extension", ["pb.gz", "txt"])
def test_gos_dumps_subtract_without_a_negative_tag(extension):
    if not corpus("pprof/recorded"):
        pytest.skip("there is no corpus")
    assert {32768, 128} <= size_tags(*corpus(f"pprof/recorded/go-heap-?.{extension}"))
