"""The server's answers against `sonde report`."""

import json
import re
from collections import Counter

import pytest

from made_run import MAIN, F, G, MadeRun
from running import Endless, start, wait_for
from viewing import SANITIZED, data_of, record_slices, serve

pytestmark = pytest.mark.computing

SELECTIONS = [
    {},
    {"time": "0.1:0.33"},
    {"process": "0", "thread": "1-2"},
    {"focus": "^(load|right)$", "ignore": "inlined", "time": "0.08:"},
    {"rank": "3"},
]
NO_ROOM = "SONDE_VIEW_DATA=1"
METRICS = [f"{name}.{part}" for name in ("cpu", "kernel", "blocked") for part in ("self", "total")]


@pytest.fixture(scope="module")
def run(new_sonde):
    sonde = new_sonde()
    sonde.report_options = []
    return record_slices(sonde)


@pytest.fixture(scope="module", params=[[], [NO_ROOM]], ids=["resident", "large"])
def server(run, request):
    with serve(run.sonde, run.name, program=SANITIZED, env=request.param) as started:
        yield started


def options_of(selection):
    return [word for name, value in selection.items() for word in (f"--{name}", value)]


def weights(rows, keys):
    sums = Counter()
    for row, key in zip(rows, keys, strict=True):
        for column in METRICS:
            sums[key, column] += round((row[column] or 0) * 1e9)
    return +sums


def by_path(rows):
    def paths(path=()):
        for row in rows:
            yield (path := (*path[: row["depth"]], (row["function"], row["kind"])))

    return weights(rows, paths())


def whole_tree(server, path="", **words):
    """Opens each row, as a user could."""
    answer = server.ask("tree", path=path, **words)
    frames = {frame["frame"]: frame for frame in answer["frames"]["rows"]}
    first = 0 if answer["subject"] is None else answer["subject"] + 1
    for call in answer["calls"]["rows"][first:]:
        yield {**call, **frames[call["frame"]]}
        if call["opens"]:
            yield from whole_tree(server, f"{path}.{call['frame']}".lstrip("."), **words)


@pytest.mark.parametrize("selection", SELECTIONS, ids=str)
def test_trees_and_flat_tables(run, server, selection):
    options = options_of(selection)
    assert by_path(list(whole_tree(server, **selection))) == by_path(run.rows("tree", *options))
    keys = {"functions": ["function", "module"], "loops": ["function", "address"]}
    for view, columns in keys.items():
        tables = server.ask("flat", of=view, **selection)["table"]["rows"], run.rows(view, *options)
        own, printed = (
            weights(rows, (str([row[name] for name in columns]) for row in rows)) for rows in tables
        )
        assert own == printed and bool(own) == ("rank" not in selection)
    own, printed = server.ask("flat", of="modules", **selection)["table"]["rows"], run.rows(
        "modules", *options
    )
    assert weights(own, (row["module"] or row["function"] for row in own)) == weights(
        printed, (row["module"] for row in printed)
    )


def test_the_inverted_tree(run, server):
    own = by_path(list(whole_tree(server, up=1, focus="^right$")))
    assert own and own == by_path(run.rows("tree", "--bottom-up", "--focus", "^right$"))


@pytest.mark.parametrize(
    "view", ["summary", "threads", "marks", "callers", "source", "asm", "blocks"]
)
def test_a_table_is_the_report(run, server, view):
    for selection in SELECTIONS[:2]:
        printed = run.table(view, *options_of(selection))
        table = server.ask("table", view=view, **selection)["table"]
        assert (table["columns"], table["rows"]) == (printed["columns"], printed["rows"])


def test_a_flame_graph_gets_only_what_is_wide_enough(server):
    answer = server.ask("tree", width=10, levels=6, search="LOAD")
    calls, whole = answer["calls"]["rows"], answer["calls"]["wholes"]["cpu.total"]
    assert max(call["depth"] for call in calls) == 5 and answer["left_out"] > 0
    assert min(call["cpu.total"] for call in calls) >= whole / 10
    focused = server.ask("tree", focus="[Ll]oad")["calls"]["wholes"]["cpu.total"]
    assert answer["found"] == pytest.approx(focused / whole)


def test_a_row_across_threads(run, server):
    row = [row["function"] for row in run.rows("functions")].index("inlined")
    bars = server.ask("spread", view="functions", row=row)["table"]["rows"]
    parts = [row for row in run.rows("functions", "--by", "thread") if row["function"] == "inlined"]
    assert len(bars) == run.summary["threads"] > len(parts) > 1
    assert {bar["first"]: bar["cpu.total.max"] for bar in bars if bar["cpu.total.max"]} == {
        f"{part['process']}.{part['thread']}": part["cpu.total"] for part in parts
    }


def names_in(cells, palette):
    digits = [ord(letter) - (65 if letter < "a" else 71) for letter in cells]
    codes = [52 * high + low for high, low in zip(digits[::2], digits[1::2])]
    return [palette[code - 2]["function"] if code else None for code in codes]


