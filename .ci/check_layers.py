"""Fails if a file includes a header of a layer that its own may not use."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"
EVERYWHERE = {"base", "profile"}
USES: dict[str, set[str]] = {
    "ring": set(),
    "inject": {"binary"},
    "binary": set(),
    "formats": set(),
    "net": set(),
    "profile": set(),
    "unwind": {"binary"},
    "symbols": {"binary"},
    "report": {"binary"},
    "deskid": {"unwind", "binary"},
    "enrich": {"symbols", "deskid", "binary"},
    "record": {"ring", "inject", "unwind", "deskid", "binary"},
    "web": {"report"},
    "api": {"formats"},
}


def is_allowed(layer: str, header: str) -> bool:
    other = header.split("/")[0]
    if layer in (other, "cli"):
        return True
    if layer == "client":
        # It runs inside the target, and links nothing but libc.
        return other == "ring" or header in ("base/hash.h", "trueprof/heap.h")
    if other == "trueprof":
        return layer == "api"
    return layer != "base" and other in EVERYWHERE | USES[layer]


def main() -> int:
    faults = [
        f"{path.relative_to(SOURCE.parent)} may not include {header}"
        for path in sorted(SOURCE.glob("*/*.[ch]"))
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
        if not is_allowed(path.parent.name, header)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
