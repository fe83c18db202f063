"""Times agree with the clocks that programs read themselves."""
import os
import re
import shutil

import pytest

from harness import PROGRAMS, SETUPS, need
from trials import (
    HIGH_RATE,
    PERF_SETUPS,
    assert_truths_hold,
    each_agent_setup,
    each_setup,
    heaviest_sample,
    less_our_share,
    unshare,
)


@pytest.mark.parametrize("setup", SETUPS)
def test_kernel_time_lands_on_its_callers(sonde, build, setup):
    run = sonde.record(build("off_cpu.c"), setup=setup)
    # On a busy machine the loop that reads its clock is switched between ticks, and gets few
    # samples. One on either edge then stands for much more than the slowest kernel's tick.
    heaviest = heaviest_sample(run)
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


@each_agent_setup
def test_work_in_step_with_the_rate(sonde, build, setup):
    run = sonde.record(build("in_step.c"), setup=setup, rate=1000)
    assert run.total("main") == run.about(run.truth["main"])
    # The work is in step with the scheduler's tick too, which cannot be varied. So the shares hold
    # only for what a perf event places, and without privilege that is the time in user mode.
    if setup in PERF_SETUPS:
        quarter, whole = (
            run.total(name) - run.total(name, "kernel.total") for name in ("quarter", "main")
        )
        assert quarter == run.about_scattered(0.25 * whole)


@pytest.mark.parametrize("setup", PERF_SETUPS)
def test_the_cost_of_deep_stacks_is_not_the_programs(sonde, build, setup):
    run = sonde.record(build("depths.c"), setup=setup, rate=10000)
    # The program's clock counts Sonde's time too, most of which goes to the deep stacks.
    left_out = run.truth["deep"] - run.total("deep")
    assert run.total("<sonde>") / 2 < left_out < 0.2 * run.truth["deep"]
    assert run.total("shallow") == run.about(run.truth["shallow"], rel=0.15)
    assert run.summary["skipped_samples"] > 0
    assert 0 < run.total("<sonde>") < 0.13 * run.total("deep") + 0.1 * run.total("shallow")


@pytest.mark.parametrize("setup", [setup for setup in SETUPS if setup not in PERF_SETUPS])
def test_deep_stacks_keep_their_share_under_the_timer(sonde, build, setup):
    run = sonde.record(build("depths.c"), setup=setup, rate=10000)
    for name, seconds in run.truth.items():
        assert run.total(name) == run.about(seconds, rel=0.2), name


@each_setup
@pytest.mark.parametrize("pattern", ["direct", "mutual"])
def test_recursion_counts_once(sonde, build, pattern, setup):
    run = sonde.record(build("recursion.c"), pattern, "40", "4", setup=setup, rate=HIGH_RATE)
    assert_truths_hold(run)
    for view in ("functions", "lines", "modules", "tree --bottom-up", "callers --function ping"):
        assert max(row["cpu.total"] for row in run.rows(*view.split())) <= run.summary["cpu"], view


@each_agent_setup
def test_half_the_time_in_read_at_a_high_rate(sonde, build, setup):
    assert_truths_hold(sonde.record(build("gaps.c"), "half_in_read", setup=setup, rate=HIGH_RATE))


@each_agent_setup
def test_two_thousand_threads_at_a_high_rate(sonde, build, setup):
    run = sonde.record(build("short_threads.c"), "1000", "1000", setup=setup, rate=HIGH_RATE)
    assert run.summary["threads"] == 2001
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.03)
    # The program's clock includes the setting of a new period, which is much of so short a life.
    placed, truth = sum(map(run.total, run.truth)), sum(run.truth.values())
    elsewhere = run.total("<sonde>")
    if "timer" in run.summary["sampler"]:  # on a busy machine such threads run between its ticks
        elsewhere += run.total("<unsampled>")
    assert placed == run.about_scattered(min(max(placed, truth - elsewhere), truth), rel=0.08)
    assert all(map(run.total, run.truth))


def assert_workers_have_their_own_time(run):
    workers = [row for row in run.rows("threads") if row["name"] == "worker"]
    most_stolen = 0
    if run.summary["sampler"] == "external":  # its times include what a hypervisor takes away
        most_stolen = max(run.summary["cpu"] - run.summary["rusage_cpu"], 0)
    for row, seconds in zip(workers, run.truth.values(), strict=True):
        stolen = min(max(row["cpu.total"] - seconds, 0), most_stolen)
        assert row["cpu.total"] - stolen == pytest.approx(seconds, rel=0.05, abs=0.005)
    assert run.total("toil") == less_our_share(run, sum(run.truth.values()))
    return workers


@each_setup
def test_sixteen_threads_of_one_name_on_two_cores(sonde, build, setup):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    command = [need("taskset"), "-c", cores, build("crowd.c"), "together", "16", "0.08"]
    run = sonde.record(*command, setup=setup, rate=HIGH_RATE)
    assert len({row["tid"] for row in assert_workers_have_their_own_time(run)}) == 16
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.03)


