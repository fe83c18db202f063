"""A 64-bit Sonde records 32-bit programs, and the 64-bit ones that they start."""
import shutil

import pytest

from harness import MECHANISMS, need
from test_loading import assert_runs_unmeasured
from trials import assert_truths_hold

COMPILER = "i686-linux-gnu-gcc"


@pytest.fixture
def narrow(sonde, build, prefix):
    try:
        sonde.run(program=build("identity.c", compiler=need(COMPILER)))
    except OSError:
        pytest.skip("32-bit programs cannot be run here; libc6-i386 runs them")
    assert (prefix / "lib/sonde/32/libsonde-agent.so").exists()
    return lambda *arguments: build(*arguments, compiler=COMPILER)


@pytest.mark.parametrize("setup", MECHANISMS)
def test_seven_hard_stacks(sonde, narrow, setup):
    run = sonde.record(narrow("stacks.c"), "20000000", setup=setup)
    assert len(run.truth) == 7
    assert_truths_hold(run)
    assert run.summary["complete_stacks"] >= 0.995
    assert run.rows("loops")[0]["file"].endswith("burn.h")


@pytest.mark.parametrize("setup", MECHANISMS)
@pytest.mark.parametrize(
    "source, mode",
    [
        ("processes.c", "uses_shell"),
        ("processes.c", "execs"),
        ("handlers.c", "deep"),
        ("handlers.c", "restores_masks"),
        ("signals.c", "own_handlers"),
        ("signals.c", "wants_eintr"),
        ("sleeps.c", "of_every_kind"),
        ("sleeps.c", "ten_thousand"),
        ("threads.c", "cancels"),
        ("resources.c", "starts_programs_on_small_stack"),
    ],
)
def test_unharmed_and_measured(sonde, narrow, source, mode, setup):
    sonde.record_unharmed("sh", "-c", f"{narrow(source)} {mode}", setup=setup)


@pytest.mark.parametrize("setup", MECHANISMS)
@pytest.mark.parametrize(
    "mode",
    ["unwinds_out_of_a_handler", "reads_its_sigcontext", "runs_a_bare_script", "forbids_all_calls"],
)
def test_old_interfaces(sonde, narrow, mode, setup):
    if mode == "forbids_all_calls" and setup == "denied-auto":
        pytest.skip("the kernel refuses strict mode on top of the filter that denies perf events")
    flags = "-fexceptions", "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64"
    run = sonde.record(narrow("old_interfaces.c", *flags), mode, setup=setup)
    assert "ld.so" not in run.done.stderr
    assert run.total("work") == run.about_scattered(run.truth["work"])


@pytest.mark.parametrize("option", ["--locks", "--trace", "--sampler=external"])
def test_what_cannot_be_measured_is_refused(sonde, narrow, option):
    done = sonde.run("record", option, narrow("identity.c"))
    assert done.returncode and "32-bit program" in done.stderr and not done.stdout


def test_blocked_time_has_no_wrong_place(sonde, narrow):
    run = sonde.record(narrow("off_cpu.c"), options=["--blocked"])
    slept = sum(seconds for name, seconds in run.truth.items() if name.startswith("blocked"))
    assert run.summary["blocked"] + run.summary["preempted"] >= 0.9 * slept > 0
    assert not any("<syscall" in row["function"] for row in run.rows("functions"))


@pytest.mark.parametrize("setup", MECHANISMS)
def test_without_that_agent_the_program_runs_untouched(sonde, narrow, prefix, setup):
    copy = shutil.copytree(prefix, sonde.directory / "tree")
    shutil.rmtree(copy / "lib/sonde/32")
    sonde.path = copy / "bin/sonde"
    assert assert_runs_unmeasured(sonde, narrow("identity.c"), "32-bit agent", setup)["bits"] == 32


def test_a_static_one_runs_untouched(sonde, narrow):
    program = narrow("identity.c", "-static")
    assert assert_runs_unmeasured(sonde, program, "dynamically linked", "user-auto")["bits"] == 32
