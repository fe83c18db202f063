"""One experiment and one summary for each job, however it starts and ends."""
import os
import re
import shlex
import signal
import socket
import subprocess
import time

import pytest

from harness import TIMEOUT
from mpi import LIBRARIES, WAYS, Mpi, by_call, by_pair, links, told


@pytest.fixture(params=LIBRARIES)
def mpi(request, sonde):
    return Mpi(sonde, request.param)


@pytest.fixture
def mpich(sonde):
    """The one that starts faster, for what does not depend on the library."""
    return Mpi(sonde, "mpich")


def ranks_of(run):
    return sorted(row["rank"] for row in run.rows("ranks"))


def experiments(sonde):
    return sorted(path.name for path in sonde.directory.iterdir() if "sonde" in path.name)


@pytest.mark.parametrize("way", WAYS)
def test_it_is_named_after_the_application_and_has_only_that(mpi, way):
    sonde, program = mpi.sonde, mpi.build("mpi_points.c")
    for number in (1, 2):
        command = [sonde.path, "record", *mpi.launch(3, program)]
        done = mpi.run(*command if way == "outside" else mpi.launch(3, *command[:2], program))
        assert done.returncode == 0, done.stderr
        assert done.stderr.count(f"mpi_points.{number}.sonde") == 1, done.stderr
    assert experiments(sonde) == ["mpi_points.1.sonde", "mpi_points.2.sonde"]
    run = sonde.open("mpi_points.2.sonde", done)
    assert (run.summary["ranks"], run.summary["finished"]) == (3, True)
    assert [row["name"] for row in run.rows("processes")] == ["mpi_points"] * 3
    assert by_call(run, "count") == told(run, "count")


@pytest.mark.parametrize("way", WAYS)
def test_two_hosts(mpi, way):
    run = mpi.on_two_hosts().record(mpi.build("mpi_points.c"), way=way)
    assert {row["rank"]: row["host"] for row in run.rows("ranks")} == {0: "alpha", 1: "beta"}
    assert run.summary["processes"] == 2
    assert by_call(run, "count") == told(run, "count")
    assert by_pair(run, "bytes") == told(run, "volume")
    assert experiments(mpi.sonde) == [run.name]
    assert run.done.stderr.count(run.name) == 1, run.done.stderr


def test_ranks_of_gprofngs_collect_share_an_experiment(mpi):
    done = mpi.run(*mpi.launch(2, mpi.sonde.path, "collect", "app", mpi.build("mpi_points.c")))
    assert done.returncode == 0, done.stderr
    assert [path.name for path in mpi.sonde.directory.glob("*.er")] == ["test.1.er"]
    assert mpi.sonde.open("test.1.er").summary["ranks"] == 2


def test_a_second_job_is_refused_or_replaces_the_first(mpi):
    run = mpi.record(mpi.build("mpi_points.c"), way="inside")
    before = {path: path.read_bytes() for path in run.path.glob("data/*")}
    again = [mpi.sonde.path, "record", "-o", run.name, mpi.build("mpi_points.c")]
    done = mpi.run(*mpi.launch(2, *again))
    assert done.returncode and "-O" in done.stderr and done.stdout.count("truth") == 0
    assert {path: path.read_bytes() for path in run.path.glob("data/*")} == before
    again[2] = "-O"
    done = mpi.run(*mpi.launch(3, *again))
    replaced = mpi.sonde.open(run.name, done)
    assert by_call(replaced, "count") == told(replaced, "count")
    assert experiments(mpi.sonde) == [run.name]


def test_two_jobs_of_one_script_at_once(mpi):
    late, ring = mpi.build("mpi_late.c"), mpi.build("mpi_points.c")
    slow = mpi.launch(1, late, "bounce", "5", ":", "-np", "1", "sh", "-c")
    slow.append(f"until [ -e over ]; do sleep 0.05; done; exec {late} bounce 5")
    script = (
        f"{shlex.join(map(str, slow))} & {shlex.join(map(str, mpi.launch(2, ring)))}; >over; wait"
    )
    done = mpi.run(mpi.sonde.path, "record", "--trace", "-o", "both", "sh", "-c", script)
    run = mpi.sonde.open("both", done)
    assert len(links(run)) == 10 + sum(told(run, "messages").values())


