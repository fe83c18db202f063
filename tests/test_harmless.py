"""Programs check that they were left alone, and are measured all the same."""
import os
import re
import shutil
import signal

import pytest

from harness import MECHANISMS, SAMPLERS, SETUPS, need, own_mounts

MODES = {
    "signals.c": [
        "own_handlers",
        "resets_all",
        "ignores_all",
        "own_timers",
        "blocks_all",
        "execs_while_blocked",
        "polls_with_empty_mask",
        "sigwait_thread",
        "signalfd_thread",
        "vfork_child_resets",
        "wants_eintr",
        "wants_restarts",
        "keeps_errno",
        "small_alternate_stack",
        "large_alternate_stack",
        "resets_through_syscall",
        "blocks_through_syscall",
    ],
    "handlers.c": [
        "deep",
        "on_the_stack_that_they_ask_for",
        "on_the_stack_that_the_kernel_names",
        "edits_its_context",
        "switches_context",
        "jumps_out",
        "restores_masks",
        "reads_handlers_back",
    ],
    "sleeps.c": ["ten_thousand", "of_every_kind", "in_semop", "until_alarms"],
    "processes.c": [
        "forks",
        "forks_with_gigabytes",
        "forks_without_handlers",
        "vforks",
        "spawns",
        "uses_shell",
        "uses_shell_with_no_environment",
        "execs",
        "fails_exec",
        "execs_often",
        "clones_and_execs_through_syscall",
        "daemonises",
    ],
    "threads.c": ["cancels", "exits_while_they_run", "five_thousand", "timer_thread"],
    "processor.c": [
        "forbids_cycle_counter",
        "checks_alignment",
        "fills_a_contexts_mask",
        "traps_while_blocked",
    ],
    "resources.c": [
        "closes_descriptors",
        "uses_all_descriptors",
        "races_for_descriptors",
        "many_threads",
        "small_stack",
        "starts_programs_on_small_stack",
        "tiny_coroutine",
        "switches_stacks",
        "c11_thread",
    ],
    "own_malloc.c": ["allocates"],
}
CASES = [(source, mode) for source, modes in MODES.items() for mode in modes]
ON_OTHER_STACKS = {"switches_context", "tiny_coroutine", "switches_stacks"}


@pytest.mark.parametrize("source, mode", CASES)
def test_the_check_passes_without_sonde(sonde, build, source, mode):
    assert sonde.run(mode, program=build(source)).returncode == 0


@pytest.mark.parametrize("setup", MECHANISMS)
@pytest.mark.parametrize("source, mode", CASES)
def test_unharmed_and_measured(sonde, build, source, mode, setup):
    run = sonde.record_unharmed(build(source), mode, setup=setup)
    if mode in ON_OTHER_STACKS:
        assert max(map(len, run.stacks())) < 4096 / 8, "more frames than the stack has words"
    elif mode == "on_the_stack_that_the_kernel_names":  # only its end runs on a coroutine
        assert {stack[0] for stack in run.stacks() if "work" in stack} == {"_start"}
    else:
        assert run.summary["complete_stacks"] >= 0.99
    assert os.listdir(sonde.directory) == [run.name]


@pytest.mark.parametrize("source, mode", CASES)
def test_unharmed_by_the_external_sampler(sonde, build, source, mode):
    sonde.record_unharmed(build(source), mode, setup="user-external")


@pytest.mark.parametrize("setup", ["root-perf", "root-timer", "user-timer", "root-external"])
@pytest.mark.parametrize("mode", ["ten_thousand", "of_every_kind"])
def test_no_sleep_is_interrupted_under_the_other_samplers(sonde, build, mode, setup):
    sonde.record_unharmed(build("sleeps.c"), mode, setup=setup)


@pytest.mark.parametrize("setup", MECHANISMS)
def test_sleeps_go_on_after_a_stop(sonde, build, setup):
    run = sonde.record(build("sleeps.c"), "while_stopped", setup=setup, rate=5000)
    assert run.truth["failures"] == 0


def test_a_stop_completes_while_threads_start(sonde, build):
    sonde.record(build("sleeps.c"), "stopped_while_starting_threads")


@pytest.mark.parametrize("setup", MECHANISMS)
def test_fortified_jumps(sonde, build, setup):
    sonde.record_unharmed(build("handlers.c", "-D_FORTIFY_SOURCE=2"), "jumps_out", setup=setup)


@pytest.mark.parametrize("setup", MECHANISMS)
@pytest.mark.parametrize("limit", ["-n 64", "-n 64 -l 64"])
def test_a_hundred_threads_under_low_limits(sonde, build, limit, setup):
    script = f"ulimit {limit}; exec {build('resources.c')} shares_last_descriptor"
    sonde.record_unharmed("bash", "-c", script, setup=setup)


