"""Events of -e, on programs that know how many they cause."""
import os
import shlex
import subprocess

import pytest

import running
from format_reader import Body, DataFile, chunks
from harness import PROGRAMS, ROOT, TIMEOUT, need, read_truth

pytestmark = pytest.mark.computing

AGENT = ["root-sigtrap", "user-sigtrap", "user-perf"]
EVERY_WAY = [*AGENT, "user-external"]
NOTICE, NO_EVENT, PERIOD_RAISED = 7, 10, 11


@pytest.fixture(scope="module")
def program(build):
    return build("events.c", "-no-pie", f"-I{ROOT / 'include'}")


def watchpoint(program, variable="watched"):
    symbols = subprocess.check_output([need("nm"), program], text=True).splitlines()
    return next(f"mem:{int(line[:16], 16):#x}" for line in symbols if line.endswith(f" {variable}"))


@pytest.fixture(scope="module")
def watch(program):
    return watchpoint(program)


def require(sonde, build, kind, setup):
    """Skips where the machine lacks it, which a probe that shares no code with Sonde tells."""
    probe = sonde.run(kind, program=build("can_count.c"), user=setup.split("-")[0])
    if probe.returncode:
        pytest.skip(f"this user cannot sample {kind} here: {probe.stderr.strip()}")


@pytest.fixture
def count(sonde, build):
    def record(events, *command, setup, options=()):
        require(sonde, build, "watchpoints" if "mem:" in events else "faults", setup)
        return sonde.record(*command, setup=setup, options=["-e", events, *options])

    return record


def counts(run, event, functions):
    return {name: run.total(name, f"{event}.total") for name in functions}


def notices(run):
    """Not through DataFile, whose memory grows with the square of a stack's depth."""
    codes = set()
    for path in run.path.glob("data/*"):
        for _, stream, _, payload in chunks(path.read_bytes()):
            records = Body(payload)
            while stream == 0 and records:
                kind, body = records.number(), Body(records.string())
                if kind == NOTICE:
                    _, code = body.number(), body.number()
                    codes.add(code)
    return codes


@pytest.mark.parametrize("setup", ["root-auto", "user-auto"])
def test_page_faults_are_where_they_happen(count, build, setup):
    run = count("page-faults", build("off_cpu.c"), setup=setup)
    faults = run.truth["page_faults"]
    assert run.total("in_kernel_faults", "page-faults.self") == pytest.approx(faults, rel=0.02)
    assert faults <= run.summary["page-faults"] <= faults * 1.02
    # Up to the sampling rate, and a few hundred for each doubling of the period on the way there.
    assert run.summary["page-faults.samples"] < 2 * 997 * run.summary["cpu"] + 3000


@pytest.mark.parametrize("setup", EVERY_WAY)
def test_several_events_have_their_own_periods(count, program, setup):
    events = "faults@1, minor-faults@100"
    run = count(events, program, "faults", setup=setup, options=["-e", "cpu-clock"])
    pages, summary = run.truth["touch"], run.summary
    unsampled = run.total("<unsampled>", "faults.total") if setup.endswith("external") else 0
    assert pages - unsampled <= run.total("touch", "faults.self") <= pages
    assert run.total("touch", "minor-faults.self") == pytest.approx(pages, abs=200)
    assert summary["minor-faults.samples"] == pytest.approx(summary["minor-faults"] / 100, abs=10)
    assert summary["cpu-clock"] > 0 and "estimate" not in run.warnings
    described = [e for path in run.path.glob("data/*") for e in DataFile(path).records["event"]]
    assert [(e["name"], e["meaning"], e["period"]) for e in described] == [
        (b"faults", b"page-faults", 1),
        (b"minor-faults", b"minor-faults", 100),
        (b"cpu-clock", b"cpu-clock", 0),
    ]


@pytest.mark.parametrize("setup", [*EVERY_WAY, "root-external", "user-timer"])
def test_a_watchpoint_gives_each_write_to_its_caller(count, program, watch, setup):
    run = count(watch, program, "few_writes" if "external" in setup else "writes", setup=setup)
    written = {name: run.truth[name] for name in ("often", "seldom")}
    assert counts(run, watch, written) == written
    assert run.summary[watch] == sum(written.values())
    source = (PROGRAMS / "events.c").read_text().splitlines()
    lines = [source[row["line"] - 1] for row in run.rows("lines") if row[f"{watch}.self"]]
    assert len(lines) == 1 and "the store" in lines[0]


