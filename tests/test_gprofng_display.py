"""The views and settings of `sonde display`, held against `sonde report`."""
import csv
import html.parser
import re
import shutil
from collections import Counter, defaultdict

import pytest

from displaying import (
    NUMBER,
    both,
    build_matrix_vector,
    collect_two,
    display,
    rows_of,
    shown,
    table,
    text_of,
)
from harness import PROGRAMS, need
from made_run import F, G, MAIN, MadeRun

pytestmark = pytest.mark.computing

SOURCE = (PROGRAMS / "matrix_vector.c").read_text().splitlines()
HOT_LINE = next(number for number, text in enumerate(SOURCE, 1) if "the hot line" in text)


@pytest.fixture(scope="module")
def program(build):
    return build_matrix_vector(build)


@pytest.fixture(scope="module")
def runs(new_sonde, program):
    return collect_two(new_sonde(), program)


@pytest.fixture
def run(runs):
    return runs[0]


def total_of(run, *filters):
    return next(row["value"] for row in run.rows("summary", *filters) if row["name"] == "cpu")


def assert_functions(rows, run, *options):
    whole = total_of(run, *options)
    expected = [row for row in run.rows("functions", *options) if row["function"] != "<sonde>"]
    counts = Counter(row["function"] for row in expected)
    assert rows.pop("<Total>") == shown(whole, whole) * 2
    assert set(rows) == set(counts)
    for row in expected:
        if counts[row["function"]] == 1:
            assert rows[row["function"]] == both(row, whole)


def test_functions(run):
    assert_functions(table(run.sonde, "-functions", run.name), run)
    names = [name for name, _ in rows_of(text_of(run, "-functions"))]
    assert names[:3] == ["<Total>", "multiply_rows", "fill"]


def test_no_frame_of_the_agent_shows(run):
    text = text_of(run, *"-functions -lines -pcs -calltree -callers-callees -objects".split())
    assert "<sonde>" not in text and "libsonde" not in text
    own = table(run.sonde, "-viewmode", "expert", "-functions", run.name)["<sonde>"]
    assert own[:2] == shown(run.summary["sonde_cpu"], run.summary["cpu"])


def test_the_machine_mode_has_no_inlined_functions(sonde, build):
    run = sonde.record(build("fixed_work.c"))
    run.sonde.report_options = []
    assert "burn" in table(sonde, "-functions", run.name)
    rows = table(sonde, "-functions", "-outfile", "/dev/null", "-viewmode", "user", run.name)
    assert_functions(rows, run)
    assert_functions(
        table(sonde, "-viewmode", "machine", "-functions", run.name), run, "--no-inline"
    )


def test_summaries(run):
    (row,) = run.named("drive")
    paragraph = text_of(run, "-fsingle", "drive")
    facts = dict(line.strip().partition(":")[::2] for line in paragraph.splitlines()[1:])
    seconds, percent = map(float, re.findall(NUMBER, facts["Inclusive Total CPU Time"]))
    assert seconds == pytest.approx(row["cpu.total"], abs=0.00051)
    assert percent == pytest.approx(100 * row["cpu.total"] / run.summary["cpu"], abs=0.051)
    symbols = run.sonde.run("-S", facts["Load Object"].strip(), program=need("nm")).stdout
    address, size = re.search(r"(\w+) (\w+) t drive", symbols).groups()
    assert int(facts["Size"]) == int(size, 16) and facts["PC Address"].endswith(address[-8:])
    assert facts["Source File"].strip() == str(PROGRAMS / "matrix_vector.c")
    assert paragraph in text_of(run, "-fsummary")
    for command, view in (
        ("-fsummary", "-functions"),
        ("-lsummary", "-lines"),
        ("-psummary", "-pcs"),
    ):
        titles = re.findall(r"\n\n(.*)\n\t", text_of(run, "-limit", "3", command))
        assert titles == [name for name, _ in rows_of(text_of(run, "-limit", "3", view))]


