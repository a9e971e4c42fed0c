"""What reading profiles costs, against pprof."""

import gzip
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import TRUEPROF, WORK, Command, Word, interleave, median, ratio, report, run

FUNCTIONS = 20_000


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, *parts: int | bytes) -> bytes:
    """A message whose own fields, from 1, are `parts`."""
    body = b"".join(
        bytes([index << 3]) + varint(part)
        if isinstance(part, int)
        else bytes([index << 3 | 2]) + varint(len(part)) + part
        for index, part in enumerate(parts, 1)
    )
    return bytes([number << 3 | 2]) + varint(len(body)) + body


def walk_tree(generator: random.Random, depth: int) -> list[int]:
    """Each function calls a few others, one of them mostly, as in a real program. Leaf first."""
    path = [0]
    for branch in generator.choices(range(4), [27, 9, 3, 1], k=depth - 1):
        path.append((path[-1] * 7 + branch * 4999 + 1) % FUNCTIONS)
    return path[::-1]


def write_profile(path: Path, stacks: int, seed: int, is_tree: bool) -> None:
    """Stacks 10 to 60 deep, of frames drawn evenly: the worst case for every cache."""
    generator = random.Random(seed)
    ids = [varint(number) for number in range(1, FUNCTIONS + 1)]
    strings = [b"", b"samples", b"count", b"cpu", b"nanoseconds"]
    strings += [b"example.com/module/package%d.Function%d" % (n % 200, n) for n in range(FUNCTIONS)]
    parts = [field(1, 1, 2), field(1, 3, 4)]
    seen: set[bytes] = set()
    while len(seen) < stacks:
        count, depth = generator.randint(1, 9), generator.randint(10, 60)
        tree = [ids[n] for n in walk_tree(generator, depth)] if is_tree else []
        stack = b"".join(tree or generator.choices(ids, k=depth))
        if stack not in seen:
            parts.append(field(2, stack, varint(count) + varint(count * 10**7)))
        seen.add(stack)
    for n in range(1, FUNCTIONS + 1):
        parts += [
            field(4, n, 0, 0x400000 + n * 64, b"\x08" + varint(n) + b"\x10\x07"),
            field(5, n, n + 4, n + 4),
        ]
    parts += [b"\x32" + varint(len(text)) + text for text in strings]
    WORK.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(b"".join([*parts, field(11, 3, 4)]), 1))


def make_profile(stacks: int, seed: int, is_tree: bool = False) -> Path:
    path = WORK / f"{'tree' if is_tree else 'stacks'}-{stacks}-{seed}.pb.gz"
    if not path.exists():
        # In another process: a command's peak RSS is never reported as less than its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_profile, path, stacks, seed, is_tree).result()
    return path


def against_pprof() -> None:
    pprof = run(Command(["go", "tool", "-n", "pprof"])).output.strip()
    large, other = make_profile(200_000, 1), make_profile(200_000, 2)
    cases: list[tuple[str, list[Word], int]] = [
        ("-top", ["-top", large], 20),
        ("-tree", ["-tree", large], 10),
        ("-base", ["-top", "-base", other, large], 10),
        ("merging 100 files", ["-top", *(make_profile(2000, seed) for seed in range(100))], 10),
    ]
    for name, words, target in cases:
        runs = interleave(
            {"trueprof": Command([TRUEPROF, *words]), "pprof": Command([pprof, *words])}, rounds=1
        )
        speedup, memory = ratio(runs["pprof"], runs["trueprof"]), ratio(
            runs["trueprof"], runs["pprof"], "peak_rss"
        )
        report(
            f"{name}: faster than pprof",
            f"{speedup:.0f}x ({median(runs['trueprof']):.2f} s), in {memory:.0%} of its memory",
            f"{target}x" + ", 25%" * (name == "-top"),
            speedup >= target and (name != "-top" or memory <= 0.25),
        )


def scaling() -> None:
    runs = interleave(
        {
            name: Command([TRUEPROF, "-top", make_profile(stacks, 1)])
            for name, stacks in [("small", 200_000), ("large", 2_000_000)]
        },
        rounds=3,
    )
    time, memory = (ratio(runs["large"], runs["small"], what) for what in ("wall", "peak_rss"))
    report(
        "ten times the stacks",
        f"{time:.1f}x the time, {memory:.1f}x the memory",
        "12x",
        max(time, memory) <= 12,
    )
    run(Command([TRUEPROF, "heap", "--interval", 1, "--", "ls", "/usr"]))
    wall = median([run(Command([TRUEPROF, "-top", "heap.pb.gz"])) for _ in range(21)])
    report("a small profile", f"{wall * 1000:.1f} ms", "10 ms", wall < 0.01)
