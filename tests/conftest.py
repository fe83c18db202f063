import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "op_scope")

from harness import BUILD, PROGRAMS, Sonde, need  # noqa: E402

pytest_plugins = ["stolen_time"]

COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
os.environ.pop("DEBUGINFOD_URLS", None)  # no test asks a server that it has not started
os.environ["SONDE_CACHE_SIZE"] = "0"  # nor leaves files in a home, or reads what another left


def pytest_addoption(parser):
    parser.addoption(
        "--fewer-setups",
        action="store_true",
        help="leave out the setups that repeat others, and let a test's cases share the rest",
    )


def spare_runs(items):
    """The setups in which privilege or the choice of the timer changes nothing, and every other
    square of each test's table of cases and setups, or MPI libraries. Each case still runs."""
    tables = defaultdict(lambda: defaultdict(list))
    for item in items:
        case = dict(getattr(getattr(item, "callspec", None), "params", {}))
        if "setup" not in case and "mpi" not in case:
            continue
        if case.pop("setup" if "setup" in case else "mpi") in (
            "root-perf",
            "root-timer",
            "user-timer",
        ):
            yield item
        else:
            tables[item.function][repr(case)].append(item)
    for turn, cases in enumerate(tables.values()):
        for number, setups in enumerate(cases.values(), turn if len(cases) == 1 else 0):
            if len(setups) > 1:
                yield from setups[number % 2 :: 2]


def pytest_collection_modifyitems(config, items):
    if config.getoption("--fewer-setups"):
        spare = set(spare_runs(items))
        config.hook.pytest_deselected(items=list(spare))
        items[:] = [item for item in items if item not in spare]


@pytest.fixture(scope="session")
def shared_directory():
    """Unlike pytest's own, an ordinary user can enter it."""
    os.umask(0o022)
    path = Path(tempfile.mkdtemp(prefix="sonde-tests-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def prefix(shared_directory):
    """An installed tree that was moved afterwards."""
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", shared_directory / "staged"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return (shared_directory / "staged").rename(shared_directory / "installed")


@pytest.fixture(scope="session")
def build(shared_directory):
    """Compiles one of tests/programs, once for each set of flags."""
    built = {}

    def compile_program(source, *flags, compiler=None, name=None):
        key = (source, flags, compiler, name)
        if key not in built:
            directory = Path(tempfile.mkdtemp(dir=shared_directory))
            directory.chmod(0o755)
            output = directory / (name or Path(source).stem)
            tool = need(compiler or COMPILERS[Path(source).suffix])
            defines = ["-D_GNU_SOURCE"] if source.endswith(".c") else []
            subprocess.run(
                [tool, "-O2", "-g", "-pthread", *defines, PROGRAMS / source, *flags, "-o", output],
                check=True,
                cwd=directory,
            )
            built[key] = output
        return built[key]

    return compile_program


@pytest.fixture(scope="session")
def new_sonde(prefix, shared_directory, build):
    def in_new_directory():
        directory = Path(tempfile.mkdtemp(dir=shared_directory))
        directory.chmod(0o777)
        return Sonde(prefix, directory, build)

    return in_new_directory


@pytest.fixture
def sonde(new_sonde):
    return new_sonde()


@pytest.fixture
def with_inlining(sonde):
    sonde.report_options = []


@pytest.fixture(scope="session")
def stacks_run(new_sonde, build):
    """One recording for the tests that only read."""
    return new_sonde().record(build("stacks.c"), "30000000")