@pytest.mark.parametrize("function", ["drive", "multiply_rows", "main"])
def test_callers_and_callees(run, function):
    whole = run.summary["cpu"]
    expected = [
        (
            row["function"],
            shown(row["cpu.self" if row["relation"] == "self" else "cpu.total"], whole),
        )
        for row in run.rows("callers", "--function", function)
    ]
    single = rows_of(text_of(run, "-csingle", function))
    assert dict(single) == dict(expected) and single[:2] == expected[:2]
    panels = text_of(run, "-callers-callees").split("\n\n")
    (panel,) = [panel for panel in panels if f"*{function}\n" in panel + "\n"]
    assert [(name.lstrip("*"), numbers) for name, numbers in rows_of(panel)] == single


def test_the_call_tree(run):
    expected = defaultdict(float)
    for stack, seconds in run.stacks().items():
        for depth in range(len(stack)):
            expected[stack[: depth + 1]] += seconds
    del expected["<sonde>",]
    found, path = {}, []
    for line in text_of(run, "-calltree").splitlines()[6:]:
        indent = line.index("+-")
        path = [each for each in path if each[0] < indent] + [(indent, line[indent + 2 :])]
        found[tuple(name for _, name in path)] = float(line.split()[0])
    assert found == pytest.approx(expected, abs=0.0006)
    assert re.search(r"(?m)^.{12}     \+-\w+\n.{12}     \|  \+-\w+\n", text_of(run, "-calltree"))


def test_lines(run):
    rows = table(run.sonde, "-lines", run.name)
    own = [row for row in run.rows("lines") if (row["file"] or "").endswith("matrix_vector.c")]
    assert len(own) > 3
    for row in own:
        name = f'{row["function"]}, line {row["line"]} in "matrix_vector.c"'
        assert rows[name] == both(row, run.summary["cpu"])


def test_instructions(run):
    code = run.rows("asm", "--function", "multiply_rows")
    entry = int(code[0]["address"], 16)
    expected = {
        f'multiply_rows + 0x{int(row["address"], 16) - entry:08X}, line {row["line"]} in '
        '"matrix_vector.c"': both(row, run.summary["cpu"])
        for row in code
        if row["cpu.total"]
    }
    rows = table(run.sonde, "-pcs", run.name)
    assert {name: rows[name] for name in rows if name.startswith("multiply_rows")} == expected


@pytest.mark.parametrize("subject", ["fill", "matrix_vector.c", "programs/matrix_vector.c"])
def test_the_source_listing(run, subject):
    lines = [
        line for line in text_of(run, "-source", subject).splitlines()[7:] if "<Fun" not in line
    ]
    assert [line[40:] for line in lines] == SOURCE
    own = [row for row in run.rows("lines") if (row["file"] or "").endswith("matrix_vector.c")]
    for row in own:
        numbers = list(map(float, lines[row["line"] - 1][3:31].split()))
        assert numbers == both(row, run.summary["cpu"])
    assert lines[0][:31].isspace() and lines[HOT_LINE][:31].split() != []


@pytest.mark.parametrize("command, setting", [("-source", "-sthresh"), ("-disasm", "-dthresh")])
@pytest.mark.parametrize("percent", [None, 5, 100])
def test_hot_lines_are_marked(run, command, setting, percent):
    words = [setting, str(percent)] * bool(percent) + ["-metrics", "e%totalcpu", command, "drive"]
    lines = [
        line for line in text_of(run, *words).splitlines() if re.match(r"[ #]{3} {0,2}\d", line)
    ]
    shares = [float(line[3:9]) for line in lines]
    edge = max(shares) * (percent or 75) / 100
    assert any(line.startswith("## ") for line in lines)
    for line, share in zip(lines, shares):
        assert line.startswith("## ") == (share >= edge) or abs(share - edge) < 0.02


def test_the_disassembly(run):
    text = text_of(run, "-disasm", "multiply_rows")
    found = {
        int(match[3], 16): (list(map(float, match[1].split())), int(match[2]), match[4])
        for match in re.finditer(r"(?m)^...([\d. ]+)\[ *(\d+)\] +(\w+):  (.*)$", text)
    }
    for function in "multiply_rows", "drive", "fill":
        for row in run.rows("asm", "--function", function):
            expected = both(row, run.summary["cpu"]), row["line"], row["text"]
            assert found[int(row["address"], 16)] == expected
    assert re.findall(r"(?m)^ {36} ?\d+\. ?(.*)$", text) == SOURCE