@pytest.fixture
def staggered(sonde):
    """Process N runs F for N tenths of a second, then G for one, and then nothing."""
    made = MadeRun()
    for process in range(8):
        thread = made.thread(process)
        for time in range(1, 100 * process + 101):
            thread.sample(time, F if time <= 100 * process else G)
        thread.mark(50 * process + 10, b"turn")
    return made.write(sonde)


def test_lanes(sonde, staggered):
    with serve(sonde, staggered.name, program=SANITIZED) as server:
        answer = server.ask("timeline", time="0:1", width=10, rows=4, lane="2.0", levels=9)
        palette, lanes = answer["palette"]["rows"], answer["lanes"]
        assert [lane["process"] for lane in lanes["rows"]] == [0, 2, 4, 6] and lanes[
            "left_out"
        ] == 4
        for lane in lanes["rows"]:
            assert (
                names_in(lane["cells"], palette) == ([F] * lane["process"] + [G] + [None] * 9)[:10]
            )
        stacks = [names_in(level["cells"], palette)[:4] for level in answer["stacks"]["rows"]]
        assert stacks[-2:] == [[MAIN, MAIN, MAIN, None], [F, F, G, None]]
        assert [mark["time"] for mark in answer["marks"]["rows"]] == pytest.approx(
            [0.01, 0.11, 0.21, 0.31]  # one for each cell
        )

        answer = server.ask(
            "timeline", time="0.25:0.45", width=4, process="3", depth=len(stacks) - 1, focus=G[-4:]
        )
        (lane,), palette = answer["lanes"]["rows"], answer["palette"]["rows"]
        assert names_in(lane["cells"], palette) == [MAIN, MAIN, MAIN, None]
        assert [paint["in_focus"] for paint in palette] == [False, True]


def test_a_sleep_fills_its_lane(sonde, build):
    run = sonde.record(build("off_cpu.c"), options=["--blocked"])
    with serve(sonde, run.name, program=SANITIZED) as server:
        wall, width = run.summary["wall"], 4000
        lanes = server.ask("timeline", time=f"0:{wall}", width=width)["lanes"]["rows"]
    filled = sum(
        len(re.findall("..", lane["cells"])) - re.findall("..", lane["cells"]).count("AA")
        for lane in lanes
    )
    assert filled * wall / width == pytest.approx(
        sum(row["life"] for row in run.rows("threads")), rel=0.1
    )


def test_a_flag_of_zero_is_not_set(run, server):
    table = server.ask("table", view="tree", **{"bottom-up": 0})["table"]
    assert table["rows"] == run.rows("tree")


def test_a_large_run_has_lanes_of_the_processes_that_fit(sonde, staggered):
    with serve(
        sonde, staggered.name, program=SANITIZED, env=[f"SONDE_VIEW_DATA={staggered.size // 3}"]
    ) as server:
        lanes = server.ask("timeline", time="0:1")["lanes"]
        assert ([lane["process"] for lane in lanes["rows"]], lanes["left_out"]) == ([0, 4], 6)
        answer = server.ask("timeline", time="0:1", width=10, process="7")
        assert names_in(answer["lanes"]["rows"][0]["cells"], answer["palette"]["rows"]) == [
            F
        ] * 7 + [G, None, None]
    done = sonde.run("view", "--html", "page.html", staggered.name, env={"SONDE_VIEW_DATA": "1"})
    assert done.returncode == 0, done.stderr
    notes = " ".join(data_of(sonde.directory / "page.html")["notes"])
    assert "only 1 of the lanes" in notes and "summed over all ranks" in notes


def test_a_baseline(run):
    other = record_slices(run.sonde)
    with serve(run.sonde, "--baseline", other.name, run.name, program=SANITIZED) as server:
        options = "--time", "0.1:0.4"
        for number, own in enumerate((run, other)):
            rows = [row for row in whole_tree(server, run=number, time=options[1])]
            assert by_path(rows) == by_path(own.rows("tree", *options))
        rows = server.ask("flat", search="prepare")["table"]["rows"]
        assert [
            (row["cpu.total"], row["cpu.total.base"])
            for row in rows
            if row["function"] == "prepare"
        ] == [(run.total("prepare"), other.total("prepare"))]
        printed = json.loads(run.text("functions", "--baseline", other.name, "--format", "json"))
        assert server.ask("table", compare=1)["table"]["rows"] == printed["rows"]


def test_a_running_experiment_refreshes(sonde, build):
    program = Endless(
        sonde, start(sonde, sonde.path, "record", "-o", "run", build("endless.c"), "clock")
    )
    program.let_run(0.3)
    with serve(sonde, "run", program=SANITIZED) as server:

        def cpu():
            server.ask("info", refresh=1)
            return server.ask("flat")["table"]["wholes"]["cpu.total"]

        assert server.ask("info")["is_running"]
        before = cpu()
        wait_for(lambda: cpu() > before + 0.2)
        assert program.finish() == 0
        wait_for(lambda: not server.ask("info", refresh=1)["is_running"])
        assert cpu() == sonde.open("run").summary["cpu"]
        assert server.ask("table")["table"]["rows"][0]["cpu.self"] > before
