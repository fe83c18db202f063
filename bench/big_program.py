"""Builds a template-heavy C++ program with very much DWARF."""

from pathlib import Path

from tools import run

UNIT = Path(__file__).resolve().parent / "template_unit.cpp"
DWARF_BYTES = 520_000_000
MAIN = """
{declarations}
int main()
{{
    double sum = 0;
{calls}
    return sum < 0;
}}
"""


def dwarf_bytes(path: str) -> int:
    rows = (line.split() for line in run("size", "-A", path).output.splitlines())
    return sum(int(row[1]) for row in rows if row and row[0].startswith(".debug_"))


def link(compiler: str, units: int, program: str) -> None:
    """Each unit is a copy of one object file under other names, and takes as long to run."""
    original = Path("unit.o").read_bytes()
    names = [f"unit{number:04}" for number in range(units)]
    for name in names:
        Path(f"{name}.o").write_bytes(original.replace(b"unit0000", name.encode()))
    Path("main.cpp").write_text(
        MAIN.format(
            declarations="\n".join(f'extern "C" double run_{name}(int);' for name in names),
            calls="\n".join(f"    sum += run_{name}(8000);" for name in names),
        )
    )
    objects = [f"{name}.o" for name in names]
    options = ["-O2", "-g", "-fuse-ld=lld", "-Wl,--build-id"]
    run(compiler, *options, "main.cpp", *objects, "-o", program)
    for path in objects:
        Path(path).unlink()


def build(compiler: str, program: str) -> None:
    run(compiler, "-std=c++17", "-O2", "-g", "-c", str(UNIT), "-o", "unit.o")
    few = 8
    link(compiler, few, program)
    link(compiler, DWARF_BYTES * few * 21 // 20 // dwarf_bytes(program), program)
    if dwarf_bytes(program) < DWARF_BYTES:
        raise RuntimeError(f"{program} has only {dwarf_bytes(program)} bytes of DWARF")
