"""Our own traces: recorded, and converted from other formats."""

import collections
import signal
from decimal import Decimal
from pathlib import Path

import pytest
from test_health import STATES

from support.live import running, wait_until
from support.perfetto import assert_fit_for_the_ui, decode, sql, stats
from support.pprof_file import Profile, write_profile
from support.tools import TRUEPROF, build, corpus, need, record_heap, trueprof, trueprof_json

# Keeps 1 MiB more every 50 ms.
GROWING = ["-e", 'for (1..12) { push @a, "$_" x (1 << 20); select undef, undef, undef, 0.05 }']
BUSY = ["-e", "1 while (times)[0] + (times)[1] < 0.5"]


WAITING = "echo $$ >pid; echo ready; read -r _"


def totals(path):
    """Each stack's values, from pprof's layout of every sample."""
    types = trueprof("raw", path).stdout.split("Samples:\n")[1].splitlines()[0].split()
    found = collections.Counter()
    for column, name in enumerate(types):
        arguments = ["-symbolize=none", "-all_frames", "-lines", f"-sample_index={column}", path]
        for line in trueprof("-folded", *arguments).stdout.splitlines():
            stack, _, value = line.rpartition(" ")
            found[name, stack] += Decimal(value)
    return {key: value for key, value in found.items() if value}


def assert_round_trip(path):
    remarks = trueprof("convert", "-symbolize=none", "-o", "t.pftrace", path).stderr
    trueprof("convert", "-symbolize=none", "-o", "back.pb.gz", "t.pftrace")
    assert totals("back.pb.gz") == totals(path)
    return remarks


def test_a_heap_profile_comes_back_and_its_losses_are_named():
    profile = record_heap(need("perl"), "-MPod::Text", "-e", "1", interval=256)
    remarks = assert_round_trip(profile.path)
    assert "lacks the label bytes" in remarks and "peak_space, for any reader but" in remarks
    assert_fit_for_the_ui("t.pftrace")
    assert Profile("back.pb.gz").health_sum("samples") == profile.health_sum("samples") > 1000
    for kind, rows in [("alloc_space", "size > 0"), ("inuse_space", "1")]:
        query = f"select sum(size) from heap_profile_allocation where {rows}"
        total = trueprof_json("top", f"-{kind}", profile.path)["total"]
        assert sql("t.pftrace", query) == sql(profile.path, query) == [(total,)]


def test_every_profile_of_the_corpus_comes_back():
    readable = [
        path
        for path in corpus("[!p]*/**/*") + corpus("pprof/**/*")
        if path.is_file() and trueprof("top", path, status=None).returncode == 0
    ]
    if not readable:
        pytest.skip("the corpus is not here")
    for path in readable:
        assert_round_trip(path)
        assert_fit_for_the_ui("t.pftrace")


def test_a_large_dump_is_written_in_chunks_and_a_difference_comes_back():
    Path("a.folded").write_text("".join(f"main;f{i} {10**9 + i}\n" for i in range(40000)))
    assert_round_trip("a.folded")
    assert len(assert_fit_for_the_ui("t.pftrace")) > 1
    Path("b.folded").write_text("main;f1 3000000000\n")
    trueprof("convert", "-base", "b.folded", "-o", "less.pb.gz", "a.folded")
    assert_round_trip("less.pb.gz")


def test_every_adds_dumps_to_one_trace_and_a_cut_keeps_the_whole_ones():
    trueprof("heap", "--every", "100ms", "-o", "t.pftrace", "--", need("perl"), *GROWING)
    assert [path.name for path in Path().iterdir()] == ["t.pftrace"]
    headers = assert_fit_for_the_ui("t.pftrace")
    assert len(headers) >= 3 and {h["heap_name"][0] for h in headers} == {'"libc.malloc"'}
    assert all(a["timestamp"] == b["start_timestamp"] for a, b in zip(headers, headers[1:]))
    query = "select sum(sum(size)) over (order by ts) from heap_profile_allocation group by ts"
    in_use = [trueprof_json("top", f"t.pftrace@{n + 1}")["total"] for n in range(len(headers))]
    assert {size for size, in sql("t.pftrace", query)} == set(in_use)
    assert trueprof_json("top", "-peak_space", "t.pftrace")["total"] >= 12 << 20
    assert trueprof_json("growth", "t.pftrace")["dumps"] in (len(headers), len(headers) - 1)

    Path("cut.pftrace").write_bytes(Path("t.pftrace").read_bytes()[:-3])
    assert "cut short" in trueprof("top", "cut.pftrace").stderr
    assert trueprof_json("top", "cut.pftrace")["total"] == in_use[-2]


