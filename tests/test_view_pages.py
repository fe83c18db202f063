"""Makes the recordings for the tests in viewer/tests, which walk the pages in Chromium."""

import os
import subprocess

import pytest

from harness import BUILD, ROOT, need
from mpi import Mpi
from viewing import record_markup, record_slices

pytestmark = pytest.mark.computing

VIEWER = ROOT / "viewer"
SCRIPT_LIMIT = 300_000


@pytest.fixture(scope="module")
def recorded(new_sonde):
    sonde = new_sonde()
    mpi = Mpi(sonde, "openmpi")
    runs = {
        "slices": record_slices(sonde),
        "earlier": record_slices(sonde),
        "markup": record_markup(sonde),
        "nests": sonde.record(sonde.build("nests.c")),
        "hybrid": mpi.record(mpi.build("mpi_hybrid.c", "-fopenmp"), options=["--trace"]),
    }
    for name, run in runs.items():
        run.path.rename(sonde.directory / f"{name}.sonde")
    return sonde


@pytest.mark.parametrize("suite", sorted(path.name for path in VIEWER.glob("tests/*.test.ts")))
def test_in_the_browser(recorded, suite):
    if not (VIEWER / "node_modules" / "playwright-core").exists():
        pytest.skip("Playwright is not installed; scripts/deps installs it")
    need("chromium")
    done = subprocess.run(
        [ROOT / "scripts" / "viewer-run", f"tests/{suite}"],
        cwd=recorded.directory,
        env={**os.environ, "SONDE": recorded.path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0 and "\nok " in done.stdout, done.stdout


def test_the_script_is_small():
    assert 0 < (BUILD / "viewer" / "main.js").stat().st_size < SCRIPT_LIMIT
