"""op_scope_runner measures what its variables say, and loses nothing of the user's."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, ROOT
from mpi import LIBRARIES, Mpi
from op_scope import OpScope, as_counts, check_routines, check_statistics, check_total

computing = pytest.mark.computing

CLOCK = "CPU_CLK_UNHALTED"
ODD = "a b'c\"d $HOME `touch ran` $(touch ran)\n\\e\x1b[1m"


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def op(sonde):
    return OpScope(sonde)


@pytest.fixture
def faults(sonde, build):
    sonde.require_sampler("user", "perf")
    return [build("events.c", "-I", str(ROOT / "include")), "faults"]


@computing
def test_the_runner_ends_as_the_program_does(op):
    done = op.run("sh", "-c", 'echo "$@"; exit 7', "sh", "--help", "-np", status=7)
    assert done.stdout == "--help -np\n" and op.columns()[0]["Program"] == "sh"
    op.run("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    op.run("./missing", status=127)
    op.run("/", status=126)
    op.run(status=2)
    assert "sh.2.sonde" in op.script.read_text()


@computing
def test_events_and_buckets(sonde, faults):
    op = OpScope(sonde, "user")
    op.run(*faults, EVENTS=" page-faults@10 , minor-faults,papi_ref_cyc")
    events = [row["Event"] for row in op.columns()]
    assert events == ["page-faults", "minor-faults", "papi_ref_cyc"]
    for number, bucket in enumerate([10, 1]):
        page = op.page("-p", number)
        assert (page.facts["Event"], page.facts["Bucket size"]) == (events[number], str(bucket))
        rows = op.report("functions", "--metric", events[number])
        check_routines(page, rows, events[number], bucket)
        assert page.rows[1]["Routine"] == "touch"
        assert page.rows[1]["Count"] * bucket == pytest.approx(5000, rel=0.01)
    assert re.findall(r"Event: +(\S+)", op.ui("--stats").stdout) == events


@computing
def test_counted_cycles_are_shown_in_units_of_cpu_time(op, faults):
    """Page faults stand in for the cycles, which few test machines can count."""
    op.run(*faults, EVENTS="page-faults")
    legend = op.sonde.directory / "events.1.sonde/op_scope-events"
    legend.write_text(f"{CLOCK}\t{CLOCK}\tpage-faults\t0\n")
    (thread,) = op.report("threads")
    bucket = int(op.page("-p", 0).facts["Bucket size"])
    assert [bucket] == as_counts([thread], "page-faults.self", thread["cpu.self"] / 100e-6)
    legend.write_text("no\tfields\n")
    assert "is damaged in line 1" in op.ui("-p", 0, status=1).stderr


@computing
@pytest.mark.parametrize(
    "events, user, status, told",
    [
        ("page-falts", "any", 2, "did you mean 'page-faults'"),
        ("page-faults@0", "any", 2, "'0' in OP_SCOPE_EVENTS is no bucket size"),
        (f"{CLOCK}@x", "any", 2, "no bucket size"),
        ("page-faults,,", "any", 2, "name is missing"),
        (f"{CLOCK},UNHALTED_CORE_CYCLES", "any", 2, "are one event"),
        ("page-faults", "denied", 125, "cannot count the event 'page-faults'"),
    ],
)
def test_wrong_events_start_nothing(sonde, events, user, status, told):
    done = OpScope(sonde, user).run("touch", "ran", EVENTS=events, status=status)
    assert told in done.stderr and not contents(sonde.directory)


@computing
def test_a_location_replaces_the_same_events_and_joins_others(sonde, faults):
    op = OpScope(sonde, "user")
    location = sonde.directory / "deep/down"

    def run(events, *command):
        op.run(*(command or faults), EVENTS=events, CTRLOC="deep/down")
        return [(row["Event"], row["Bucket"], row["Program"]) for row in op.columns()]

    first = run("page-faults,minor-faults@5")
    clock, *joined = run("")
    assert joined == first and len(first) == 2 and clock[0] == CLOCK
    assert op.call(op.bin / "op_scope", location, "--totals").stdout == op.ui("--totals").stdout
    (alone,) = op.report("threads", name=f"deep/down/*{CLOCK}*")
    assert op.columns()[0]["Count"] == pytest.approx(alone["cpu.self"] / 100e-6, rel=0.01, abs=1)
    theirs = [location / "notes", location / "op_scope-minor-faults+page-faults.sonde/notes"]
    for path in theirs:
        path.write_text("mine")
    again = [("minor-faults", "1", "true"), ("faults", "7", "true")]
    assert run("minor-faults,faults@7", "true") == [clock, *again]
    assert "different commands" in op.ui("--totals").stderr
    assert [path.read_text() for path in theirs] == ["mine"] * 2
    assert len(os.listdir(location)) == 3
    assert run("minor-faults@3")[1:] == [again[1], ("minor-faults", "3", "events")]


@computing
@pytest.mark.parametrize("kind", ["file", "directory", "experiment"])
@pytest.mark.parametrize("suffix", ["", ".new"])
def test_what_is_not_the_runners_stays_in_the_location(op, kind, suffix):
    if suffix:
        op.run("true", CTRLOC=".")
    theirs = op.sonde.directory / f"op_scope-{CLOCK}.sonde{suffix}"
    if kind == "experiment":
        op.sonde.record("true").path.rename(theirs)
    elif kind == "directory":
        theirs.mkdir()
    else:
        theirs.write_text("mine")
    before = contents(op.sonde.directory)
    assert "left alone" in op.run("touch", "ran", CTRLOC=".", status=125).stderr
    assert contents(op.sonde.directory) == before


@computing
@pytest.mark.parametrize("kind", ["script", "link", "directory"])
def test_anothers_script_stays(op, kind):
    if kind == "link":
        op.script.symlink_to("nowhere")
    elif kind == "directory":
        op.script.mkdir()
    else:
        op.script.write_text("#!/bin/sh\n")
    before = contents(op.sonde.directory)
    assert "left alone" in op.run("touch", "ran", status=125).stderr
    assert contents(op.sonde.directory) == before


@computing
def test_a_script_that_cannot_be_written_leaves_the_status_and_the_run(op):
    done = op.run("sh", "-c", "echo mine >op_scope_ui; exit 3", status=3)
    assert "run: op_scope sh.1.sonde" in done.stderr and op.script.read_text() == "mine\n"


@computing
@pytest.mark.parametrize("location", ["", "runs"])
def test_a_run_that_cannot_start_leaves_the_earlier_one(op, location):
    op.run("true", CTRLOC=location)
    before = contents(op.sonde.directory)
    op.run("./missing", CTRLOC=location, status=127)
    done = op.run("sh", "-c", "./missing", EXE="missing", CTRLOC=location, status=127)
    assert "no process of missing was measured" in done.stderr
    assert contents(op.sonde.directory) == before


@computing
def test_an_executable_under_a_script(op):
    for name in ("a.b+(c)", "aXbb(c)"):
        shutil.copy(shutil.which("true"), op.sonde.directory / name)
    op.run("sh", "-c", "'./aXbb(c)'; './a.b+(c)'; sleep 0", EXE="./a.b+(c)")
    assert [row["Program"] for row in op.columns()] == ["a.b+(c)"]


@computing
@pytest.mark.parametrize("location", ["", ODD], ids=["here", "location"])
def test_the_script_quotes_every_path_and_says_what_has_gone(sonde, prefix, location):
    top = sonde.directory
    installed = Path(shutil.copytree(prefix, top / f"prefix {ODD}", symlinks=True))
    sonde.path, sonde.directory = installed / "bin/sonde", top / f"work {ODD}"
    sonde.directory.mkdir()
    op = OpScope(sonde)
    op.run("true", CTRLOC=location, DISLOC=ODD, EXE_DISLOC=ODD)
    (experiment,) = sonde.directory.rglob("*.sonde")
    sonde.directory = top
    assert op.page("-p", 0).facts["Program"] == "true"
    for gone, told in (experiment, "have gone; run op_scope_runner"), (installed, "has gone; put"):
        gone.rename(top / f"moved {len(told)}")
        done = op.ui("-p", 0, status=1)
        assert told in done.stderr and done.stderr[:-1].isprintable() and not done.stdout
    assert not list(top.rglob("ran"))


@computing
def test_a_captured_run_is_the_same_on_another_machine(op):
    work = op.sonde.directory / "work"
    work.mkdir()
    shutil.copy(PROGRAMS / "nests.c", work)
    subprocess.run(["gcc", "-O2", "-g", f"-I{PROGRAMS}", "nests.c", "-oapp"], cwd=work, check=True)
    op.run("work/app", CTRLOC="runs")
    (experiment,) = op.sonde.directory.glob("runs/*")
    shutil.rmtree(experiment / "binaries")  # as for those under /usr, which are not kept
    before = op.ui("-p0", "-b", "-i").stdout
    done = op.ui("-d")
    assert done.stdout == "" and f"op_scope {experiment.name}\n" in done.stderr
    shutil.rmtree(work)
    moved = experiment.rename(op.sonde.directory / "moved")
    assert op.call(op.bin / "op_scope", moved, "-p0", "-b", "-i").stdout == before
    assert "LOOP packed" in op.sonde.open(moved).text("source", "--function=vectorized", "--asm")


@computing
def test_derived_data_goes_where_it_is_told(op, build, monkeypatch):
    monkeypatch.delenv("SONDE_CACHE_SIZE")
    here = op.sonde.directory
    monkeypatch.setenv("SONDE_CACHE_DIR", str(here / "usual"))
    program = build("nests.c")
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    op.run(program, DISLOC="libraries", EXE_DISLOC="executable")
    (here / "given").mkdir()

    def are_programs(place):
        return {f"ID: {path.name.split('-')[0]}\n" in notes for path in here.glob(f"{place}/*-*")}

    expected = op.ui("-p0", "-b", SONDE_CACHE_SIZE="0").stdout
    assert op.ui("-p0", "-b", "-l", "given").stdout == expected
    assert (are_programs("given"), are_programs("executable")) == ({True, False}, set())
    for _ in ("written", "read"):
        assert op.ui("-p0", "-b").stdout == expected
        assert (are_programs("libraries"), are_programs("executable")) == ({False}, {True})
    op.ui("-p0", OP_SCOPE_EXE_DISLOC="later")
    assert are_programs("later") == {True} and not are_programs("usual")
    assert "cannot keep derived data" in op.ui("-p0", OP_SCOPE_DISLOC="op_scope_ui/x").stderr


@pytest.fixture(params=LIBRARIES)
def mpi(request, sonde, monkeypatch):
    mpi = Mpi(sonde, request.param)
    (sonde.directory / "bin").mkdir()
    (sonde.directory / "bin/mpiexec").write_text(f'#!/bin/sh\nexec {mpi.launcher} "$@"\n')
    (sonde.directory / "bin/mpiexec").chmod(0o755)
    path = f"{sonde.directory}/bin:{os.environ['PATH']}"
    for name, value in {**mpi.env, "PATH": path, "OP_SCOPE_CTRLOC": "runs"}.items():
        monkeypatch.setenv(name, value)
    return mpi


@computing
@pytest.mark.parametrize(
    "way, user", [("launcher", "any"), ("option", "user"), ("inside", "denied")]
)
def test_ranks_in_each_way_of_launching(mpi, way, user):
    op = OpScope(mpi.sonde, user)
    program = mpi.build("mpi_hybrid.c", "-fopenmp")
    op.run("true")
    if way == "inside":
        done = op.call(*mpi.launch(2, op.bin / "op_scope_runner", program))
    else:
        done = op.run(*mpi.launch(2, program)[way == "option" :], EXE=program)
    assert done.stdout.count("truth") == len(done.stdout.splitlines()) == 2
    assert done.stderr.count("the run is in") == 1 >= done.stderr.count("falls back")
    threads = sorted(op.report("threads", name="runs/*"), key=lambda row: row["rank"])
    columns = op.columns()
    assert {(row["Processor"], row["Program"]) for row in columns} == {
        (rank, "mpi_hybrid") for rank in "01"
    }
    if "falls back" not in done.stderr:  # cycles are not the report's CPU time
        return
    assert [row["Count"] for row in columns] == as_counts(threads)
    only = ["--rank=1", f"--thread={threads[-1]['thread']}"]
    check_routines(op.page("-p", len(columns) - 1), op.report("functions", *only, name="runs/*"))
    page = op.page("--stats")
    assert page.facts["Across"] == "2 ranks" and page.rows == op.page("--across=ranks").rows
    check_statistics(page, op.report("functions", "--stats", name="runs/*"))
    check_total(page, [sum(r["Count"] for r in columns if r["Processor"] == n) for n in "01"])
    page = op.page("--across", "threads")
    check_total(page, [row["Count"] for row in columns])
    assert page.rows[1]["Mean"] == pytest.approx(page.rows[1]["Count"] / len(columns), abs=0.2)


@computing
def test_a_launcher_that_starts_nothing_leaves_the_earlier_run(mpi):
    op = OpScope(mpi.sonde)
    op.run("true")
    runner = op.bin / "op_scope_runner"
    before = contents(mpi.sonde.directory / "runs"), op.script.read_text()
    for command in [runner, "-np", "2", "./missing"], mpi.launch(2, runner, "./missing"):
        assert mpi.run(*command).returncode != 0
        assert (contents(mpi.sonde.directory / "runs"), op.script.read_text()) == before