@pytest.mark.parametrize(
    "mode, processes",
    [("forks", 2), ("vforks", 2), ("uses_shell", 2), ("execs", 1), ("execs_often", 1)],
)
def test_an_exec_makes_no_new_process(sonde, build, mode, processes):
    run = sonde.record(build("processes.c"), mode)
    assert run.summary["processes"] == run.summary["threads"] == processes
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.05)


def test_a_trap_of_its_own_still_kills_it(sonde, build):
    run = sonde.record(build("signals.c"), "traps", status=-signal.SIGTRAP)
    assert run.summary["signal"] == signal.SIGTRAP


@pytest.mark.parametrize("setup", SETUPS)
def test_samples_outlive_sigkill(sonde, build, setup):
    run = sonde.record(build("processes.c"), "is_killed", setup=setup, status=-signal.SIGKILL)
    assert run.total("work") == run.about(run.truth["work"])
    assert run.summary["finished"] is False


def test_a_file_system_that_cannot_be_mapped_safely(sonde, build):
    """ramfs is not among those known to overwrite in place, so data is written periodically."""
    unshare = own_mounts()
    script = """mkdir ram && mount -t ramfs none ram && cd ram &&
        "$0" doctor | grep -q periodically && "$0" record -qo whole "$1" 100 800 &&
        { "$0" record -qo killed "$2" is_killed; cp -r * ..; }"""
    done = sonde.run(
        *unshare[1:],
        "sh",
        "-c",
        script,
        sonde.path,
        build("short_threads.c"),
        build("processes.c"),
        program=unshare[0],
    )
    assert done.returncode == 0, done.stderr
    whole, killed = (sonde.open(name, done) for name in ("whole", "killed"))
    assert whole.summary["threads"] == 201
    assert whole.summary["cpu"] == pytest.approx(whole.summary["rusage_cpu"], rel=0.05)
    assert killed.total("work") == killed.about(killed.truth["work"])
    assert "damaged" not in whole.warnings + killed.warnings


@pytest.mark.parametrize("setup", MECHANISMS)
def test_a_small_file_size_limit_ends_only_the_recording(sonde, build, setup):
    script = f"ulimit -f 2; {build('processes.c')} work && exit 7"
    run = sonde.record("sh", "-c", script, setup=setup, rate=5000, status=7)
    assert "work" in run.truth
    assert "ends" in run.warnings and "File too large" in run.warnings


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("user", ["root", "user"])
def test_a_full_disk_ends_only_the_recording(sonde, build, user, sampler):
    sonde.require_sampler("user", sampler)
    unshare = own_mounts()
    if sonde.run(*unshare[1:], "true", program=unshare[0], user=user).returncode:
        pytest.skip("user namespaces are not allowed for this user")
    script = """mkdir small && mount -t tmpfs -o size=256k none small || exit
        "$0" record -qF 5000 --sampler "$1" -o small/full "$2" fills_the_disk
        status=$?; cp -r small/full .; exit $status"""
    arguments = ["sh", "-c", script, sonde.path, sampler, build("resources.c")]
    done = sonde.run(*unshare[1:], *arguments, program=unshare[0], user=user)
    assert (done.returncode, done.stderr) == (7, "")
    run = sonde.open("full", done)
    assert run.total("work") == run.about(run.truth["work"], rel=0.12)
    assert re.search(r"resources ends \d+\.\d s after its start \(No space left", run.warnings)
    assert run.summary["exit_status"] == 7


@pytest.mark.parametrize("setup", MECHANISMS)
def test_a_program_built_for_gprof(sonde, build, setup):
    sonde.record_unharmed(build("processes.c", "-pg"), "work", setup=setup)
    assert (sonde.directory / "gmon.out").exists()


def test_sonde_installed_under_an_odd_path(sonde, build, prefix):
    sonde.path = shutil.copytree(prefix, sonde.directory / "a b:$c") / "bin/sonde"
    run = sonde.record(build("stacks.c"), "20000000", env={"TMPDIR": str(sonde.directory)})
    assert run.total("via_bare_assembly") == run.about(run.truth["via_bare_assembly"])


def test_a_program_under_a_debugger(sonde, build):
    program = build("processes.c")
    run = sonde.record(need("gdb"), "-nx", "-batch", "-ex", "run", "--args", program, "work")
    if "ptrace" in run.done.stderr:
        pytest.skip("ptrace is not allowed here")
    assert "exited normally" in run.done.stdout
    assert run.total("work") == run.about(run.truth["work"])
