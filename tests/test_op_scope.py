"""op_scope's commands give the numbers of `sonde report`, and lose nothing of the user's."""
import csv
import json
import os
import pty
import re
import shutil
import signal
import statistics
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from harness import BUILD, PROGRAMS, ROOT, TIMEOUT
from mpi import LIBRARIES, Mpi
from running import start, wait_for

computing = pytest.mark.computing

CLOCK = "CPU_CLK_UNHALTED"
COMMANDS = ["op_scope", "op_scope_runner", "op_scope_papi_avail", "op_scope_papi_native_avail"]
ODD = "a b'c\"d $HOME `touch ran` $(touch ran)\n\\e\x1b[1m"


class Page:
    """One printed table, with the facts above it."""

    def __init__(self, text):
        head, _, table = text.rpartition("\n\n")
        self.facts = dict(re.findall(r"(.*?): +(.*)", head))
        headings, *lines = table.splitlines()
        # Numbers end under their heading, and text starts there.
        numbers = {"Column", "Count", "Percent", "Min", "Max", "Mean", "Stddev", "Thread"}
        found = list(re.finditer(r"\S+", headings))
        self.rows = []
        for line in lines:
            row = {}
            for heading, after in zip(found, [*found[1:], None]):
                if heading[0] in numbers:
                    row[heading[0]] = float(line[: heading.end()].split()[-1].rstrip("%"))
                else:
                    row[heading[0]] = line[heading.start() : after and after.start()].rstrip()
            self.rows.append(row)

    def under(self, routine):
        """Its blocks and instructions."""
        names = [row["Routine"] for row in self.rows] + [""]
        first = end = names.index(routine) + 1
        while names[end].startswith(" "):
            end += 1
        return self.rows[first:end]


class OpScope:
    def __init__(self, sonde, user="any"):
        self.sonde, self.user = sonde, user
        self.bin = sonde.path.parent
        self.script = sonde.directory / "op_scope_ui"

    def call(self, program, *arguments, status=0, **variables):
        done = self.sonde.run(*arguments, program=program, user=self.user, env=variables)
        assert done.returncode == status, done.stderr
        return done

    def run(self, *command, status=0, **variables):
        variables = {f"OP_SCOPE_{name}": str(value) for name, value in variables.items()}
        return self.call(self.bin / "op_scope_runner", *command, status=status, **variables)

    def ui(self, *arguments, **options):
        return self.call(self.script, *map(str, arguments), **options)

    def page(self, *arguments):
        return Page(self.ui(*arguments).stdout)

    def columns(self):
        return self.page("--totals").rows

    def report(self, view, *options, name="*.sonde"):
        (path,) = self.sonde.directory.glob(name)
        return self.sonde.open(path).rows(view, "--no-kernel", *options)


def as_counts(rows, column="cpu.self", bucket=100e-6):
    """To the nearest, whichever way a half goes."""
    return [pytest.approx(row[column] / bucket, abs=0.500001) for row in rows]


def check_routines(page, rows, metric="cpu", bucket=100e-6):
    rows = [row for row in rows if row[f"{metric}.self"]]
    total, *routines = page.rows
    whole = sum(row[f"{metric}.self"] for row in rows)
    assert (total["Routine"], total["Count"]) == ("Total", pytest.approx(whole / bucket, abs=0.501))
    assert [(row["Routine"], row["Module"]) for row in routines] == [
        (row["function"], row["module"] or "") for row in rows
    ]
    counts = [row["Count"] for row in routines]
    assert counts == as_counts(rows, f"{metric}.self", bucket) == sorted(counts, reverse=True)


def check_statistics(page, rows):
    rows = [row for row in rows if row["cpu.self"]]
    for heading in ("Min", "Max", "Mean", "Stddev"):
        shown = [row[heading] for row in page.rows[1:]]
        assert shown == as_counts(rows, f"cpu.self.{heading.lower()}")


