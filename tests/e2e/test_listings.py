"""The figures beside source and machine code count each sample once, and leave none out unsaid."""

import re
from pathlib import Path

import pytest

from support.pprof_file import write_profile
from support.tools import build, record_heap, trueprof

VERBS = ["list", "disasm"]


def routes(*words, name="routes.pb.gz"):
    return Path(record_heap(build("branching.c", "-O0"), *words).path).rename(name)


def listing(verb, *arguments):
    """The routine's flat and cum, and the cum of each row that has one, in bytes."""
    text = trueprof(verb, "-unit=bytes", "^follow$", *arguments).stdout
    (heading,) = re.findall(r"(-?\d+)B? +(-?\d+)B? \(flat, cum\)", text)
    rows = re.findall(r"(?m)^ *\S+ +(-?\d+)B +[0-9a-f]+:", text)
    return tuple(map(int, heading)), sorted(map(int, rows))


@pytest.mark.parametrize("verb", VERBS)
def test_a_recursive_function_has_each_sample_once(verb):
    path = routes("llrr", "lr", "l", ".")
    assert listing(verb, path) == ((400, 400), [200, 300, 400])
    assert listing(verb, "-mean", "-alloc_space", path) == ((100, 100), [100, 100, 100])


@pytest.mark.parametrize("verb", VERBS)
def test_a_change_on_one_line_is_no_change_in_a_routine_whose_other_lines_cancel_out(verb):
    before, after = routes("l", name="before.pb.gz"), routes("lr")
    assert listing(verb, "-base", before, after) == ((0, 0), [100])


@pytest.mark.parametrize(
    "line, remark",
    [(0, "7 of f has no line"), (2, ""), (3, "f has samples on line 3 of f.c, which ends before")],
)
def test_samples_that_no_line_of_the_source_shows_are_mentioned(line, remark):
    Path("f.c").write_text("one\ntwo\n")
    path = write_profile("p.pb", [([("f", "", "f.c")], [7])], line=line)
    remarks = trueprof("list", "f", path).stderr
    assert remark in remarks if remark else remarks == ""
