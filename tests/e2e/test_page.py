"""The page, in a browser, against the command line's reports."""

import contextlib
import gzip
import http.client
import json
import re
import subprocess
from pathlib import Path

import pytest

from support.browser import Browser
from support.live import running
from support.pprof_file import write_profile
from support.tools import FIXTURES, ROOT, TRUEPROF, WORKLOADS, build, need, record, record_heap
from support.tools import trueprof, trueprof_json

TWO_PROCESSES = 'fork; @a = map { "$_" x ($$ % 7 + $_ % 900) } 1..9000; require POSIX; wait'


@pytest.fixture(scope="module")
def browser():
    need("node")
    if not (ROOT / "node_modules" / "playwright-core").exists():
        pytest.skip("playwright-core is not installed; ./dev test installs it")
    with contextlib.closing(Browser(need("chromium"))) as it:
        yield it


@pytest.fixture
def page(browser):
    yield browser
    assert browser("log")["errors"] == []


def show(page, *arguments, fragment=""):
    trueprof("web", "-o", "page.html", *arguments)
    page.open(f"{Path('page.html').resolve().as_uri()}#{fragment}")


def each(page, selector, expression):
    query = json.dumps(selector)
    return page("evaluate", f"[...document.querySelectorAll({query})].map((e) => {expression})")


def figure(page, selector):
    (value,) = each(page, f"{selector} [data-value]", "Number(e.dataset.value)")
    return value


def table(page, within="#panel"):
    """{name: [figure, interval, ...]}"""
    cells = """[e.querySelector('.name').title,
        [...e.querySelectorAll('[data-value], [data-interval]')].map(({dataset}) =>
            dataset.value ? Number(dataset.value) : dataset.interval.split(',').map(Number))]"""
    return dict(each(page, f"{within} tbody tr", cells))


def top(*arguments):
    rows = trueprof_json("top", "--errors", "-trim=false", *arguments)["rows"]
    keys = ["flat", "flat_interval", "cum", "cum_interval"]
    return {row["name"]: [row[key] for key in keys] for row in rows}


def assert_table_is_top(page, *arguments):
    page("click", "#tab-top")
    shown, expected = table(page), top(*arguments)
    assert shown.keys() == expected.keys() and shown
    for name, (flat, flat_interval, cum, cum_interval) in expected.items():
        near = [pytest.approx(interval, abs=1) for interval in (flat_interval, cum_interval)]
        assert shown[name] == [flat, near[0], cum, near[1]], name


def click_frame(page, path):
    page("click", "#tab-flame")
    box = f"flame.boxes.find((box) => box.node?.name === {json.dumps(path)})"
    top_edge = "byId('flame').getBoundingClientRect().top"
    place = page("evaluate", f"(b => [b.x + b.width / 2, {top_edge} + b.level * ROW + 9])({box})")
    page("clickAt", *place)


def test_figures_equal_the_top_report_after_each_step(page):
    profile = record_heap(need("perl"), "-e", TWO_PROCESSES, interval=4096)
    path = profile.path
    show(page, path)
    page("selectOption", "#type", "alloc_space")
    assert figure(page, "#total") == trueprof_json("top", "-alloc_space", path)["total"]
    assert_table_is_top(page, "-alloc_space", path)

    pid = each(page, "select[name=pid] option", "e.textContent")[1]
    page("selectOption", "select[name=pid]", {"label": pid})
    flags = ["-alloc_space", f"-tagfocus=pid={pid}", path]
    assert_table_is_top(page, *flags)

    click_frame(page, "perl_run")
    assert figure(page, "#zoomed") == top(*flags)["perl_run"][2]
    flags = ["-focus=^perl_run$", *flags]
    assert_table_is_top(page, *flags)

    page("fill", "#search", "sv_(grow|set)")
    matching = trueprof_json("top", "-trim=false", "-show=sv_(grow|set)", *flags)["rows"]
    assert figure(page, "#matched") == sum(row["flat"] for row in matching) > 0
    rows = table(page)
    assert rows.keys() == {row["name"] for row in matching}

    page.open(page("evaluate", "location.href"))
    assert table(page) == rows and figure(page, "#zoomed") == top(*flags)["perl_run"][2]
    page("fill", "#search", "(")
    assert "not a valid" in each(page, "#summary", "e.textContent")[0]


