"""On the corpus, every report and option prints what pprof prints."""

import re
from pathlib import Path

import pytest

from support.tools import corpus, need, need_recent_pprof, pprof, trueprof

PROFILES = corpus("pprof/legacy/*") + corpus("pprof/proto/*") + corpus("pprof/recorded/g*")
REPORTS = [
    "-top",
    "-tree",
    "-traces",
    "-tags",
    "-raw",
    "-comments",
    "-peek=a.n",
    "--text -cum -lines -nodecount 25 -showcolumns",
    "-top -files -trim=false",
    "-tree -filefunctions -nodefraction=0.02 -edgefraction=0.01",
    "-tree -addresses -nodecount=20 -noinlines",
    "-top -sample_index=0 -unit=auto -divide_by=3",
    "-top -mean -unit=ms -compact_labels",
    "-top -focus=main|alloc -ignore=gc -hide=runtime -relative_percentages",
    "-tree -show=e -show_from=r -nodecount=9",
    "-top -prune_from=m -alloc_objects",
    "-traces -tagroot=bytes,pid -tagleaf=user,bytes",
    "-tags -unit=bytes -tagfocus=1kb:1mb",
    "-tags -tagignore=bytes=:64b -taghide=pid",
    "-tags -tagfocus=e,a -tagshow=e",
    "-top -total_delay",
    "-top -mean_delay",
    "-top -symbolize=none",
]
# pprof takes up to a second a report on these, so the whole list runs only in long mode.
SLOW = 90_000


def same(*arguments, tidy=lambda text: text):
    theirs = pprof(*arguments, status=None)
    ours = trueprof("--merge-names", "-symbolize=remote", *arguments, status=None)
    assert ours.returncode == theirs.returncode, (arguments, ours.stderr, theirs.stderr)
    # Not the texts themselves: pytest takes minutes to show how two long ones differ.
    if not theirs.returncode:
        printed = ours.stdout
        # Most of this file's records have been taken out, which pprof does not notice.
        if any(str(word).endswith("gobench.heap") for word in arguments):
            printed = re.sub(r".*trueprof\.health .* incomplete_files=1\n", "", printed)
        mine, expected = tidy(printed).splitlines(), tidy(theirs.stdout).splitlines()
        first = next(((a, b) for a, b in zip(mine, expected) if a != b), None)
        assert first is None and len(mine) == len(expected), arguments


def without_order_of_namesakes(text):
    """pprof splits a file into rows of one name, which it orders by a hidden field."""
    return "\n".join(
        sorted(re.sub(r"^( *\S+ +\S+%) +\S+%", r"\1", line) for line in text.splitlines())
    )


def check(path, reports):
    need_recent_pprof()
    for report in reports:
        same(
            *report.split(),
            path,
            **({"tidy": without_order_of_namesakes} if "-files " in report else {}),
        )


@pytest.mark.parametrize("path", PROFILES, ids=lambda path: path.name)
def test_reports_and_options(path):
    check(path, REPORTS[:4] if path.stat().st_size > SLOW else REPORTS)


@pytest.mark.long
@pytest.mark.parametrize(
    "path", [path for path in PROFILES if path.stat().st_size > SLOW], ids=lambda path: path.name
)
def test_reports_and_options_on_large_profiles(path):
    check(path, REPORTS[4:])


@pytest.mark.parametrize(
    "pattern",
    [
        "proto/profefe-cpu_[12]*",
        "proto/profefe-heap_*",
        "proto/parca-many-*",
        "recorded/go-heap-?.pb.gz",
        "recorded/go-heap-?.txt",
    ],
)
def test_merging_and_comparing(pattern):
    need_recent_pprof()
    if not corpus(f"pprof/{pattern}"):
        pytest.skip("there is no corpus")
    old, new = corpus(f"pprof/{pattern}")
    for report in ("-top", "-raw", "-traces"):
        same(report, old, new, old)
        same(report, "-base", old, new)
        same(report, f"-diff_base={old}", "-normalize", new)
    same("-top", "-drop_negative", "-cum", "-diff_base", old, new)


def picture(text):
    """Each node's name and cum, in order, and each edge."""
    nodes = re.findall(r'^N\d+ \[.* tooltip="(.*?)" color', text, re.MULTILINE)
    edges = re.findall(r'^(N\d+ -> N\d+) \[label=" (.*?)".*?(dotted|$)', text, re.MULTILINE)
    return "\n".join([*(node.replace("&amp;", "&") for node in nodes), *map(str, sorted(edges))])


def costs(text):
    """Callgrind's names and costs. Its counts of calls and addresses of callees differ."""
    return "\n".join(
        re.sub(r"^calls=[01] \S+", "calls", line)
        for line in text.splitlines()
        if not line.startswith("cob=")
    )


@pytest.mark.parametrize(
    "name",
    [
        "proto/go-sample.cpu.pb.gz",
        "proto/profefe-cpu_1.pb.gz",
        "proto/profefe-heap_2.pb.gz",
        "proto/parca-labels.pb.gz",
        "legacy/java.heap",
    ],
)
def test_graphs(name):
    need_recent_pprof()
    if not corpus(f"pprof/{name}"):
        pytest.skip("there is no corpus")
    (path,) = corpus(f"pprof/{name}")
    same("-dot", "-nodecount=12", path, tidy=picture)
    same("-dot", path, tidy=picture)
    unit = re.search(r"events: .*\((.*)\)", pprof("-callgrind", path).stdout)[1]
    same("-callgrind", f"-unit={unit}", path, tidy=costs)
    need("dot")
    for extension, signature in [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]:
        trueprof(f"-{extension}", "-nodecount=5", f"-output=out.{extension}", path)
        assert Path(f"out.{extension}").read_bytes().startswith(signature)
