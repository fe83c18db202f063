"""A binary's structure without a run."""
import json
import os
import pty
import random
import shutil
import subprocess

import pytest

from harness import BUILD, need

pytestmark = pytest.mark.computing

SANITIZED = BUILD / "bin/sonde-sanitized"


def inspect(sonde, *arguments, **options):
    done = sonde.run("inspect", "--format", "json", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def rows_of(sonde, *arguments):
    return inspect(sonde, *arguments, program=SANITIZED)["rows"]


def without_times(row):
    return {name: value for name, value in row.items() if "." not in name and name != "block"}


def compilers_file(option):
    return subprocess.check_output([need("g++"), option], text=True).strip()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_rows_are_a_reports_less_the_times(sonde, build, compiler):
    program = build("nests.c", compiler=compiler)
    sonde.report_options = []
    run = sonde.record(program)
    loops = rows_of(sonde, "loops", program)
    sampled = [without_times(row) for row in run.rows("loops") if row["module"] == program.name]
    assert len(sampled) >= 5 and all(row in loops for row in sampled)
    instructions = rows_of(sonde, "asm", "--function", "dependent", program)
    padding = {row["address"] for row in instructions if "nop" in row["text"]}
    for view in (["asm"], ["asm", "--syntax", "intel"], ["blocks", "--blocks", "stricter"]):
        words = [*view, "--function", "dependent"]
        listed, reported = rows_of(sonde, *words, program), run.rows(*words)
        if view[0] == "blocks":  # padding is a block only where a sample fell in it
            reported = [row for row in reported if row["address"] not in padding]
            listed = [row for row in listed if row["address"] not in padding]
        assert listed == list(map(without_times, reported))
    source = rows_of(sonde, "source", "--function", "vectorized", program)
    assert sum("LOOP" in row["text"] for row in source) == 2


@pytest.mark.parametrize("strip", [False, True], ids=["symbols", "stripped"])
def test_every_function_is_listed_once(sonde, build, strip):
    program = shutil.copy(build("nests.c", "-fno-reorder-blocks-and-partition"), sonde.directory)
    symbols = subprocess.check_output(["nm", "-n", "-S", program], text=True).splitlines()
    sized = [line.split() for line in symbols if line[34:36] in ("t ", "T ")]
    if strip:
        subprocess.run(["strip", program], check=True)
    names = [f"nests+{int(at, 16):#x}" if strip else name for at, _, _, name in sized]
    names = [name.partition(".")[0] for name in names]  # a clone has the name of its origin
    listed = [row["function"] for row in rows_of(sonde, "functions", program)]
    assert len(names) > 5 and [name for name in listed if name in names] == names


@pytest.mark.parametrize(
    "compiler, flags",
    [
        *(("gcc", [f"-Wa,--compress-debug-sections={how}"]) for how in ("zstd", "zlib-gnu")),
        ("clang", ["-fno-pie", "-ffunction-sections", "-gz"]),
    ],
)
def test_an_object_file_reads_as_if_linked(sonde, build, compiler, flags):
    def structure(path):
        loops = rows_of(sonde, "loops", path)
        return sorted((row["function"], row["line"], row["depth"], row["flops"]) for row in loops)

    part = build("nests.c", "-c", *flags, compiler=compiler)
    subprocess.run([compiler, "-no-pie", part, "-o", "app"], cwd=sonde.directory, check=True)
    assert structure(part) == structure("app") and len(structure(part)) > 5
    calls = " ".join(row["text"] for row in rows_of(sonde, "asm", "--function", "main", part))
    assert "<vectorized>" in calls and "<printf>" in calls


@pytest.mark.parametrize("processor", ["aarch64", "i386"])
def test_functions_for_another_processor(sonde, processor):
    (sonde.directory / "two.c").write_text("int one() { return 1; }\nint two() { return 2; }\n")
    options = f"--target={processor}-linux-gnu -fuse-ld=lld -nostdlib -shared -falign-functions=64"
    subprocess.run([need("clang"), *options.split(), "two.c"], cwd=sonde.directory, check=True)
    assert [row["function"] for row in rows_of(sonde, "functions", "a.out")] == ["one", "two"]


@pytest.mark.parametrize("has_dwarf", [False, True])
def test_one_processor_gives_the_same_bytes(sonde, has_dwarf):
    library = SANITIZED if has_dwarf else compilers_file("-print-file-name=libstdc++.so")
    one = {min(os.sched_getaffinity(0))}
    alone = inspect(sonde, "loops", library, preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert alone == inspect(sonde, "loops", library, program=SANITIZED)
    assert len(alone["rows"]) > 300


def test_a_progress_bar_shows_on_a_terminal_only(sonde):
    words = ["inspect", "loops", "-n1", compilers_file("-print-prog-name=cc1plus")]
    assert sonde.run(*words).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([sonde.path, *words], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    if shown == b"end":
        pytest.skip("this machine is done before a bar is due")
    *bars, erased, _ = shown.decode().split("\r")
    assert any(bar.endswith("%") for bar in bars) and not erased.strip()
    assert len(erased) >= max(map(len, bars))


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("loops text", 1, "text is not a whole ELF file"),
        ("loops absent", 1, "cannot read absent"),
        ("loops foreign", 1, "foreign is for a processor whose instructions Sonde cannot decode"),
        ("loops core", 1, "core is a core dump"),
        ("asm --function dependant app", 1, "did you mean 'dependent'"),
        ("asm app", 2, "name it with --function"),
        ("loops --function main app", 2, "sonde inspect source --function"),
        ("loops --sort cpu.self app", 2, "cpu.self"),
        ("tree app", 2, "functions, loops, blocks, asm, source"),
        ("app", 2, "a view and one binary"),
    ],
)
def test_bad_input(sonde, build, words, status, message):
    whole = shutil.copy(build("nests.c"), sonde.directory / "app").read_bytes()
    (sonde.directory / "core").write_bytes(whole[:16] + b"\4\0" + whole[18:])
    (sonde.directory / "foreign").write_bytes(whole[:18] + b"\x2b\0" + whole[20:])
    (sonde.directory / "text").write_text("#!/bin/sh\n")
    done = sonde.run("inspect", *words.split())
    assert done.returncode == status and message in done.stderr


def test_a_damaged_object_file(sonde, build):
    whole, generator = build("nests.c", "-c").read_bytes(), random.Random(1)
    for _ in range(40):
        flipped = bytearray(whole)
        for _ in range(60):
            flipped[generator.randrange(64, len(whole))] = generator.randrange(256)
        (sonde.directory / "app").write_bytes(flipped)
        done = sonde.run("inspect", "loops", "app", program=SANITIZED)
        assert done.returncode == 0 or done.stderr.startswith("sonde: app is "), done.stderr


def test_a_cut_or_damaged_file_shows_what_it_can(sonde, build):
    whole, generator = build("nests.c").read_bytes(), random.Random(1)
    (sonde.directory / "app").write_bytes(whole[:-100])
    table = inspect(sonde, "loops", "app")
    assert len(table["rows"]) >= 5 and "/app has" in table["warnings"][0]
    for size in range(0, len(whole), len(whole) // 20):
        flipped = bytearray(whole)
        for _ in range(200):
            flipped[generator.randrange(64, len(whole))] = generator.randrange(256)
        for data in (whole[:size], flipped):
            (sonde.directory / "app").write_bytes(data)
            done = sonde.run("inspect", "loops", "app", program=SANITIZED)
            assert done.returncode == 0 or done.stderr.startswith("sonde: app is "), done.stderr
            assert data is flipped or "app" in done.stderr
