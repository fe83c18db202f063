"""Who waited for whom, and how efficient the run was, against the programs' own clocks."""
import pytest

from mpi import LIBRARIES, Mpi, by_call, facts

# Each function of mpi_late.c, its pattern, and what the late rank ran before.
PATTERNS = {
    "receives": ("late_sender", "before_send"),
    "sends": ("late_receiver", "before_receive"),
    "awaits_receive": ("late_sender", "before_isend"),
    "awaits_send": ("late_receiver", "before_irecv"),
    "probes": ("late_sender", "before_probed"),
    "meets": ("wait_at_barrier", "before_barrier"),
    "combines": ("wait_at_nxn", "before_allreduce"),
    "awaits_all": ("wait_at_nxn", "before_iallreduce"),
    "listens": ("late_broadcast", "before_bcast"),
    "collects": ("early_reduce", "before_reduce"),
    "overtakes": ("late_sender", "before_second"),
    "splits": ("wait_at_create", "before_split"),
    "fences": ("wait_at_fence", "before_fence"),
}


@pytest.fixture(params=LIBRARIES)
def mpi(request, sonde):
    return Mpi(sonde, request.param)


def longest_wait(run, function):
    rows = (row for row in run.rows("waits", "--rank", "0") if row["function"] == function)
    return max(rows, key=lambda row: row["wait"])


@pytest.mark.parametrize("way, user", [("outside", "any"), ("inside", "denied")])
def test_each_pattern_and_its_cause(mpi, way, user):
    run = mpi.record(mpi.build("mpi_late.c"), "patterns", way=way, user=user, options=["--trace"])
    for function, (pattern, cause) in PATTERNS.items():
        row = longest_wait(run, function)
        assert (row["pattern"], row["cause_rank"], row["cause_function"]) == (pattern, 1, cause)
        assert row["wait"] == pytest.approx(run.truth[function], rel=0.07), function
        assert row["estimated"] is False
    assert "estimate" not in " ".join(run.table("waits")["warnings"])


def test_a_loop_of_tests_waits_for_its_sender(mpi):
    run = mpi.record(mpi.build("mpi_late.c"), "polls", options=["--trace"])
    row = longest_wait(run, "polls")
    assert (row["pattern"], row["call"]) == ("late_sender", "MPI_Test")
    assert row["cause_function"] == "before_send"
    # Only an interrupt between two tests is not counted.
    error = 0.1 * run.truth["polls"] + run.truth["off_cpu"]
    assert row["wait"] == pytest.approx(run.truth["polls"], abs=error)


@pytest.mark.parametrize("options", [[], ["--trace"]], ids=["estimated", "traced"])
def test_a_rank_that_is_late_for_finalize(mpi, options):
    run = mpi.record(mpi.build("mpi_hazards.c"), "lingers", options=[*options, "--blocked"])
    row = run.rows("waits", "--rank", "0")[0]
    assert (row["pattern"], row["cause_rank"], row["cause_function"]) == (
        "wait_at_finalize",
        1,
        "work",
    )


def test_a_chain_of_waiting_leads_to_its_origin(sonde):
    mpi = Mpi(sonde, "mpich")
    run = mpi.record(mpi.build("mpi_hazards.c"), "chain", ranks=4, options=["--trace"])
    (row,) = (row for row in run.rows("waits") if row["function"] == "receive_last")
    assert (row["cause_rank"], row["cause_function"]) == (2, "MPI_Recv")
    assert (row["origin_rank"], row["origin_function"]) == (0, "work")


def test_a_call_that_never_returned_is_estimated(mpi):
    run = mpi.record(mpi.build("mpi_hazards.c"), "gives_up", status=7, options=["--trace"])
    row = run.rows("waits")[0]
    assert (row["pattern"], row["cause_function"], row["estimated"]) == (
        "wait_at_barrier",
        "work",
        True,
    )
    assert "had not returned" in " ".join(run.table("waits")["warnings"])


def test_without_a_trace_they_are_estimated(mpi):
    run = mpi.record(mpi.build("mpi_late.c"), "sender", user="user", options=["-F", "4000"])
    row = longest_wait(run, "receives")
    assert (row["pattern"], row["cause_rank"], row["estimated"]) == ("late_sender", 1, True)
    assert row["cause_function"] == "before_send"
    # Samples say nothing of the time for which a rank had no processor.
    error = run.about_scattered(run.truth["receives"]).abs + run.truth["off_cpu"]
    assert row["wait"] == pytest.approx(run.truth["receives"], abs=error)
    assert "estimate from the samples; record with --trace" in " ".join(
        run.table("waits")["warnings"]
    )


def test_a_sleeping_rank_is_blamed_where_it_slept(sonde):
    mpi = Mpi(sonde, "mpich")
    program = mpi.build("mpi_late.c")
    run = mpi.record(program, "nap", options=["--trace"])
    assert longest_wait(run, "receives")["cause_function"] == "<unsampled>"
    assert "--blocked" in " ".join(run.table("waits")["warnings"])
    run = mpi.record(program, "nap", options=["--trace", "--blocked"])
    assert longest_wait(run, "receives")["cause_function"] == "before_nap"


def test_efficiency_of_ranks_that_take_turns(mpi):
    run = mpi.record(mpi.build("mpi_late.c"), "turns", options=["--trace"])
    useful = run.truth["useful0"], run.truth["useful1"]
    # The run starts when MPI_Init returns, and the program's clock after a barrier.
    whole = run.truth["run0"] + min(row["time"] for row in start_of(run))
    found = facts(run, "efficiency")
    assert found["load_balance"] == pytest.approx(sum(useful) / 2 / max(useful), rel=0.05)
    assert found["communication"] == pytest.approx(max(useful) / whole, rel=0.1)
    assert found["serialisation"] == pytest.approx(max(useful) / sum(useful), rel=0.05)
    assert found["parallel"] == pytest.approx(found["load_balance"] * found["communication"])
    assert found["communication"] == pytest.approx(found["serialisation"] * found["transfer"])


def start_of(run):
    rows = run.rows("mpi", "--by", "rank")
    return [row for row in rows if (row["call"], row["function"]) == ("MPI_Barrier", "main")]


def test_a_hybrid_run_has_both_sets_of_factors(sonde):
    mpi = Mpi(sonde, "openmpi")
    mpi.env["OMP_WAIT_POLICY"] = "passive"
    run = mpi.record(mpi.build("mpi_hybrid.c", "-fopenmp"))
    useful = run.truth["useful0"], run.truth["useful1"]
    found = facts(run, "efficiency")
    assert found["load_balance"] == pytest.approx(sum(useful) / 2 / max(useful), rel=0.1)
    assert found["serialisation"] is None and found["transfer"] is None
    assert found["omp_threads"] == pytest.approx(2, rel=0.01)
    assert 0.5 < found["omp_load_balance"] < 1
    assert by_call(run, "count")["MPI_Sendrecv"] == 40
    assert longest_wait(run, "main")["cause_function"].startswith("relax")
    regions = (row for row in run.rows("omp", "--by", "rank") if row["construct"] == "parallel")
    assert {row["rank"]: row["count"] for row in regions} == {0: 20, 1: 20}
