"""Programs check that they were left alone, and are measured all the same."""
import shutil
import signal
import subprocess

import pytest

from harness import SETUPS, need

MODES = {
    "signals.c": [
        "own_handlers",
        "ignores_all",
        "blocks_all",
        "execs_while_blocked",
        "vfork_child_resets",
        "short_sleeps",
        "wants_eintr",
        "keeps_errno",
        "small_alternate_stack",
        "large_alternate_stack",
    ],
    "processes.c": [
        "forks",
        "vforks",
        "spawns",
        "uses_shell",
        "uses_shell_with_no_environment",
        "execs",
        "fails_exec",
        "execs_often",
    ],
    "resources.c": [
        "closes_descriptors",
        "uses_all_descriptors",
        "races_for_descriptors",
        "many_threads",
        "small_stack",
        "c11_thread",
    ],
}
CASES = [(source, mode) for source, modes in MODES.items() for mode in modes]


@pytest.mark.parametrize("source, mode", CASES)
def test_the_check_passes_without_sonde(sonde, build, source, mode):
    assert sonde.run(mode, program=build(source)).returncode == 0


@pytest.mark.parametrize("setup", ["root-sigtrap", "user-sigtrap", "user-perf", "denied-auto"])
@pytest.mark.parametrize("source, mode", CASES)
def test_unharmed_and_measured(sonde, build, source, mode, setup):
    run = sonde.record(build(source), mode, setup=setup, rate=5000, options=["-q"])
    assert run.done.stderr == ""
    assert run.total("work") == run.about(run.truth["work"], rel=0.12)
    assert run.summary["complete_stacks"] >= 0.99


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
    unshare = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("user namespaces are not allowed here")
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


def test_a_small_file_size_limit_ends_only_the_recording(sonde, build):
    run = sonde.record("sh", "-c", f"ulimit -f 4; exec {build('fixed_work.c')}", rate=5000)
    assert "seconds" in run.truth
    assert "ends" in run.warnings and "File too large" in run.warnings


def test_a_filter_that_kills_for_perf_events(sonde, build):
    run = sonde.record(build("processes.c"), "work", setup="killed-auto")
    assert run.summary["sampler"] == "timer"


def test_a_program_built_for_gprof(sonde, build):
    run = sonde.record(build("processes.c", "-pg"), "work")
    assert run.total("work") == run.about(run.truth["work"])
    assert (sonde.directory / "gmon.out").exists()


def test_the_users_own_preload_stays(sonde, build):
    library = build("plugin.c", "-shared", "-fPIC", "-DAT_LOAD", name="libearly.so")
    run = sonde.record("env", f"LD_PRELOAD={library}", build("processes.c"), "work")
    assert run.total("plugin") == run.about(run.truth["plugin"])


def test_sonde_installed_under_an_odd_path(sonde, build, prefix):
    sonde.path = shutil.copytree(prefix, sonde.directory / "a b:$c") / "bin/sonde"
    run = sonde.record(build("stacks.c"), "20000000", env={"TMPDIR": str(sonde.directory)})
    assert run.total("via_bare_assembly") == run.about(run.truth["via_bare_assembly"])


def test_the_agent_needs_only_libc(prefix):
    headers = subprocess.check_output(
        ["objdump", "-p", prefix / "lib/sonde/libsonde-agent.so"], text=True
    )
    needed = {line.split()[1] for line in headers.splitlines() if "NEEDED" in line}
    assert needed - {"libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


def test_a_program_under_a_debugger(sonde, build):
    program = build("processes.c")
    run = sonde.record(need("gdb"), "-nx", "-batch", "-ex", "run", "--args", program, "work")
    if "ptrace" in run.done.stderr:
        pytest.skip("ptrace is not allowed here")
    assert "exited normally" in run.done.stdout
    assert run.total("work") == run.about(run.truth["work"])
