"""Inlined frames and source lines, from debug information as it really comes."""
import os
import random
import re
import shutil
import subprocess

import pytest

import symbolizer_check
from harness import BUILD, DWZ, PROGRAMS, SEPARATE, need

pytestmark = pytest.mark.usefixtures("with_inlining")

SOURCE = (PROGRAMS / "inlined.cpp").read_text().splitlines()
RELAX = "grid::Cell::relax(long) const"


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


def record_texts(sonde, compiler, **texts):
    """Each keyword is a source's name, with "_" for its dot."""
    names = [name.replace("_", ".") for name in texts]
    for name, text in zip(names, texts.values()):
        (sonde.directory / name).write_text(f'#include "burn.h"\n{text}\n')
    command = [compiler, "-O2", "-g", f"-I{PROGRAMS}", *names]
    subprocess.run(command, cwd=sonde.directory, check=True)
    return sonde.record("./a.out")


INLINED = "static inline __attribute__((always_inline)) void kernel(long n) { burn(n); }\n"


@pytest.mark.parametrize("second", [INLINED, "NOINLINE void kernel(long n) { burn(n); }"])
def test_inlined_namesakes_stay_apart(sonde, second):
    run = record_texts(
        sonde,
        "gcc",
        x_c=f"{INLINED} void other(void); int main() {{ kernel(30000000); other(); }}",
        y_c=f"{second} void other(void) {{ kernel(30000000); }}",
    )
    assert len(run.named("kernel")) == 2 and len(run.named("burn")) == 1


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_static_cpp_function_that_is_both_called_and_inlined(sonde, compiler):
    user = "void (*volatile call)(long) = kernel; int main() { kernel(3e7); call(3e7); }"
    run = record_texts(sonde, compiler, x_cpp=INLINED + user)
    (kernel,) = (row for row in run.rows("functions") if "kernel" in row["function"])
    assert kernel["cpu.total"] == run.about(run.total("main"))


def test_recursion_through_an_inlined_call_is_one_row_in_text(sonde):
    text = """NOINLINE void down(int n);
        static inline __attribute__((always_inline)) void step(int n) { down(n - 1); KEEP_FRAME(); }
        void down(int n) { if (n) step(n); else burn(30000000); }
        int main() { down(500); }"""
    tree = record_texts(sonde, "gcc", x_c=text).text("tree", "-n0")
    assert tree.count(" down") == 1 and "down [recursive]" in tree


FORMS = {
    "DWARF 4": (["-gdwarf-4"], "true"),
    "zlib": (["-gz=zlib"], "true"),
    "zlib, GNU's way": ([], "objcopy --compress-debug-sections=zlib-gnu app"),
    "zstd": ([], "objcopy --compress-debug-sections=zstd app"),
    "split 5": (["-gsplit-dwarf"], "true"),
    "split 4": (["-gsplit-dwarf", "-gdwarf-4"], "true"),
    "no aranges": ([], "objcopy -R .debug_aranges app"),
    "link": ([], SEPARATE),
    "dwz": ([], f"{DWZ} && {SEPARATE}"),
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


def test_split_dwarf_beside_a_binary_with_a_relative_directory(sonde):
    flags = ["-O2", "-g", "-gsplit-dwarf", f"-ffile-prefix-map={sonde.directory}=."]
    subprocess.run(["gcc", *flags, PROGRAMS / "nests.c"], cwd=sonde.directory, check=True)
    done = sonde.run("inspect", "loops", "a.out")
    assert "scale_row" in done.stdout and not done.stderr


def test_a_supplementary_file_is_named_and_not_misread(sonde, build):
    need("dwz")
    prepare(sonde, build, [], DWZ.replace("dwz", "dwz -5"))
    done = sonde.run("inspect", "loops", "app")
    assert "dwz -5" in done.stderr and "solve" in done.stdout and "unnamed" not in done.stdout


def debug_sections(path):
    """The name, size and offset of each."""
    headers = subprocess.check_output(["objdump", "-h", path], text=True)
    found = re.findall(r"\.debug_(\w+) +(\w+) +\w+ +\w+ +(\w+)", headers)
    return {name: (int(size, 16), int(offset, 16)) for name, size, offset in found}


@pytest.mark.parametrize("section", ["info", "abbrev", "line", "rnglists"])
def test_a_destroyed_section_is_named(sonde, build, section):
    data = bytearray(build("nests.c").read_bytes())
    size, offset = debug_sections(build("nests.c"))[section]
    data[offset : offset + size] = b"\xff" * size
    (sonde.directory / "app").write_bytes(data)
    for view in (["loops"], ["asm", "--function", "vectorized"]):
        done = sonde.run("inspect", *view, "app")
        assert "vectorized" in done.stdout and done.stderr.count("app has damaged DWARF") == 1


def test_broken_dwarf_never_sinks_a_report(sonde, build):
    prepare(sonde, build, [], "true")
    run = sonde.record("./app", options=["--keep", "none"], rate=200)
    sections = list(debug_sections(sonde.directory / "app").values())
    whole, generator, named = (sonde.directory / "app").read_bytes(), random.Random(1), 0
    for size, offset in sections * 3:
        data = bytearray(whole)
        for _ in range(30):
            data[offset + generator.randrange(size)] = generator.randrange(256)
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


def test_a_pattern_for_a_function_keeps_its_openmp_bodies(sonde):
    text = '#include "burn.h"\nint main() {\n#pragma omp parallel num_threads(2)\nburn(5e7);\n}\n'
    (sonde.directory / "x.c").write_text(text)
    command = ["gcc", "-O2", "-g", "-fopenmp", f"-I{PROGRAMS}", "x.c"]
    subprocess.run(command, cwd=sonde.directory, check=True)
    assert len(sonde.record("./a.out").rows("threads", "--focus", "^main$")) == 2


def test_a_vector_loop_that_adds_one_by_one_says_so(sonde):
    text = """float a[4096], b[4096];
        __attribute__((noipa)) float dot(void) {
            float sum = 0; for (int i = 0; i < 4096; i++) sum += a[i] * b[i]; return sum; }
        int main() { for (int i = 0; i < 30000; i++) dot(); }"""
    run = record_texts(sonde, "gcc", x_c=text)
    assert "128-bit in part" in run.text("tree") and "one by one" in run.text("loops")
