"""--baseline and --fail-above on written experiments, whose every number is known."""
import csv
import json

import pytest

from harness import BUILD
from made_run import F, G, H, MAIN, MadeRun, column, facts, warnings

pytestmark = pytest.mark.computing


def make(sonde, name, samples, events=(), period=10, duration=5000):
    """`samples` has the milliseconds of each function, and `events` such counts for each event."""
    made = MadeRun({event: event for event in events})
    made.duration = duration
    thread = made.thread()
    for metric, counts in {"cpu": samples, **dict(events)}.items():
        for function, count in counts.items():
            for _ in range(count):
                thread.sample(duration, function, metric, 1 if metric == "cpu" else period)
    return made.write(sonde, name)


def side(sonde, name, *counts):
    return [make(sonde, f"{name}{i}", {F: count}).name for i, count in enumerate(counts)]


def compare(sonde, base, new, *options):
    return sonde.run("report", *options, *(f"--baseline={name}" for name in base), *new)


def rows(done):
    return {row.get("function") or row["name"]: row for row in json.loads(done.stdout)["rows"]}


@pytest.fixture(scope="module")
def run(new_sonde):
    sonde = new_sonde()
    sonde.path = BUILD / "bin" / "sonde-sanitized"
    make(sonde, "base", {F: 200, G: 400}, {"cycles": {F: 100}, "instructions": {F: 200}})
    events = {"faults": {F: 5}, "instructions": {F: 200}, "cycles": {F: 400, H: 1}}
    return make(sonde, "new", {F: 300, H: 50}, events)


def test_each_metric_column_gains_three(run):
    table = run.table("functions", "--baseline", "base")
    suffixes = ["", ".base", ".delta", ".ratio"]
    for name in run.table("functions")["columns"]:
        if name.endswith((".self", ".total")):
            assert {name + suffix for suffix in suffixes} <= set(table["columns"])
    found = {row["function"]: [row[f"cpu.self{s}"] for s in suffixes] for row in table["rows"]}
    assert list(found.items()) == [
        (F, [0.3, 0.2, 0.1, 1.5]),
        (H, [0.05, 0, 0.05, None]),
        (MAIN, [0, 0, 0, None]),
        (G, [0, 0.4, -0.4, 0]),
    ]
    assert column(run, "cycles.total.delta", "--baseline", "base")[MAIN] == 3010
    assert column(run, "ipc.self.delta", "--baseline", "base") == {
        F: -1.5,
        G: None,
        H: None,
        MAIN: None,
    }
    text = run.text("functions", "--baseline", "base", "--format", "csv", "--sort=cpu.self.delta")
    changes = [row["cpu.self.delta"] for row in csv.DictReader(text.splitlines())]
    assert changes == ["0.1", "0.05", "0.0", "-0.4"]


def test_what_one_side_did_not_measure_is_null(run):
    options = "--baseline", "base", "--metric", "faults"
    row = run.rows("functions", *options)[0]
    assert row["faults.self"] == 50
    assert {row[f"faults.self.{s}"] for s in ("base", "delta", "ratio")} == {None}
    assert row["significant"] is None
    assert "faults was not measured in the baseline" in warnings(run, "functions", *options)
    done = compare(run.sonde, ["new"], ["base"], "--metric=faults", "--fail-above=1")
    assert done.returncode == 1 and "faults is not known in the new run" in done.stderr


def test_the_summary_compares_its_values(run):
    found = {row["name"]: list(row.values())[1:] for row in run.rows("summary", "--baseline=base")}
    assert found["cpu"] == [0.35, 0.6, -0.25, pytest.approx(0.35 / 0.6), True]
    assert found["wall"] == [5, 5, 0, 1, False]
    assert found["samples"] == [350, 600, -250, pytest.approx(0.35 / 0.6), None]
    assert found["sampler"] == [facts(run)["sampler"]] * 2 + [None] * 3
    assert found["ipc"][1] == 2 and found["ipc"][4] is True


