"""The views, and the three ways to print them."""
import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from trials import HIGH_RATE, each_setup

COLUMNS = {
    "summary": {"name", "value"},
    "functions": {"function", "module"},
    "modules": {"module"},
    "tree": {"depth", "kind", "function", "file", "line"},
    "callers": {"relation", "function"},
    "lines": {"file", "line", "function"},
    "threads": {"process", "thread", "rank", "host", "name", "pid", "tid"},
    "processes": {"process", "rank", "host", "name", "pid"},
}


@pytest.mark.parametrize("view", COLUMNS)
def test_csv_and_json_hold_the_same_table(stacks_run, view):
    table = stacks_run.table(view)
    assert list(table) == ["view", "columns", "rows", "warnings"] and table["view"] == view
    assert set(table["columns"]) >= COLUMNS[view] | (
        set() if view == "summary" else {"cpu.self", "cpu.total"}
    )
    header, *rows = csv.reader(io.StringIO(stacks_run.text(view, "--format", "csv")))
    assert header == table["columns"] and len(rows) == len(table["rows"]) > 0
    for cells, row in zip(rows, table["rows"]):
        for cell, value in zip(cells, row.values()):
            assert (cell if isinstance(value, str) else json.loads(cell or "null")) == value


@pytest.mark.parametrize(
    "view", ["functions", "modules", "tree", "tree --bottom-up", "lines", "threads", "processes"]
)
def test_self_times_add_up_to_the_whole(stacks_run, view):
    rows, cpu = stacks_run.rows(*view.split()), stacks_run.summary["cpu"]
    assert sum(row["cpu.self"] for row in rows) == pytest.approx(cpu, abs=1e-6)
    assert all(row["cpu.self"] <= row["cpu.total"] <= cpu for row in rows)


def test_the_summary_has_its_facts(stacks_run):
    summary = stacks_run.summary
    assert summary["cpu"] == stacks_run.about(sum(stacks_run.truth.values()))
    assert summary["wall"] >= 0.99 * summary["cpu"]
    assert summary["rate"] == round(summary["samples"] / summary["cpu"])
    expected = {
        "lost_samples": 0,
        "processes": 1,
        "threads": 1,
        "ranks": 0,
        "requested_rate": 997,
        "finished": True,
        "exit_status": 0,
    }
    assert {name: summary[name] for name in expected} == expected


def paths(rows):
    """Yields each row with the calls that lead to it. A loop has the path of its function."""
    path = []
    for row in rows:
        assert row["depth"] <= len(path), "pre-order"
        path[row["depth"] :] = [None if row["kind"] == "loop" else row["function"]]
        yield tuple(filter(None, path)), row


def test_the_tree_and_the_folded_stacks_agree(stacks_run):
    tree = {}
    for path, row in paths(stacks_run.rows("tree")):
        tree[path] = tree.get(path, 0) + row["cpu.self"]
    tree = {path: seconds for path, seconds in tree.items() if seconds >= 5e-7}
    assert stacks_run.stacks() == pytest.approx(tree, abs=1e-6)
    main = next(row for row in stacks_run.rows("tree") if row["function"] == "main")
    assert main["kind"] == "call" and main["file"].endswith("/stacks.c") and main["line"] > 80


def test_the_bottom_up_tree_leads_to_callers(stacks_run):
    tree = {
        path: row for path, row in paths(stacks_run.rows("tree", "--bottom-up")) if len(path) < 4
    }
    assert tree["leaf",]["cpu.total"] == stacks_run.total("leaf", "cpu.self")
    assert tree["leaf", "via_alloca", "main"]["cpu.total"] == stacks_run.about(
        stacks_run.truth["via_alloca"]
    )


