"""Stacks are whole, and lead to the right callers."""
import os
import shutil
import subprocess

import pytest

from harness import PROGRAMS, SETUPS, need
from trials import HIGH_RATE, assert_truths_hold, each_agent_setup, each_setup


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_seven_hard_stacks(sonde, build, compiler, setup):
    run = sonde.record(build("stacks.c", compiler=compiler), "80000000", setup=setup)
    assert len(run.truth) == 7
    for function, seconds in run.truth.items():
        assert run.total(function) == run.about(seconds), function
    assert run.summary["complete_stacks"] >= 0.995
    assert run.total("main") >= 0.995 * (run.total("_start") + run.total("<partial>"))
    assert run.summary["sampler"] == setup.split("-")[1].replace("auto", "timer")


@pytest.mark.parametrize(
    "flags",
    [
        ["-O0"],
        ["-no-pie"],
        ["-fno-asynchronous-unwind-tables"],
        ["-mstackrealign", "-fno-plt", "-Wl,-z,now"],
    ],
    ids=" ".join,
)
def test_other_ways_to_build(sonde, build, flags):
    run = sonde.record(build("stacks.c", *flags), "20000000")
    for function, seconds in run.truth.items():
        assert run.total(function) == run.about(seconds), function
    assert run.summary["complete_stacks"] >= 0.995


@each_setup
@pytest.mark.parametrize(
    "linker, flags",
    [
        ("bfd", "-pie -fno-plt"),
        ("bfd", "-no-pie -fno-pie"),
        ("gold", "-pie -Wl,-z,now"),
        ("gold", "-no-pie"),
        ("lld", "-pie"),
        ("lld", "-no-pie -fno-pie -Wl,-z,now"),
        ("mold", "-pie -Wl,-z,now"),
        ("mold", "-no-pie -fno-pie"),
    ],
)
def test_each_linkers_stubs_and_the_vdso(sonde, build, linker, flags, setup):
    need("ld." + linker)
    program = build("stubs.c", "-fno-builtin", f"-fuse-ld={linker}", *flags.split())
    has_stub = "-fno-plt" not in flags
    ends = set()
    # In some runs a processor predicts these few instructions so well that no interrupt meets them.
    for _ in range(15):
        run = sonde.record(program, setup=setup, rate=HIGH_RATE)
        assert_truths_hold(run)
        assert "[vdso]" in [row["module"] for row in run.named("clock_gettime")]
        assert run.summary["complete_stacks"] >= 0.995
        ends |= {stack[stack.index("main") :] for stack in run.stacks() if "main" in stack}
        if any(end[-1] == ("labs@plt" if has_stub else "labs") for end in ends):
            break
    assert (("main", "through_plt", "labs@plt") in ends) == has_stub
    assert {end[:2] for end in ends if "labs" in end[-1]} == {("main", "through_plt")}


@each_setup
@pytest.mark.parametrize("flags", ["-fno-align-functions", "-mstackrealign -no-pie"])
def test_callers_that_are_easy_to_get_wrong(sonde, build, flags, setup):
    program = build("frames.c", *flags.split())
    assert "via_cold_part.cold" in subprocess.check_output(["nm", program], text=True)
    run = sonde.record(program, setup=setup, rate=HIGH_RATE)
    assert_truths_hold(run)
    libc = {row["function"] for row in run.rows("functions") if row["module"] == "libc.so.6"}
    ours = {tuple(name for name in stack if name not in libc) for stack in run.stacks()}
    is_external = "external" in setup
    if is_external:  # it reads on past an alternate stack later, when the handler may have returned
        ours = {stack for stack in ours if stack[:2] != ("<partial>", "<signal handler>")}
    handlers = ("<signal handler>", "outer_handler", "<signal handler>", "inner_handler")
    assert {stack[2:-1] for stack in ours if stack[-1:] == ("leaf",)} == {
        ("via_nested_handlers", *handlers),
        ("via_noreturn", "ends_in_call", "never_returns"),
        ("via_cold_part",),
        ("via_ifunc", "fast_variant"),
    }
    assert {stack[:3] for stack in ours if "realigned" in stack} == {
        ("_start", "main", "via_realigned")
    }
    missed = run.summary.get("partial_beyond_copy", 0) if is_external else 0
    assert run.summary["complete_stacks"] + missed >= 0.995


