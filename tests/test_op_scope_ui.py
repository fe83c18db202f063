"""op_scope's pages give the numbers of `sonde report`."""
import csv
import json
import os
import pty
import re
import signal
from urllib.parse import parse_qsl

import pytest

from harness import BUILD, TIMEOUT
from op_scope import OpScope, as_counts, check_routines, check_statistics, check_total
from running import start, wait_for

computing = pytest.mark.computing

CLOCK = "CPU_CLK_UNHALTED"
COMMANDS = ["op_scope", "op_scope_runner", "op_scope_papi_avail", "op_scope_papi_native_avail"]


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
