"""What CPU profiling costs."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from measure import (
    ROOT,
    SHORT_TURN,
    TRUEPROF,
    WORK,
    Command,
    Run,
    Word,
    compile_program,
    interleave,
    median,
    overhead,
    ratio,
    report,
    run,
)
from workloads import lasting, sqlite

BURN = "../../tests/workloads/burn.c"


def profiled(command: Command, *options: Word) -> Command:
    return command.under(TRUEPROF, "cpu", *options, "--")


def against_perf() -> None:
    compile_cxx = Command(
        [
            "g++",
            "-O2",
            "-c",
            "-include",
            "regex",
            "-include",
            "iostream",
            ROOT / "tests/workloads/growing.cc",
        ]
    )
    script = 'perf record -q -F 999 --call-graph dwarf -o perf.data -- "$@" && perf report --stdio'
    for name, command in [("sqlite3", sqlite(2)), ("g++", compile_cxx)]:
        runs = interleave(
            {
                "bare": command,
                "trueprof": profiled(command),
                "perf": command.under("sh", "-c", script, "sh"),
            },
            rounds=7,
        )
        for what in ("wall", "cpu"):
            ours, theirs = (
                (ratio(runs[tool], runs["bare"], what) - 1) * median(runs["bare"], what)
                for tool in ("trueprof", "perf")
            )
            report(
                f"{name}, {median(runs['bare']):.1f} s: added {what} time",
                f"{ours:.2f} s, against perf's {theirs:.2f} s",
                "half",
                ours <= theirs / 2,
            )
        smaller = (WORK / "perf.data").stat().st_size / (WORK / "cpu.pb.gz").stat().st_size
        report(f"{name}: file smaller than perf's", f"{smaller:.0f}x", "100x", smaller >= 100)


def low_rate() -> None:
    command = lasting(10, sqlite)
    runs = interleave(
        {"bare": command, "trueprof": profiled(command, "--hz", 99)}, rounds=5, turn=SHORT_TURN
    )
    report(
        f"sqlite3 at 99 Hz, {median(runs['bare']):.0f} s",
        overhead(runs["trueprof"], runs["bare"]),
        "+1% wall",
        ratio(runs["trueprof"], runs["bare"]) < 1.01,
    )


def watching_collector(command: Command, *options: Word) -> Command:
    """The command, which prints its collector's use of CPU and memory just before it ends."""
    script = '"$@" >/dev/null 2>&1; sleep 0.2; cd /proc/$PPID'
    script += "; cat task/*/schedstat; grep VmHWM status"
    return profiled(command.under("sh", "-c", script, "sh"), *options)


def collector_cpu(one: Run) -> int:
    return sum(int(line.split()[0]) for line in one.output.splitlines()[:-1])


def collector_memory(one: Run) -> int:
    return int(one.output.split()[-2]) * 1024


def skid() -> None:
    for seconds, hz in [(10, 99), (10, 999), (2, 999)]:
        command = lasting(seconds, sqlite)
        runs = interleave(
            {
                "corrected": watching_collector(command, "--hz", hz),
                "raw": watching_collector(command, "--hz", hz, "--no-deskid"),
            },
            rounds=5,
            turn=SHORT_TURN,
        )
        added = sorted(
            collector_cpu(corrected) / collector_cpu(raw) - 1
            for corrected, raw in zip(runs["corrected"], runs["raw"])
        )
        report(
            f"skid correction, {seconds} s at {hz} Hz",
            f"{added[2]:+.1%} of the collector's CPU ({added[0]:+.1%} to {added[-1]:+.1%})",
            "+5%",
            added[2] < 0.05,
        )


def collector() -> None:
    burn = compile_program(BURN, "-pthread")
    short, long = (
        collector_memory(run(watching_collector(Command([burn, "crowd", milliseconds, 64]))))
        for milliseconds in (40, 400)
    )
    report(
        "collector's memory, ten times longer",
        f"{short >> 20} MiB, then {long >> 20} MiB",
        "flat",
        long < 1.2 * short,
    )

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(TRUEPROF, folder)
        shutil.copy(burn, folder)
        users: dict[str, list[Word]] = {"this user": []}
        if os.getuid() == 0:
            users["nobody"] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        for user, prefix in users.items():
            for threads in (64, 200):
                output = folder / f"{user}.pb.gz"
                run(
                    Command(
                        [
                            *prefix,
                            folder / "trueprof",
                            "cpu",
                            "-o",
                            output,
                            folder / "burn",
                            "crowd",
                            6400 // threads,
                            threads,
                        ]
                    )
                )
                health = run(Command([TRUEPROF, "comments", output])).output
                lost = sum(map(int, re.findall(r"lost_samples=(\d+)", health)))
                report(
                    f"{threads} busy threads, as {user}",
                    f"{lost} of about 6400 samples lost",
                    "none" if threads == 64 else "",
                    lost == 0 if threads == 64 else None,
                )
