"""Records under emulation with another processor's Sonde, and reports with this one's.

scripts/cross-check runs this, and names the processor and its compiler in the environment.
"""
import os
import re

import pytest

from harness import PROGRAMS, ROOT
from openmp import share_under_main, total
from test_harmless import CASES
from test_mpi_calls import assert_counted

PORT, TRIPLE = os.environ["SONDE_PORT"], os.environ["SONDE_TRIPLE"]
EMULATE = ROOT / "scripts/emulate"
FOREIGN = ROOT / "build-cross" / PORT / "prefix/bin/sonde"
BARE = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
SIGNED = "-march=armv8.3-a -mbranch-protection=standard"
BUILDS = {
    "arm64": ["-O2", BARE, SIGNED, f"{SIGNED} {BARE} -fomit-frame-pointer", "-O0"],
    "armhf": [
        f"{state} {tables}"
        for state in ("-mthumb", "-marm")
        for tables in ("-funwind-tables", BARE)
    ],
}.get(PORT, ["-O2", BARE, "-O0"])
STEPS = "3000000" if PORT == "i386" else "15000000"  # of floating point, which QEMU emulates
# Before 8.1, QEMU gives a thread of i386 another's thread-local storage after each signal.
THREADS = 1 if PORT == "i386" and "SONDE_WITHOUT_QEMU" not in os.environ else 2
each_build = pytest.mark.parametrize("flags", BUILDS)
only_arm64 = pytest.mark.skipif(PORT != "arm64", reason="this is for AArch64")


def emulate(sonde, *command, env=None):
    # QEMU's own way of signing is ten times faster than the standard one.
    processor = {"QEMU_CPU": "max,pauth-impdef=on"} if PORT == "arm64" else {}
    return sonde.run(PORT, *command, program=EMULATE, env={**processor, **(env or {})})


def compiled(sonde, source, flags=""):
    return sonde.build(source, *flags.split(), compiler=f"{TRIPLE}-gcc")


def record(sonde, program, *arguments, options=(), env=None):
    """Outside the emulation its libraries are missing, so their names come from the archive."""
    done = emulate(
        sonde, FOREIGN, "record", "-q", "-o", "run", *options, program, *arguments, env=env
    )
    assert (done.returncode, done.stderr) == (0, "")
    archived = emulate(sonde, FOREIGN, "archive", "run")
    assert archived.returncode == 0, archived.stderr
    return sonde.open("run", done)


def assert_whole_but_for_start_and_end(run):
    """Some of the toolchain's code around main has no tables and makes no ordinary calls."""
    partial = [stack for stack in run.stacks() if stack[0] == "<partial>"]
    assert run.summary["samples"] * (1 - run.summary["complete_stacks"]) < 2.5, partial
    assert not any({"leaf", "bare_kernel", "main", "repeat"} & set(stack) for stack in partial)


@each_build
def test_seven_hard_stacks(sonde, flags):
    run = record(sonde, compiled(sonde, "stacks.c", flags), STEPS, "100000000")
    assert len(run.truth) == 7
    # The timer gives a sample's whole weight to one place, and a busy machine makes that large.
    for function, seconds in run.truth.items():
        assert run.total(function) == run.about_scattered(seconds), function
    assert_whole_but_for_start_and_end(run)
    below_main = {s[s.index("main") + 1 :] for s in run.stacks() if "main" in s}
    assert ("via_deep_recursion", *["recurse"] * 2001, "leaf") in below_main
    assert ("via_bare_assembly", "bare_kernel") in below_main
    handled = ("via_signal_handler", "raise", "<signal handler>", "on_signal", "leaf")
    assert any(stack[:2] + stack[-3:] == handled for stack in below_main)


@each_build
def test_a_sample_at_any_instruction(sonde, flags):
    """QEMU delivers signals only between blocks, unless each instruction is one."""
    program = compiled(sonde, "brief_calls.c", f"-fno-builtin {flags}")
    # The agent is as slow, and skips samples to stay within its share; on two ports, most.
    seconds = (7 if PORT == "ppc64el" or THREADS == 1 else 3) / THREADS
    run = record(sonde, program, str(seconds), str(THREADS), env={"QEMU_SINGLESTEP": "1"})
    chains = [
        ("repeat", "growing_frame", "large_frame", "late_frame", "no_frame"),
        ("repeat", "growing_frame", "through_stub"),
    ]
    right = wrong = 0
    for stack, seconds in run.stacks().items():
        ours = tuple(name for name in stack if any(name in chain for chain in chains))
        if ours and stack[0] != "<partial>" and any(chain[: len(ours)] == ours for chain in chains):
            right += seconds
        elif ours or "labs" in stack[-1]:
            wrong += seconds
            print(stack, seconds)
    assert run.summary["samples"] > 100 and right > 0.5 and wrong == 0
    assert_whole_but_for_start_and_end(run)
    assert len(run.rows("threads")) == THREADS


