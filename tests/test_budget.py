"""--max-size, and what a recording asks of a shared file system."""

import pytest

from format_reader import DataFile
from harness import need, own_mounts

RATE = 10000


@pytest.mark.parametrize("setup", ["root-sigtrap", "user-sigtrap", "user-perf", "root-external"])
def test_a_run_that_is_twenty_times_too_long(sonde, build, setup):
    budget = 16384  # a sample takes about 12 bytes
    options = ["--max-size", "16K"]
    run = sonde.record(build("phases.c"), "2.7", setup=setup, rate=RATE, options=options)
    assert max(path.stat().st_size for path in run.path.glob("data/*")) <= budget
    assert "--max-size" in run.warnings
    # Only the samples at a phase's two ends can go astray.
    heaviest = max(DataFile(path).heaviest for path in run.path.glob("data/*")) / 1e9
    assert heaviest < 0.25
    ours = run.total("<sonde>") + run.total("<unsampled>")
    for phase in ("early", "late"):
        assert run.total(phase) == pytest.approx(run.truth[phase], abs=2 * heaviest + ours / 2)
    assert run.total("late", "kernel.total") < 0.25 * run.truth["late"]


@pytest.mark.parametrize("setup", ["user-sigtrap", "root-external"])
def test_threads_shorter_than_the_lowered_period(sonde, build, setup):
    options = ["--max-size", "16K"]
    run = sonde.record(build("relay.c"), "500", "0.005", setup=setup, rate=RATE, options=options)
    assert max(path.stat().st_size for path in run.path.glob("data/*")) <= 16384 + 500 * 160
    heaviest = max(DataFile(path).heaviest for path in run.path.glob("data/*")) / 1e9
    assert 0.005 < heaviest < 0.1
    for phase, seconds in run.truth.items():
        assert run.total(phase) == pytest.approx(seconds, abs=0.15 * seconds + 2 * heaviest)


def test_a_run_that_fits_keeps_its_rate(sonde, build):
    run = sonde.record(build("phases.c"), "0.2", options=["--max-size", "1M"])
    assert "--max-size" not in run.warnings


@pytest.mark.parametrize("size", ["0", "100", "many"])
def test_a_bad_size(sonde, size):
    done = sonde.run("record", "--max-size", size, "true")
    assert done.returncode == 2 and "--max-size" in done.stderr


def test_no_directory_gets_all_ranks(sonde):
    ranks = [0, 255, 256, 511, 512, 65535]
    job = "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_NTASKS=65536"
    script = "".join(
        f"{job} SLURM_PROCID={rank} {sonde.path} record -q sleep 0.2 &\n" for rank in ranks
    )
    sonde.run("-c", script + "wait", program="sh")
    run = sonde.open("sleep.1.sonde")
    assert [row["rank"] for row in run.rows("ranks")] == ranks
    folders = {path.parent.name for path in run.path.glob("data/**/*.chunks")}
    assert folders == {"data", "256", "512", "65280"}
    assert {path.name for path in run.path.glob("job/*/joined/*")} == {"0", "1", "127"}


def on_unknown_file_system(sonde, *command):
    """Sonde treats ramfs as it does a network file system. The results are copied out of it."""
    unshare, *options = own_mounts()
    script = 'mkdir -p ram && mount -t ramfs none ram && cd ram && "$@" && cp -r * ..'
    return sonde.run(*options, "sh", "-c", script, "sh", sonde.path, *command, program=unshare)


@pytest.mark.parametrize("options", [[], ["--stage", "local"]], ids=["direct", "staged"])
def test_metadata_operations_do_not_grow_with_the_run(sonde, build, options):
    def count(seconds):
        name, log = f"run-{seconds}", sonde.directory / "calls"
        tracer = need("strace"), "-fqqy", "-o", log, "-e", "trace=%file,%stat,close,getdents64"
        rank = "env", "PMI_RANK=700", *tracer, "-e", "signal=none", build("phases.c"), seconds
        recorder = "record", "-o", name, "--keep", "none", "--sampler", "timer", *options
        done = on_unknown_file_system(sonde, *recorder, *rank)
        assert done.returncode == 0, done.stderr
        assert sonde.open(name).total("main") > 0
        calls = log.read_text().splitlines()
        assert not any("getdents" in line for line in calls)
        own = [line for line in calls if f"/{name}" in line and "execve" not in line]
        assert len(own) < 20
        return sum("/binaries" not in line for line in own)  # a sample may make it keep the vDSO

    assert 0 < count("0.2") == count("1.5")


@pytest.mark.parametrize("mode", ["closes_descriptors", "replaces_descriptors"])
def test_a_rank_may_take_the_held_descriptor(sonde, build, mode):
    rank = "env", "PMI_RANK=0", build("resources.c"), mode
    done = on_unknown_file_system(sonde, "record", "-o", "run", *rank)
    assert done.returncode == 0, done.stderr
    run = sonde.open("run", done)
    assert run.total("work") == run.about(run.truth["work"])


def test_a_shell_may_redirect_that_descriptor(sonde):
    script = "exec 1023>out.txt; echo hello >&1023"
    done = on_unknown_file_system(sonde, "record", "env", "PMI_RANK=0", need("bash"), "-c", script)
    assert done.returncode == 0, done.stderr
    assert (sonde.directory / "out.txt").read_text() == "hello\n"
