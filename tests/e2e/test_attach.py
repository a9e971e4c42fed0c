"""Attaching to a process that was started without us, and leaving no mark."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from support.live import assert_ends_well, attached, descriptors_of, running, tell, wait_until
from support.pprof_file import Profile
from support.tools import (
    TRUEPROF,
    build,
    build_library,
    installed,
    need,
    need_library,
    run,
    trueprof,
)

CYCLES = [pytest.param(100, marks=pytest.mark.long), 12]


def obedient(*flags, prefix=(), preload=None):
    environment = os.environ | ({"LD_PRELOAD": need_library(preload)} if preload else {})
    return running(*prefix, build("obedient.cc", *flags), env=environment)


def assert_one_round(profile):
    assert profile.sizes("old_block", "inuse_objects") == {3000: 100}
    assert profile.sizes("leak", "inuse_objects") == {3001: 1}
    assert (profile.sizes("passing"), profile.sizes("passing", "inuse_objects")) == (
        {3004: 100},
        {},
    )
    assert (profile.sizes("leak_by_new"), profile.sizes("leak_by_new", "inuse_objects")) == (
        {3002: 101},
        {3002: 1},
    )
    assert profile.at("leak")[0].names[-1] == "_start"


@pytest.mark.parametrize(
    "preload, flags",
    [
        (None, []),
        (None, ["-Wl,-z,now", "-fno-plt"]),
        (None, ["-no-pie", "-fno-pic"]),
        ("libjemalloc.so.2", []),
        ("libtcmalloc_minimal.so.4", []),
        ("libmimalloc.so.2", []),
    ],
)
def test_every_block_counts_once_and_the_allocator_is_left_as_it_was(preload, flags):
    with obedient(*flags, preload=preload) as service:
        tell(service, "allocate")
        before = tell(service, "where"), descriptors_of(service.pid)
        # A long interval in between must leave no long countdown behind.
        for interval in (1, "1GiB", 1):
            with attached(service.pid, "--interval", interval, ending=signal.SIGINT) as recorder:
                tell(service, "allocate")
                assert "-no-pie" in flags or tell(service, "where") == "libtrueprof.so"
            if interval == 1:
                assert_one_round(recorder.profile)
            assert recorder.profile.health_sum("from_startup") == 0
            assert trueprof("health", "attached.pb.gz").stdout.endswith("No data was lost.\n")
            assert (tell(service, "where"), descriptors_of(service.pid)) == before
            assert "memfd" not in Path(f"/proc/{service.pid}/maps").read_text()
            tell(service, "allocate")


def test_later_libraries_coroutines_and_children():
    plugins = [
        build_library("plugin.c", f"-Wl,-soname,{name}", name=f"lib{name}.so") for name in "ab"
    ]
    with obedient() as service, attached(service.pid, "--interval", 1) as recorder:
        for order in (
            f"plugin {plugins[0]}",
            f"plugin {plugins[1]}",
            "coroutine",
            "fork",
            "system",
        ):
            tell(service, order)
        time.sleep(1.2)
    profile = recorder.profile
    assert [profile.sizes(f"plugin_leak [lib{name}.so]") for name in "ab"] == [{4002: 1}] * 2
    assert profile.sizes("leak") == {3003: 1, 3005: 1}
    assert profile.cum("alloc_objects", "on_small_stack") == 1
    assert (profile.health_sum("client_error"), profile.health_sum("unfollowed_children")) == (0, 1)


def cycle(pid, count, *flags, verb="heap"):
    """Returns the profiles' samples."""
    samples = []
    for _ in range(count):
        result = trueprof(
            verb, "-p", pid, "--duration", "20ms", "--quiet", "-o", "cycle.pb.gz", *flags
        )
        assert "keeps the profiler" not in result.stderr
        samples += Profile("cycle.pb.gz").samples
    return samples