def check_total(page, counts):
    expected = min(counts), max(counts), statistics.mean(counts), statistics.pstdev(counts)
    shown = tuple(page.rows[0][heading] for heading in ("Min", "Max", "Mean", "Stddev"))
    assert shown == pytest.approx(expected, abs=3)  # the counts were rounded


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def op(sonde):
    return OpScope(sonde)


@pytest.fixture
def faults(sonde, build):
    sonde.require_sampler("user", "perf")
    return [build("events.c", "-I", str(ROOT / "include")), "faults"]


def on_cpu_time(sonde, program):
    """Without perf events, so that it is the same on a machine that has counters."""
    OpScope(sonde, "denied").run(program)
    return OpScope(sonde, "user")


@pytest.fixture(scope="module")
def threaded(new_sonde, build):
    return on_cpu_time(new_sonde(), build("uneven.c"))


@pytest.fixture(scope="module")
def serial(new_sonde, build):
    return on_cpu_time(new_sonde(), build("nests.c"))


@pytest.mark.parametrize("user", ["root", "user", "denied"])
def test_a_count_is_100_microseconds_of_the_programs_own_clock(sonde, build, user):
    op = OpScope(sonde, user)
    done = op.run(build("threads.c"), "work")
    assert re.fullmatch(r"truth work \S+\n", done.stdout)
    has_cycles = json.loads(op.call(sonde.path, "events", "cycles", "--format=json").stdout)
    assert ("falls back to CPU time" in done.stderr) != has_cycles["rows"][0]["available"]
    page = op.page("-p", 0)
    assert page.facts["Event"].startswith(CLOCK)
    (work,) = [row for row in page.rows if row["Routine"] == "work"]
    run = sonde.open("threads.1.sonde", done)
    assert work["Count"] * 100e-6 == run.about(run.truth["work"], rel=0.12)


@computing
def test_each_column_is_a_thread_of_the_report(threaded):
    threads, columns = threaded.report("threads"), threaded.page("--totals", "--percent").rows
    assert [row["Count"] for row in columns] == as_counts(threads) and len(threads) == 6
    assert sum(row["Percent"] for row in columns) == pytest.approx(100, abs=0.3)
    for number, thread in enumerate(threads):
        page = threaded.page("-p", number, "--percent")
        assert page.facts == {
            "Column": str(number),
            "Program": "uneven",
            "Host": thread["host"],
            "Processor": str(thread["process"]),
            "Thread": str(thread["thread"]),
            "Event": f"{CLOCK} (as CPU time)",
            "Bucket size": "100 us",
        }
        only = [f"--{kind}={thread[kind]}" for kind in ("process", "thread")]
        rows = [row for row in threaded.report("functions", *only) if row["cpu.self"]]
        check_routines(page, rows)
        shares = [100, *(100 * row["cpu.self"] / thread["cpu.self"] for row in rows)]
        assert [row["Percent"] for row in page.rows] == pytest.approx(shares, abs=0.051)


@computing
def test_statistics_across_threads(threaded):
    page, rows = threaded.page("--stats"), threaded.report("functions", "--stats")
    assert page.facts["Across"] == "6 threads"
    check_routines(page, rows)
    check_statistics(page, rows)
    check_total(page, [row["Count"] for row in threaded.columns()])


@computing
def test_one_column_or_all(threaded):
    assert threaded.page("--totals", "-c", 4).rows == threaded.columns()[4:5]
    each = [threaded.ui("-p", number, "-b").stdout for number in range(6)]
    assert threaded.ui("-c", 4, "-b").stdout == each[4]
    assert threaded.ui("-b").stdout == "\n".join(each)


@computing
def test_norank_labels_by_host_and_pid(threaded):
    labels = [(row["host"], f"PID {row['pid']}") for row in threaded.report("threads")]
    rows = threaded.page("--totals", "-Q", "norank").rows
    assert [(row["Host"], row["Processor"]) for row in rows] == labels
    assert threaded.page("-Qnorank", "-p5").facts["Processor"] == labels[5][1]


