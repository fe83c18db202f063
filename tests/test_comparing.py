"""--baseline on a program that was edited and rebuilt between the runs."""
import json
import os
import shutil
import subprocess
from collections import Counter

import pytest

from harness import BUILD, PROGRAMS

VIEWS = (
    "functions,modules,tree,tree --bottom-up,callers,lines,loops,blocks,source,source --asm,asm,"
    "flops,threads,processes"
).split(",")

# Half as much work again, all in the second phase, and one function in the place of another.
EDITS = {
    "/* ABOVE ALL */": "WHOLE void added(void)\n{\n    burn_for(0.05);\n}\n" + "\n" * 9,
    "/* BETWEEN PHASES */": 'puts("between");\n\n',
    "/* BETWEEN REGIONS */": "\n\n",
    "0.05, x /": "0.25, x /",
    '"dropped", dropped()': '"added", added()',
}


def compile_in(directory, source, text, name, *flags):
    directory.mkdir(exist_ok=True)
    (directory / source).write_text(text)
    twin = shutil.copy(PROGRAMS / "names_twin.c", directory)
    command = ["gcc", "-O2", "-g", "-fopenmp", "-I", PROGRAMS, *flags, source, twin, "-o", name]
    subprocess.run(command, cwd=directory, check=True)
    return directory / name


class Versions:
    """The edit is made in place, so the older source is gone; or in a copy with other names."""

    def __init__(self, sonde, directory, source, name):
        sonde.report_options = []
        self.sonde, self.text = sonde, (PROGRAMS / "edited.c").read_text()
        self.program = compile_in(sonde.directory / "a", "app.c", self.text, "app")
        self.base = sonde.record(self.program)
        for old, new in EDITS.items():
            assert old in self.text
            self.text = self.text.replace(old, new)
        self.source, self.name = source, name
        self.new = sonde.record(
            compile_in(sonde.directory / directory, source, self.text, self.name, "-no-pie")
        )

    def rows(self, view, *options):
        return self.new.rows(*view.split(), *options, "--baseline", self.base.name)

    def line(self, words):
        return next(i for i, line in enumerate(self.text.splitlines(), 1) if words in line)


@pytest.fixture(scope="module")
def in_place(new_sonde):
    return Versions(new_sonde(), "a", "app.c", "app")


@pytest.fixture(scope="module")
def renamed(new_sonde):
    return Versions(new_sonde(), "b", "other.c", "tool")


@pytest.fixture(params=["in_place", "renamed"])
def versions(request):
    return request.getfixturevalue(request.param)


def only(rows, **wanted):
    (row,) = (row for row in rows if wanted.items() <= row.items())
    return row


def test_functions_are_matched_by_name(versions):
    base, new, rows = versions.base, versions.new, versions.rows("functions")
    for name in "steady", "phases", "dropped", "added":
        row = only(rows, function=name, module=versions.name)
        assert row["cpu.total.base"] == base.about(base.truth.get(name, 0))
        assert row["cpu.total"] == new.about(new.truth.get(name, 0))
        assert row["significant"] is (name != "steady")
    assert only(rows, function="added")["cpu.total.ratio"] is None
    assert only(rows, function="dropped")["cpu.total.ratio"] == 0
    assert not [row for row in rows if row["module"] == "app" != versions.name]


def test_namesakes_and_names_with_lines_find_their_own(versions):
    base, rows = versions.base, versions.rows("functions")
    for qualifier, name in (versions.source, "twin"), ("names_twin.c", "other_twin"):
        row = only(rows, function="twin", qualifier=qualifier)
        assert row["cpu.total.base"] == base.about(base.truth[name])
    assert sum(row["function"] == "twin" for row in rows) == 2

    def regions(rows, column):
        return [row[column] for row in rows if "[omp:" in row["function"]]

    assert regions(rows, "function") == regions(versions.new.rows("functions"), "function")
    assert regions(rows, "cpu.total.base") == regions(base.rows("functions"), "cpu.total")


@pytest.mark.parametrize("view", ["lines", "source", "loops", "tree", "blocks", "asm"])
def test_code_that_moved_is_followed(versions, view):
    options = ["--function", "phases"] if view in ("source", "blocks", "asm") else []
    rows = [row for row in versions.rows(view, *options) if row["function"] == "phases"]
    for words, before, after in ("first phase", 0.04, 0.04), ("second phase", 0.05, 0.25):
        here = [row for row in rows if row["line"] == versions.line(words)]
        assert sum(row["cpu.self.base"] for row in here) == versions.base.about(before, rel=0.15)
        assert sum(row["cpu.self"] for row in here) == versions.new.about(after, rel=0.15)
        hottest = max(here, key=lambda row: row["cpu.self.base"])
        assert hottest["cpu.self"] > 0 and os.path.basename(hottest["file"]) == versions.source