@pytest.mark.parametrize("cycles", CYCLES)
@pytest.mark.parametrize("mode", ["busy", "read", "epoll_wait", "nanosleep", "recv"])
def test_cycles_cause_no_crash_hang_or_failed_call(mode, cycles):
    with running(build("service.c"), mode) as service:
        samples = cycle(service.pid, cycles)
        assert mode != "busy" or any(sample.names[0] == "churn" for sample in samples)
        cycle(service.pid, cycles // 4, "--source", "timer", verb="cpu")
        assert Path(f"/proc/{service.pid}/timers").read_text() == ""
        assert_ends_well(service)


@pytest.mark.parametrize("cycles", CYCLES)
def test_cycles_on_tcmalloc_beside_threads_in_the_loader(cycles):
    environment = os.environ | {"LD_PRELOAD": need_library("libtcmalloc_minimal.so.4")}
    with running(
        build("service.c"), "loader", build_library("plugin.c"), env=environment
    ) as service:
        samples = cycle(service.pid, cycles, "--interval", "16KiB")
        assert any(sample.names[0] == "plugin_leak" for sample in samples)
        assert_ends_well(service)


@pytest.mark.parametrize("rounds", [pytest.param(200, marks=pytest.mark.long), 20])
@pytest.mark.parametrize("mode", ["busy", "nanosleep"])
def test_a_recorder_that_is_killed_in_the_middle_of_attaching(mode, rounds):
    generator = random.Random(rounds)
    with running(build("service.c"), mode) as service:
        for _ in range(rounds):
            with running(
                TRUEPROF,
                "heap",
                "-p",
                service.pid,
                "--duration",
                "1ms",
                "--quiet",
                says_ready=False,
            ):
                time.sleep(generator.uniform(0, 0.03))
        cycle(service.pid, 1)
        assert_ends_well(service)


def test_a_ring_that_a_killed_recorder_never_took_up_does_not_bar_the_next():
    script = f"echo ready; echo $$; read -r _; exec {build('service.c')} nanosleep"
    with running(TRUEPROF, "heap", "--", "sh", "-c", script) as first:
        pid = int(first.stdout.readline())
        first.send_signal(signal.SIGSTOP)
        assert tell(first, "go") == "ready"
        first.kill()
        first.wait()
        try:
            cycle(pid, 1)
        finally:
            os.kill(pid, signal.SIGTERM)
        assert first.stdout.readline() == "ok\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("cycles", CYCLES)
def test_redis_under_load(cycles):
    port = free_port()
    with running(
        need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", says_ready=False
    ) as redis:
        wait_until(lambda: is_listening(port))
        with running(
            "redis-benchmark",
            "-p",
            port,
            "-l",
            "-q",
            "-c",
            4,
            "-r",
            1000,
            "-d",
            2000,
            "-t",
            "set",
            "--csv",
            says_ready=False,
        ) as load:
            assert cycle(redis.pid, cycles, "--interval", "16KiB")
            assert load.poll() is None, "the benchmark ends at an error"
        assert "total_error_replies:0" in run("redis-cli", "-p", port, "info").stdout


@pytest.mark.parametrize("cycles", CYCLES)
def test_nginx_and_its_workers_under_load(cycles):
    port, name = free_port(), f"nginx{os.getpid()}"
    shutil.copy(need("nginx"), name)
    folders = "".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    Path("nginx.conf").write_text(
        f"daemon off; worker_processes 2; pid pid; events {{}} http {{ {folders} access_log off;"
        f"server {{ listen 127.0.0.1:{port}; return 200 hello; }} }}"
    )
    url = f"http://127.0.0.1:{port}/"
    with running(
        f"./{name}", "-p", ".", "-c", "nginx.conf", "-e", "errors", says_ready=False
    ) as nginx:
        try:
            wait_until(lambda: is_listening(port))
            with running(need("wrk"), "-t1", "-c4", "-d1000s", url, says_ready=False) as load:
                for _ in range(cycles):
                    trueprof("heap", "--name", name, "--duration", "30ms", "--interval", "4KiB")
                load.send_signal(signal.SIGINT)
                assert not re.search("errors|Non-2xx", load.communicate()[0])
            profile = Profile("heap.pb.gz")
            assert len(profile.health) == 3 and profile.cum("alloc_objects", "ngx_create_pool")
            assert (
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
                == b"hello"
            )
        finally:
            nginx.terminate()
            nginx.wait()
    assert Path("errors").read_text() == ""


def test_a_second_recorder_is_refused_and_the_first_is_unharmed():
    with obedient() as service, attached(service.pid, "--interval", 1) as first:
        assert "rejected_concurrent" in trueprof("heap", "-p", service.pid, status=2).stderr
        tell(service, "allocate")
    assert_one_round(first.profile)
    assert Profile("heap.pb.gz").health_sum("rejected_concurrent") == 1
    assert "another recorder" in trueprof("health", "heap.pb.gz", status=3).stdout


def test_a_launched_program_is_free_once_its_recorder_has_finished():
    with running(TRUEPROF, "heap", "--duration", "2s", "--", build("obedient.cc")) as launcher:
        pid = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()[0]
        trueprof("heap", "-p", pid, "-o", "refused.pb.gz", status=2)
        wait_until(Path("heap.pb.gz").exists)
        tell(launcher, "allocate")
        with attached(pid, "--interval", 1) as recorder:
            tell(launcher, "allocate")
        launcher.stdin.close()
    assert_one_round(recorder.profile)


def test_a_target_in_other_namespaces_gets_its_names():
    hide = f"mount -t tmpfs none {TRUEPROF.parent} && mount -t tmpfs none /mnt"
    script = f"{hide} && cp $0 /mnt/hidden && exec /mnt/hidden"
    unshare = [need("unshare"), "-rmnpf", "--mount-proc", "--kill-child"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("this user cannot make namespaces")
    with obedient(prefix=[*unshare, "sh", "-c", script]) as service:
        pid = Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text().strip()
        for _ in range(2):
            with attached(pid, "--interval", 1) as recorder:
                tell(service, "allocate")
            assert_one_round(recorder.profile)
        assert "memfd:libtrueprof.so" in Path(f"/proc/{pid}/maps").read_text()


def test_the_timer_source_attaches_to_old_and_new_threads():
    with obedient() as service:
        for _ in range(2):
            with attached(service.pid, "--source", "timer", verb="cpu") as recorder:
                tell(service, "spin")
            assert recorder.profile.cum("cpu", "main") == pytest.approx(300e6, rel=0.1)
            assert recorder.profile.cum("cpu", "spin") == pytest.approx(600e6, rel=0.1)
            assert recorder.profile.health[0]["source"] == "timer"


def test_refusals_name_their_cause():
    with obedient() as service:
        with running(
            need("strace"), "-p", service.pid, says_ready=False, stderr=subprocess.PIPE
        ) as tracer:
            tracer.stderr.readline()
            assert (
                f"process {tracer.pid} is tracing it"
                in trueprof("heap", "-p", service.pid, status=2).stderr
            )
        if os.getuid() == 0:
            nobody = [need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
            command = [
                *nobody,
                installed() / "bin/trueprof",
                "heap",
                "-o",
                "/dev/null",
                "-p",
                service.pid,
            ]
            assert "belongs to user 0" in run(*command, status=2, cwd="/").stderr
            tell(service, "seccomp harmless")
            cycle(service.pid, 1)
        service.send_signal(signal.SIGSTOP)
        assert "it is stopped" in trueprof("heap", "-p", service.pid, status=2).stderr
        service.send_signal(signal.SIGCONT)
        tell(service, "seccomp fatal")
        assert "seccomp filter" in trueprof("heap", "-p", service.pid, status=2).stderr
        assert tell(service, "allocate") == "done"
    assert "no process is called" in trueprof("heap", "--name", "no such name", status=2).stderr
    with running(build("service.c", "-static"), "read", stderr=subprocess.DEVNULL) as static:
        assert "statically linked" in trueprof("heap", "-p", static.pid, status=2).stderr
    assert not Path("heap.pb.gz").exists()
