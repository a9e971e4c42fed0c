"""Time is charged to the instruction that spent it."""

import shutil
from pathlib import Path

import pytest

from support.cpu import SOURCES, allowed, annotated, record_cpu
from support.pprof_file import Profile, decode, encode
from support.tools import WORKLOADS, build, need, pprof, run, trueprof


def skid(loop, source="clock", flags=()):
    # Each gets at least 1,000 samples: a share of 98% then stays above 95% by 6 sigmas. On Zen 5,
    # the rest of the loop of stores really takes from 3% to 15% of the time, so its bound is lower;
    # that correction moves all of its share is checked on one set of samples.
    milliseconds = {"MILLISECONDS": "600" if source == "clock" else "4000"}
    return record_cpu(
        build("skid.c"), loop, source=source, flags=["--hz", 3999, *flags], env=milliseconds
    )


def rows(verb, *arguments):
    return annotated(trueprof(verb, "-unit=ns", *arguments).stdout)


def hottest(table):
    """Its position, its text and its share."""
    index = max(range(len(table)), key=lambda i: table[i][0])
    return index, table[index][1], table[index][0] / sum(flat for flat, _ in table)


@pytest.mark.parametrize(
    "loop, source, instruction, least",
    [
        ("stores", "clock", "movb $0x2a, (", 0.75),
        ("stores", "timer", "movb $0x2a, (", 0.75),
        ("loads", "clock", "mov (", 0.95),
        ("divides", "clock", "div ", 0.95),
    ],
)
def test_the_slow_instruction_and_its_line_get_the_samples(loop, source, instruction, least):
    path = skid(loop, source).path
    index, text, share = hottest(rows("disasm", f"^{loop}$", path))
    assert text.replace("movq", "mov").startswith(instruction) and share >= least
    _, line, share = hottest(rows("list", f"^{loop}$", path))
    assert line.endswith(f"// {loop}: slow") and share >= least

    raw = skid(loop, source, ["--no-deskid"]).path
    raw_index, _, share = hottest(rows("disasm", f"^{loop}$", raw))
    assert raw_index == index + 1 and share >= least
    moved_index, _, moved_share = hottest(rows("disasm", "--deskid", f"^{loop}$", raw))
    assert moved_index == index and moved_share == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize(
    "loop, function, source",
    [
        ("repeats", "repeats", "clock"),
        ("joins", "joins", "clock"),
        ("calls", "calls", "clock"),
        ("returns", "step", "clock"),
        ("jumps", "jumps", "clock"),
        ("ends_inlined", "inlined_step", "clock"),
        *[(loop, loop, source) for loop in ("faults", "enters_kernel") for source in SOURCES],
    ],
)
def test_correction_does_no_harm(loop, function, source):
    if source == "clock" and loop in ("faults", "enters_kernel") and not allowed("kernel frames"):
        pytest.skip("kernel time cannot be sampled by this user")
    lines = (WORKLOADS / "skid.c").read_text().splitlines()
    marked = next(number for number, line in enumerate(lines, 1) if f"// {loop}: slow" in line)
    total = right = 0
    for sample in skid(loop, source).samples:
        if loop in sample.names:
            leaf = next(frame for frame in sample.frames if not frame.module.startswith("[kernel"))
            total += sample.values["cpu"]
            # The formatter may spread a statement over the lines above its mark.
            first = marked
            while not lines[first - 2].rstrip().endswith((";", "{", "}")):
                first -= 1
            right += sample.values["cpu"] * (leaf.name == function and first <= leaf.line <= marked)
    assert right / total >= 0.8


def test_the_share_left_uncorrected_is_in_the_health_record():
    profile = record_cpu(build("burn.c"), "generated", 200)
    assert profile.health_sum("skid_corrected") == 1
    assert (
        profile.health_sum("uncorrected_samples")
        >= profile.cum("samples", "[generated code]") - 20
        > 100
    )
    assert "could not be corrected" in profile.run.stderr


