"""A small profile in each text format, with the total that arithmetic gives it."""

import math
import struct


def unsampled(count, size, period):
    return int(count * size / (1 - math.exp(-size / period)))


MAPS = "MAPPED_LIBRARIES:\n00400000-00500000 r-xp 00000000 08:01 77 /no/such/app\n"
TEXTS = {
    "heap": (
        f"heap profile: 3: 98304 [5: 163840] @ heap_v2/524288\n"
        f"3: 98304 [5: 163840] @ 0x400010 0x400020\n\n{MAPS}",
        unsampled(3, 32768, 524288),
    ),
    "jemalloc": (
        f"heap_v2/4096\n  t*: 2: 256 [0: 0]\n@ 0x400010 0x400020\n  t*: 2: 256 [0: 0]\n"
        f"  t0: 2: 256 [0: 0]\n{MAPS}",
        unsampled(2, 128, 4096),
    ),
    "contention": (
        "--- mutex:\ncycles/second=2000000000\nsampling period=5\n"
        "400 2 @ 0x400010\n100 1 @ 0x400020 0x400030\n",
        1250,
    ),
    "thread": (
        "--- threadz 1 ---\n\n--- Thread 7f (name: a/1) stack: ---\n  0x400010 0x400020\n"
        "--- Thread 8f (name: b/2) stack: ---\n  -- same as previous thread --\n"
        "--- Memory map: ---\n  00400000-00500000: /no/such/app\n",
        2,
    ),
    "count": (
        "goroutine profile: total 5\n4 @ 0x400010 0x400020\n#\t0x400010\tmain.f\n\n1 @ 0x400030\n",
        5,
    ),
    "java": (
        "--- heapz 1 ---\nformat = java\nresolution = bytes\n  2048 2 @ 0x1 0x2\n\n"
        "  0x1 com.a.B.c (B.java:3)\n  0x2 main\n",
        unsampled(2, 1024, 524288),
    ),
    "folded": ("main;parse row;é 3\nmain 4\n", 7),
    "perf": (
        "my app 12/13 [001] 5.25:     1000 cpu-clock:\n\t  4010 f(int)+0x4 (/bin/my app)\n"
        "\t  4020 main (/bin/my app)\n\nmy app 12/13 [001] 5.26:     2000 cpu-clock:\n"
        "\t  4020 main (/bin/my app)\n",
        3000,
    ),
}
SIGNATURES = {
    "heap": "heap profile:",
    "jemalloc": "heap_v2/",
    "contention": "--- mutex:",
    "thread": "--- threadz",
    "count": "goroutine profile: total ",
    "java": "--- heapz",
}
BINARY_CPU = struct.pack(
    "<16Q", 0, 3, 0, 1000, 0, 7, 2, 0x400010, 0x400020, 2, 1, 0x400030, 0, 1, 0, 0
)[:-8]
