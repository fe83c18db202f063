"""Programs under seccomp filters, their own or inherited, run as they would have."""
import pytest

from harness import MECHANISMS

WITHDRAWN = "installed a seccomp filter that forbids system calls"
FORBIDDING = [
    "kills",
    "traps",
    "fails_calls",
    "feigns_success",
    "strict",
    "kills_for_an_argument",
    "keeps_its_signals",
    "confines_all_threads",
    "forbids_returns",
    "each_thread_confines_itself",
]
OTHERS = ["harmless", "forbids_perf", "confines_children", "confines_vfork_child"]
SYS_FALLOCATE, SYS_REBOOT = 285, 169


@pytest.mark.parametrize("mode", FORBIDDING + OTHERS)
def test_the_check_passes_without_sonde(sonde, build, mode):
    assert sonde.run(mode, program=build("sandbox.c")).returncode == 0


@pytest.mark.parametrize("setup", MECHANISMS)
@pytest.mark.parametrize("mode", FORBIDDING)
def test_the_agent_withdraws_and_says_so(sonde, build, mode, setup):
    run = sonde.record(build("sandbox.c"), mode, setup=setup, rate=5000)
    assert WITHDRAWN in run.done.stderr and WITHDRAWN in run.warnings
    assert run.total("work") == run.about(run.truth["work"], rel=0.12)


@pytest.mark.parametrize("setup", MECHANISMS)
def test_a_harmless_filter_changes_nothing(sonde, build, setup):
    run = sonde.record_unharmed(build("sandbox.c"), "harmless", setup=setup)
    assert "seccomp" not in run.warnings


@pytest.mark.parametrize("setup", MECHANISMS)
def test_the_timer_takes_over_in_children_too(sonde, build, setup):
    run = sonde.record_unharmed(build("sandbox.c"), "forbids_perf", setup=setup)
    assert "forbids perf events" in run.warnings or setup == "denied-auto"


@pytest.mark.parametrize("setup", MECHANISMS)
def test_children_start_without_the_agent(sonde, build, setup):
    run = sonde.record(build("sandbox.c"), "confines_children", setup=setup, rate=5000)
    assert run.done.stdout.count("truth work") == 3 and "ld.so" not in run.done.stderr
    assert run.summary["processes"] == 1 and WITHDRAWN in run.warnings


@pytest.mark.parametrize("setup", MECHANISMS)
def test_the_filter_of_a_vfork_child_is_not_its_parents(sonde, build, setup):
    run = sonde.record_unharmed(build("sandbox.c"), "confines_vfork_child", setup=setup)
    assert "seccomp" in run.warnings


def test_a_process_that_is_left_out_is_safe_too(sonde, build):
    sonde.record(build("sandbox.c"), "confines_children", options=["--only", "other"])
    sonde.record(build("sandbox.c"), "keeps_its_signals", options=["--only", "other"])


@pytest.mark.parametrize(
    "mode, setup", [("kills_for_each", "user-perf"), ("fails_each", "any-auto")]
)
def test_no_call_of_the_agents_is_overlooked(sonde, build, mode, setup):
    """If this fails, the call that it names is missing from src/agent/own_calls.c."""
    fatal = sonde.run(mode, program=build("sandbox.c"), user=setup.split("-")[0]).stdout.split()
    assert 0 < len(fatal) < 30
    run = sonde.record(build("sandbox.c"), mode, setup=setup, rate=5000, options=["-q"])
    assert set(run.done.stdout.split()) - set(fatal) == set()


def test_an_inherited_filter_that_kills_for_perf_events(sonde, build):
    run = sonde.record(build("processes.c"), "work", setup="killed-auto")
    assert run.summary["sampler"] == "timer"


@pytest.mark.parametrize("call, is_measured", [(SYS_FALLOCATE, False), (SYS_REBOOT, True)])
def test_an_inherited_filter_that_kills_for_another_call(sonde, build, call, is_measured):
    command = [sonde.path, "record", build("processes.c"), "work"]
    done = sonde.run(str(call), *command, program=build("deny_call.c"))
    assert done.returncode == 0 and "truth work" in done.stdout
    assert ("seccomp" not in done.stderr, "samples" in done.stderr) == (is_measured, is_measured)
