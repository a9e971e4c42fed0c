"""Runs commands in pairs and reports ratios, so that the machine's mood cancels out."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "bench" / "programs"
WORK = ROOT / "build" / "bench" / "work"
TRUEPROF = ROOT / "build" / "trueprof"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")

VERDICTS: list[bool] = []

Word = str | Path | int


@dataclass
class Command:
    words: Sequence[Word]
    environment: dict[str, str] = field(default_factory=dict)

    def under(self, *prefix: Word) -> "Command":
        return Command([*prefix, *self.words], self.environment)

    def with_environment(self, **more: str) -> "Command":
        return Command(self.words, self.environment | more)


@dataclass
class Run:
    wall: float
    cpu: float  # of the command and all that it waited for, and so of a collector too
    peak_rss: int
    output: str


def run(command: Command) -> Run:
    WORK.mkdir(parents=True, exist_ok=True)
    with open(WORK / "stdout", "w+") as output, open(WORK / "stderr", "w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [str(word) for word in command.words],
            env=os.environ | command.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=WORK,
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise RuntimeError(f"{command.words} failed: {errors.read()}")
        return Run(
            wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output.read(1 << 20)
        )


def interleave(commands: dict[str, Command], rounds: int) -> dict[str, list[Run]]:
    """Runs each command once a round, in an order that rotates."""
    names = list(commands)
    runs: dict[str, list[Run]] = {name: [] for name in names}
    for number in range(rounds):
        shift = number % len(names)
        for name in names[shift:] + names[:shift]:
            runs[name].append(run(commands[name]))
    return runs


def median(runs: list[Run], what: str = "wall") -> float:
    return float(statistics.median(getattr(one, what) for one in runs))


def ratios(runs: list[Run], peers: list[Run], what: str = "wall") -> list[float]:
    return [getattr(one, what) / getattr(peer, what) for one, peer in zip(runs, peers)]


def ratio(runs: list[Run], peers: list[Run], what: str = "wall") -> float:
    return statistics.median(ratios(runs, peers, what))


def overhead(runs: list[Run], peers: list[Run]) -> str:
    spread = ratios(runs, peers)
    return (
        f"{ratio(runs, peers) - 1:+.1%} wall ({min(spread) - 1:+.1%} to {max(spread) - 1:+.1%})"
        f", {ratio(runs, peers, 'cpu') - 1:+.1%} CPU"
    )


def compile_program(name: str, *flags: str) -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    binary = WORK / Path(name).stem
    subprocess.run(
        ["gcc", "-O2", "-g", "-D_GNU_SOURCE", PROGRAMS / name, "-o", binary, *flags], check=True
    )
    return binary


def report(figure: str, measured: str, target: str = "", met: bool | None = None) -> None:
    VERDICTS.extend([] if met is None else [met])
    verdict = {None: "", True: "met", False: "MISSED"}[met]
    print(f"{figure:<46} {measured:<58} {target:<14} {verdict}".rstrip(), flush=True)
