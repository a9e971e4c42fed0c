"""Running services, and recorders attached to them."""

import contextlib
import signal
import subprocess
import time
from pathlib import Path

from support.pprof_file import Profile
from support.tools import TRUEPROF


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


@contextlib.contextmanager
def running(*command, says_ready=True, **options):
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, **options) as process:
        try:
            assert not says_ready or process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def tell(process, order):
    print(order, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def assert_ends_well(service):
    service.terminate()
    assert service.communicate(timeout=60)[0] == "ok\n" and service.returncode == 0


@contextlib.contextmanager
def attached(pid, *flags, verb="heap", path="attached.pb.gz", ending=signal.SIGTERM):
    """Yields the recorder, which afterwards has its `profile`."""
    command = [TRUEPROF, verb, "-p", pid, "-o", path, *flags]
    with running(*command, says_ready=False, stderr=subprocess.PIPE) as recorder:
        greeting = recorder.stderr.readline()
        assert "recording process" in greeting, greeting
        yield recorder
        recorder.send_signal(ending)
        recorder.remarks = recorder.communicate(timeout=60)[1]
        assert (
            recorder.returncode == 0 and "keeps the profiler" not in recorder.remarks
        ), recorder.remarks
    recorder.profile = Profile(path)


def descriptors_of(pid):
    return sorted(path.name for path in Path(f"/proc/{pid}/fd").iterdir())
