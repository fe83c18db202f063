"""Time off the processor: --blocked."""
import os
import signal
import subprocess
import time

import pytest

from harness import BUILD, TIMEOUT

USERS = ["root-auto", "user-auto", "denied-auto", "user-external"]
NAPS = ("before", "between", "after")


@pytest.fixture
def waits(build, prefix):
    return lambda *flags: build("waits.c", f"-I{prefix}/include", *flags)


def record(sonde, *command, setup="user-auto", options=()):
    return sonde.record(*command, setup=setup, options=["--blocked", *options])


def off_cpu(run, function):
    """A program's own clocks cannot tell a sleep from the wait for a processor at its end."""
    return run.total(function, "blocked.total") + run.total(function, "preempted.total")


def about(run, seconds, rel=0.1):
    """On a busy machine Sonde's own looks come late too, by as much as the program's turns."""
    return pytest.approx(seconds, abs=rel * seconds + min(run.summary["preempted"], 0.05))


def blocked_stacks(run):
    return run.stacks("--metric", "blocked")


def parts_of(thread):
    return sum(thread[f"{metric}.total"] for metric in ("cpu", "blocked", "preempted"))


@pytest.mark.parametrize("setup", ["root-auto", "user-auto"])
def test_blocked_time_lands_on_the_stack_that_blocked(sonde, build, setup):
    run = record(sonde, build("off_cpu.c"), setup=setup)
    for function, call in (("blocked_sleep", "clock_nanosleep"), ("blocked_mutex", "futex")):
        assert off_cpu(run, function) == about(run, run.truth[function])
        in_call = [s for k, s in blocked_stacks(run).items() if k[-1] == f"<syscall {call}>"]
        assert max(in_call) == pytest.approx(run.total(function, "blocked.total"), rel=0.05)
    assert run.total("compute", "blocked.total") < 0.02 * run.truth["compute"]
    assert parts_of(run.rows("threads")[0]) == about(run, run.summary["wall"], 0.02)
    line = max(run.rows("lines"), key=lambda row: row["blocked.self"])
    assert line["module"] == "libc.so.6", "views of code have no frames of the kernel's"


@pytest.mark.parametrize("flags", [["-O0"], ["-fno-omit-frame-pointer"], ["-O0", "-mstackrealign"]])
def test_stacks_that_need_the_frame_pointer(sonde, waits, flags):
    stacks = blocked_stacks(record(sonde, waits(*flags), "stale"))
    stack = max(stacks, key=stacks.get)
    ours = [name for name in stack[stack.index("main") :] if name != "stale_frames"]
    assert ours[:4] == ["main", "call_indirectly", "grown_frame", "usleep"]


@pytest.mark.parametrize("setup", USERS)
def test_the_parts_add_up_to_each_threads_life(sonde, waits, setup):
    run = record(sonde, waits(), "crowd", setup=setup)
    for thread in run.rows("threads")[1:]:
        assert parts_of(thread) == pytest.approx(thread["life"], rel=0.02)
        # Its life begins before its routine does, and it may wait for a turn at either end.
        assert thread["life"] == about(run, run.truth[f"life_{thread['tid']}"], 0.02)
    assert run.total("work", "preempted.total") == about(run, run.truth["work"])
    assert run.total("work", "blocked.total") < 0.05 * run.truth["work"]
    assert off_cpu(run, "between") == about(run, run.truth["between"])


def test_sleeps_that_are_shorter_than_the_time_between_looks(sonde, waits):
    run = record(sonde, waits(), "short")
    share = run.total("after", "blocked.total") / run.summary["blocked"]
    looks = run.summary["blocked.samples"]
    assert share == pytest.approx(0.81, abs=0.08 + 4 * (0.16 / looks) ** 0.5)


def test_short_threads_have_their_own_clocks_time(sonde, waits):
    threads = record(sonde, waits(), "brief").rows("threads")[1:]
    assert len(threads) == 200
    assert all(thread["blocked.total"] + thread["preempted.total"] >= 0.00045 for thread in threads)
    assert sum(thread["blocked.total"] for thread in threads) > 200 * 0.0004


def test_a_thread_that_never_wakes(sonde, waits):
    run = record(sonde, waits(), "hang")
    assert run.total("hang", "blocked.total") == about(run, run.truth["between"])
    assert any(stack[-3:] == ("hang", "read", "<syscall read>") for stack in blocked_stacks(run))


def test_killed_threads_have_no_more_than_their_lives(sonde, waits):
    run = sonde.record(waits(), "killed", options=["--blocked"], status=-signal.SIGKILL)
    threads = [thread for thread in run.rows("threads")[1:] if thread["life"]]
    assert len(threads) > 250
    assert sum(map(parts_of, threads)) == pytest.approx(sum(t["life"] for t in threads), rel=0.02)


