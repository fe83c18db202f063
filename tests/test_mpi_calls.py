"""Every call, byte and message is counted once, in every language and by both libraries."""
import subprocess
from collections import Counter

import pytest

from harness import PROGRAMS, need
from mpi import LIBRARIES, Mpi, by_call, by_pair, links, told


@pytest.fixture(params=LIBRARIES)
def mpi(request, sonde):
    return Mpi(sonde, request.param)


def assert_counted(run):
    assert by_call(run, "count") == told(run, "count")
    assert by_call(run, "bytes") == +Counter(told(run, "bytes"))
    assert by_pair(run, "count") == told(run, "messages")
    assert by_pair(run, "bytes") == told(run, "volume")


def assert_matched(run, messages):
    assert not any("unmatched" in each or "torn" in each for each in run.table("waits")["warnings"])
    found = links(run)
    assert Counter(f"{a.split()[1]}:{b.split()[1]}" for a, b, _, _ in found) == messages
    assert all(sent <= received for _, _, sent, received in found)
    assert {row["violations"] for row in run.rows("clocks")} == {0}


@pytest.mark.parametrize("options", [[], ["--trace"]], ids=["totals", "trace"])
@pytest.mark.parametrize("source, ranks", [("mpi_points.c", 3), ("mpi_groups.c", 4)])
def test_calls_bytes_and_messages(mpi, source, ranks, options):
    run = mpi.record(mpi.build(source), ranks=ranks, options=options)
    assert_counted(run)
    assert {row["file"] for row in run.rows("mpi")} == {
        str(PROGRAMS / name) for name in (source, "mpi_tally.h")
    }
    if options:
        assert_matched(run, told(run, "messages"))


def test_threads_that_share_tags_and_test_for_some(mpi):
    options = ["--trace", "--buffer-size", "4K"]
    run = mpi.record(mpi.build("mpi_points.c"), "threads", options=options, way="inside")
    assert_counted(run)
    assert_matched(run, told(run, "messages"))


@pytest.mark.parametrize(
    "flags", [["-fno-plt", "-Wl,-z,now,-z,relro"], ["-no-pie", "-fno-pic"]], ids=lambda f: f[0]
)
def test_however_the_program_was_linked(mpi, flags):
    assert_counted(mpi.record(mpi.build("mpi_points.c", *flags)))


@pytest.mark.parametrize("binding", range(3), ids=["mpif.h", "mpi", "mpi_f08"])
def test_fortran(mpi, binding):
    program = mpi.build(
        "mpi_bindings.F90", f"-DBINDING={binding}", "-fallow-argument-mismatch", "-w"
    )
    run = mpi.record(program, options=["--trace"])
    assert run.truth["finished"] == 2
    once = "Init", "Allreduce", "Allgather", "Comm_split", "Barrier", "Finalize"
    counts = {**dict.fromkeys(once, 2), "Send": 1, "Recv": 1}
    counts.update(dict.fromkeys(("Isend", "Irecv", "Waitall"), 10))
    assert by_call(run, "count") == {f"MPI_{name}": count for name, count in counts.items()}
    sizes = {"Allreduce": 24, "Allgather": 8, "Send": 12, "Recv": 12, "Isend": 80, "Irecv": 80}
    assert by_call(run, "bytes") == {f"MPI_{name}": size for name, size in sizes.items()}
    assert_matched(run, {"0:1": 6, "1:0": 5})
    (send,) = (row for row in run.rows("mpi") if row["call"] == "MPI_Send")
    lines = (PROGRAMS / "mpi_bindings.F90").read_text().splitlines()
    assert lines[send["line"] - 1].endswith("! the send")


