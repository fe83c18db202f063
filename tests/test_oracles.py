"""The unwinder against two independent sources of truth."""
import os
import subprocess

import pytest

from harness import BUILD, TIMEOUT, read_truth

pytestmark = pytest.mark.computing


def run_oracle(name, *arguments, env=None):
    done = subprocess.run(
        [BUILD / "tests" / name, *arguments],
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=True,
        env={**os.environ, **(env or {})},
    )
    return read_truth(done.stdout), done.stderr


@pytest.fixture(params=["gcc -O0", "gcc -O2", "gcc -O3", "clang -O0", "clang -O2"])
def library(request, build):
    compiler, level = request.param.split()
    return build("exercise.c", level, "-shared", "-fPIC", "-lm", compiler=compiler)


def test_the_stack_is_right_after_every_instruction(library):
    counts, failures = run_oracle("single_step", library, "cfi")
    assert counts["steps"] > 20000
    assert counts["wrong"] == counts["partial"] == 0, failures


def test_and_nearly_so_with_all_unwind_tables_hidden(library):
    # The loader's lazy binding follows no calling convention, so only its CFI can explain it.
    counts, failures = run_oracle("single_step", library, "analysis", env={"LD_BIND_NOW": "1"})
    assert counts["steps"] > 20000
    assert counts["wrong"] + counts["partial"] <= 0.001 * counts["steps"], failures


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6"])
def test_analysis_agrees_with_the_tables_of_system_libraries(name):
    path = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
    counts, _ = run_oracle("compare_analysis", path, "3")
    compared = sum(counts.values())
    assert compared > 20000
    assert counts["agrees"] >= 0.98 * compared
    assert counts["wrong"] <= 0.005 * compared
