"""Other tools' traces: the corpus's, and ones written here as text."""

import json
import sqlite3
import zlib
from pathlib import Path

import pytest

from support.perfetto import decode, encode, quoted, sql, stats
from support.tools import TRUEPROF, corpus, need, run, trueprof, trueprof_json

ROWS = "select ts, heap_name, count, size from heap_profile_allocation"
FRAMES = """select m.name, build_id, rel_pc from stack_profile_frame f
    join stack_profile_mapping m on m.id = mapping"""
MONOCHROME = ("/libmonochrome_64.so", "7f0715c286f8b16c10e4ad349cda3b9b56c7a773")
PAIR = [(-10, "unknown", 2, 2000), (-10, "unknown", -1, -1000)]
STATED = [
    ("heap_profile", ROWS, PAIR + [(-10, "unknown", 10, 100), (-10, "unknown", -1, -10)]),
    ("heap_profile", "select name from process where pid = 2", [("system_server",)]),
    (
        "heap_profile",
        """select distinct rel_pc, s.name, source_file, line_number from stack_profile_frame
            join stack_profile_symbol s using (symbol_set_id) order by 1""",
        [
            (0x2000, "symbolized f2", "f2.cc", 22),
            (0x3000, "symbolized f3", "f3.cc", 33),
            (0x4000, "symbolized f2", "f2.cc", 23),
        ],
    ),
    (
        "heap_profile_dump_max",
        "select ts, upid, callsite_id, count, size from heap_profile_allocation",
        [(-10, 2, 2, 6, 1000), (-10, 2, 3, 1, 90)],
    ),
    ("heap_profile_dump_max", "select ts, ts_end, dur from heap_profile", [(-10, -10, 0)]),
    (
        "heap_profile_dump_max",
        "select "
        + ",".join(
            f"(select count() from stack_profile_{t})" for t in ("mapping", "frame", "callsite")
        ),
        [(1, 4, 4)],
    ),
    (
        "heap_profile_tracker_twoheaps",
        "select ts, upid, callsite_id, heap_name, count, size from heap_profile_allocation",
        [(0, 0, 0, heap, n, n) for heap in ("libc.malloc", "custom") for n in (1, -1)],
    ),
    ("heap_profile_window", "select ts, ts_end, dur from heap_profile", [(5, 20, 15)]),
    ("heap_profile_window", ROWS, [(20, "unknown", 4, 1000)]),
    (
        "heap_profile_window_frees",
        ROWS,
        [(ts, "unknown", 4 * n, 1000 * n) for ts, n in [(20, 1), (40, -1), (40, 1), (60, -1)]],
    ),
    ("heap_profile_continuous_legacy", ROWS, [(20, "unknown", 1, 100), (40, "unknown", 1, 100)]),
    (
        "heap_profile_jit",
        "select name, mapping, rel_pc from stack_profile_frame",
        [("java_frame_1", 0, 4096), ("java_frame_2", 0, 4096)],
    ),
    (
        "heap_profile_data_local_tmp",
        "select value from stats where name = 'symbolization_tmp_build_id_not_found'",
        [(1,)],
    ),
    (
        "heap_profile_data_local_tmp",
        """select heap_name, count, size, f.name from heap_profile_allocation
            join stack_profile_callsite c on c.id = callsite_id
            join stack_profile_frame f on f.id = frame_id order by size desc""",
        [("libc.malloc", n, n * 4096, "malloc") for n in (1, 1, -1)],
    ),
    (
        "heap_profile_no_symbols",
        FRAMES,
        [(*m, pc) for m in [("/liblib.so", "6275696c642d6964"), MONOCHROME] for pc in (4096, 8192)],
    ),
    ("heap_profile_no_symbols", ROWS, PAIR * 2),
    ("heap_profile_deobfuscate", ROWS, PAIR),
    (
        "heap_profile_deobfuscate",
        "select rel_pc, deobfuscated_name from stack_profile_frame",
        [(4096, "Bar.function1")],
    ),
    (
        "symbolization_candidates_heap_profile",
        "select pid, count, size from heap_profile_allocation join process using (upid)",
        [(2, 2, 2000), (2, -1, -1000), (3, 3, 3000), (3, -2, -2000)],
    ),
    ("stack_profile_tracker_empty_callstack", ROWS, []),
    (
        "stack_profile_tracker_empty_callstack",
        "select value from stats where name = 'stackprofile_empty_callstack'",
        [(2,)],
    ),
    (
        "profile_unknown_package",
        "select name, count() from stack_profile_frame group by name",
        [("hwe.a", 2), ("hye.a", 2)],
    ),
    (
        "profile_unknown_package",
        ROWS,
        [(114549565653675, "libc.malloc", n, n * 32768) for n in (1, -1)],
    ),
    (
        "profile_unknown_package",
        "select pid, cpu_mode from perf_sample join thread using (utid) join process using (upid)",
        [(26698, "user")],
    ),
    ("symbolization_candidates_perf_profile", FRAMES, [("/libc.so", "6275696c642d6964", 123456)]),
    (
        "symbolization_candidates_perf_profile",
        """select ts, pid, tid, cpu_mode from perf_sample join thread using (utid)
            join process using (upid)""",
        [(6, 123, 1234, "guest_user")],
    ),
    (
        "stack_profile_unknown_frame_name",
        "select name from stack_profile_frame",
        [("",), ("named_frame",)],
    ),
    (
        "perf_sample_followers",
        "select ts, cpu, value from counter join perf_counter_track t on t.id = track_id",
        [(273574993553025, 0, value) for value in (10020141, 4672142, 1144537)],
    ),
    ("perf_sample_followers", "select cpu_mode, callsite_id from perf_sample", [("kernel", None)]),
    (
        "perf_sample_counter_only",
        "select ts, callsite_id, cpu_mode, value from perf_sample join counter using (ts)",
        [(3000, None, "unknown", 512)],
    ),
    ("perf_sample_counter_only", "select name from stats where value > 0", []),
]

