"""Prints each figure beside its peer and its target. Arguments choose benchmarks by prefix."""

import sys
from collections.abc import Callable

import heap

BENCHMARKS: dict[str, Callable[[], None]] = {
    "heap-loop": heap.allocation_loop,
    "heap-programs": heap.real_programs,
    "heap-exact": heap.every_allocation,
    "heap-parts": heap.parts,
}


def main() -> int:
    prefixes = tuple(sys.argv[1:]) or ("",)
    chosen = [name for name in BENCHMARKS if name.startswith(prefixes)]
    if not chosen:
        print("the benchmarks are:", *BENCHMARKS, file=sys.stderr)
        return 2
    for name in chosen:
        print(f"== {name}", flush=True)
        BENCHMARKS[name]()
    return 0


if __name__ == "__main__":
    sys.exit(main())
