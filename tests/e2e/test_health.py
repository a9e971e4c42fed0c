"""Every loss is provoked for real, and arrives in the file and in `health`."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.live import running, wait_until
from support.pprof_file import Profile
from support.tools import TRUEPROF, build, record_heap, run, trueprof

STATES = {
    "stalled": (
        ["hazards.c", "outlast", int(signal.SIGSTOP)],
        ["--block-timeout", "50ms"],
        {"client_error": 1, "buffer_overran": 1},
        "samples were lost",
    ),
    "foreign": (
        ["mischief.c", "foreign"],
        [],
        {"client_error": 2, "buffer_overran": 0},
        "bounds could not be found",
    ),
    "scribble": (["mischief.c", "scribble"], [], {"buffer_corrupted": 1}, "overwrote"),
    "memory": (
        ["mischief.c", "scribble"],
        ["--max-memory", "1KiB"],
        {"hit_guardrail": 1},
        "guardrail",
    ),
    "cpu": (
        ["mischief.c", "hammer", 10000000],
        ["--max-cpu", "50ms"],
        {"hit_guardrail": 1},
        "guardrail",
    ),
    "daemon": (["mischief.c", "daemon"], [], {"outliving_processes": 1}, "outlived"),
    "bare child": (["mischief.c", "exec-bare"], [], {"unfollowed_children": 1}, "not followed"),
    "bare exec": (["mischief.c", "become-bare"], [], {"unfollowed_children": 1}, "not followed"),
}


def mischief(*arguments, **options):
    return record_heap(build("mischief.c"), *arguments, **options)


@pytest.mark.parametrize("state", STATES)
def test_a_state_arrives_in_the_file_in_health_and_in_every_report(state):
    (source, *arguments), flags, entries, words = STATES[state]
    profile = record_heap(build(source), *arguments, flags=flags)
    assert {key: profile.health_sum(key) for key in entries} == entries
    text = trueprof("health", profile.path, status=3).stdout
    assert words in text and next(iter(entries)) in text
    report = json.loads(trueprof("health", "--json", profile.path, status=3).stdout)
    assert report["lost_data"] and report["processes"][0].items() >= entries.items()

    trueprof("convert", "-o", "merged.pb.gz", mischief().path, profile.path)
    for verb in ("top", "traces"):
        (warning,) = trueprof(verb, "merged.pb.gz").stderr.splitlines()
        assert warning.startswith("trueprof: warning: ") and words in warning


def test_a_block_on_a_foreign_stack_is_counted_and_recording_goes_on():
    profile = mischief("foreign")
    assert profile.sizes("after") == {2002: 1, 2003: 1}
    assert profile.cum("alloc_space", "[invalid stack bounds]") == 2002


@pytest.mark.parametrize("change", ["drop", "clearenv"])
def test_a_child_that_drops_its_privileges_or_environment_is_followed(change):
    profile = mischief(change)
    assert profile.sizes("after") == {2002: 1, 2003: 1}
    assert trueprof("health", profile.path).stdout.endswith("No data was lost.\n")


def test_a_daemon_lives_on_and_an_unfollowed_exec_releases_the_heap():
    mischief("daemon")
    wait_until(Path("alive").exists)
    assert mischief("become-bare").total("inuse_space") == 0


def test_a_static_child_is_reported():
    profile = record_heap(
        "sh", "-c", f"{build('sizes.c', '-static')}; /bin/true; no-such-command; exit 0"
    )
    assert profile.health_sum("unfollowed_children") == 1


def test_a_tiny_ring_that_drops_accounts_for_every_sample_and_fakes_no_leak():
    rounds = 1000000
    profile = mischief("hammer", rounds, flags=["--buffer-size", "64KiB", "--on-full", "drop"])
    alone = mischief("hammer", 1)
    taken = alone.health_sum("samples") - 1 + rounds
    assert 0 < profile.health_sum("lost_samples") == taken - profile.health_sum("samples")
    assert profile.sizes("before", "inuse_objects") == {2001: 1}
    assert profile.sizes("after", "inuse_objects") in ({}, {2003: 1})


ROUNDS = [pytest.param(200, marks=pytest.mark.long), 5]


def start_hammering(rounds, *flags):
    return running(
        TRUEPROF,
        "heap",
        "--interval",
        1,
        *flags,
        "--",
        "sh",
        "-c",
        f"echo ready; echo $$; exec {build('mischief.c')} hammer {rounds}",
        stderr=subprocess.DEVNULL,
    )


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_the_target_finishes_whatever_befalls_the_collector(blow, rounds):
    generator, blocks = random.Random(rounds), 500000
    # A death must be noticed at once, and not by this timeout.
    timeout = "1h" if blow == signal.SIGKILL else "50ms"
    for _ in range(rounds):
        with start_hammering(blocks, "--block-timeout", timeout) as collector:
            collector.stdout.readline()
            time.sleep(generator.uniform(0.01, 0.1))
            collector.send_signal(blow)
            assert int(collector.stdout.readline()) == blocks * (blocks - 1) // 2


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGCONT])
def test_a_collector_that_has_not_yet_taken_a_ring_up_is_waited_for_only_while_it_lives(blow):
    script = f"echo ready; read -r _; exec {build('mischief.c')} hammer 500000"
    flags = ["--interval", 1, "--block-timeout", "1h"]
    with running(TRUEPROF, "heap", *flags, "--", "sh", "-c", script) as collector:
        collector.send_signal(signal.SIGSTOP)
        print(file=collector.stdin, flush=True)
        time.sleep(0.4)
        collector.send_signal(blow)
        assert int(collector.stdout.readline()) == 500000 * 499999 // 2
        collector.wait()
    assert blow == signal.SIGKILL or trueprof("health", "heap.pb.gz").returncode == 0


@pytest.mark.parametrize("rounds", ROUNDS)
def test_the_profile_is_valid_when_the_target_is_killed_in_a_write(rounds):
    generator, cut_off = random.Random(rounds), 0
    for _ in range(rounds):
        with start_hammering(10**10) as collector:
            pid = int(collector.stdout.readline())
            time.sleep(generator.uniform(0.02, 0.1))
            os.kill(pid, signal.SIGKILL)
            assert collector.wait() == -signal.SIGKILL
        profile = Profile("heap.pb.gz")
        assert (
            profile.health_sum("buffer_corrupted") == 0 and profile.health_sum("lost_samples") <= 1
        )
        assert sum(profile.sizes("after", "inuse_objects").values()) <= 1
        assert profile.total("alloc_objects") == profile.health_sum("samples")
        cut_off += profile.health_sum("lost_samples")
    assert rounds < 100 or cut_off, "no kill landed in the middle of a write"


def test_a_file_with_no_record_is_not_called_whole():
    Path("stacks").write_text("a;b 1\n")
    assert "not known" in run(TRUEPROF, "health", "stacks").stdout
