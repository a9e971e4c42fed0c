"""What attaching costs a service, and the collector."""

import contextlib
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measure import TRUEPROF, WORK, Command, Word, compile_program, report, run


@contextlib.contextmanager
def running(*words: Word) -> Iterator["subprocess.Popen[str]"]:
    pipe, command = subprocess.PIPE, [str(word) for word in words]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, cwd=WORK) as it:
        try:
            yield it
        finally:
            it.terminate()


@contextlib.contextmanager
def attached(pid: int, *flags: Word) -> Iterator["subprocess.Popen[str]"]:
    with running(TRUEPROF, "heap", "-p", pid, *flags) as recorder:
        assert recorder.stderr and "recording" in recorder.stderr.readline()
        yield recorder
    assert recorder.returncode == 0


def start(stopwatch: "subprocess.Popen[str]", milliseconds: int) -> None:
    print(milliseconds, file=stopwatch.stdin, flush=True)


def finish(stopwatch: "subprocess.Popen[str]") -> list[int]:
    """Its longest pause, and its fastest batch."""
    assert stopwatch.stdout
    return [int(word) for word in stopwatch.stdout.readline().split()]


def relative_time(target: "subprocess.Popen[str]", twin: "subprocess.Popen[str]") -> float:
    ratios = []
    for _ in range(21):
        best = []
        for stopwatch in (target, twin):
            start(stopwatch, 5)
            best.append(finish(stopwatch)[1])
        ratios.append(best[0] / best[1])
    return statistics.median(ratios)


def pause_and_after() -> None:
    program, pauses, slowdowns = compile_program("stopwatch.c"), [], []
    for _ in range(15):
        pinned: list[Word] = ["taskset", "-c", "0", program]
        with running(*pinned) as target, running(*pinned) as twin:
            before = relative_time(target, twin)
            start(target, 400)
            run(Command([TRUEPROF, "heap", "-p", target.pid, "--duration", "50ms", "--quiet"]))
            pauses.append(finish(target)[0] / 1e6)
            slowdowns.append(relative_time(target, twin) / before - 1)
    report(
        "the longest pause of a first attach and detach",
        f"{statistics.median(pauses):.1f} ms; the worst of {len(pauses)}, {max(pauses):.1f} ms",
        "20 ms",
        max(pauses) < 20,
    )
    slowdown = statistics.median(slowdowns)
    spread = f"({min(slowdowns):+.1%} to {max(slowdowns):+.1%})"
    report("after detaching, against a twin", f"{slowdown:+.1%} {spread}", "+1%", slowdown <= 0.01)


@contextlib.contextmanager
def redis_server() -> Iterator[tuple[int, int]]:
    """Its pid and port. It has one CPU and its client the other, or their placing would decide."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options: list[Word] = ["--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running("taskset", "-c", 0, "redis-server", *options) as server:
        time.sleep(1)
        yield server.pid, port


def throughput(port: int) -> float:
    options: list[Word] = ["-p", port, "-n", 5000, "-r", 100000, "-t", "set,get", "--csv"]
    table = run(Command(["taskset", "-c", 1, "redis-benchmark", *options])).output
    return statistics.harmonic_mean(map(float, re.findall(r'"[SG]ET","([\d.]+)"', table)))


def redis() -> None:
    shares = []
    with redis_server() as first, redis_server() as second:
        for (pid, port), (_, twins_port) in [(first, second), (second, first)] * 3:
            with attached(pid):
                time.sleep(0.25)  # while it reads libc's debug information
                shares += [throughput(port) / throughput(twins_port) for _ in range(40)]
    share = statistics.median(shares)
    spread = "(quartiles {0:.0%} and {2:.0%})".format(*statistics.quantiles(shares))
    report(
        "redis-server's throughput while attached", f"{share:.1%} {spread}", "98%", share >= 0.98
    )


def memory() -> None:
    sizes = []
    with running(compile_program("stopwatch.c"), 1 << 22) as target, attached(
        target.pid
    ) as recorder:
        for seconds in (5, 45):
            start(target, seconds * 1000)
            finish(target)
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            sizes.append(int(status.split("RssAnon:")[1].split()[0]) / 1024)
    report(
        "the collector, after 5 s and 50 s of random sizes",
        f"{sizes[0]:.0f} MiB, then {sizes[1]:.0f} MiB",
        "flat",
        sizes[1] <= sizes[0] * 1.1,
    )
