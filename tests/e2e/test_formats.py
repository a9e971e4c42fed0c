"""Every reader and writer, on good input however it was saved, and on bad."""

import gzip
import json
import re
import resource
import zlib
from collections import Counter
from pathlib import Path

import pytest

from support.pprof_file import Profile, encode, write_profile
from support.samples import BINARY_CPU, MAPS, SIGNATURES, TEXTS
from support.tools import (
    ROOT,
    TRUEPROF,
    build,
    corpus,
    need,
    need_library,
    record_heap,
    run,
    trueprof,
    trueprof_json,
)


def top(path, *flags):
    return trueprof_json("top", "-trim=false", *flags, path)


@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_the_same_however_it_was_saved(name):
    text, total = TEXTS[name]
    Path("plain").write_text(text)
    expected = top("plain", "-addresses")
    assert expected["total"] == total
    for variant in [
        text.replace("\n", "\r\n").encode(),
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        ("\n" + text.replace("\n", "\n\n")).encode(),
        text.replace("\n", " \t\n").encode(),
        text.rstrip("\n").encode(),
        gzip.compress(text.encode()),
    ]:
        Path("variant").write_bytes(variant)
        assert top("variant", "-addresses") == expected
    assert json.loads(trueprof("top", "--json", "-", input=text).stdout)["total"] == total


def test_binary_cpu():
    Path("cpu").write_bytes(BINARY_CPU)
    assert top("cpu")["total"] == 9_000_000


def without(name, start, end=""):
    text = TEXTS[name][0]
    return (text[: text.index(start)] + end).encode(), text.encode()


# Each beside the whole file.
INCOMPLETE = {
    "cpu": (BINARY_CPU[:72], BINARY_CPU),
    "heap": without("heap", "3: 98304 [5: 163840] @ 0x"),
    "heap with mappings": without("heap", "[5: 163840] @ 0x", f"[4: 131072] @ 0x400010\n{MAPS}"),
    "jemalloc": without("jemalloc", "@ 0x"),
    "java": without("java", "  0x1 com"),
}


@pytest.mark.parametrize("name", INCOMPLETE)
def test_a_file_that_lacks_whole_records_is_read_with_a_warning(name):
    Path("part").write_bytes(INCOMPLETE[name][0])
    Path("whole").write_bytes(INCOMPLETE[name][1])
    assert "lacks its ending, or records" in trueprof("top", "part").stderr
    trueprof("convert", "-o", "merged.pb.gz", "whole", "part")
    assert Profile("merged.pb.gz").health_sum("incomplete_files") == 1
    assert "lacks its ending, or records" in trueprof("dot", "part").stdout
    trueprof("health", "part", status=3)
    assert top("whole")["warnings"] == []


@pytest.mark.parametrize("mark", ["", " (deleted)"])
def test_a_legacy_mapping_keeps_the_blanks_in_its_path(mark):
    Path("heap").write_text(TEXTS["heap"][0].replace("such/app", f"such app/my app{mark}"))
    assert "File: my app\n" in trueprof("top", "heap").stdout


@pytest.mark.parametrize("path", corpus("pprof/folded/*"), ids=lambda path: path.name)
def test_folded_stacks_equal_the_sum_of_their_lines(path):
    flat = Counter()
    for line in path.read_text("utf-16" if "utf16" in path.name else "utf-8").splitlines():
        match = re.fullmatch(
            r"([^#].*?)(?: \d+)? ([\d.]+)" if "differential" in path.name else r"([^#].*) ([\d.]+)",
            line,
        )
        if match:
            flat[match[1].split(";")[-1]] += float(match[2])
    if "invalids" in path.name:
        assert "line 8: " in trueprof("top", path, status=2).stderr
    report = top(path, *["--skip-bad-lines"] * ("invalids" in path.name))
    scale = 1e6 if report["unit"] == "millionths" else 1
    assert {
        row["name"]: row["flat"] / scale for row in report["rows"] if row["flat"]
    } == pytest.approx(flat)
    assert bool(report["warnings"]) == ("invalids" in path.name)


