"""Times agree with the clocks that programs read themselves."""
import re
import shutil

import pytest

from format_reader import DataFile
from harness import PROGRAMS, SETUPS, need


@pytest.mark.parametrize("setup", SETUPS)
def test_kernel_time_lands_on_its_callers(sonde, build, setup):
    run = sonde.record(build("off_cpu.c"), setup=setup)
    # On a busy machine the loop that reads its clock is switched between ticks, and gets few
    # samples. One on either edge then stands for much more than the slowest kernel's tick.
    heaviest = max(DataFile(path).heaviest for path in run.path.glob("data/*")) / 1e9
    edges = 2 * heaviest if heaviest > 0.0125 else 0
    for function in ("compute", "in_kernel_read", "in_kernel_faults"):
        seconds = run.truth[function]
        assert run.total(function) == run.about(seconds, 0.12 + edges / seconds), function
    assert run.total("<unsampled>") < 0.03 * run.summary["cpu"] + edges
    assert run.total("in_kernel_read", "kernel.total") > 0.9 * run.total("in_kernel_read")
    assert run.total("compute", "kernel.total") < 0.2 * run.total("compute")
    assert run.total("blocked_sleep") < 0.1 * run.truth["blocked_sleep"]


@pytest.mark.parametrize("setup", SETUPS)
def test_threads_shorter_than_a_period(sonde, build, setup):
    run = sonde.record(build("short_threads.c"), "1000", "800", setup=setup)
    assert run.summary["threads"] == 2001
    for function, seconds in run.truth.items():
        assert run.total(function) == run.about_scattered(seconds, rel=0.15), function
    workers = [row["cpu.total"] for row in run.rows("threads")[1:]]
    assert min(workers) >= 0.0004, "each has its own clock's time, sampled or not"
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.03)
    assert run.summary["estimated_cpu"] > 0


@pytest.mark.parametrize("setup", ["user-sigtrap", "user-perf"])
def test_work_in_step_with_the_rate(sonde, build, setup):
    run = sonde.record(build("in_step.c"), setup=setup, rate=1000)
    assert run.total("quarter") == run.about_scattered(0.25 * run.total("main"))


@pytest.mark.parametrize("setup", ["any-sigtrap", "user-perf"])
def test_the_cost_of_deep_stacks_is_not_the_programs(sonde, build, setup):
    run = sonde.record(build("depths.c"), setup=setup, rate=10000)
    assert run.total("deep") == pytest.approx(run.total("shallow"), rel=0.25)
    assert run.summary["skipped_samples"] > 0
    assert 0 < run.total("<sonde>") < 0.13 * run.total("deep") + 0.1 * run.total("shallow")


def test_a_repeated_stack_takes_few_bytes(sonde, build):
    run = sonde.record(build("fixed_work.c"), setup="any-sigtrap", rate=10000)
    assert run.size / run.summary["samples"] <= 16


@pytest.mark.parametrize("setup", ["user-perf", "user-timer"])
def test_a_low_rate(sonde, build, setup):
    run = sonde.record(build("fixed_work.c"), setup=setup, rate=40)
    assert run.summary["samples"] == pytest.approx(40 * run.summary["cpu"], rel=0.15, abs=4)
    assert run.total("descend") == run.about(run.summary["cpu"])


def test_too_high_a_rate_is_lowered_and_said(sonde, build):
    run = sonde.record(build("processes.c"), "work", rate=5000000)
    assert "more than this machine allows" in run.done.stderr
    assert "lowered" in run.warnings
    assert run.summary["requested_rate"] == 5000000
    assert run.total("work") + run.total("<sonde>") == run.about(run.truth["work"])


def test_lammps_agrees_with_its_own_table(sonde):
    shutil.copy(PROGRAMS / "lammps_melt.in", sonde.directory)
    run = sonde.record(
        need("lmp"),
        "-in",
        "lammps_melt.in",
        "-log",
        "none",
        env={
            "OMP_NUM_THREADS": "1",
            "OMPI_MCA_btl": "self",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_ess_singleton_isolated": "1",
        },
    )
    pair = float(re.search(r"^Pair +\| (\S+)", run.done.stdout, re.M)[1])
    # Its table is in wall time, so on a busy machine its own CPU share converts it.
    on_cpu = float(re.search(r"([\d.]+)% CPU use", run.done.stdout)[1]) / 100
    assert run.total("LAMMPS_NS::PairLJCut::compute(int, int)") == run.about(
        pair * on_cpu, rel=0.05
    )
    assert run.summary["complete_stacks"] >= 0.995


def test_processes_shorter_than_a_period(sonde, build):
    run = sonde.record(build("processes.c"), "forks_brief_children")
    assert run.total("brief_work") == run.about_scattered(run.truth["brief_work"], rel=0.15)


@pytest.mark.parametrize("setup", ["any-sigtrap", "user-perf", "denied-auto"])
def test_time_that_cannot_be_placed_is_not_guessed(sonde, build, setup):
    run = sonde.record(build("signals.c"), "blocks_by_system_call", setup=setup)
    assert run.total("<unsampled>") >= 0.9 * run.truth["work"]
    assert run.summary["lost_samples"] > 0 and "blocked" in run.warnings
    assert "too short" not in run.warnings
