"""Programs that cannot take the agent, and processes that are running already."""

import os
import shutil
import signal
import subprocess

import pytest

from harness import PROGRAMS, TIMEOUT, need
from running import endless, start, wait_for

SYS_PROCESS_VM_READV, SYS_SCHED_SETATTR, SYS_CLOSE_RANGE = 310, 314, 436
USERS = ["root", "user"]
BUILDS = {
    "static": ("gcc", ["-static"]),
    "static pie": ("gcc", ["-static-pie"]),
    "musl": ("musl-gcc", []),
    "static musl": ("musl-gcc", ["-static"]),
    "gcc asan": ("gcc", ["-fsanitize=address"]),
    "gcc static asan": ("gcc", ["-fsanitize=address", "-static-libasan"]),
    "clang asan": ("clang", ["-fsanitize=address"]),
    "gcc tsan": ("gcc", ["-fsanitize=thread"]),
}
SANITIZED = [kind for kind in BUILDS if "san" in kind]


@pytest.fixture
def built(sonde, build):
    def build_as(kind, source="processes.c"):
        compiler, flags = BUILDS[kind]
        if "tsan" in kind:
            probe = sonde.run("work", program=build("processes.c", *flags))
            if probe.returncode:
                pytest.skip(f"ThreadSanitizer does not start here: {probe.stderr}")
        return build(source, *flags, compiler=compiler)

    return build_as


def record(sonde, *command, user="any", **options):
    sonde.require_sampler(user, "external")
    return sonde.record(*command, setup=f"{user}-auto", **options)


def assert_measured(run, function="work"):
    assert run.total(function) == run.about(run.truth[function], rel=0.12)
    assert run.summary["unmeasured_programs"] == 0


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("kind", BUILDS)
def test_it_is_chosen_by_itself(sonde, built, kind, user):
    run = record(sonde, built(kind), "work", user=user, options=["-q"])
    assert run.summary["sampler"] == "external" and run.done.stderr == ""
    assert_measured(run)
    assert run.total("main") >= run.total("work")


@pytest.mark.parametrize("kind", ["static", "musl", "static musl"])
def test_hard_stacks(sonde, built, kind):
    run = record(sonde, built(kind, "stacks.c"), "50000000", user="user")
    for name in run.truth:
        assert run.total(name) == run.about(run.truth[name], rel=0.12)
    stacks = run.stacks()
    handled = [stack for stack in stacks if "on_signal" in stack]
    assert handled and all({"main", "<signal handler>"} <= set(stack) for stack in handled)
    for stack in stacks:  # what is read late is never wrong
        if "via_big_frame" in stack:
            assert stack[stack.index("via_big_frame") - 1] in ("main", "<partial>")
    assert run.summary["complete_stacks"] > 1 - 1.2 / len(run.truth)


@pytest.mark.parametrize("kind", ["static", "musl", "static musl"])
def test_threads_reach_their_first_frame(sonde, built, kind):
    sonde.require_sampler("user", "external")
    command = [sonde.path, "record", "-qo", "run"]
    with endless(sonde, built(kind, "endless.c"), *command, user="user") as program:
        program.let_run(0.5)
        program.finish()
    run = sonde.open("run")
    assert run.summary["complete_stacks"] > 0.99 and run.summary["threads"] == 2
    assert run.total("beside") + run.total("main") == run.about(program.cpu, rel=0.12)


@pytest.mark.parametrize(
    "flags", [[], ["-ldflags=-s -w"], ["-buildmode=pie", "-ldflags=-buildid="]]
)
def test_go(sonde, shared_directory, flags):
    environment = {**os.environ, "GOCACHE": str(shared_directory / "go"), "HOME": "/nonexistent"}
    command = [need("go"), "build", *flags, "-o", "program", PROGRAMS / "fixed_work.go"]
    subprocess.run(command, cwd=sonde.directory, env=environment, check=True)
    run = record(sonde, "sh", "-c", "./program; true", user="user")
    assert_measured(run, "main.main")
    assert_measured(run, "main.helper")
    assert run.summary["complete_stacks"] > 0.95


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("kind", ["static", "musl", "gcc asan"])
def test_under_scripts(sonde, built, kind, user):
    program, script = built(kind), sonde.directory / "script"
    script.write_text(f"#!{program}\n")
    script.chmod(0o755)
    script.rename(sonde.directory / "work")
    command = f"{program} work | cat; PATH=:$PATH env work; exec {program} work"
    run = record(sonde, "sh", "-c", command, user=user, options=["-q"])
    assert run.done.stdout.count("truth work") == 3 and run.done.stderr == ""
    assert_measured(run)
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.1)
    assert run.rows("processes")[0]["command"] == f"{program} work", "an exec makes no new process"


