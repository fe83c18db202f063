"""The views, filters and exports of OpenMP's constructs and of POSIX locks."""
import re
import subprocess
from collections import Counter

import pytest

from harness import BUILD, MECHANISMS, need
from openmp import compiled, each_runtime, line_of, record, rows_of, total


@pytest.fixture(scope="module", params=["gcc", "clang"])
def traced(new_sonde, request):
    options = {"runtime": request.param, "flags": ["-latomic"], "options": ["--trace"]}
    run = record(new_sonde(), "omp_constructs.c", "all", team="passive", **options)
    run.program = compiled(run.sonde.build, "omp_constructs.c", request.param, "-latomic")
    return run


@pytest.fixture(scope="module")
def waits(new_sonde):
    return record(new_sonde(), "omp_sync.c", "waits")


def exported(run, layout, *options):
    done = run.sonde.run("export", "--format", layout, "-o", "-", *options, run.name)
    assert done.returncode == 0, done.stderr
    return [line.split(" ") for line in done.stdout.splitlines()]


def test_threads_split_each_row(waits):
    rows = rows_of(waits, "barrier", "", "--by", "thread")
    assert {row["thread"]: row["count"] for row in rows} == {0: 200, 1: 200}
    assert sum(row["wait"] for row in rows) == pytest.approx(total(waits, "wait", "barrier"))
    (second,) = rows_of(waits, "barrier", "", "--thread", "1")
    assert second["wait"] == next(row["wait"] for row in rows if row["thread"] == 1)
    opened = rows_of(waits, "parallel", "tail_called", "--by", "thread")
    assert {row["thread"]: row["count"] for row in opened} == {0: 10, 1: 0}


def test_slices_of_time_add_up(waits):
    middle = waits.summary["wall"] / 3
    early, late = (("--time", span) for span in (f"0:{middle}", f"{middle}:"))
    for column in ("count", "wait"):
        parts = [total(waits, column, "barrier", "", *span) for span in (early, late)]
        assert sum(parts) == pytest.approx(total(waits, column, "barrier"), rel=0.01)
    assert not rows_of(waits, "critical", "tail_called", *early)
    assert "estimates" in str(waits.table("omp", *early)["warnings"])


def test_patterns_choose_sites(waits):
    def functions(*options):
        return {row["function"].partition(" ")[0] for row in waits.rows("omp", *options)}

    assert functions("--focus", "contention") == {"contention"}
    assert functions("--ignore", "contention") == {"imbalance", "tail_called"}


def test_runs_are_summed_and_compared(waits):
    assert total(waits, "count", "barrier", "", waits.name) == 800
    (row,) = rows_of(waits, "barrier", "", "--baseline", waits.name)
    assert row["count"] == 400 and row["cpu.total.delta"] == 0
    facts = waits.rows("efficiency", "--baseline", waits.name)
    assert {row["value.delta"] for row in facts} == {0}


@each_runtime
def test_pauses_and_marks_have_exact_counts(sonde, runtime):
    run = record(sonde, "omp_hazards.c", "phases", runtime=runtime, team="passive")
    assert total(run, "count", "barrier") == 2 * (10 + 30 + 5)
    assert total(run, "count", "barrier", "", "--mark", "second") == 2 * 30


def test_the_trace_has_what_was_counted(traced):
    events = traced.rows("trace")
    calls = Counter(row["construct"] for row in events if row["part"] == "call")
    for name in ("parallel", "barrier", "critical", "lock", "single", "task", "taskwait"):
        assert calls[name] == total(traced, "count", name), name
    times = [row["time"] for row in events]
    assert times == sorted(times) and 0 < times[0] < times[-1] < traced.summary["wall"]
    bodies = [row for row in events if (row["construct"], row["part"]) == ("parallel", "body")]
    spent = sum(row["duration"] for row in bodies)
    assert spent == pytest.approx(total(traced, "exec", "parallel"), rel=0.02)


