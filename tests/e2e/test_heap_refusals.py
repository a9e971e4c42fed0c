"""What cannot be profiled is said, with its cause and the way out."""

import os
import shutil
from pathlib import Path

import pytest

from support.tools import TRUEPROF, build, need, need_library, record_heap, run, trueprof


def refusal(*arguments, status=2):
    Path("heap.pb.gz").write_text("earlier")
    result = trueprof("heap", *arguments, status=status)
    assert Path("heap.pb.gz").read_text() == "earlier" and result.stdout == ""
    return result.stderr


def test_a_missing_or_unrunnable_command():
    assert "no-such-program: command not found" in refusal("--", "no-such-program", status=127)
    assert "no command" in refusal()
    Path("my-script").write_text("#!/no/such/shell\n")
    assert "./my-script: Permission denied" in refusal("./my-script", status=126)
    Path("my-script").chmod(0o755)
    assert "write ./my-script" in refusal("my-script", status=127)
    assert "interpreter" in refusal("./my-script", status=127)


@pytest.mark.parametrize(
    "output, cause",
    [("missing/heap.pb.gz", "No such file"), (".", "directory"), ("/proc/heap.pb.gz", "/proc")],
)
def test_an_unwritable_output_is_found_before_the_run(output, cause):
    message = refusal("-o", output, "--", "touch", "ran")
    assert output in message and cause in message and not Path("ran").exists()


def test_a_full_disk_is_an_error():
    assert "No space left" in trueprof("heap", "-o", "/dev/full", "true", status=2).stderr


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--interval", "0"], "from 1 byte"),
        (["--interval", "5x"], "a size such as"),
        (["--interval", "-1"], "a size such as"),
        (["--intervl=1"], "did you mean --interval"),
        (["--buffer-size", "100000"], "power of two"),
        (["--on-full", "wait"], "block|drop"),
    ],
)
def test_bad_flags(flags, message):
    assert message in refusal(*flags, "true")


def test_a_static_program():
    program = build("sizes.c", "-static")
    assert "statically linked" in refusal(program) and "link it dynamically" in refusal(program)
    assert "never loaded the profiler" in refusal("--force", program)


def test_a_go_program():
    assert "runtime/pprof" in refusal(need("gofmt"))


def test_a_setuid_program():
    program = "/usr/bin/passwd"
    if os.getuid() == 0:
        program = shutil.copy(build("sizes.c"), "./setuid")
        os.chown(program, 65534, -1)
        os.chmod(program, 0o4755)
    if os.statvfs(need(program)).f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores setuid")
    assert "is setuid" in refusal(program) and "plain copy" in refusal(program)


def test_a_program_with_its_own_malloc():
    program = build("hidden_allocator.c", "-DAS_MALLOC", "-fno-builtin")
    assert "defines its own malloc" in refusal(program) and "shared library" in refusal(program)
    as_child = record_heap("sh", "-c", f"{program}; true")
    assert as_child.health_sum("own_malloc") == 1
    assert "defines its own malloc" in as_child.run.stderr


def test_an_allocator_preloaded_in_front_of_us():
    library = need_library("libjemalloc.so.2")
    profile = record_heap("sh", "-c", f"LD_PRELOAD={library}:$LD_PRELOAD {build('sizes.c')}")
    assert "preloads an allocator in front" in profile.run.stderr


def test_memory_that_bypasses_malloc_is_reported_with_its_likely_cause():
    profile = record_heap(build("hidden_allocator.c"), 1024, interval=512 << 10)
    assert "most memory" in profile.run.stderr and "je_malloc" in profile.run.stderr
    assert "most memory" in trueprof("top", profile.path).stderr


def test_a_limit_on_file_size_does_not_kill_the_program():
    profile = record_heap("sh", "-c", f"ulimit -f 1; {build('sizes.c')} && echo survived")
    assert profile.run.stdout == "survived\n" and "was not recorded" in profile.run.stderr


def test_the_client_needs_libc_alone_and_works_from_any_folder():
    folder = Path("a folder: with $igns").resolve()
    folder.mkdir()
    for name in ("trueprof", "libtrueprof.so"):
        shutil.copy(TRUEPROF.parent / name, folder)
    assert "one_size" in run(folder / "trueprof", "heap", build("sizes.c")).stderr
    needed = [
        line.split("[")[1]
        for line in run(need("readelf"), "-d", folder / "libtrueprof.so").stdout.splitlines()
        if "NEEDED" in line
    ]
    assert set(needed) <= {"libc.so.6]", "ld-linux-x86-64.so.2]"}