@each_setup
def test_a_reused_thread_id(sonde, build, setup):
    if not os.path.exists("/proc/sys/kernel/ns_last_pid"):
        pytest.skip("this kernel cannot be told which ID to give next")
    words = unshare(sonde, setup, "--pid", "--fork", "--mount-proc")
    command = [build("crowd.c"), "reusing", "3", "0.06"]
    if "external" in setup:  # it sees the IDs of its own namespace
        run = record_under(sonde, setup, words, "-F", str(HIGH_RATE), *command)
    else:
        run = sonde.record(*words, *command, setup=setup, rate=HIGH_RATE)
    workers = assert_workers_have_their_own_time(run)
    assert len({row["tid"] for row in workers}) == 1
    assert len({row["thread"] for row in workers}) == 3


def record_under(sonde, setup, words, *arguments):
    """Records with `words` in front of Sonde itself."""
    user, sampler = setup.split("-")
    sonde.require_sampler(user, sampler)
    command = [*words[1:], sonde.path, "record", "-o", "run", "--sampler", sampler, *arguments]
    done = sonde.run(*command, program=words[0], user=user)
    assert done.returncode == 0, done.stderr
    return sonde.open("run", done)


@pytest.mark.parametrize("setup", PERF_SETUPS)
def test_a_rate_above_the_kernels_limit(sonde, build, setup):
    """The limit is a file mounted over the real one, in a namespace of this test's own."""
    (sonde.directory / "limit").write_text("1000\n")
    commands = 'mount --bind limit /proc/sys/kernel/perf_event_max_sample_rate && exec "$@"'
    words = [*unshare(sonde, setup, "--mount"), "sh", "-c", commands, "sh"]
    run = record_under(sonde, setup, words, "-F", "5000", build("processes.c"), "work")
    assert "sampling at 500" in run.done.stderr and "from 5000 to 500" in run.warnings
    assert run.summary["rate"] < 1000
    assert_truths_hold(run)


@pytest.mark.parametrize("setup", PERF_SETUPS)
def test_an_event_that_never_fires(sonde, build, setup):
    words = [build("silence_perf.c")]
    run = record_under(sonde, setup, words, "-F", str(HIGH_RATE), build("gaps.c"), "long_work")
    assert run.summary["cpu"] == pytest.approx(run.truth["work"], rel=0.1)
    if setup == "root-sigtrap":  # no timer runs beside an event that sees the kernel
        assert "never fired; record with --sampler timer" in run.warnings
    else:
        assert "by the timer" in run.done.stderr
        assert run.total("work") > 0.75 * run.truth["work"]


@pytest.mark.parametrize("setup", PERF_SETUPS)
def test_the_time_of_a_throttled_event_is_not_guessed(sonde, build, setup):
    run = sonde.record(build("gaps.c"), "throttled", setup=setup, rate=HIGH_RATE)
    assert run.total("work") == less_our_share(run, run.truth["work"])
    assert run.total("<unsampled>") + run.total("unseen") == run.about(run.truth["unseen"], 0.2)
    assert "throttled" in run.warnings


@pytest.mark.parametrize("setup", PERF_SETUPS)
def test_a_system_call_that_outlasts_the_ring(sonde, build, setup):
    """The ring holds 512 periods, which at this rate are 26 ms."""
    run = sonde.record(build("gaps.c"), "long_call", setup=setup, rate=20000)
    assert run.total("populate", "kernel.total") == run.about(run.truth["populate"], rel=0.2)


@pytest.mark.parametrize("setup", PERF_SETUPS)
def test_what_overflows_the_ring_is_counted(sonde, build, setup):
    run = sonde.record(build("gaps.c"), "held_back", setup=setup, rate=HIGH_RATE)
    assert run.summary["lost_samples"] == pytest.approx(HIGH_RATE * run.truth["unseen"], rel=0.2)
    assert run.total("work") == less_our_share(run, run.truth["work"])
    assert "were lost" in run.warnings


def test_a_repeated_stack_takes_few_bytes(sonde, build):
    run = sonde.record(build("fixed_work.c"), setup="any-sigtrap", rate=10000)
    assert run.size / run.summary["samples"] <= 16


@pytest.mark.parametrize("setup", ["user-perf", "user-timer"])
def test_a_low_rate(sonde, build, setup):
    run = sonde.record(build("fixed_work.c"), setup=setup, rate=40)
    assert run.summary["samples"] == pytest.approx(40 * run.summary["cpu"], rel=0.15, abs=4)
    assert run.total("descend") == run.about(run.summary["cpu"])


@each_setup
def test_too_high_a_rate_is_lowered_and_said(sonde, build, setup):
    run = sonde.record(build("gaps.c"), "held_by_the_host", setup=setup, rate=5000000)
    assert "more than this machine allows" in run.done.stderr
    assert "lowered" in run.warnings
    assert run.summary["requested_rate"] == 5000000
    found = run.total("watchful") + run.total("<sonde>")
    # The two clocks differ by the time for which the host held the processor, with no samples.
    nearest_truth = min(max(found, run.truth["running"]), run.truth["watchful"])
    assert found == run.about(nearest_truth)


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
