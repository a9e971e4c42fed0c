"""What the CPU tests share."""

import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support.pprof_file import Profile
from support.tools import BINARIES, TRUEPROF, need, record, run, trueprof

SOURCES = ["clock", "timer"]


@functools.cache
def allowed(topic):
    return bool(re.search(f"^cpu: {topic} +yes", trueprof("doctor").stdout, re.MULTILINE))


def record_cpu(*command, source="clock", flags=(), **options):
    if not allowed(source):
        pytest.skip(f"this machine does not allow the {source} source")
    return record("cpu", ["--source", source, *flags], command, **options)


def record_unprivileged(*command, flags=(), prefix=()):
    """Records as nobody if we are root, from a copy of the product that nobody can read."""
    folder = Path(tempfile.mkdtemp(dir=BINARIES.name))
    folder.chmod(0o777)
    for file in [TRUEPROF, *TRUEPROF.parent.glob("libtrueprof*.so")]:
        shutil.copy(file, folder)
    user = [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"] * (
        os.getuid() == 0
    )
    result = run(*user, *prefix, folder / "trueprof", "cpu", *flags, "--", *command, cwd=folder)
    profile = Profile(folder / "cpu.pb.gz")
    profile.run = result
    return profile


def share(profile, name):
    return profile.cum("cpu", name) / profile.total("cpu")


def annotated(report):
    """(flat, text) for each line of `list` or `disasm`, printed with -unit=ns."""
    rows = re.findall(r"^ *(\.|\d+)(?:ns)? +(?:\.|\d+ns) +[0-9a-f]+:(.*)", report, re.MULTILINE)
    return [(0 if flat == "." else int(flat), text.strip()) for flat, text in rows]