def test_callers_count_recursion_once(stacks_run):
    rows = {
        (row["relation"], row["function"]): row["cpu.total"]
        for row in stacks_run.rows("callers", "--function", "recurse")
    }
    both = stacks_run.truth["via_plain"] + stacks_run.truth["via_deep_recursion"]
    assert rows["caller", "via_plain"] == stacks_run.about(stacks_run.truth["via_plain"])
    for key in (("self", "recurse"), ("caller", "recurse"), ("callee", "leaf")):
        assert rows[key] == stacks_run.about(both)


@pytest.mark.parametrize(
    "arguments, subject", [([], "leaf"), (["--function", "big_fr"], "via_big_frame")]
)
def test_the_subject_of_callers(stacks_run, arguments, subject):
    assert [
        row["function"]
        for row in stacks_run.rows("callers", *arguments)
        if row["relation"] == "self"
    ] == [subject]


def test_limit_sort_and_columns(stacks_run):
    assert stacks_run.rows("functions", "-n", "2") == stacks_run.rows("functions")[:2]
    table = stacks_run.table("functions", "--sort=function", "--columns", "cpu.total,function")
    assert table["columns"] == list(table["rows"][0]) == ["cpu.total", "function"]
    names = [row["function"] for row in table["rows"]]
    assert names == sorted(names)
    totals = [row["cpu.total"] for row in stacks_run.rows("functions", "--sort", "cpu.total")]
    assert totals == sorted(totals, reverse=True)
    limited = [path for path, _ in paths(stacks_run.rows("tree", "--limit", "6"))]
    assert len(limited) == 6 and set(limited) <= {
        path for path, _ in paths(stacks_run.rows("tree"))
    }


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("view", ["", *COLUMNS, "tree --bottom-up"])
def test_text_fits_the_terminal(stacks_run, view, width):
    lines = stacks_run.text(*view.split(), env={"COLUMNS": str(width)}).splitlines()
    assert max(map(len, lines)) <= width and 2 <= len(lines) <= 45
    assert "\033" not in "".join(lines)


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colour_is_for_terminals(stacks_run, no_colour):
    ours, theirs = pty.openpty()
    stacks_run.text(
        "functions", "-n", "3", stdout=theirs, env={"TERM": "xterm", "NO_COLOR": no_colour}
    )
    assert (b"\033[" in os.read(ours, 4096)) == (not no_colour)
    os.close(ours)
    os.close(theirs)


def test_the_overview(stacks_run):
    done = stacks_run.sonde.run("report")
    assert stacks_run.name in done.stderr
    assert "complete stacks" in done.stdout and "leaf" in done.stdout and "%" in done.stdout


def test_several_experiments_are_summed(sonde, build):
    first, second = (sonde.record(build("processes.c"), "work") for _ in range(2))
    rows = second.rows("functions", first.name)
    assert next(row for row in rows if row["function"] == "work")["cpu.total"] == pytest.approx(
        first.total("work") + second.total("work")
    )
    assert [row["process"] for row in second.rows("processes", first.name)] == [0, 1]
    assert second.name in sonde.run("report").stderr


def test_threads_are_numbered_and_named(sonde, build):
    run = sonde.record(build("resources.c"), "c11_thread")
    main, worker = run.rows("threads")
    assert (main["thread"], main["name"], main["tid"]) == (0, "resources", main["pid"])
    assert (worker["thread"], worker["name"], worker["rank"]) == (1, "the worker", None)
    assert worker["cpu.total"] == run.about(run.truth["work"])
    assert not [row for row in run.rows("modules") if "sonde-agent" in row["module"]]