def test_code_without_lines(sonde, build):
    run = sonde.record(build("matrix_vector.c", "-g0"), "0.02")
    assert "[?] " in text_of(run, "-disasm", "multiply_rows")
    assert "<Function: fill, instructions without line numbers>" in text_of(run, "-lines")
    assert "-g" in display(sonde, "-source", "fill", run.name, status=1).stderr


def test_threads_and_processes(run):
    whole = run.summary["cpu"]
    expected = {
        f"Process 1, Thread {row['thread'] + 1}": shown(row["cpu.total"], whole)
        for row in run.rows("threads")
    }
    total = {"<Total>": shown(whole, whole)}
    assert table(run.sonde, "-threads", run.name) == total | expected
    name = f"matrix_vector, Process   1, PID {run.rows('processes')[0]['pid']}"
    assert table(run.sonde, "-processes", run.name) == total | {name: shown(whole, whole)}


@pytest.mark.parametrize(
    "selection, filters",
    [
        ([], []),
        (["-thread_select", "3"], ["--thread", "2"]),
        (["-filters", "TSTAMP >= 300000000"], ["--time", "0.3:"]),
        (["-filters", 'FNAME("drive") IN STACK'], ["--focus", "^drive$"]),
    ],
)
def test_processors_and_seconds(run, selection, filters):
    whole = total_of(run, *filters)
    rows = table(run.sonde, *selection, "-cpus", "-seconds", run.name)
    parts = {name: numbers for name, numbers in rows.items() if re.match("CPU|Second", name)}
    assert sum(numbers[1] for numbers in parts.values()) == pytest.approx(200, abs=0.1)
    for name, numbers in parts.items():
        number = int(name.split()[-1])
        if name.startswith("CPU"):
            part = total_of(run, *filters, "--cpu", str(number))
        elif "--time" in filters:
            part = total_of(run, "--time", f"{max(number, 0.3)}:{number + 1}")
        else:
            part = total_of(run, *filters, "--time", f"{number}:{number + 1}")
        assert numbers == shown(part, whole)


@pytest.mark.parametrize(
    "selection, filters",
    [
        (["-thread_select", "2-3"], "--thread 1-2"),
        (["-thread_select", "1:1,3"], "--thread 0,2"),
        (["-thread_select", "2", "-thread_select", "all"], ""),
        (["-filters", "THRID == 2"], "--thread 1"),
        (["-filters", "(THRID IN (1, 3))"], "--thread 0,2"),
        (["-filters", "!(THRID < 2) || 0"], "--thread 1-2"),
        (["-filters", "THRID != 2", "-thread_select", "2-3"], "--thread 2"),
        (["-filters", "THRID==2", "-filters", "1"], ""),
        (["-filters", "TSTAMP > 1e8 - 1 && 3 * 100000000 > TSTAMP"], "--time 0.1:0.3"),
        (["-filters", "TSTAMP / 100000000 == 1 OR TSTAMP >= 5e8"], "--time 0.1:0.2 --time 0.5:"),
        (["-filters", '(FNAME("dri.*") SOME IN USTACK)'], "--focus ^drive$"),
        (["-filters", '!(FNAME("fill") IN STACK) && EXPID == 1'], "--ignore ^fill$"),
        (
            ["-filters", 'FNAME("fill") IN STACK || FNAME("drive") IN STACK'],
            "--focus ^(fill|drive)$",
        ),
        (["-filters", 'FNAME("main") IN STACK && FNAME("fill|drive") IN STACK'], "--focus ^fill$"),
    ],
)
def test_selections_are_filters(run, selection, filters):
    text = text_of(run, "-functions", *selection, "-functions")
    before, after = text.split("Functions sorted")[1:]
    assert dict(rows_of(before))["<Total>"][0] == pytest.approx(run.summary["cpu"], abs=0.00051)
    assert_functions(dict(rows_of(after)), run, *filters.split())


