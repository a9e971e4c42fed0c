"""With --interval 1, every figure equals the workload's arithmetic."""

import pytest

from support.tools import assert_unbiased, build, build_library, need_library, record_heap, run

C_SIZES = [1001, 1002, 1003, 1004, 1005, 1007, 1008, 1009, 1010]
NEW_SIZES = [0, *range(1001, 1009)]
DELETE_SIZES = range(2001, 2013)


@pytest.fixture(
    params=["glibc", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2", "layered"]
)
def allocator(request):
    """The environment that selects it."""
    if request.param == "glibc":
        return {}
    library = (
        build_library("layered_allocator.c", "-fno-builtin")
        if request.param == "layered"
        else need_library(request.param)
    )
    return {"LD_PRELOAD": str(library), "OTHER_ALLOCATOR": "1"}


def assert_operators_counted_once(profile):
    assert profile.sizes("leaked") == dict.fromkeys(NEW_SIZES, 1)
    assert profile.sizes("leaked", "inuse_objects") == dict.fromkeys(NEW_SIZES, 1)
    assert profile.sizes("released") == dict.fromkeys(DELETE_SIZES, 1)
    assert profile.sizes("released", "inuse_objects") == {}


def test_every_c_entry_point_counts_once(allocator):
    profile = record_heap(build("entry_points.c", "-lm"), 1, env=allocator)
    rows = [sample for sample in profile.samples if sample.names[0] == "allocate_each"]
    for site, in_use in [("leaked", 1), ("released", 0)]:
        assert sorted(
            (row.labels["bytes"], row.values["alloc_objects"], row.values["inuse_objects"])
            for row in rows
            if row.names[1] == site
        ) == [(n, 1, in_use) for n in C_SIZES]


def test_failures_and_edge_cases_leave_the_right_blocks_live():
    profile = record_heap(build("entry_points.c", "-lm"), 1)
    assert profile.sizes("edges") == dict.fromkeys([2001, 2003, 200004, 2005, 0, 2006], 1)
    assert profile.sizes("edges", "inuse_objects") == dict.fromkeys([2001, 200004, 0], 1)


def test_every_form_of_new_and_delete_counts_once(allocator):
    assert_operators_counted_once(record_heap(build("operators.cc"), env=allocator))


def test_blocks_count_once_when_sampled_too(allocator):
    rounds = 40000
    profile = record_heap(build("entry_points.c", "-lm"), rounds, interval=16384, env=allocator)
    assert_unbiased(profile, "allocate_each", dict.fromkeys(C_SIZES, rounds))
    profile = record_heap(build("operators.cc"), rounds, interval=32768, env=allocator)
    assert_unbiased(profile, "released", dict.fromkeys(DELETE_SIZES, rounds))
    assert set(profile.sizes("released")) == set(DELETE_SIZES)
    assert profile.flat("inuse_space", "released") == 0


def test_a_cxx_plugin_in_a_c_program_has_no_next_new():
    assert_operators_counted_once(record_heap(build("host.c"), build_library("operators.cc")))


def test_a_programs_own_new_and_delete_are_still_reached():
    program = build("replaced_delete.cc")
    profile = record_heap(program)
    assert profile.run.stdout == run(program).stdout == "1 1\n"
    assert profile.sizes("main") == {3001: 1}


@pytest.mark.parametrize("flags", [[], ["--buffer-size", "64KiB"]])
def test_eight_threads_that_free_one_anothers_blocks(flags):
    profile = record_heap(build("exchange.c"), flags=flags)
    expected = {  # size; allocated, at the peak, in use
        "churned": (2001, 160000, 0, 0),
        "resized": (4003, 160000, 0, 0),
        "at_peak": (1001, 16000, 16000, 80),
        "after_peak": (503, 800, 0, 800),
    }
    for site, (size, *counts) in expected.items():
        for kind, count in zip(["alloc", "peak", "inuse"], counts):
            assert profile.flat(f"{kind}_objects", site) == count, (site, kind)
            assert profile.flat(f"{kind}_space", site) == count * size, (site, kind)
    assert profile.health_sum("lost_samples") == profile.health_sum("truncated_stacks") == 0


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_a_deep_bound_library_frees_and_allocates_in_plain_sight(binding):
    profile = record_heap(build("host.c", "-rdynamic"), "deep", build_library("plugin.c", binding))
    assert profile.sizes("for_plugin") == {5001: 1, 5002: 1}
    assert profile.flat("inuse_space", "for_plugin") == 0  # one freed by its constructor
    assert profile.sizes("plugin_leak", "inuse_objects") == {4002: 1}


def test_the_users_preload_is_kept():
    library = need_library("libjemalloc.so.2")
    profile = record_heap("cat", "/proc/self/maps", env={"LD_PRELOAD": library})
    assert "libjemalloc" in profile.run.stdout


def test_gccs_address_sanitizer_runs_and_is_seen():
    profile = record_heap(
        build("sizes.c", "-fsanitize=address"), env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert profile.sizes("one_size") == {32768: 500}


def test_past_the_cap_on_buckets_totals_stay_whole_and_health_says_so():
    profile = record_heap(build("patterns.c"), "rising", 1, 5001, flags=["--max-buckets", 100])
    assert profile.flat("alloc_objects", "site") == 5000
    assert profile.flat("alloc_space", "site") == 5000 * 5001 // 2
    assert len(profile.at("site")) <= 101 and None in profile.sizes("site")
    assert profile.health_sum("folded_buckets") >= 4900
    assert "--max-buckets" in profile.run.stderr
