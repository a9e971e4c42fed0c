"""Debian's own programs, with no frame pointers, against valgrind and pprof."""

import re
import shutil
from pathlib import Path

import pytest

from support.tools import (
    WORKLOADS,
    build,
    need,
    need_recent_pprof,
    pprof,
    record_heap,
    run,
    trueprof,
)

SQL = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n
         where i < 20000) select i, printf('%d-%d', i * 7919 % 1000, i) s from n;
         create index x on t(s); select count(*), max(s) from t group by i % 3;"""
PYTHON = """import json, sys
print(len(json.loads(json.dumps([{'n': n, 's': str(n)} for n in range(30000)]))))
sys.exit(3)"""
LUA = "local t = {} for i = 1, 100000 do t[i % 999] = {tostring(i)} end print(#t)"

PROGRAMS = {
    "sqlite3": (["/usr/bin/sqlite3", ":memory:", SQL], 0),
    "python3": (["/usr/bin/python3", "-S", "-c", PYTHON], 3),
    "lua5.4": (["/usr/bin/lua5.4", "-e", LUA], 0),
    # The collector of g++ runs when the machine's memory says so, unless it is told.
    "g++": (
        [
            "/usr/bin/g++",
            "-O1",
            "-c",
            "--param=ggc-min-heapsize=131072",
            WORKLOADS / "operators.cc",
            "-o",
            "out.o",
        ],
        0,
    ),
}
STEADY = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0", "LC_ALL": "C"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_totals_agree_with_valgrind_and_stacks_are_whole(name):
    command, status = PROGRAMS[name]
    need(command[0])
    alone = run(*command, env=STEADY, status=status)
    made = Path("out.o").read_bytes() if name == "g++" else None
    profile = record_heap(*command, env=STEADY, status=status)
    assert profile.run.stdout == alone.stdout
    assert made is None or Path("out.o").read_bytes() == made
    assert len(profile.health) >= (3 if name == "g++" else 1)

    objects = profile.total("alloc_objects")
    roots = {"_start", "__clone3", "clone3", "_dl_start_user"}
    whole = sum(
        row.values["alloc_objects"]
        for row in profile.samples
        if row.names[-1] in roots
        or any(frame.module.endswith("/libc.so.6") for frame in row.frames[-2:-1])
    )
    assert whole >= 0.999 * objects and profile.health_sum("truncated_stacks") <= 0.001 * objects

    log = run(
        need("valgrind"),
        "--trace-children=yes",
        "--undef-value-errors=no",
        "--keep-stacktraces=none",
        "--run-libc-freeres=no",
        *command,
        env=STEADY,
        status=status,
        timeout=600,
    ).stderr.replace(",", "")
    usage = re.findall(r"total heap usage: (\d+) allocs \d+ frees (\d+) bytes", log)
    assert objects == pytest.approx(sum(int(blocks) for blocks, _ in usage), rel=0.001)
    assert profile.total("alloc_space") == pytest.approx(
        sum(int(size) for _, size in usage), rel=0.001
    )


@pytest.mark.parametrize("source", ["stacks.c", "growing.cc", "growing.rs", "python3"])
def test_pprof_prints_the_same_report_without_the_binaries(source):
    need_recent_pprof()
    if source in PROGRAMS:
        command, status = PROGRAMS[source]
        profile = record_heap(*command, interval=4096, env=STEADY, status=status)
    else:
        profile = record_heap(shutil.copy(build(source), "./program"))
        Path("program").unlink()
    for column in profile.types:
        for more in ([], ["-lines", "-cum", "-nodecount=30"]):
            arguments = [f"-sample_index={column}", *more, profile.path]
            assert trueprof("top", *arguments).stdout == pprof("-top", *arguments).stdout
    assert (
        trueprof("tags", "--merge-names", profile.path).stdout
        == pprof("-tags", profile.path).stdout
    )
