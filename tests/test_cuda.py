"""CUDA's kernels in cubins, in fat binaries and inside programs. No GPU is needed."""
import os
import random
import re
import shutil
import struct
import subprocess
from collections import Counter

import pytest

from harness import BUILD, PROGRAMS, ROOT
from test_inspect import SANITIZED, inspect

pytestmark = pytest.mark.computing

SOURCE = PROGRAMS / "kernels.cu"
FIXTURES = ROOT / "tests" / "fixtures"
ARCHITECTURES = ["sm_80", "sm_90"]
BOTH = [f"-gencode=arch=compute_{name[3:]},code={name}" for name in ARCHITECTURES]
FUNCTIONS = {
    "evaluate(float*, int, int)",
    "void multiply<double>(double*, double const*, int)",
    "interpret",
    "straight(float*)",
    "total(float const*, int)",
}


def find_tool(name):
    places = [os.environ["PATH"], "/usr/local/cuda/bin", str(ROOT / "build-tools/cuda/bin")]
    return shutil.which(name, path=os.pathsep.join(places)) or pytest.skip(
        f"{name} is not installed"
    )


@pytest.fixture
def nvdisasm(monkeypatch):
    path = find_tool("nvdisasm")
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + os.path.dirname(path))
    return path


@pytest.fixture(scope="module")
def nvcc(shared_directory):
    built = {}

    def compile_kernels(*flags):
        if flags not in built:
            output = shared_directory / f"kernels{len(built)}"
            subprocess.run([find_tool("nvcc"), "-O2", *flags, SOURCE, "-o", output], check=True)
            built[flags] = output
        return built[flags]

    return compile_kernels


def rows_of(sonde, *arguments, **options):
    return inspect(sonde, *arguments, program=SANITIZED, **options)["rows"]