def test_processors_are_selected(run):
    number = rows_of(text_of(run, "-cpus"))[1][0].split()[1]
    for words in ["-cpu_select", number], ["-filters", f"CPUID == {number}"]:
        text = text_of(run, *words, "-functions").split("Functions sorted")[1]
        assert_functions(dict(rows_of(text)), run, "--cpu", number)
    used = len(rows_of(text_of(run, "-cpus"))) - 1
    assert text_of(run, "-cpu_select", number, "-cpu_list").split()[-3:] == ["1", number, str(used)]
    assert text_of(run, "-thread_list").split()[-3:] == ["1", "all", "3"]


def test_a_selection_of_nothing_is_explained(run):
    done = display(run.sonde, "-filters", "THRID == 9", "-functions", run.name)
    assert rows_of(done.stdout) == [("<Total>", [0] * 4)] and "leave nothing" in done.stderr


def test_metrics_and_their_order(run):
    whole = run.summary["cpu"]
    (drive,) = run.named("drive")
    words = "-metrics", "i%totalcpu:e.totalcpu:i.system", "-sort", "i.totalcpu", "-functions"
    rows = rows_of(text_of(run, *words))
    assert dict(rows)["drive"] == [
        shown(drive["cpu.total"], whole)[1],
        shown(drive["cpu.self"], whole)[0],
        shown(drive["kernel.total"], whole)[0],
    ]
    shares = [numbers[0] for _, numbers in rows]
    assert shares == sorted(shares, reverse=True)
    reverse = [
        numbers[2] for _, numbers in rows_of(text_of(run, "-sort", "-i.totalcpu", "-functions"))
    ]
    assert reverse[1:] == sorted(reverse[1:])
    by_size = text_of(run, "-metrics", "size:address", "-sort", "size", "-functions").splitlines()
    sizes = [int(line.split()[0]) for line in by_size if ":0x" in line]
    assert sizes[1:] == sorted(sizes[1:], reverse=True) and sizes[1] > 0
    listed = text_of(run, "-metric_list")
    assert "Inclusive Total CPU Time: i.%totalcpu\n" in listed and "PC Address: address" in listed


def test_a_limit_counts_the_total_and_affects_only_what_follows(run):
    tables = text_of(run, "-functions", "-limit", "2", "-functions", "-limit", "0", "-functions")
    first, second, third = map(rows_of, tables.split("Functions sorted")[1:])
    assert second == first[:2] and third == first and len(first) > 2


def test_counters(sonde):
    meanings = {"PAPI_TOT_CYC": "cycles", "instructions": "instructions", "mem:0x10/8:w": ""}
    made = MadeRun(meanings)
    thread = made.thread()
    for function, weights in (F, (300, 600_000_000, 300_000_000, 7)), (
        G,
        (100, 200_000_000, 10**9, 1),
    ):
        for metric, weight in zip(["cpu", *meanings], weights):
            thread.sample(900, function, metric, weight)
    name = made.write(sonde).name
    rows = table(
        sonde, "-metrics", "e.+cycles:e+%insts:e.IPC:e.CPI:i+mem:0x10/8:w", "-functions", name
    )
    assert rows[F] == [0.3, 600_000_000, 300_000_000, 23.08, 0.5, 2, 7]
    assert rows[MAIN] == [0, 0, 0, 0, 0, 0, 8]
    assert table(sonde, "-metrics", "hwc", "-functions", name)[G] == [0.1, 10**9, 1]
    text = display(sonde, "-sort", "e.insts", "-functions", "-header", "-overview", name).stdout
    assert [row[0] for row in rows_of(text)][:3] == ["<Total>", G, F]
    assert "Exclusive Instructions Executed" in text and "at a mean of 2000 MHz" in text
    assert "[X]CPU Cycles - cycles (Seconds): [*0.400]" in text