def test_pgomp_trace(traced):
    rows = exported(traced, "pgomp-trace")
    assert all(re.fullmatch(r"\w+ 0x[0-9a-f]+ [01]( \d+\.\d{9}){2}", " ".join(row)) for row in rows)
    names = Counter(row[0] for row in rows)
    assert names["GOMP_parallel_start"] == names["GOMP_parallel_end"] == 7
    assert names["omp_set_lock"] == 200 and names["omp_unset_lock"] == 201
    assert names["omp_init_lock"] == names["omp_destroy_lock"] == names["omp_test_lock"] == 1
    for end in ("start", "end"):
        assert names[f"GOMP_critical_{end}"] + names[f"GOMP_critical_name_{end}"] == 400
    # The barrier lets nobody go before both have come.
    first, second = (map(float, row[3:]) for row in rows if row[0] == "GOMP_barrier")
    entered, left = zip(first, second)
    assert max(entered) <= min(left) + 1e-6
    assert {row[2] for row in exported(traced, "pgomp-trace", "--thread", "1")} == {"1"}


def test_pgomp_aggregate(traced, waits):
    def line_at(address):
        command = [need("llvm-addr2line"), "-e", traced.program, hex(int(address, 16) - 1)]
        return int(re.search(r":(\d+)", subprocess.check_output(command, text=True))[1])

    rows = [row for row in exported(traced, "pgomp-aggregate") if row[0] == "omp_set_lock"]
    assert [(row[3], row[6]) for row in rows] == [("0", "100"), ("1", "100")]
    opening = line_of("omp_constructs.c", "/* lock 100T */")
    assert [line_at(address) for address in rows[0][1:3]] == [opening, opening + 3]
    rows = [row for row in exported(waits, "pgomp-aggregate") if row[0] == "GOMP_barrier"]
    assert {row[1] for row in rows} == {row[2] for row in rows}
    assert sum(float(row[4]) for row in rows) == pytest.approx(total(waits, "wait", "barrier"))


@pytest.mark.parametrize(
    "command, status, remedy",
    [
        ("export --format pgomp-trace", 1, "record with --trace"),
        ("export --format pgomp-aggregate run1.sonde run1.sonde", 2, "--process"),
        ("report trace", 0, "record with --trace"),
        ("report locks", 0, "record with --locks"),
        ("report trace --stats", 2, "means nothing"),
        ("report efficiency --thread 1", 2, "whole teams"),
        ("report efficiency --by thread", 2, "means nothing"),
        ("record --locks --sampler external true", 2, "agent"),
        ("record --trace --pid 1", 2, "agent"),
    ],
)
def test_what_cannot_be_done_names_the_remedy(waits, command, status, remedy):
    done = waits.sonde.run(*command.split())
    assert done.returncode == status and remedy in done.stderr, done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "report omp --by thread --stats",
        "report omp --time 0:0.01 --focus loops",
        "report efficiency",
        "report trace",
        "report tree --metric idle",
        "report source",
        "export --format pgomp-trace",
        "export --format pgomp-aggregate",
    ],
)
def test_under_the_sanitizers(traced, command):
    plain = traced.sonde.run(*command.split())
    checked = traced.sonde.run(*command.split(), program=BUILD / "bin" / "sonde-sanitized")
    assert (checked.stdout, checked.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.parametrize("setup", [MECHANISMS[0], MECHANISMS[-1]])
def test_posix_locks(sonde, build, setup):
    sonde.report_options = []
    run = sonde.record(build("posix_locks.cpp"), options=["--locks"], setup=setup)
    rows = {row["call"]: row for row in run.rows("locks") if row["function"] == "take_turns"}
    assert rows["pthread_mutex_lock"]["line"] == line_of("posix_locks.cpp", "the standard mutex")
    for call, seconds in run.truth.items():
        row = rows.get(call, {"wait": 0, "count": 51})  # one side may never have had to wait
        assert row["wait"] == pytest.approx(seconds, rel=0.05, abs=0.01), call
        assert row["count"] == (51 if "rwlock" in call else 102)
    assert len(rows) >= 3 and "never_contended" not in str(run.rows("locks"))
    split = [row for row in run.rows("locks", "--by", "thread") if "barrier" in row["call"]]
    assert sorted((row["thread"], row["count"]) for row in split) == [(0, 52), (1, 50)]
    assert "idle" not in run.summary


@pytest.mark.parametrize(
    "source, arguments", [("own_malloc.c", ["allocates"]), ("processes.c", ["work"])], ids=str
)
def test_locks_harm_no_program(sonde, build, source, arguments):
    command = ["sh", "-c", '"$@"; exit $?', "sh", build(source), *arguments]
    run = sonde.record(*command, options=["--locks", "-q"], rate=5000)
    assert run.done.stderr == "" and run.total("work") == run.about(run.truth["work"], 0.2)
