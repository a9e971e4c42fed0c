"""What heap profiling costs."""

import statistics

from measure import (
    LIBRARIES,
    ROOT,
    SHORT_TURN,
    TRUEPROF,
    Command,
    compile_program,
    interleave,
    median,
    overhead,
    ratio,
    report,
    run,
)
from workloads import lasting, python_json, sqlite

JEMALLOC = str(LIBRARIES / "libjemalloc.so.2")
TCMALLOC = str(LIBRARIES / "libtcmalloc.so.4")


def profiled(command: Command, *options: str) -> Command:
    return command.under(TRUEPROF, "heap", *options, "--")


def with_jemalloc(command: Command, profiling: bool) -> Command:
    return command.with_environment(LD_PRELOAD=JEMALLOC, MALLOC_CONF="prof:true" * profiling)


def with_floor(command: Command) -> Command:
    floor = compile_program("floor.c", "-shared", "-fPIC", "-fno-plt")
    return command.with_environment(LD_PRELOAD=str(floor))


def allocation_loop() -> None:
    loop = Command([compile_program("malloc_loop.c"), 100_000_000])
    tcmalloc = loop.with_environment(LD_PRELOAD=TCMALLOC)
    runs = interleave(
        {
            "bare": loop,
            "floor": with_floor(loop),
            "trueprof": profiled(loop),
            "jemalloc": with_jemalloc(loop, False),
            "jemalloc profiling": with_jemalloc(loop, True),
            "tcmalloc": tcmalloc,
            "tcmalloc sampling": tcmalloc.with_environment(TCMALLOC_SAMPLE_PARAMETER="524288"),
        },
        rounds=5,
        turn=SHORT_TURN,
    )
    # Whole runs swing with a shared machine's load; each one's fastest stretch does not.
    best = {name: min(float(one.output) for one in runs[name]) for name in runs}
    report(
        "loop: trueprof against the floor",
        f"{best['trueprof'] / best['floor'] - 1:+.1%} at best",
        "+5%",
        best["trueprof"] <= 1.05 * best["floor"],
    )
    for name, peer in [
        ("trueprof", "bare"),
        ("trueprof", "floor"),
        ("floor", "bare"),
        ("jemalloc profiling", "jemalloc"),
        ("tcmalloc sampling", "tcmalloc"),
    ]:
        report(
            f"loop: {name} against {peer}",
            f"{best[name] / best[peer] - 1:+.1%} at best; {overhead(runs[name], runs[peer])}",
        )


def real_programs() -> None:
    for name, workload in [("sqlite3", sqlite), ("python3", python_json)]:
        command = lasting(10, workload)
        commands = {"bare": command, "trueprof": profiled(command), "floor": with_floor(command)}
        if name == "python3":
            commands |= {
                "jemalloc": with_jemalloc(command, False),
                "profiling": with_jemalloc(command, True),
            }
        runs = interleave(commands, rounds=5, turn=SHORT_TURN)
        report(
            f"{name}, {median(runs['bare']):.0f} s",
            overhead(runs["trueprof"], runs["bare"]),
            "+2% wall",
            ratio(runs["trueprof"], runs["bare"]) <= 1.02,
        )
        report(f"{name}: the floor", overhead(runs["floor"], runs["bare"]))
        if name == "python3":
            report(
                "python3: jemalloc profiling against jemalloc",
                overhead(runs["profiling"], runs["jemalloc"]),
            )


def every_allocation() -> None:
    loop = Command([compile_program("malloc_loop.c"), 10_000_000])
    for name, command in [
        ("loop", loop),
        ("sqlite3", lasting(1, sqlite)),
        ("python3", lasting(1, python_json)),
    ]:
        runs = interleave(
            {
                "bare": command,
                "trueprof": profiled(command, "--interval", "1"),
                "heaptrack": command.under("heaptrack", "-o", "heaptrack"),
            },
            rounds=5,
            turn=SHORT_TURN,
        )
        speedup = ratio(runs["heaptrack"], runs["trueprof"])
        report(
            f"--interval 1, {name}: faster than heaptrack",
            f"{speedup:.1f}x wall, {ratio(runs['heaptrack'], runs['trueprof'], 'cpu'):.1f}x CPU"
            f" (bare 1, trueprof {ratio(runs['trueprof'], runs['bare']):.1f},"
            f" heaptrack {ratio(runs['heaptrack'], runs['bare']):.1f})",
            "2x wall",
            speedup >= 2,
        )


def parts() -> None:
    # The program times its own malloc calls, with every line of its stack changed each time.
    timed = Command([compile_program("sample_cost.c")])
    sampled = profiled(timed, "--interval", "1KiB", "--copy-stacks")
    runs = interleave({"bare": timed, "sampled": sampled}, rounds=5)
    cost = statistics.median(
        float(one.output) - float(bare.output) for one, bare in zip(runs["sampled"], runs["bare"])
    )
    report("a sample, at 4 KiB of stack", f"{cost / 1000:.2f} µs", "2 µs", cost < 2000)

    frame = float(run(Command([ROOT / "build" / "bench" / "unwind_speed"])).output)
    report("a warm frame, in the unwinder", f"{frame:.1f} ns", "15 ns", frame < 15)

    for options in [(), ("--interval", "1")]:
        wall = median([run(profiled(Command(["/bin/true"]), *options)) for _ in range(21)])
        report(" ".join(["/bin/true", *options]), f"{wall * 1000:.1f} ms", "50 ms", wall < 0.05)

    # The program reports its parent's peak RSS, once that has caught up.
    holder = compile_program("hold_blocks.c")
    empty = int(run(profiled(Command([holder, 0]), "--interval", "1")).output)
    for count in (1_000_000, 10_000_000):
        peak = int(run(profiled(Command([holder, count]), "--interval", "1")).output)
        each = (peak - empty) / count
        report(
            f"collector memory, {count:,} live blocks",
            f"{each:.0f} bytes a block",
            "100 bytes",
            each < 100,
        )