def test_loops_and_instructions_have_their_time(sonde, with_inlining):
    run = record(sonde, compiled(sonde, "stacks.c"), "2000000")
    lines = (PROGRAMS / "burn.h").read_text().splitlines()
    hottest = run.rows("loops")[0]
    assert hottest["file"].endswith("burn.h") and "i < steps" in lines[hottest["line"] - 1]
    in_leaf = run.total("leaf")
    for view in ("asm", "blocks"):
        rows = run.rows(view, "--function", "leaf")
        assert sum(row["cpu.self"] or 0 for row in rows) == pytest.approx(in_leaf), view
    assert re.search(r"\b(v?f?mul|f?madd|vmla|xsmadd)", run.text("asm", "--function", "leaf"))


def test_unwinding_out_of_a_handler(sonde):
    if THREADS == 1:
        pytest.skip("QEMU cannot signal this processor's threads")
    program = compiled(sonde, "old_interfaces.c", "-fexceptions")
    if emulate(sonde, program, "unwinds_out_of_a_handler").returncode:
        pytest.skip("it does not work under QEMU, even without Sonde")
    run = record(sonde, program, "unwinds_out_of_a_handler")
    assert run.total("work") == run.about_scattered(run.truth["work"])


def test_both_report_alike(sonde):
    run = record(sonde, compiled(sonde, "stacks.c"), "1000000")
    for view in ("functions", "tree", "lines"):
        words = ["report", view, "--format", "csv", "run"]
        assert emulate(sonde, FOREIGN, *words).stdout == sonde.run(*words).stdout != ""
    assert "is gone" not in run.warnings


@only_arm64
def test_openmp(sonde):
    program = compiled(sonde, "omp_sync.c", f"-fopenmp {SIGNED}")
    run = record(sonde, program, "waits", env={"OMP_NUM_THREADS": "2"})
    assert total(run, "count", "barrier") == run.truth["barrier_count"]
    assert total(run, "count", "critical", "contention") == run.truth["critical_count"]
    assert total(run, "count", "parallel", "tail_called") == 10
    assert total(run, "wait", "barrier") == pytest.approx(run.truth["barrier_wait"], rel=0.1)
    assert share_under_main(run) >= 0.97


@only_arm64
def test_posix_locks(sonde):
    run = record(sonde, compiled(sonde, "one_mutex.c", SIGNED), options=["--locks"])
    (row,) = [row for row in run.rows("locks") if row["function"] == "main"]
    assert (row["call"], row["count"]) == ("pthread_mutex_lock", 1)
    assert row["wait"] == pytest.approx(run.truth["wait"], abs=0.05)


@only_arm64
def test_mpi(sonde):
    system = ROOT / "build-cross" / PORT / "root/usr"
    flags = f"-w {SIGNED} -I{system}/include/{TRIPLE}/mpich -Wl,--allow-shlib-undefined"
    program = compiled(sonde, "mpi_points.c", f"{flags} {system}/lib/{TRIPLE}/libmpich.so.12")
    words = [FOREIGN, "record", "--trace", "-o", "run", program]
    done = emulate(sonde, "sh", "-c", 'mpiexec.mpich -n 2 "$@" </dev/null', "sh", *words)
    assert done.returncode == 0, done.stderr
    assert_counted(sonde.open("run", done))


@pytest.mark.parametrize("source, mode", [case for case in CASES if case[0] != "processor.c"])
def test_unharmed_and_measured(sonde, source, mode):
    if "shell" in mode:
        pytest.skip("the shell here is for another processor")
    if (
        mode in ("execs_often", "on_the_stack_that_the_kernel_names")
        and "SONDE_WITHOUT_QEMU" not in os.environ
    ):
        pytest.skip("QEMU starts programs too slowly, and puts their data beside their stack")
    if mode == "races_for_descriptors" and "SONDE_WITHOUT_QEMU" not in os.environ:
        pytest.skip("QEMU refuses the thread in which the agent keeps its descriptors apart")
    program = compiled(sonde, source)
    if emulate(sonde, "timeout", "-sKILL", "3", program, mode).returncode:
        pytest.skip("it does not work on this processor or under QEMU, even without Sonde")
    run = record(sonde, program, mode)
    assert run.total("work") == run.about_scattered(run.truth["work"])
