"""A summary gives the reports that the raw files give, however it was made, or is not used."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

from format_reader import DataFile
from harness import BUILD, TIMEOUT
from mpi import LIBRARIES, Mpi

pytestmark = pytest.mark.usefixtures("with_inlining")

SANITIZED = BUILD / "bin" / "sonde-sanitized"
REPORTS = """summary; summary --by rank; functions --stats; tree --stats; tree --bottom-up;
    modules --stats; lines; loops --stats; flops; callers --stats; asm; threads --stats; processes;
    ranks --stats; marks; mpi --stats; messages; omp --by thread; efficiency; clocks; groups;
    functions --by rank; functions --rank 1 --stats; summary --thread 1; threads --focus relax;
    summary --ignore MPI_; modules --focus relax --stats; functions --baseline copy --by process;
    functions --derive user=cpu-kernel --stats; threads --time 0.1:""".split(";")


def reports(sonde, commands=REPORTS, name="copy"):
    found = {}
    for command in commands:
        done = sonde.run("report", *command.split(), "--format", "json", name)
        assert done.returncode == 0, done.stderr
        found[command] = done.stdout
    return found


def analyze(sonde, *options, name="copy", **settings):
    done = sonde.run("analyze", *options, name, **settings)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.fixture(scope="module")
def varied(new_sonde):
    """Ranks, teams, blocked time, marks and short processes, with its reports from raw files."""
    mpi = Mpi(new_sonde(), "mpich")
    mpi.env["OMP_WAIT_POLICY"] = "passive"
    script = (
        f"for i in 1 2 3 4 5 6 7 8; do /bin/true; done; {mpi.build('mpi_hybrid.c', '-fopenmp')}"
    )
    run = mpi.record("sh", "-c", script, options=["--blocked"])
    shutil.copytree(run.path, mpi.sonde.directory / "copy")
    return run.path, reports(mpi.sonde)


@pytest.fixture
def copy(sonde, varied):
    return shutil.copytree(varied[0], sonde.directory / "copy")


FEW = REPORTS[:3]


def assert_as_raw(sonde, varied, commands=FEW):
    assert reports(sonde, commands) == {command: varied[1][command] for command in commands}


def is_used(sonde):
    return "already" in analyze(sonde)


@pytest.mark.computing
def test_every_report_is_the_same(sonde, varied, copy):
    assert "has a summary" in analyze(sonde, "-j", "5", program=SANITIZED)
    assert_as_raw(sonde, varied, REPORTS)
    sonde.path = SANITIZED
    assert_as_raw(sonde, varied, [command for command in REPORTS if "--focus" in command])
    assert is_used(sonde)


@pytest.mark.parametrize("library, ranks", zip(LIBRARIES, (3, 5)))
def test_under_a_launcher(sonde, varied, copy, library, ranks):
    mpi = Mpi(sonde, library)
    done = mpi.run(*mpi.launch(ranks, sonde.path, "analyze", "copy"))
    assert done.returncode == 0 and done.stderr.count("has a summary") == 1, done.stderr
    assert len(list(copy.glob("summary/*-[0-9]"))) == ranks
    assert_as_raw(sonde, varied, [*FEW, *(each for each in REPORTS if "rank" in each)])


def test_sonde_needs_no_mpi(sonde):
    assert "mpi" not in subprocess.check_output(["ldd", sonde.path], text=True)


@pytest.mark.computing
def test_it_moves_with_the_experiment(sonde, varied, copy):
    copy.rename(sonde.directory / "earlier")
    analyze(sonde, name="earlier")
    (sonde.directory / "earlier").rename(copy)
    assert is_used(sonde)
    assert_as_raw(sonde, varied)


@pytest.mark.computing
@pytest.mark.parametrize("how", ["cut", "gone", "altered in the same second"])
def test_a_damaged_rank_is_named_and_the_summary_is_stale(sonde, copy, how):
    (victim,) = (
        path
        for path in copy.glob("data/*")
        if [world["rank"] for world in DataFile(path).records["world"]] == [1]
    )
    victim.touch()
    written, content = victim.stat().st_mtime, victim.read_bytes()
    analyze(sonde)
    if how == "gone":
        victim.unlink()
    else:
        half = content[: len(content) // 2]
        victim.write_bytes(half if how == "cut" else half.ljust(len(content), b"\1"))
        os.utime(victim, (written, written))
    raw = reports(sonde, FEW)
    said = analyze(sonde)
    assert "has a summary" in said and ("part of rank 1" in said or how == "gone")
    assert reports(sonde, FEW) == raw


@pytest.mark.computing
@pytest.mark.parametrize("pattern", ["index", "*-0"])
def test_a_damaged_summary_gives_no_wrong_number(sonde, varied, copy, pattern):
    analyze(sonde)
    (victim,) = copy.glob(f"summary/{pattern}")
    content = bytearray(victim.read_bytes())
    content[len(content) // 2] ^= 1
    victim.write_bytes(content)
    done = sonde.run("report", "functions", "--by", "rank", "copy")
    assert pattern == "index" or (done.returncode, done.stdout) == (1, "")
    assert pattern == "index" or "damaged" in done.stderr
    assert_as_raw(sonde, varied)


@pytest.mark.computing
def test_no_room_or_no_permission(sonde, varied, copy):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = sonde.run("analyze", "copy", preexec_fn=limit)
    assert done.returncode == 1 and "cannot write the summary" in done.stderr
    assert [path.name for path in copy.glob("summary/*")] == ["lock"]
    shutil.rmtree(copy / "summary")
    copy.chmod(0o555)
    done = sonde.run("analyze", "copy", user="user")
    assert done.returncode == 1 and "Permission denied" in done.stderr
    assert_as_raw(sonde, varied)
    copy.chmod(0o755)


@pytest.fixture(scope="module")
def large(new_sonde, stacks_run):
    sonde = new_sonde()
    model = max(stacks_run.path.glob("data/*"), key=lambda path: path.stat().st_size)
    subprocess.run(
        [BUILD / "bin" / "generate", model, sonde.directory / "copy", "1100", "1000"], check=True
    )
    # A clock file makes a report read the raw files.
    (sonde.directory / "none").write_text("sonde clock samples 1\n")
    sonde.expected = sonde.open("copy").rows("functions", "--stats", "--clock-file", "none")
    assert not (sonde.directory / "copy" / "summary").exists()
    return sonde


def assert_right(large, **options):
    done = large.run(
        "report", "functions", "--stats", "--no-inline", "--format", "json", "copy", **options
    )
    assert json.loads(done.stdout)["rows"] == large.expected


@pytest.mark.computing
def test_a_report_makes_one_when_that_pays(large):
    shutil.rmtree(large.directory / "copy" / "summary", ignore_errors=True)
    (large.directory / "copy").chmod(0o555)
    (large.directory / "scratch").mkdir(mode=0o777)
    (large.directory / "scratch").chmod(0o777)
    assert_right(large, user="user", env={"TMPDIR": "scratch"})
    assert not list(large.directory.glob("scratch/*"))
    (large.directory / "copy").chmod(0o755)
    assert_right(large)
    assert is_used(large)
    odd, _ = large.open("copy").rows("groups")
    assert (odd["ranks"], odd["hosts"]) == ("384-511", "node0003")


@pytest.mark.computing
def test_rivals_and_sudden_deaths(large):
    def start():
        return subprocess.Popen([large.path, "analyze", "-q", "copy"], cwd=large.directory)

    for delay in (0.02, 0.05, 0.1, 0.2):
        shutil.rmtree(large.directory / "copy" / "summary", ignore_errors=True)
        victim = start()
        time.sleep(delay)
        victim.send_signal(signal.SIGKILL)
        victim.wait()
        assert [rival.wait(TIMEOUT) for rival in [start(), start()]] == [0, 0]
        assert len(list(large.directory.glob("copy/summary/*-0"))) == 1
        assert_right(large)
