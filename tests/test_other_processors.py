"""The structure of binaries for other processors, against their sources and their objdump."""
import random
import re
import shutil
import subprocess

import pytest

import foreign_check
from harness import PROGRAMS, need
from test_inspect import inspect, rows_of

pytestmark = pytest.mark.computing

SOURCE = PROGRAMS / "portable_loops.c"
# The target, and the options that choose a kind of code.
VARIANTS = {
    "aarch64": ["aarch64-linux-gnu"],
    "aarch64-protected": [
        "aarch64-linux-gnu",
        "-march=armv8.3-a+sve",
        "-mbranch-protection=standard",
    ],
    "i386": ["i686-linux-gnu", "-msse2", "-mfpmath=sse"],
    "a32": ["arm-linux-gnueabihf", "-marm"],
    "thumb": ["arm-linux-gnueabihf", "-mthumb"],
    "mips32": ["mipsel-linux-gnu"],
    "mips64": ["mips64el-linux-gnuabi64"],
    "ppc64le": ["powerpc64le-linux-gnu"],
}
BUILDS = [(variant, compiler) for variant in VARIANTS for compiler in ("gcc", "clang")]


def compile_for(directory, variant, compiler, *flags, source=SOURCE):
    """A shared library, which needs no C library of the target."""
    target, *options = VARIANTS[variant]
    command = (
        [need("clang"), f"--target={target}"] if compiler == "clang" else [need(f"{target}-gcc")]
    )
    linker = ["-fuse-ld=lld"] if compiler == "clang" and "-c" not in flags else []
    common = "-O2 -g -fPIC -fno-semantic-interposition -fno-unroll-loops -shared -nostdlib -w"
    words = [*command, *linker, *common.split(), *options, *flags, source, "-o", "app"]
    subprocess.run(words, cwd=directory, check=True)
    return directory / "app"


def marked_loops():
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    found = ((number, re.search(r"LOOP ([a-z_]+) (\d)", line)) for number, line in lines)
    return {(mark[1], number, int(mark[2])) for number, mark in found if mark}


def loops_of(sonde, path):
    return {(row["function"], row["line"], row["depth"]) for row in rows_of(sonde, "loops", path)}


def listing(sonde, function, path="app"):
    return [row["text"] for row in rows_of(sonde, "asm", "--function", function, path)]


@pytest.mark.parametrize("variant, compiler", BUILDS)
def test_functions_loops_and_calls(sonde, variant, compiler):
    compile_for(sonde.directory, variant, compiler)
    loops = rows_of(sonde, "loops", "app")
    assert {(row["function"], row["line"], row["depth"]) for row in loops} == marked_loops()
    assert {row["file"] for row in loops} == {str(SOURCE)}
    is_counted = variant.startswith(("aarch64", "i386"))
    assert all((row["flops"] is not None) == is_counted for row in loops)
    assert all((row["vector_bits"] is not None) == is_counted for row in loops)

    names = [row["function"] for row in rows_of(sonde, "functions", "app")]
    own = ["checking", "give_up", "literals", "main", "nested", "searching", "switching"]
    assert sorted(name for name in names if re.fullmatch("[a-z][a-z_]+", name)) == own
    has_stubs = not (variant.startswith("mips") and compiler == "clang")
    assert ({"puts@plt", "abort@plt"} <= set(names)) == has_stubs
    calls = re.findall(r"<(\w+)(?:@plt)?>", "\n".join(listing(sonde, "checking")))
    assert set(calls) == {"give_up", "abort", "puts"}


@pytest.mark.parametrize("variant, compiler", BUILDS)
def test_each_case_of_a_switch_starts_a_block(sonde, variant, compiler):
    """These cases run into each other, so only the table tells where each starts."""
    cases = "".join(f"case {i}: sink = {i + 100};\n" for i in range(14))
    text = "volatile int sink; int run(int i) { switch (i) {\n" + cases + "} return 0; }"
    (sonde.directory / "run.c").write_text(text)
    compile_for(sonde.directory, variant, compiler, "-O1", source="run.c")
    blocks = rows_of(sonde, "blocks", "--function", "run", "app")
    assert 14 <= len(blocks) and not rows_of(sonde, "loops", "app")


