"""Part of a run: --delay, --duration, --paused, --toggle and sonde.h."""
import os
import signal
import subprocess

import pytest

from harness import need
from running import endless

SYS_SHMAT, SYS_SHMCTL = 30, 31
SETUPS = ["root-sigtrap", "user-auto", "denied-auto", "user-external"]


@pytest.fixture
def parts(build, prefix):
    return lambda *flags: build("parts.c", f"-I{prefix}/include", *flags)


def assert_only_work(run):
    assert run.total("work") == run.about(run.truth["work"])
    assert run.total("left_out") == run.about(0)
    assert run.summary["cpu"] == run.about(run.truth["work"], rel=0.15)
    assert run.summary["paused_cpu"] == run.about(run.truth["left_out"], rel=0.15)
    assert "unsampled" not in run.warnings and "kernel counts" not in run.warnings


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("mode", ["pauses", "resumes", "reads_before_it_resumes", "has_children"])
def test_the_program_chooses(sonde, parts, setup, mode):
    run = sonde.record(parts(), mode, setup=setup, options=["--paused"] * (mode != "pauses"))
    assert_only_work(run)
    assert "left out while paused" in run.done.stderr


@pytest.mark.parametrize("flags", [["-static"], ["-no-pie", "-fno-pie"], ["-fsanitize=address"]])
def test_the_header_in_other_builds(sonde, parts, flags):
    sonde.require_sampler("any", "external")
    run = sonde.record("sh", "-c", f"{parts(*flags)} resumes; true", options=["--paused"])
    assert run.total("work") == run.about(run.truth["work"])
    assert run.total("left_out") == run.about(0)


@pytest.mark.parametrize("mode", ["pauses", "marks"])
def test_the_header_does_nothing_without_sonde(sonde, parts, mode):
    done = sonde.run("-f", "-e", "trace=prctl", parts(), mode, program=need("strace"))
    if "ptrace" in done.stderr.lower():
        pytest.skip("ptrace is not allowed here")
    assert done.returncode == 0
    assert done.stderr.count("prctl(") == done.stderr.count("PR_GET_NAME") == 2 * (mode == "marks")


@pytest.mark.parametrize(
    "compiler, language, standard",
    [("gcc", "c", "c89"), ("clang", "c", "c11"), ("g++", "c++", "c++98"), ("musl-gcc", "c", "c99")],
)
def test_the_header_is_clean_in_every_dialect(sonde, prefix, compiler, language, standard):
    source = '#include <sonde.h>\nint main(void) { sonde_mark("x"); return 0; }\n'
    strict = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
    command = [need(compiler), f"-std={standard}", *strict, f"-I{prefix}/include", "-x", language]
    subprocess.run([*command, "-"], input=source, text=True, cwd=sonde.directory, check=True)


@pytest.mark.parametrize("setup", ["user-auto", "user-external"])
def test_marks(sonde, parts, setup):
    run = sonde.record(parts(), "marks", setup=setup)
    first, odd, long, empty = run.rows("marks")
    assert (first["name"], long["name"], empty["name"]) == ("first", "x" * 255, "")
    assert odd["name"].startswith('a name, "longer" than a thread\'s\n\033[31m')
    assert run.truth["work"] <= odd["time"] - first["time"] <= run.summary["wall"]
    assert "\033" not in run.text("marks")
    assert [thread["name"] for thread in run.rows("threads")] == ["parts"]


@pytest.mark.parametrize("setup", SETUPS)
def test_delay_and_duration(sonde, parts, setup):
    options = ["--delay", "0.6", "--duration", "700ms"]
    run = sonde.record(parts(), "phases", setup=setup, options=options)
    assert "left_out" in run.truth, "the program ran to its end"
    assert run.total("middle") == run.about(run.truth["middle"], rel=0.12)
    assert run.total("early") == run.total("late") == run.total("left_out") == 0
    assert run.summary["cpu"] < run.truth["middle"] + run.truth["early"] / 3
    assert run.summary["processes"] == 1 and "kernel counts" not in run.warnings


def test_a_recording_that_is_never_resumed_says_so(sonde, parts):
    run = sonde.record(parts(), "work", options=["--paused"])
    assert run.summary["samples"] == 0 and "paused while the program ran" in run.warnings


@pytest.mark.parametrize("setup", SETUPS[:3])
def test_the_program_toggles_itself(sonde, parts, setup):
    options = ["--paused", "--toggle", "SIGUSR1"]
    assert_only_work(sonde.record(parts(), "toggles_itself", setup=setup, options=options))


@pytest.mark.parametrize(
    "sampler, receiver",
    [("auto", "sonde"), ("auto", "group"), ("auto", "program")]
    + [("external", "sonde"), ("external", "group")],
)
def test_a_signal_toggles_all_processes_once(sonde, build, sampler, receiver):
    if sampler != "auto":
        sonde.require_sampler("any", sampler)
    options = ["--sampler", sampler, "--paused", "--toggle", "rtmin+3"]
    command = [sonde.path, "record", "-qo", "run", *options, "sh", "-c", '"$@"; true', "sh"]
    with endless(sonde, build("endless.c"), *command) as program:
        send = os.killpg if receiver == "group" else os.kill
        moments = []
        for _ in range(2):
            moments.append(program.let_run(0.6))
            send(program.pid if receiver == "program" else program.process.pid, signal.SIGRTMIN + 3)
        program.let_run(0.6)
        assert program.finish() == 0
    run = sonde.open("run")
    assert run.summary["cpu"] == run.about(moments[1] - moments[0], rel=0.15)


def test_toggles_do_not_end_a_sleep_or_count_twice(sonde, parts):
    command = ["record", "-o", "run", "--toggle", "USR1", parts(), "sleeps_through_toggles"]
    done = sonde.run(*command, start_new_session=True)
    assert done.returncode == 0, done.stderr
    run = sonde.open("run", done)
    assert run.total("work") == run.about(run.truth["work"])


@pytest.mark.parametrize("call", [SYS_SHMAT, SYS_SHMCTL])
def test_a_filter_against_the_toggles_shared_memory(sonde, build, call):
    command = [build("deny_call.c"), str(call), build("processes.c"), "work"]
    assert "work" in sonde.record(*command, options=["--toggle", "USR1"]).truth