STACKS = """trusted_packet_sequence_id: 1 sequence_flags: 1 interned_data {
    function_names { iid: 1 str: "main" } function_names { iid: 2 str: "leaf" }
    mapping_paths { iid: 1 str: "app" } mappings { iid: 1 path_string_ids: 1 }
    frames { iid: 1 function_name_id: 1 mapping_id: 1 rel_pc: 16 }
    frames { iid: 2 function_name_id: 2 mapping_id: 1 rel_pc: 32 }
    callstacks { iid: 1 frame_ids: 1 frame_ids: 2 } callstacks { iid: 2 frame_ids: 9 } }"""


def from_corpus(name):
    found = corpus(f"perfetto/{name}.pftrace")
    return found[0] if found else pytest.skip("the corpus is not here")


def dump(index, allocated, more="", pid=7, stack=1, continued=False):
    return f"""trusted_packet_sequence_id: 1 profile_packet {{ index: {index}
        continued: {str(continued).lower()} process_dumps {{ pid: {pid} heap_name: "libc.malloc"
        timestamp: {(index + 1) * 60_000_000_000} sampling_interval_bytes: 4096 {more}
        samples {{ callstack_id: {stack} self_allocated: {allocated} alloc_count: 1 }} }} }}"""


def write(*packets, cut=0):
    data = encode(*packets)
    Path("t.pftrace").write_bytes(data[: len(data) - cut])
    return "t.pftrace"


def flat(*arguments):
    rows = trueprof_json("top", "-nodefraction=0", *arguments)["rows"]
    return {row["name"]: row["flat"] for row in rows if row["flat"]}


@pytest.mark.parametrize("name, query, rows", STATED, ids=[case[0] for case in STATED])
def test_a_corpus_trace_gives_its_stated_figures(name, query, rows):
    assert sql(from_corpus(name), query) == rows


