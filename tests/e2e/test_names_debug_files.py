"""Debug information as it ships, and naming a profile later."""

import http.server
import shutil
import threading
from pathlib import Path

import pytest

from support.addresses import ask_llvm, random_addresses, write_address_profile
from support.cpu import record_cpu
from support.pprof_file import Profile
from support.tools import WORKLOADS, build, need, need_library, record_heap, run, trueprof

CHAIN = ["inlined_inner", "inlined_outer", "with_inlining"]
BUILD_ID = "abcdef0123456789"


def chain(profile):
    (sample,) = [row for row in profile.samples if row.labels["bytes"] == 7001]
    return sample.names[:3]


def compile_here(*flags, compiler="gcc", name="program"):
    run(
        need(compiler),
        "-O2",
        "-g",
        "-D_GNU_SOURCE",
        *flags,
        "-c",
        WORKLOADS / "stacks.c",
        "-o",
        f"{name}.o",
    )
    run(compiler, *flags, f"{name}.o", "-pthread", "-o", name)
    return f"./{name}"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf_is_read_and_a_package_is_named_as_the_cause(compiler, version):
    program = compile_here(version, "-gsplit-dwarf", compiler=compiler)
    assert chain(record_heap(program)) == CHAIN
    run(need("llvm-dwp"), "program.dwo", "-o", "program.dwp")
    Path("program.dwo").unlink()
    profile = record_heap(program)
    assert chain(profile)[0] == "with_inlining" and ".dwp" in profile.run.stderr


@pytest.mark.parametrize("kind", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(kind):
    run(need("objcopy"), f"--compress-debug-sections={kind}", build("stacks.c"), "program")
    assert Path("program").stat().st_size < build("stacks.c").stat().st_size
    assert chain(record_heap("./program")) == CHAIN


def test_dwz_and_a_shared_file_that_is_wrong_or_missing():
    programs = [compile_here(f"-O{level}", name=f"program{level}") for level in (2, 3)]
    run(need("dwz"), "-m", "shared.debug", *programs)
    assert b"inlined_inner" in Path("shared.debug").read_bytes()
    assert chain(record_heap(programs[0])) == CHAIN
    shutil.copy(build("sizes.c"), "shared.debug")
    assert "shared.debug belongs to another build" in record_heap(programs[0]).run.stderr
    Path("shared.debug").unlink()
    profile = record_heap(programs[0])
    assert chain(profile)[0] == "with_inlining" and "needs the dwz file" in profile.run.stderr


def test_mini_debug_info():
    run(need("objcopy"), "--only-keep-debug", build("stacks.c"), "mini")
    run("strip", "--strip-debug", "mini")
    run(need("xz"), "mini")
    run("strip", build("stacks.c"), "-o", "program")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "program")
    assert chain(record_heap("./program"))[:2] == ["with_inlining", "main"]


def strip_to(debug_file, *flags):
    program = build("stacks.c", f"-Wl,--build-id=0x{BUILD_ID}", *flags)
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", program, debug_file)
    run("strip", program, "-o", "program")


def test_debuginfod_is_asked_only_when_its_variable_is_set():
    need_library("libdebuginfod.so.1")
    strip_to(f"buildid/{BUILD_ID}/debuginfo")
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve()),
            "no_proxy": "127.0.0.1",
        }
        bare = record_heap("./program", env=settings | {"DEBUGINFOD_URLS": ""})
        assert chain(bare)[0].startswith("program+0x") and not Path("cache").exists()
        assert chain(record_heap("./program", env=settings)) == CHAIN
        shutil.rmtree("cache")
        Path("program").unlink()
        trueprof("symbolize", bare.path, env=settings)
        assert chain(Profile(bare.path)) == CHAIN
        server.shutdown()