@pytest.mark.parametrize("variant", VARIANTS)
def test_stripped_code_has_the_same_loops(sonde, variant):
    def places(name):
        return [(row["address"], row["depth"]) for row in rows_of(sonde, "loops", name)]

    (sonde.directory / "exports").write_text("{ local: *; };")
    flags = ["-funwind-tables", "-Wl,--version-script=exports"]
    compile_for(sonde.directory, variant, "clang", *flags)
    # The source may merge or split loops, so the comparison is with the symbols alone.
    for option, name in ("--strip-debug", "named"), ("--strip-all", "bare"):
        subprocess.run(
            [need("llvm-strip"), option, "app", "-o", name], cwd=sonde.directory, check=True
        )
    assert places("bare") == places("named") and len(places("bare")) >= 5
    assert len(rows_of(sonde, "functions", "bare")) == len(rows_of(sonde, "functions", "named"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_object_file(sonde, variant):
    plain = ["-mno-abicalls"] if variant.startswith("mips") else []
    compile_for(
        sonde.directory, variant, "clang", "-c", "-fno-pic", "-gz", "-ffunction-sections", *plain
    )
    assert loops_of(sonde, "app") == marked_loops()
    calls = re.findall(r"<(\w+)>", "\n".join(listing(sonde, "checking")))
    assert set(calls) == {"give_up", "abort", "puts"}


@pytest.mark.parametrize("variant", ["aarch64", "thumb", "mips32", "ppc64le"])
def test_a_report_reads_the_code_too(sonde, build, variant):
    """A recording knows its binary by the build ID, so another can be put in its place."""
    same_id = "-Wl,--build-id=0x0123456789abcdef"
    program = shutil.copy(
        build("nests.c", "-DNO_NESTS", "-fPIE", "-pie", same_id), sonde.directory / "app"
    )
    run = sonde.record(program, rate=200, options=["--keep", "none"])
    hottest = max(run.rows("asm", "--function", "switching"), key=lambda row: row["cpu.self"])
    compile_for(sonde.directory, variant, "clang", same_id)
    loop = next(row for row in rows_of(sonde, "loops", "app") if row["function"] == "literals")
    (text,) = re.findall(r"\.text +PROGBITS +(\w+)", subprocess.getoutput(f"readelf -SW {program}"))
    start = (
        (int(hottest["address"], 16) & ~15) - (int(loop["address"], 16) - int(text, 16) & ~15) - 16
    )
    compile_for(sonde.directory, variant, "clang", same_id, f"-Wl,-Ttext={start:#x}")
    run = sonde.open(run.name)
    assert "literals" in {row["function"] for row in run.rows("functions")}
    counts = [row for row in run.rows("flops") if row["module"] == "app"]
    assert counts and all((row["double"] is None) == (variant != "aarch64") for row in counts)
    assert {row["text"] for row in run.rows("asm", "--function", "literals")} == set(
        listing(sonde, "literals")
    )


def test_thumb_shows_literals_and_conditions(sonde):
    compile_for(sonde.directory, "thumb", "clang")
    assert sum(text.startswith(".word") for text in listing(sonde, "literals")) >= 6
    assert re.search(
        r"it (eq|ne)\nbx\1 lr", "\n".join(listing(sonde, "searching") + listing(sonde, "nested"))
    )


def test_a_delay_slot_ends_its_block(sonde):
    compile_for(sonde.directory, "mips32", "clang")
    rows = rows_of(sonde, "asm", "--function", "literals", "app")
    blocks = rows_of(sonde, "blocks", "--blocks", "strict", "--function", "literals", "app")
    starts = {int(block["address"], 16) for block in blocks}
    branches = [int(row["address"], 16) for row in rows if re.match("b(eq|ne|le)", row["text"])]
    assert branches and all(at + 8 in starts and at + 4 not in starts for at in branches)


def assemble(sonde, variant, body):
    text = f".globl f\n.type f, %function\nf:\n{body}\n.size f, . - f\n"
    (sonde.directory / "f.s").write_text(text)
    return compile_for(sonde.directory, variant, "gcc", source="f.s")


@pytest.mark.parametrize(
    "variant, instruction, flops, bits",
    [
        ("aarch64", "fmadd d0, d1, d2, d3", 2, 0),
        ("aarch64", "fmla v0.4s, v1.4s, v2.s[1]", 8, 128),
        ("aarch64", "fdiv v0.2s, v1.2s, v2.2s", 2, 64),
        ("aarch64", "fmaxv s0, v1.4s", 3, 128),
        ("aarch64", "add v0.8h, v1.8h, v2.8h", 0, 128),
        ("aarch64-protected", "fmad z0.d, p0/m, z1.d, z2.d", 4, 128),
        ("aarch64-protected", "faddv s0, p0, z1.s", 3, 128),
        ("aarch64-protected", "ldaddal x1, x2, [x3]", 0, 0),
        ("i386", "fmulp", 1, 0),
        ("i386", "vfmadd231pd %ymm0, %ymm1, %ymm2", 8, 256),
    ],
)
def test_flops(sonde, variant, instruction, flops, bits):
    back = "jne 1b" if variant == "i386" else "b.ne 1b"
    assemble(sonde, variant, f"1: {instruction}\n{back}\nret")
    table = inspect(sonde, "loops", "app")
    assert [(row["flops"], row["vector_bits"]) for row in table["rows"]] == [(flops, bits)]
    assert ("counted for 128 bits" in " ".join(table["warnings"])) == (" z" in instruction)


def test_an_unknown_word_is_shown_and_ends_nothing(sonde):
    assemble(
        sonde,
        "aarch64-protected",
        "paciasp\n1: .inst 0x01234567\nfadd z0.s, z1.s, z2.s\ncbnz x0, 1b\nretaa",
    )
    first, unknown, scalable, _, last = listing(sonde, "f")
    assert (first, unknown, last) == ("paciasp", ".inst 0x01234567", "retaa") and "fadd" in scalable
    assert len(rows_of(sonde, "loops", "app")) == 1


def test_aarch64_arithmetic_agrees_with_objdump(sonde):
    generator = random.Random(1)
    tops = [
        0x0E,
        0x0F,
        0x2E,
        0x2F,
        0x4E,
        0x4F,
        0x6E,
        0x6F,
        0x5E,
        0x5F,
        0x7E,
        0x7F,
        0x1E,
        0x1F,
        0x64,
        0x65,
    ]
    words = (generator.choice(tops) << 24 | generator.getrandbits(24) for _ in range(30000))
    path = assemble(sonde, "aarch64", "\n".join(f".inst {word:#x}" for word in words))
    counts, differences = foreign_check.compare("aarch64-linux-gnu", path)
    assert differences == [] and counts["same"] > 3000


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "aarch64-protected"])
def test_bounds_and_jumps_agree_with_objdump(sonde, variant):
    path = compile_for(sonde.directory, variant, "gcc")
    counts, differences = foreign_check.compare(VARIANTS[variant][0], path)
    assert differences == [] and counts["same"] > 100


def test_without_capstone_only_the_text_is_missing(sonde):
    compile_for(sonde.directory, "aarch64", "clang")
    for version in range(3, 7):
        (sonde.directory / f"libcapstone.so.{version}").write_text("not a library")
    hidden = {"LD_LIBRARY_PATH": str(sonde.directory)}
    table = inspect(sonde, "asm", "--function", "give_up", "app", env=hidden)
    assert "libcapstone-dev" in table["warnings"][0]
    assert any(re.fullmatch(r"\.inst 0x9\w+ <puts@plt>", row["text"]) for row in table["rows"])
    assert inspect(sonde, "loops", "app", env=hidden)["warnings"] == []