@pytest.mark.parametrize("width", [80, 120])
def test_text_puts_the_greatest_changes_first(run, width):
    text = run.text("--baseline", "base", env={"COLUMNS": str(width)})
    title, _, heading, *lines = text.splitlines()
    assert title == "cpu fell by 41.7%, from 0.600 s to 0.350 s: significant"
    assert heading.split()[:4] == ["cpu.self", ".base", ".delta", ".ratio"]
    assert lines[0].split()[:4] == [".", "0.400s", "-0.400s*", "gone"] and G in lines[0]
    assert "+0.100s*   1.50x" in lines[1] and "+0.050s*     new" in lines[2]
    assert max(map(len, text.splitlines())) <= width


def test_filters_act_on_the_baseline_too(run):
    found = column(run, "cpu.total.base", "--baseline", "base", "--ignore", "0x3000")
    assert found == {MAIN: 0.2, F: 0.2, H: 0}


def test_the_subject_may_be_only_in_the_baseline(run):
    found = run.rows("callers", "--baseline", "base", "--function", G)
    assert [(row["relation"], row["function"], row["cpu.total.delta"]) for row in found] == [
        ("caller", MAIN, -0.4),
        ("self", G, -0.4),
    ]
    done = compare(run.sonde, ["base"], ["new"], "callers", "--function=nothing")
    assert done.returncode == 1 and "no sampled function matches 'nothing'" in done.stderr


@pytest.mark.parametrize(
    "base, new, significant",
    [
        # Either side of 2.576 * sqrt(a + b) + 1.
        ([100], [140], False),
        ([100], [142], True),
        ([142], [100], True),
        ([8], [0], False),
        ([9], [0], True),
        # More runs are more samples.
        ([100, 100, 100], [130, 130, 130], True),
        # The means are 1000 and 1200; Student's limit for these is 2.776 * 0.816 * the deviation.
        ([915, 1000, 1085], [1115, 1200, 1285], True),
        ([910, 1000, 1090], [1110, 1200, 1290], False),
        # With one run on a side there is only the first test.
        ([500, 1000, 1500], [1200], True),
    ],
)
def test_significance_is_as_stated(sonde, base, new, significant):
    names = side(sonde, "base", *base), side(sonde, "new", *new)
    row = rows(compare(sonde, *names, "--format=json"))[F]
    assert row["significant"] is significant
    assert row["cpu.self"] == sum(new) / len(new) / 1000
    assert row["cpu.self.base"] == sum(base) / len(base) / 1000


def test_an_event_is_judged_by_its_samples_and_not_its_count(sonde):
    for period, counts, significant in (1000, (10, 15), False), (10, (1000, 1500), True):
        base, new = (
            make(sonde, f"{period}-{count}", {F: 100}, {"e": {F: count}}, period).name
            for count in counts
        )
        row = rows(compare(sonde, [base], [new], "--format=json", "--metric=e"))[F]
        assert (row["e.self.delta"], row["significant"]) == (5000, significant)


def test_a_ratio_joins_runs_that_counted_different_events(sonde):
    for name, instructions in ("base", 400), ("new", 200):
        make(sonde, f"{name}-c", {F: 100}, {"cycles": {F: 200}})
        make(sonde, f"{name}-i", {F: 100}, {"instructions": {F: instructions}})
    options = "--format=json", "--metric=cpi", "--fail-above=50"
    done = compare(sonde, ["base-c", "base-i"], ["new-i", "new-c"], *options)
    row = rows(done)[F]
    assert (row["cpi.self"], row["cpi.self.base"], row["significant"]) == (1, 0.5, True)
    assert row["cycles.self"] == 2000 and row["cpu.self"] == 0.1
    assert done.returncode == 3 and f"{F}: cpi rose by 100.0%" in done.stderr


