"""Inlined frames and source lines, from debug information as it really comes."""
import os
import random
import re
import shutil
import subprocess

import pytest

import symbolizer_check
from harness import BUILD, PROGRAMS, need

SOURCE = (PROGRAMS / "inlined.cpp").read_text().splitlines()
RELAX = "grid::Cell::relax(long) const"


@pytest.fixture
def sonde(sonde):
    sonde.report_options = []
    return sonde


def line_of(mark):
    return next(number for number, line in enumerate(SOURCE, 1) if mark in line)


def assert_inlining_is_shown(run):
    assert run.total(RELAX) == run.about(run.truth["solve"])
    hottest = max((stack for stack in run.stacks() if RELAX in stack), key=run.stacks().get)
    solve, each, action, relax, burn = hottest[hottest.index("main") + 1 :]
    assert (solve, relax) == ("solve(int)", RELAX) and burn.startswith("burn")
    assert "grid::each<" in each and action.startswith("solve(int)::")
    line = next(row for row in run.rows("lines") if row["function"] == RELAX)
    assert (line["file"], line["line"]) == (str(PROGRAMS / "inlined.cpp"), line_of("CALLS burn"))
    assert all("samples" in warning for warning in run.table("functions")["warnings"])


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_templates_lambdas_and_openmp(sonde, build, compiler):
    run = sonde.record(build("inlined.cpp", "-fopenmp", compiler=compiler))
    assert_inlining_is_shown(run)
    assert run.total(f"in_parallel() [omp:{line_of('REGION')}]") > 0.02
    folded = {row["function"]: row["cpu.self"] for row in run.rows("functions", "--no-inline")}
    assert RELAX not in folded and folded["solve(int)"] == run.about(run.truth["solve"])
    assert not any(RELAX in stack for stack in run.stacks("--no-inline"))


def test_a_function_that_is_both_called_and_inlined_is_one(sonde, build):
    run = sonde.record(build("nests.c", "-DALSO_CALLED"), rate=200)
    kinds = {row["kind"] for row in run.rows("tree") if row["function"] == "scale_row"}
    assert kinds == {"call", "inline", "loop"} and len(run.named("scale_row")) == 1


SEPARATE = "objcopy --only-keep-debug app app.debug && objcopy -S --add-gnu-debuglink=app.debug app"
FORMS = {
    "DWARF 4": (["-gdwarf-4"], "true"),
    "zlib": (["-gz=zlib"], "true"),
    "zlib, GNU's way": ([], "objcopy --compress-debug-sections=zlib-gnu app"),
    "zstd": ([], "objcopy --compress-debug-sections=zstd app"),
    "split 5": (["-gsplit-dwarf"], "true"),
    "split 4": (["-gsplit-dwarf", "-gdwarf-4"], "true"),
    "no aranges": ([], "objcopy -R .debug_aranges app"),
    "link": ([], SEPARATE),
    "dwz": ([], f"cp app twin && dwz -m common -r app twin && {SEPARATE}"),
    "link-time optimization": (["-flto"], "true"),
}


def prepare(sonde, build, flags, commands):
    shutil.copy(build("inlined.cpp", *flags), sonde.directory / "app")
    subprocess.run(commands, shell=True, cwd=sonde.directory, check=True)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_debug_information(sonde, build, form):
    need("dwz" if form == "dwz" else "objcopy")
    prepare(sonde, build, *FORMS[form])
    assert_inlining_is_shown(sonde.record("./app"))


def test_minidebuginfo(sonde, build):
    pack = "objcopy --only-keep-debug app mini && objcopy -g mini && xz mini"
    prepare(sonde, build, [], f"{pack} && objcopy -S --add-section .gnu_debugdata=mini.xz app")
    run = sonde.record("./app")
    assert run.total("solve(int)") == run.about(run.truth["solve"])


def test_missing_split_dwarf_is_named(sonde, build):
    program = build("inlined.cpp", "-gsplit-dwarf", "-DWITHOUT_ITS_PARTS")
    for part in program.parent.glob("*.dwo"):
        part.unlink()
    run = sonde.record(program)
    assert ".dwo files" in run.warnings and run.total("solve(int)") > 0