@pytest.fixture(scope="module")
def go_benchmark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    shutil.copy(WORKLOADS / "store_test.go", folder)
    (folder / "go.mod").write_text("module store\n\ngo 1.19\n")
    run(need("go"), "test", "-c", "-vet=off", cwd=folder, env={"CGO_ENABLED": "0"}, timeout=600)
    run(
        folder / "store.test",
        "-test.bench=.",
        "-test.benchtime=200000000x",
        "-test.cpuprofile=cpu.prof",
        cwd=folder,
    )
    return folder / "store.test", folder / "cpu.prof"


def test_go_blames_the_for_line_and_deskid_the_store(go_benchmark):
    theirs = annotated(pprof("-unit=ns", "-list", "BenchmarkStore", *go_benchmark).stdout)
    assert hottest(theirs)[1].startswith("for i := 0; i < b.N")
    corrected = trueprof("list", "-unit=ns", "--deskid", "BenchmarkStore", *go_benchmark)
    _, line, share = hottest(annotated(corrected.stdout))
    assert line.endswith("= 42") and share > 0.8
    assert "page fault" in corrected.stderr


@pytest.mark.parametrize("verb", ["list", "disasm"])
def test_a_go_profile_gets_a_one_line_hint(go_benchmark, verb):
    (hint,) = trueprof(verb, "BenchmarkStore", *go_benchmark).stderr.splitlines()
    assert "--deskid" in hint


def test_a_converted_file_is_corrected_once(go_benchmark):
    binary, original = go_benchmark
    trueprof("convert", "--deskid", "-o", "once.pb.gz", binary, original)
    trueprof("convert", "--deskid", "-o", "twice.pb.gz", binary, "once.pb.gz")
    assert Profile("once.pb.gz").samples == Profile("twice.pb.gz").samples
    assert Profile("once.pb.gz").total("cpu") == Profile(original).total("cpu")
    theirs = annotated(pprof("-unit=ns", "-list", "BenchmarkStore", "once.pb.gz").stdout)
    assert hottest(theirs)[1].endswith("= 42")


def test_a_leaf_that_its_producer_moved_back_a_byte():
    trueprof("convert", "-o", "raw.pb", skid("loads", flags=["--no-deskid"]).path)
    fields = decode(Path("raw.pb").read_bytes())
    for index, location in enumerate(map(decode, fields[4])):
        location[3] = [address - 1 for address in location[3]]
        fields[4][index] = encode(*((key, value) for key in location for value in location[key]))
    Path("lowered.pb").write_bytes(
        encode(*((key, value) for key in fields for value in fields[key]))
    )
    assert hottest(rows("disasm", "--deskid", "^loads$", "lowered.pb")) == hottest(
        rows("disasm", "--deskid", "^loads$", "raw.pb")
    )


def test_a_binary_of_another_build_is_never_used():
    path = skid("divides", flags=["--no-deskid"]).path
    for arguments in (["disasm"], ["list", "--deskid"]):
        message = trueprof(*arguments, "divides", build("burn.c"), path, status=2).stderr
        assert "not the build that was profiled" in message


def test_source_is_found_after_the_tree_has_moved():
    program = build("skid.c", f"-ffile-prefix-map={WORKLOADS}=/gone/away")
    path = record_cpu(program, "divides", env={"MILLISECONDS": "100"}).path
    assert "cannot find /gone/away/skid.c" in trueprof("list", "divides", path).stdout
    for flags in (
        ["-source_path", WORKLOADS],
        ["-source_path", WORKLOADS, "-trim_path=/gone/away"],
    ):
        assert "// divides: slow" in trueprof("list", *flags, "divides", path).stdout
    assert "no function" in trueprof("list", "absent", path, status=2).stderr
    assert "not a regular expression" in trueprof("list", "(", path, status=2).stderr
