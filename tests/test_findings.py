"""A planted fault is among the first three findings, and its repaired twin does not have it."""
import os
import shlex

import pytest

from harness import need, need_two_processors
from mpi import Mpi

# Beside other work, the scheduler would leave two threads or ranks on one processor for a while.
TEAM = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
WAITING = {"imbalance", "contention", "blocking", "late_sender", "late_receiver", "serial"}
# Where each is found, and whether the repair removes its whole cost.
FAULTS = {
    "imbalance": ("share", True),
    "serial": ("share", True),
    "contention": ("share", True),
    "small_regions": ("small_regions", False),
    "small_tasks": ("small_tasks", False),
    "scalar_loop": ("scale_one_by_one", False),
    "division": ("divide_by", False),
    "libm": ("scale_by_exponential", False),
    "page_faults": ("touch", True),
    "allocator": ("allocator", True),
    "tiny_io": ("tiny_io", False),
    "blocking": ("blocking", True),
}


@pytest.fixture
def planted(sonde, build, with_inlining):
    need_two_processors()
    return lambda *flags, **options: build("planted.c", "-fopenmp", "-lm", *flags, **options)


def undisturbed(record, *arguments, **options):
    """Waiting for a processor is a fault of its own, which would blur the planted one. So this is
    the first of a few recordings with little of that, or else the one with the least."""
    runs = []
    while len(runs) < 5 and all(run.truth["queued"] > 0.1 * run.truth["wall"] for run in runs):
        runs.append(record(*arguments, **options))
    return min(runs, key=lambda run: run.truth["queued"] / run.truth["wall"])


def found(run, kind):
    rows = [row for row in run.rows("findings")[:3] if row["kind"] == kind]
    assert rows, run.text("findings")
    return rows[0]


def lacks(run, kind):
    """On a busy machine threads wait for the one that lost its processor, in any program."""
    noise = 0.15 * run.summary["wall"] if kind in WAITING else -1
    return all(row["kind"] != kind or (row["gain"] or 0) <= noise for row in run.rows("findings"))


def assert_found_and_repaired(faulty, repaired, kind, function, is_whole):
    finding = found(faulty, kind)
    assert (finding["function"] or "").startswith(function)
    assert finding["line"] and finding["file"].endswith((".c", ".h"))
    assert any(map(str.isdigit, finding["evidence"])) and finding["advice"].endswith(".")
    more = faulty.sonde.run(*shlex.split(finding["command"])[1:], faulty.name)
    assert more.returncode == 0 and more.stdout, more.stderr
    assert lacks(repaired, kind), repaired.text("findings")
    if is_whole:
        gained = faulty.truth["wall"] - repaired.truth["wall"]
        assert finding["gain"] == pytest.approx(gained, rel=0.25)


@pytest.mark.parametrize("setup", ["root-auto", "user-auto"])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_and_its_repair(sonde, planted, kind, setup):
    options = ["--blocked"] if kind == "blocking" else []
    runs = [
        undisturbed(sonde.record, planted(), kind, *words, setup=setup, options=options, env=TEAM)
        for words in ([], ["repaired"])
    ]
    assert_found_and_repaired(*runs, kind, *FAULTS[kind])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_code_without_optimization(sonde, planted, compiler):
    runs = [
        sonde.record(planted(level, compiler=compiler), "unoptimized") for level in ("-O0", "-O2")
    ]
    assert_found_and_repaired(*runs, "unoptimized", "", False)


@pytest.mark.parametrize(
    "kind, threads, count", [("pinning", "2", 1), ("oversubscription", "6", 2)]
)
def test_more_threads_than_processors(sonde, planted, kind, threads, count):
    def record(threads, count):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        words = need("taskset"), "-c", allowed, planted(), "placement"
        return sonde.record(*words, env={"OMP_NUM_THREADS": threads})

    assert f"{threads} busy threads" in found(record(threads, count), kind)["evidence"]
    assert lacks(record("2", 2), kind)


@pytest.mark.parametrize("kind", ["imbalance", "late_sender", "late_receiver", "tiny_messages"])
def test_a_fault_among_ranks(sonde, kind):
    need_two_processors()
    mpi = Mpi(sonde, "mpich")
    program = mpi.build("mpi_planted.c")
    runs = [
        undisturbed(mpi.record, program, kind, *words, options=["--trace"])
        for words in ([], ["repaired"])
    ]
    assert_found_and_repaired(*runs, kind, "chatter" if kind == "tiny_messages" else "share", True)


def test_a_slow_host(sonde):
    need_two_processors()
    mpi = Mpi(sonde, "openmpi").on_two_hosts()
    program = mpi.build("mpi_planted.c")
    slow, even = (
        undisturbed(mpi.record, program, "slow_host", *words) for words in ([], ["repaired"])
    )
    assert "on beta" in found(slow, "slow_host")["evidence"]
    assert lacks(even, "slow_host")


def test_data_that_cannot_be_trusted(sonde, build):
    program = build("resources.c")
    assert found(sonde.record(program, "work", rate=100), "thin_data")["gain"] is None
    assert (
        "partial" in found(sonde.record(program, "coroutine", rate=4000), "broken_data")["evidence"]
    )
    assert sonde.record(program, "work", rate=4000).rows("findings") == []


def test_the_workloads_name_their_faults(sonde, build, with_inlining):
    def named(run):
        return {(row["kind"], row["function"]) for row in run.rows("findings")[:3]}

    waits = sonde.record(build("omp_sync.c", "-fopenmp"), "waits", env=TEAM)
    assert named(waits) >= {("imbalance", "uneven_work"), ("contention", "guarded_work")}
    assert ("page_faults", "in_kernel_faults") in named(sonde.record(build("off_cpu.c")))
    steady = sonde.record(build("fixed_work.c"), options=["--blocked"])
    assert not WAITING & {kind for kind, _ in named(steady)}


def test_the_overview_has_the_first_findings(sonde, planted):
    run = sonde.record(planted(), "libm")
    text = " ".join(run.text().split())
    finding = found(run, "libm")
    assert f"libm in scale_by_exponential at planted.c:{finding['line']}: up to" in text
    assert f"More: {finding['command']} {run.name}" in text
    assert text.index(finding["advice"]) < text.index("cpu.self")


@pytest.mark.parametrize("option", [["--stats"], ["--by", "rank"], ["--baseline", "x"]])
def test_options_that_mean_nothing_here(sonde, option):
    done = sonde.run("report", "findings", *option)
    assert done.returncode == 2 and "'findings'" in done.stderr