def test_broken_dwarf_never_sinks_a_report(sonde, build):
    prepare(sonde, build, [], "true")
    run = sonde.record("./app", options=["--keep", "none"], rate=200)
    headers = subprocess.check_output(["objdump", "-h", "app"], cwd=sonde.directory, text=True)
    sections = re.findall(r"\.debug_\w+ +(\w+) +\w+ +\w+ +(\w+)", headers)
    whole, generator, named = (sonde.directory / "app").read_bytes(), random.Random(1), 0
    for size, offset in sections * 3:
        data = bytearray(whole)
        for _ in range(30):
            data[int(offset, 16) + generator.randrange(int(size, 16))] = generator.randrange(256)
        (sonde.directory / "app").write_bytes(data)
        done = sonde.run(
            "report", "tree", "--format", "csv", run.name, program=BUILD / "bin/sonde-sanitized"
        )
        assert done.returncode == 0 and "solve(int)" in done.stdout, done.stderr
        named += "app has damaged DWARF" in done.stderr
    assert named


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_same_chains_as_llvm_symbolizer(build, compiler):
    need("llvm-symbolizer")
    program = build("templates.cpp", compiler=compiler)
    listing = subprocess.check_output(["objdump", "-d", "-j", ".text", program], text=True)
    addresses = re.findall(r"^ +(\w+):\t[\w ]+\t(?!nop|cs nop|xchg|data16|int3)", listing, re.M)
    kinds = symbolizer_check.compare(program, [int(address, 16) for address in addresses])
    same = kinds.pop("same")
    assert not kinds and max(len(ours) for _, ours, _ in same) > 3


def test_the_copy_of_an_inline_function_that_the_linker_kept(sonde):
    """Both units describe code at its address, the second with other lines."""
    body = "inline __attribute__((noinline)) void spin() { for (int i = 0; i < n; i++) sink++; }"
    users = {"first": "int n; int main() { spin(); }", "second": "void other() { spin(); }"}
    for name, user in users.items():
        text = f"extern int n; inline volatile int sink;\n{body}\n{user}\n"
        (sonde.directory / f"{name}.cpp").write_text(text)
    for order in (["first.cpp", "second.cpp"], ["second.cpp", "first.cpp"]):
        subprocess.run(["g++", "-O1", "-g", *order], cwd=sonde.directory, check=True)
        done = sonde.run("inspect", "loops", "--format", "csv", "--columns", "file", "a.out")
        assert done.stdout.split() == ["file", str(sonde.directory / order[0])]


def record_own_source(sonde, encode=str.encode):
    """A program whose source the test may move and change."""
    (sonde.directory / "old").mkdir()
    text = (
        "volatile long sink;\nint main(void)\n{\n"
        "\tfor (long i = 0; i < 100000000; i++) sink += i; /* d\xe9j\xe0 \033[1m */\n}\n"
    )
    (sonde.directory / "old/app.c").write_bytes(encode(text))
    subprocess.run(["gcc", "-O1", "-g", "old/app.c", "-o", "app"], cwd=sonde.directory, check=True)
    return sonde.record("./app"), text.splitlines()


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").rstrip().encode("latin-1"),
    ],
    ids=["plain", "Windows", "Latin-1 and CR"],
)
def test_source_as_people_save_it(sonde, encode):
    run, lines = record_own_source(sonde, encode)
    rows = run.rows("source")
    assert [(row["line"], row["text"]) for row in rows] == list(enumerate(lines, 1))[1:]
    assert rows[2]["cpu.self"] == run.total("main", "cpu.self")
    assert "\033" not in run.text("source") and "        for (long" in run.text("source")
    assert run.table("source")["warnings"] == run.table("functions")["warnings"]


def test_sources_that_moved_or_changed(sonde):
    run, lines = record_own_source(sonde)
    (sonde.directory / "old").rename(sonde.directory / "new")
    assert "--source-map" in str(run.table("source")["warnings"])
    assert [row["text"] for row in run.rows("source")] == [None]
    maps = ["--source-map", "/a=/b", "--source-map", f"{sonde.directory}/old/=new"]
    for options in (maps, ["--source-dir", "/", "--source-dir", "new"]):
        assert run.rows("source", *options)[2]["text"] == lines[3]
    os.utime(sonde.directory / "new/app.c", (2**32, 2**32))
    warnings = run.table("source", "--source-dir", "new")["warnings"]
    assert "new/app.c is newer than app" in str(warnings)


@pytest.mark.parametrize("sampler", ["auto", "external"])
def test_an_experiment_outlives_a_rebuild(sonde, build, sampler):
    prepare(sonde, build, [], "true")
    run = sonde.record("./app", setup=f"user-{sampler}")
    shutil.copy(build("nests.c"), sonde.directory / "app")
    assert_inlining_is_shown(run)


@pytest.mark.parametrize("policy, kept", [("changing", 0), ("none", 0), ("all", 1)])
def test_keeping_the_systems_binaries(sonde, policy, kept):
    run = sonde.record("sh", "-c", "for i in $(seq 50000); do :; done", options=["--keep", policy])
    with open(shutil.which("sh"), "rb") as shell:
        assert [path.read_bytes() for path in run.path.glob("binaries/*")].count(
            shell.read()
        ) == kept
