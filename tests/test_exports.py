"""pprof, callgrind and speedscope, and the way back through `sonde import`."""
import json
import re
import shutil
import subprocess
from collections import Counter

import pytest

from exchanging import (
    annotated_functions,
    by_function,
    export,
    folded,
    import_bytes,
    import_file,
    pprof,
    pprof_functions,
)
from harness import PROGRAMS, ROOT

pytestmark = [pytest.mark.computing, pytest.mark.usefixtures("with_inlining")]

FIXTURES = ROOT / "tests" / "fixtures"
METRICS = ["cpu", "kernel", "page-faults"]
SPIN = "spin<long>"
SOURCE = (PROGRAMS / "exchanged.cpp").read_text().splitlines()
LOOP_LINE, CALL_LINE = (
    SOURCE.index(text) + 1 for text in ("        sink = sink + i;", "    spin(2000000L);")
)


@pytest.fixture(scope="module")
def run(new_sonde):
    sonde = new_sonde()
    sonde.report_options = []
    sonde.require_sampler("any", "perf")
    return sonde.record(sonde.build("exchanged.cpp"), options=["-e", "page-faults@64"], rate=4000)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("options", [(), ("--no-inline",), ("--thread", "0", "--ignore", "desc")])
def test_pprof_gives_our_totals(run, metric, options):
    path = export(run.sonde, "pprof", *options, run.name)
    unit = "count" if metric == "page-faults" else "ns"
    total, functions = pprof_functions(path, f"-sample_index={metric}", unit=unit)
    ours = by_function(run, metric, *options)
    assert total == sum(own for own, _ in ours.values()) > 0
    assert functions == ours


@pytest.mark.parametrize("metric, event", zip(METRICS, ["cpu", "kernel", "pageFaults"]))
def test_callgrind_annotate_gives_our_totals(run, metric, event):
    total, functions = annotated_functions(export(run.sonde, "callgrind", run.name), event)
    ours = by_function(run, metric)
    assert total == sum(own for own, _ in ours.values()) > 0
    assert functions == ours


def test_pprof_has_inlined_lines_builds_and_labels(run):
    path = export(run.sonde, "pprof", "--metric", "page-faults", run.name)
    raw, source = pprof(path, "-raw"), re.escape(str(PROGRAMS / "exchanged.cpp"))
    assert "cpu/nanoseconds kernel/nanoseconds page-faults/count[dflt]" in raw
    inlined, caller = f"{SPIN}.* {source}:{LOOP_LINE}", rf"ping\(int\) {source}:{CALL_LINE}"
    assert re.search(rf"M=1 .*{inlined} .*\n +{caller} s={CALL_LINE - 1}", raw)
    program = run.sonde.build("exchanged.cpp")
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    assert f" {program} {re.search(r'Build ID: (.*)', notes)[1]} " in raw
    for thread in "01":
        _, functions = pprof_functions(path, "-sample_index=cpu", f"-tagfocus=thread={thread}")
        assert functions == by_function(run, "cpu", "--thread", thread)


def test_callgrind_has_our_lines(run):
    text = export(run.sonde, "callgrind", "--no-kernel", run.name).read_text()
    found = Counter()
    for block in text.split("\n\n")[1:]:
        for line, weight in re.findall(r"^(\d+) (\d+) ", re.sub("calls=.*\n.*", "", block), re.M):
            found[int(line)] += int(weight)
    ours = Counter()
    for row in run.rows("lines"):
        ours[row["line"] or 0] += round(row["cpu.self"] * 1e9)
    assert +found == +ours and found[LOOP_LINE]


@pytest.mark.parametrize("metric, unit", [("cpu", "nanoseconds"), ("page-faults", "none")])
def test_speedscope_has_a_profile_for_each_thread(run, metric, unit):
    file = json.loads(export(run.sonde, "speedscope", "--metric", metric, run.name).read_text())
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    frames = file["shared"]["frames"]
    threads = [row["thread"] for row in run.rows("threads") if row[f"{metric}.total"]]
    names = [each["name"] for each in file["profiles"]]
    assert names == [f"thread {n}: exchanged" for n in threads]
    for thread, profile in zip(threads, file["profiles"]):
        assert (profile["type"], profile["unit"]) == ("sampled", unit)
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        own, total = Counter(), Counter()
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            own[frames[stack[-1]]["name"]] += weight
            total.update({frames[frame]["name"]: weight for frame in stack})
        found = {name: (own[name], total[name]) for name in total}
        assert found == by_function(run, metric, "--thread", str(thread))
    main = next(frame for frame in frames if frame["name"] == "main")
    assert main["file"] == str(PROGRAMS / "exchanged.cpp")


@pytest.mark.parametrize("metric, unit", [("cpu", ()), ("page-faults", ("--unit", "count"))])
def test_folded_stacks_come_back_whole(run, metric, unit):
    path = export(run.sonde, "folded", "--metric", metric, run.name, name="first.folded")
    back = import_file(run.sonde, path, "--metric", metric, *unit)
    assert folded(back) == sorted(path.read_text().splitlines()) != []


