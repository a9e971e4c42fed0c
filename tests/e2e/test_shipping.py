"""What is installed beside the program, the README's commands, and files of earlier releases."""

import json
import os
import re
import sqlite3
from pathlib import Path

import pytest

from support.tools import FIXTURES, ROOT, TRUEPROF, WORKLOADS, build, installed, need, run
from support.tools import trueprof, trueprof_json


def verbs():
    return re.findall(r"^  (\w+)", trueprof("--help").stdout, re.MULTILINE)


def test_the_man_page_has_every_verb_and_option_and_no_warning():
    page = installed() / "share" / "man" / "man1" / "trueprof.1"
    shown = run(need("man"), "--warnings", "-l", page, env={"MANWIDTH": "400", "LC_ALL": "C"})
    assert shown.stderr == ""
    for verb in verbs():
        text = trueprof(verb, "--help").stdout
        assert f"examples:\n  trueprof {verb}" in text and f"trueprof {verb}" in shown.stdout
        for option, purpose in re.findall(r"^  (-\S+).*  (\S.*)", text, re.MULTILINE):
            assert option in shown.stdout and purpose in shown.stdout


@pytest.mark.parametrize(
    "typed, offered",
    [("gr", "growth"), ("heap --inte", "--interval"), ("cpu --source ti", "timer")]
    + [("-top -nodec", "-nodecount"), ("heap -- mktem", "mktemp")],
)
def test_bash_completes(typed, offered):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _trueprof "$1"
        printf '%s\n' "${COMPREPLY[@]}" | sort -u"""
    completion = installed() / "share" / "bash-completion" / "completions" / "trueprof"
    assert run("bash", "-c", script, completion, TRUEPROF, *typed.split()).stdout == f"{offered}\n"


@pytest.mark.parametrize("typed, offered", [("gr", "growth"), ("heap --inte", "--interval")])
def test_zsh_completes(typed, offered):
    folder = next(installed().glob("share/zsh/*"))
    script = f"""zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath=({folder} $fpath); autoload compinit; compinit -uD; echo set$((1+1))'
        zpty -r shell line '*set2*'
        zpty -w shell $'trueprof {typed}\\t\\C-aecho ran$((1+1)) \\C-e end$((1+1))'
        zpty -r shell line '*end2*'; print -r -- $line"""
    path = f"{TRUEPROF.parent}:{os.environ['PATH']}"
    shown = run(need("zsh"), "-fc", script, env={"PATH": path, "TERM": "vt100"}, timeout=20).stdout
    assert f"ran2 trueprof {typed.rpartition(' ')[0]} {offered}".replace("  ", " ") in shown


def test_typos_get_suggestions():
    assert "did you mean growth?" in trueprof("grwth", status=2).stderr
    assert "interval?" in trueprof("heap", "--intreval", "1", "--", "true", status=2).stderr


def test_every_command_of_the_readme_runs():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines() if line]
    environment = {"PATH": f"{TRUEPROF.parent}:{os.environ['PATH']}", "DESTDIR": os.getcwd()}
    for line in lines:
        if line.startswith("./dev test"):
            continue  # that is what is running
        in_checkout = line.startswith("./dev")
        if in_checkout and TRUEPROF != ROOT / "build" / "trueprof":
            continue
        run("bash", "-ec", line, env=environment, cwd=ROOT if in_checkout else None)
    assert len(lines) > 6 and Path("report.html").exists()


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            slugs = [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles]
            assert anchor in slugs, (page, anchor)


@pytest.mark.parametrize("stated", FIXTURES, ids=lambda path: path.parent.name)
def test_the_files_of_an_earlier_release_open_whole(stated):
    for name, totals in json.loads(stated.read_text()).items():
        path = stated.with_name(name)
        for kind, total in totals.items():
            if name.endswith(".sqlite"):
                assert sqlite3.connect(path).execute(kind).fetchall() == [(total,)]
            elif name.endswith(".json"):
                assert sum(json.loads(path.read_text())["profiles"][int(kind)]["weights"]) == total
            else:
                report = trueprof_json("top", "-symbolize=none", f"-sample_index={kind}", path)
                assert report["total"] == total and report["rows"], (name, kind)
                assert trueprof("health", path).returncode == 0


def callgrind_total(path):
    text = run(need("callgrind_annotate"), path).stdout
    return int(re.search(r"([\d,]+) .*PROGRAM TOTALS", text)[1].replace(",", ""))


def dot_nodes(path):
    text = run(need("dot"), "-Tplain", path).stdout
    return sorted(re.findall(r'^node N\d+ .*?"(.*?)"', text, re.MULTILINE))


@pytest.mark.parametrize("stated", FIXTURES, ids=lambda path: path.parent.name)
def test_call_graphs_are_still_written_as_their_readers_took_them(stated):
    total = json.loads(stated.read_text())["cpu.pb.gz"]["cpu"]
    for name in ("cpu.callgrind", "cpu.dot"):
        trueprof("convert", "-symbolize=none", "-o", name, stated.with_name("cpu.pb.gz"))
    kept = stated.parent
    assert callgrind_total("cpu.callgrind") == callgrind_total(kept / "cpu.callgrind") == total
    assert dot_nodes("cpu.dot") == dot_nodes(kept / "cpu.dot") != []


def test_the_readmes_two_steps_find_a_leak_in_one_worker_of_several():
    worker = """for (1..30) { my $reply = "x" x (1e6 + $_); undef $reply;
        $kept{$_} = [(0) x 1e5] if $worker == 2; select $x, $x, $x, 0.05 }"""
    server = f"for $worker (1..3) {{ fork or do {{ {worker} exit }} }} 1 while wait > 0"
    trueprof("heap", "--every", "0.25s", "--", need("perl"), "-e", server)
    dumps = sorted(Path().glob("heap.*.pb.gz"))[:4]
    (first, *_) = trueprof_json("growth", "--own-code", *dumps)["rows"]
    assert re.match("Perl_(av_make|more_sv)", first["name"])


def test_the_readmes_two_steps_find_the_hot_line_of_a_cxx_program():
    source = (WORKLOADS / "hot_line.cc").read_text().splitlines()
    number = next(n for n, line in enumerate(source, 1) if line.endswith("// hot"))
    trueprof("cpu", "--", build("hot_line.cc"))
    shown = trueprof("top", "--own-code", "-lines", "-nodecount", 1, "cpu.pb.gz").stdout
    assert shown.rstrip().endswith(f"hot_line.cc:{number}")