@pytest.mark.parametrize("verb", [["heap", "--interval", 4096], ["cpu"]], ids=["heap", "cpu"])
def test_a_process_that_starts_after_a_dump_gets_its_lines(verb):
    worker = '@a = map { "x" x $_ } 1..3000; 1 while (times)[0] < 0.1; select $x, $x, $x, 0.1; exit'
    script = f"for (1..3) {{ fork or do {{ {worker} }}; wait }}"
    trueprof(*verb, "--every", "100ms", "-o", "t.pftrace", "--", need("perl"), "-e", script)
    assert sql("t.pftrace", "select count(*) from process where name = 'perl'")[0][0] >= 3
    assert_fit_for_the_ui("t.pftrace")


def test_lines_that_only_notes_use_come_back():
    types = [("samples", "count"), ("cpu", "nanoseconds")]
    unseen = ("unseen", "unseen", "a.c")
    write_profile("a.pb", [(["seen", "main"], [2, 20]), ([unseen, "main"], [0, 7])], types, line=9)
    assert_round_trip("a.pb")
    assert_fit_for_the_ui("t.pftrace")
    query = "select source_file, line_number from stack_profile_symbol where name = 'unseen'"
    assert sql("t.pftrace", query) == [("a.c", 9)]


def test_a_dump_on_request_is_in_the_file_at_once():
    with running(TRUEPROF, "heap", "-o", "t.pftrace", "--", "sh", "-c", WAITING) as it:
        it.send_signal(signal.SIGUSR1)
        wait_until(Path("t.pftrace").exists)
        assert sql("t.pftrace", "select count(distinct ts_end) from heap_profile") == [(1,)]


def test_dump_at_max():
    trueprof("heap", "--dump-at-max", "-o", "t.pftrace", "--", need("perl"), *GROWING)
    samples = [s for h in assert_fit_for_the_ui("t.pftrace") for s in h["samples"]]
    assert all(
        sample.keys() == {"callstack_id", "self_max", "self_max_count"} for sample in samples
    )
    peak = sum(sample["self_max"][0] for sample in samples)
    assert peak == trueprof_json("top", "t.pftrace")["total"] >= 12 << 20


@pytest.mark.parametrize("source", ["auto", "timer"])
def test_cpu_samples_keep_their_times_and_threads(source):
    flags = ["--source", source, "--every", "200ms", "-o", "t.pftrace"]
    trueprof("cpu", *flags, "--", need("perl"), *BUSY)
    assert_fit_for_the_ui("t.pftrace")
    times = [p["timestamp"][0] for p in decode("t.pftrace") if "perf_sample" in p]
    assert len(set(times)) > 0.9 * len(times) > 50 and times[-1] - times[0] > 0.45e9
    assert trueprof_json("top", "-sample_index=samples", "t.pftrace")["total"] == len(times)
    assert 0.45e9 < trueprof_json("top", "t.pftrace")["total"] < 1.5e9
    assert 0 < trueprof_json("top", "-sample_index=samples", "t.pftrace@1")["total"] < len(times)
    query = """select thread.name, process.name, tid = pid from perf_sample
        join thread using (utid) join process using (upid) group by utid"""
    assert sql("t.pftrace", query) == [("perl", "perl", 1)]
    assert "times and thread ids" in trueprof("convert", "-o", "a.pb.gz", "t.pftrace").stderr
    assert "sample times" in assert_round_trip("a.pb.gz")


@pytest.mark.parametrize("state", STATES)
def test_a_health_state_arrives_in_the_trace_in_health_and_in_sql(state):
    (source, *arguments), flags, entries, words = STATES[state]
    trueprof("heap", "--interval", 1, *flags, "-o", "t.pftrace", "--", build(source), *arguments)
    assert words in trueprof("health", "t.pftrace", status=3).stdout
    header, found = assert_fit_for_the_ui("t.pftrace")[0], stats("t.pftrace")
    for key, value in entries.items():
        assert found.get(f"trueprof_{key}", 0) == value
        if key in ("client_error", "buffer_overran", "buffer_corrupted", "hit_guardrail"):
            assert found.get(f"heapprofd_{key}", 0) == value
            assert header.get(key, [0]) == [value if key == "client_error" or not value else "true"]


def test_a_refusal_arrives_too():
    with running(TRUEPROF, "heap", "--", "sh", "-c", WAITING):
        trueprof("heap", "-p", Path("pid").read_text().strip(), "-o", "t.pftrace", status=2)
    assert assert_fit_for_the_ui("t.pftrace")[0]["rejected_concurrent"] == ["true"]
    assert stats("t.pftrace")["heapprofd_rejected_concurrent"] == 1
    assert "another recorder" in trueprof("health", "t.pftrace", status=3).stdout
