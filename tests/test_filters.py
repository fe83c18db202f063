"""Filters keep the right part of a real program's run, in every view."""
import pytest

from harness import BUILD
from made_run import column, facts, warnings

SANITIZED = BUILD / "bin/sonde-sanitized"
FUNCTIONS = "prepare load left right in_child store".split()


def record(sonde, prefix, setup, *options):
    return sonde.record(
        sonde.build("slices.c", f"-I{prefix}/include"), setup=setup, options=options
    )


@pytest.fixture(scope="module")
def run(new_sonde, prefix):
    return record(new_sonde(), prefix, "any-auto")


def check_keeps(run, options, functions):
    totals = column(run, "cpu.total", *options.split())
    assert [name for name in FUNCTIONS if name in totals] == functions.split()
    for name in functions.split():
        assert totals[name] == run.about(run.truth[name], rel=0.12)


@pytest.mark.parametrize(
    "options, functions",
    [
        ("--thread 1", "left"),
        ("--thread 0,2-5", "prepare load right in_child store"),
        ("--thread 1 --thread 2", "left right"),
        ("--process 1", "in_child"),
        ("--process 0 --thread 0", "prepare load store"),
        ("--mark load", "load"),
        ("--mark solve", "left right in_child"),
        ("--mark store --mark load", "load store"),
        ("--mark solve --process 0", "left right"),
        ("--focus ^(left|store)$", "left store"),
        ("--focus ^left$ --focus ^load$", "load left"),
        ("--ignore ^run_(left|right)$", "prepare load in_child store"),
        ("--focus ^run_(left|right)$ --ignore ^left$", "right"),
    ],
)
def test_a_filter_keeps_its_functions_whole_and_no_others(run, options, functions):
    check_keeps(run, options, functions)


@pytest.mark.parametrize("setup", ["any-auto", "denied-auto", "user-external"])
def test_each_sampler_knows_the_time_and_the_processor(sonde, prefix, run, setup):
    run = run if setup == "any-auto" else record(sonde, prefix, setup)
    marks = {row["name"]: row["time"] for row in run.rows("marks")}
    for options in f"--time {marks['solve']}:{marks['store']}", "--mark solve":
        totals = column(run, "cpu.total", *options.split())
        assert [name for name in FUNCTIONS if name in totals] == ["left", "right", "in_child"]
        assert totals["right"] == pytest.approx(run.total("right"))
        wall = facts(run, *options.split())["wall"]
        assert run.truth["least_wall"] - 1e-6 <= wall <= run.truth["most_wall"] + 1e-6
    if run.truth["processor"] == run.truth["right_processor"]:
        pytest.skip("needs two processors")
    totals = column(run, "cpu.total", "--cpu", f"{run.truth['right_processor']:.0f}")
    assert totals["right"] == pytest.approx(run.total("right"))
    assert not {"load", "left", "in_child", "store"} & set(totals)


def test_events_are_filtered_and_their_runs_joined(sonde, prefix):
    run, other = (
        record(sonde, prefix, "user-sigtrap", "-e", f"{event}@10")
        for event in ("page-faults", "minor-faults")
    )
    for options, name in (
        ("--mark load", "load"),
        ("--thread 2", "right"),
        ("--mark solve", "right"),
    ):
        faults = column(run, "page-faults.self", *options.split(), other.name)["touch"]
        assert faults == pytest.approx(run.truth[f"{name}_pages"], abs=10)
    assert "touch" not in column(run, "page-faults.self", "--mark", "store")
    options = "--derive", "minor=minor-faults/page-faults", "--derive", "pace=page-faults/cpu"
    assert column(run, "minor.self", *options, other.name)["touch"] == pytest.approx(1, rel=0.02)
    pace = run.truth["load_pages"] / ((run.truth["load"] + other.truth["load"]) / 2)
    assert column(run, "pace.total", *options, other.name)["load"] == pytest.approx(pace, rel=0.15)


def test_a_wait_is_cut_at_the_edge_and_unknown_in_a_run_without_it(sonde, prefix, run):
    waits = record(sonde, prefix, "user-sigtrap", "--blocked")
    start = waits.rows("marks")[1]["time"]
    options = "--focus", "pthread_(clock)?join", "--time", f"{start + 0.05}:{start + 0.1}"
    assert facts(waits, *options)["blocked"] == pytest.approx(0.05, rel=0.1)
    both = str(run.path), "--process", "0"
    assert facts(waits, *both)["blocked"] is None
    assert "blocked" not in waits.text(*both).partition("cpu.self")[0]


def test_patterns_see_inlined_functions_in_every_view(run):
    """The harness asks for --no-inline, and most of these views show no inlined calls anyway."""
    options = "--focus", "^inlined$"
    cpu = facts(run, *options)["cpu"]
    assert cpu == run.about(run.truth["inlined"], rel=0.12)
    for view in "functions", "modules", "lines", "tree", "threads", "processes":
        assert sum(row["cpu.self"] for row in run.rows(view, *options)) == pytest.approx(cpu)
    assert sum(run.stacks(*options).values()) == pytest.approx(cpu, abs=1e-4)
    shown = run.sonde.run("export", "--format", "folded", *options, run.name).stdout.splitlines()
    assert shown and all(";inlined" in line for line in shown)
    assert sum(int(line.split()[-1]) for line in shown) / 1e6 == pytest.approx(cpu, abs=1e-4)


