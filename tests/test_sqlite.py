"""The database has the schema of its page, whose queries give what the reports do."""

import re
import sqlite3
from collections import Counter

import pytest

from harness import ROOT
from mpi import Mpi, export

PAGE = (ROOT / "docs" / "sqlite.md").read_text()
pytestmark = pytest.mark.computing


@pytest.fixture(scope="module")
def run(new_sonde):
    mpi = Mpi(new_sonde(), "mpich")
    mpi.env["OMP_WAIT_POLICY"] = "passive"
    return mpi.record(
        mpi.sonde.build("mpi_hybrid.c", "-fopenmp", compiler="mpicc.mpich", name="a'); --")
    )


def test_the_schema_is_that_of_the_page(run):
    database = sqlite3.connect(export(run, "sqlite"))
    listed = dict(re.findall(r"^\| `(\w+)`[^|]*\|[^|]*\|(.*)\|$", PAGE, re.M))
    assert listed.keys() == {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for table, text in listed.items():
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        assert columns == re.findall(r"`(\w+)`", re.sub(r"\(.*?\)", "", text))
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    assert database.execute("SELECT name FROM threads").fetchone() == ("a'); --",)


@pytest.mark.parametrize("options", [[], ["--rank", "1"]])
def test_its_queries_agree_with_the_reports(run, options):
    database = sqlite3.connect(export(run, "sqlite", "--no-inline", *options))
    own, total, in_mpi = (
        dict(database.execute(query)) for query in re.findall(r"```sql(.*?)```", PAGE, re.S)
    )
    wanted = Counter()
    for row in run.rows("functions", *options):
        wanted[row["function"]] += row["cpu.self"]
    assert own == pytest.approx(dict(+wanted))
    (relax,) = (row for row in run.rows("functions", *options) if row["function"] == "relax")
    assert total["relax"] == pytest.approx(relax["cpu.total"])
    assert in_mpi == pytest.approx(
        {row["rank"]: row["mpi_time"] for row in run.rows("ranks", *options)}
    )
    pairs = (
        "SELECT rank || ':' || to_rank, bytes FROM messages JOIN threads ON id = messages.thread"
    )
    sent = {f"{row['from']}:{row['to']}": row["bytes"] for row in run.rows("messages", *options)}
    assert dict(database.execute(pairs)) == sent


def test_nothing_is_overwritten(run):
    path = export(run, "sqlite")
    for options, status in ((["-o", path], 1), (["-o", "-"], 2), (["-O", path], 0)):
        assert (
            run.sonde.run("export", "--format", "sqlite", *options, run.name).returncode == status
        )
        assert sqlite3.connect(path).execute("SELECT count(*) FROM runs").fetchone() == (1,)
