"""At short intervals the program follows its own stack, which must change no result."""

import collections

import pytest

from support.tools import build, build_library, need, record_heap

ROUTES = 20000


def routes_by_origin(profile):
    """Checks each route against the size that spells it, and counts them by their outer frames."""
    counts = collections.Counter()
    for row in profile.samples:
        names = [name.split(" ")[0] for name in row.names if not name.startswith("go_on")]
        digits = "".join(name[-1] for name in names if name.startswith("shape_"))
        if digits:
            assert int(digits, 8) == row.labels["bytes"], row.names
            counts[names[len(digits)], names[-1]] += row.values["alloc_objects"]
    return counts


@pytest.mark.parametrize("flags", [[], ["--copy-stacks"], ["--buffer-size", "128KiB"]])
def test_every_block_is_under_the_route_that_its_size_spells(flags):
    profile = record_heap(build("routes.c"), "threads", flags=flags)
    counts = routes_by_origin(profile)
    assert counts.pop(("travel", "_start")) == 2 * ROUTES
    assert list(counts.values()) == [24 * ROUTES]
    walked = profile.health_sum("walked_stacks") / profile.health_sum("samples")
    # One route in seventeen has a frame that only the collector can unwind.
    assert walked == 0 if "--copy-stacks" in flags else 0.3 < walked < 0.96


def test_rules_are_not_used_for_other_code_at_the_same_address():
    first, second = (
        build_library("routes.c", f"-DTRAVEL=travel_{size}", f"-DLARGE={size}")
        for size in (3000, 2000)
    )
    profile = record_heap(build("routes.c"), first, second, first)
    assert len(set(profile.run.stdout.split())) == 1, "they were not at one address"
    assert routes_by_origin(profile) == {
        ("travel_3000", "_start"): 2 * ROUTES,
        ("travel_2000", "_start"): ROUTES,
    }
    assert profile.health_sum("walked_stacks") > ROUTES


def test_a_real_program_has_the_same_stacks_walked_as_copied():
    script = "local t = {} for i = 1, 400000 do t[i % 999] = {('x'):rep(i % 50):upper()} end"
    command = [need("setarch"), "-R", need("lua5.4"), "-e", f"collectgarbage('stop') {script}"]

    def stacks(profile):
        counts = collections.Counter()
        for row in profile.samples:
            places = tuple((frame.name, frame.line) for frame in row.frames)
            counts[places, row.labels["bytes"]] += row.values["alloc_objects"]
        return counts

    walked, copied = (record_heap(*command, flags=flags) for flags in ([], ["--copy-stacks"]))
    assert walked.health_sum("walked_stacks") > 400000
    assert stacks(walked) == stacks(copied)


def test_the_default_interval_never_walks():
    profile = record_heap(build("routes.c"), "threads", interval="512KiB")
    assert profile.health_sum("samples") > 1000 and profile.health_sum("walked_stacks") == 0
