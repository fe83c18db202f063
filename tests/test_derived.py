"""Derived metrics, and runs that are joined though they measured different events."""
import pytest

from harness import BUILD
from made_run import F, G, H, MAIN, MadeRun, column, facts, warnings

pytestmark = pytest.mark.computing

WATCH = "mem:0x404030/8:w"
MEANINGS = {"PAPI_TOT_CYC": "cycles", "instructions": "instructions", "page-faults": "", WATCH: ""}
WEIGHTS = {
    "cpu": {F: 200, G: 100, H: 50},
    "PAPI_TOT_CYC": {F: 4000, G: 1000},
    "instructions": {F: 2000, G: 3000, H: 500},
    "page-faults": {F: 10, G: 30},
    WATCH: {G: 6},
}


def make(sonde, name, events, slowness=1, **options):
    made = MadeRun({event: MEANINGS[event] for event in events}, **options)
    thread = made.thread()
    for metric in "cpu", *events:
        for function, weight in WEIGHTS[metric].items():
            if made.running.get(metric) != 0:
                thread.sample(900, function, metric, weight * (slowness if metric == "cpu" else 1))
    return made.write(sonde, name)


@pytest.fixture(scope="module")
def run(new_sonde):
    return make(new_sonde(), "all.sonde", MEANINGS)


def test_ipc_and_cpi_appear_by_the_meanings_of_events(run):
    assert column(run, "ipc.self") == {F: 0.5, G: 3, H: None, MAIN: None}
    assert column(run, "cpi.self") == {F: 2, G: pytest.approx(1 / 3), H: 0, MAIN: None}
    assert column(run, "ipc.total")[MAIN] == facts(run)["ipc"] == 1.1
    assert facts(run, "--ignore", "0x2000")["ipc"] == 3.5
    heading, first = run.text("functions").splitlines()[:2]
    assert "ipc.self" in heading and "cpi" not in heading and " 0.500 " in first


@pytest.mark.parametrize(
    "name, misses, tries",
    [
        ("cache_miss_rate", "cache-misses", "cache-references"),
        ("branch_miss_rate", "branch-misses", "branches"),
        ("l1d_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads"),
        ("llc_miss_rate", "LLC-load-misses", "LLC-loads"),
        ("dtlb_miss_rate", "dTLB-load-misses", "dTLB-loads"),
    ],
)
def test_a_miss_rate_appears_only_with_both_inputs(sonde, name, misses, tries):
    for events in {"a": misses}, {"a": misses, "b": tries}:
        made = MadeRun(events)
        thread = made.thread()
        for event in events:
            thread.sample(1, F, event, {"a": 5, "b": 40}[event])
        run = made.write(sonde, f"{len(events)}.sonde")
        derived = [each for each in run.table("functions")["columns"] if "_rate" in each]
        assert derived == ([f"{name}.self", f"{name}.total"] if "b" in events else [])
    assert column(run, f"{name}.self")[F] == 0.125
    assert "12.5%" in run.text("functions")


def test_a_ratio_takes_events_that_count_the_same_modes(sonde):
    made = MadeRun(
        {"c": "cycles", "c:u": "cycles", "i:u": "instructions"}, user_only=["c:u", "i:u"]
    )
    made.thread().sample(1, F, "c", 8).sample(1, F, "c:u", 4).sample(1, F, "i:u", 8)
    assert facts(made.write(sonde))["ipc"] == 2


@pytest.mark.parametrize(
    "expression, value",
    [
        ("page-faults/cpu", 300),
        (f"page-faults-{WATCH}/2", 27),
        (f" ( page-faults - {WATCH} ) / 2 ", 12),
        ("1-2-3+2*3", 2),
        ("24/4/2", 3),
        ("-cpu*-1e3--.5", 100.5),
        ("ipc*earlier", 180),
        ("earlier-one", 61),
        ("cpu/kernel", None),
        ("0*(1/0)", None),
        ("1e300*1e300", None),
    ],
)
def test_an_expression_has_its_usual_value(run, expression, value):
    earlier = "--derive", "earlier=2*page-faults", "--derive", "earlier-one = earlier+1"
    found = column(run, "x.self", *earlier, "--derive", f"x={expression}")
    assert found[G] == (None if value is None else pytest.approx(value))