def line_of(text):
    return next(i for i, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def marked_loops():
    marks = re.findall(r"LOOP ([a-z]+) (\d)", SOURCE.read_text())
    return {(name, line_of(f"LOOP {name} {depth}"), int(depth)) for name, depth in marks}


def loops_for(architecture, rows):
    own = [
        row for row in rows if row["architecture"] == architecture and row["file"] == str(SOURCE)
    ]
    return {
        (re.search(r"(\w+)([<(]|$)", row["function"])[1], row["line"], row["depth"]) for row in own
    }


ON_HOST = {loop for loop in marked_loops() if loop[0] == "main"}
ON_GPU = marked_loops() - ON_HOST


@pytest.mark.parametrize(
    "flags",
    [
        ["-g"],
        ["-g", "-c", "-Xfatbin=-compress-all"],
        ["-g", "-shared", "-Xcompiler=-fPIC", "-rdc=true"],
        ["-fatbin"],
    ],
    ids=["program", "compressed object", "device-linked library", "fatbin"],
)
def test_loops_and_lines_for_two_architectures(sonde, nvcc, nvdisasm, flags):
    path = nvcc("-lineinfo", *BOTH, *flags)
    rows = rows_of(sonde, "loops", path)
    for architecture in ARCHITECTURES:
        assert loops_for(architecture, rows) == ON_GPU
    on_gpu = [row for row in rows if row["architecture"] in ARCHITECTURES]
    assert len({row["address"] for row in on_gpu}) == len(on_gpu)
    assert {(row["file"], row["flops"]) for row in on_gpu} == {(str(SOURCE), None)}
    assert {row["module"] for row in on_gpu} == {f"{path.name}:{name}" for name in ARCHITECTURES}
    if "-g" in flags:
        (host,) = {row["architecture"] for row in rows} - set(ARCHITECTURES)
        assert loops_for(host, rows) == ON_HOST


@pytest.mark.parametrize("option", ["-lineinfo", "-G"])
def test_a_cubin(sonde, nvcc, nvdisasm, option):
    path = nvcc(option, "-cubin", "-arch=sm_90")
    assert loops_for("sm_90", rows_of(sonde, "loops", path)) == ON_GPU
    assert {row["function"] for row in rows_of(sonde, "functions", path)} >= FUNCTIONS


def test_instructions_and_lines_are_those_of_nvdisasm(sonde, nvcc, nvdisasm):
    path = nvcc("-lineinfo", "-cubin", "-arch=sm_90")
    listing = subprocess.check_output([nvdisasm, "-c", "-g", path], text=True)
    for name in "evaluate", "multiply", "straight":
        section = re.search(rf"\.section\s+\.text\.\w*{name}.*?(?=\.section\s|\Z)", listing, re.S)[
            0
        ]
        expected, line = [], None
        for number, offset, word in re.findall(
            r'", line (\d+)$|/\*(\w+)\*/\s+(\S+?);?\s', section, re.M
        ):
            line = int(number) if number else line
            expected += [(int(offset, 16), word, line)] if offset else []
        rows = rows_of(sonde, "asm", "--function", name, path)
        start = int(rows[0]["address"], 16)
        found = [
            (int(row["address"], 16) - start, row["text"].split()[0], row["line"]) for row in rows
        ]
        assert found == expected and len(found) > 8


def inlining_of_nvdisasm(listing):
    """Maps each offset in each section of code to its lines, from the innermost out."""
    sections, chain, is_new = [], [], True
    for line in listing.splitlines():
        if re.match(r"\s*\.section\s", line):
            sections.append({})
        elif place := re.search(r'//## File "(.*?)", line (\d+)', line):
            chain = ([] if is_new else chain) + [(os.path.basename(place[1]), place[2])]
            is_new = "inlined at" not in line
        elif offset := re.match(r"\s*/\*(\w+)\*/", line):
            sections[-1][int(offset[1], 16)] = chain
    return sections


def compare_inlining(nvdisasm, path):
    """Counts the instructions by the depth of their chain, and as 0 those where it differs."""
    listing = subprocess.check_output([nvdisasm, "-c", "-gi", path], text=True)
    depths, start = Counter(), 0x101000  # each kernel starts on the next free page
    for section in inlining_of_nvdisasm(listing):
        addresses = "".join(f"{start + offset:x}\n" for offset in section)
        command = [BUILD / "tests/print_inlining", path]
        chains = subprocess.check_output(command, input=addresses, text=True).split("\n\n")
        for expected, chain in zip(section.values(), chains):
            found = [tuple(frame.split("\t")[1:]) for frame in chain.splitlines()]
            depths[len(found) if found == expected else 0] += 1
        start += (max(section) // 0x1000 + 1) * 0x1000
    return depths


def test_inlined_calls_are_those_of_nvdisasm(nvcc, nvdisasm):
    depths = compare_inlining(nvdisasm, nvcc("-lineinfo", "-cubin", "-arch=sm_90"))
    assert set(depths) == {1, 2, 3}


def test_inlining_calls_blocks_and_tables(sonde, nvcc, nvdisasm):
    path = nvcc("-lineinfo", *BOTH, "-fatbin")
    text = sonde.run("inspect", "asm", "-n0", "--function", "evaluate@sm_80", path).stdout
    assert f"line {line_of('INNERMOST')} in square(float)" in text and "sm_90" not in text
    rows = rows_of(sonde, "asm", "--function", "interpret@sm_80", path)
    assert any(re.match(r"CALL\S+ 0x\w+ <total\(", row["text"]) for row in rows)
    targets = re.findall(r"0x\w+", "".join(row["text"].partition("// to")[2] + " " for row in rows))
    blocks = rows_of(sonde, "blocks", "--function", "interpret@sm_80", path)
    assert len(targets) >= 3 and set(targets) <= {block["address"] for block in blocks}
    assert len(rows_of(sonde, "blocks", "--function", "straight@sm_90", path)) == 1


@pytest.mark.parametrize("packing", ["plain", "lz4", "zstd"])
def test_symbols_and_lines_need_no_tools(sonde, packing):
    path, nothing = FIXTURES / f"kernels-{packing}.fatbin", {"PATH": "/nowhere", "CUDA_HOME": ""}
    rows = rows_of(sonde, "functions", path, env=nothing)
    assert {(row["function"], row["architecture"]) for row in rows} == {
        (name, "sm_80") for name in FUNCTIONS
    }
    words = ["source", "--source-dir", PROGRAMS, "--function", "evaluate", path]
    assert any("LOOP evaluate" in row["text"] for row in rows_of(sonde, *words, env=nothing))


def test_a_missing_nvdisasm_is_named(sonde, nvcc):
    if os.path.exists("/usr/local/cuda/bin/nvdisasm"):
        pytest.skip("nvdisasm lies where Sonde always looks")
    path, nothing = nvcc("-lineinfo", *BOTH, "-g"), {
        "PATH": "/nowhere",
        "CUDA_HOME": "",
        "CUDA_PATH": "",
    }
    table = inspect(sonde, "loops", path, env=nothing)
    assert "main" in {row["function"] for row in table["rows"]}
    assert ["nvdisasm is not installed" in warning for warning in table["warnings"]] == [True]
    done = sonde.run("inspect", "asm", "--function", "evaluate@sm_80", path, env=nothing)
    assert done.returncode == 1 and "nvdisasm is not installed" in done.stderr


@pytest.mark.parametrize(
    "script, message",
    [
        ("exec sleep 60", "did not finish in 0.5 s"),
        ("exec sleep 60 >&-", "did not finish in 0.5 s"),
        ("echo 'Unsupported SM version' >&2; exit 3", "status 3 (Unsupported SM version)"),
        ("kill -TERM $$", "signal 15"),
        ("echo hello", "is no listing of that code"),
        ("printf '.section .text.interpret,\\n/*0000*/ EXIT ;\\n'", "is no listing of that code"),
        ("exec head -c 99999999 /dev/zero", "far more than a listing"),
    ],
)
def test_an_odd_nvdisasm(sonde, script, message):
    fake = sonde.directory / "nv disasm;"
    fake.write_text(f"#!/bin/sh\n{script}\n")
    fake.chmod(0o755)
    env = {
        "SONDE_NVDISASM": str(fake),
        "SONDE_NVDISASM_SECONDS": "0.5" if "sleep" in script else "60",
    }
    done = sonde.run(
        "inspect", "loops", FIXTURES / "kernels-plain.fatbin", env=env, program=SANITIZED
    )
    assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1


def test_ptx_is_explained(sonde, nvcc):
    done = sonde.run("inspect", "functions", nvcc("-fatbin", "-arch=compute_80"))
    assert (
        done.returncode == 1
        and "compute_80 only as PTX" in done.stderr
        and "-arch=sm_80" in done.stderr
    )


@pytest.mark.parametrize("packing", ["plain", "lz4", "zstd"])
def test_a_cut_or_corrupt_fat_binary(sonde, packing):
    whole, generator = (FIXTURES / f"kernels-{packing}.fatbin").read_bytes(), random.Random(1)
    payload = 16 + struct.unpack_from("<I", whole, 20)[0]

    def run(data):
        (sonde.directory / "app").write_bytes(data)
        return sonde.run("inspect", "source", "--function", "evaluate", "app", program=SANITIZED)

    for data, message in [
        (whole[:10], "damaged fat binary: it is cut short"),
        (whole[:-9], "damaged fat binary: it is cut short"),
        (whole + b"more than there was", "a container has no valid header"),
        (whole[:24] + b"\xff" * 8 + whole[32:], "an entry does not fit its container"),
        (whole[:payload] + bytes(40) + whole[payload + 40 :], "damaged GPU code for sm_80"),
    ]:
        done = run(data)
        assert done.returncode == 1 and message in done.stderr and done.stderr.count("\n") == 1
    for _ in range(10):
        flipped = bytearray(whole)
        for _ in range(30):
            flipped[generator.randrange(payload, len(whole))] = generator.randrange(256)
        done = run(flipped)
        assert done.returncode == 0 or done.stderr.startswith("sonde: "), done.stderr


def test_a_corrupt_fat_binary_in_a_program(sonde, nvcc):
    whole = nvcc("-lineinfo", *BOTH, "-g").read_bytes()
    (sonde.directory / "app").write_bytes(
        whole.replace(b"\x50\xed\x55\xba\1\0\x10\0", b"\x50\xed\x55\xba\1\0\1\0")
    )
    done = sonde.run("inspect", "functions", "app")
    assert done.returncode == 1 and "app has a damaged fat binary" in done.stderr