def test_several_experiments_are_summed(runs):
    a, b = runs
    summed = a.sonde.run("report", "functions", "--format", "csv", "a.er", "b.er").stdout
    row = next(row for row in csv.DictReader(summed.splitlines()) if row["function"] == "drive")
    whole = a.summary["cpu"] + b.summary["cpu"]
    rows = table(a.sonde, "-functions", "-threads", "a.er", "b.er")
    assert rows["drive"][2:] == shown(float(row["cpu.total"]), whole)
    assert rows["Process 2, Thread 3"] == shown(b.rows("threads")[2]["cpu.total"], whole)
    rows = table(a.sonde, "-thread_select", "1:1+2:2", "-threads", "a.er", "b.er")
    assert {name for name in rows if "Process" in name} == {
        "Process 1, Thread 1",
        "Process 2, Thread 2",
    }


@pytest.mark.parametrize("mode", ["on", "delta", "ratio"])
def test_comparisons(runs, mode):
    a, b = runs
    first, second = a.total("drive"), b.total("drive")
    value = {"on": second, "delta": second - first, "ratio": second / first}[mode]
    expected = shown(first, a.summary["cpu"]) + [
        pytest.approx(value, abs=0.00051),
        shown(second, b.summary["cpu"])[1],
    ]
    words = "-compare", mode, "-metrics", "i.%totalcpu"
    assert table(a.sonde, *words, "-functions", "a.er", "b.er")["drive"] == expected
    rows = table(a.sonde, *words, "-calltree", "a.er", "b.er")
    assert [rows[name] for name in rows if name.endswith("+-drive")] == [expected]
    for command in "-source", "-disasm":
        text = display(a.sonde, *words, command, "drive", "a.er", "b.er").stdout
        assert re.search(r"(?m)^## (\S+ +){4,5}.*(multiply_rows)", text) and " b.er" in text
    assert (
        len(table(a.sonde, *words, "-compare", "off", "-functions", "a.er", "b.er")["drive"]) == 2
    )


def test_objects_are_hidden(run):
    whole = run.summary["cpu"]
    modules = {row["module"]: row for row in run.rows("modules")}
    listed = text_of(run, "-objects")
    assert all(f" <{name}> (" in listed for name in ("matrix_vector", "libc.so.6"))
    rows = table(run.sonde, "-object_hide", "matrix_vector", "-functions", run.name)
    # Unlike 'modules', both give a few kernel frames that have no names to their callers.
    inside = [row for row in run.rows("functions") if row["module"] == "matrix_vector"]
    module = {**modules["matrix_vector"], "cpu.self": sum(row["cpu.self"] for row in inside)}
    assert rows["<matrix_vector>"] == both(module, whole) and "fill" not in rows
    rows = table(run.sonde, "-object_api", "matrix_vector,libc.so.6", "-functions", run.name)
    own = sum(
        row["cpu.self"]
        for row in run.rows("functions", "--thread", "1-2")
        if row["module"] == "matrix_vector"
    )
    assert rows["drive"][:2] == shown(own, whole) and "multiply_rows" not in rows
    text = text_of(run, "-object_hide", "all", "-object_show", "matrix_vector", "-functions")
    assert {"fill", "<libc.so.6>"} <= set(dict(rows_of(text)))
    assert re.search(r"hide <libc.so.6> .*\n", text) and "show <matrix_vector> " in text
    assert "libc.so.6" in display(run.sonde, "-object_hide", "libc.so", run.name, status=2).stderr


def test_the_facts_of_experiments(runs):
    a, b = runs
    text = display(a.sonde, "-overview", "-experiment_list", "a.er", "b.er").stdout
    assert f"(Seconds): [*{a.summary['cpu'] + b.summary['cpu']:.3f}]" in text
    assert f"Duration      : {b.summary['wall']:.3f} Seconds" in text
    assert text.split()[-4:] == ["2", "yes", str(b.rows("processes")[0]["pid"]), "b.er"]
    header = display(a.sonde, "-header", "2", "a.er", "b.er").stdout
    assert header.startswith("Experiment: b.er\n") and "a.er" not in header
    assert f"'{b.summary['command']}'" in header and "interval = 1000 microsecs" in header
    assert f"Current working directory: {a.sonde.directory}\n" in header