def test_exact_stacks(stacks_run):
    below_main = {
        stack[stack.index("main") + 1 :] for stack in stacks_run.stacks() if "main" in stack
    }
    assert ("via_deep_recursion", *["recurse"] * 2001, "leaf") in below_main
    assert ("via_bare_assembly", "bare_kernel") in below_main
    assert any(
        stack[:1] + stack[-3:] == ("via_signal_handler", "<signal handler>", "on_signal", "leaf")
        for stack in below_main
    )


def test_compiler(sonde):
    shutil.copy(PROGRAMS / "heavy_compile.cpp", sonde.directory)
    run = sonde.record(need("g++"), "-O2", "-c", "heavy_compile.cpp")
    assert (sonde.directory / "heavy_compile.o").exists()
    assert [row["name"] for row in run.rows("processes")] == ["g++", "cc1plus", "as"]
    assert run.summary["complete_stacks"] >= 0.999
    assert run.size / run.summary["samples"] <= 64
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.03)


@pytest.mark.parametrize(
    "command",
    [
        "seq 1500000 | gzip",
        "seq 400000 | xz -T2 -1",
        "seq 1000000 | sort -R",
        "perl -e '$h{$_} = 1 for 1..700000'",
        "bash -c 'for ((i = 0; i < 200000; i++)); do :; done'",
    ],
)
def test_stripped_programs(sonde, command):
    run = sonde.record("sh", "-c", command + " >/dev/null", setup="user-auto", rate=4000)
    assert run.summary["complete_stacks"] >= 0.995


def test_blas_kernels_without_unwind_tables(sonde, build):
    if "libopenblas.so" not in os.popen("/sbin/ldconfig -p").read():
        pytest.skip("OpenBLAS is not installed; scripts/deps installs it")
    run = sonde.record(build("dgemm.c", "-lopenblas"), env={"OPENBLAS_NUM_THREADS": "2"})
    assert run.summary["complete_stacks"] >= 0.995
    assert "dgemm_kernel" in run.rows("functions")[0]["function"]
    assert run.total("main") > 0.25 * run.summary["cpu"]


def test_a_hundred_thousand_frames(sonde, build):
    run = sonde.record(build("resources.c"), "very_deep")
    assert run.summary["complete_stacks"] == 1
    assert max(map(len, run.stacks())) > 100000
    assert run.total("descend") <= run.summary["cpu"]
    assert max(row["depth"] for row in run.rows("tree")) > 100000
    for view in (["tree"], ["tree", "--bottom-up"], ["callers"], ["lines"]):
        assert "work" in run.text(*view)


@each_agent_setup
def test_a_hundred_thousand_frames_of_mutual_recursion(sonde, build, setup):
    run = sonde.record(build("recursion.c"), "mutual", "100000", "1", setup=setup, rate=HIGH_RATE)
    deepest = max(run.stacks(), key=len)
    start = deepest.index("main") + 1
    assert deepest[start : start + 100001] == ("ping", "pong") * 50000 + ("work",)
    assert run.summary["complete_stacks"] == 1