def test_the_schema_knows_every_field_of_the_corpus():
    from_corpus("heap_profile")
    assert all(decode(path) for path in corpus("perfetto/*.pftrace"))


def test_reports_take_a_corpus_trace():
    assert flat(from_corpus("heap_profile")) == {"symbolized f3": 1000, "symbolized f2": 90}
    assert sum(flat(from_corpus("heap_profile_dump_max")).values()) == 1090
    mixed = from_corpus("cpu_profiling_samples_timebase_filter")
    assert flat("-sample_index=samples", mixed) == {"on_cpu_func": 1}
    assert flat("-sample_index=page-faults", mixed).keys() == {"fault_func"}
    both = from_corpus("profile_unknown_package")
    assert flat("-alloc_space", both) == {"hwe.a": 32768}
    assert flat("-sample_index=samples", both) == {"hye.a": 1}


def test_bytes_are_not_scaled_again_and_a_dump_or_a_process_can_be_chosen():
    path = write(STACKS, dump(0, 4096), dump(1, 8192), dump(2, 100, pid=8))
    assert flat(path) == {"leaf": 8292}
    assert flat("--dump", 1, path) == flat(f"{path}@1") == {"leaf": 4096}
    assert flat("--process", 8, path) == {"leaf": 100}
    assert flat("-base", f"{path}@1", f"{path}@2") == {"leaf": 4096}
    assert "3 dumps, and no dump 4" in trueprof("top", "--dump", 4, path, status=2).stderr
    assert "it has 7" in trueprof("top", "--process", 9, path, status=2).stderr
    assert "it has libc.malloc" in trueprof("top", "--heap", "x", path, status=2).stderr
    assert "all dumps but number 3" in trueprof("convert", "-o", "a.pb.gz", path).stderr
    assert "is no trace" in trueprof("top", "--dump", 1, "a.pb.gz", status=2).stderr


def test_growth_reads_every_dump():
    path = write(STACKS, *(dump(i, (i + 1) * 10_000_000) for i in range(5)))
    report = trueprof_json("growth", path)
    assert (report["dumps"], report["seconds"]) == (5, 240)
    assert [(row["name"], row["per_minute"]) for row in report["rows"]] == [("leaf", 10_000_000)]


def test_growth_is_not_hidden_by_a_tidy_exit():
    rising = [dump(i, (i + 1) * 10_000_000) for i in range(5)]
    last = dump(5, "50000000 self_freed: 50000000", "disconnected: true")
    result = trueprof("growth", "--json", write(STACKS, *rising, last))
    assert [row["per_minute"] for row in json.loads(result.stdout)["rows"]] == [10_000_000]
    assert "follows the program's exit" in result.stderr


@pytest.mark.parametrize("field, code", [("buffer_overran: true", None), ("client_error: 1", 1)])
def test_the_old_flag_and_the_new_code_each_report_an_overrun(field, code):
    path = write(STACKS, dump(0, 4096, field))
    assert stats(path)["heapprofd_buffer_overran"] == 1
    assert stats(path).get("heapprofd_client_error") == code
    assert "a buffer overran" in trueprof("health", path, status=3).stdout


@pytest.mark.parametrize(
    "packets, cut, stat, words, in_use",
    [
        ([dump(1, 30)], 5, "trueprof_trace_cut_short", "cut short", 10),
        ([dump(1, 30, continued=True)], 0, "heapprofd_non_finalized_profile", "cut short", 10),
        ([dump(2, 30)], 0, "heapprofd_missing_packet", "lacks packets", 30),
        ([dump(1, 30, stack=5)], 0, "stackprofile_invalid_callstack_id", "could not be used", 10),
        ([dump(1, 30, stack=2)], 0, "stackprofile_invalid_frame_id", "could not be used", 10),
        ([dump(1, 5)], 0, "heapprofd_malformed_packet", "could not be used", 10),
        (['streaming_profile_packet: ""'], 0, "trueprof_unread_packets", "were skipped", 10),
    ],
)
def test_damage_is_counted_and_what_is_whole_is_kept(packets, cut, stat, words, in_use):
    path = write(STACKS, dump(0, 10), *packets, cut=cut)
    assert stats(path)[stat] == 1 and flat(path) == {"leaf": in_use}
    assert words in trueprof("top", path).stderr


