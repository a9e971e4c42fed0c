"""Asks trueprof and llvm-symbolizer about the same addresses."""

import json
import os
import random
import re
import sys
from pathlib import Path

from support.pprof_file import encode
from support.tools import need, run


def random_addresses(binary, count):
    text = re.search(r"\] \.text +\w+ +(\w+) \w+ (\w+)", run(need("readelf"), "-SW", binary).stdout)
    start, size = int(text[1], 16), int(text[2], 16)
    return random.Random(1).sample(range(start, start + size), count)


def write_address_profile(path, binary, addresses):
    """One sample for each address, with the binary mapped at its own addresses."""
    layout = run(need("readelf"), "-lnW", binary).stdout
    offset, start, size = (
        int(number, 16)
        for number in re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", layout).groups()
    )
    strings = [
        "",
        "samples",
        "count",
        str(binary),
        re.search(r"Build ID: (\w+)|$", layout)[1] or "",
    ]
    fields = [
        (1, encode((1, 1), (2, 2))),
        (3, encode((1, 1), (2, start), (3, start + size), (4, offset), (5, 3), (6, 4))),
    ]
    for number, address in enumerate(addresses, 1):
        fields += [(2, encode((1, number), (2, 1))), (4, encode((1, number), (2, 1), (3, address)))]
    Path(path).write_bytes(encode(*fields, *((6, text.encode()) for text in strings)))
    return path


def tidy(path):
    """LLVM 14 puts a relative compilation folder in front of its own files twice."""
    return path and os.path.normpath(re.sub(r"^(\./.*/)\1", r"\1", path))


def ask_llvm(binary, addresses):
    """For each address, its (linkage name, file, line) frames, innermost first."""
    answers = run(
        need("llvm-symbolizer"),
        "--output-style=JSON",
        "--no-demangle",
        f"--obj={binary}",
        input="".join(f"{address:#x}\n" for address in addresses),
    ).stdout
    return [
        [
            (
                frame["FunctionName"],
                tidy(frame["FileName"]),
                frame["Line"],
            )
            for frame in json.loads(line)["Symbol"]
        ]
        for line in answers.splitlines()
    ]


if __name__ == "__main__":  # for the benchmark: BINARY COUNT PROFILE
    chosen = random_addresses(sys.argv[1], int(sys.argv[2]))
    write_address_profile(sys.argv[3], sys.argv[1], chosen)
    print(*map(hex, chosen), sep="\n")
