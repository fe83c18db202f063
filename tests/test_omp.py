"""OpenMP's counts, waits and blame, and its one tree."""
import re
from collections import Counter

import pytest

from harness import MECHANISMS, PROGRAMS
from openmp import (
    callers_of,
    each_build,
    each_runtime,
    each_team,
    line_of,
    record,
    rows_of,
    share_under_main,
    size_of,
    total,
)

HAZARDS = "omp_hazards.c"


def near(seconds, rel=0.05):
    """A thread may be preempted between the program's reading of the clock and ours."""
    return pytest.approx(seconds, abs=seconds * rel + 0.02)


def assert_waits_are_right(run, size):
    assert total(run, "count", "barrier") == run.truth["barrier_count"]
    assert total(run, "count", "critical", "contention") == run.truth["critical_count"]
    assert total(run, "wait", "barrier") == near(run.truth["barrier_wait"])
    assert total(run, "wait", "critical", "contention") == near(run.truth["critical_wait"])
    assert total(run, "count", "critical", "tail_called") == 10 * size
    assert total(run, "count", "parallel", "tail_called") == 10
    assert share_under_main(run) >= 0.97
    assert run.summary["idle"] >= sum(row["wait"] for row in run.rows("omp")) * 0.999
    # On a busy machine threads also wait for one that has yet to be woken, or to leave the barrier.
    blamed = run.total("uneven_work", "idle.total")
    assert blamed > 0.5 * min(run.truth["barrier_wait"], run.total("imbalance", "idle.total"))
    assert 0.1 * run.truth["barrier_wait"] < blamed < 1.5 * run.truth["barrier_wait"]
    assert run.total("guarded_work", "idle.total") > 0.3 * run.truth["critical_wait"]


@each_runtime
@pytest.mark.parametrize("team", ["active", "passive", "crowded"])
def test_waits(sonde, runtime, team):
    run = record(sonde, "omp_sync.c", "waits", runtime=runtime, team=team)
    assert_waits_are_right(run, size_of(team))


@pytest.mark.parametrize("setup", MECHANISMS[1:])
def test_waits_under_the_other_samplers(sonde, setup):
    assert_waits_are_right(record(sonde, "omp_sync.c", "waits", setup=setup), 2)


@each_runtime
def test_millions_of_locks(sonde, runtime):
    run = record(sonde, "omp_sync.c", "locks", runtime=runtime, team="passive")
    (row,) = rows_of(run, "lock")
    assert row["count"] == run.truth["lock_count"]
    assert row["line"] == line_of("omp_sync.c", "omp_set_lock(&lock[w]);")
    assert row["estimated"] and 0 < row["exec"]
    assert run.size < 1 << 20
    if runtime == "gcc":  # there the agent itself changes the lock's word
        assert run.total("<omp lock>") > run.total("<sonde>")


@each_build
@pytest.mark.parametrize("team", ["usual", "passive"])
def test_a_busy_lock_excludes_and_wakes(sonde, runtime, team):
    run = record(sonde, HAZARDS, "one_busy_lock", runtime=runtime, team=team)
    assert total(run, "count", "lock") == run.truth["entries"]
    assert total(run, "contended", "lock") > 0 and total(run, "wait", "lock") > 0


def expected_counts(size, runtime):
    counts = Counter()
    for number, line in enumerate((PROGRAMS / "omp_constructs.c").read_text().splitlines(), 1):
        comment = line.partition("/* ")[2] if number > 2 else ""
        for name, count, each, only in re.findall(r"([a-z_]+) (\d+)(T?)( by GCC)?", comment):
            if not only or runtime != "clang":
                counts[name, number] = int(count) * (size if each else 1)
    return counts


