"""What asm and source show, and how instructions are counted. No test here reads a clock."""
import csv
import io
import json
import os
import re
import subprocess

import pytest

import objdump_check
from harness import PROGRAMS, need

pytestmark = pytest.mark.computing

KINDS = ["add", "multiply", "fma", "divide"]
PRECISIONS = ["single", "double"]

# Instruction: flops, kind, precision, vector_bits, loads, stores
KNOWN_COUNTS = {
    "addss %xmm1, %xmm0": (1, "add", "single", 0, 0, 0),
    "subsd (%rdi), %xmm0": (1, "add", "double", 0, 1, 0),
    "mulps (%rdi), %xmm0": (4, "multiply", "single", 128, 1, 0),
    "divpd %xmm1, %xmm0": (2, "divide", "double", 128, 0, 0),
    "sqrtsd %xmm1, %xmm0": (1, "divide", "double", 0, 0, 0),
    "rsqrtps %xmm1, %xmm0": (4, "divide", "single", 128, 0, 0),
    "maxpd %xmm1, %xmm0": (2, "add", "double", 128, 0, 0),
    "haddps %xmm1, %xmm0": (4, "add", "single", 128, 0, 0),
    # AVX, whose scalars name whole registers too
    "vaddsd %xmm2, %xmm1, %xmm0": (1, "add", "double", 0, 0, 0),
    "vaddpd %xmm2, %xmm1, %xmm0": (2, "add", "double", 128, 0, 0),
    "vaddpd %ymm2, %ymm1, %ymm0": (4, "add", "double", 256, 0, 0),
    "vaddpd (%rdi), %ymm1, %ymm0": (4, "add", "double", 256, 1, 0),
    "vdivps %ymm2, %ymm1, %ymm0": (8, "divide", "single", 256, 0, 0),
    # FMA, with AMD's of four operands
    "vfmadd231sd %xmm2, %xmm1, %xmm0": (2, "fma", "double", 0, 0, 0),
    "vfnmsub132ss (%rdi), %xmm1, %xmm0": (2, "fma", "single", 0, 1, 0),
    "vfmaddsub213ps %ymm2, %ymm1, %ymm0": (16, "fma", "single", 256, 0, 0),
    "vfmaddpd %ymm3, %ymm2, %ymm1, %ymm0": (8, "fma", "double", 256, 0, 0),
    # AVX-512, where a rounding takes the bits that hold the width
    "vmulps %xmm18, %xmm17, %xmm16": (4, "multiply", "single", 128, 0, 0),
    "vmulps %ymm18, %ymm17, %ymm16": (8, "multiply", "single", 256, 0, 0),
    "vmulps %zmm2, %zmm1, %zmm0{%k1}": (16, "multiply", "single", 512, 0, 0),
    "vmulps {rn-sae}, %zmm2, %zmm1, %zmm0": (16, "multiply", "single", 512, 0, 0),
    "vmulsd {rz-sae}, %xmm2, %xmm1, %xmm0": (1, "multiply", "double", 0, 0, 0),
    "vfmadd231pd (%rdi){1to8}, %zmm1, %zmm0": (16, "fma", "double", 512, 1, 0),
    "vrcp14pd %zmm1, %zmm0": (8, "divide", "double", 512, 0, 0),
    # Half precision
    "vaddsh %xmm2, %xmm1, %xmm0": (1, "add", "single", 0, 0, 0),
    "vmulph %ymm2, %ymm1, %ymm0": (16, "multiply", "single", 256, 0, 0),
    "vfmadd231ph %zmm2, %zmm1, %zmm0": (64, "fma", "single", 512, 0, 0),
    "vfmaddcph %zmm2, %zmm1, %zmm0": (128, "fma", "single", 512, 0, 0),
    "vdpbf16ps %zmm2, %zmm1, %zmm0": (64, "fma", "single", 512, 0, 0),
    # x87
    "faddp %st, %st(1)": (1, "add", "double", 0, 0, 0),
    "fmuls (%rdi)": (1, "multiply", "double", 0, 1, 0),
    "fidivl (%rdi)": (1, "divide", "double", 0, 1, 0),
    "fsqrt": (1, "divide", "double", 0, 0, 0),
    "fstpt (%rdi)": (0, None, None, 0, 0, 1),
    # Integers have a width and no flops
    "paddw %mm1, %mm0": (0, None, None, 64, 0, 0),
    "vpmulld %ymm2, %ymm1, %ymm0": (0, None, None, 256, 0, 0),
    "add %rax, (%rdi)": (0, None, None, 0, 1, 1),
    # Nor do these compute, as scalar loops use them too
    "xorps %xmm0, %xmm0": (0, None, None, 0, 0, 0),
    "vcvtps2pd %xmm1, %ymm0": (0, None, None, 0, 0, 0),
    "ucomisd %xmm1, %xmm0": (0, None, None, 0, 0, 0),
    "vmovupd (%rdi), %zmm0": (0, None, None, 0, 1, 0),
    "vmovupd %zmm0, (%rdi){%k1}": (0, None, None, 0, 0, 1),
    "vgatherdpd (%rdi,%ymm1,8), %zmm0{%k1}": (0, None, None, 0, 1, 0),
    "push (%rdi)": (0, None, None, 0, 1, 1),
    "lea 0x8(%rdi), %rax": (0, None, None, 0, 0, 0),
    "prefetcht0 (%rdi)": (0, None, None, 0, 0, 0),
    "nopw 0x0(%rax,%rax,1)": (0, None, None, 0, 0, 0),
}


