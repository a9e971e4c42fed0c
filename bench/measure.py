"""Runs commands in pairs and reports ratios, so that the machine's mood cancels out."""

import os
import select
import signal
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
SHORT_TURN = 0.05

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


class Job:
    """A command in a process group of its own, which runs only during its turns."""

    def __init__(self, command: Command, number: int = 0) -> None:
        self.command = command
        self.output, self.errors = WORK / f"stdout-{number}", WORK / f"stderr-{number}"
        self.child: subprocess.Popen[bytes] | None = None
        self.wall = 0.0

    def start(self) -> "subprocess.Popen[bytes]":
        with open(self.output, "w") as output, open(self.errors, "w") as errors:
            return subprocess.Popen(
                [str(word) for word in self.command.words],
                env=os.environ | self.command.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                cwd=WORK,
                process_group=0,
            )

    def take_turn(self, seconds: float | None) -> Run | None:
        """None while it has not ended."""
        start = time.perf_counter()
        if self.child:
            os.killpg(self.child.pid, signal.SIGCONT)
        else:
            self.child = self.start()
        with open(os.pidfd_open(self.child.pid)) as end:
            has_ended = select.select([end], [], [], seconds)[0]
        if not has_ended:
            os.killpg(self.child.pid, signal.SIGSTOP)
        self.wall += time.perf_counter() - start
        if not has_ended:
            return None
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode:
            raise RuntimeError(f"{self.command.words} failed: {self.errors.read_text()}")
        with open(self.output) as output:
            text = output.read(1 << 20)
        return Run(self.wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, text)

    def end(self) -> None:
        if self.child and self.child.returncode is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()


def run_together(commands: list[Command], turn: float | None) -> list[Run]:
    WORK.mkdir(parents=True, exist_ok=True)
    jobs = [Job(command, number) for number, command in enumerate(commands)]
    runs: dict[Job, Run] = {}
    try:
        while len(runs) < len(jobs):
            for job in jobs:
                if job not in runs and (ended := job.take_turn(turn)):
                    runs[job] = ended
    finally:
        for job in jobs:
            job.end()
    return [runs[job] for job in jobs]


def run(command: Command) -> Run:
    return run_together([command], None)[0]


def interleave(
    commands: dict[str, Command], rounds: int, turn: float | None = None
) -> dict[str, list[Run]]:
    """Runs each command once a round, in an order that rotates. With `turn`, a round's commands
    take turns of so many seconds, and so meet the same changes in the machine's speed."""
    names = list(commands)
    runs: dict[str, list[Run]] = {name: [] for name in names}
    for number in range(rounds):
        shift = number % len(names)
        order = names[shift:] + names[:shift]
        for name, one in zip(order, run_together([commands[name] for name in order], turn)):
            runs[name].append(one)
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
    print(f"{figure:<56} {measured:<60} {target:<14} {verdict}".rstrip(), flush=True)
