"""A short run of each fuzz target. scripts/fuzz makes long ones."""
import os
import re
import subprocess

import pytest

from fuzz import seeds
from harness import BUILD, need
from sanitizers import run_sanitized

pytestmark = pytest.mark.computing

RUNS = {
    "analysis": 20000,
    "cfi": 200000,
    "fatbin": 3000,
    "flow": 10000,
    "experiment": 8000,
    "import": 3000,
    "script": 3000,
}


@pytest.fixture(scope="module")
def fuzzers():
    need("clang")
    subprocess.run(["cmake", "--build", BUILD, "--target", "fuzzers"], check=True)
    return BUILD / "fuzz"


@pytest.mark.parametrize("target", RUNS)
def test_fuzzing_finds_nothing(fuzzers, target, tmp_path):
    seeds.write(target, tmp_path / "corpus")
    done = run_sanitized(
        fuzzers / f"fuzz_{target}",
        "-seed=1",
        f"-runs={RUNS[target]}",
        "-timeout=20",
        "-malloc_limit_mb=256",
        "corpus",
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    )
    assert done.returncode == 0, done.stdout[-5000:]
    # Seeds that stop at the first check of their format would reach a few dozen edges.
    assert int(re.search(r"INITED cov: (\d+)", done.stdout)[1]) > 250
