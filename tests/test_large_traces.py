"""A trace is read as a stream, and with its index only in part; the answers stay the same."""

import os
import re
import resource
import shutil
import subprocess
import time

import pytest

from format_reader import DataFile
from harness import BUILD, need
from mpi import Mpi, chrome_events, facts, links

SANITIZED = BUILD / "bin" / "sonde-sanitized"


def age(run):
    """The contents of a file that has just been written are compared too."""
    for path in run.path.glob("data/**/*.chunks"):
        os.utime(path, (time.time() - 3600,) * 2)


def index(run, **options):
    done = run.sonde.run("analyze", "-q", run.name, **options)
    assert done.returncode == 0 and (run.path / "summary" / "trace").exists(), done.stderr


@pytest.fixture(scope="module")
def churn(new_sonde):
    mpi = Mpi(new_sonde(), "openmpi")
    run = mpi.record(mpi.build("mpi_churn.c"), "15000", "500", options=["--trace"])
    age(run)
    return run


@pytest.fixture(scope="module")
def model(new_sonde):
    mpi = Mpi(new_sonde(), "openmpi")
    return mpi.record(mpi.build("mpi_churn.c"), "3000", "0", options=["--trace"])


def table(run, *arguments):
    """Not one that has been seen before."""
    return run.sonde.open(run.name).table(*arguments)


def copy_of(sonde, run):
    shutil.copytree(run.path, sonde.directory / "copy")
    return sonde.open("copy")


def generate(sonde, model, *sizes):
    files = model.path.glob("data/*")
    (first,) = (p for p in files if [w["rank"] for w in DataFile(p).records["world"]] == [0])
    command = BUILD / "bin" / "generate", first, sonde.directory / "generated", *map(str, sizes)
    subprocess.run(command, check=True)
    run = sonde.open("generated")
    age(run)
    return run


def windows(run, *shares):
    """Each has a fiftieth of the messages."""
    times = sorted(link[2] for link in links(run))
    starts = (int(share * len(times)) for share in shares)
    return [("--time", f"{times[at]:.9f}:{times[at + len(times) // 50]:.9f}") for at in starts]


def answers(run, filters):
    return [(table(run, "waits", *each), chrome_events(run, *each)) for each in filters]


def assert_index_changes_nothing(run):
    def ask():
        whole = [table(run, view) for view in ("waits", "efficiency", "clocks")]
        return whole, answers(run, filters)

    filters = windows(run, 0, 0.4, 0.97)
    expected = ask()
    assert all(waits["rows"] for waits, _ in expected[1])
    index(run, program=SANITIZED)
    run.sonde.path = SANITIZED
    assert ask() == expected


@pytest.mark.computing
def test_windows_are_the_same_with_the_index(sonde, churn):
    assert_index_changes_nothing(copy_of(sonde, churn))


def test_on_two_hosts(sonde):
    mpi = Mpi(sonde, "openmpi").on_two_hosts()
    run = mpi.record(mpi.build("mpi_churn.c"), "5000", "500", options=["--trace"])
    assert_index_changes_nothing(run)


def spoil_events(run, start, end):
    """In that part of each file, and so that neither its size nor its time tells."""
    for path in run.path.glob("data/*"):
        content, status = bytearray(path.read_bytes()), path.stat()
        for header in re.finditer(rb"\x89SONDE\r\n\x01\x00\x03\x00", content):
            if start <= header.start() / len(content) < end:
                content[header.start() + 50] ^= 1
        path.write_bytes(content)
        os.utime(path, (status.st_mtime,) * 2)


@pytest.mark.computing
def test_a_window_needs_nothing_of_the_rest(sonde, churn):
    run = copy_of(sonde, churn)
    middle = windows(run, 0.55)
    expected = answers(run, middle)
    index(run)
    spoil_events(run, 0, 0.15)
    spoil_events(run, 0.8, 1)
    assert answers(run, middle) == expected
    assert any("torn" in warning for warning in table(run, "waits")["warnings"])


@pytest.mark.computing
@pytest.mark.parametrize("place", [0.2, 0.999], ids=["checkpoints", "directory"])
def test_a_damaged_index_changes_nothing(sonde, churn, place):
    run = copy_of(sonde, churn)
    filters = windows(run, 0.2, 0.5)
    expected = answers(run, filters)
    index(run)
    content = bytearray((run.path / "summary" / "trace").read_bytes())
    for at in range(0, int(place * len(content)), 100):
        content[at] ^= 1
    (run.path / "summary" / "trace").write_bytes(content)
    assert answers(run, filters) == expected


@pytest.mark.computing
def test_a_set_of_ranks_opens_no_other_file(sonde, model):
    run = generate(sonde, model, 8, 300, 10000)
    filters = [("--rank", "3-5"), ("--rank", "3-5", *windows(run, 0.6)[0])]
    expected = [links(run, *each) for each in filters]
    assert all(len({link[:2] for link in each}) == 2 for each in expected)
    index(run)
    assert [links(run, *each) for each in filters] == expected
    tracer = "-f", "-o", "calls", "-e", "trace=openat", sonde.path
    arguments = "export", "--format", "chrome", "-o", "few", *filters[0], run.name
    assert sonde.run(*tracer, *arguments, program=need("strace")).returncode == 0
    assert len(set(re.findall(r"[^/]*\.chunks", (sonde.directory / "calls").read_text()))) == 3


@pytest.mark.computing
def test_the_calls_of_many_ranks_come_through_a_summary(sonde, model):
    run = generate(sonde, model, 3000, 10)
    (sonde.directory / "none").write_text("sonde clock samples 1\n")  # makes it read the raw files
    raw = run.rows("mpi", "--by", "rank", "--clock-file", "none")
    assert len(raw) > 1 << 14, "the summary stores them in batches of that many"
    assert run.rows("mpi", "--by", "rank") == raw and (run.path / "summary" / "index").exists()


@pytest.mark.computing
def test_more_ranks_than_descriptors_and_more_pairs_than_are_kept(sonde):
    """The generator makes the ranks of its fourth host late."""
    mpi = Mpi(sonde, "openmpi")
    model = mpi.record(mpi.build("mpi_reductions.c"), options=["--trace"])
    run = generate(sonde, model, 1100, 1100, 2000)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    assert "unmatched" not in run.text("waits", preexec_fn=limit)
    whole = max(run.rows("waits"), key=lambda row: row["wait"])
    assert whole["pattern"] == "wait_at_nxn"
    assert 384 <= whole["cause_rank"] < 512 and whole["cause_function"]

    def own(table):
        place = whole["pattern"], whole["line"]
        return [row for row in table["rows"] if (row["pattern"], row["line"]) == place]

    split, few = run.table("waits", "--by", "rank"), run.table("waits", "--rank", "7")
    assert any("too many pairs" in warning for warning in split["warnings"])
    assert sum(row["wait"] for row in own(split)) == pytest.approx(whole["wait"], rel=1e-6)
    assert [row["wait"] for row in own(split) if row["rank"] == 7] == [own(few)[0]["wait"]]
    # The last of the late ranks comes just before each call ends.
    assert facts(run, "efficiency")["transfer"] == pytest.approx(1, abs=0.05)


@pytest.mark.computing
def test_samples_that_go_to_a_temporary_file(sonde, model):
    run = generate(sonde, model, 40, 40000)
    spilled, held = (
        sonde.run("report", "waits", "--format", "json", run.name, env={"TMPDIR": place}).stdout
        for place in (str(sonde.directory), "/nonexistent")
    )
    assert "cause_rank" in spilled and spilled == held
    assert not list(sonde.directory.glob("sonde-samples*"))
