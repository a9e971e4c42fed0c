"""Prints each figure beside its peer and its target. Arguments choose benchmarks by prefix."""

import sys
from collections.abc import Callable

import attach
import cpu
import heap
import measure
import names
import page
import reports
import traces

BENCHMARKS: dict[str, Callable[[], None]] = {
    "heap-loop": heap.allocation_loop,
    "heap-programs": heap.real_programs,
    "heap-exact": heap.every_allocation,
    "heap-parts": heap.parts,
    "attach-pause": attach.pause_and_after,
    "attach-redis": attach.redis,
    "attach-memory": attach.memory,
    "cpu-perf": cpu.against_perf,
    "cpu-99hz": cpu.low_rate,
    "cpu-skid": cpu.skid,
    "cpu-collector": cpu.collector,
    "names": names.against_llvm,
    "reports-pprof": reports.against_pprof,
    "reports-scaling": reports.scaling,
    "traces": traces.streaming,
    "page": page.first_graph_and_zoom,
}


def main() -> int:
    prefixes = tuple(sys.argv[1:]) or ("",)
    chosen = [name for name in BENCHMARKS if name.startswith(prefixes)]
    if not chosen:
        print("the benchmarks are:", *BENCHMARKS, file=sys.stderr)
        return 2
    measure.report("FIGURE", "MEASURED, BESIDE ITS PEER", "TARGET")
    for name in chosen:
        print(f"-- {name}", flush=True)
        BENCHMARKS[name]()
    print(f"\n{sum(measure.VERDICTS)} of {len(measure.VERDICTS)} targets were met.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