def assemble(sonde, lines):
    """A library whose function f has these lines."""
    head, tail = [".globl f", ".type f, @function", "f:"], [".size f, . - f", ""]
    (sonde.directory / "f.s").write_text("\n".join([*head, *lines, *tail]))
    command = [need("gcc"), "-shared", "-nostdlib", "f.s", "-o", "f.so"]
    subprocess.run(command, cwd=sonde.directory, check=True)
    return sonde.directory / "f.so"


def inspect(sonde, *arguments):
    done = sonde.run("inspect", *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def rows_of(sonde, *arguments):
    return json.loads(inspect(sonde, "--format", "json", *arguments))["rows"]


@pytest.fixture(scope="module")
def known_loops(new_sonde):
    """Each of the known instructions in a loop of its own."""
    return assemble(new_sonde(), [*(f"1: {text}; jne 1b" for text in KNOWN_COUNTS), "ret"])


@pytest.mark.parametrize("view", [["loops"], ["blocks", "--function", "f", "--blocks", "strict"]])
def test_instructions_are_counted_by_kind_precision_and_width(sonde, known_loops, view):
    rows = rows_of(sonde, *view, known_loops)
    assert len(rows) >= len(KNOWN_COUNTS)
    for row, (text, known) in zip(rows, KNOWN_COUNTS.items()):
        flops, kind, precision, bits, loads, stores = known
        expected = {name: flops * (name in (kind, precision)) for name in KINDS + PRECISIONS}
        expected.update(flops=flops, vector_bits=bits, loads=loads, stores=stores)
        expected.update(vector_share=int(bits > 0) if flops else None)
        assert {name: row[name] for name in expected} == expected, text


def test_a_loop_sums_its_instructions_and_not_its_inner_loops(sonde):
    inner = "2: vfmadd231ps %zmm2, %zmm1, %zmm0; jne 2b"
    outer = "vaddpd (%rdi), %ymm1, %ymm0; mulss %xmm1, %xmm0; movss %xmm0, (%rdi)"
    library = assemble(sonde, ["1:", outer, inner, "jb 1b", "ret"])
    names = ["depth", "single", "double", "vector_bits", "vector_share", "loads", "stores"]
    assert [[row[name] for name in names] for row in rows_of(sonde, "loops", library)] == [
        [1, 1, 4, 256, 0.8, 1, 1],
        [2, 32, 0, 512, 1, 0, 0],
    ]


@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_the_known_instructions_are_spelled_as_by_objdump(known_loops, syntax):
    need("objdump")
    assert objdump_check.compare(known_loops, syntax) == ({"same": 2 * len(KNOWN_COUNTS) + 1}, [])


@pytest.mark.parametrize("name, syntax", [("libm.so.6", "att"), ("libmvec.so.1", "intel")])
def test_every_instruction_of_a_library_is_objdumps(name, syntax):
    """scripts/objdump-check adds libc and OpenBLAS."""
    need("objdump")
    path = subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
    counts, differences = objdump_check.compare(path, syntax)
    assert differences == []
    assert counts["same"] > max(10000, 0.95 * sum(counts.values()))


def test_arrows_join_jumps_to_their_targets(sonde):
    library = assemble(sonde, ["je 3f", "1: cld", "2: std", "jne 2b", "jb 1b", "3: ret"])
    rows = rows_of(sonde, "asm", "--function", "f", library)
    assert [row["jumps"][-4:] for row in rows] == ["+---", "|+->", "||+>", "||+-", "|+--", "+-->"]
    targets = [row["text"].split()[1] for row in rows if row["text"].startswith("j")]
    assert targets == [rows[i]["address"] for i in (5, 2, 1)]


@pytest.mark.parametrize(
    "flags, printf",
    [
        ([], "printf@plt"),
        (["-fcf-protection", "-Wl,-z,ibtplt"], "printf@plt"),
        (["-fno-plt"], "printf"),
    ],
)
def test_calls_name_their_targets(sonde, build, flags, printf):
    for syntax in ("att", "intel"):
        words = ["asm", "--function", "main", "--syntax", syntax, build("nests.c", *flags)]
        calls = [row["text"] for row in rows_of(sonde, *words) if row["text"].startswith("call")]
        names = [re.fullmatch(r"call .* <(.*)>", call)[1] for call in calls]
        timed = ["vectorized", "dependent", "switching", "tangled"]
        assert [name for name in names if not re.match("clock_|cpu_", name)] == [
            name for function in timed for name in (function, printf)
        ]


@pytest.fixture(scope="module")
def nests(new_sonde, build):
    sonde = new_sonde()
    sonde.report_options = []
    return sonde.record(build("nests.c"))


def shown_lines(run, *words):
    return run.text(*words, env={"COLUMNS": "160"}).splitlines()


@pytest.mark.parametrize("view, key", [("asm", "address"), ("source", "line")])
def test_hot_rows_are_marked_and_skid_is_explained(nests, view, key):
    words = [view, "--function", "dependent"]
    rows, lines = nests.rows(*words), shown_lines(nests, *words)
    whole = sum(round(row["cpu.total"] * 1e9) for row in rows)
    for row in rows:
        share = round(row["cpu.total"] * 1e9) / whole
        line = next(line for line in lines if re.search(rf"[.%s] +{row[key]}(  |$)", line))
        assert line[:3].strip() == ("**" if share >= 0.2 else "*" if share >= 0.05 else "")
    assert any(line.startswith("** ") for line in lines)
    assert "(skid)" in " ".join(lines[-2:])


def test_nothing_is_hot_without_a_run(sonde, build):
    for view in (["asm"], ["source", "--asm"]):
        text = inspect(sonde, *view, "--function", "dependent", build("nests.c"))
        assert "mulsd" in text and "\n*" not in text and "skid" not in text


def test_each_instruction_has_its_blocks_time_beside_it(nests):
    rows = iter(nests.rows("asm", "--function", "switching"))
    blocks = nests.rows("blocks", "--function", "switching", "--blocks", "strict")
    assert sum(block["cpu.self"] > 0 for block in blocks) > 1
    for block in blocks:
        first = next(row for row in rows if row["address"] == block["address"])
        own = [first, *(next(rows) for _ in range(block["instructions"] - 1))]
        assert {row["block"] for row in own} == {block["cpu.self"]}
        assert sum(row["cpu.self"] for row in own) == pytest.approx(block["cpu.self"])


def test_asm_quotes_each_instructions_line_above_it(nests):
    source = (PROGRAMS / "nests.c").read_text().splitlines()
    rows = nests.rows("asm", "--function", "vectorized")
    quoted, label = {}, None
    for line in shown_lines(nests, "asm", "--function", "vectorized"):
        if found := re.match(r"(?:line |nests\.c:)(\d+)( in \w+)?", line):
            label = (int(found[1]), found[2])
            assert line.endswith(source[label[0] - 1].strip())
        elif found := re.search(r" (0x\w+)  ", line):
            quoted[found[1]] = label
    for row in rows:
        assert "nop" in row["text"] or quoted[row["address"]][0] == row["line"]
    (product,) = [row for row in rows if row["text"].startswith("mulps")]
    line, inlined = quoted[product["address"]]
    assert "* 0.5F" in source[line - 1] and inlined == " in scale_row"


def test_source_has_each_instruction_under_its_line(nests):
    rows = nests.rows("source", "--asm", "--function", "dependent")
    listed = {row["address"]: row["text"] for row in nests.rows("asm", "--function", "dependent")}
    under, text = {}, None
    for row in rows:
        if row["address"]:
            under[text].append(row)
        else:
            text = row["text"].strip()
            under[text] = []
    assert {row["address"]: row["text"] for row in rows if row["address"]} == listed
    # The code of an inlined call stands at the call.
    at_call = {row["text"].split()[0] for row in under["x = step(x, doubles[j]);"]}
    assert {"mulsd", "addsd"} <= at_call
    text = nests.text("source", "--asm", "--function", "dependent", "--syntax", "intel")
    assert re.search(r"x = step\(.*\n(.*: .*\n)*.*: mulsd xmm\d+, xmm\d+\n", text)


def test_flops_are_those_of_blocks_weighted_by_their_samples(nests):
    means = {row["function"]: row for row in nests.rows("flops", "--no-inline")}
    for function in ("vectorized", "dependent", "switching"):
        blocks = nests.rows("blocks", "--function", function, "--blocks", "strict")
        whole = sum(block["cpu.self"] for block in blocks)
        for name in [*KINDS, *PRECISIONS, "loads", "stores"]:
            mean = sum(block[name] * block["cpu.self"] for block in blocks) / whole
            assert means[function][name] == pytest.approx(mean), (function, name)


def test_a_narrow_terminal_still_tells_that_a_hot_loop_is_scalar(nests):
    for view in ("loops", "flops"):
        text = nests.text(view, env={"COLUMNS": "80"})
        assert max(map(len, text.splitlines())) <= 80
        assert re.search(r"% .* scalar .* dependent\n", text)
        assert re.search(r"% .* 128-bit .* scale_row\n", text)
        assert "static count" in " ".join(text.split())
    scalar = sum(row["cpu.self"] for row in nests.rows("loops") if row["vector_share"] == 0)
    said = re.search(r"([\d.]+)% of the time is in loops whose", nests.text("loops"))[1]
    assert float(said) == pytest.approx(100 * scalar / nests.summary["cpu"], abs=0.06)


def compile_source(sonde, path, text):
    (sonde.directory / path).parent.mkdir(parents=True, exist_ok=True)
    (sonde.directory / path).write_bytes(text.encode())
    command = [need("gcc"), "-g", "-w", "-shared", "-fPIC", path, "-o", "f.so"]
    subprocess.run(command, cwd=sonde.directory, check=True)


@pytest.mark.parametrize("view", [["asm"], ["source", "--asm"]])
def test_control_characters_stay_text(sonde, view):
    comment = '/* \x1b]0;title\x07 \x9b2J \u202e "a", \x7f */'
    lines = ["int GGGG(void);", "int f(void) {", f"return GGGG(); {comment}", "}"]
    compile_source(sonde, "a\x1b[31m.c", "\n".join(lines))
    library = sonde.directory / "f.so"
    library.write_bytes(library.read_bytes().replace(b"GGGG", b"g\x1b\r\n"))
    words = [*view, "--function", "f", library]
    shown = {name: inspect(sonde, "--format", name, *words) for name in ("text", "csv", "json")}
    for output in shown.values():
        assert output.replace("\n", "").isprintable()
    assert r"a\x1b[31m.c" in shown["text"] and r"<g\x1b\x0d\x0a@plt>" in shown["text"]
    assert r"\x1b]0;title\x07 \xc2\x9b2J \xe2\x80\xae" in shown["text"]
    rows, cells = json.loads(shown["json"])["rows"], list(csv.DictReader(io.StringIO(shown["csv"])))
    assert len(cells) == len(rows) and cells[0]["file"].endswith(r"/a\x1b[31m.c")
    assert any(row["text"].endswith("<g\x1b\r\n@plt>") for row in rows)
    if "source" in view:
        assert lines[2] in [row["text"] for row in rows]
        assert any(cell["text"].endswith(r'"a", \x7f */') for cell in cells)


@pytest.mark.parametrize("view", ["asm", "source"])
def test_moved_and_newer_sources(sonde, view):
    compile_source(sonde, "old/lib/f.c", "int f(void) { return 42; }\n")
    (sonde.directory / "old").rename(sonde.directory / "new")
    (sonde.directory / "new/f.c").write_text("a namesake\n")

    def show(*options):
        done = sonde.run("inspect", view, "--function", "f", *options, "f.so")
        assert done.returncode == 0
        return "return 42" in done.stdout, " ".join(done.stderr.split())

    old = sonde.directory / "old"
    for options in ([], ["--source-map", f"{old}/l=new/l"], ["--source-dir", "absent"]):
        found, warning = show(*options)
        assert not found and f"cannot read {old}/lib/f.c" in warning and "--source-map" in warning
    assert show("--source-map", f"{old}=new") == show("--source-dir", "new") == (True, "")
    os.utime(sonde.directory / "new/lib/f.c", (2**32, 2**32))
    found, warning = show("--source-dir", "new")
    assert found and "new/lib/f.c is newer than f.so" in warning
    (sonde.directory / "new/lib/f.c").write_text("")
    os.utime(sonde.directory / "new/lib/f.c", (0, 0))
    assert show("--source-dir", "new")[1].count("new/lib/f.c ends before the function") == 1