def test_mpi4py(sonde):
    python = need("/usr/bin/python3")
    if subprocess.run([python, "-c", "import mpi4py"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("mpi4py is not installed; scripts/deps installs it")
    run = Mpi(sonde, "openmpi").record(python, PROGRAMS / "mpi_objects.py", options=["--trace"])
    counts = by_call(run, "count")
    assert counts["MPI_Send"] == counts["MPI_Mprobe"] == counts["MPI_Mrecv"] == 40
    assert_matched(run, {"1:0": 40})
    (late,) = (row for row in run.rows("waits") if row["pattern"] == "late_sender")
    assert (late["call"], late["cause_rank"]) == ("MPI_Mprobe", 1)
    assert late["wait"] == pytest.approx(run.truth["late"], rel=0.1)


def test_a_library_that_is_loaded_locally_and_called_through_pointers(sonde):
    run = Mpi(sonde, "mpich").record(sonde.build("mpi_prober.c"), "libmpich.so.12")
    assert by_call(run, "count") == {"MPI_Init": 2, "MPI_Barrier": 20, "MPI_Finalize": 2}


def test_a_serial_program_finds_no_mpi(sonde):
    run = sonde.record_unharmed(sonde.build("mpi_prober.c"), setup="any-auto")
    assert run.summary["ranks"] == 0
    assert run.rows("mpi") == []


def test_polling_is_folded_into_the_call(mpi):
    run = mpi.record(mpi.build("mpi_late.c"), "sender")
    rows = [row for row in run.rows("tree", "--focus", "^receives$") if row["kind"] != "kernel"]
    depth = next(row["depth"] for row in rows if row["function"] == "receives")
    below = {row["function"] for row in rows if row["depth"] > depth}
    assert below | {"MPI_Send"} == {"MPI_Recv", "MPI_Send"} and "MPI_Recv" in below


def test_without_interception_ranks_are_still_sampled(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "plain", options=["--no-mpi"])
    assert run.rows("mpi") == []
    assert "--no-mpi" in " ".join(run.table("mpi")["warnings"])
    assert [row["rank"] for row in run.rows("ranks", "--sort", "rank")] == [0, 1]
    assert run.total("work") == run.about(run.truth["work"], rel=0.15)


@pytest.mark.parametrize("binding", ["now", "lazy"])
@pytest.mark.parametrize("step", [1, -1], ids=["stubs first", "MPI first"])
def test_other_things_with_the_same_names(sonde, binding, step):
    mpi = Mpi(sonde, "mpich")

    def plugin(part, *flags, builder=sonde.build):
        return builder("mpi_namesakes.c", f"-DPART={part}", "-shared", "-fPIC", *flags)

    plugins = [plugin(2, str(plugin(1))), plugin(3), plugin(4, "-lmpichfort", builder=mpi.build)]
    run = mpi.record(sonde.build("mpi_namesakes.c"), binding, *plugins[::step])
    assert by_call(run, "count") == {"MPI_Init": 2, "MPI_Barrier": 4, "MPI_Finalize": 2}


def test_handles_that_another_thread_frees_during_the_call(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "frees_meanwhile", options=["--trace"])
    assert by_call(run, "bytes")["MPI_Ssend"] == 12
    assert_matched(run, {"0:1": 2, "1:0": 1})


def test_a_message_from_inside_finalize(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "sends_in_finalize", options=["--sync-clocks"])
    assert by_call(run, "bytes") == {"MPI_Recv": 4}


def test_a_call_that_is_left_by_a_jump(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "jumps_out_of_a_call")
    assert by_call(run, "count")["MPI_Barrier"] == 20
    assert by_call(run, "time")["MPI_Send"] < run.truth["work"] / 2
    assert run.total("work") == run.about(run.truth["work"], rel=0.15)


def test_a_truncated_message_does_not_shift_the_later_ones(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "truncates", options=["--trace"])
    ((_, _, sent, _),) = links(run)
    assert sent > 0.15 + 0.3
    assert "1 send without a receive" in " ".join(run.table("waits")["warnings"])


def test_sessions_alone_have_counts_but_no_bytes(sonde):
    mpi = Mpi(sonde, "mpich")
    run = mpi.record(mpi.build("mpi_hazards.c"), "with_a_session")
    assert by_call(run, "count")["MPI_Bcast"] == 2
    assert {row["bytes"] for row in run.rows("mpi")} == {None}
    assert "sessions" in " ".join(run.table("messages")["warnings"])


def test_messages_between_pauses(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "pauses", options=["--trace"])
    assert by_call(run, "count")["MPI_Send"] == 3
    assert_matched(run, {"0:1": 3})