@computing
@pytest.mark.parametrize("kind", [None, "relaxed", "strict", "stricter"])
def test_blocks_are_those_of_the_report(threaded, kind):
    shown = threaded.page("-p", 2, "-b", *(["-B", kind] if kind else [])).under("shared")
    only = ["--function=shared", "--process=0", "--thread=2", f"--blocks={kind or 'relaxed'}"]
    rows = threaded.report("blocks", *only)
    assert [(row["Address"], int(row["Routine"].split()[2])) for row in shown] == [
        (row["address"], row["instructions"]) for row in rows
    ]
    assert [row["Count"] for row in shown] == as_counts(rows)


@computing
def test_instructions_stand_under_their_blocks(serial):
    rows = serial.report("asm", "--function=vectorized")
    alone = serial.page("-p", 0, "-i").under("vectorized")
    assert [(row["Address"], row["Routine"].strip()) for row in alone] == [
        (row["address"], row["text"]) for row in rows
    ]
    assert [row["Count"] for row in alone] == as_counts(rows)
    both = serial.page("-p", 0, "-b", "-i").under("vectorized")
    blocks = [at for at, row in enumerate(both) if "block of" in row["Routine"]]
    assert len(blocks) == len(both) - len(alone) > 1
    assert all(both[at]["Address"] == both[at + 1]["Address"] for at in blocks)


@computing
@pytest.mark.parametrize("offset", ["1a0", "0x1A0", "-40"])
def test_an_offset_moves_one_routine_and_its_jumps(serial, offset):
    before, after = (serial.page("-p0", "-i", *more) for more in ([], [f"-odependent,{offset}"]))
    assert after.under("vectorized")[0] == before.under("vectorized")[0]
    pairs = list(zip(before.under("dependent"), after.under("dependent")))
    jumps = [pair for pair in pairs if re.fullmatch(r" *j\w+ 0x\w+", pair[0]["Routine"])]
    assert jumps and pairs[0][0]["Offset"] == "+0x0"
    for column, rows in ("Address", pairs), ("Offset", pairs), ("Routine", jumps):
        moves = {int(b[column].split()[-1], 16) - int(a[column].split()[-1], 16) for a, b in rows}
        assert moves == {int(offset, 16)}


@computing
def test_flopper_is_the_view_flops(threaded):
    run = threaded.sonde.open("uneven.1.sonde")
    assert threaded.ui("-f", "all of it.csv", "-Q", "flopper").stdout == ""
    for name in ("all of it.csv", "flopper.csv"):
        assert (threaded.sonde.directory / name).read_text() == run.text("flops", "--format=csv")
    one = threaded.ui("-f", "-", "-c", 4).stdout
    assert one == run.text("flops", "--format=csv", "--process=1", "--thread=1")
    assert next(csv.DictReader(one.splitlines()))["function"] == "shared"


@computing
@pytest.mark.parametrize(
    "options, place", [([], {}), (["-c", "4"], {"metric": "cpu", "process": "1", "thread": "1"})]
)
def test_the_viewer_opens_on_everything_or_a_column(threaded, options, place):
    browser = threaded.sonde.directory / "browser"
    opened = threaded.sonde.directory / f"opened{len(options)}"
    browser.write_text(f'#!/bin/sh\ncp "$1" {opened}.part && mv {opened}.part {opened}\n')
    browser.chmod(0o755)
    variables = [f"BROWSER={browser}", f"HOME={threaded.sonde.directory}"]
    viewer = start(threaded.sonde, "env", *variables, threaded.script, *options, user="user")
    try:
        address = viewer.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        assert dict(parse_qsl(address.partition("#")[2])) == place
        wait_for(opened.exists)
        assert address in opened.read_text()
    finally:
        viewer.send_signal(signal.SIGINT)
        errors = viewer.communicate(timeout=TIMEOUT)[1]
    assert viewer.returncode == 0, errors


