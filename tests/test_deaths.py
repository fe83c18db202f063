"""However a run ends, and while it goes on, the experiment holds what has happened."""
import os
import random
import signal

import pytest

from harness import PROGRAMS, TIMEOUT, need
from running import endless, start, wait_for

SETUPS = ["any-auto", "user-auto", "user-timer", "any-external", "user-external"]
VIEWS = "summary functions modules tree callers lines threads processes marks".split()
VIEWS += "loops source asm blocks flops".split()


def recording(sonde, build, setup, *before):
    user, sampler = setup.split("-")
    if sampler != "auto":
        sonde.require_sampler(user, sampler)
    command = [*before, sonde.path, "record", "-qo", "run", "--sampler", sampler]
    return endless(sonde, build("endless.c"), *command, user=user)


def placed(sonde):
    run = sonde.open("run")
    return run.total("main") + run.total("beside")


def any_moment(*case):
    return random.Random(repr(case)).uniform(0.4, 0.9)


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV", "SIGTERM"])
def test_the_program_is_killed(sonde, build, setup, name):
    with recording(sonde, build, setup, "prlimit", "--core=0") as program:
        program.let_run(any_moment(setup, name))
        os.kill(program.pid, signal.Signals[name])
        assert program.process.wait(TIMEOUT) == -signal.Signals[name]
        assert sonde.open("run").summary["cpu"] >= 0.95 * program.cpu
        assert placed(sonde) == sonde.open("run").about(program.cpu)
        assert f"signal {signal.Signals[name].value}" in sonde.open("run").warnings


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_sonde_record_is_signalled(sonde, build, setup, send, name):
    with recording(sonde, build, setup) as program:
        program.let_run(any_moment(setup, name) / 2 + 0.2)
        send(program.process.pid, signal.Signals[name])
        assert program.process.wait(TIMEOUT) == -signal.Signals[name]
        if name == "SIGKILL" and send is os.kill:  # the program lives on, and is still measured
            program.let_run(0.3)
        program.finish()
        if name == "SIGKILL":  # nobody has waited for the external sampler
            wait_for(lambda: sonde.open("run").summary["cpu"] >= 0.95 * program.cpu)
        assert sonde.open("run").summary["cpu"] >= 0.95 * program.cpu
        assert sonde.open("run").summary["finished"] is False


@pytest.mark.parametrize("setup", ["any-auto", "any-external"])
def test_every_view_of_a_running_program(sonde, build, setup):
    with recording(sonde, build, setup) as program:
        spent = program.let_run(0.5)
        for view in VIEWS:
            warnings = "\n".join(sonde.open("run").table(view)["warnings"])
            assert "unfinished" in warnings and "damaged" not in warnings
            assert "unfinished" in sonde.run("report", view, "run").stderr
        assert "unfinished" in sonde.run("export", "--format", "folded", "-o", "-", "run").stderr
        program.let_run(0.5)
        assert spent < placed(sonde) < program.cpu + 0.1
        assert program.finish() == 0
    assert sonde.open("run").summary["finished"] and "unfinished" not in sonde.open("run").warnings


@pytest.mark.parametrize("sampler", ["auto", "external"])
def test_reports_while_files_grow_and_shrink(sonde, build, sampler):
    """A compiler has new paths all the time, and each process trims its file as it ends."""
    if sampler != "auto":
        sonde.require_sampler("any", sampler)
    compile_it = f"{need('g++')} -O1 -S -o /dev/null {PROGRAMS / 'templates.cpp'}"
    script = f"echo; for i in 1 2 3; do {compile_it}; done"
    options = ["-qo", "run", "-F", "10000", "--sampler", sampler]
    process = start(sonde, sonde.path, "record", *options, "sh", "-c", script)
    process.stdout.readline()
    reports = []
    while process.poll() is None:
        reports.append(sonde.run("report", "summary", "run"))
    process.communicate()
    assert reports
    for report in reports:
        assert report.returncode == 0 or "no process yet" in report.stderr
        assert "damaged" not in report.stderr
