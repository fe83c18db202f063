"""Ranks on different clocks are brought to one. The made-up hosts share the hardware's counter,
so the true offset is known exactly."""
import random
import shutil
import struct

import pytest

from format_reader import DataFile
from format_writer import alter_records
from harness import BUILD
from mpi import Mpi, links, need_namespaces

AHEAD = 7200  # as two_hosts.sh has it
POINT = struct.Struct("<3q")


def clock_of(run, rank, *options):
    return next(row for row in run.rows("clocks", *options) if row["rank"] == rank)


def assert_causal(run, count, *options):
    found = links(run, *options)
    assert len(found) == count
    assert all(sent <= received for _, _, sent, received in found)
    return found


@pytest.fixture(scope="module")
def hosts(new_sonde):
    return Mpi(new_sonde(), "openmpi").on_two_hosts()


@pytest.fixture(scope="module")
def synchronised(hosts):
    return hosts.record(hosts.build("mpi_late.c"), "turns", options=["--trace", "--sync-clocks"])


@pytest.fixture(scope="module")
def unsynchronised(hosts):
    return hosts.record(hosts.build("mpi_late.c"), "turns", options=["--trace"])


def altered(run, change):
    """A copy in which `change(name, values, start)` has edited the second rank's records."""
    run.sonde.recordings += 1
    copy = shutil.copytree(run.path, run.path.with_name(f"copy{run.sonde.recordings}"))
    for file in copy.glob("data/*"):
        for world in DataFile(file).records["world"]:
            if world["rank"] == 1:
                alter_records(file, lambda name, values: change(name, values, world["time"]))
    return run.sonde.open(copy.name)


@pytest.mark.parametrize("options", [[], ["--sync-clocks"]], ids=["plain", "sync-clocks"])
def test_time_namespaces_hours_apart(sonde, options):
    mpi = Mpi(sonde, "mpich")
    need_namespaces()
    shifted = 'exec unshare --time --monotonic $((PMI_RANK * 10800)) --fork "$0"'
    program = mpi.build("mpi_points.c")
    run = mpi.record("sh", "-c", shifted, program, ranks=3, options=["--trace", *options])
    for rank in range(3):
        assert clock_of(run, rank)["offset"] == pytest.approx(10800 * rank, abs=5e-6)
        assert clock_of(run, rank)["violations"] == 0
    assert run.summary["wall"] < 100
    assert_causal(run, sum(row["count"] for row in run.rows("messages")))


def test_ranks_on_one_clock_exchange_nothing(sonde):
    mpi = Mpi(sonde, "mpich")
    run = mpi.record(mpi.build("mpi_late.c"), "bounce", "5", options=["--sync-clocks"])
    assert not any(DataFile(file).records["exchanges"] for file in run.path.glob("data/*"))
    assert {(row["offset"], row["error"], row["source"]) for row in run.rows("clocks")} == {
        (0, 0, "shared")
    }


@pytest.mark.parametrize("recorded", ["synchronised", "unsynchronised"])
def test_another_host(request, recorded):
    run = request.getfixturevalue(recorded)
    clock = clock_of(run, 1)
    assert clock["host"] == "beta"
    assert clock["source"] in ({"exchanges", "messages"} if recorded[0] == "s" else {"messages"})
    assert abs(clock["offset"] - AHEAD) <= clock["error"] < 1
    assert_causal(run, 50)


def test_drift_and_outliers(synchronised):
    drift, generator = 100e-6, random.Random(1)

    def change(name, values, start):
        if "time" in values:
            values["time"] += round(drift * (values["time"] - start))
        if name == "exchanges":
            values["points"] = b"".join(
                POINT.pack(*disturb(*point, start)) for point in POINT.iter_unpack(values["points"])
            )

    def disturb(time, offset, round_trip, start):
        gain, chance = round(drift * (time - start)), generator.random()
        delay = generator.randrange(100_000, 5_000_000)
        if chance < 0.15:  # held up on one of its ways
            return time + gain, offset + gain + delay // 2, round_trip + delay
        return time + gain, offset + gain - (delay if chance > 0.9 else 0), round_trip

    run = altered(synchronised, change)
    clock, before = clock_of(run, 1), clock_of(synchronised, 1)
    assert abs(clock["offset"] - AHEAD) <= max(clock["error"], 5e-6)
    span = synchronised.truth["run1"]
    assert clock["error"] <= 2 * before["error"] + drift * span
    assert clock["drift"] == pytest.approx(drift, abs=2 * clock["error"] / span)
    for old, new in zip(links(synchronised), assert_causal(run, 50)):
        assert abs((new[3] - new[2]) - (old[3] - old[2])) <= clock["error"] + before["error"]