def test_more_processes_than_descriptors(sonde, waits):
    script = 'ulimit -n 128; exec "$0" record --blocked -o many.sonde "$1" processes'
    assert sonde.run("-c", script, sonde.path, waits(), program="sh").returncode == 0
    run = sonde.open("many.sonde")
    assert run.total("between", "blocked.total") > 0.8 * 150 * 0.6


def await_hang(sonde):
    for _ in range(TIMEOUT * 10):
        done = sonde.run("export", "--format", "folded", "--metric", "blocked", "hung.sonde")
        if ";hang;" in done.stdout:
            return
        time.sleep(0.1)
    pytest.fail("the hang never showed")


@pytest.mark.parametrize("attaches", [False, True])
def test_a_hang_shows_while_it_lasts(sonde, waits, attaches):
    command = [sonde.path, "record", "--blocked", "-o", "hung.sonde"]
    started = [subprocess.Popen([waits(), "forever"])] if attaches else []
    try:
        if attaches:
            sonde.require_sampler("any", "external")
        command += ["--pid", str(started[0].pid)] if attaches else [waits(), "forever"]
        started.append(subprocess.Popen(command, cwd=sonde.directory, stderr=subprocess.DEVNULL))
        await_hang(sonde)
    finally:
        for process in reversed(started):
            process.send_signal(signal.SIGTERM)
            process.wait()
    run = sonde.open("hung.sonde")
    assert run.total("hang", "blocked.total") == pytest.approx(run.summary["wall"], abs=0.2)


@pytest.mark.parametrize("setup", ["user-auto", "user-external"])
def test_forks_and_execs(sonde, waits, setup):
    run = record(sonde, waits(), "children", setup=setup)
    for function in NAPS:
        assert off_cpu(run, function) == about(run, run.truth[function]), function
    assert run.total("<syscall wait4>", "blocked.total") > run.truth["after"]


def test_a_process_in_its_own_pid_namespace(sonde, waits):
    command = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*command, "true"]).returncode:
        pytest.skip("PID namespaces are not allowed here")
    run = record(sonde, *command, waits(), "last", setup="any-auto")
    assert off_cpu(run, "after") == about(run, run.truth["after"])


@pytest.mark.parametrize("setup", ["user-auto", "user-external"])
def test_pauses_and_slices(sonde, waits, setup):
    run = record(sonde, waits(), "pause", setup=setup)
    assert off_cpu(run, "before") == about(run, run.truth["before"])
    assert off_cpu(run, "between") == pytest.approx(0, abs=0.03)
    rows = run.rows("functions", "--mark", "end")
    marked = {row["function"]: row["blocked.total"] for row in rows}
    assert marked["after"] == about(run, run.truth["after"]) and "before" not in marked
    (thread,) = run.rows("threads", "--time", "0.08:0.13")
    assert parts_of(thread) == about(run, 0.05)


def test_a_window(sonde, waits):
    run = record(sonde, waits(), "hang", options=["--delay", "0.1", "--duration", "0.1"])
    assert run.total("hang", "blocked.total") == about(run, 0.1)


def test_a_process_that_may_not_be_traced_keeps_its_totals(sonde, waits):
    run = record(sonde, waits(), "secret")
    assert "may not be traced" in run.warnings
    assert off_cpu(run, "<unsampled>") == about(run, run.truth["after"])


def test_sleepers_are_not_disturbed(sonde, build):
    run = record(sonde, build("sleeps.c"), "of_every_kind", options=["-q", "-F", "5000"])
    assert run.done.stderr == "" and run.summary["blocked"] > 0


def test_without_the_option_there_is_no_such_metric(stacks_run):
    assert "blocked.total" not in stacks_run.table("functions")["columns"]
    assert stacks_run.rows("threads")[0]["life"] is None
    done = stacks_run.sonde.run("report", "--metric", "blocked", stacks_run.name)
    assert done.returncode == 2 and "record with --blocked" in done.stderr


@pytest.mark.computing
def test_damage_never_sinks_a_report(sonde, waits):
    run = record(sonde, waits(), "children")
    files = {path: path.read_bytes() for path in run.path.glob("data/*")}
    for path, whole in files.items():
        for size in (100, len(whole) // 2):
            os.truncate(path, size)
            done = sonde.run("report", "tree", run.name, program=BUILD / "bin/sonde-sanitized")
            assert done.returncode == 0, done.stderr
            path.write_bytes(whole)