@pytest.mark.parametrize("field", ["compressed_packets", "zstd_compressed_packets"])
def test_compressed_packets_among_others(field):
    plain = encode(STACKS, 'ftrace_events: "other"', dump(0, 4096))
    if field.startswith("zstd"):
        packed = run(need("zstd"), input=plain, text=False).stdout
    else:
        packed = zlib.compress(plain)
    assert flat(write(f"{field}: {quoted(packed)}", dump(1, 5000))) == {"leaf": 5000}
    error = trueprof("top", write(f"{field}: {quoted(packed[:-9])}"), status=2).stderr
    assert "t.pftrace" in error and "cut short" in error


def test_a_trace_is_read_as_a_stream_whatever_its_size():
    other = encode(f'ftrace_events: "{"x" * 100_000}"') * 100
    Path("other").write_bytes(other)
    script = 'ulimit -v 400000; (for i in $(seq 120); do cat other; done; cat "$1") | "$0" top -'

    assert "4kB" in run("bash", "-c", script, TRUEPROF, write(STACKS, dump(0, 4096))).stdout


@pytest.mark.parametrize("cut", [0, 1])
def test_every_packet_is_counted_wherever_a_read_ends(cut):
    sizes = [1, 64, 127, 128, 4095, 4096, 5000] * 40 + [131_072, 400_000]
    others = [f'timestamp: {1 << 50} ftrace_events: "{"x" * size}"' for size in sizes] * 3
    path = write(STACKS, *others, dump(0, 4096), others[0], cut=cut)
    assert flat(path) == {"leaf": 4096}
    assert stats(path).get("trueprof_trace_cut_short", 0) == cut
    told = trueprof("convert", "-o", "t.pb.gz", path).stderr
    assert f"{len(others) + 1 - cut} packets of other kinds" in told


def test_lost_and_skipped_samples():
    sample = "trusted_packet_sequence_id: 1 timestamp: 5 perf_sample {{ pid: 7 tid: 8 {} }}".format
    path = write(
        STACKS + " trace_packet_defaults { perf_sample_defaults { timebase { frequency: 100 } } }",
        sample("callstack_iid: 1 unwind_error: 3"),
        sample("cpu: 2 kernel_records_lost: 6"),
        sample("sample_skipped_reason: 3"),
    )
    assert flat(path) == {"leaf": 10_000_000, "[lost]": 10_000_000}
    assert sql(path, "select unwind_error from perf_sample") == [("unwind_info",), (None,)]
    assert sql(path, "select idx, value from stats where name like 'perf_cpu%'") == [(2, 6)]
    assert "7 of 8 samples were lost" in trueprof("health", path, status=3).stdout


def test_sql_prints_csv_and_saves_a_database():
    path = write(STACKS.replace("leaf", r"a\"b\033"), dump(0, 4096))
    query = "select name, symbol_set_id, rel_pc from stack_profile_frame where rel_pc = 32"
    csv = '"name","symbol_set_id","rel_pc"\n"a""b\\x1b","[NULL]",32\n'
    assert trueprof("sql", path, query).stdout == csv
    assert json.loads(trueprof("sql", "--json", path, "-", input=query).stdout)["rows"] == [
        ['a"b\033', None, 32]
    ]
    assert "no such table: slices" in trueprof("sql", path, "select 1 from slices", status=2).stderr
    trueprof("convert", "-o", "t.sqlite", path)
    assert sqlite3.connect("t.sqlite").execute(query).fetchall() == [('a"b\033', None, 32)]