def test_a_later_job_with_the_same_port_does_not_join(mpich):
    program = mpich.build("mpi_points.c")
    recorded = [mpich.sonde.path, "record", program]
    with socket.create_server(("127.0.0.1", 0)) as free:
        mpich.env["MPIEXEC_PORT_RANGE"] = "{0}:{0}".format(free.getsockname()[1])
    for command in ([*recorded, ":", "-np", "1", program], [program, ":", "-np", "1", *recorded]):
        assert mpich.run(*mpich.launch(1, *command)).returncode == 0
    assert [ranks_of(mpich.sonde.open(name)) for name in experiments(mpich.sonde)] == [[0], [1]]


SCHEDULERS = {
    "slurm": "SLURM_PROCID={rank} SLURM_NTASKS=12 SLURM_JOB_ID=81 SLURM_STEP_ID={job}",
    "pmix": "PMIX_RANK={rank} PMIX_NAMESPACE=job{job}",
}


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_the_ranks_of_two_jobs_race(sonde, scheduler):
    script = "".join(
        f"{SCHEDULERS[scheduler].format(rank=rank, job=job)} {sonde.path} record sleep 0.{job} &\n"
        for rank in range(12)
        for job in (1, 2)
    )
    done = sonde.run("-c", script + "wait", program="sh")
    assert experiments(sonde) == ["sleep.1.sonde", "sleep.2.sonde"]
    commands = set()
    for name in experiments(sonde):
        assert ranks_of(sonde.open(name)) == list(range(12))
        assert done.stderr.count(name) == 1, done.stderr
        commands.add(sonde.open(name).summary["command"])
    assert commands == {"sleep 0.1", "sleep 0.2"}


def test_with_no_launcher(mpi):
    done = mpi.run(mpi.sonde.path, "record", "-o", "one", mpi.build("mpi_hazards.c"), "plain")
    run = mpi.sonde.open("one", done)
    assert (ranks_of(run), run.summary["processes"]) == ([0], 1)
    assert by_call(run, "count")["MPI_Barrier"] == 10


@pytest.mark.parametrize("mode, status", [("unfinalised", None), ("with_children", 0)])
def test_ranks_that_do_not_finalise_or_have_children(mpi, mode, status):
    run = mpi.record(mpi.build("mpi_hazards.c"), mode, status=status, options=["--trace"])
    assert (run.summary["ranks"], ranks_of(run)) == (2, [0, 1])
    assert by_call(run, "count")["MPI_Barrier"] == 20


@pytest.mark.parametrize("way", WAYS)
def test_an_abort(mpi, way):
    run = mpi.record(mpi.build("mpi_hazards.c"), "aborts", way=way, status=7, options=["--trace"])
    assert by_call(run, "count") == {
        "MPI_Init": 2,
        "MPI_Barrier": 20,
        "MPI_Recv": 1,
        "MPI_Abort": 1,
    }
    assert run.total("work") == run.about(run.truth["work"], rel=0.15)
    assert by_call(run, "time")["MPI_Recv"] > 0.1
    assert "without all ranks" not in " ".join(run.table("waits")["warnings"])


