"""The loops that `inspect` finds in code that compilers have reshaped."""
import json
import os
import shutil
import subprocess

import pytest

from harness import PROGRAMS, need
from test_structure import marked_loops

pytestmark = pytest.mark.computing


def compile_library(sonde, compiler, source, *flags):
    library = sonde.directory / "library.so"
    command = [need(compiler), "-g", "-fPIC", "-fopenmp", "-c", *flags, source, "-o", "code.o"]
    subprocess.run(command, check=True, cwd=sonde.directory)
    subprocess.run(["gcc", "-shared", sonde.directory / "code.o", "-o", library], check=True)
    return library


def rows_of(sonde, view, binary):
    done = sonde.run("inspect", view, "--format", "json", binary)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["rows"]


def places(sonde, binary):
    return {(row["line"], row["depth"]) for row in rows_of(sonde, "loops", binary)}


@pytest.mark.parametrize("level", ["-O2", "-O3"])
@pytest.mark.parametrize(
    "compiler, source",
    [
        ("gcc", "shapes.c"),
        ("clang", "shapes.c"),
        ("gfortran", "shapes.f90"),
        ("gfortran", "shapes.f"),
    ],
)
def test_loops_are_those_of_the_source(sonde, compiler, source, level):
    library = compile_library(sonde, compiler, PROGRAMS / source, level)
    assert places(sonde, library) == set(marked_loops(source).values())


@pytest.mark.parametrize("change", ["removed", "edited", "unbalanced", "fifo"])
def test_a_source_that_cannot_be_trusted_is_left_out(sonde, change):
    source = sonde.directory / "shapes.f"
    text = shutil.copy(PROGRAMS / source.name, source).read_text()
    library = compile_library(sonde, "gfortran", source, "-O2")
    source.unlink()
    if change == "fifo":
        os.mkfifo(source)
    elif change != "removed":
        source.write_text("\n" + (text if change == "edited" else text.replace("10 con", "11 con")))
    if change != "removed":
        written = library.stat().st_mtime + (10 if change == "edited" else -10)
        os.utime(source, (written, written))
    marks = marked_loops(source.name)
    in_body = (marks["rows"][0] + 2, 2)
    assert places(sonde, library) == {marks["columns"], in_body}


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_a_call_that_never_returns_makes_no_loop(sonde, build, flags):
    names = {row["function"] for row in rows_of(sonde, "loops", build("endings.c", *flags))}
    assert {name for name in names if name.startswith("after_")} == {"after_random"}


@pytest.mark.parametrize("strip", [False, True], ids=["symbols", "stripped"])
def test_a_cold_part_belongs_to_its_function(sonde, build, strip):
    program = shutil.copy(build("detour.c"), sonde.directory)
    symbols = subprocess.check_output(["nm", program], text=True).split()
    assert "detour.cold" in symbols
    name = "detour"
    if strip:
        subprocess.run(["strip", program], check=True)
        name = f"{os.path.basename(program)}+{int(symbols[symbols.index(name) - 2], 16):#x}"
    loops = [row for row in rows_of(sonde, "loops", program) if row["function"] == name]
    assert sorted(row["depth"] for row in loops) == [1, 2]
    run = sonde.record(program)
    hottest = run.rows("loops")[0]
    assert (hottest["function"], hottest["depth"]) == (name, 2)
    assert run.rows("functions")[0]["function"] == name


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_nameless_bodies_are_named_by_their_lines(sonde, compiler):
    source = PROGRAMS / "bodies.cpp"
    lines = enumerate(source.read_text().splitlines(), 1)
    line = {text.rpartition("// ")[2]: number for number, text in lines}
    library = compile_library(sonde, compiler, source, "-O2")
    looping = {row["function"] for row in rows_of(sonde, "loops", library)}
    assert {name for name in looping if "repeat<" not in name} == {
        f"solve(int)::{{lambda:{line['LAMBDA']}}}",
        f"solve(int) [omp:{line['TASK']}]",
    }
    compiled = {row["function"] for row in rows_of(sonde, "functions", library)}
    assert f"solve(int) [omp:{line['REGION']}]" in compiled
