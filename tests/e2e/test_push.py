"""--push, against a local server that enforces Pyroscope's documented protocol."""

import base64
import math
import os
import re
import shutil
import threading
import time
from pathlib import Path

import pytest

from support.live import running, wait_until
from support.pyroscope import pyroscope
from support.tools import ROOT, TRUEPROF, build, need, trueprof

BUSY = ["-e", "1 while (times)[0] + (times)[1] < 0.5"]


def heap_flags(server):
    return ["heap", "--interval", 1, "--every", "100ms", "--push", server.url, "--spool", "spool"]


def push_heap(server, *flags, mode="steady", program=None, **options):
    command = [program or build("windows.c"), mode]
    return trueprof(*heap_flags(server), *flags, "--", *command, **options)


def account(result):
    """Pushed, dropped and waiting."""
    return [int(n) for n in re.findall(r"\d+", re.search("windows pushed.*", result.stderr)[0])]


def allocated(server, site="churn"):
    return sum(profile.flat("alloc_space", site) for profile in server.profiles)


def test_heap_windows_add_up_and_meet():
    with pyroscope() as server:
        result = push_heap(server, "--label", "env=a,b}")
    windows = server.profiles
    assert account(result) == [len(windows), 0, 0] and len(windows) >= 4
    assert (allocated(server), allocated(server, "keep")) == (60 * 1000, 60 * 500)
    in_use = [window.flat("inuse_space", "keep") for window in windows]
    assert in_use == sorted(in_use) and in_use[0] < in_use[-1] == 60 * 500
    assert all(a.end == b.start for a, b in zip(windows, windows[1:]))
    labels = {"__name__": "memory", "service_name": "windows", "env": "a,b}"}
    assert windows[0].series.items() >= labels.items()
    assert not list(Path().glob("*.pb.gz")) and not list(Path("spool").iterdir())


def test_cpu_windows_equal_the_files():
    with pyroscope() as server:
        flags = ["--every", "200ms", "--push", f"{server.url}/", "--spool", "s", "-o", "c.folded"]
        trueprof("cpu", *flags, "--", need("perl"), *BUSY)
    files = sorted(Path().glob("c.*.folded"))
    written = [sum(int(line.split()[-1]) for line in f.read_text().splitlines()) for f in files]
    pushed = [sum(s.values["cpu"] for s in profile.samples) for profile in server.profiles]
    assert pushed == written and sum(pushed) > 0.45e9
    assert server.profiles[0].series["__name__"] == "process_cpu"


def test_a_large_window_is_split_and_a_deep_stack_keeps_its_leaf():
    with pyroscope() as server:
        push_heap(server, "--every", "1h", mode="many")
        assert allocated(server) == 1000 << 15
        assert len({profile.start for profile in server.profiles}) == len(server.profiles) > 2
    program = shutil.copy(build("windows.c"), os.fsdecode(b"not utf\xff"))
    with pyroscope() as server:
        push_heap(server, mode="deep", program=f"./{program}")
        assert allocated(server) == 1000


def test_credentials_reach_the_server_and_not_the_program():
    secret = {"TRUEPROF_PUSH_USER": "7", "TRUEPROF_PUSH_PASSWORD": "hush"}
    Path("file").write_text("# a comment\r\nTRUEPROF_PUSH_TENANT=team\r\n")
    with pyroscope() as server:
        result = trueprof(*heap_flags(server), "--credentials", "file", "--", "env", env=secret)
        push_heap(server, mode="deep", env={"TRUEPROF_PUSH_TOKEN": "t"})
    first, last = server.headers[0], server.headers[-1]
    assert first["Authorization"] == f"Basic {base64.b64encode(b'7:hush').decode()}"
    assert first["X-Scope-OrgID"] == "team" and "hush" not in result.stdout + result.stderr
    assert (last["Authorization"], last["X-Scope-OrgID"]) == ("Bearer t", None)


@pytest.mark.parametrize(
    "flags, env, words",
    [
        (["--push", "http://me:hush@localhost:1"], {}, "anyone can read a command line"),
        (["--push", "localhost:1"], {}, "takes a server's URL"),
        (["--label", "a b=c"], {}, "KEY=VALUE"),
        (["--label", "a=1", "--label", "a=2"], {}, "there already"),
        (["--credentials", "absent"], {}, "absent"),
        (["--spool", "/dev/null/x"], {}, "as the spool"),
        ([], {"TRUEPROF_PUSH_TENANT": "hush\r\nX: y"}, "control character"),
        ([], {"TRUEPROF_PUSH_PASSWORD": "hush"}, "give TRUEPROF_PUSH_USER"),
    ],
)
def test_a_bad_setting_is_refused_before_the_run(flags, env, words):
    with pyroscope() as server:
        result = trueprof(*heap_flags(server), *flags, "--", "touch", "ran", env=env, status=2)
    assert words in result.stderr and "hush" not in result.stderr and not Path("ran").exists()


def test_passing_failures_are_tried_again_and_a_refusal_is_counted():
    statuses = [429, 503, 200, 500]
    with pyroscope(lambda: statuses.pop(0) if statuses else 200) as server:
        assert account(push_heap(server))[1:] == [0, 0]
        assert allocated(server) == 60 * 1000
        statuses.append(401)
        result = push_heap(server, status=2)
    assert account(result)[1:] == [1, 0] and "answered 401: as arranged" in result.stderr


def test_an_outage_fills_a_bounded_spool_which_the_next_run_sends():
    with pyroscope(lambda: 503) as server:
        pushed, dropped, waiting = account(push_heap(server, "--spool-size", 1500, status=2))
        files = list(Path("spool").glob("*/*"))
        assert pushed == 0 < dropped and waiting == len(files) > 0
        assert sum(file.stat().st_size for file in files) <= 1500
        assert len(server.headers) < 60, "no backoff"
        (files[0].parent / "1000.window").write_bytes(files[0].read_bytes())
        server.answer = lambda: 200
        result = push_heap(server, "--every", "1h", status=2)
    assert account(result) == [waiting + 1, 1, 0] and "55 minutes" in result.stderr


@pytest.mark.parametrize(
    "window", sorted(ROOT.glob("tests/fixtures/*/heap.window")), ids=lambda path: path.parent.name
)
def test_a_window_that_an_earlier_release_spooled_is_sent(window):
    with pyroscope(oldest=math.inf) as server:
        name = 0xCBF29CE484222325
        for byte in f"{server.url}/push.v1.PusherService/Push ".encode():
            name = (name ^ byte) * 0x100000001B3 % 2**64
        folder = Path(f"spool/heap-{name:016x}-1")
        folder.mkdir(parents=True)
        shutil.copy(window, folder / f"{time.time_ns()}.window")
        push_heap(server, mode="none")
    assert server.profiles[0].series["env"] == "kept"
    assert (allocated(server), allocated(server, "keep")) == (60 * 1000, 60 * 500)


def test_a_server_that_never_answers_holds_nothing_up():
    release = threading.Event()
    with pyroscope(lambda: release.wait() and 200) as server:
        script = f"echo ready; {build('windows.c')} steady; : >done; read -r _"
        with running(TRUEPROF, *heap_flags(server), "--", "sh", "-c", script) as recorder:
            wait_until(Path("done").exists)
            wait_until(lambda: len(list(Path("spool").glob("*/*.window"))) >= 4)
            release.set()
            recorder.communicate("\n")
    assert allocated(server) == 60 * 1000
