"""Addresses get the names and lines that their authors know."""
import os
import re
import shutil
import subprocess
import time

import pytest

from harness import PROGRAMS, need
from trials import HIGH_RATE, each_setup, less_our_share

TWIN = [str(PROGRAMS / "names_twin.c"), "-fno-builtin"]


def line_of(marker):
    lines = (PROGRAMS / "names.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


def assert_lines_are_right(run):
    lines = {row["line"]: row for row in run.rows("lines") if row["function"] == "on_two_lines"}
    first, second = lines[line_of("the first line")], lines[line_of("the second line")]
    assert first["file"] == str(PROGRAMS / "names.c")
    assert first["cpu.self"] + second["cpu.self"] == run.about(run.total("on_two_lines"))
    assert second["cpu.self"] > first["cpu.self"]


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", []),
        ("clang", []),
        ("gcc", ["-gdwarf-4", "-fuse-ld=gold", "-no-pie"]),
        ("clang", ["-fuse-ld=lld"]),
        ("gcc", ["-fuse-ld=mold"]),
        ("gcc", ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"]),
    ],
    ids=str,
)
def test_c_names(sonde, build, compiler, flags):
    for flag in flags:
        if flag.startswith("-fuse-ld="):
            need("ld." + flag.partition("=")[2])
    run = sonde.record(build("names.c", *TWIN, *flags, compiler=compiler), rate=4000)
    for name in ("f", "i", "has_cold_part", "labs@plt"):
        assert [row["module"] for row in run.named(name)] == ["names"], name
    assert len(run.named("twin")) == 2
    assert not [row for row in run.rows("functions") if ".cold" in row["function"]]
    stacks = run.stacks()
    assert {stack[-2] for stack in stacks if stack[-1] == "has_cold_part"} == {"main"}
    assert {stack[-2] for stack in stacks if stack[-1] == "labs@plt"} == {"through_plt"}
    assert {stack[-2] for stack in stacks if stack[-1] == "never_returns"} == {"ends_in_call"}
    assert "[vdso]" in [row["module"] for row in run.named("clock_gettime")]
    assert run.summary["complete_stacks"] >= 0.999
    assert_lines_are_right(run)


@pytest.mark.parametrize("flags", [[], ["-fno-asynchronous-unwind-tables"]], ids=str)
def test_stripped_code_has_one_row_a_function(sonde, build, flags):
    original = build("stacks.c", "-rdynamic", *flags)
    subprocess.run(["strip", "-o", sonde.directory / "stripped", original], check=True)
    symbols = (
        line.split() for line in subprocess.check_output(["nm", original], text=True).splitlines()
    )
    names = {words[2]: f"stripped+{int(words[0], 16):#x}" for words in symbols if words[1] == "t"}
    run = sonde.record("./stripped", "30000000")
    nameless = {
        row["function"] for row in run.rows("functions") if row["function"].startswith("stripped+")
    }
    expected = {names[name] for name in ("leaf", "recurse", "on_signal", "slow_compare")}
    assert expected <= nameless <= set(names.values())
    assert run.total(names["slow_compare"]) == run.about(run.truth["via_libc_callback"])


@pytest.mark.parametrize("link", [[], ["-Wl,--build-id=none"]], ids=["build ID", "no build ID"])
def test_a_separate_debug_file(sonde, build, link):
    shutil.copy(build("names.c", *TWIN, *link), sonde.directory / "app")
    subprocess.run(
        "mkdir .debug && objcopy --only-keep-debug --compress-debug-sections app .debug/app.dbg && "
        "strip app && objcopy --add-gnu-debuglink=.debug/app.dbg app",
        shell=True,
        check=True,
        cwd=sonde.directory,
    )
    run = sonde.record("./app", options=["--keep", "none"])
    assert_lines_are_right(run)
    shutil.copy(build("stacks.c"), sonde.directory / ".debug/app.dbg")
    assert all(
        row["function"].startswith("app+0x") or "plt" in row["function"]
        for row in sonde.open(run.name).rows("functions")
        if row["module"] == "app"
    )


