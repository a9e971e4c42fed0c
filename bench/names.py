"""What naming addresses costs, against llvm-symbolizer."""

import shutil
import sys
from pathlib import Path

from measure import LIBRARIES, ROOT, TRUEPROF, WORK, Command, interleave, median, ratio, report, run


def commands_for(binary: Path, count: int) -> dict[str, Command]:
    words = [sys.executable, "-m", "support.addresses", str(binary), str(count), "addresses.pb"]
    addresses = run(Command(words, {"PYTHONPATH": str(ROOT / "tests")})).output.split()
    return {
        "trueprof": Command([TRUEPROF, "symbolize", "-o", "named.pb", binary, "addresses.pb"]),
        "llvm": Command(["llvm-symbolizer", f"--obj={binary}", *addresses]),
    }


def against_llvm() -> None:
    workloads = ROOT / "tests" / "workloads"
    run(Command(["g++", "-std=c++17", "-O2", "-g", workloads / "library_heavy.cc", "-o", "heavy"]))
    run(Command(["rustc", "-O", "-g", workloads / "generics.rs"]))
    binaries = {"libc": LIBRARIES / "libc.so.6", "C++": WORK / "heavy", "Rust": WORK / "generics"}
    if julia := shutil.which("julia"):
        large = Path(julia).resolve().parents[1] / "lib" / "julia" / "libjulia-codegen.so"
        binaries["libjulia-codegen"] = large
    for name, binary in binaries.items():
        for count in (10_000, 1) if name == "libjulia-codegen" else (10_000,):
            runs = interleave(commands_for(binary, count), rounds=5)
            time, memory = (
                ratio(runs["trueprof"], runs["llvm"], what) for what in ("wall", "peak_rss")
            )
            report(
                f"{name}, {count} addresses: of llvm-symbolizer's",
                f"{time:.0%} of the time ({median(runs['trueprof']):.3f} s), "
                f"{memory:.0%} of the memory",
                "100%",
                max(time, memory) <= 1,
            )
