"""A server that enforces the documented protocol and default limits of Pyroscope's push API."""

import contextlib
import gzip
import http.server
import json
import re
import threading
import time
from pathlib import Path

from support.pprof_file import Profile, decode


def check(request, path, oldest):
    """The series' labels, and its profile."""
    (series,) = map(decode, decode(request)[1])
    pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(decode, series[1])]
    labels = dict(pairs)
    assert len(labels) == len(pairs) <= 30, "repeated or too many labels"
    assert all(re.fullmatch(r"[A-Za-z_][\w.]*", name) for name in labels)
    assert labels["__name__"] and labels["__delta__"] == "false"
    ((raw,),) = [decode(sample)[1] for sample in series[2]]
    plain = gzip.decompress(raw)
    assert len(plain) <= 2 << 20, "larger than the burst"
    for text in decode(plain)[6]:
        text.decode()
    path.write_bytes(raw)
    profile = Profile(path)
    profile.start, profile.end, profile.series = profile.header[0], sum(profile.header[:2]), labels
    assert decode(plain)[11], "no period type"
    assert -600 < time.time() - profile.start / 1e9 < oldest
    assert len(profile.samples) <= 16_000, "too many samples"
    for sample in profile.samples:
        assert min(sample.values.values()) >= 0 < max(sample.values.values()), "dropped silently"
        assert len(sample.frames) <= 1000, "cut silently"
    return profile


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.headers.append(self.headers)
        status, message = server.answer(), "as arranged"
        if self.path != "/push.v1.PusherService/Push":
            status = 404
        elif status == 200:
            try:
                assert self.headers["Content-Type"] == "application/proto"
                path = Path(f"got{len(server.profiles)}.gz")
                server.profiles.append(check(body, path, server.oldest))
            except (AssertionError, ValueError, KeyError) as fault:
                status, message = 400, repr(fault)
        reply = b"" if status == 200 else json.dumps({"code": "x", "message": message}).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def pyroscope(answer=lambda: 200, oldest=3600):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.oldest, server.profiles, server.headers = answer, oldest, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
