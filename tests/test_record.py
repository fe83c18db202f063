"""`sonde record` stands in for the program, and is careful with its output."""
import fcntl
import os
import pty
import shlex
import signal
import subprocess
import termios

import pytest

from harness import TIMEOUT


def test_input_output_and_status_are_the_programs(sonde):
    done = sonde.run("record", "-q", "sh", "-c", "cat; echo $0 >&2; exit 7", "-q", input="text")
    assert (done.returncode, done.stdout, done.stderr) == (7, "text", "-q\n")


def test_it_inherits_the_same_descriptors_and_signals(sonde):
    script = """trap '' CHLD INT TRAP
        exec "$@" sh -c 'ls /proc/$$/fd; exec grep -E "Sig(Blk|Ign)" /proc/self/status' """
    bare = sonde.run("-c", script, "-", program="bash")
    measured = sonde.run(
        "-c", script, "-", sonde.path, "record", "-q", "--only", "nothing", program="bash"
    )
    assert measured.stdout == bare.stdout and "SigIgn" in bare.stdout


def test_the_summary_gives_a_command_that_works(sonde, build):
    done = sonde.run("record", "-o", "it's -here", build("processes.c"), "work")
    assert "samples" in done.stderr
    command = shlex.split(done.stderr.rpartition("run: ")[2])
    assert command[0] == "sonde" and "work" in sonde.run(*command[1:]).stdout


def test_experiments_are_numbered_after_the_program(sonde):
    (sonde.directory / "true.4.sonde").write_text("precious")
    for program in ("true", "/bin/true", "false"):
        sonde.run("record", program)
    assert sorted(os.listdir(sonde.directory)) == [
        "false.1.sonde",
        "true.4.sonde",
        "true.5.sonde",
        "true.6.sonde",
    ]


def test_replacing_keeps_what_the_user_added(sonde):
    first = sonde.record("true")
    (first.path / "notes").write_text("mine")
    assert sonde.run("record", "-O", first.name, "sleep", "0").returncode == 0
    assert [row["name"] for row in first.rows("processes")] == ["sleep"]
    assert sorted(os.listdir(first.path)) == ["data", "notes", "sonde-experiment"]


def test_only(sonde, build):
    script = f"""i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done
        {build('signals.c')} work; exec {build('processes.c')} work"""
    run = sonde.record("sh", "-c", script, options=["--only", "^proc"])
    assert [row["name"] for row in run.rows("processes")] == ["processes"]
    assert run.summary["cpu"] == run.about(run.truth["work"] / 2)
    nothing = sonde.record("true", options=["--only", "other"])
    report = sonde.run("report", nothing.name)
    assert report.returncode == 1 and "--only 'other'" in report.stderr


def test_a_run_too_short_for_a_sample_says_so(sonde):
    run = sonde.record("true", rate=1)
    assert "too short" in run.done.stderr and "too short" in run.warnings
    assert "too short" in sonde.run("report", run.name).stderr


def test_a_script_without_an_interpreter_line(sonde):
    (sonde.directory / "script").write_text("exit 3\n")
    (sonde.directory / "script").chmod(0o755)
    assert sonde.record("./script", status=3).summary["exit_status"] == 3


def start(sonde, script, **options):
    """Starts a recording, and waits until the script has printed a line."""
    process = subprocess.Popen(
        [sonde.path, "record", "-qo", "live", "sh", "-c", script],
        cwd=sonde.directory,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )
    assert process.stdout.readline() == "ready\n"
    return process


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_signals_are_passed_on(sonde, name):
    number = signal.Signals["SIG" + name]
    process = start(
        sonde,
        f"trap 'exit 9' {name}; echo ready; while :; do :; done",
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    process.send_signal(number)
    assert process.wait(TIMEOUT) == 9


def test_it_dies_as_the_program_did(sonde):
    process = start(sonde, "echo ready; exec sleep 100")
    process.terminate()
    assert process.wait(TIMEOUT) == -signal.SIGTERM


def take_terminal():
    for number in (signal.SIGINT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def test_the_program_has_the_terminal(sonde):
    ours, theirs = pty.openpty()
    process = start(
        sonde,
        "trap 'echo interrupted' INT; echo ready; read a; read b; test -t 0 && echo $b",
        stdin=theirs,
        start_new_session=True,
        preexec_fn=take_terminal,
    )
    os.write(ours, b"\x03")
    assert process.stdout.readline() == "interrupted\n"
    os.write(ours, b"typed\ntyped\n")
    assert process.communicate(timeout=TIMEOUT)[0] == "typed\n", "and it was interrupted only once"
    os.close(ours)
    os.close(theirs)


def test_a_running_experiment_is_read_but_not_replaced(sonde):
    process = start(sonde, "echo ready; read line", stdin=subprocess.PIPE)
    refused = sonde.run("record", "-O", "live", "true")
    live = sonde.open("live")
    assert live.summary["finished"] is False and "unfinished" in live.warnings
    process.communicate("\n", timeout=TIMEOUT)
    assert refused.returncode == 125 and "still being recorded" in refused.stderr


def test_sonde_can_measure_itself(sonde, build):
    outer = sonde.record(sonde.path, "record", "-qo", "inner", build("processes.c"), "work")
    assert outer.rows("processes")[0]["name"] == "sonde" and not outer.named("work")
    assert sonde.open("inner").total("work") > 0.1


@pytest.mark.parametrize(
    "user, sampler", [("denied", "timer"), ("killed", "timer"), ("user", None)]
)
def test_doctor_names_the_sampler_that_record_takes(sonde, user, sampler):
    done = sonde.run("doctor", user=user)
    taken = sonde.record("true", setup=f"{user}-auto").summary["sampler"]
    assert done.returncode == 0 and f"with the {taken} sampler" in done.stdout
    assert not sampler or (taken == sampler and "seccomp" in done.stdout)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(sonde, build, send):
    process = start(sonde, f"exec {build('signals.c')} counts_terminations", start_new_session=True)
    send(process.pid, signal.SIGTERM)
    assert process.wait(TIMEOUT) == 1


@pytest.mark.parametrize(
    "program", ["sh -c 'kill -STOP $$; exit 5'", "bash --norc -ic 'suspend; exit 5'"]
)
def test_a_shell_gets_the_terminal_back_when_the_program_stops(sonde, program):
    ours, theirs = pty.openpty()
    script = f"{sonde.path} record -q {program}; echo stopped $?; fg >/dev/null; echo ended $?"
    done = subprocess.run(
        ["bash", "--norc", "-ic", script],
        cwd=sonde.directory,
        stdin=theirs,
        stderr=theirs,
        stdout=subprocess.PIPE,
        text=True,
        timeout=TIMEOUT,
        start_new_session=True,
        preexec_fn=take_terminal,
    )
    os.close(ours)
    os.close(theirs)
    assert done.stdout == f"stopped {128 + signal.SIGTSTP}\nended 5\n"


def test_a_process_that_outlives_the_program_is_mentioned(sonde):
    os.mkfifo(sonde.directory / "fifo")
    run = sonde.record(
        "sh", "-c", "(echo >fifo; read line <fifo) >/dev/null 2>&1 & read line <fifo"
    )
    warnings = run.warnings
    (sonde.directory / "fifo").write_text("\n")
    assert "1 process is still running" in warnings