def test_a_job_that_is_told_to_end_and_then_killed(mpi):
    command = mpi.launch(2, mpi.build("mpi_hazards.c"), "hangs")
    with subprocess.Popen(
        [mpi.sonde.path, "record", "--trace", "-o", "killed", *command],
        cwd=mpi.sonde.directory,
        env={**os.environ, **mpi.env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    ) as recorder:
        lines = (line.split() for line in recorder.stdout)
        pids = (int(words[1]) for words in lines if words[:1] == ["pid"])
        ranks = [os.pidfd_open(next(pids)) for _ in range(2)]
        for number in (signal.SIGTERM, signal.SIGKILL):
            time.sleep(0.3)
            for rank in reversed(ranks):
                try:
                    signal.pidfd_send_signal(rank, number)
                except ProcessLookupError:  # the launcher was quicker
                    assert number == signal.SIGKILL
        assert recorder.wait(TIMEOUT) != 0
    for rank in ranks:
        os.close(rank)
    run = mpi.sonde.open("killed")
    assert by_call(run, "count") == {"MPI_Init": 2, "MPI_Barrier": 20, "MPI_Recv": 2}
    assert by_call(run, "time")["MPI_Recv"] > 0.6
    assert run.rows("waits")


def test_only_some_ranks_run_under_sonde(mpi):
    program = mpi.build("mpi_points.c")
    recorded = [mpi.sonde.path, "record", "--trace", "-o", "some", program]
    done = mpi.run(*mpi.launch(2, *recorded, ":", "-np", "1", program))
    assert done.returncode == 0, done.stderr
    run = mpi.sonde.open("some", done)
    assert (ranks_of(run), run.summary["missing_ranks"]) == ([0, 1], 1)
    warnings = "\n".join(run.table("waits")["warnings"])
    assert "1 of 3 ranks is missing (2)" in warnings
    each = int(told(run, "messages")["0:1"])
    assert f"{each} sends without a receive, {each} receives without a send" in warnings


@pytest.mark.parametrize("way", WAYS)
def test_only_ranks(mpich, way):
    options = ["--only-ranks", "0,2", "--sync-clocks"]
    run = mpich.record(mpich.build("mpi_points.c"), ranks=3, way=way, options=options)
    assert ranks_of(run) == [0, 2]
    assert "missing" not in run.warnings
    for view in ("waits", "efficiency"):
        assert "--only-ranks left ranks out" in " ".join(run.table(view)["warnings"])
    assert by_pair(run, "count").keys() == {"0:0", "0:1", "2:2", "2:0"}


@pytest.mark.parametrize("way", WAYS)
def test_files_are_staged_on_another_file_system(mpich, way):
    stage = f"/dev/shm/{mpich.sonde.directory.name}"
    shown = f"ls {stage}/*/data >seen.$PMI_RANK; exec {mpich.build('mpi_points.c')}"
    run = mpich.record("sh", "-c", shown, way=way, options=["--trace", "--stage", stage])
    assert ".chunks" in (mpich.sonde.directory / "seen.1").read_text()
    os.rmdir(stage)  # nothing is left
    assert by_call(run, "count") == told(run, "count")
    assert "unmatched" not in " ".join(run.table("waits")["warnings"])


def test_what_a_killed_rank_left_in_the_stage_is_copied_by_hand(sonde):
    killed = "while [ $((i += 1)) -lt 50000 ]; do :; done; kill -9 $PPID $$"
    sonde.run("record", "--stage", "local", "-o", "run", "sh", "-c", killed, env={"PMI_RANK": "0"})
    done = sonde.run("report", "run")
    assert done.returncode == 1 and "local/sonde-*/data" in done.stderr
    for file in sonde.directory.glob("local/sonde-*/data/*"):
        file.rename(sonde.directory / "run" / "data" / file.name)
    assert ranks_of(sonde.open("run")) == [0]


def test_wrappers_do_not_name_the_experiment(mpich):
    wrapper = mpich.sonde.directory / "wrap.sh"
    wrapper.write_text('#!/bin/sh\nexec "$@"\n')
    wrapper.chmod(0o755)
    command = mpich.launch(1, "env", "A=1", "nice", "-n", "1", "./wrap.sh", "true")
    assert mpich.run(mpich.sonde.path, "record", "timeout", "100", *command).returncode == 0
    assert experiments(mpich.sonde) == ["true.1.sonde"]


def test_an_unknown_mpi_and_its_adapter(mpich):
    sonde = mpich.sonde
    known = subprocess.check_output(["gcc", "-print-file-name=libmpich.so.12"], text=True).strip()
    with open(known, "rb") as library:
        content = library.read()
    for mark in (b"libmpich.so.12\0", b"MPIR_Dup_fn\0"):
        content = content.replace(mark, mark.replace(b"mpich", b"other").replace(b"Dup", b"Dop"))
    (sonde.directory / "libother.so.12").write_bytes(content)
    (sonde.directory / "mpicc").write_text(
        f'#!/bin/sh\nexec mpicc.mpich "$@" -Wl,--as-needed {sonde.directory}/libother.so.12\n'
    )
    (sonde.directory / "mpicc").chmod(0o755)
    mpich.env["LD_LIBRARY_PATH"] = str(sonde.directory)
    program = sonde.build("mpi_points.c", compiler=str(sonde.directory / "mpicc"))
    run = mpich.record(program)
    assert (ranks_of(run), run.rows("mpi")) == ([0, 1], [])
    recipe = re.search(r'does not know.* by "(.*)"', run.warnings)[1]
    subprocess.run(["./mpicc", *shlex.split(recipe)[1:]], cwd=sonde.directory, check=True)
    run = mpich.record(program, options=["--mpi-adapter", "adapter.so"])
    assert by_call(run, "count") == told(run, "count")
    assert by_pair(run, "bytes") == told(run, "volume")
    subprocess.run(["mpicc.openmpi", *shlex.split(recipe)[1:]], cwd=sonde.directory, check=True)
    run = mpich.record(program, options=["--mpi-adapter", "adapter.so"])
    assert "could not use the file of --mpi-adapter" in run.warnings
    run = mpich.record(mpich.build("mpi_points.c"), options=["--mpi-adapter", "adapter.so"])
    assert by_call(run, "count") == told(run, "count")