@pytest.mark.parametrize(
    "base, new, percent, status, message",
    [
        ([1000], [1201], "20", 3, f"{F}: cpu rose by 20.1%, from 1.000 s to 1.201 s"),
        ([1000], [1199], "20%", 0, "passes"),
        ([1000], [500], "0", 0, "fell by 50.0%"),
        ([1000], [1050], "2.5", 0, "not significant"),
        ([100], [130], "20", 1, "sampling noise can explain"),
        ([20], [20], "20", 1, "rests on 20 samples"),
        ([20], [20], "500", 0, "passes"),
        ([2], [40], "20", 3, "significant"),
        ([500, 1500], [800, 1800], "20", 1, "the spread between the runs can explain"),
        ([980, 1020], [1480, 1520], "20", 3, f"most under {MAIN}"),
    ],
)
def test_the_gate_trips_passes_or_cannot_tell(sonde, base, new, percent, status, message):
    names = side(sonde, "base", *base), side(sonde, "new", *new)
    done = compare(sonde, *names, "--format=json", "--fail-above", percent)
    assert done.returncode == status and message in done.stderr
    assert F in rows(done)


def test_the_gate_goes_by_the_metric_and_the_filters(run):
    def status(*options):
        return compare(run.sonde, ["base"], ["new"], "summary", "--fail-above=20", *options)

    assert status().returncode == 0
    assert status("--metric=cycles").returncode == 3
    done = status("--focus=0x2000")
    assert done.returncode == 3 and f"{F}: cpu rose by 50.0%" in done.stderr
    assert H not in done.stderr
    assert status("--focus=nothing").returncode == 1


def test_the_gate_takes_the_wall_time(sonde):
    for duration in 20, 25, 1000, 1500:
        make(sonde, f"w{duration}", {F: 10}, duration=duration)
    for base, new, status in (1000, 1500, 3), (1500, 1000, 0), (20, 25, 1):
        done = compare(sonde, [f"w{base}"], [f"w{new}"], "--metric=wall", "--fail-above=20")
        assert done.returncode == status and "wall" in done.stderr
        assert ("--blocked" in done.stderr) == (status == 3)


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--fail-above 5", 2, "add --baseline"),
        ("--baseline base --fail-above -5", 2, "cannot be '-5'"),
        ("--baseline base --fail-above nan", 2, "cannot be 'nan'"),
        ("--baseline base --fail-above 5,5", 2, "cannot be '5,5'"),
        ("--baseline base --fail-above=", 2, "--fail-above"),
        ("--baseline base --metric cycels", 2, "'cycles'"),
        ("--baseline base --columns cpu.self.delat", 2, "'cpu.self.delta'"),
        ("--baseline missing", 1, "missing"),
        ("marks --baseline base", 2, "means nothing in 'marks'"),
    ],
)
def test_a_wrong_call_is_explained(run, options, status, message):
    done = run.sonde.run("report", *options.split(), "new")
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


@pytest.mark.parametrize(
    "options, script, status, message",
    [
        ([], "exit 4", 4, "did not end as the baseline did"),
        ([], "kill -SEGV $$", -11, "did not end as the baseline did"),
        (["--delay", "100"], "true", 0, "only part of a new run"),
    ],
)
def test_the_gate_does_not_pass_a_run_that_fell_short(sonde, options, script, status, message):
    base = make(sonde, "base", {F: 500})
    new = sonde.record("sh", "-c", script, options=options, status=status)
    done = compare(sonde, [base.name], [new.name], "--fail-above=20")
    assert done.returncode == 1 and message in done.stderr


def test_the_gate_does_not_pass_a_function_that_is_gone(sonde):
    base, new = make(sonde, "base", {F: 500}), make(sonde, "new", {G: 900})
    name = base.rows("functions")[0]["function"]
    done = compare(sonde, [base.name], [new.name], "--fail-above=20", "--focus", name)
    assert done.returncode == 1 and "leaves nothing of the new run" in done.stderr
