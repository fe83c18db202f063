"""Compares the inlined calls and lines at random addresses with llvm-symbolizer's.

Usage: symbolizer_check.py FILE...
"""
import json
import random
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from harness import BUILD

ADDRESSES = 10000


def random_addresses(binary):
    """Any byte of any function is as likely as another."""
    symbols = subprocess.check_output(["nm", "-S", "--defined-only", binary], text=True)
    found = sorted(set(re.findall(r"^(\w+) (\w+) [tTW] ", symbols, re.M)))
    starts, sizes = ([int(each[side], 16) for each in found] for side in (0, 1))
    generator = random.Random(1)
    chosen = generator.choices(range(len(found)), sizes, k=ADDRESSES)
    return [starts[index] + generator.randrange(sizes[index]) for index in chosen]


def ask(command, addresses):
    question = "".join(f"{address:#x}\n" for address in addresses)
    return subprocess.check_output(command, input=question, text=True, errors="replace")


def frame(function, file, line):
    """Line 0 is no line, whatever file it has."""
    return function, f"{Path(file).name}:{line}" if int(line) else ""


def chains_of_sonde(binary, addresses):
    answers = ask([BUILD / "tests" / "print_inlining", binary], addresses).split("\n\n")[:-1]
    return [[frame(*line.split("\t")) for line in answer.split("\n")] for answer in answers]


def chains_of_llvm(binary, addresses):
    command = ["llvm-symbolizer", "--functions=short", "--output-style=JSON", "--obj", binary]
    answers = (json.loads(line)["Symbol"] for line in ask(command, addresses).splitlines())
    return [
        [frame(each["FunctionName"], each["FileName"], each["Line"]) for each in answer]
        for answer in answers
    ]


def has_name(full, short):
    """DWARF and the demangler spell template arguments and conversions differently."""
    is_lambda = short.startswith("operator()") and "{lambda" in full
    return is_lambda or re.match(r"operator|[^<]*", short)[0] in full


def kind_of(ours, theirs):
    places = [[place for _, place in chain] for chain in (ours, theirs)]
    if len(ours) != len(theirs):
        return "other depth"
    if places[0] != places[1]:
        return "other line"
    # The last is named by its symbol here, and by DWARF there.
    if not all(has_name(a[0], b[0]) for a, b in zip(ours[:-1], theirs)):
        return "other inlined name"
    return "same"


def compare(binary, addresses):
    """Sorts the addresses by how the two answers differ."""
    kinds = defaultdict(list)
    answers = chains_of_sonde(binary, addresses), chains_of_llvm(binary, addresses)
    for address, ours, theirs in zip(addresses, *answers, strict=True):
        kinds[kind_of(ours, theirs)].append((address, ours, theirs))
    return kinds


def main(*binaries):
    status = 0
    for binary in binaries:
        kinds = compare(binary, random_addresses(binary))
        inlined = sum(len(ours) > 1 for _, ours, _ in kinds["same"])
        print(f"{binary}: {len(kinds.pop('same'))} the same, {inlined} of them in inlined code")
        for kind, cases in kinds.items():
            status = 1
            for address, ours, theirs in cases:
                print(f"  {address:#x}, {kind}:\n    Sonde {ours}\n    LLVM  {theirs}")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