def test_four_watchpoints_of_every_kind(count, program, watch):
    both, second = f"{watch}/8:rw", watchpoint(program, "second")
    called = watchpoint(program, "reader") + ":x"
    run = count(f"{watch},{both},{second}@7,{called}", program, "writes", setup="user-auto")
    assert "sampling it every 1" in run.done.stderr
    reads, writes = run.truth["reader"], run.truth["often"] + run.truth["seldom"]
    assert counts(run, both, ["reader", "store"]) == {"reader": reads, "store": writes}
    assert [run.summary[name] for name in (watch, second, called)] == [writes, reads, 3]


@pytest.mark.parametrize("setup", AGENT)
def test_threads_children_and_new_images_are_counted(count, program, watch, setup):
    run = count(watch, program, "family", setup=setup)
    assert counts(run, watch, run.truth) == run.truth


@pytest.mark.parametrize("setup", EVERY_WAY)
def test_the_total_is_exact_whatever_the_period(count, program, watch, setup):
    run = count(f"{watch}@500", program, "family", setup=setup)
    assert run.summary[watch] == sum(run.truth.values())
    assert 0 < run.summary[f"{watch}.samples"] <= run.summary[watch] / 500
    if setup in AGENT:
        threads = [row for row in run.rows("threads") if row["thread"]]
        assert [row[f"{watch}.total"] for row in threads] == [run.truth["in_thread"] / 4] * 4


@pytest.mark.parametrize(
    "setup, period", [("user-sigtrap", ""), ("user-perf", "@50"), ("user-external", "")]
)
def test_a_pause_is_left_out(count, program, watch, setup, period):
    run = count(watch + period, program, "pauses", setup=setup)
    assert run.summary[watch] == run.truth["often"] + run.truth["seldom"]
    assert not run.total("left_out", f"{watch}.total")


def test_the_programs_signal_still_ends_its_read(count, build):
    run = count("page-faults", build("sleeps.c"), "reads_in_young_threads", setup="root-sigtrap")
    assert run.truth["missed"] < 15


def test_a_watchpoint_that_never_fires_is_explained(count, program):
    assert "-no-pie" in count("mem:0x4080", program, "few_writes", setup="user-auto").warnings


def test_a_static_child_of_a_shell(count, build):
    program = build("events.c", "-static", f"-I{ROOT / 'include'}")
    watch = watchpoint(program)
    run = count(watch, "sh", "-c", f"{program} few_writes; true", setup="user-auto")
    assert counts(run, watch, run.truth) == run.truth


def test_attaching(sonde, build, program, watch):
    require(sonde, build, "watchpoints", "user")
    target = running.start(sonde, program, "when_told", user="user")
    try:
        command = sonde.path, "record", "-o", "run.sonde", "-e", watch, "-p", str(target.pid)
        recorder = running.start(sonde, *command, user="user")
        assert "attached" in recorder.stderr.readline()
    finally:
        truth = read_truth(target.communicate("go", timeout=TIMEOUT)[0])
    recorder.communicate(timeout=TIMEOUT)
    assert counts(sonde.open("run.sonde"), watch, truth) == truth


def test_a_period_that_costs_too_much_is_raised_and_the_total_stays(count, program, watch):
    run = count(f"{watch}@1", program, "deep", setup="user-auto")
    assert run.summary[watch] == run.truth["often"]
    assert run.summary[f"{watch}.samples"] < run.truth["often"] / 2
    assert PERIOD_RAISED in notices(run) and "which was raised" in run.warnings


@pytest.mark.parametrize("setup", ["user-sigtrap", "user-external"])
def test_a_period_that_the_kernel_would_throttle_is_clamped(count, program, setup):
    run = count("task-clock@1", program, "faults", setup=setup)
    assert "a period of 1 for task-clock is shorter than this machine allows" in run.done.stderr
    assert 0 < run.summary["task-clock.samples"] <= run.summary["task-clock"] / 50_000


def test_a_process_that_forbids_perf_events_is_not_taken_to_have_none(count, build):
    run = count("page-faults", build("sandbox.c"), "forbids_perf", setup="user-auto")
    assert NO_EVENT in notices(run) and "could not sample an event" in run.warnings
    assert "page-faults is an estimate" in run.warnings


