"""Ranks in every view, the exports, and traces that are damaged."""
import json
import random
import re
import shutil
import statistics
import subprocess
from collections import Counter

import pytest

from format_reader import Body, DataFile, read_trace
from format_writer import EVENTS, SUMS, alter_chunks
from harness import BUILD, need
from mpi import Mpi, by_call, chrome_events, export, facts, links, told

SANITIZED = BUILD / "bin" / "sonde-sanitized"
STRICT = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}
VIEWS = """summary functions modules tree callers lines threads processes ranks loops blocks source
    asm flops omp locks mpi messages waits clocks efficiency marks trace""".split()


@pytest.fixture(scope="module")
def hybrid(new_sonde):
    mpi = Mpi(new_sonde(), "mpich")
    mpi.env["OMP_WAIT_POLICY"] = "passive"
    program = mpi.build("mpi_hybrid.c", "-fopenmp")
    return mpi.record(shutil.copy(program, mpi.sonde.directory / 'a "b" %c'), options=["--trace"])


@pytest.fixture(scope="module")
def ring(new_sonde):
    mpi = Mpi(new_sonde(), "openmpi")
    options = ["--trace", "--buffer-size", "4K"]
    return mpi.record(mpi.build("mpi_points.c"), ranks=3, options=options)


@pytest.fixture(scope="module")
def groups(new_sonde):
    mpi = Mpi(new_sonde(), "openmpi")
    return mpi.record(mpi.build("mpi_groups.c"), ranks=4, options=["--trace"])


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_takes_ranks(hybrid, view):
    def table(*options):
        arguments = "report", view, *options, "--format", "json", hybrid.name
        done = hybrid.sonde.run(*arguments, program=SANITIZED, env=STRICT)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    split = table("--by", "rank", "--stats")
    assert "rank" in split["columns"]
    if view not in ("locks", "marks"):
        assert {row["rank"] for row in split["rows"]} >= {0}
    assert {row["rank"] for row in table("--by", "rank", "--rank", "1")["rows"]} <= {1}


def test_the_ranks_add_up(hybrid):
    def relax(*options):
        rows = hybrid.rows("functions", *options)
        return [row for row in rows if row["function"] == "relax"]

    each = [relax("--rank", str(rank))[0]["cpu.total"] for rank in (0, 1)]
    assert each == [hybrid.about_scattered(0.24, rel=0.1), hybrid.about_scattered(0.48, rel=0.1)]
    assert {row["rank"]: row["cpu.total"] for row in relax("--by", "rank")} == dict(enumerate(each))
    (row,) = relax("--stats")
    found = [row[f"cpu.total{suffix}"] for suffix in ("", ".min", ".mean", ".max", ".stddev")]
    wanted = [f(each) for f in (sum, min, statistics.mean, max, statistics.pstdev)]
    assert found == pytest.approx(wanted)


def test_calls_across_ranks(ring):
    rows = [row for row in ring.rows("mpi", "--by", "rank") if row["call"] == "MPI_Ssend"]
    assert sorted((row["rank"], row["count"], row["bytes"]) for row in rows) == [
        (rank, 1, 12) for rank in range(3)
    ]
    (whole,) = (row for row in ring.rows("mpi", "--stats") if row["call"] == "MPI_Ssend")
    assert (whole["count.min"], whole["time.max"]) == (1, max(row["time"] for row in rows))
    assert {row["from"] for row in ring.rows("messages", "--rank", "2")} == {2}
    assert facts(ring, "summary", "--rank", "0,2")["ranks"] == 2
    assert "0-2" in " ".join(ring.table("functions", "--rank", "7")["warnings"])


def test_a_trace_by_the_page(ring):
    counts, sent = Counter(), 0
    for file in map(DataFile, ring.path.glob("data/*")):
        names = {site["site"] - 16384: site["call"].decode() for site in file.records["site"]}
        counts.update(names[site] for site, _, _ in file.calls)
        sent += sum(item[4] for _, _, items in file.calls for item in items if item[0] == 1)
    assert counts == told(ring, "count")
    assert sent == sum(told(ring, "volume").values())