def test_a_diff_greys_out_noise(page):
    Path("old").write_text("main;same 1000\nmain;grew 1000\nmain;shrank 1000\n")
    Path("new").write_text("main;same 1020\nmain;grew 1500\nmain;shrank 600\n")
    show(page, "-base", "old", "new")
    colours = "flame.boxes.map(({node}) => [node.name, colourOf(node).split(' ')[0]])"
    hues = dict(page("evaluate", colours))
    assert [hues[name] for name in ("same", "grew", "shrank")] == ["hsl(0", "hsl(4", "hsl(214"]
    assert_table_is_top(page, "-base", "old", "new")
    verdicts = dict(each(page, "tbody tr", "[e.lastChild.textContent, e.children[1].className]"))
    rows = trueprof_json("diff", "old", "new")["rows"]
    assert {row["name"]: row["verdict"] for row in rows}.items() <= verdicts.items()


def test_the_keyboard_inverting_callers_and_sorting(page):
    Path("p").write_text("main;a;leaf 60\nmain;b;leaf 30\nmain;b;b 10\n")
    show(page, "p")
    assert_table_is_top(page, "p")
    page("click", "#by-cum")
    assert list(table(page)) == ["main", "leaf", "a", "b"]
    for key in ["1", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"]:
        page("key", key)
    assert figure(page, "#zoomed") == 40
    for key in ["Escape", "i", "ArrowUp", "ArrowUp", "ArrowDown"]:
        page("key", key)
    assert figure(page, "#detail") == 90 and each(page, "#pointed", "e.textContent") == ["leaf"]
    page("key", "3")
    assert {name: row[0] for name, row in table(page, "#callers").items()} == {"a": 60, "b": 30}
    page("key", "t")
    assert page("evaluate", "document.documentElement.dataset.theme") == "dark"


def test_hostile_names_stay_text_and_the_file_asks_for_nothing(page):
    names = [b"</script><img src=x onerror=alert(1)>", b"operator<<", b"bad\xff", b"v<" * 5000]
    Path("<img>").write_bytes(b"".join(b"main;%s 5\n" % name for name in names))
    show(page, "<img>")
    for tab in each(page, "nav button", "e.id"):
        page("click", f"#{tab}")
        assert each(page, "img", "1") == []
        assert page("evaluate", "document.documentElement.scrollWidth <= innerWidth")
    page("click", "#tab-top")
    assert table(page).keys() == {"main"} | {n.decode(errors="backslashreplace") for n in names}
    assert all(url.startswith(("file:", "blob:", "data:")) for url in page("log")["requests"])


@pytest.mark.parametrize(
    "samples, words",
    [([], "has no samples"), ([(["f"], [1], {})], "only one stack"), ([(["f"], [0], {})], "zero")],
)
def test_a_profile_with_next_to_nothing_says_so(page, samples, words):
    write_profile("p.pb", samples, [("samples", "count")], 1)
    show(page, "p.pb")
    assert words in page("evaluate", "document.body.innerText")


def test_a_loss_is_a_banner(page):
    show(page, record_heap(build("mischief.c"), "scribble").path)
    assert "overwrote" in page("evaluate", "byId('health').innerText")
    assert page("evaluate", "byId('health').offsetHeight") > 20


def test_source_and_machine_code_have_the_reports_figures(page):
    path = record("cpu", [], [build("mischief.c"), "hammer", 20_000_000]).path
    rows = trueprof_json("top", "-lines", "-trim=false", path)["rows"]
    function = next(row["name"].split()[0] for row in rows if "mischief.c" in row["name"])
    lines = {
        row["name"].rpartition(":")[2]: row["cum"]
        for row in rows
        if row["name"].startswith(f"{function} ")
    }
    show(page, path)
    page("evaluate", f"change({{select: profile.names.indexOf('{function}'), view: 'source'}})")
    cells = "[e.children[3].textContent, Number(e.children[1].dataset.value ?? 0)]"
    assert {line: cum for line, cum in each(page, "tbody tr", cells) if cum} == lines
    source = (WORKLOADS / "mischief.c").read_text().splitlines()
    texts = dict(each(page, "tbody tr", "[e.children[3].textContent, e.lastChild.textContent]"))
    assert all(texts[line] == source[int(line) - 1] for line in lines)
    page("click", "#tab-assembly")
    flats = each(page, "tbody td:first-child[data-value]", "Number(e.dataset.value)")
    assert sum(flats) >= top(path)[function][0] > 0
    assert "call" in page("evaluate", "byId('panel').innerText")


def test_a_file_that_only_the_profile_names_is_left_out(page, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    for path in [outside / "secret.c", Path(".hidden.c"), Path("own.c")]:
        path.write_text(f"text of {path.name}\n")
    Path("link.c").symlink_to(outside / "secret.c")
    named = [outside / "secret.c", f"../{outside.name}/secret.c", "link.c", ".hidden.c", "own.c"]
    frames = [(f"f{number}", "", str(path)) for number, path in enumerate(named)]
    write_profile("p.pb", [(frames, [1])], line=1)
    texts = "profile.files.flatMap((file) => Object.values(file.lines))"
    show(page, "p.pb")
    assert page("evaluate", texts) == ["text of own.c"]
    show(page, "-source_path", outside, "p.pb")
    assert "text of secret.c" in page("evaluate", texts)


@pytest.mark.parametrize("output", ["heap.pftrace", "heap.pb.gz"])
def test_several_dumps_make_a_timeline_and_are_not_added_up(page, output):
    script = 'for (1..8) { push @a, "$_" x 3e6; select undef, undef, undef, 0.05 }'
    trueprof("heap", "--every", "100ms", "-o", output, "--", need("perl"), "-e", script)
    files = sorted(Path().glob("heap*"))
    show(page, *files, fragment="view=timeline")
    sizes = each(page, "tbody [data-value]", "Number(e.dataset.value)")
    dumps = files if len(files) > 1 else [f"{output}@{n + 1}" for n in range(len(sizes))]
    assert sizes == [trueprof_json("top", dump)["total"] for dump in dumps] and len(sizes) > 2
    assert figure(page, "#total") == sizes[-1]


def test_sizes_are_exact(page):
    show(page, record_heap(build("mischief.c"), "foreign").path, fragment="view=sizes")
    page("selectOption", "#type", "alloc_objects")
    counts = dict(each(page, "tbody tr", "[e.firstChild.textContent, e.children[2].dataset.value]"))
    assert counts["2,002 B"] == counts["2,003 B"] == "1"


def test_the_server_is_on_loopback_and_serves_only_the_page_and_its_data(page):
    Path("p").write_text("main;f 7\n")
    words = [TRUEPROF, "-http=:0", "-no_browser", "p"]
    with running(*words, says_ready=False, stderr=subprocess.PIPE) as server:
        port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stderr.readline())[1])
        page.open(f"http://localhost:{port}/")
        assert figure(page, "#total") == 7
        for method, path, host, status in [
            ("GET", "/data", "elsewhere.test", 403),
            ("GET", "/data", "localhost.elsewhere.test", 403),
            ("GET", "/p", "localhost", 404),
            ("GET", "/../p", "localhost", 404),
            ("POST", "/", "localhost", 405),
        ]:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
            connection.request(method, path, headers={"Host": host})
            assert connection.getresponse().status == status
        assert "in use" in trueprof("web", f"-http=:{port}", "p", status=2).stderr


@pytest.mark.parametrize("stated", FIXTURES, ids=lambda path: path.parent.name)
def test_a_page_of_an_earlier_release_shows_the_same_total_as_a_new_one(page, stated):
    Path("kept.html").write_bytes(gzip.decompress(stated.with_name("cpu.html.gz").read_bytes()))
    page.open(Path("kept.html").resolve().as_uri())
    kept = figure(page, "#total")
    show(page, "-symbolize=none", stated.with_name("cpu.pb.gz"))
    assert kept == figure(page, "#total") == json.loads(stated.read_text())["cpu.pb.gz"]["cpu"]
