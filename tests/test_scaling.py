"""Why a larger run is not faster in proportion, and which ranks are unlike the rest."""

import json

import pytest

from mpi import Mpi


def table_of(runs, view, *options):
    names = [run.name for run in runs]
    done = runs[0].sonde.run("report", view, *options, "--format", "json", *names)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def record_sizes(sonde, kind, *arguments, flags=(), options=()):
    if kind == "ranks":
        mpi = Mpi(sonde, "mpich")
        program = mpi.build("amdahl.c", "-DRANKS", "-fopenmp", *flags)
        return [
            mpi.record(program, kind, str(size), *arguments, ranks=size, options=options)
            for size in (1, 2)
        ]
    program = sonde.build("amdahl.c", "-fopenmp")
    return [sonde.record(program, kind, str(size), *arguments) for size in (1, 2)]


@pytest.mark.parametrize("kind", ["omp", "posix", "ranks"])
def test_a_serial_section_comes_first(sonde, kind):
    runs = small, large = record_sizes(sonde, kind)
    facts = {row["name"]: row for row in table_of(runs, "efficiency")["rows"]}
    assert [facts["workers"][run.name] for run in runs] == [1, 2]
    speedup = small.truth["wall"] / large.truth["wall"]
    assert facts["speedup"][large.name] == pytest.approx(speedup, rel=0.1)
    assert facts["efficiency"][large.name] == pytest.approx(speedup / 2, rel=0.1)
    rows = table_of(runs, "scaling")["rows"]
    # A busy machine adds idle time of its own.
    first = next(row for row in rows if row["function"] != "<idle>" and row["module"] != "[mpi]")
    assert first["function"] == "serial_section"
    assert first["loss.self"] == pytest.approx(0.2 / (2 * large.truth["wall"]), rel=0.15)
    whole = 1 - facts["efficiency"][large.name]
    assert sum(row["loss.self"] for row in rows) == pytest.approx(whole, abs=0.01)


def losses_of(runs):
    return {row["function"]: row["loss.total"] for row in table_of(runs, "scaling")["rows"]}


def cost_of(runs):
    facts = {row["name"]: row[runs[-1].name] for row in table_of(runs, "efficiency")["rows"]}
    return facts["workers"] * facts["time"]


def test_a_serial_section_that_sleeps(sonde):
    runs = record_sizes(sonde, "ranks", flags=["-DSLEEPS"], options=["--blocked"])
    assert losses_of(runs)["serial_section"] * cost_of(runs) == pytest.approx(0.2, rel=0.15)


def test_work_before_mpi_starts(sonde):
    runs = record_sizes(sonde, "ranks", flags=["-DPREPARES"])
    losses, cost = losses_of(runs), cost_of(runs)
    assert losses["preparation"] * cost == pytest.approx(0.4, rel=0.15)
    assert losses["serial_section"] * cost == pytest.approx(0.2, rel=0.15)
    assert all(row["cost.total"] <= 1.02 for row in table_of(runs, "scaling")["rows"])


def test_ranks_that_were_not_recorded_are_workers_too(sonde):
    runs = record_sizes(sonde, "ranks", options=["--only-ranks", "0"])
    (workers,) = (row for row in table_of(runs, "efficiency")["rows"] if row["name"] == "workers")
    assert [workers[run.name] for run in runs] == [1, 2]
    assert "--only-ranks" in str(table_of(runs, "scaling")["warnings"])


def test_weak_scaling(sonde):
    runs = small, large = record_sizes(sonde, "omp", "weak")
    losses = {
        row["function"]: row["loss.self"] for row in table_of(runs, "scaling", "--weak")["rows"]
    }
    assert losses["parallel_section"] == pytest.approx(0, abs=0.05)
    facts = {row["name"]: row for row in table_of(runs, "efficiency", "--weak")["rows"]}
    wanted = small.truth["wall"] / large.truth["wall"]
    assert facts["efficiency"][large.name] == pytest.approx(wanted, rel=0.1)
    assert "smallest to the largest" in str(table_of(runs[::-1], "scaling")["warnings"])


@pytest.mark.parametrize(
    "options, message",
    [("scaling", "two or more"), ("functions --weak", "--weak"), ("groups --stats", "all ranks")],
)
def test_a_wrong_call_is_explained(stacks_run, options, message):
    done = stacks_run.sonde.run("report", *options.split(), stacks_run.name)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_the_odd_ranks(sonde):
    program = sonde.build("phases.c")
    script = "".join(
        f"PMI_RANK={rank} PMI_SIZE=8 {program} 0.15 {'odd' * (rank in (2, 3, 6))}\n"
        for rank in range(8)
    )
    run = sonde.record("sh", "-c", script)
    rows = run.rows("groups")
    assert [(row["ranks"], row["function"]) for row in rows] == [
        ("2-3,6", "unusual"),
        ("0-1,4-5,7", "early"),
    ]
    assert (rows[0]["own"], rows[0]["others"]) == (run.about(0.06, rel=0.2), 0)
    assert rows[0]["hosts"] == run.summary["host"]
    (alike,) = run.rows("groups", "--rank", "0,1,4,5,7")
    assert (alike["count"], alike["function"]) == (5, None)


def test_ranks_that_are_slower_in_everything(sonde):
    program = sonde.build("phases.c")
    script = "".join(
        f"PMI_RANK={rank} PMI_SIZE=6 {program} {0.3 if rank == 4 else 0.15}\n" for rank in range(6)
    )
    slow, rest = sonde.record("sh", "-c", script).rows("groups")
    assert (slow["ranks"], rest["ranks"]) == ("4", "0-3,5")
    assert slow["total"] == pytest.approx(2 * rest["total"], rel=0.2)
