"""Reads and writes pprof files with no help from the code under test."""

import gzip
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def decode(data):
    """A message as {field number: [values]}."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        tag, at = read_varint(data, at)
        value, at = read_varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def signed(value):
    return value - (1 << 64) if value >> 63 else value


def numbers(values):
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            number, at = read_varint(value, at)
            yield number


def one(fields, number):
    return fields[number][-1] if fields[number] else 0


def varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def encode(*fields):
    """Takes (field number, value) pairs; a value is a number, or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


@dataclass(frozen=True)
class Frame:
    name: str
    system_name: str
    file: str
    line: int
    column: int
    start_line: int
    module: str
    address: int
    inlined: bool


@dataclass
class Sample:
    frames: list
    values: dict
    labels: dict
    all_labels: list

    @property
    def names(self):
        return [frame.name for frame in self.frames]


class Profile:
    def __init__(self, path):
        self.path = Path(path)
        data = self.path.read_bytes()
        top = decode(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        self.strings = [text.decode(errors="surrogateescape") for text in top[6]]
        self.types = {self.text(kind, 1): self.text(kind, 2) for kind in map(decode, top[1])}
        self.comments = [self.strings[index] for index in numbers(top[13])]
        self.default_type = self.text(top, 14)
        self.period = one(top, 12)
        self.header = (
            one(top, 9),
            one(top, 10),
            self.period,
            self.default_type,
            self.types,
            self.text(top, 7),
            self.text(top, 8),
            self.text(top, 15),
            self.comments,
        )
        self.mappings = {
            one(m, 1): (
                self.text(m, 5),
                self.text(m, 6),
                *(one(m, field) for field in (2, 3, 4, 7, 8, 9, 10)),
            )
            for m in map(decode, top[3])
        }
        functions = {one(f, 1): f for f in map(decode, top[5])}
        locations = {
            one(place, 1): self.frames_of(place, functions) for place in map(decode, top[4])
        }
        self.samples = [self.sample_of(sample, locations) for sample in map(decode, top[2])]

    def text(self, fields, number):
        return self.strings[one(fields, number)]

    def frames_of(self, location, functions):
        module = self.mappings.get(one(location, 2), [""])[0]
        lines = [decode(line) for line in location[4]]
        frames = []
        for line in lines:
            function = functions[one(line, 1)]
            frames.append(
                Frame(
                    self.text(function, 2),
                    self.text(function, 3),
                    self.text(function, 4),
                    signed(one(line, 2)),
                    one(line, 3),
                    one(function, 5),
                    module,
                    one(location, 3),
                    line is not lines[-1],
                )
            )
        return frames or [Frame("", "", "", 0, 0, 0, module, one(location, 3), False)]

    def sample_of(self, sample, locations):
        labels = [
            (self.text(label, 1), self.text(label, 2) or signed(one(label, 3)), self.text(label, 4))
            for label in map(decode, sample[3])
        ]
        return Sample(
            [frame for index in numbers(sample[1]) for frame in locations[index]],
            dict(zip(self.types, map(signed, numbers(sample[2])))),
            {key: value for key, value, _ in labels},
            labels,
        )

    @property
    def health(self):
        """A record for each process; an absent key is 0."""
        return [
            Counter(
                {
                    key: int(value) if value.isdigit() else unquote(value)
                    for key, value in (field.split("=") for field in comment.split()[1:])
                }
            )
            for comment in self.comments
            if comment.startswith("trueprof.health ")
        ]

    def health_sum(self, key):
        return sum(record[key] for record in self.health)

    def total(self, kind):
        return sum(sample.values[kind] for sample in self.samples)

    def at(self, leaf):
        return [sample for sample in self.samples if sample.names[:1] == [leaf]]

    def flat(self, kind, leaf):
        return sum(sample.values[kind] for sample in self.at(leaf))

    def cum(self, kind, name):
        return sum(sample.values[kind] for sample in self.samples if name in sample.names)

    def sizes(self, leaf, kind="alloc_objects"):
        """{block size: value} at one site, without zeros."""
        found = Counter()
        for sample in self.at(leaf):
            found[sample.labels.get("bytes")] += sample.values[kind]
        return dict(+found)


def write_profile(path, samples, types=(("samples", "count"),), period=0, comments=(), line=0):
    """Each sample is (stack, values) or (stack, values, labels), leaf first.

    A frame is a name, or (name, linkage name, file). Each is at `line`.
    """
    strings, functions = {b"": 0}, {}

    def text(value):
        return strings.setdefault(
            value if isinstance(value, bytes) else value.encode(), len(strings)
        )

    def function(frame):
        key = frame if isinstance(frame, tuple) else (frame, "", "")
        return functions.setdefault(tuple(map(text, key)), len(functions) + 1)

    fields = [(1, encode((1, text(kind)), (2, text(unit)))) for kind, unit in types]
    for stack, values, *labels in samples:
        fields.append(
            (
                2,
                encode(
                    *((1, function(frame)) for frame in stack),
                    *((2, value) for value in values),
                    *(
                        (
                            3,
                            encode(
                                (1, text(key)),
                                (3, value) if isinstance(value, int) else (2, text(value)),
                            ),
                        )
                        for key, value in (labels[0] if labels else {}).items()
                    )
                ),
            )
        )
    for (name, linkage_name, file), index in functions.items():
        fields.append((4, encode((1, index), (4, encode((1, index), (2, line))))))
        fields.append((5, encode((1, index), (2, name), (3, linkage_name), (4, file))))
    if period:
        kind, unit = ("space", "bytes") if types[-1][1] == "bytes" else types[-1]
        fields += [(11, encode((1, text(kind)), (2, text(unit)))), (12, period)]
    fields += [(13, text(comment)) for comment in comments]
    Path(path).write_bytes(encode(*fields, *((6, value) for value in strings)))
    return path