@computing
def test_the_viewers_own_options_reach_it(threaded):
    assert "--port cannot be" in threaded.ui("--no-open", "--port", 70000, status=2).stderr


@computing
def test_colour_is_for_terminals_and_can_be_turned_off(serial):
    def on_terminal(*options):
        ours, theirs = pty.openpty()
        env = {"TERM": "xterm", "NO_COLOR": ""}
        serial.sonde.run("-p0", *options, program=serial.script, stdout=theirs, env=env)
        shown = os.read(ours, 1 << 16)
        os.close(ours)
        os.close(theirs)
        assert b"Count" in shown
        return shown

    assert b"\x1b[" in on_terminal() and b"\x1b" not in on_terminal("-Q", "nocolor")


@computing
@pytest.mark.parametrize(
    "words", ["-h 600", "-w800", "-W 2", "-W", "-D gnu", "-D", "-Q compact", "-Q grey", "-Q mips"]
)
def test_what_is_no_longer_needed_is_noted(serial, words):
    done = serial.ui(*words.split(), "-p", 0)
    assert done.stdout == serial.ui("-p", 0).stdout
    assert f"{words if 'Q' in words else words[:2]} is no longer needed" in done.stderr


@computing
@pytest.mark.parametrize(
    "words, told",
    [
        *((f"-{letter} x", f"-{letter} is not supported.*json.*sqlite") for letter in "SAU"),
        ("-p 0 -Uplug.so", "-U is not supported"),
        ("-Q itanium", "-Q itanium is not supported.*json.*sqlite"),
        ("-Q floper", "did you mean 'flopper'"),
        ("-z", "unknown option '-z'"),
        ("-p", "-p needs a value"),
        ("-p one", "-p .*'one'"),
        ("-p 1", "no column 1.*--totals"),
        ("-c 1", "no column 1"),
        ("-p 0 -c 1", "name one column"),
        ("-p 0 -B loose", "relaxed, strict"),
        ("-p 0 -o dependent", "NAME,HEXOFFSET"),
        ("-p 0 -o dependent,xyz", "NAME,HEXOFFSET"),
        ("-p 0 -o dependant,10", "did you mean 'dependent'"),
        ("-p 0 -l nowhere", "no directory"),
        ("-p 0 --no-open", "is for the viewer"),
        ("--across ranks", "no ranks"),
    ],
)
def test_a_wrong_call_is_refused_by_name(serial, words, told):
    done = serial.ui(*words.split(), status=2)
    assert done.stdout == "" and re.fullmatch(f"sonde: .*{told}.*\n", done.stderr)


@computing
def test_version_and_help(serial):
    version = serial.sonde.run("--version").stdout
    assert serial.ui("-v").stdout == serial.call(serial.bin / "op_scope", "-v").stdout == version
    assert serial.sonde.run("-v", program=BUILD / "bin/op_scope").stdout == version
    assert "--stats" in serial.ui("-h").stdout
    for name in COMMANDS:
        shown = serial.call(serial.bin / name, "--help").stdout
        assert shown.startswith(f"Usage: {name} ")
        assert shown == serial.sonde.run("help", name).stdout
        assert os.readlink(serial.bin / name) == os.readlink(BUILD / "bin" / name) == "sonde"


@computing
@pytest.mark.parametrize("user", ["user", "denied"])
@pytest.mark.parametrize("name, kinds", [("", ["preset"]), ("native_", ["native", "software"])])
def test_the_listers_are_sonde_events(sonde, name, kinds, user):
    op = OpScope(sonde, user)
    for ours, theirs in ([], ["--all", *kinds]), (["-a"], kinds), (["-e", "faults"], ["faults"]):
        listed = op.call(op.bin / f"op_scope_papi_{name}avail", *ours, "--format=csv").stdout
        assert listed == op.call(sonde.path, "events", *theirs, "--format=csv").stdout
    everything = op.call(op.bin / f"op_scope_papi_{name}avail").stdout
    assert ("page-faults" if name else "PAPI_TOT_CYC") in everything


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