@pytest.mark.parametrize("seconds", [-3, 3])
def test_messages_overrule_a_wrong_real_time(unsynchronised, seconds):
    def change(name, values, _):
        if name == "image":
            values["real_time"] += seconds * 10**9

    run = altered(unsynchronised, change)
    assert abs(clock_of(run, 1)["offset"] - AHEAD) <= clock_of(run, 1)["error"] < 1
    assert_causal(run, 50)


def test_without_a_trace_the_real_time_serves(hosts):
    run = hosts.record(hosts.build("mpi_late.c"), "bounce", "5")
    clock = clock_of(run, 1)
    assert (clock["source"], clock["error"], clock["violations"]) == ("real_time", None, None)
    assert clock["offset"] == pytest.approx(AHEAD, abs=0.1)
    assert "--sync-clocks" in " ".join(run.table("clocks")["warnings"])


@pytest.fixture(scope="module")
def clock_file(hosts):
    for options in (["-o", "before.txt"], ["--input", "before.txt", "-o", "both.txt"]):
        command = hosts.sonde.path, "clock", "--points", "12", "--window", "3", "--delay", "100"
        done = hosts.run(*hosts.launch(2, *command, *options))
        assert done.returncode == 0 and "2 ranks on 2 clocks" in done.stderr, done.stderr
    return (hosts.sonde.directory / "both.txt").read_text()


def with_file(run, content):
    run.sonde.recordings += 1
    path = run.sonde.directory / f"clock{run.sonde.recordings}.txt"
    path.write_bytes(content)
    return "--clock-file", path.name


def test_a_clock_file(unsynchronised, clock_file):
    samples = [line.split() for line in clock_file.splitlines()[1:] if line[0] != "#"]
    assert [sample[3] for sample in samples] == ["0"] * 12 + ["1"] * 12
    options = with_file(unsynchronised, clock_file.encode())
    clock = clock_of(unsynchronised, 1, *options)
    assert clock["source"] == "file"
    assert abs(clock["offset"] - AHEAD) <= clock["error"] < 1
    assert_causal(unsynchronised, 50, *options)


@pytest.mark.parametrize("error", [-0.2, 0.2])
def test_no_message_arrives_early_even_by_a_wrong_file(unsynchronised, clock_file, error):
    *names, _, _, time, _, _ = clock_file.splitlines()[-1].split()
    offset = round((AHEAD + error) * 1e9)
    lines = (f"{' '.join(names)} 1 {i} {i * int(time)} {offset} 1000\n" for i in range(2))
    options = with_file(unsynchronised, "".join(["sonde clock samples 1\n", *lines]).encode())
    assert sum(row["violations"] for row in unsynchronised.rows("clocks", *options)) > 0
    assert clock_of(unsynchronised, 1, *options)["error"] > 0.1
    assert "beyond their bound" in " ".join(unsynchronised.table("waits", *options)["warnings"])
    assert_causal(unsynchronised, 50, *options)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\n" + text.replace(" ", "\t ").rstrip()).encode(),
    ],
    ids=["windows", "utf-16", "spaces"],
)
def test_a_clock_file_as_people_save_it(unsynchronised, clock_file, save):
    plain = unsynchronised.rows("clocks", *with_file(unsynchronised, clock_file.encode()))
    assert unsynchronised.rows("clocks", *with_file(unsynchronised, save(clock_file))) == plain


@pytest.mark.parametrize(
    "content, complaint",
    [
        ("", "line 1: it is empty"),
        ("\r\ntime,offset\r\n", "line 2: it should read"),
        ("sonde clock samples 2\n", "line 1: this Sonde reads only version 1"),
        ("sonde clock samples 1\r\n\r\na b 5 0 1 2,5 3\r\n", "line 3: its offset is '2,5'"),
        ("sonde clock samples 1\na b 5 0 1 2\n", "line 2: it ends before its round_trip"),
        ("sonde clock samples 1\na b 5 0 1 2 -3\n", "line 2: a number is out of range"),
    ],
)
def test_a_bad_clock_file_is_refused_by_line(stacks_run, content, complaint):
    options = with_file(stacks_run, content.encode())
    checked = BUILD / "bin" / "sonde-sanitized"
    done = stacks_run.sonde.run("report", "clocks", *options, stacks_run.name, program=checked)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{options[1]}, {complaint}" in done.stderr


def test_a_file_from_other_hosts_is_not_used(unsynchronised):
    options = with_file(unsynchronised, b"sonde clock samples 1\na b 5 0 1 2 3\n")
    assert unsynchronised.rows("clocks", *options) == unsynchronised.rows("clocks")
    assert "is not used" in " ".join(unsynchronised.table("clocks", *options)["warnings"])


def test_sonde_clock_needs_a_launcher(sonde):
    done = sonde.run("clock")
    assert done.returncode == 2 and "mpirun" in done.stderr