@pytest.mark.parametrize(
    "flags", [[], ["-fuse-ld=lld"], ["-no-pie"], ["-Wl,-z,max-page-size=0x10000"]]
)
@pytest.mark.parametrize("debug_file", ["program.debug", f".build-id/ab/{BUILD_ID[2:]}.debug"])
def test_a_profile_is_named_later_from_a_debug_file_alone(debug_file, flags):
    strip_to(f"debug/{debug_file}", *flags)
    bare = record_heap("./program")
    Path("program").unlink()
    before = bare.path.read_bytes()
    assert "program was not found" in trueprof("symbolize", bare.path, status=2).stderr
    assert bare.path.read_bytes() == before
    assert (
        "inlined_inner" in trueprof("top", "-trim=false", "--debug-dir", "debug", bare.path).stdout
    )

    trueprof("symbolize", bare.path, "--debug-dir", "debug")
    named = Profile(bare.path)
    assert chain(named) == CHAIN
    assert [(row.values, row.labels) for row in named.samples] == [
        (row.values, row.labels) for row in bare.samples
    ]


def test_symbolize_never_trades_a_name_for_less():
    strip_to("program.debug")
    profile = record_heap(build("stacks.c", f"-Wl,--build-id=0x{BUILD_ID}"))
    trueprof("symbolize", "--force", "-o", "forced.pb.gz", "./program", profile.path)
    assert chain(Profile("forced.pb.gz")) == CHAIN
    Path("stacks").write_text("a;b 1\n")
    assert "-o must say" in trueprof("symbolize", "stacks", status=2).stderr


@pytest.mark.parametrize("fate", ["rm program", "cp other new && mv new program"])
@pytest.mark.parametrize("kind", ["clock", "timer", "heap"])
def test_a_binary_that_is_deleted_or_replaced_while_it_runs(kind, fate):
    shutil.copy(build("burn.c"), "program")
    shutil.copy(build("sizes.c"), "other")
    script = f"./program ratio 60 1 & until [ /proc/$!/exe -ef program ]; do :; done; {fate}; wait"
    profile = (
        record_heap("sh", "-c", script)
        if kind == "heap"
        else record_cpu("sh", "-c", script, source=kind)
    )
    names = {
        frame.name
        for row in profile.samples
        for frame in row.frames
        if frame.module.endswith("/program")
    }
    assert {"in_ratio", "main"} & names and not [name for name in names if "+0x" in name]


@pytest.mark.parametrize(
    "which",
    [
        "libc",
        "C++",
        "C++ by clang",
        "Rust",
        pytest.param("Julia's compiler", marks=pytest.mark.long),
    ],
)
def test_frames_agree_with_llvm_symbolizer(which):
    binary = {
        "libc": lambda: need_library("libc.so.6"),
        "C++": lambda: build("library_heavy.cc"),
        "C++ by clang": lambda: build("library_heavy.cc", compiler="clang++"),
        "Julia's compiler": lambda: Path(need("julia")).resolve().parents[1]
        / "lib/julia/libjulia-codegen.so",
        "Rust": lambda: build("generics.rs", "-Clink-arg=-Wl,--build-id"),
    }[which]()
    addresses = random_addresses(binary, 10000)
    theirs = ask_llvm(binary, addresses)
    if not any(frames[0][2] for frames in theirs):
        pytest.skip("libc's debug information is not installed")
    trueprof("symbolize", write_address_profile("p.pb", binary, addresses))
    differing = []
    for address, sample, frames in zip(addresses, Profile("p.pb").samples, theirs):
        # With no line, we give the function's file. LLVM names the outermost frame by its symbol.
        ours = [(frame.line and frame.file, frame.line) for frame in sample.frames]
        if ours != [(line and file, line) for _, file, line in frames] or any(
            name != frame.system_name and name not in frame.name
            for frame, (name, _, _) in zip(sample.frames[:-1], frames)
        ):
            differing.append(
                (hex(address), ours, [frame.system_name for frame in sample.frames], frames)
            )
    print(len(differing), "differ:", *differing[:6], sep="\n")
    assert len(differing) <= 10
