"""First inputs for the fuzz targets, from the fixtures and from this machine's C library.

Usage: seeds.py TARGET DIRECTORY
"""
import gzip
import random
import struct
import subprocess
import sys
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
CODE_START, TABLES_START, STACK_START = 0x1000, 0x2000, 0x7000
PT_LOAD, PT_GNU_EH_FRAME = 1, 0x6474E550
SEEDS = 150


def part(data):
    return struct.pack("<H", len(data)) + data


def experiment():
    for fixture in sorted(FIXTURES.glob("*.sonde")):
        run, *images = (path.read_bytes() for path in sorted(fixture.glob("data/*.chunks")))
        for choice in range(144):
            repairs = [0, 3, 11, 5][choice // 3 % 4]
            files = [run, *images[choice % len(images) :][: 1 + choice % 3]]
            yield bytes([repairs, choice]) + b"".join(map(part, files))


class Library:
    """The C library's functions, by its unwind tables."""

    def __init__(self):
        path = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True)
        self.data = Path(path.strip()).read_bytes()
        start, count = struct.unpack_from("<32xQ16xH", self.data)
        self.segments = [
            struct.unpack_from("<IIQQQQ", self.data, start + 56 * i) for i in range(count)
        ]
        header = next(segment[3] for segment in self.segments if segment[0] == PT_GNU_EH_FRAME)
        table = self.read(header + 12, 8 * self.number(header + 8))
        self.functions = [(header + a, header + b) for a, b in struct.iter_unpack("<ii", table)]

    def read(self, address, size):
        for kind, _, offset, start, _, length in self.segments:
            if kind == PT_LOAD and start <= address < start + length:
                return self.data[offset + address - start : offset + address - start + size]

    def number(self, address):
        return int.from_bytes(self.read(address, 4), "little")

    def entry(self, address):
        return self.read(address, 4 + self.number(address))

    def common_entry(self, address):
        return self.entry(address + 4 - self.number(address + 4))


def stack(generator, code_size):
    """Return addresses and frame pointers, in no order."""
    words = [
        generator.choice([CODE_START + generator.randrange(code_size), STACK_START + 8 * (i + 4)])
        for i in range(24)
    ]
    return part(struct.pack("<24Q", *words))


def tables(common, entry):
    """A header whose one function starts the code. Compilers write pointers as 32-bit distances."""
    at = 20 + len(common)
    header = struct.pack("<4BiIii", 1, 0x1B, 0x03, 0x3B, 16, 1, CODE_START - TABLES_START, at)
    start = struct.pack("<Ii", len(common) + 4, CODE_START - (TABLES_START + at + 8))
    return header + common + entry[:4] + start + entry[12:]


def cfi():
    library, generator = Library(), random.Random(1)
    entries = [entry for _, entry in library.functions]
    # Expressions are rare, but the signal frame has them, and so do the stubs that come first.
    rare = [entry for entry in entries if b"zRS" in library.common_entry(entry)] + entries[:2]
    for entry in rare + generator.sample(entries, SEEDS):
        size = max(1, min(library.number(entry + 12), 0x1000))
        yield struct.pack("<H", generator.randrange(size)) + stack(generator, size) + tables(
            library.common_entry(entry), library.entry(entry)
        )


def analysis():
    library, generator = Library(), random.Random(1)
    for start, entry in generator.sample(library.functions, SEEDS):
        size = max(1, min(library.number(entry + 12), 512))
        code = library.read(start, size)
        yield struct.pack("<H", generator.randrange(size)) + stack(generator, size) + code


def flow():
    library = Library()
    for start, entry in random.Random(1).sample(library.functions, SEEDS):
        yield b"\0" + library.read(start, max(1, min(library.number(entry + 12), 1024)))
    for source in sorted(FIXTURES.parent.glob("programs/shapes.*")):
        yield b"\0" + source.read_bytes()
    targets = [(1, "i686"), (2, "aarch64"), (3, "armv7"), (3, "thumbv7")]
    for choice, target in targets + [(4, "mipsel"), (5, "mips64el"), (6, "powerpc64le")]:
        source = FIXTURES.parent / "programs/portable_loops.c"
        command = ["clang", f"--target={target}-linux-gnu", "-O2", "-c", "-o", "-", source]
        # The code follows the header.
        yield bytes([choice]) + subprocess.check_output(command)[
            52 if choice in (1, 3, 4) else 64 :
        ][:1500]


def fatbins():
    """nvcc made these of programs/kernels.cu, for sm_80: plain and with either compression."""
    for path in sorted(FIXTURES.glob("kernels-*.fatbin")):
        yield path.read_bytes()


def imports():
    text = "main;f(int, char) 12\r\nmain;run_[j];g_[i];read_[k]\t2.5e1\n\n# note\n<partial>;g 7"
    pprof = (FIXTURES / "small.pprof").read_bytes()
    for content in text.encode("utf-8-sig"), text.encode("utf-16"), pprof, gzip.decompress(pprof):
        for choice in range(0, 256, 7):
            yield bytes([choice]) + content


def scripts():
    settings = [
        "metrics name:ie.%totalcpu:e+cycles:e.IPC:size:address:hwc\nsort -i.insts\nlimit 2",
        "add_exp b\ncompare delta\nname short:soname\nviewmode expert",
        "add_exp b\ncompare ratio\nprintmode ,\nthread_select 1:1,3-4+2:all\ncpu_select 0",
        "printmode html\nobject_hide lib\nobject_api all\npathmap '/a b' /c\naddpath x:y",
        "filters (THRID IN (1, 2) || !(THRID < 4)) && TSTAMP / 10 >= 2 * 1e3 - 1 AND PID != 3",
        'filters FNAME("lib.*|[a-c]+") SOME IN USTACK && !(FNAME("x") IN STACK) && EXPID == 1',
        "# note\r\noutfile x\nscript a\nscript b\ndrop_exp a\nopen_exp c # why",
        "-p 500u -h cycles~user=0,hi,insts,, -t 1-2m -y USR1,r -F =x -a src -C c -J -ea x.jar y",
    ]
    views = [
        "functions\nlines\npcs\nfsummary\nfsingle lib+0x1000 1",
        "callers-callees\ncsingle lib+0x1001\ncalltree\ndisasm lib+0x1000\nsource x.c",
        "threads\nprocesses\ncpus\nseconds\noverview\nheader 1\nmetric_list\nobjects",
    ]
    return [f"{setting}\n{view}".encode() for setting in settings for view in views]


TARGETS = {
    "analysis": analysis,
    "cfi": cfi,
    "experiment": experiment,
    "fatbin": fatbins,
    "flow": flow,
    "import": imports,
    "script": scripts,
}


def write(target, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[target]()):
        (directory / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