def test_a_corrupt_line_among_folded_stacks_is_an_error_unless_it_is_to_be_skipped():
    Path("stacks").write_text("a;b 1\na;c 2\na;d\na;e 4\na;f 8\n")
    assert "stacks: line 3: this is not a stack" in trueprof("top", "stacks", status=2).stderr
    report = top("stacks", "--skip-bad-lines")
    assert report["total"] == 15 and "from line 3" in report["warnings"][0]


@pytest.mark.parametrize("path", corpus("pprof/perf-script/*"), ids=lambda path: path.name)
def test_perf_script_equals_the_sum_of_its_samples(path):
    text = path.read_text()
    headings = re.findall(
        r"^[^#\t].*?(?:: +(\d+))? +([a-z][\w:-]*):(?: *$| +[0-9a-f]+ )", text, re.MULTILINE
    )
    periods = [int(period or 1) for period, event in headings if event == headings[0][1]]
    assert top(path)["total"] == sum(periods)
    trueprof("convert", "-o", "out.pb", path)
    frames = len(re.findall(r"\)$", re.sub(r"(?m)^#.*", "", text), re.MULTILINE))
    assert sum(len(sample.frames) for sample in Profile("out.pb").samples) == frames


def test_perf_script_keeps_an_inlined_function_with_its_calls_and_apart_from_namesakes():
    stacks = [
        ["10 mix+0x1 (/app)"],
        ["20 mix+0x2 (inlined)", "20 step+0x2 (inlined)", "20 run+0x2 (/app)"],
        ["30 mix+0x3 (inlined)", "30 other+0x3 (/lib.so)"],
        ["40 mix+0x4 (inlined)", "400 caller+0x5 (/app)"],
    ]
    Path("perf").write_text(
        "".join(
            f"app 1 1.0: {10**i} cpu-clock:\n" + "".join(f"\t  {frame}\n" for frame in stack) + "\n"
            for i, stack in enumerate(stacks)
        )
    )
    assert {row["name"]: row["flat"] for row in top("perf")["rows"] if row["flat"]} == {
        "mix [app]": 11,
        "mix [lib.so]": 100,
        "mix [inlined]": 1000,
    }


@pytest.mark.parametrize("is_trace", [False, True])
@pytest.mark.parametrize(
    "modules",
    [
        ["/libz.so.1", "/app"],
        ["/tmp/perf-1.map", "/libc.so.6", "/app"],
        ["[kernel.kallsyms]", "/app", "/libc.so.6"],
        ["/app", "inlined"],
    ],
)
def test_the_program_is_the_main_binary_though_other_code_is_met_first(modules, is_trace):
    frames = "".join(f"\t  {i + 1}0 f{i}+0x1 ({module})\n" for i, module in enumerate(modules))
    Path("perf").write_text(f"app 1 1.0: 1 cpu-clock:\n{frames}\n")
    if is_trace:
        trueprof("convert", "-o", "t.pftrace", "perf")
    path = "t.pftrace" if is_trace else "perf"
    assert trueprof("top", path).stdout.startswith("File: app\n")
    for i, module in enumerate(modules):
        rows = trueprof_json("top", "-show", re.escape(module), path)["rows"]
        assert [row["name"] for row in rows] == [f"f{i}"]


def test_a_jemalloc_dump_agrees_with_jeprof_and_is_named_from_the_binary():
    program = build("sizes.c")
    run(
        program,
        env={
            "LD_PRELOAD": need_library("libjemalloc.so.2"),
            "MALLOC_CONF": "prof:true,prof_final:true,lg_prof_sample:16,prof_prefix:dump",
        },
    )
    (dump,) = Path().glob("dump.*")
    theirs = re.search(
        r"^ *(\d+) .* one_size",
        run(need("jeprof"), "--text", "--show_bytes", program, dump).stdout,
        re.MULTILINE,
    )
    row = top(dump)["rows"][0]
    assert row["name"] == "one_size" and row["flat"] == pytest.approx(int(theirs[1]), abs=1)
    wrong = trueprof("top", build("patterns.c"), dump)
    assert "not the build that was profiled" in wrong.stderr and "[sizes]" in wrong.stdout