@each_runtime
@pytest.mark.parametrize("team, level", [("usual", "-O0"), ("passive", "-O2"), ("crowded", "-O3")])
def test_every_construct_is_counted_at_its_line(sonde, runtime, team, level):
    flags = [level, "-latomic"]
    run = record(sonde, "omp_constructs.c", "all", runtime=runtime, team=team, flags=flags)
    expected, found = expected_counts(size_of(team), runtime), Counter()
    sinks = line_of("omp_constructs.c", "/* ordered any */")
    for row in run.rows("omp"):
        name, line = row["construct"], row["line"]
        assert row["file"] == str(PROGRAMS / "omp_constructs.c")
        if name in ("loop", "atomic") and (name, line) not in expected:  # the statement's line
            line -= 1
        found[name, line] += row["count"] if line != sinks else 0
    assert +found == expected


def test_code_of_gcc_on_the_runtime_of_llvm_counts_once(sonde):
    run = record(sonde, "omp_constructs.c", "all", runtime="mixed")
    assert "libgomp" not in str(run.rows("modules"))
    expected = Counter()
    for (name, _), count in expected_counts(2, "mixed").items():
        expected[name] += count
    for name in ("parallel", "barrier", "critical", "lock", "lock_test", "single", "task"):
        assert total(run, "count", name) == expected[name], name


@each_runtime
@each_team
def test_serial_work_is_blamed_for_the_idle_threads(sonde, runtime, team):
    run = record(sonde, HAZARDS, "serial_between", runtime=runtime, team=team)
    idle = run.truth["serial"] * (size_of(team) - 1)
    assert run.total("serial_work", "idle.total") == near(idle, 0.25)
    assert total(run, "wait", "parallel") == near(run.truth["join"])
    assert not rows_of(run, "barrier")
    assert run.total("serial_work") == run.about(0.4, 0.15), "idle workers are not under it"
    assert share_under_main(run) >= 0.97
    facts = {row["name"]: row["value"] for row in run.rows("efficiency")}
    assert facts["omp_serial"] * run.summary["wall"] == near(run.truth["serial"], 0.25)
    assert facts["omp_threads"] == pytest.approx(size_of(team), rel=0.02)


def test_no_code_is_blamed_for_a_sleep(sonde):
    run = record(sonde, HAZARDS, "sleep_between", team="passive")
    assert run.total("<unsampled>", "idle.total") > 0.2


@each_runtime
def test_efficiency_follows_from_the_waits(sonde, runtime):
    run = record(sonde, "omp_sync.c", "waits", runtime=runtime)
    facts = {row["name"]: row["value"] for row in run.rows("efficiency")}
    capacity = 2 * run.summary["wall"] * (1 - facts["omp_serial"])
    at_barriers = run.truth["barrier_wait"] + total(run, "wait", "parallel")
    assert facts["omp_load_balance"] == pytest.approx(1 - at_barriers / capacity, abs=0.04)
    lost = total(run, "wait", "critical") / (capacity - at_barriers)
    assert facts["omp_synchronisation"] == pytest.approx(1 - lost, abs=0.06)
    product = facts["omp_load_balance"] * facts["omp_synchronisation"]
    assert facts["omp_parallel"] == pytest.approx(product, abs=facts["omp_serial"] + 0.001)


@each_runtime
@pytest.mark.parametrize("team, level", [("active", "-O2"), ("passive", "-O0")])
def test_nested_teams_stand_under_their_openers(sonde, runtime, team, level):
    run = record(sonde, HAZARDS, "nested", runtime=runtime, team=team, flags=[level])
    for path in callers_of(run, "inner_work"):
        own = list(dict.fromkeys(name for name in path if name != "nested"))
        assert own[:3] == ["main", "outer_region", "outer_region [omp]"]
        assert own[3:] == ["inner_region", "inner_region [omp]"]
    assert total(run, "count", "parallel", "inner_region") == 1 + 2 + 3 + 2
    assert run.total("inner_work") == run.about(16 * 0.03, 0.15)
    assert run.summary["complete_stacks"] >= 0.99


