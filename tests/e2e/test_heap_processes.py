"""Every way for a process to begin and end leaves a full profile, with names."""

import signal
import subprocess

import pytest

from support.pprof_file import Profile
from support.tools import TRUEPROF, build, build_library, record_heap, run


def lifecycle(*arguments, **options):
    return record_heap(build("lifecycle.c"), *arguments, **options)


def test_allocations_before_and_after_main_are_counted():
    profile = lifecycle()
    assert profile.sizes("before_main") == {6001: 1}
    assert profile.sizes("after_main") == {6002: 1}
    assert profile.health_sum("truncated_stacks") == 0


def test_the_file_has_the_designed_types_labels_and_health():
    profile = lifecycle()
    assert list(profile.types) == [
        "alloc_objects",
        "alloc_space",
        "inuse_objects",
        "inuse_space",
        "peak_objects",
        "peak_space",
    ]
    assert profile.default_type == "inuse_space"
    (health,) = profile.health
    assert profile.at("after_main")[0].labels == {
        "pid": health["pid"],
        "process": "lifecycle",
        "bytes": 6002,
    }
    assert health["samples"] == profile.total("alloc_objects")
    assert (health["from_startup"], health["disconnected"], health["client_error"]) == (1, 1, 0)
    assert "warning" not in profile.run.stderr and "RSS" in profile.run.stderr


@pytest.mark.parametrize("how", ["fork", "_Fork", "clone", "thread-fork"])
def test_a_forked_child_starts_with_nothing_in_use(how):
    profile = lifecycle(how)
    (child,) = profile.at("in_child")
    assert profile.sizes("in_parent", "inuse_objects") == {6003: 1, 6006: 1}
    assert [row for row in profile.samples if row.labels["pid"] == child.labels["pid"]] == [child]
    assert child.values["inuse_space"] == 6004 and child.labels["exited"] == "true"
    assert all("exited" not in row.labels for row in profile.at("in_parent"))
    assert len(profile.health) == 2 and profile.health_sum("truncated_stacks") == 0


@pytest.mark.parametrize("how", ["vfork", "spawn"])
def test_a_spawned_program_is_followed_and_its_parent_is_unharmed(how):
    profile = lifecycle(how)
    assert profile.sizes("in_parent", "inuse_objects") == {6003: 1, 6006: 1}
    (child,) = profile.at("in_new_program")
    assert child.labels["pid"] != profile.at("in_parent")[0].labels["pid"]


def test_an_exec_releases_the_heap_of_the_program_before_it():
    profile = lifecycle("exec")
    (old,), (new,) = profile.at("in_parent"), profile.at("in_new_program")
    assert old.labels["pid"] == new.labels["pid"]
    assert (old.values["alloc_space"], old.values["inuse_space"]) == (6003, 0)
    assert new.values["inuse_space"] == 6005


def test_hundreds_of_processes_that_live_a_millisecond_all_have_names():
    profile = record_heap(
        "sh", "-c", f"for i in $(seq 300); do {build('lifecycle.c')} new & done; wait"
    )
    assert profile.sizes("in_new_program") == {6005: 300}
    assert "sum of peaks" in profile.run.stderr


@pytest.mark.parametrize(
    "arguments, status",
    [
        (["_exit"], 42),
        (["abort"], -signal.SIGABRT),
        (["signal", 9], -signal.SIGKILL),
        (["signal", 15], -signal.SIGTERM),
    ],
)
def test_a_sudden_end_gives_a_full_profile_and_the_programs_status(arguments, status):
    profile = lifecycle(*arguments, status=status)
    assert profile.sizes("in_parent", "inuse_objects") == {6003: 1}
    assert "main" in profile.at("in_parent")[0].names


def test_in_use_is_taken_before_a_graceful_shutdown_frees_the_evidence():
    command = [TRUEPROF, "heap", "--interval", "1", "--", build("lifecycle.c"), "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as collector:
        assert collector.stdout.readline() == b"ready\n"
        collector.terminate()
        assert collector.wait(60) == 7
    assert Profile("heap.pb.gz").sizes("in_parent", "inuse_objects") == {6003: 1}


def test_streams_signals_and_descriptors_are_as_they_were():
    script = "cat; grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -n; exit 3"
    ignoring = ["env", "--ignore-signal=CHLD,INT", "--block-signal=USR1"]
    alone = run(*ignoring, "bash", "-c", script, input="typed\n", status=3)
    profiled = run(
        *ignoring, TRUEPROF, "heap", "--", "bash", "-c", script, input="typed\n", status=3
    )
    assert profiled.stdout == alone.stdout


def test_a_program_may_close_every_descriptor_and_reuse_the_numbers(tmp_path):
    assert record_heap(build("hazards.c"), "close-all").sizes("leak") == {8004: 1}
    assert (tmp_path / "own.txt").read_text() == ""


def test_forking_while_threads_allocate_and_load_libraries():
    profile = record_heap(build("hazards.c"), "fork", build_library("plugin.c"))
    assert profile.sizes("leak") == {8001: 100}


def test_no_deadlock_with_a_thread_that_holds_the_loaders_lock():
    profile = record_heap(
        build("hazards.c"), "contested", build_library("plugin.c"), interval=1 << 20, timeout=20
    )
    assert profile.run.stdout == "done\n" and profile.at("site")


def test_a_sample_abandoned_by_siglongjmp_costs_only_itself():
    profile = record_heap(build("hazards.c"), "longjmp")
    assert profile.sizes("leak") == {8002: 1000}
    assert profile.health_sum("buffer_corrupted") == profile.health_sum("truncated_stacks") == 0


@pytest.mark.parametrize("flags", [["--on-full", "drop"], ["--block-timeout", "50ms"]])
def test_a_full_ring_loses_samples_aloud_and_never_a_free(flags):
    profile = record_heap(build("hazards.c"), "outlast", int(signal.SIGSTOP), flags=flags)
    lost = profile.health_sum("lost_samples")
    assert lost > 0 and profile.flat("alloc_objects", "[lost]") == lost
    assert profile.total("alloc_objects") == 20000 + 1 + 100000
    assert profile.total("alloc_space") == 20000 * 300 + 8003 + 100000 * 200
    assert profile.total("inuse_space") == 8003
    assert (
        profile.health_sum("client_error")
        == profile.health_sum("buffer_overran")
        == ("--block-timeout" in flags)
    )
    assert f"{lost} of 120001 samples were lost" in profile.run.stderr
    assert "samples were lost" in run(TRUEPROF, "top", profile.path).stderr


def test_the_program_carries_on_when_the_collector_dies():
    result = run(
        TRUEPROF,
        "heap",
        "--interval",
        1,
        "--block-timeout",
        "100ms",
        "--",
        build("hazards.c"),
        "outlast",
        9,
        status=-9,
        timeout=20,
    )
    assert result.stdout == "done\n"
