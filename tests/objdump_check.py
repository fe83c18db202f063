"""Compares the bounds and the text of every instruction in a binary with objdump's.

Usage: objdump_check.py att|intel BINARY...
"""
import re
import subprocess
import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path

from harness import BUILD

# Spellings that say the same. Each is applied to both sides, in this order.
EQUIVALENTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\s*(#| <).*", ""),  # names of targets
        (r"\s+", " "),
        (r", ", ","),
        (r"^((data16|cs|ds|rex\S*|addr32|\{e?vex\}) )+", ""),  # prefixes that do nothing
        (r"^(j\w+),p[tn] ", r"\1 "),  # the same prefixes, as hints for the Pentium 4
        (r",%eiz,1\)", ")"),  # i386 has it in what fills gaps
        (r"^repz ret", "ret"),
        (r"^xchg %?ax,%?ax", "nop"),
        (r"^((bnd )?(j\w+|call|loop\w*|xbegin)) 0x", r"\1 "),
        (r"^((rep\w* )?(movs|stos|lods|scas|cmps))([bwldq]?$|[bwldq]? .*[de]s:.*)", r"\1"),
        (r"^((s[ah]|r[oc])[lr][bwlq]?) \$(0x)?1,", r"\1 "),
        (r"^((s[ah]|r[oc])[lr] .*),0x1$", r"\1,1"),
        (r"^(p?blendv\w+) %xmm0,(.*%xmm\d+.*%xmm\d+|.*\),%xmm\d+)$", r"\1 \2"),  # an implied mask
        (r"^(p?blendv\w+ [^,]*,[^,]*),xmm0$", r"\1"),
        (r"ds:(0x\w+)|\[(0x\w+)\]", r"\1\2"),  # the rest are Intel's
        (r"rip\+(0xffffffff\w{8})", lambda found: f"rip-{2**64 - int(found[1], 16):#x}"),
        (r" ptr (\S+?)\{1to\d+\}| bcst (\S+?\])(\{1to\d+\})?", r" bcst \1\2"),
        (r",(\{(r.-)?sae\})", r"\1"),
    ]
]
# The last is two zeros.
PADDING = re.compile(r"nop|int3|lea 0x0\((%e..)\),\1|add (%al,\(%[er]ax\)|byte ptr \[rax\],al)")


@lru_cache(maxsize=1 << 16)
def plain(text):
    text = text.strip().lower()
    for pattern, replacement in EQUIVALENTS:
        text = pattern.sub(replacement, text)
    return text


def read_objdump(binary, syntax):
    """Gives each instruction's address, length and text."""
    command = ["objdump", "-dz", "--insn-width=16", "-M", syntax, binary]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            fields = line.split("\t")
            if len(fields) == 3:
                yield int(fields[0][:-1], 16), len(fields[1].split()), fields[2]
    assert process.returncode == 0


def read_sonde(binary, syntax):
    command = [BUILD / "tests" / "print_instructions", binary, syntax]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            address, length, text = line.split("\t")
            yield int(address, 16), int(length), text
    assert process.returncode == 0


def compare(binary, syntax):
    """Counts objdump's instructions by how Sonde has them, and lists those that differ."""
    counts, differences = Counter(), []
    ours = read_sonde(binary, syntax)
    end = (2**64, 0, "")
    at, our_length, our_text = next(ours, end)
    for address, length, text in read_objdump(binary, syntax):
        found = []
        while at < address + length:
            found.append((at, our_length, our_text))
            at, our_length, our_text = next(ours, end)
        bounds = [each[:2] for each in found]
        if bounds == [(address, length)]:
            kind = "same" if plain(found[0][2]) == plain(text) else "other text"
        elif not found and PADDING.match(plain(text)):
            kind = "padding"  # between functions
        elif bounds == [(address, 1), (address + 1, length - 1)] and "fwait" in found[0][2]:
            kind = "fwait"  # the processor runs two instructions, which objdump shows as one
        else:
            kind = "other bounds"
        counts[kind] += 1
        if kind.startswith("other"):
            shown = "; ".join(each[2].strip() for each in found)
            differences.append(f"{address:#x} {kind}: {' '.join(text.split())} | {shown}")
    if at != end[0]:
        differences.append(f"{at:#x} is past objdump's last")
    return counts, differences


def print_comparisons(binaries, compare_one):
    """Gives the exit status."""
    status = 0
    for binary in binaries:
        counts, differences = compare_one(binary)
        kinds = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
        print(f"{Path(binary).name}: {sum(counts.values())} instructions: {kinds}", flush=True)
        for difference in differences:
            print(f"  {difference}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(print_comparisons(sys.argv[2:], lambda binary: compare(binary, sys.argv[1])))