@pytest.mark.parametrize(
    "path",
    [path for path in corpus("pprof/proto/*") if path.stat().st_size < 300_000],
    ids=lambda path: path.name,
)
def test_read_then_write_loses_nothing(path):
    trueprof("convert", "-symbolize=none", "-o", "out.pb.gz", path)
    before, after = Profile(path), Profile("out.pb.gz")
    for sample in before.samples:  # a label of zero with no unit does not exist
        sample.all_labels = [label for label in sample.all_labels if label[1] or label[2]]
    assert [(s.frames, s.values, s.all_labels) for s in after.samples] == [
        (s.frames, s.values, s.all_labels) for s in before.samples
    ]
    assert after.header == before.header
    assert not before.mappings or list(after.mappings.values()) == list(before.mappings.values())


def test_protoc_decodes_what_we_write():
    profile = record_heap(build("sizes.c"))
    text = run(
        need("protoc"), "--decode_raw", input=gzip.decompress(profile.path.read_bytes()), text=False
    ).stdout
    assert len(re.findall(rb"^2 \{", text, re.MULTILINE)) == len(profile.samples)


def test_folded_and_speedscope_output():
    path = write_profile("in.pb", [(["b;c", "a"], [3]), (["a"], [4]), (["b;c", "a"], [1])])
    trueprof("convert", "-o", "out.folded", path)
    assert Path("out.folded").read_text() == "a;b:c 4\na 4\n"
    trueprof("convert", "-o", "out.speedscope.json", path)
    file = json.loads(Path("out.speedscope.json").read_text())
    assert file["shared"]["frames"] == [{"name": "a"}, {"name": "b;c"}]
    assert (file["profiles"][0]["samples"], file["profiles"][0]["weights"]) == (
        [[0, 1], [0]],
        [4, 4],
    )
    trueprof("heap", "--interval", 1, "-o", "heap.folded", build("sizes.c"))
    assert f";main;one_size {500 * 32768}\n" in Path("heap.folded").read_text()


