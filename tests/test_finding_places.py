"""Findings name the right place in programs that are written as people write them."""
import os
import platform
import re
import shlex
import subprocess

import pytest

from harness import PROGRAMS, need, need_two_processors
from mpi import Mpi

TEAM = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="reads x86-64's instructions")


@pytest.fixture(autouse=True)
def two_processors(with_inlining):
    need_two_processors()


def marked_line(source, mode):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"// here: {mode}"))
    return source, number


def time_of_other_programs():
    with open("/proc/stat") as machine:
        busy = sum(map(int, machine.readline().split()[1:4])) / 100
    return busy - os.times().children_user - os.times().children_system


def place(finding):
    return os.path.basename(finding["file"]), finding["line"]


def of_kind(run, kind):
    return [row for row in run.rows("findings") if row["kind"] == kind]


def found(run, kind):
    assert kind in [row["kind"] for row in run.rows("findings")[:3]], run.text("findings")
    return of_kind(run, kind)[0]


@pytest.mark.parametrize(
    "mode, kind, options",
    [
        ("hold", "contention", ["--locks"]),
        ("hold", "contention", ["--blocked"]),
        ("shard", "imbalance", []),
        ("gather", "allocator", []),
        ("nap", "blocking", ["--blocked"]),
        ("wave", "libm", []),
        pytest.param("count", "contention", [], marks=on_x86),
        pytest.param("bucket", "division", [], marks=on_x86),
    ],
)
def test_the_programs_own_line_is_named(sonde, build, mode, kind, options):
    program = build("everyday.cpp")
    finding = found(sonde.record(program, mode, options=options), kind)
    assert finding["function"].startswith(mode)
    assert place(finding) == marked_line("everyday.cpp", mode)
    repaired = sonde.record(program, mode, "repaired", options=options)
    # A holder that loses its processor keeps the other thread waiting for a turn or two.
    noise = 0.2 * finding["gain"] if mode == "hold" else 0
    assert all(row["gain"] < noise for row in of_kind(repaired, kind))


@pytest.mark.parametrize("mode", ["tally", "hold"])
def test_a_contended_mutex_is_noticed_without_an_option(sonde, build, mode):
    program = build("everyday.cpp")
    for _ in range(4):
        before = time_of_other_programs()
        run = sonde.record(program, mode)
        is_quiet = time_of_other_programs() - before < 0.1
        rows = [row for row in run.rows("findings")[:3] if "lock" in row["evidence"]]
        if rows or is_quiet:
            break
    else:
        pytest.skip("the machine is so busy that the threads had to take turns anyway")
    assert rows and rows[0]["function"].startswith(mode), run.text("findings")


def test_libraries_that_are_linked_in_are_not_the_programs(sonde, build):
    sonde.require_sampler("any", "external")
    program = build("everyday.cpp", "-static")
    for mode, kind in ("wave", "libm"), ("gather", "allocator"):
        assert place(found(sonde.record(program, mode), kind)) == marked_line("everyday.cpp", mode)


@pytest.mark.parametrize("debug", ["-g", pytest.param("-g0", marks=on_x86)])
def test_a_build_without_optimization_is_one_finding(sonde, build, debug):
    run = sonde.record(build("everyday.cpp", "-O0", debug), "gather", "repaired")
    assert found(run, "unoptimized")["function"].startswith("gather")
    assert len(of_kind(run, "unoptimized")) == 1


@on_x86
def test_frame_pointers_are_no_lack_of_optimization(sonde, build):
    program = build("everyday.cpp", "-g0", "-fno-omit-frame-pointer")
    assert not of_kind(sonde.record(program, "gather", "repaired"), "unoptimized")


def test_a_heap_that_grows_hands_nothing_back(sonde, build):
    assert not of_kind(sonde.record(build("everyday.cpp"), "grow"), "page_faults")


def test_a_wait_for_the_processor_is_no_sleep(sonde, build):
    pinned = [need("taskset"), "-c", str(min(os.sched_getaffinity(0)))]
    program = build("everyday.cpp")
    with subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            sleeping, working = (
                sonde.record(*pinned, program, "nap", *words) for words in ([], ["repaired"])
            )
        finally:
            rival.kill()
    assert working.summary["wall"] > 1.5 * working.summary["cpu"]
    assert not of_kind(working, "blocking")
    assert found(sleeping, "blocking")["gain"] < sleeping.summary["wall"] - working.summary["cpu"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_places_in_openmp(sonde, build, compiler):
    def record(mode):
        return sonde.record(build("omp_everyday.c", "-fopenmp", compiler=compiler), mode, env=TEAM)

    assert place(found(record("serial"), "serial")) == marked_line("omp_everyday.c", "serial")
    both = record("both")
    assert found(both, "contention")["function"] == "guarded"
    assert "uneven" in [row["function"] for row in of_kind(both, "imbalance")]
    assert found(record("chunks"), "small_tasks")["function"].startswith("chunks")
    assert [row["function"] for row in of_kind(record("tasks"), "small_tasks")] == ["tasks"]


@pytest.fixture
def ranks(sonde):
    mpi = Mpi(sonde, "mpich")
    mpi.host_options = ["-bind-to", "hwthread"]
    return lambda mode: mpi.record(mpi.build("mpi_everyday.c"), mode)


@pytest.mark.parametrize("mode", ["put", "total"])
def test_tiny_messages_answer_for_the_waits_at_their_other_end(ranks, mode):
    run = ranks(mode)
    assert found(run, "tiny_messages")["function"] == mode
    assert not any(" of get," in row["evidence"] for row in run.rows("findings"))
    assert not any(" of total," in row["evidence"] for row in run.rows("findings"))


def test_a_late_sender_is_named_with_or_without_a_summary(sonde, ranks):
    run = ranks("produce")
    assert found(run, "late_sender")["function"] == "produce"
    assert sonde.run("analyze", run.name).returncode == 0
    overview = run.text()
    assert "imbalance in produce at mpi_everyday.c" in overview
    assert "'sonde report findings' reads every sample" in overview


def test_a_rank_that_works_on_while_the_other_sleeps_in_finalize(ranks):
    first = ranks("alone").rows("findings")[:3]  # MPI_Finalize may add a wait of its own
    assert ("imbalance", "produce") in [(row["kind"], row["function"]) for row in first]


def test_a_summary_keeps_each_threads_share(sonde, build):
    run = sonde.record(build("everyday.cpp"), "shard")
    raw = run.text()
    assert sonde.run("analyze", run.name).returncode == 0
    assert "imbalance in shard" in raw and run.text() == raw


def test_the_command_for_more_keeps_the_filter(sonde, build):
    run = sonde.record(build("everyday.cpp"), "wave")
    (command, *_) = re.findall(r"More: sonde (report callers .*)", run.text("--thread", "0"))
    assert command.endswith(f"{run.name} --thread 0")
    assert sonde.run(*shlex.split(command)).returncode == 0