@each_runtime
@pytest.mark.parametrize("team, level", [("usual", "-O2"), ("crowded", "-O0")])
def test_tasks_stand_under_the_code_that_created_them(sonde, runtime, team, level):
    run = record(sonde, HAZARDS, "tasks", runtime=runtime, team=team, flags=[level])
    assert run.total("few_tasks") == run.about_scattered(0.1, 0.2)
    assert run.total("many_tasks") == run.about_scattered(0.3, 0.2)
    for path in callers_of(run, "task_work"):
        assert path.index("task_region [omp]") < path.index("create_tasks")
        assert path[-1] == "create_tasks [omp]"
    (row,) = rows_of(run, "task", "create_tasks")
    assert row["count"] == 100 and row["exec"] > 0.39
    assert row["cpu.total"] == run.about_scattered(0.4, 0.2)


@each_runtime
def test_tasks_outside_any_region(sonde, runtime):
    run = record(sonde, HAZARDS, "tasks_outside", runtime=runtime)
    assert total(run, "count", "task") == 100
    assert run.total("many_tasks") == run.about(0.3, 0.15)
    assert not [name for path in callers_of(run, "task_work") for name in path if "<" in name]


@each_runtime
def test_recursive_tasks_make_a_flat_tree(sonde, runtime):
    run = record(sonde, HAZARDS, "recursive_tasks", runtime=runtime, team="passive")
    assert total(run, "count", "task") == 2 * 28656
    assert total(run, "count", "taskwait") == 28656
    in_tasks = [stack for stack in run.stacks("--no-kernel") if "fibonacci" in stack]
    assert max(stack.count("fibonacci") for stack in in_tasks) == 2
    assert max(map(len, in_tasks)) < 20 and share_under_main(run) >= 0.95
    assert "call paths" not in run.warnings


@each_runtime
def test_a_tail_call_keeps_its_function_and_line(sonde, runtime):
    run = record(sonde, HAZARDS, "tail_calls", runtime=runtime, team="passive")
    places = Counter()
    for row in run.rows("omp"):
        places[row["construct"], row["function"].partition(" ")[0], row["line"]] += row["count"]
    for construct, function, text, count in [
        ("parallel", "ends_in_region", "parallel /* by a jump */", 40),
        ("barrier", "ends_in_barrier", "barrier /* by a jump */", 80),
        ("barrier", "ends_in_region", "/* by a jump from the body */", 80),
    ]:
        assert places[construct, function, line_of(HAZARDS, text)] == count, places
    assert any("ends_in_region" in path for path in callers_of(run, "task_work"))


@each_build
@pytest.mark.parametrize("team", ["usual", "crowded"])
@pytest.mark.parametrize("mode", ["deep", "reductions", "detached", "cancelled"])
def test_results_stay_the_same(sonde, runtime, team, mode):
    if runtime == "mixed" and mode in ("detached", "cancelled"):
        pytest.skip("LLVM's runtime does not serve these calls of GCC's")
    env = {"OMP_CANCELLATION": "true"}
    run = record(sonde, HAZARDS, mode, runtime=runtime, team=team, env=env, rate=5000)
    assert total(run, "count", "task") > 0 and "call paths" not in run.warnings
    if mode in ("deep", "cancelled"):  # and what follows is measured as ever
        assert callers_of(run, "balanced_work") <= {
            ("main", *between, "balanced_region", "balanced_region [omp]")
            for between in ([], [mode])
        }
        assert total(run, "wait", "parallel", "balanced_region") == near(run.truth["join"])


@each_runtime
def test_openers_that_come_and_go(sonde, runtime):
    run = record(sonde, HAZARDS, "passing_openers", runtime=runtime, team="passive", rate=5000)
    assert total(run, "count", "parallel") == 10 * 2 * 200
    assert run.summary["complete_stacks"] >= 0.99