def test_patterns_see_the_kernel_in_views_that_do_not_show_it(run):
    named = [row for row in run.rows("functions") if row["module"] == "[kernel]"]
    if not named:
        pytest.skip("this user gets no frames of the kernel's")
    for view in "lines", "threads":
        rows = run.rows(view, "--focus", f"^{named[0]['function']}$")
        assert sum(row["cpu.self"] for row in rows) == pytest.approx(named[0]["cpu.total"])


@pytest.mark.parametrize("view", ["source", "asm", "blocks", "callers"])
def test_listings_follow_the_filter(run, view):
    def spent(*options):
        rows = run.rows(view, "--function", "right", *options)
        return sum(row["cpu.self"] for row in rows if row.get("relation", "self") == "self")

    assert spent("--focus", "^inlined$") == run.about(0.1, rel=0.12)
    assert spent("--focus", "^inlined$") + spent("--ignore", "^inlined$") == pytest.approx(spent())


def test_a_listing_leaves_out_the_code_of_other_threads(run):
    done = run.sonde.run(
        *"report asm --function inlined --thread 2 --format csv --columns function".split(),
        run.name,
    )
    assert set(done.stdout.split()) == {"function", "right"}


def test_threads_processes_and_marks_have_only_the_rows_that_remain(run):
    def tasks(*arguments):
        return [(row["process"], row["thread"]) for row in run.rows(*arguments)]

    def marks(*options):
        return [row["name"] for row in run.rows("marks", *options)]

    assert tasks("threads", "--thread", "0") == [(0, 0), (1, 0)]
    assert tasks("threads", "--focus", "^inlined$") == [(0, 0), (0, 2)]
    assert tasks("threads", "--mark", "load") == [(0, 0)]
    assert tasks("processes", "--focus", "in_child") == [(1, None)]
    summary = facts(run, "--thread", "1-2")
    assert (summary["processes"], summary["threads"], summary["filter"]) == (1, 2, "--thread 1-2")
    assert summary["samples"] == sum(row["samples"] for row in run.rows("threads")[1:3])
    assert summary["unfiltered_cpu"] == run.summary["cpu"]
    assert marks("--mark", "solve") == ["solve"]
    assert marks("--time", f"{run.rows('marks')[1]['time']}:") == ["solve", "store"]
    assert marks("--focus", "^load$") == ["load", "solve", "store"]
    assert marks("--focus", "^left$") == marks("--process", "1") == []
    assert "matches none of the program's marks" in warnings(run, "marks", "--process", "1")


def test_the_heading_tells_of_the_filter_as_text(run):
    text = " ".join(run.text("--thread", "2", "--ignore", "\033[[]31m").split())
    share = 100 * facts(run, "--thread", "2")["cpu"] / run.summary["cpu"]
    assert "\033" not in text
    assert "1 process, 1 thread" in text and f"keeps {share:.1f}% of the CPU time" in text


@pytest.mark.parametrize(
    "options, message",
    [
        ("--thread 3", "--thread 3 matches nothing; the highest number is 2"),
        ("--process 2-9", "--process 2-9 matches nothing; the highest number is 1"),
        ("--thread {tid}", "that is the tid of --process 0 --thread 2"),
        ("--process {pid}", "that is the pid of --process 0"),
        ("--cpu 99999", "--cpu 99999 matches nothing; the samples were taken on "),
        ("--time 1h:", "--time 1h: matches nothing; the run took "),
        ("--mark slove", "--mark slove matches nothing; did you mean 'solve'?"),
        ("--mark x", "the marks are 'load', 'solve', 'store'"),
        ("--focus prepaer", "--focus prepaer matches nothing; did you mean 'prepare'?"),
        ("--thread 1 --process 1", "--thread 1 --process 1 leaves nothing"),
        ("--ignore .", "--ignore . leaves nothing"),
    ],
)
def test_a_filter_that_matches_nothing_says_so(run, options, message):
    options = options.format(**run.rows("threads")[2]).split()
    assert run.rows("functions", *options) == []
    assert message in warnings(run, "functions", *options)
    done = run.sonde.run("report", "threads", *options, run.name, program=SANITIZED)
    assert done.returncode == 0 and message in done.stderr


def test_export_tells_of_a_filter_that_matches_nothing(run):
    done = run.sonde.run("export", "--format", "folded", "--thread", "9", run.name)
    assert (done.returncode, done.stdout) == (0, "") and "9 matches nothing" in done.stderr


def test_an_idle_condition_is_told_of_though_others_match(run):
    told = warnings(run, "functions", "--thread", "0,7", "--ignore", "nowhere")
    assert "--thread 7 matches nothing" in told and "--ignore nowhere matches nothing" in told
    assert "nothing" not in warnings(run, "functions", "--thread", "0-7", "--ignore", "left")
