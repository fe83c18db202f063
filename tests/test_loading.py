"""Whatever a program loads, and however it is started, it runs with no noise from the loader."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import MECHANISMS, NOBODY, PROGRAMS, TIMEOUT, need

LOADER = "/lib64/ld-linux-x86-64.so.2"


@pytest.mark.parametrize("setup", [None, *MECHANISMS])
@pytest.mark.parametrize("mode", ["exceptions", "thread_data"])
def test_busy_locks_of_the_loader_and_malloc(sonde, build, mode, setup):
    library = build("thread_data.c", "-shared", "-fPIC")
    # More than the spare places in a thread's table of such data, so that the table must grow.
    copies = [shutil.copy(library, sonde.directory / f"{i}.so") for i in range(20)]
    if setup:
        sonde.record_unharmed(build("loader_storm.cpp"), mode, *copies, setup=setup)
    else:
        assert sonde.run(mode, *copies, program=build("loader_storm.cpp")).returncode == 0


@pytest.mark.parametrize("setup", MECHANISMS)
def test_a_plugin_is_found_relative_to_the_program(sonde, build, setup):
    host = build("plugin_host.c", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/sub")
    (host.parent / "sub").mkdir(exist_ok=True)
    shutil.copy(build("plugin.c", "-shared", "-fPIC", name="libplugin.so"), host.parent / "sub")
    run = sonde.record(host, "libplugin.so", setup=setup, rate=5000)
    assert run.total("plugin") == run.about(run.truth["plugin"], rel=0.12)


@pytest.mark.parametrize("setup", MECHANISMS)
def test_a_script_with_its_own_preload_and_immediate_binding(sonde, build, setup):
    library = build("plugin.c", "-shared", "-fPIC", "-DAT_LOAD", name="libearly.so")
    script = sonde.directory / "script"
    script.write_text(f"#!/bin/sh\nLD_BIND_NOW=1 LD_PRELOAD={library} {build('processes.c')} work")
    script.chmod(0o755)
    run = sonde.record_unharmed(script, setup=setup)
    assert run.total("plugin") == run.about(run.truth["plugin"])


@pytest.mark.parametrize("launcher", [[], ["env"]], ids=["directly", "by a program"])
def test_a_program_started_through_the_loader(sonde, build, launcher):
    command = [*launcher, LOADER, "--library-path", "/nowhere"]
    run = sonde.record_unharmed(*command, build("processes.c"), "work", setup="any-auto")
    assert run.summary["complete_stacks"] >= 0.99
    # A preload would stop this one before it starts.
    sanitized = sonde.record(*command, build("processes.c", "-fsanitize=address"), "work")
    assert "work" in sanitized.truth


def assert_runs_unmeasured(sonde, program, reason, setup):
    """Gives what the program printed, which is the same when a shell starts it."""
    direct = sonde.record(program, setup=setup, rate=5000, options=["-q"])
    assert reason in direct.done.stderr and len(direct.done.stderr.splitlines()) == 1
    nested = sonde.record("sh", "-c", f"{program}; true", setup=setup, rate=5000, options=["-q"])
    assert nested.done.stderr == "" and reason in nested.warnings
    assert nested.truth == direct.truth
    return direct.truth


@pytest.mark.parametrize("setup", MECHANISMS)
def test_a_set_id_program(sonde, build, setup):
    if os.geteuid() != 0:
        pytest.skip("needs root, to give a file away")
    owner = NOBODY - 1
    program = shutil.copy(build("identity.c"), sonde.directory)
    os.chown(program, owner, owner)
    os.chmod(program, 0o4755)
    bare = sonde.run(program=program, user=setup.split("-")[0]).stdout
    truth = assert_runs_unmeasured(sonde, program, "set-id", setup)
    assert f"truth user {truth['user']:.0f}\n" in bare


@pytest.mark.parametrize("umask, is_measured", [("022", False), ("000", True)])
def test_what_runs_as_another_user_is_measured_or_named(sonde, build, umask, is_measured):
    script = f"umask {umask}; exec {sonde.path} record -o run {build('processes.c')} becomes_nobody"
    done = sonde.run("-c", script, program="sh", user="root")
    assert done.returncode == 0, done.stderr
    run = sonde.open("run", done)
    assert run.total("work") == run.about(run.truth["work"] * is_measured)
    assert ("children of processes were not measured" in done.stderr) != is_measured


def processes_in_session(session):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if os.getsid(int(path.name)) == session:
                found.append(path.name)
        except ProcessLookupError:
            pass
    return found


@pytest.mark.parametrize(
    "options, status",
    [
        (["-o", "."], 125),
        (["-o", "/proc/out"], 125),
        (["--sampler", "perf"], 125),
        (["--only", "("], 2),
    ],
)
def test_what_cannot_be_recorded_is_not_started(sonde, build, options, status):
    command = [build("deny_perf.c"), "error", sonde.path, "record", *options, "touch", "started"]
    process = subprocess.Popen(
        command, cwd=sonde.directory, stderr=subprocess.DEVNULL, start_new_session=True
    )
    assert process.wait(TIMEOUT) == status
    assert processes_in_session(process.pid) == []
    assert os.listdir(sonde.directory) == []


def read_allowed():
    """Maps each heading of the list to the names under it."""
    allowed = {}
    for line in (PROGRAMS.parent / "agent_symbols.txt").read_text().splitlines():
        if line.startswith("["):
            names = allowed.setdefault(line.strip("[]"), set())
        elif line and not line.startswith("#"):
            names.update(line.split())
    return allowed


def test_the_agent_stays_small(prefix):
    agent = prefix / "lib/sonde/libsonde-agent.so"
    allowed = read_allowed()

    def symbols(which):
        lines = subprocess.check_output([need("nm"), "-DP", which, agent], text=True).splitlines()
        names = [name for name, kind, *_ in map(str.split, lines) if kind != "A"]
        own = {name.partition("@")[0] for name in names if not re.search("@(G?OMP_|VERSION)", name)}
        return own - allowed["toolchain"]

    headers = subprocess.check_output([need("objdump"), "-p", agent], text=True)
    needed = set(re.findall(r"NEEDED\s+(\S+)", headers))
    assert "libc.so.6" in needed and needed <= allowed["libraries"]
    assert symbols("--undefined-only") - allowed["imports"] == set()
    assert symbols("--defined-only") - allowed["exports with some glibcs"] == allowed["exports"]
