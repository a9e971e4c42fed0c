"""Custom allocators report their blocks through trueprof/heap.h."""

import pytest

from support.live import attached, running, tell
from support.tools import (
    build,
    installed,
    need,
    package_flags,
    record_heap,
    run,
    trueprof,
    trueprof_json,
)


def pool(kind):
    flags = package_flags("trueprof-heap")
    if kind == "linked in":
        flags = [flags[0], str(next(installed().glob("**/libtrueprof-heap.a")))]
    elif kind == "own malloc":
        flags += ["-Wl,--undefined=malloc", "-l:libjemalloc_pic.a", "-lm"]
    return build("pool.c", *flags, *(["-static"] if kind == "static" else []))


def assert_pool(profile):
    assert profile.sizes("take_row") == {100: 1001}
    assert profile.sizes("take_row", "inuse_objects") == {100: 101}
    assert profile.sizes("take_usual", "inuse_objects") == {1 << 30: 1}
    (pages,) = profile.at("take_page")
    assert pages.labels["heap"] == "pages" and pages.labels["interval"] == 65536
    # One block in 16.5 is sampled, so the count is good to 0.9%.
    assert pages.values["alloc_objects"] == pytest.approx(200000, rel=0.045)
    assert pages.values["inuse_objects"] == 0 and pages.names[1] == "main"
    assert trueprof("health", profile.path).stdout.endswith("No data was lost.\n")


@pytest.mark.parametrize("kind", ["shared", "static", "linked in", "own malloc"])
def test_each_heap_has_its_own_blocks_and_interval(kind):
    run(pool(kind))
    profile = record_heap(pool(kind), interval=1 << 20)
    assert_pool(profile)
    rows = trueprof_json("top", "--errors", "-alloc_objects", "-trim=false", profile.path)["rows"]
    bars = {row["name"]: row["flat_interval"] for row in rows}
    assert bars["take_row"] == [1001, 1001]
    assert bars["take_page"][1] - bars["take_page"][0] == pytest.approx(6900, rel=0.1)


def test_attaching_finds_them():
    with running(pool("shared"), "wait") as service, attached(service.pid) as recorder:
        tell(service, "go")
        recorder.wait()
    assert_pool(recorder.profile)


def test_the_static_library_brings_no_names_but_its_own():
    library = next(installed().glob("**/libtrueprof-heap.a"))
    names = run(need("nm"), "-gj", "--defined-only", library).stdout.split()
    assert names == ["trueprof_heap_allocated", "trueprof_heap_freeing"]
