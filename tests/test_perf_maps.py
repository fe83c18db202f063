"""Names for generated code from /tmp/perf-PID.map."""
import os
import platform
import signal
from pathlib import Path

import pytest

from harness import NOBODY, PROGRAMS, need

BOTH = ["any-auto", "any-external"]
STALE = "echo 50000000 10 stale >/tmp/perf-$$.map; touch -d '1 hour ago' /tmp/perf-$$.map"


def forget_map(run):
    """Reports must do without the file."""
    Path(f"/tmp/perf-{run.truth['pid']:.0f}.map").unlink(missing_ok=True)
    return run


@pytest.fixture
def jit(sonde, build):
    if platform.machine() != "x86_64":
        pytest.skip("the program generates code for x86-64")

    def record(mode, before=":", **options):
        command = "sh", "-c", f'{before}; exec "$0" {mode}', build("tiny_jit.c")
        return forget_map(sonde.record(*command, **options))

    return record


def generated(run):
    return {row["function"] for row in run.rows("functions") if row["module"] == "[jit]"}


@pytest.mark.parametrize("setup", ["user-auto", "any-external"])
def test_node(sonde, setup):
    options = "--perf-basic-prof", "--interpreted-frames-native-stack"
    run = forget_map(sonde.record(need("node"), *options, PROGRAMS / "two_callers.js", setup=setup))
    stacks = run.stacks()
    for caller in ("heavy", "light"):
        under = {s: time for s, time in stacks.items() if any(f"{caller} /" in f for f in s)}
        assert sum(under.values()) == run.about(run.truth[caller], rel=0.1)
        hottest = max(under, key=under.get)
        assert hottest[0] == "_start" and "spin /" in hottest[-1]
    assert run.summary["complete_stacks"] > 0.95


@pytest.mark.parametrize("setup", BOTH)
@pytest.mark.parametrize("mode", ["reuse", "rewrite"])
def test_an_address_has_the_name_of_its_time(jit, mode, setup):
    run = jit(mode, setup=setup)
    for name in ("first", "second"):
        assert run.total(name) == run.about(run.truth[name])
    assert run.total("main") == run.about(run.truth["first"] + run.truth["second"])


def test_summaries_and_filters_agree(jit, sonde):
    run = jit("reuse")
    whole = run.rows("functions")
    early = {row["function"] for row in run.rows("functions", "--time", "0:0.15")}
    assert "first" in early and "second" not in early
    assert sonde.run("analyze", run.name).returncode == 0
    assert sonde.open(run.name).rows("functions") == whole


@pytest.mark.parametrize("setup", BOTH)
@pytest.mark.parametrize("mode", ["late", "unended", "killed", "bare"])
def test_late_maps_deaths_and_code_without_a_frame(jit, mode, setup):
    run = jit(mode, setup=setup, status=-signal.SIGKILL if mode == "killed" else 0)
    found = sum(time for stack, time in run.stacks().items() if stack[-2:] == ("run", "first"))
    assert found == run.about(run.truth["first"], rel=0.12)


@pytest.mark.computing
def test_odd_lines(jit):
    run = jit("odd")
    (name,) = generated(run)
    assert name.startswith('an <odd> "name" ') and not name.endswith("\r")
    assert "\x1b" not in run.text("functions")


@pytest.mark.computing
@pytest.mark.parametrize("setup", BOTH)
def test_an_earlier_process_is_not_believed(jit, setup):
    run = jit("silent", before=STALE, setup=setup)
    assert not generated(run) and "an earlier process wrote" in run.warnings


@pytest.mark.computing
@pytest.mark.parametrize("mode, names", [("elsewhere", set()), ("plain", {"first"})])
def test_a_stale_map_that_is_added_to_or_replaced(jit, mode, names):
    run = jit(mode, before=STALE)
    assert generated(run) == names and "perf map" not in run.warnings


@pytest.mark.computing
def test_a_map_that_repeats_a_stale_one(jit):
    assert generated(jit("plain", before=STALE.replace("stale", "first"))) == {"first"}


@pytest.mark.computing
@pytest.mark.parametrize(
    "before",
    [
        f"echo 50000000 10 planted >/tmp/perf-$$.map; chown {NOBODY} /tmp/perf-$$.map",
        "mkfifo /tmp/perf-$$.map",
        "echo 50000000 10 linked >target; ln -s $PWD/target /tmp/perf-$$.map",
    ],
    ids=["foreign", "fifo", "link"],
)
def test_only_a_plain_file_of_its_own_user_is_believed(jit, before):
    if "chown" in before and os.geteuid():
        pytest.skip("needs root")
    run = jit("silent", before=before)
    assert not generated(run) and "no plain file of its own user" in run.warnings
