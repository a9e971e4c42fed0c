"""Traces through protoc, which shares no code with trueprof."""

import collections
from pathlib import Path

from support.tools import need, run, trueprof_json

SCHEMA = Path(__file__).with_name("perfetto.proto")


def protoc(action, data):
    words = [need("protoc"), f"--{action}=Trace", f"-I{SCHEMA.parent}", SCHEMA]
    return run(*words, input=data, text=False).stdout


def encode(*packets):
    return protoc("encode", "".join(f"packet {{ {text} }}" for text in packets).encode())


def decode(path):
    """The packets, each a dict of lists. An unknown field is an error."""
    stack = [{}]
    for line in protoc("decode", Path(path).read_bytes()).decode().splitlines():
        line = line.strip()
        assert not line[0].isdigit(), f"unknown field: {line}"
        if line == "}":
            stack.pop()
        elif line[-1] == "{":
            message = {}
            stack[-1].setdefault(line[:-2], []).append(message)
            stack.append(message)
        else:
            key, value = line.split(": ", 1)
            stack[-1].setdefault(key, []).append(int(value) if value.isdigit() else value)
    return stack[0]["packet"]


def quoted(data):
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def sql(path, query):
    return [tuple(row) for row in trueprof_json("sql", path, query)["rows"]]


def stats(path):
    return dict(sql(path, "select name, sum(value) from stats where value > 0 group by name"))


class Frames:
    """Each process gets frames as it uses them, and lines reach only those that exist by then."""

    def __init__(self):
        self.stacks, self.have_lines = set(), collections.defaultdict(dict)
        self.nameless = set()

    def use(self, iids, process, callstack):
        if (process, callstack) in self.stacks:
            return
        self.stacks.add((process, callstack))
        for iid in iids["callstacks", callstack]["frame_ids"]:
            frame = iids["frames", iid]
            mapping = iids["mappings", frame["mapping_id"][0]]
            path = '"/' + iids["mapping_paths", mapping["path_string_ids"][0]]["str"][0][1:]
            place = (path, iids["build_ids", mapping["build_id"][0]]["str"][0], frame["rel_pc"][0])
            if iids["function_names", frame["function_name_id"][0]]["str"] == ['""']:
                self.nameless.add(place)
            self.have_lines[place].setdefault((process, iid), False)

    def name(self, module):
        for address in module["address_symbols"]:
            place = (module["path"][0], module["build_id"][0], address["address"][0])
            assert place in self.have_lines, "lines for a frame that no sample has"
            assert not all(self.have_lines[place].values()), "lines again, for no new frame"
            self.have_lines[place] = dict.fromkeys(self.have_lines[place], True)

    def lacking_lines(self):
        lacking = {place for place, frames in self.have_lines.items() if not all(frames.values())}
        return lacking - self.nameless


def assert_fit_for_the_ui(path):
    """The conditions under which trace_processor keeps every sample and line, and reports no
    error. Returns the heap headers."""
    first, *packets = decode(path)
    assert list(first) == ["clock_snapshot"]
    assert {4, 6} <= {clock["clock_id"][0] for clock in first["clock_snapshot"][0]["clocks"]}
    sequences, headers, frames = {}, [], Frames()
    for packet in packets:
        (identity,), (flags,) = packet["trusted_packet_sequence_id"], packet["sequence_flags"]
        assert identity and (flags == 1) == (identity not in sequences)
        state = sequences.setdefault(
            identity, {"time": 0, "index": 0, "iids": {}, "heaps": set(), "totals": {}}
        )
        assert packet["timestamp"][0] >= state["time"]
        state["time"] = packet["timestamp"][0]
        for table, entries in packet.get("interned_data", [{}])[0].items():
            for entry in entries:
                assert entry["iid"][0] and (table, entry["iid"][0]) not in state["iids"]
                state["iids"][table, entry["iid"][0]] = entry
        for sample in packet.get("perf_sample", []):
            for callstack in sample.get("callstack_iid", []):
                frames.use(state["iids"], (identity, sample["pid"][0]), callstack)
        for module in packet.get("module_symbols", []):
            frames.name(module)
        for chunk in packet.get("profile_packet", []):
            assert chunk["index"] == [state["index"]]
            state["index"] += 1
            state["is_open"] = "continued" in chunk
            for dump in chunk.get("process_dumps", []):
                headers.append(dump)
                check_dump(dump, state)
                for sample in dump.get("samples", []):
                    frames.use(state["iids"], (identity, dump["pid"][0]), sample["callstack_id"][0])
    assert not frames.lacking_lines()
    assert not any(state.get("is_open") for state in sequences.values())
    return headers


def check_dump(dump, state):
    assert dump["start_timestamp"] <= dump["timestamp"] and "pid" in dump
    assert dump["sampling_interval_bytes"] == dump["orig_sampling_interval_bytes"] > [0]
    state["heaps"].add(dump["heap_name"][0])
    assert len(state["heaps"]) == 1 and not set(":'") & set(dump["heap_name"][0])
    for sample in dump.get("samples", []):
        key = (dump["pid"][0], sample["callstack_id"][0])
        time, before = state["totals"].get(key, (None, {}))
        assert time != dump["timestamp"], "two samples of one stack in one dump"
        assert all(sample[name] >= value for name, value in before.items())
        state["totals"][key] = (dump["timestamp"], sample)