def columns(rows, *names):
    metrics = [name for name in rows[0] if name.endswith((".self", ".total"))]
    return Counter(tuple(row[name] for name in (*names, *sorted(metrics))) for row in rows)


def assert_comes_back_whole(run):
    back = import_file(run.sonde, export(run.sonde, "pprof", run.name))
    metrics = [name[:-5] for name in run.table("functions")["columns"] if name.endswith(".self")]
    for metric in metrics:
        assert folded(back, "--metric", metric) == folded(run, "--metric", metric)
    who = ["process", "thread", "rank", "host", "pid", "tid", "name"]
    assert columns(back.rows("threads"), *who) == columns(run.rows("threads"), *who)
    for view in ("functions",), ("functions", "--no-kernel"), ("functions", "--by", "thread"):
        assert columns(back.rows(*view), "function", "module") == columns(
            run.rows(*view), "function", "module"
        )
    assert [back.summary[name] for name in ("wall", "started")] == [
        run.summary[name] for name in ("wall", "started")
    ]
    return back


def test_pprof_comes_back_whole(run):
    back = assert_comes_back_whole(run)

    def own_lines(each):
        rows = (row for row in each.rows("lines") if row["cpu.self"] and row["line"])
        return {(row["function"], row["file"], row["line"]): row["cpu.self"] for row in rows}

    assert own_lines(back) == own_lines(run) != {}
    assert folded(back, "--no-inline") == folded(run, "--no-inline") != folded(run)
    assert {row["kind"] for row in back.rows("tree") if SPIN in row["function"]} == {"inline"}
    source = back.rows("source", "--function", SPIN)
    assert any("sink = sink + i" in row["text"] and row["cpu.self"] for row in source)
    assert back.summary["samples"] is None


@pytest.mark.parametrize("name", ["metrics", "mpi", "openmp"])
def test_waits_ranks_and_constructs_come_back_whole(sonde, name):
    back = assert_comes_back_whole(sonde.open(str(FIXTURES / f"version1-{name}.sonde")))
    assert (back.summary["ranks"] > 1) == (name == "mpi")


def test_pprof_chooses_ranks(sonde):
    run = sonde.open(str(FIXTURES / "version1-mpi.sonde"))
    path = export(sonde, "pprof", run.name)
    for rank in "01":
        _, functions = pprof_functions(path, f"-tagfocus=rank={rank}")
        assert functions == by_function(run, "cpu", "--rank", rank)


@pytest.mark.parametrize("kind", ["pprof", "callgrind", "speedscope"])
def test_a_summary_changes_nothing(run, kind):
    copy = shutil.copytree(run.path, run.sonde.directory / f"{kind}.sonde")
    cases = [(), ("--thread", "1"), ("--focus", "descend")]
    before = [export(run.sonde, kind, *options, copy).read_bytes() for options in cases]
    assert run.sonde.run("analyze", copy).returncode == 0
    assert [export(run.sonde, kind, *options, copy).read_bytes() for options in cases] == before
    assert len(set(before)) == len(cases)


def test_several_experiments_are_summed(run):
    twice = {name: (2 * own, 2 * total) for name, (own, total) in by_function(run, "cpu").items()}
    assert pprof_functions(export(run.sonde, "pprof", run.name, run.name))[1] == twice
    path = export(run.sonde, "callgrind", run.name, run.name)
    assert annotated_functions(path, "cpu")[1] == twice


@pytest.mark.parametrize("baseline_is", ["recording", "import"])
@pytest.mark.parametrize("kind", ["pprof", "folded"])
def test_an_import_compares_with_a_recording(run, kind, baseline_is):
    back = import_file(run.sonde, export(run.sonde, kind, run.name))
    new, base = (back, run) if baseline_is == "recording" else (run, back)
    for view in "functions", "callers", "tree":
        rows = new.rows(view, "--baseline", base.name, *["--bottom-up"] * (view == "tree"))
        stacks = len(folded(run))  # each of which is rounded to a microsecond
        assert rows and all(abs(row["cpu.total.delta"]) <= stacks * 1e-6 for row in rows)
        assert {row["significant"] for row in rows} == {None}


def test_any_name_stays_a_name(sonde):
    names = [b"(1)", b"(2) x", b" lead", b"fn=(1)", b'q"\\', b"\x1b[0m\xff", b"calls=1 2", b"#"]
    run = import_bytes(sonde, b"".join(b"main;%s 1\n" % name for name in names))
    printable = {"(1)", "(2) x", " lead", "fn=(1)", 'q"\\', r"\x1b[0m\xff", "calls=1 2", "#"}
    expected = {"main": (0, 8000), **{name: (1000, 1000) for name in printable}}
    assert pprof_functions(export(sonde, "pprof", run.name))[1] == expected
    expected[r"\x20lead"] = expected.pop(" lead")
    assert annotated_functions(export(sonde, "callgrind", run.name), "cpu")[1] == expected
    frames = json.loads(export(sonde, "speedscope", run.name).read_text())["shared"]["frames"]
    assert {"\x1b[0m\\xff", 'q"\\'} < {frame["name"] for frame in frames}