@pytest.mark.parametrize("pattern", ["direct", "irregular"])
def test_every_view_copes_with_work_at_many_depths(sonde, build, pattern):
    """Each depth has its own way up, so a whole bottom-up tree could have 15 million rows."""
    run = sonde.record(build("recursion.c"), pattern, "100000", "300", rate=HIGH_RATE)
    views = ["summary", "functions", "modules", "callers", "lines", "threads", "processes"]
    views += ["callers --function ping", "tree", "tree --bottom-up"]
    commands = [f"report {view} -n0 --format {form}" for view in views for form in ("text", "json")]
    for command in [*commands, "report", "export --format folded"]:
        bounded = f'ulimit -d 1000000; ulimit -t 30; exec "$0" {command} {run.name} >/dev/null'
        done = sonde.run("-c", bounded, sonde.path, program="sh")
        assert done.returncode == 0, (command, done.stderr)
    top = run.table("tree", "--bottom-up", "-n", "2000", "--columns", "depth,function,cpu.total")
    assert top["rows"][0] == {
        "depth": 0,
        "function": "work",
        "cpu.total": run.total("work", "cpu.self"),
    }
    assert pattern == "irregular" or "too large" not in str(top["warnings"])


def test_a_stack_that_ends_elsewhere_is_partial(sonde, build):
    run = sonde.record(build("resources.c"), "coroutine")
    assert {stack[0] for stack in run.stacks() if "work" in stack} == {"<partial>"}
    assert run.summary["complete_stacks"] < 0.1
    assert "partial" in run.warnings


def test_wrong_unwind_tables_get_a_second_opinion(sonde, build):
    run = sonde.record(build("resources.c"), "false_tables")
    assert {stack[-2] for stack in run.stacks() if stack[-1] == "liar"} == {"false_tables"}


def test_without_the_decoder_only_analysis_is_lost(sonde, build, prefix):
    copy = shutil.copytree(prefix, sonde.directory / "tree")
    (copy / "lib/sonde/libsonde-zydis.so").unlink()
    sonde.path = copy / "bin/sonde"
    run = sonde.record(build("stacks.c"), "30000000")
    assert run.total("via_plain") == run.about(run.truth["via_plain"])
    assert run.total("<partial>") == run.about(run.truth["via_bare_assembly"])
    assert "decoder" in run.warnings


@each_setup
@pytest.mark.parametrize("link", [[], ["-Wl,--build-id=none"]], ids=["build ID", "no build ID"])
def test_a_library_loaded_in_anothers_place(sonde, build, link, setup):
    link = [*link, "-Wl,-Ttext-segment=0x200000000000"]  # where nothing else is mapped meanwhile
    first, second = (
        build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *link, name=f"{name}.so")
        for name in ("aaa", "bbb")
    )
    host = build("plugin_host.c")
    run = sonde.record(host, first, second, first, setup=setup, rate=HIGH_RATE)
    assert len({line for line in run.done.stdout.splitlines() if line.startswith("address")}) == 1
    assert_truths_hold(run)
    for name in run.truth:
        assert [row["module"] for row in run.named(name)] == [f"{name}.so"]
    assert run.summary["complete_stacks"] >= 0.99


@each_setup
def test_libraries_that_take_turns_at_one_address(sonde, build, setup):
    first, second = (
        build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", name=f"{name}.so")
        for name in ("aaa", "bbb")
    )
    turns = [first, second, first] * 50
    host = build("plugin_host.c", "-DSTEPS=1500000")
    run = sonde.record(host, *turns, setup=setup, rate=HIGH_RATE)
    for name, seconds in run.truth.items():
        assert run.total(name) == run.about_scattered(seconds, rel=0.15), name


def test_a_plugin_is_found_through_the_programs_runpath(sonde, build):
    library = build("plugin.c", "-shared", "-fPIC", name="libplugin.so")
    run = sonde.record(build("plugin_host.c", f"-Wl,-rpath,{library.parent}"), "libplugin.so")
    assert run.total("plugin") == run.about(run.truth["plugin"])


def test_a_librarys_constructor_is_measured(sonde, build):
    library = build("plugin.c", "-shared", "-fPIC", "-DAT_LOAD", name="libearly.so")
    run = sonde.record(build("plugin_host.c", "-Wl,--no-as-needed", str(library)))
    assert run.total("plugin") == run.about(run.truth["plugin"])
    assert run.summary["complete_stacks"] >= 0.99
