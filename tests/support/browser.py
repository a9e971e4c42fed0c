"""Debian's Chromium, through playwright-core."""

import json
import subprocess
from pathlib import Path
from typing import Any


class Browser:
    """Calling it with the name of a method of playwright's Page, and its arguments, runs that."""

    def __init__(self, chromium: str, patience_ms: int = 20_000) -> None:
        script, pipe = Path(__file__).with_name("drive_browser.js"), subprocess.PIPE
        words = ["node", str(script), chromium, str(patience_ms)]
        self.process = subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True)

    def __call__(self, *call: object) -> Any:
        assert self.process.stdout
        print(json.dumps(call), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply.get("result")

    def open(self, url: str) -> None:
        self("fresh")
        self("goto", url)
        self("waitForSelector", "body[data-view]")

    def close(self) -> None:
        self.process.communicate()
