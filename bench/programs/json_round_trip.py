"""Encodes and decodes a JSON document as many times as the argument says."""

import json
import sys

document = [
    {
        "id": number,
        "name": f"user {number}",
        "tags": ["a", "bb", str(number)],
        "position": {"x": number / 7, "y": number * 3},
    }
    for number in range(5000)
]
size = 0
for _ in range(int(sys.argv[1])):
    size += len(json.loads(json.dumps(document)))
print(size)
