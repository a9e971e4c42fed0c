"""Makes page.png from a real profile: run it after `./dev test`, which installs the browser."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))
from support.browser import Browser  # noqa: E402

QUERY = """create table t as
    with recursive n(i) as (select 1 union all select i + 1 from n limit 1e6)
    select i, hex(randomblob(8)) h from n; create index by_h on t(h);
    select count(distinct substr(h, 1, 5)) from t"""


def main() -> None:
    trueprof = ROOT / "build" / "trueprof"
    with tempfile.TemporaryDirectory() as folder:
        record = ["cpu", "--quiet", "--source=timer", "--", "sqlite3", ":memory:", QUERY]
        for words in (record, ["web", "-o", "page.html", "cpu.pb.gz"]):
            subprocess.run([trueprof, *words], cwd=folder, check=True)
        with contextlib.closing(Browser("/usr/bin/chromium")) as browser:
            browser.open(f"file://{folder}/page.html")
            browser("setViewportSize", {"width": 1280, "height": 560})
            browser("screenshot", {"path": str(ROOT / "docs" / "page.png")})


if __name__ == "__main__":
    main()