def print_otf2(run):
    anchor = export(run, "otf2")
    done = subprocess.run(
        [need("otf2-print"), "-Werror", "-A", anchor], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "INVALID" not in done.stdout
    return done.stdout


@pytest.mark.parametrize("recorded", ["ring", "groups"])
def test_every_message_is_in_every_export(request, recorded):
    run = request.getfixturevalue(recorded)
    messages = sum(told(run, "messages").values())
    assert len(links(run)) == messages
    printed = print_otf2(run)
    for event in ("SEND", "RECV"):
        lengths = re.findall(rf"^MPI_I?{event} .*Length: (\d+)", printed, re.M)
        assert (len(lengths), sum(map(int, lengths))) == (
            messages,
            sum(told(run, "volume").values()),
        )
    for event in ("ENTER", "LEAVE"):
        calls = Counter(re.findall(rf'^{event} .*Region: "(MPI_\w+)"', printed, re.M))
        assert calls == told(run, "count")
    phases = Counter(event["ph"] for event in chrome_events(run))
    assert phases["s"] == phases["f"] == messages


def test_exports_are_sorted_and_hold_openmp_and_samples(hybrid):
    paje = export(hybrid, "paje")
    dumped = subprocess.check_output([need("pj_dump"), paje], text=True)
    printed = print_otf2(hybrid)
    events = chrome_events(hybrid)
    for text in (dumped, printed, json.dumps(events)):
        assert "MPI_Sendrecv" in text and "omp parallel" in text and "relax" in text
    times = [event["ts"] for event in events if "ts" in event]
    assert times == sorted(times)
    assert {event["pid"] for event in chrome_events(hybrid, "--rank", "1")} < {
        event["pid"] for event in events
    }


def damaged_copy(run, name):
    copy = shutil.copytree(run.path, run.path.with_name(name))
    worlds = {file: DataFile(file).records["world"] for file in copy.glob("data/*")}
    return next(file for file, found in worlds.items() if found and found[0]["rank"] == 1)


def test_a_missing_rank(ring):
    damaged_copy(ring, "missing").unlink()
    run = ring.sonde.open("missing")
    warnings = "\n".join(run.table("waits")["warnings"])
    each = int(told(ring, "messages")["0:1"])
    assert "1 of 3 ranks is missing (1)" in warnings
    assert f"{each} sends without a receive, {each} receives without a send" in warnings
    assert len(links(run)) == each + 2


def test_a_torn_trace(ring):
    victim, seen = damaged_copy(ring, "torn"), Counter()

    def drop_one(stream, payload):
        # On a busy machine, a chunk may hold nothing but polls.
        is_full = stream == EVENTS and sum(len(call[2]) for call in read_trace(Body(payload))) > 50
        seen[is_full] += 1
        return None if is_full and seen[is_full] == 2 else payload

    alter_chunks(victim, drop_one)
    run = ring.sonde.open("torn")
    warnings = "\n".join(run.table("waits")["warnings"])
    assert "the trace of 1 rank is torn" in warnings
    matched = int(re.search(r"(\d+) messages were matched", warnings)[1])
    assert told(ring, "messages")["2:0"] < matched == len(links(run)) < len(links(ring))
    assert by_call(run, "count") == told(ring, "count")
    print_otf2(run)


def test_an_unreceived_message(sonde):
    mpi = Mpi(sonde, "openmpi")
    run = mpi.record(mpi.build("mpi_hazards.c"), "unreceived", options=["--trace"])
    assert "3 sends without a receive; 1 message was matched" in str(run.table("waits")["warnings"])
    assert len(links(run)) == 1


@pytest.mark.computing
@pytest.mark.parametrize("recorded", ["ring", "groups"])
def test_any_bytes_in_a_trace(request, recorded):
    run = request.getfixturevalue(recorded)
    victim, generator = damaged_copy(run, "scrambled"), random.Random(2)
    whole = victim.read_bytes()

    def scramble(stream, payload):
        payload = bytearray(payload)
        for _ in range(generator.randrange(8 if stream in (EVENTS, SUMS) else 2) if payload else 0):
            payload[generator.randrange(len(payload))] = generator.randrange(256)
        return bytes(payload)

    commands = [["report", view] for view in ("waits", "efficiency", "mpi")]
    commands += [["export", "--format", form] for form in ("paje", "chrome")]
    for attempt in range(30):
        victim.write_bytes(whole)
        alter_chunks(victim, scramble)
        command = commands[attempt % len(commands)]
        done = run.sonde.run(*command, "--no-inline", "scrambled", program=SANITIZED, env=STRICT)
        assert done.returncode == 0, done.stderr
