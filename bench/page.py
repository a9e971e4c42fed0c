"""How soon the page shows a large profile, against pprof's, and how fast it zooms."""

import contextlib
import socket
import sys
import time

from attach import running
from measure import ROOT, TRUEPROF, Command, Word, report, run
from reports import make_profile

sys.path.append(str(ROOT / "tests"))
from support.browser import Browser  # noqa: E402

# In turn to a frame, each deeper than the last, and back out.
ZOOMS = """Math.max(...Array.from({ length: 15 }, (_, turn) => {
    const start = performance.now();
    let node = current.root;
    for (let level = 0; turn % 2 === 0 && level <= turn && node.children.length; level++)
        node = node.children[(turn / 2) % node.children.length];
    zoomTo(node);
    byId("flame").querySelector("canvas").getContext("2d").getImageData(0, 0, 1, 1);
    return performance.now() - start;
}))"""


def time_to_graph(browser: Browser, program: Word, profile: Word, path: str, drawn: str) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    browser("fresh")
    start = time.perf_counter()
    with running(program, f"-http=127.0.0.1:{port}", "-no_browser", "-symbolize=none", profile):
        while True:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.005)
        browser("goto", f"http://127.0.0.1:{port}/{path}")
        browser("waitForSelector", drawn)
        return time.perf_counter() - start


def first_graph_and_zoom() -> None:
    pprof = run(Command(["go", "tool", "-n", "pprof"])).output.strip()
    with contextlib.closing(Browser("/usr/bin/chromium", 300_000)) as browser:
        for shape, is_tree in [("a call tree", True), ("even frames", False)]:
            profile = make_profile(200_000, 1, is_tree)
            ours = time_to_graph(browser, TRUEPROF, profile, "", "body[data-view]")
            zoom = browser("evaluate", ZOOMS)
            theirs = time_to_graph(browser, pprof, profile, "ui/flamegraph", ".boxbg")
            figures = f"{theirs / ours:.0f}x ({ours:.2f} s)"
            report(f"{shape}: graph sooner than pprof's", figures, "5x", theirs / ours >= 5)
            report(f"{shape}: the slowest of 15 zooms", f"{zoom:.0f} ms", "50 ms", zoom < 50)
