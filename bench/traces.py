"""Reading a profile out of a large trace, against copying the file to nowhere."""

from measure import TRUEPROF, WORK, Command, interleave, median, ratio, report, run


def delimited(tag: bytes, contents: bytes) -> bytes:
    size, length = len(contents), b""
    while size >= 0x80:
        length, size = length + bytes([size & 0x7F | 0x80]), size >> 7
    return tag + length + bytes([size]) + contents


def other_packet(size: int) -> bytes:
    """An ftrace bundle, with a sequence id and a uid."""
    return delimited(b"\x0a", delimited(b"\x0a", b"e" * size) + b"\x50\x02\x18\x00")


def track_event(size: int) -> bytes:
    """With a timestamp, sequence flags, a uid, a sequence id and a pid."""
    before, after = b"\x40" + b"\x81" * 6 + b"\x01\x68\x02", b"\x18\x00\x50\x02\xf8\x04\xc1\x10"
    return delimited(b"\x0a", before + delimited(b"\x5a", b"e" * size) + after)


def streaming() -> None:
    small, large = WORK / "small.pftrace", WORK / "large.pftrace"
    run(Command([TRUEPROF, "heap", "--interval", 256, "-o", small, "--", "perl", "-MPOSIX", "-e1"]))
    top = Command([TRUEPROF, "top", small])
    # A child's peak is at least that of the Python that started it, but for this.
    peak = Command(["/usr/bin/time", "-f", "%M", "-o", "peak"])
    run(top.under(*peak.words))
    alone = int((WORK / "peak").read_text()) / 1024
    for name, packet in [
        ("4096-byte packets", other_packet(4096)),
        ("64-byte packets", other_packet(64)),
        ("64-byte packets of six fields", track_event(44)),
    ]:
        block = packet * ((1 << 20) // len(packet))
        with open(large, "wb") as file:
            for _ in range((1 << 30) // len(block)):
                file.write(block)
            file.write(small.read_bytes())
        commands = {
            "ours": Command([TRUEPROF, "top", large]),
            "cat": Command(["sh", "-c", 'cat "$0" >/dev/null', large]),
        }
        runs = interleave(commands, 21)
        speed = ratio(runs["cat"], runs["ours"])
        report(
            f"a 1 GiB trace of {name}",
            f"{speed:.0%} of cat's speed ({median(runs['ours']):.2f} s)",
            "50%",
            speed >= 0.5,
        )
    run(commands["ours"].under(*peak.words))
    among = int((WORK / "peak").read_text()) / 1024
    figures = f"{among:.1f} MiB; the profile alone, {alone:.1f} MiB"
    report("memory for it", figures, "the profile's", among < alone + 1)
    large.unlink()
