"""pprof's flags and prompt, URLs, names, and the terminal."""

import fcntl
import http.server
import os
import pty
import struct
import subprocess
import termios
import threading
import time
from pathlib import Path

import pytest

from support.pprof_file import write_profile
from support.tools import TRUEPROF, trueprof, trueprof_json


@pytest.fixture
def profile():
    return write_profile(
        "p.pb", [([f"leaf{n}", "main"], [n]) for n in range(1, 16)] + [(["x" * 300], [60])]
    )


def test_verbs_and_flags_are_one_thing(profile):
    expected = trueprof("top", "-nodecount=3", "-cum", profile).stdout
    for words in (["-top", "-nodecount", "3", "-cum"], ["--text", "--nodecount=3", "--cum=true"]):
        assert trueprof(*words, profile).stdout == expected
    trueprof("-top", "-cum", profile, "-nodecount=3", "-output", "report.txt")
    assert Path("report.txt").read_text() == expected


@pytest.mark.parametrize(
    "words, message",
    [
        (["-weblist=main"], "-weblist is a flag of pprof's"),
        (["-dot", "-call_tree"], "-call_tree is a flag"),
        (["-top", "-tree"], "exclude each other"),
        (["-top", "-nodecuont=3"], "did you mean --nodecount"),
        (["-top", "-alloc_space"], "no sample type alloc_space; it has samples"),
        (["tpo"], "did you mean top"),
        (["-top", "absent.pb"], "absent.pb: No such file"),
        (["raw", "--json"], "no --json"),
        (["-top", "-normalize"], "needs -base"),
        (["-top", "-focus=("], "not a regular expression"),
        (["convert", "-o", "x.txt"], "x.txt"),
        (["diff", "--fail-above=5", "p.pb"], "percentage"),
    ],
)
def test_nothing_is_ever_ignored(profile, words, message):
    assert message in trueprof(*words, profile, status=2).stderr


def test_functions_that_pprof_conflates_stay_apart():
    frames = [
        ("_Z1fIiEvT_",) * 2 + ("",),
        ("_Z1fIlEvT_",) * 2 + ("",),
        ("_Z1gv",) * 2 + ("",),
        ("_Z1gv.cold",) * 2 + ("",),
        ("init", "init", "a.c"),
        ("init", "init", "b.c"),
    ]
    path = write_profile("p.pb", [([frame], [1 << n]) for n, frame in enumerate(frames)])

    def flat(*flags):
        return {row["name"]: row["flat"] for row in trueprof_json("top", *flags, path)["rows"]}

    assert flat() == {"f<int>": 1, "f<long>": 2, "g": 12, "init [a.c]": 16, "init [b.c]": 32}
    assert flat("--merge-names") == {"f": 3, "g": 12, "init": 48}
    assert "void f<int>(int)" in flat("-symbolize=demangle=full")


def test_the_prompt(profile):
    commands = "top\ntop3 leaf1 -leaf15 >few.txt\nnodecount=1\ncum\ntop\nquit\ntop\n"
    text = trueprof(profile, input=commands).stdout
    assert (
        "Showing top 10 nodes out of 17" in text
        and text.count("flat%") == 2
        and text.endswith("  main\n")
    )
    assert Path("few.txt").read_text().splitlines()[-1].endswith("leaf12")
    assert "no command or setting" in trueprof(profile, input="tpo\n", status=2).stderr


def on_terminal(*arguments, typed=b"", **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    env = {"TERM": "xterm", "HOME": os.getcwd()} | environment
    with subprocess.Popen(
        [TRUEPROF, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=env
    ) as child:
        os.close(theirs)
        output, keys = b"", typed.splitlines(keepends=True)
        try:
            while True:
                output += os.read(ours, 65536)
                if keys and output.endswith(b"(pprof) "):
                    # The prompt shows before the terminal turns raw, which would lose a Ctrl-D.
                    while termios.tcgetattr(ours)[3] & termios.ICANON:
                        time.sleep(0.01)
                    os.write(ours, keys.pop(0))
        except OSError:
            pass
        finally:
            os.close(ours)
    assert child.returncode == 0
    return output.decode()


def test_a_terminal_gets_colour_bars_and_names_that_fit(profile):
    assert "\033[31m" in on_terminal("top", profile)
    plain = on_terminal("top", profile, NO_COLOR="1")
    assert "\033" not in plain and "█" in plain and "…" in plain
    assert max(len(line) for line in plain.splitlines()) == 100
    assert "x" * 300 in trueprof("top", profile).stdout


def test_the_prompt_remembers_across_runs(profile):
    on_terminal(profile, typed=b"top2\n\x04")
    assert "Showing top 2 nodes" in on_terminal(profile, typed=b"\033[A\nquit\n")


def test_urls(profile):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path.startswith("/debug") else 503)
            self.end_headers()
            self.wfile.write(
                Path(profile).read_bytes() if self.path.startswith("/debug") else b"busy"
            )

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, env = f"127.0.0.1:{server.server_port}", {"HOME": os.getcwd(), "no_proxy": "*"}
        try:
            expected = trueprof("-top", profile).stdout
            assert trueprof("-top", "-seconds", 2, host, env=env).stdout == expected
            assert (
                trueprof("top", f"http://{host}/debug/pprof/heap?gc=1", env=env).stdout == expected
            )
            message = trueprof("top", f"http://me:secret@{host}/x", env=env, status=2).stderr
        finally:
            server.shutdown()
    assert requests == ["/debug/pprof/profile?seconds=2", "/debug/pprof/heap?gc=1", "/x"]
    assert "503: 'busy'" in message and "secret" not in message
    assert len(list(Path("pprof").iterdir())) == 2