TYPE, STRINGS = (1, encode((1, 1), (2, 1))), [(6, b""), (6, b"n")]
BAD = {
    "empty": (b"", "empty"),
    "html": (b"<!DOCTYPE html>\n<title>502 Bad Gateway</title>", "line 1: this is an HTML page"),
    "prose": (b"404 page not found\n", "line 1: this is in no format"),
    "cut": (encode(TYPE, *STRINGS)[:-1], "offset 8: field 6 is cut short"),
    "cut gzip": (gzip.compress(encode(TYPE, *STRINGS))[:-9], "the gzip stream is cut short"),
    "no location": (
        encode(TYPE, (2, encode((1, 9), (2, 1))), *STRINGS),
        "offset 8: a sample refers to location 9",
    ),
    "no function": (
        encode(TYPE, (4, encode((1, 1), (4, encode((1, 5))))), *STRINGS),
        "function 5, which is not defined",
    ),
    "no string": (encode((1, encode((1, 7))), *STRINGS), "offset 0: string 7 is beyond"),
    "few values": (
        encode(TYPE, TYPE, (2, encode((2, 1))), *STRINGS),
        "offset 12: a sample has 1 values, for 2",
    ),
    "twice": (encode(TYPE, (9, 5), *STRINGS) * 2, "a second profile starts here"),
    "deep": (
        encode(
            TYPE, (4, encode((1, 1))), (2, encode((1, b"\1" * (2**20 + 1)), (2, 1))), *STRINGS
        ),
        "deeper than the limit",
    ),
    "deep text": (b"a;" * 2**21 + b"a 1\n", "line 1: a stack is deeper than the limit"),
    "cut heap": (TEXTS["heap"][0].encode()[:65], "line 2: a record is not"),
    "cut folded": (b"a;b 1\na;c", "line 2: the last stack is cut short"),
    "cut perf": (TEXTS["perf"][0].encode()[:-5], "line 6: this is neither"),
    "cut cpu": (BINARY_CPU[:60], "offset 40: a record is cut short"),
    "huge cpu": (BINARY_CPU[:40] + b"\x7f" * 8 + BINARY_CPU[48:], "offset 40: a value times"),
    "huge period": (BINARY_CPU[:24] + b"\x7f" * 8 + BINARY_CPU[32:], "offset 0: the period is"),
    "huge contention": (
        f"--- mutex:\nsampling period={2**62 + 1}\n1 4 @ 0x10\n".encode(),
        "line 3: a value times",
    ),
    "huge java": (
        b"--- contentionz 1 ---\nformat = java\nresolution = microseconds\n"
        + f"sampling period = {2**62 + 1}\n4 1 @ 0x1\n0x1 main\n".encode(),
        "line 5: a value times",
    ),
    "cut count": (TEXTS["count"][0].encode()[:49], "before its records reach"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_names_the_file_the_place_and_the_cause(name):
    data, message = BAD[name]
    Path("bad.prof").write_bytes(data)
    Path("out.pb.gz").write_text("earlier")
    result = trueprof(
        "convert", "-o", "out.pb.gz", write_profile("good.pb", [(["f"], [1])]), "bad.prof", status=2
    )
    assert "bad.prof" in result.stderr and message in result.stderr
    assert Path("out.pb.gz").read_text() == "earlier"


def test_a_gzip_bomb_is_refused_under_a_memory_cap():
    packer = zlib.compressobj(wbits=31)
    Path("bomb.gz").write_bytes((packer.compress(bytes(64 << 20)) + packer.flush()) * 80)
    result = trueprof(
        "top",
        "bomb.gz",
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2),
    )
    assert "limit of 1024 MiB" in result.stderr


@pytest.mark.parametrize("reader", [*TEXTS, "cpu", "pprof", "trace", "any"])
def test_a_short_seeded_fuzz(reader):
    target = ROOT / "build-sanitized" / "tests" / "fuzz" / reader
    if not target.exists():
        pytest.skip("the fuzzers are not built; ./dev test builds them")
    seeds = {
        name: text.removeprefix(SIGNATURES.get(name, "") * (reader != "any")).encode()
        for name, (text, _) in TEXTS.items()
    }
    write_profile(
        "seed.pb",
        [(["f", "g"], [3, 4], {"bytes": 8, "k": "v"})],
        [("a", "count"), ("b", "bytes")],
        64,
    )
    trueprof("convert", "-o", "seed.pftrace", "seed.pb")
    seeds |= {"cpu": BINARY_CPU, "pprof": Path("seed.pb").read_bytes()}
    seeds["trace"] = Path("seed.pftrace").read_bytes()
    Path("seeds").mkdir()
    for name, seed in seeds.items():
        if reader in (name, "any"):
            Path("seeds", name).write_bytes(seed)
    log = run(
        target,
        "-seed=1",
        "-runs=20000",
        "-max_len=600",
        "seeds",
        env={"UBSAN_OPTIONS": "halt_on_error=1"},
    ).stderr
    assert "Done 20000 runs" in log


def test_text_from_a_profile_stays_text():
    nasty = b'\x1b]0;x\x07\n"]; evil [\xff'
    path = write_profile(
        "nasty.pb",
        [([(nasty, nasty, nasty), "main"], [1], {nasty: nasty})],
        [(nasty, nasty)],
        comments=[nasty],
    )
    for report in (
        ["top"],
        ["top", "--json"],
        ["tree", "-lines"],
        ["traces"],
        ["tags"],
        ["raw"],
        ["comments"],
        ["dot"],
        ["list", "."],
        ["-callgrind"],
        ["-folded"],
        ["-speedscope"],
        ["diff", path],
    ):
        text = run(TRUEPROF, *report, path, text=False).stdout.decode()
        assert not re.search(r'[\x1b\x07]|^"\]', text, re.MULTILINE), report
    assert (
        run(need("dot"), "-Tplain", input=trueprof("dot", path).stdout).stdout.count("\nnode ") == 4
    )
