"""The real programs that are measured, each sized to run for about a given time."""

from collections.abc import Callable

from measure import PROGRAMS, Command, run


def sqlite(repeats: int) -> Command:
    return Command(["sqlite3", ":memory:", *[f".read {PROGRAMS / 'orders.sql'}"] * repeats])


def python_json(repeats: int) -> Command:
    return Command(
        ["/usr/bin/python3", PROGRAMS / "json_round_trip.py", repeats * 10],
        {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"},
    )


def lasting(seconds: float, workload: Callable[[int], Command]) -> Command:
    return workload(max(1, round(seconds * 2 / run(workload(2)).wall)))