@pytest.mark.parametrize("way", ["vfork", "spawn", "thread", "failed"])
def test_every_way_to_start_one(sonde, build, built, way):
    run = record(sonde, build("launcher.c"), way, built("static"), "work", user="user")
    assert_measured(run)
    assert run.summary["processes"] == (1 if way == "thread" else 2)


def test_a_spawned_program_is_followed_from_its_first_instruction(sonde, build, built):
    run = record(sonde, build("launcher.c"), "spawn", built("static"), "vforks", user="user")
    assert run.done.stdout.count("truth work") == 2
    assert_measured(run)


def test_a_spawned_program_gets_its_own_environment_and_errors(sonde, build, built):
    shows = [built("static", "launcher.c"), "vfork", shutil.which("env")]
    environment = {"LD_LIBRARY_PATH": "/a b", "LD_OTHER": "", "PLAIN": "x=y"}
    outputs = [
        record(sonde, build("launcher.c"), way, *shows, env=environment).done.stdout.splitlines()
        for way in ("vfork", "spawn")
    ]
    assert sorted(outputs[0]) == sorted(outputs[1]) and "LD_LIBRARY_PATH=/a b" in outputs[1]
    forbidden = shutil.copyfile(built("static"), sonde.directory / "forbidden")
    assert (
        "posix_spawn"
        in record(sonde, build("launcher.c"), "spawn", forbidden, status=1).done.stderr
    )


@pytest.mark.parametrize("call", [SYS_PROCESS_VM_READV, SYS_SCHED_SETATTR, SYS_CLOSE_RANGE])
def test_a_filter_against_calls_that_it_can_do_without(sonde, build, built, call):
    run = record(sonde, build("deny_call.c"), str(call), built("static", "stacks.c"), "20000000")
    assert_measured(run, "via_big_frame")


def test_context_switches_count(sonde, built):
    run = record(sonde, built("static", "ping_pong.c"), user="user")
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.1)


def test_a_subreaper_is_not_left_with_the_helper(sonde, build, built):
    command = [build("launcher.c"), "reaper", built("static", "launcher.c"), "vfork", "/bin/true"]
    run = record(sonde, *command)
    assert run.summary["unmeasured_programs"] == 1 and "subreaper" in run.warnings


def test_a_debugger_that_follows_forks_does_not_meet_the_helper(sonde, built):
    commands = ["-ex", "set follow-fork-mode child", "-ex", "run", "--args", "env"]
    run = record(sonde, need("gdb"), "-nx", "-batch", *commands, built("static"), "work")
    if "ptrace" in run.done.stderr:
        pytest.skip("ptrace is not allowed here")
    assert "exited normally" in run.done.stdout and "sonde-sampler" not in run.done.stdout


def test_many_brief_programs_under_make(sonde, built):
    rule = f"{' '.join(map(str, range(30)))}:\n\t{built('static', 'fixed_work.c')} 2000000\n"
    (sonde.directory / "Makefile").write_text(rule)
    run = record(sonde, need("make"), "-j2", "-r", "-s", *map(str, range(30)), user="user")
    assert [row["name"] for row in run.rows("processes")].count("fixed_work") == 30
    assert "damaged" not in run.warnings and run.summary["unmeasured_programs"] == 0


def test_a_small_file_size_limit_ends_only_the_recording(sonde, built):
    run = record(sonde, "bash", "-c", f"ulimit -f 1; {built('static')} work; true", rate=5000)
    assert "work" in run.truth and "File too large" in run.warnings
    assert "damaged" not in run.warnings and "-F" not in run.warnings


def test_under_mpirun(sonde, built):
    environment = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    command = [need("mpirun.openmpi"), "--oversubscribe", "-np", "3", built("static"), "work"]
    run = record(sonde, *command, env=environment)
    assert run.done.stdout.count("truth work") == 3
    assert_measured(run)


@pytest.mark.parametrize("mode", ["forks", "vforks", "spawns", "uses_shell", "execs"])
def test_descendants(sonde, built, mode):
    run = record(sonde, built("static"), mode, user="user")
    assert_measured(run)
    assert run.summary["processes"] == (1 if mode == "execs" else 2)
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.1)