@pytest.fixture
def traced(sonde, build):
    """Records as root, with tracefs in a mount namespace of its own."""
    require(sonde, build, "switches", "root")
    mount = "mount -t tracefs none /sys/kernel/tracing 2>/dev/null; ls /sys/kernel/tracing/events"
    within = [need("unshare"), "--mount", "sh", "-c"]
    if subprocess.run([*within, mount + "/raw_syscalls"], capture_output=True).returncode:
        pytest.skip("tracefs cannot be mounted here, or has no system calls")
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 11):
        pytest.skip("the agent samples tracepoints from Linux 6.11 on")

    def record(*arguments):
        command = shlex.join(map(str, [sonde.path, "record", "-O", "run.sonde", *arguments]))
        done = sonde.run(*within[1:], f"{mount} >/dev/null; exec {command}", program=within[0])
        assert done.returncode == 0, done.stderr
        return sonde.open("run.sonde", done)

    return record


@pytest.mark.parametrize("sampler", ["sigtrap", "external"])
def test_tracepoints_and_context_switches(traced, program, sampler):
    one, every = "syscalls:sys_enter_getppid", "raw_syscalls:sys_enter"
    run = traced("--sampler", sampler, "-e", f"{one}@10,{every}@10,cs@1", program, "kernel")
    calls = run.truth["calls"]
    assert run.summary[one] == calls
    assert run.total("calls", f"{one}.total") == pytest.approx(calls, rel=0.1)
    # Each signal is a system call too, and there were hundreds.
    assert calls < run.summary[every] < calls + 200
    assert run.total("naps", "cs.total") >= run.truth["naps"]


@pytest.mark.parametrize(
    "source, mode", [("sleeps.c", "until_alarms"), ("own_malloc.c", "allocates")]
)
def test_the_agents_own_calls_neither_ring_for_ever_nor_hide_a_signal(traced, build, source, mode):
    run = traced("-e", "raw_syscalls:sys_enter@3,raw_syscalls:sys_exit@3,cs@1", build(source), mode)
    assert run.truth["work"] and PERIOD_RAISED not in notices(run)


@pytest.mark.parametrize(
    "source, mode, setup",
    [
        ("sleeps.c", "of_every_kind", "root-sigtrap"),
        ("sleeps.c", "of_every_kind", "user-perf"),
        ("signals.c", "signalfd_thread", "user-sigtrap"),
        ("signals.c", "execs_while_blocked", "user-perf"),
        ("threads.c", "exits_while_they_run", "user-sigtrap"),
        ("resources.c", "closes_descriptors", "user-sigtrap"),
        ("resources.c", "uses_all_descriptors", "user-perf"),
        ("sandbox.c", "confines_all_threads", "root-sigtrap"),
    ],
)
def test_the_program_is_unharmed(count, build, source, mode, setup):
    run = count("page-faults@1,minor-faults,task-clock", build(source), mode, setup=setup)
    assert run.truth["work"] and run.summary["page-faults"]
    assert run.total("work", "task-clock.total")


@pytest.mark.parametrize("setup", EVERY_WAY)
def test_cycles_and_instructions(sonde, build, program, setup):
    require(sonde, build, "cycles", setup)
    options = ["-e", "cycles,PAPI_TOT_INS"]
    run = sonde.record(program, "instructions", setup=setup, options=options)
    executed = run.truth["count_down"]
    assert run.summary["PAPI_TOT_INS"] == pytest.approx(executed, rel=0.05)
    assert run.total("count_down", "PAPI_TOT_INS.self") == pytest.approx(executed, rel=0.05)
    assert run.total("count_down", "cycles.self") > 0.9 * run.summary["cycles"]


def test_more_events_than_counters(sonde, build, program):
    require(sonde, build, "cycles", "user")
    names = [f"instructions:u{'p' * extra}" for extra in range(16)]
    run = sonde.record(program, "instructions", setup="user-auto", options=["-e", ",".join(names)])
    assert "is an estimate" in run.warnings
    assert run.summary[names[0]] == pytest.approx(run.truth["count_down"], rel=0.2)


def test_a_tiny_period_of_a_counter(sonde, build, program):
    require(sonde, build, "cycles", "user")
    run = sonde.record(program, "instructions", setup="user-auto", options=["-e", "branches@1"])
    assert "shorter than this machine allows" in run.done.stderr
    assert run.summary["branches"] == pytest.approx(run.truth["count_down"] / 2, rel=0.1)