def test_odd_names_stay_text(sonde, build):
    name = os.fsdecode(b'=a,"b";\n\x1b[31m<|script>\xff' + "é".encode())
    shutil.copy(build("processes.c", "-s"), sonde.directory / name)
    done = sonde.run("record", "./" + name, "work")
    assert done.returncode == 0 and "\033" not in done.stderr
    run = sonde.open(name + ".1.sonde")
    assert run.rows("modules")[0]["module"] == '=a,"b";\n\x1b[31m<|script>\\xffé'
    for view in ("functions", "modules", "processes", "summary"):
        assert "\033" not in run.text(view) and "\udcff" not in run.text(view)
    rows = list(csv.DictReader(io.StringIO(run.text("modules", "--format", "csv"))))
    assert rows[0]["module"] == '\'=a,"b";\\x0a\\x1b[31m<|script>\\xffé'
    frames = {frame for stack in run.stacks() for frame in stack}
    own = {frame for frame in frames if "script" in frame}
    assert own and all(frame.startswith('=a,"b":') for frame in own) and "" not in frames


ODD = os.fsdecode(b"= a,'b\":;\n\r\t\x1b]0;t\x07\xc2\x9b</script>\xff\xe2\x80\xae")
# As every output but JSON shows it.
ODD_PRINTED = r"= a,'b" + r"""":;\x0a\x0d\x09\x1b]0;t\x07\xc2\x9b</script>\xff\xe2\x80\xae"""


def assert_is_text(output):
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]", output), output


@each_setup
def test_odd_bytes_stay_text_in_every_output(sonde, build, prefix, setup):
    """They are in a function's name, and in the paths of its source, its library, the program,
    the experiment and Sonde itself. The source has CRLF, tabs and Latin-1."""
    place = sonde.directory / ODD
    place.mkdir(parents=True)
    place.chmod(0o777)
    source, library, program = (place / (ODD.replace("/", "") + end) for end in (".c", ".so", ""))
    source.write_bytes(
        b"/* caf\xe9 */\r\nvoid plain(long n) {\r\n"
        b"\tfor (volatile long i = 0; i < n; i++);\r\n}\r\n"
        b"static void (*volatile call)(long) = plain;\r\nvoid run(long n) { call(2 * n); }\r\n"
    )
    flags = ["-g", "-shared", "-fPIC", "-Wl,--version-script=/dev/stdin"]
    exports = b"{ global: run; local: *; };"
    subprocess.run(["gcc", *flags, source, "-o", library], input=exports, check=True)
    symbol = ODD.replace("=", "", 1)
    subprocess.run(["objcopy", "--redefine-sym", f"plain={symbol}", library], check=True)
    shutil.copy(build("plugin_host.c"), program)
    user, sampler = setup.split("-")
    if sampler != "auto":
        sonde.require_sampler(user, sampler)
    sonde.path = shutil.copytree(prefix, place / "sonde") / "bin/sonde"
    options = ["-o", place / "run", "-F", str(HIGH_RATE), "--sampler", sampler]
    temporary = {"TMPDIR": str(sonde.directory)}
    done = sonde.run("record", *options, program, library, user=user, env=temporary)
    assert done.returncode == 0 and len(done.stderr.splitlines()) == done.stderr.count("sonde: ")
    assert_is_text(done.stderr)

    run = sonde.open(str(place / "run"))
    hottest = run.rows("lines")[0]
    assert (hottest["function"], hottest["file"], hottest["line"]) == (
        symbol.replace("\udcff", r"\xff"),
        str(source).replace("\udcff", r"\xff"),
        3,
    )
    assert ("run", ODD_PRINTED[1:].replace(";", ":")) in {stack[-2:] for stack in run.stacks()}
    assert ODD_PRINTED[1:] in run.text("callers", "--function", symbol, env={"COLUMNS": "500"})
    program.unlink()  # for a warning that names it
    for view in ["", *COLUMNS]:
        outputs = {
            form: sonde.run("report", *view.split(), "--format", form, run.name)
            for form in ("text", "csv", "json")
        }
        for output in outputs.values():
            assert output.returncode == 0
            assert_is_text(output.stdout + output.stderr)
        assert "</script" not in outputs["json"].stdout
        table = json.loads(outputs["json"].stdout)
        widths = [len(row) for row in csv.reader(outputs["csv"].stdout.splitlines())]
        assert widths == [len(table["columns"])] * (len(table["rows"]) + 1)