def test_only(sonde, built):
    other = shutil.copy(built("static"), sonde.directory / "a_name_of_over_15_bytes")
    command = f"{built('static')} work >/dev/null; {other} work; true"
    run = record(sonde, "sh", "-c", command, options=["--only", "bytes$"])
    assert [process["name"] for process in run.rows("processes")] == [other.name]
    assert_measured(run)


@pytest.mark.parametrize("user", USERS)
def test_kernel_time_is_placed_or_explained(sonde, built, user):
    run = record(sonde, built("static", "off_cpu.c"), user=user)
    in_kernel = run.truth["in_kernel_read"]
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.1)
    assert run.summary["kernel"] > in_kernel * 0.8
    if "spent in the kernel and is <unsampled>" in run.warnings:
        assert user != "root" and run.summary["unsampled_cpu"] > in_kernel * 0.8
    else:
        assert run.total("in_kernel_read") == run.about(in_kernel, rel=0.12)


@pytest.mark.parametrize("user", USERS)
def test_short_threads_are_counted_and_explained(sonde, built, user):
    run = record(sonde, built("static", "short_threads.c"), "1000", "1000", user=user)
    assert run.summary["threads"] == 2001
    assert run.summary["cpu"] == pytest.approx(run.summary["rusage_cpu"], rel=0.12)
    assert "raise -F" in run.warnings


def test_work_in_step_with_the_rate(sonde, built):
    run = record(sonde, built("static", "in_step.c"), user="root", rate=1000)
    assert run.total("quarter") == run.about_scattered(0.25 * run.truth["main"])


def test_too_deep_a_stack_is_partial_and_keeps_its_time(sonde, built):
    run = record(sonde, built("static", "depths.c"), user="user", rate=2000)
    assert run.total("<partial>") == pytest.approx(run.total("shallow"), rel=0.25)
    assert "past the part of the stack" in run.warnings


def test_little_lockable_memory(sonde, built):
    script = f"ulimit -l 64; for i in 1 2 3 4; do {built('static')} work & done; wait"
    run = record(sonde, "sh", "-c", script, user="user")
    found = run.total("work") + run.summary["unsampled_cpu"]
    assert found == run.about(run.truth["work"], rel=0.2, with_unsampled=True)
    assert run.total("work") > run.truth["work"] / 2


def find_helper(experiment):
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                words = file.read().split(b"\0")
        except OSError:
            continue
        if words[0].endswith(b"sonde-sampler") and bytes(experiment) in words[1]:
            return int(pid)
    return None


def test_an_overflow_is_counted(sonde, built):
    sonde.require_sampler("any", "external")
    # The kernel tells of a loss only with the next sample on the same processor.
    pinned = need("taskset"), "-c", str(min(os.sched_getaffinity(0)))
    command = *pinned, sonde.path, "record", "-qo", "run"
    with endless(sonde, built("static", "endless.c"), *command) as program:
        helper = find_helper(sonde.directory / "run")
        os.kill(helper, signal.SIGSTOP)
        program.let_run(1)
        os.kill(helper, signal.SIGCONT)
        program.let_run(0.3)
        program.finish()
    run = sonde.open("run")
    assert run.summary["cpu"] == run.about(program.cpu, rel=0.12)
    assert run.summary["samples"] + run.summary["lost_samples"] == pytest.approx(
        program.cpu * 997, rel=0.15
    )
    assert run.summary["lost_samples"] > 100 and "samples were lost" in run.warnings
    wait_for(lambda: find_helper(sonde.directory / "run") is None)


@pytest.mark.parametrize("kind", SANITIZED)
@pytest.mark.parametrize(
    "source, mode", [("processes.c", "uses_shell"), ("resources.c", "many_threads")]
)
def test_a_sanitizer_takes_the_agent_where_perf_events_are_denied(sonde, built, kind, source, mode):
    for before in ([], ["env"]):
        command = [*before, built(kind, source), mode]
        run = sonde.record(*command, setup="denied-auto", options=["-q"])
        assert run.summary["sampler"] == "timer" and run.done.stderr == ""
        assert_measured(run)


def test_the_agents_start_is_no_leak(sonde, built):
    for _ in range(5):
        sonde.record("/lib64/ld-linux-x86-64.so.2", built("gcc asan"), "work", setup="denied-auto")


def test_a_sanitizers_runtime_is_not_passed_on(sonde, build):
    launcher = build("launcher.c", "-fsanitize=address")
    run = sonde.record(launcher, "spawn", shutil.which("env"), setup="denied-auto")
    assert "libsonde-agent" in run.done.stdout and "libasan" not in run.done.stdout