def test_a_suffix_fixes_the_side_and_a_definition_replaces_an_automatic_one(run):
    options = "--derive", "own=cpu.self/cpu.total", "--derive", "ipc=ipc*100"
    assert column(run, "own.total", *options) == {F: 1, G: 1, H: 1, MAIN: 0}
    assert column(run, "ipc.self", *options)[G] == 300
    assert run.table("functions", *options)["columns"].count("ipc.self") == 1


def test_sort_columns_and_metric_take_a_derived_one(run):
    def order(view, *options):
        return [row["function"] for row in run.rows(view, *options)]

    assert order("functions", "--sort", "ipc.self")[:2] == [G, F]
    assert order("functions", "--metric", "cpi") == [F, G, H, MAIN]
    assert order("functions", "--metric", "x", "--derive", "x=-cpu") == [MAIN, H, G, F]
    assert order("tree", "--metric", "ipc") == [MAIN, G, F, H]
    assert run.rows("functions", "--columns", "cpi.total", "-n", "1") == [{"cpi.total": 2}]
    heading, only = run.text("functions", "--metric", "cpi", "-n", "1").splitlines()[:2]
    assert "cpi.total" in heading and "PAPI_TOT_CYC.self" in heading and F in only
    # Text keeps the row with the most faults, though another has the higher ratio.
    assert G in run.text("functions", "--metric", "x", "--derive", "x=page-faults*-1", "-n", "1")


@pytest.mark.parametrize(
    "view",
    "functions modules tree callers lines loops blocks source asm flops threads processes".split(),
)
def test_every_view_with_metrics_has_the_derived_ones(stacks_run, view):
    options = "--derive", "twice=2*cpu", "--metric", "twice"
    rows = stacks_run.rows(view, *options)
    assert any(row["twice.total"] for row in rows)
    for row in rows:
        for side in "self", "total":
            assert row[f"twice.{side}"] == pytest.approx(2 * row[f"cpu.{side}"])
    assert "twice." in stacks_run.text(view, *options, env={"COLUMNS": "80"})


@pytest.mark.parametrize(
    "definition, message",
    [
        ("cpu/2", "write NAME=EXPRESSION"),
        ("=1", "the name is bad at character 1"),
        ("a,b=1", "the name is bad at character 2"),
        ("cpu=1", "there is a metric 'cpu' already"),
        ("first=1", "there is a metric 'first' already"),
        ("x=", "a value is missing at the end"),
        ("x=cpu*/2", "a value is missing at character 7, '/2'"),
        ("x=cpu 2", "an operator is missing at character 7, '2'"),
        ("x=cpu^2", "an operator is missing at character 6"),
        ("x=(cpu", "a ')' is missing at the end"),
        ("x=cpu)", "nothing is open at character 6"),
        ("x=1+page-fault/2", "at character 5: unknown metric 'page-fault'; did you mean 'page-f"),
        ("x=x", "unknown metric 'x'"),
        ("x=.", "unknown metric '.'"),
        ("x=\033[2J", "unknown metric '\\x1b[2J'"),
        ("x=1e999", "the number is too large"),
        pytest.param("x=" + "(" * 5000, "it grows too large", id="deep"),
        pytest.param("x=1" + "+first" * 400, "it grows too large", id="long"),
    ],
)
def test_a_bad_expression_is_pointed_at(run, definition, message):
    words = "report", "--derive", "first=cpu+1", "--derive", definition, run.name
    done = run.sonde.run(*words, program=BUILD / "bin/sonde-sanitized")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_export_refuses_a_ratio_as_a_weight(run):
    done = run.sonde.run("export", "--format", "folded", "--metric", "ipc", run.name)
    assert (done.returncode, done.stdout) == (2, "") and "does not add up" in done.stderr


