"""Sampled figures are unbiased, and tags are sizes that somebody asked for."""

import math
import statistics

import pytest

from support.tools import SIGMAS, assert_unbiased, build, record_heap, trueprof, trueprof_json

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
DEFAULT = 512 * KIB


def patterns(*arguments, interval=DEFAULT):
    return record_heap(build("patterns.c"), *arguments, interval=interval)


@pytest.mark.parametrize("interval", [1, 2, 4096, 32768, 100000, DEFAULT])
def test_a_tag_is_the_requested_size_at_every_interval_and_in_every_run(interval):
    for _ in range(5):
        profile = record_heap(build("sizes.c"), interval=interval)
        assert set(profile.sizes("one_size")) == {32768}
        assert set(profile.sizes("three_sizes")) == {30001, 30002, 70003}
    sizes = trueprof_json("tags", "-alloc_space", profile.path)["tags"][0]
    assert {row["tag"] for row in sizes["rows"]} == {32768, 30001, 30002, 70003}
    text = trueprof("tags", "-alloc_space", profile.path).stdout
    assert ": 32kB\n" in text and ": 30001B\n" in text and ": 30002B\n" in text


@pytest.mark.parametrize("size", [128, 239])
def test_a_bucket_is_scaled_once_as_go_does(size):
    (row,) = patterns("same", size, 400000).at("site")
    scale = 1 / (1 - math.exp(-size / DEFAULT))
    samples = round(row.values["alloc_objects"] / scale)
    assert row.values["alloc_objects"] == int(samples * scale)
    assert row.values["alloc_space"] == int(samples * size * scale)


@pytest.mark.parametrize(
    "size, count, interval",
    [
        (8, 40_000_000, 32 * KIB),
        (100, 40_000_000, DEFAULT),
        (4096, 4_000_000, DEFAULT),
        (64 * KIB, 400_000, DEFAULT),
        (DEFAULT, 50_000, DEFAULT),
        (2 * MIB, 10_000, DEFAULT),
        (64 * MIB, 500, DEFAULT),
        (64 * MIB, 10_000, 64 * MIB),
        (3, 100_000, 2),
    ],
)
def test_one_size_is_unbiased(size, count, interval):
    assert_unbiased(patterns("same", size, count, interval=interval), "site", {size: count})


@pytest.mark.parametrize("first, end", [(2000, 120_000), (500_000, 530_000)])
def test_sizes_that_never_repeat_are_unbiased(first, end):
    assert_unbiased(patterns("rising", first, end), "site", dict.fromkeys(range(first, end), 1))


def test_small_blocks_are_unbiased_whether_or_not_they_follow_large_ones():
    rounds = 300_000
    profile = patterns("alternate", rounds, interval=32 * KIB)
    small = dict.fromkeys([1024, 512, 256, 16], rounds)
    assert_unbiased(profile, "large", {256 * KIB: 4 * rounds})
    for site in ("small_after_large", "small_alone"):
        for size in (1024, 512, 256, 16):
            chance = -math.expm1(-size / profile.period)
            assert profile.sizes(site)[size] == pytest.approx(
                rounds, abs=SIGMAS * math.sqrt(rounds / chance)
            )
        assert profile.flat("alloc_space", site) == pytest.approx(
            sum(size * count for size, count in small.items()), rel=0.04
        )


def test_a_pattern_whose_period_is_the_interval_is_unbiased():
    rounds = 500_000
    period = 4 * 256 * KIB + 1024 + 512 + 256 + 16
    profile = patterns("alternate", rounds, interval=period)
    assert_unbiased(profile, "large", {256 * KIB: 4 * rounds})
    truth = 1808 * rounds
    assert profile.flat("alloc_space", "small_after_large") == pytest.approx(
        truth, abs=SIGMAS * math.sqrt(truth * period)
    )


@pytest.mark.parametrize("kind, lives", [("threads", 10000), ("workers", 3000)])
def test_thousands_of_short_lives_are_unbiased(kind, lives):
    profile = patterns(kind, lives, interval=4096)
    assert_unbiased(profile, "site", {1024: 4 * lives})
    assert profile.health_sum("lost_samples") == profile.health_sum("truncated_stacks") == 0


def test_tiny_and_huge_blocks_at_one_site_add_up():
    profile = patterns("hold", 64, 512 * MIB // 64, 4 * MIB, 128)
    assert profile.flat("inuse_space", "site") == pytest.approx(
        GIB, abs=SIGMAS * math.sqrt(512 * MIB * DEFAULT)
    )


def test_the_peak_of_a_steady_heap_averages_to_the_truth():
    # One run is off by 22% (20 samples are live), so 10% is 4.1 sigmas for the mean of 85.
    peaks = [patterns("churn", 10, 0).total("peak_space") for _ in range(85)]
    assert statistics.mean(peaks) == pytest.approx(10 * MIB, rel=0.1)


@pytest.mark.parametrize("blocks", [1, 51200])
def test_a_brief_spike_is_found(blocks):
    profile = patterns("churn", 10, blocks)
    assert profile.flat("peak_space", "large") == pytest.approx(
        200 * MIB, abs=SIGMAS * math.sqrt(200 * MIB * DEFAULT)
    )
    assert profile.flat("inuse_space", "large") == 0


def test_the_summary_says_when_there_were_too_few_samples():
    assert "too few samples" in patterns("hold", MIB, 300, interval=GIB).run.stderr
    assert "too few samples" not in patterns("hold", MIB, 300).run.stderr