class Cells(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_print_modes_keep_names_text(sonde, build, prefix):
    run = sonde.record(build("markup.c", f"-I{prefix}/include"))
    sonde.report_options = []
    names = [name for name, _ in rows_of(text_of(run, "-functions"))]
    assert any("<" in name and " " in name for name in names)
    page = Cells(text_of(run, "-printmode", "html", "-functions"))
    assert page.tags == {"html", "meta", "title", "h3", "table", "tr", "th", "td"}
    assert set(names) <= set(page.texts)
    for word, delimiter in (",", ","), (";", ";"), ("\\t", "\t"):
        text = text_of(run, "-printmode", word, "-functions")
        rows = list(csv.reader(text.splitlines(), delimiter=delimiter))[4:]
        assert [row[4].removeprefix("'") for row in rows] == names
        assert not any(row[4][0] in "=+-@" for row in rows)
        assert float(rows[0][0]) == pytest.approx(run.summary["cpu"], abs=0.00051)
    assert text_of(run, "-printmode", ",", "-printmode", "text", "-functions") == text_of(
        run, "-functions"
    )


def test_output_files(run):
    out = run.sonde.directory / "out.txt"
    out.write_text("earlier")
    words = "-outfile out.txt -threads -outfile - -lines -appendfile out.txt -cpus".split()
    assert text_of(run, *words) == text_of(run, "-lines")
    assert out.read_text() == text_of(run, "-threads", "-cpus")
    for path in "/dev/full", "nowhere/out":
        assert path in display(run.sonde, "-outfile", path, "-threads", run.name, status=1).stderr


def test_sources_that_have_moved(sonde):
    old, new = sonde.directory / "old", sonde.directory / "new place"
    old.mkdir()
    shutil.copy(PROGRAMS / "matrix_vector.c", old)
    sonde.run("-O1", "-g", "-pthread", old / "matrix_vector.c", program=need("gcc"))
    run = sonde.record("./a.out", "0.02")
    old.rename(new)
    done = display(sonde, "-source", "fill", run.name)
    assert "pathmap" in done.stderr and f" {HOT_LINE}.\n" in done.stdout
    for words in ["-pathmap", old, new], ["-addpath", f"/none:{new}"], ["-setpath", new]:
        assert "the hot line" in text_of(run, *words, "-source", "fill")


def test_display_src(sonde, program):
    def listing(*words):
        done = sonde.run("display", "src", *words, program)
        assert done.returncode == 0, done.stderr
        return done.stdout

    symbols = sonde.run("-S", program, program=need("nm")).stdout
    address, size = re.search(r"(\w+) (\w+) t fill", symbols).groups()
    assert f"  0x{address}{int(size, 16):18}      fill\n" in listing("-func")
    assert re.findall(r"(?m)^ +\d+\. ?(.*)$", listing()) == SOURCE
    assert listing() == listing("-source", "all", "-1") == listing("-source", "fill", "1")
    code = listing("-disasm", "fill", "1")
    assert re.search(rf"<Function: fill>\n +\[\d+\] +{int(address, 16):x}:  ", code)
    assert listing("-outfile", "code.txt", "-disasm", "fill", "1") == ""
    assert (sonde.directory / "code.txt").read_text() == code
    assert "<Function: _start>" in listing("-disasm", "all", "-1")
    for words, named in (["-source", "nothing", "1", program], "'nothing'"), (["code.txt"], "ELF"):
        done = sonde.run("display", "src", *words)
        assert done.returncode == 1 and named in done.stderr


def test_display_html(run):
    def write(*words, status=0):
        done = run.sonde.run("display", "html", *words, run.name)
        if "without the viewer" in done.stderr:
            pytest.skip("this build has no viewer")
        assert done.returncode == status, done.stderr
        return done.stderr

    assert "display.1.html/index.html" in write() and write("-q", "on") == ""
    assert run.sonde.run("view", "--html", "page.html", run.name).returncode == 0
    page = (run.sonde.directory / "page.html").read_bytes()
    assert (run.sonde.directory / "display.2.html/index.html").read_bytes() == page
    assert "-O" in write("-o", "display.1.html", status=1)
    write("-O", "display.1.html", "-w", "on", "--verbose", "off", "-d", "off")
    assert "-hp" in write("-hp", "50", status=2)