@pytest.fixture(scope="module")
def joined(new_sonde):
    """A run of instructions, and the names of two of cycles that go before it."""
    sonde = new_sonde()
    others = [make(sonde, f"{number}.sonde", ["PAPI_TOT_CYC"]).name for number in range(2)]
    return make(sonde, "2.sonde", ["instructions"]), others


def test_joined_runs_keep_their_sums_and_give_the_ratios_of_one(joined):
    run, others = joined
    options = "--derive", "speed=instructions/cpu", "--derive", "twice=2*PAPI_TOT_CYC", *others
    row = run.rows("functions", *options)[0]
    assert (row["cpu.self"], row["PAPI_TOT_CYC.self"], row["instructions.self"]) == (
        0.6,
        8000,
        2000,
    )
    assert (row["ipc.self"], row["speed.self"], row["twice.self"]) == (0.5, 10000, 16000)
    summary = facts(run, *options)
    assert (summary["experiments"], summary["PAPI_TOT_CYC.runs"], summary["ipc"]) == (3, 2, 1.1)
    told = warnings(run, "functions", *options)
    assert "cpu sums 3 runs" in told and "(PAPI_TOT_CYC in 2, instructions in 1)" in told
    assert "different" not in told


@pytest.mark.parametrize("view", ["threads", "processes"])
def test_a_process_knows_only_the_metrics_of_its_run(joined, view):
    run, others = joined
    rows = run.rows(view, "--derive", "speed=instructions/cpu", *others)
    assert [row["instructions.total"] for row in rows] == [None, None, 5500]
    assert [row["ipc.total"] for row in rows] == [None] * 3
    assert [row["speed.total"] for row in rows] == [None, None, pytest.approx(5500 / 0.35)]


def test_only_the_runs_that_process_keeps_count(joined):
    run, others = joined
    summary = facts(run, "--process", "1-2", "--derive", "speed=PAPI_TOT_CYC/cpu", *others)
    assert (summary["ipc"], summary["speed"]) == (1.1, pytest.approx(5000 / 0.35))
    assert facts(run, "--process", "0", *others)["instructions"] is None
    assert "instructions was not measured" in warnings(run, "summary", "--process", "0", *others)


def test_a_run_that_never_had_a_counter_is_no_run_of_zero(sonde):
    events = ["PAPI_TOT_CYC", "instructions"]
    good, bad = make(sonde, "good", events), make(sonde, "bad", events, running={"instructions": 0})
    assert facts(bad)["instructions"] is facts(bad)["ipc"] is None
    summary = facts(good, "./bad")
    assert (summary["instructions"], summary["instructions.runs"], summary["ipc"]) == (5500, 1, 1.1)
    assert "estimate" not in warnings(good, "summary", "./bad")


@pytest.mark.parametrize(
    "events, options, message",
    [
        (["instructions"], {"command": b"b"}, "different metrics of different commands"),
        (["instructions"], {"build": b"m"}, "different builds of /nonexistent/lib"),
        (["instructions"], {"slowness": 2}, "took from 0.35 to 0.70 s of CPU time"),
        ([WATCH], {"user_only": [WATCH]}, "includes the kernel in only some of the runs"),
    ],
)
def test_runs_that_do_not_fit_together_get_a_warning(sonde, events, options, message):
    run = make(sonde, "a.sonde", [WATCH])
    assert message in warnings(run, "summary", make(sonde, "b.sonde", events, **options).name)
    alike = make(sonde, "c.sonde", [WATCH], command=b"b", slowness=2)
    assert "runs" not in warnings(run, "summary", alike.name)


def test_an_experiment_that_is_named_twice_gets_a_warning(run):
    assert "is named more than once" in warnings(run, "summary", f"./{run.name}/")