def test_debug_packages_are_found_by_build_id(stacks_run):
    libc = next(row["path"] for row in stacks_run.rows("modules") if row["module"] == "libc.so.6")
    digits = re.search(
        r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", libc], text=True)
    )[1]
    if not os.path.exists(f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"):
        pytest.skip("libc6-dbg is not installed")
    assert any(
        row["function"] == "__libc_start_call_main" and row["line"]
        for row in stacks_run.rows("lines")
    )


def test_cpp_names(sonde, build):
    run = sonde.record(build("templates.cpp"))
    hottest = next(row["function"] for row in run.rows("functions") if "relax" in row["function"])
    assert hottest.startswith("physics::Grid<std::map<") and hottest.endswith("const&) const")
    assert run.named("physics::step(int)") and run.named("physics::step(double)")
    assert run.summary["complete_stacks"] >= 0.99
    text = run.text("functions", env={"COLUMNS": "90"})
    assert "physics::Grid<...>::relax(...) const" in text
    shortened = run.rows("callers", "--function", "physics::Grid<...>::relax(...)")
    assert [row["function"] for row in shortened if row["relation"] == "self"] == [hottest]
    several = sonde.run("report", "callers", "--function", "physics::step", run.name)
    assert several.returncode == 2 and "'physics::step(double)'" in several.stderr


def subject_of(run, name):
    return [row for row in run.rows("callers", "--function", name) if row["relation"] == "self"]


@each_setup
def test_short_names_and_namesakes(sonde, build, setup):
    run = sonde.record(build("namesakes.c", *TWIN), setup=setup, rate=HIGH_RATE)
    assert len(run.truth) == 5
    for name, seconds in run.truth.items():
        (row,) = subject_of(run, name)
        assert "@".join(filter(None, [row["function"], row["qualifier"]])) == name
        assert row["cpu.total"] == less_our_share(run, seconds), name


def test_namesakes_can_be_told_apart(sonde, build):
    run = sonde.record(build("namesakes.c", *TWIN))
    for view in (["functions"], ["tree"], ["lines"], ["callers", "--function", "twin"]):
        assert re.search(r" twin .* names_twin\.c$", run.text(*view), re.M), view
    assert "qualifier" not in run.text("callers", "--function", "f")
    both = run.table("callers", "--function", "twin")
    assert len(subject_of(run, "twin")) == 2
    assert "'twin@namesakes@names_twin.c'" in both["warnings"][-1]
    one = run.rows("callers", "--function", "twin@namesakes@names_twin.c")
    assert [row["function"] for row in one if row["relation"] == "caller"] == ["call_twin"]


def test_namesakes_without_the_names_of_their_files(sonde, build):
    program = sonde.directory / "app"
    subprocess.run(["strip", "-g", "-o", program, build("namesakes.c", *TWIN)], check=True)
    symbols = subprocess.check_output(["nm", program], text=True)
    addresses = {hex(int(digits, 16)) for digits in re.findall(r"(\w+) t twin$", symbols, re.M)}
    run = sonde.record(program)
    assert {row["qualifier"] for row in run.named("twin")} == addresses and len(addresses) == 2
    for address in addresses:
        assert [row["qualifier"] for row in subject_of(run, f"twin@{address}")] == [address]


@each_setup
def test_fortrans_main_program_and_internal_procedures(sonde, build, setup):
    run = sonde.record(build("contained.f90", "-O1", "-fno-inline"), setup=setup, rate=HIGH_RATE)
    ends = {stack[stack.index("main") + 1 :] for stack in run.stacks() if "main" in stack}
    assert ends >= {("contained",), ("contained", "sweep"), ("contained", "solver::relax", "sweep")}
    assert len({row["qualifier"] for row in run.named("sweep")}) == 2


def test_fortran_names(sonde, build):
    run = sonde.record(build("procedures.f90", "-fno-inline"))
    assert {row["function"] for row in run.rows("functions")[:2]} == {"grid_ops::relax", "smooth"}


@pytest.mark.parametrize("link", [[], ["-Wl,--build-id=none"]], ids=["build ID", "no build ID"])
def test_a_changed_binary_never_lends_its_names(sonde, build, link):
    program = sonde.directory / "app"
    shutil.copy(build("processes.c", *link), program)
    name = sonde.record("./app", "work", options=["--keep", "none"]).name
    assert sonde.open(name).total("work") > 0
    changes = {
        "has changed": lambda: shutil.copy(build("signals.c", *link), program),
        "is gone": program.unlink,
        "valid ELF": lambda: os.mkfifo(program),
    }
    for message, change in changes.items():
        change()
        run = sonde.open(name)
        assert str(program) in run.warnings and message in run.warnings
        assert all(
            row["function"].startswith("app+0x")
            for row in run.rows("functions")
            if row["module"] == "app"
        )


def test_a_rewritten_binary_with_the_same_code_and_no_build_id(sonde, build):
    program = shutil.copy(build("processes.c", "-Wl,--build-id=none"), sonde.directory)
    name = sonde.record(program, "work", options=["--keep", "none"]).name
    assert "after the recording" not in sonde.open(name).warnings
    subprocess.run(["objcopy", "--redefine-sym", "work=rest", program], check=True)
    os.utime(program, (time.time() + 1,) * 2)  # file times lag the clock by a tick
    assert "after the recording" in sonde.open(name).warnings