@each_build
def test_objects_in_tasks(sonde, runtime):
    run = record(sonde, "omp_objects.cpp", runtime=runtime, rate=5000)
    assert total(run, "count", "task") == 200
    assert total(run, "count", "taskloop") == 1
    assert share_under_main(run) >= 0.9


def test_fortran(sonde, build):
    run = sonde.record(build("omp_locks.f90", "-fopenmp"))
    expected = {"lock": 1000, "nest_lock": 1000, "nest_lock_test": 1000, "loop": 2, "single": 2}
    assert {name: total(run, "count", name) for name in expected} == expected
    for name, directive in (("single", "!$omp single"), ("loop", "reduction(+:total)")):
        assert rows_of(run, name)[0]["line"] == line_of("omp_locks.f90", directive)
    assert share_under_main(run) >= 0.97


def test_the_old_forms(sonde):
    run = record(sonde, "omp_old_forms.c", "open_regions")
    expected = {"parallel": 3, "loop": 2, "sections": 2, "nest_lock": 2 * (2 + 100 + 3)}
    assert {name: total(run, "count", name) for name in expected} == expected
    assert callers_of(run, "work") == {("main", "open_regions", "plain_body")}
    assert max(row["cpu.total"] for row in rows_of(run, "parallel")) == run.about(0.3, 0.2)


@each_runtime
def test_a_child_counts_only_its_own(sonde, runtime):
    run = record(sonde, HAZARDS, "forked", runtime=runtime)
    counts = [total(run, "count", "critical", "", "--process", number) for number in "01"]
    assert counts == [8, 1]
    if runtime == "gcc":
        assert total(run, "count", "barrier", "", "--process", "1") == 6


@each_runtime
def test_a_wait_that_never_ends(sonde, runtime):
    run = record(sonde, HAZARDS, "killed", runtime=runtime, team="passive", status=-9)
    waited = total(run, "wait", "barrier") + total(run, "wait", "parallel")
    assert 0.4 * run.truth["serial"] < waited < run.summary["wall"]


@each_runtime
def test_each_region_has_its_share_of_an_event(sonde, runtime):
    sonde.require_sampler("any", "perf")
    run = record(sonde, HAZARDS, "faults", runtime=runtime, options=["-e", "page-faults@20"])
    faults = {row["line"]: row["page-faults.total"] for row in rows_of(run, "parallel")}
    for count in (1000, 4000):
        assert faults[line_of(HAZARDS, f"/* {count} faults */")] == pytest.approx(count, abs=150)


@each_runtime
def test_rare_long_holds_among_brief_ones(sonde, runtime):
    run = record(sonde, HAZARDS, "rare_long_holds", runtime=runtime)
    assert 0.7 * run.truth["held"] < total(run, "exec", "lock") < 2 * run.summary["wall"]


@each_runtime
def test_busy_criticals_do_not_disturb_other_sites(sonde, runtime):
    run = record(sonde, HAZARDS, "loops_with_criticals", runtime=runtime, team="passive")
    assert [row["count"] for row in rows_of(run, "critical")] == [300000]
    assert [row["count"] for row in rows_of(run, "barrier")] == [6000]


@each_runtime
def test_a_region_counts_while_it_is_open(sonde, runtime):
    run = record(sonde, HAZARDS, "exit_in_region", runtime=runtime)
    facts = {row["name"]: row["value"] for row in run.rows("efficiency", "--mark", "uneven")}
    assert facts["omp_serial"] < 0.01 and facts["omp_threads"] == pytest.approx(2, abs=0.02)
    assert facts["omp_load_balance"] == pytest.approx(0.5, abs=0.05)
    assert total(run, "exec", "parallel") > 2 * run.truth["serial"]


@each_runtime
def test_a_wait_for_dependences(sonde, runtime):
    run = record(sonde, HAZARDS, "dependences", runtime=runtime)
    waited = total(run, "wait", "task") + total(run, "wait", "taskwait")
    assert waited == near(run.truth["waited"])
