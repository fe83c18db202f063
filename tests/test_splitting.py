"""--by and --stats."""
import statistics
from collections import Counter, defaultdict

import pytest

from harness import BUILD
from made_run import F, G, MAIN, MadeRun

VIEWS = (
    "functions,modules,tree,tree --bottom-up,callers,lines,loops,blocks,source,source --asm,asm,"
    "flops"
).split(",")
SUFFIXES = ["min", "mean", "max", "stddev"]
THREADS = [(process, thread) for process in range(2) for thread in range(3)]


@pytest.fixture(scope="module")
def run(new_sonde, build):
    sonde = new_sonde()
    sonde.report_options = []
    return sonde.record(build("uneven.c"))


def spread(values):
    return [min(values), statistics.mean(values), max(values), statistics.pstdev(values)]


def stats(row, column):
    return [row[f"{column}.{suffix}"] for suffix in SUFFIXES]


def sanitized(run, *words):
    done = run.sonde.run("report", *words, run.name, program=BUILD / "bin/sonde-sanitized")
    assert done.returncode == 0, done.stderr
    return done.stdout


def by_place(rows):
    """Groups the rows by all that says where they are, and in a tree by the way there."""
    names = "relation kind function module file line address".split()
    groups, path = defaultdict(list), []
    for row in rows:
        path[row["depth"] if "kind" in row else 0 :] = [tuple(map(row.get, names))]
        groups[tuple(path)].append(row)
    return groups


def test_each_thread_has_its_own_time(run):
    found = {
        f"{row['function']}.{row['process']}.{row['thread']}": row["cpu.total"]
        for row in run.rows("functions", "--by", "thread")
        if row["function"] in ("shared", "lonely")
    }
    assert len(run.truth) == 5
    for name in {*found, *run.truth}:
        assert found.get(name, 0) == run.about(run.truth.get(name, 0), rel=0.12)
    for row in run.rows("functions", "--by", "process"):
        assert "thread" not in row
        if row["function"] == "shared":
            truth = sum(run.truth[f"shared.{row['process']}.{thread}"] for thread in (1, 2))
            assert row["cpu.total"] == run.about(truth, rel=0.12)


@pytest.mark.parametrize("view", VIEWS)
def test_the_parts_add_up_and_give_the_statistics(run, view):
    wholes = by_place(run.rows(*view.split(), "--stats"))
    parts = by_place(run.rows(*view.split(), "--by=thread"))
    assert parts and set(parts) <= set(wholes)
    for place, (whole,) in wholes.items():
        for column in "cpu.self", "cpu.total", "kernel.total":
            each = {(row["process"], row["thread"]): row[column] for row in parts[place]}
            values = [each.get(thread, 0) for thread in THREADS]
            assert sum(values) == pytest.approx(whole[column], abs=1e-9)
            assert stats(whole, column) == pytest.approx(spread(values), abs=1e-9)
    text = sanitized(run, *view.split(), "--by=thread", "--stats", "--baseline", run.name)
    assert "thread" in text and ".delta" in text and "s*" not in text
    assert max(map(len, text.splitlines())) <= 120


@pytest.fixture(scope="module")
def made(new_sonde):
    sonde = new_sonde()
    sonde.path = BUILD / "bin" / "sonde-sanitized"
    for name, extra in ("base", 0), ("new", 30):
        made = MadeRun({"e": ""})
        made.thread(0).sample(1, F, weight=10).sample(1, F, "e", 5)
        made.thread(0).sample(1, F, weight=20 + extra).sample(1, F, "e", 2)
        made.thread(0).sample(1, G, weight=40)
        made.thread(1).sample(1, F, weight=60)
        run = made.write(sonde, name)
    return run


def row_of(run, function, *options, **wanted):
    wanted["function"] = function
    (row,) = (row for row in run.rows("functions", *options) if wanted.items() <= row.items())
    return row


@pytest.mark.computing
@pytest.mark.parametrize(
    "options, wanted, column, values",
    [
        ("", {}, "cpu.self", [0.01, 0.05, 0, 0.06]),
        ("", {}, "e.self", [5, 2, 0, 0]),
        ("--by process", {"process": 0}, "cpu.self", [0.01, 0.05, 0]),
        ("--by thread", {"process": 1}, "cpu.self", [0.01, 0.05, 0, 0.06]),
        ("--thread 1-2", {}, "cpu.self", [0.05, 0]),
        ("--focus 0x2000", {}, "cpu.self", [0.01, 0.05, 0, 0.06]),
        # A ratio of nothing is not known, and a difference of nothing is 0.
        ("--derive x=e/cpu", {}, "x.self", [500, 40, 0]),
        ("--derive x=cpu-e", {}, "x.self", [-4.99, -1.95, 0, 0.06]),
    ],
)
def test_which_threads_the_statistics_count(made, options, wanted, column, values):
    row = row_of(made, F, "--stats", *options.split(), **wanted)
    assert stats(row, column) == pytest.approx(spread(values), rel=1e-7, abs=1e-9)


@pytest.mark.computing
def test_a_thread_whose_run_did_not_count_an_event_is_left_out(made):
    other = MadeRun()
    other.thread().sample(1, F, weight=5)
    name = other.write(made.sonde, "other").name
    assert stats(row_of(made, F, "--stats", name), "e.self") == pytest.approx(spread([5, 2, 0, 0]))
    assert row_of(made, F, "--by=process", name, process=0)["e.self"] is None


@pytest.mark.computing
def test_the_views_of_tasks_have_statistics_of_their_threads(made):
    first, second = made.rows("processes", "--stats")
    assert stats(first, "cpu.total") == pytest.approx(spread([0.01, 0.05, 0.04]), abs=1e-9)
    assert stats(second, "cpu.total") == [0.06, 0.06, 0.06, 0]
    assert {row["cpu.total.mean"] for row in made.rows("threads", "--stats")} == {0.04}


@pytest.mark.computing
def test_both_combine_with_a_baseline(made):
    options = "--baseline=base", "--by=thread", "--stats"
    rows = [row for row in made.rows("tree", *options) if row["function"] == F]
    changes = {(row["process"], row["thread"]): row["cpu.self.delta"] for row in rows}
    assert changes == {(0, 0): 0, (0, 1): 0.03, (1, 0): 0}
    row = row_of(made, F, "--baseline=base", "--by=process", "--stats", process=0)
    assert (row["cpu.self.max.base"], row["cpu.self.max.ratio"]) == (0.02, 2.5)


@pytest.mark.computing
def test_thousands_of_threads(sonde):
    made = MadeRun()
    for number in range(3000):
        made.thread(number // 100).sample(1, G if number % 3 else F, weight=6)
    run = made.write(sonde)
    rows = run.rows("tree", "--by=thread", "--stats")
    assert Counter(row["function"] for row in rows) == {MAIN: 3000, F: 1000, G: 2000}
    assert {row["cpu.total.mean"] for row in rows} == {0.006, 0.002, 0.004}


@pytest.mark.computing
@pytest.mark.parametrize(
    "options, message",
    [
        ("--by thraed", "did you mean 'thread'"),
        ("summary --by thread", "--by means nothing in 'summary'"),
        ("marks --stats", "--stats means nothing in 'marks'"),
        ("processes --by thread", "see 'threads'"),
        ("--sort cpu.self.max", "unknown column"),
    ],
)
def test_a_wrong_call_is_explained(made, options, message):
    done = made.sonde.run("report", *options.split(), made.name)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
