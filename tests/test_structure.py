"""Loops, blocks, instructions and their arithmetic, on programs whose answers are known."""
import re
import subprocess

import pytest

from harness import PROGRAMS, need

C_BUILDS = [(compiler, level) for compiler in ("gcc", "clang", "g++") for level in ("-O2", "-O3")]


@pytest.fixture
def sonde(sonde):
    sonde.report_options = []
    return sonde


def marked_loops(source):
    """Maps each loop's name to its line and depth."""
    lines = enumerate((PROGRAMS / source).read_text().splitlines(), 1)
    found = ((number, re.search(r"LOOP ([a-z]+) (\d)", line)) for number, line in lines)
    return {mark[1]: (number, int(mark[2])) for number, mark in found if mark}


def assert_loops_are_right(run, source):
    marks = marked_loops(source)
    for name in marks.keys() & run.truth.keys():
        rows = [row for row in run.rows("loops") if (row["line"], row["depth"]) == marks[name]]
        assert sum(row["cpu.total"] for row in rows) == run.about(run.truth[name], rel=0.1), name
        assert rows[0]["file"] == str(PROGRAMS / source)
        assert rows[0]["vector_bits"] == (128 if name == "packed" else 0), name
    assert set(marks.values()) <= {(row["line"], row["depth"]) for row in run.rows("loops")}


@pytest.mark.parametrize("compiler, level", C_BUILDS)
def test_loops_of_c_and_cpp(sonde, build, compiler, level):
    run = sonde.record(build("nests.c", level, compiler=compiler))
    assert_loops_are_right(run, "nests.c")
    own = [row for row in run.rows("loops") if row["module"] == "nests"]
    tangled = [row for row in own if row["irreducible"]]
    assert [row["function"].partition("(")[0] for row in tangled] == ["tangled"]
    assert tangled[0]["cpu.self"] == run.about(run.truth["tangled"], rel=0.1)


@pytest.mark.parametrize("level", ["-O2", "-O3"])
def test_loops_of_fortran(sonde, build, level):
    assert_loops_are_right(sonde.record(build("nests.f90", level, "-fno-inline")), "nests.f90")


@pytest.mark.parametrize("flags", [["-no-pie", "-fno-pie"], ["-fno-plt"], ["-O0"]])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_switch_stays_in_its_loop_without_symbols(sonde, build, compiler, flags):
    program = build("nests.c", "-DNO_NESTS", *flags, compiler=compiler)
    subprocess.run(["strip", "-o", sonde.directory / "bare", program], check=True)
    symbols = subprocess.check_output(["nm", program], text=True).split()
    name = f"bare+{int(symbols[symbols.index('switching') - 2], 16):#x}"
    run = sonde.record("./bare", rate=200)
    (loop,) = [row for row in run.rows("loops") if row["function"] == name]
    assert loop["cpu.total"] == run.total(name) > 0 and loop["line"] is None


@pytest.fixture(scope="module")
def nests(new_sonde, build):
    sonde = new_sonde()
    sonde.report_options = []
    return sonde.record(build("nests.c"))


def test_loops_lie_between_the_right_frames(nests):
    rows = nests.rows("tree")
    start = next(i for i, row in enumerate(rows) if row["function"] == "vectorized")
    line = {name: place[0] for name, place in marked_loops("nests.c").items()}
    path = rows[start : start + 5]
    assert [(row["kind"], row["function"]) for row in path] == [
        ("call", "vectorized"),
        ("loop", "vectorized"),
        ("loop", "vectorized"),
        ("inline", "scale_row"),
        ("loop", "scale_row"),
    ]
    assert [row["depth"] - path[0]["depth"] for row in path] == [0, 1, 2, 3, 4]
    assert [path[i]["line"] for i in (1, 2, 4)] == [line["rounds"], line["rows"], line["packed"]]
    assert f"loop at nests.c:{line['scalar']}, scalar" in nests.text("tree", "-n0")
    assert "inline" not in {row["kind"] for row in nests.rows("tree", "--no-inline")}


def test_flops(nests):
    rows = {row["function"]: row for row in nests.rows("flops", "--no-inline")}
    packed, scalar = rows["vectorized"], rows["dependent"]
    assert (packed["double"], packed["vector_bits"], packed["vector_share"]) == (0, 128, 1)
    assert (scalar["single"], scalar["vector_bits"], scalar["vector_share"]) == (0, 0, 0)
    assert packed["single"] == pytest.approx(8, rel=0.2)
    assert scalar["add"] == scalar["multiply"] == pytest.approx(1, rel=0.2)
    assert "static counts" in nests.text("flops")


def test_an_fma_counts_twice(sonde, build):
    with open("/proc/cpuinfo") as facts:
        if not {"fma", "avx2"} <= set(facts.read().split()):
            pytest.skip("this processor has no FMA")
    run = sonde.record(build("nests.c", "-mavx2", "-mfma"), rate=200)
    loop = next(row for row in run.rows("loops") if row["function"] == "scale_row")
    counts = [loop[name] for name in ("flops", "fma", "single", "vector_bits", "loads", "stores")]
    assert counts == [16, 16, 16, 256, 2, 1]


def objdump(program, function):
    listing = subprocess.check_output(
        [need("objdump"), f"--disassemble={function}", "--no-show-raw-insn", program], text=True
    )
    return [(f"0x{at}", text) for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]


def test_instructions_are_those_of_objdump(nests, build):
    expected = objdump(build("nests.c"), "vectorized")
    rows = nests.rows("asm", "--function", "scale_row")
    assert [row["address"] for row in rows] == [address for address, _ in expected]
    for row, (_, text) in zip(rows, expected):
        if "xmm" in text:
            assert row["text"].split()[0] == text.split()[0]
    assert sum(row["cpu.self"] for row in rows) == pytest.approx(nests.total("vectorized"))
    intel = nests.rows("asm", "--function", "vectorized", "--syntax", "intel")
    assert not any("%" in row["text"] for row in intel)
    text = nests.text("asm", "--function", "main")
    assert "<vectorized>" in text and "<printf@plt>" in text and "skid" in text
    assert re.search(
        r"\+-*> .*\n(.*\|.*\n)+.*\+-+ +jn", nests.text("asm", "--function", "dependent")
    )


def test_three_kinds_of_block(nests):
    starts = {}
    for kind in ("relaxed", "strict", "stricter"):
        rows = [
            row
            for function in ("main", "switching")
            for row in nests.rows("blocks", "--function", function, "--blocks", kind)
        ]
        starts[kind] = {row["address"] for row in rows}
        in_switch = sum(row["cpu.self"] for row in rows if row["function"] == "switching")
        assert in_switch == pytest.approx(nests.total("switching"))
    assert starts["relaxed"] < starts["strict"] < starts["stricter"]
    listing = nests.rows("asm", "--function", "main")
    after_calls = {b["address"] for a, b in zip(listing, listing[1:]) if "call" in a["text"]}
    assert after_calls <= starts["stricter"] and not after_calls & starts["strict"]