@pytest.mark.parametrize("denial", ["denied", "killed"])
@pytest.mark.parametrize("kind, reason", [("static", "statically"), ("musl", "musl")])
def test_the_others_then_run_untouched(sonde, built, kind, reason, denial):
    direct = sonde.record(built(kind), "work", setup=f"{denial}-auto")
    assert "work" in direct.truth
    assert reason in direct.done.stderr and len(direct.done.stderr.splitlines()) == 1
    report = sonde.run("report", direct.name)
    assert report.returncode == 1 and reason in report.stderr and "doctor" in report.stderr

    nested = sonde.record("sh", "-c", f"{built(kind)} work; true", setup=f"{denial}-auto")
    assert "work" in nested.truth and nested.summary["unmeasured_programs"] == 1
    assert reason in nested.warnings and reason in nested.done.stderr


@pytest.mark.parametrize(
    "user, sampler, message", [("any", "timer", "preloaded"), ("denied", "external", "seccomp")]
)
def test_a_forced_sampler_that_does_not_fit(sonde, built, user, sampler, message):
    done = sonde.run("record", "--sampler", sampler, built("static"), "work", user=user)
    assert done.returncode == 125 and message in done.stderr and done.stdout == ""
    assert not list(sonde.directory.iterdir())


def test_without_its_helper(sonde, built, prefix):
    sonde.path = shutil.copytree(prefix, sonde.directory / "broken") / "bin/sonde"
    (sonde.directory / "broken/lib/sonde/sonde-sampler").unlink()
    assert record(sonde, built("gcc asan"), "work").total("work") > 0.1
    done = sonde.run("record", "--sampler", "external", built("static"), "work")
    assert done.returncode == 125 and "install Sonde again" in done.stderr and done.stdout == ""


def attach(sonde, program, user, *options):
    sonde.require_sampler(user, "external")
    command = [sonde.path, "record", "-o", "run", "--pid", str(program.pid), *options]
    process = start(sonde, *command, user=user)
    assert "attached to process" in process.stderr.readline()
    return process


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("ending", ["interrupt", "exit", "duration"])
def test_attaching(sonde, build, user, ending):
    with endless(sonde, build("endless.c"), user=user) as program:
        program.let_run(0.4)
        recorder = attach(sonde, program, user, *["--duration", "0.6"] * (ending == "duration"))
        before = program.cpu
        if ending != "duration":
            program.let_run(0.8)
        if ending == "interrupt":
            recorder.send_signal(signal.SIGINT)
        elif ending == "exit":
            program.finish()
        recorder.communicate(timeout=TIMEOUT)
        spent = program.cpu - before
        assert recorder.returncode == 0
        assert ending == "exit" or (program.let_run(0.05) and program.finish() == 0)
    run = sonde.open("run")
    assert run.total("main") + run.total("beside") == run.about(spent, rel=0.2)
    assert run.summary["threads"] == 2 and run.summary["complete_stacks"] > 0.99
    assert run.summary["finished"] and run.summary["exit_status"] is None and not run.warnings


def test_attaching_while_threads_come_and_go(sonde, build):
    with endless(sonde, build("endless.c"), churn=True, user="user") as program:
        recorder = attach(sonde, program, "user")
        before = program.cpu
        program.let_run(1)
        program.finish()
        recorder.communicate(timeout=TIMEOUT)
    run = sonde.open("run")
    assert run.summary["cpu"] == run.about(program.cpu - before, rel=0.12)
    assert run.summary["samples"] < 1.1 * 997 * run.summary["cpu"]
    tids = [thread["tid"] for thread in run.rows("threads")]
    assert len(tids) == len(set(tids)) > 20 and run.total("brief") > 0.2


def test_attaching_without_permission(sonde, build):
    if os.geteuid() != 0:
        pytest.skip("needs root, to start a process of another user")
    sonde.require_sampler("user", "external")
    with endless(sonde, build("endless.c")) as program:
        refused = sonde.run("record", "--pid", str(program.pid), user="user")
        thread = sonde.run(
            "record",
            "-p",
            max(os.listdir(f"/proc/{program.pid}/task"), key=lambda tid: int(tid) != program.pid),
        )
    assert refused.returncode == 125 and "another user" in refused.stderr
    assert thread.returncode == 125 and f"write --pid {program.pid}" in thread.stderr
    assert [path.name for path in sonde.directory.iterdir()] == ["clock"]
