"""Builds workloads, and runs trueprof and the tools that it is checked against."""

import functools
import json
import math
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.pprof_file import Profile

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("*/totals.json"))
TRUEPROF = Path(os.environ.get("TRUEPROF", ROOT / "build" / "trueprof"))
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
BINARIES = tempfile.TemporaryDirectory(prefix="trueprof-tests-")
os.chmod(BINARIES.name, 0o755)  # some tests run as another user

# A normal variable strays further than this once in 1.7 million runs.
SIGMAS = 5


def need(program):
    path = shutil.which(program)
    if not path:
        pytest.skip(f"{program} is not installed")
    return path


def need_library(name):
    if not (LIBRARIES / name).exists():
        pytest.skip(f"{name} is not installed")
    return str(LIBRARIES / name)


def run(*words, env=None, status=0, timeout=120, **options):
    """Runs a command with `env` added, and checks its status unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("text", True)
    if options["text"]:
        options["errors"] = "surrogateescape"
    result = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        timeout=timeout,
        env=os.environ | {"TZ": "UTC"} | (env or {}),
        **options,
    )
    assert status is None or result.returncode == status, (words, result.stderr)
    return result


@functools.cache
def build(source, *flags, compiler=None, name=None):
    """Compiles a workload, optimized and with no frame pointers, as programs are shipped."""
    suffix = Path(source).suffix
    binary = Path(tempfile.mkdtemp(dir=BINARIES.name)) / (name or Path(source).stem)
    binary.parent.chmod(0o755)
    usual = {
        ".c": ["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread"],
        ".cc": ["g++", "-std=c++17", "-O2", "-g", "-pthread"],
        ".rs": ["rustc", "-O", "-g"],
    }[suffix]
    run(need(compiler or usual[0]), *usual[1:], WORKLOADS / source, "-o", binary, *flags)
    return binary


@functools.cache
def build_go(source, *flags, go="go"):
    binary = Path(tempfile.mkdtemp(dir=BINARIES.name)) / Path(source).stem
    run(
        need(go),
        "build",
        "-o",
        binary,
        *flags,
        WORKLOADS / source,
        env={"CGO_ENABLED": "0"},
        timeout=600,
    )
    return binary


@functools.cache
def installed():
    """The prefix of a copy of the product, installed outside the checkout."""
    folder = Path(tempfile.mkdtemp(dir=BINARIES.name))
    folder.chmod(0o755)
    run(need("meson"), "install", "--no-rebuild", "-C", TRUEPROF.parent, "--destdir", folder)
    return next(folder.glob("**/bin/trueprof")).parents[1]


def package_flags(name):
    """What pkg-config says of an installed library, and where the loader finds it."""
    path = next(installed().glob(f"**/{name}.pc"))
    flags = run(
        need("pkg-config"), f"--define-variable=prefix={installed()}", "--cflags", "--libs", path
    ).stdout.split()
    return [*flags, f"-Wl,-rpath,{path.parents[1]}"]


def build_library(source, *flags, name=None):
    return build(source, "-shared", "-fPIC", *flags, name=name or f"lib{Path(source).stem}.so")


def trueprof(*arguments, **options):
    return run(TRUEPROF, *arguments, **options)


def trueprof_json(*arguments):
    return json.loads(trueprof(*arguments, "--json").stdout)


def record(verb, flags, command, **options):
    """The profile, with the finished process as `run`."""
    path = Path(tempfile.mkdtemp(dir=".")).resolve() / f"{verb}.pb.gz"
    result = trueprof(verb, "-o", path, *flags, "--", *command, **options)
    profile = Profile(path)
    profile.run = result
    return profile


def record_heap(*command, interval=1, flags=(), **options):
    return record("heap", ["--interval", interval, *flags], command, **options)


@functools.cache
def pprof_binary():
    go = need("go")
    if run(go, "tool", "-n", "pprof").stdout.strip():
        return run(go, "tool", "-n", "pprof").stdout.strip()
    pytest.skip("go has no pprof")


def pprof(*arguments, **options):
    return run(
        pprof_binary(), "-symbolize=remote", *arguments, env={"HOME": os.getcwd()}, **options
    )


def need_recent_pprof():
    version = run(need("go"), "env", "GOVERSION").stdout.strip()
    if int(version.split(".")[1]) < 26:
        pytest.skip(f"the layout of reports is that of Go 1.26's pprof, not {version}'s")


def corpus(pattern):
    return sorted((ROOT.parent / "shared" / "corpus").glob(pattern))


def assert_unbiased(profile, site, blocks):
    """Checks a site's estimates against `blocks`, {size: how many were allocated}."""
    chance = {size: -math.expm1(-size / profile.period) for size in blocks}
    rows = len(profile.at(site))
    for kind, weight in [("alloc_objects", lambda size: 1), ("alloc_space", lambda size: size)]:
        truth = sum(count * weight(size) for size, count in blocks.items())
        variance = sum(
            count * weight(size) ** 2 * (1 - chance[size]) / chance[size]
            for size, count in blocks.items()
        )
        # Each row is rounded to a whole number: at random for large blocks, down for small.
        slack = SIGMAS * math.sqrt(variance + rows / 4) + min(rows, truth / 100)
        assert abs(profile.flat(kind, site) - truth) <= slack, (site, kind, truth, slack)
        assert slack < truth / 8, "too few samples to show a bias"