def test_the_executable_is_one_module(versions):
    row = versions.rows("modules")[0]
    assert row["module"] == versions.name
    assert row["cpu.self.base"] == versions.base.rows("modules")[0]["cpu.self"]


def test_a_function_that_is_gone_stays_under_its_caller(versions):
    path, paths = [], set()
    for row in versions.rows("tree"):
        assert row["depth"] <= len(path)
        path[row["depth"] :] = [row["function"]]
        paths.add(tuple(path[-2:]))
    assert {("main", "dropped"), ("main", "added")} <= paths
    relations = [row["relation"] for row in versions.rows("callers", "--function=main")]
    assert relations == sorted(relations, key=["caller", "self", "callee"].index)


@pytest.mark.parametrize("view", VIEWS)
def test_each_side_has_just_the_numbers_of_its_own_report(in_place, view):
    def numbers(rows, suffix=""):
        pairs = ((row[f"cpu.self{suffix}"], row[f"cpu.total{suffix}"]) for row in rows)
        return Counter(pair for pair in pairs if pair[0 if view == "flops" else 1])

    has_subject = view.split()[0] in ("callers", "blocks", "source", "asm")
    words = view.split() + ["--function=phases"] * has_subject
    options = "--baseline", in_place.base.name, in_place.new.name
    done = in_place.sonde.run(
        "report", *words, "--format=json", *options, program=BUILD / "bin/sonde-sanitized"
    )
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)["rows"]
    assert numbers(rows) == numbers(in_place.new.rows(*words))
    assert numbers(rows, ".base") == numbers(in_place.base.rows(*words))
    text = in_place.sonde.run("report", *words, *options, env={"COLUMNS": "80"}).stdout
    assert "s*" in text and max(map(len, text.splitlines())) <= 80


def test_the_gate_passes_the_same_program_and_stops_one_with_more_work(renamed):
    sonde, new = renamed.sonde, renamed.new
    done = sonde.run("report", "--fail-above=20", "--baseline", renamed.base.name, new.name)
    assert done.returncode == 3
    assert "these functions rose most:\nsonde:   phases: cpu rose" in done.stderr
    again = sonde.record(new.summary["command"])
    done = sonde.run("report", "--fail-above=20", "--baseline", new.name, again.name)
    assert done.returncode == 0, done.stderr


def test_namesakes_that_each_ran_on_one_side_stay_apart(sonde):
    text = (PROGRAMS / "edited.c").read_text().split("int main")[0]
    text += "int main(int count, char **words) { count > 1 ? twin() : call_twin(20000000); }"
    base = sonde.record(compile_in(sonde.directory, "app.c", text, "app"))
    new = sonde.record(compile_in(sonde.directory, "app.c", "\n" + text, "app"), "other")
    rows = new.rows("functions", "--baseline", base.name)
    assert only(rows, function="twin", qualifier="app.c")["cpu.total.base"] == 0
    assert only(rows, function="twin", qualifier="names_twin.c")["cpu.total"] == 0


def test_blocked_time_is_compared_like_any_other(sonde):
    base, new = (sonde.record("sleep", time, options=["--blocked"]) for time in ("0.1", "0.4"))
    options = "--baseline", base.name, "--metric=blocked"
    (row,) = new.rows("threads", *options, "--stats")
    assert row["blocked.total.max.base"] == base.summary["blocked"] >= 0.09
    assert row["blocked.total"] == new.summary["blocked"] and row["significant"]
    done = sonde.run("report", *options, "--fail-above=20", new.name)
    assert done.returncode == 3 and "nanosleep: blocked rose" in done.stderr


def test_kernel_frames_that_one_side_lacks_are_left_out(sonde):
    command = "dd if=/dev/zero of=/dev/null bs=1M count=8000".split()
    base, new = (sonde.record(*command, setup=f"{user}-auto") for user in ("user", "root"))
    if [run.rows("modules")[0]["module"] == "[kernel]" for run in (base, new)] != [False, True]:
        pytest.skip("here the kernel's frames are not for root alone")
    table = new.table("functions", "--baseline", base.name)
    row = table["rows"][0]
    assert "read" in row["function"] and "kernel's own frames" in "".join(table["warnings"])
    assert row["cpu.self.base"] > base.summary["cpu"] / 2
