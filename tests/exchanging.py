"""Imports and exports through the installed commands, and reads those with other people's tools."""
import os
import re
import subprocess
from collections import Counter

from harness import TIMEOUT, need


def export(sonde, kind, *arguments, name=None):
    name = name or f"out.{kind}"
    done = sonde.run("export", "--format", kind, "-O", name, *arguments)
    assert done.returncode == 0, done.stderr
    return sonde.directory / name


def import_file(sonde, path, *options):
    sonde.recordings += 1
    name = f"import{sonde.recordings}.sonde"
    done = sonde.run("import", "-o", name, *options, path)
    assert done.returncode == 0, done.stderr
    return sonde.open(name, done)


def import_bytes(sonde, content, *options):
    (sonde.directory / "input").write_bytes(content)
    return import_file(sonde, "input", *options)


def folded(run, *options):
    return sorted(export(run.sonde, "folded", *options, run.name).read_text().splitlines())


def by_function(run, metric, *options):
    """Self and total, as whole nanoseconds or events."""
    rows = run.rows("functions", *options)
    scale = 1e9 if isinstance(run.summary[metric], float) else 1
    sums = {}
    for row in (row for row in rows if row[f"{metric}.total"]):
        assert row["function"] not in sums
        sums[row["function"]] = tuple(
            round(row[f"{metric}.{side}"] * scale) for side in ("self", "total")
        )
    return sums


def run_tool(*command, cwd, **environment):
    done = subprocess.run(
        command,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        env={**os.environ, **environment},
    )
    complaints = re.sub(r"tagfocus:Interpreted .* as range.*\n", "", done.stderr)
    assert done.returncode == 0 and not complaints, done.stderr
    return done.stdout


def go(directory, *arguments):
    cache = str(directory.parent / "go")
    return run_tool(need("go"), *arguments, cwd=directory, GOCACHE=cache, HOME=str(directory))


def pprof(path, *options):
    return go(path.parent, "tool", "pprof", "-symbolize=none", *options, path)


def pprof_functions(path, *options, unit="ns"):
    """The total, and each function's flat and cumulative weight."""
    text = pprof(path, "-top", "-nodefraction=0", f"-unit={unit}", *options)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text, re.M)
    functions = {
        re.sub(r" \((partial-)?inline\)$", "", name): (int(flat), int(cumulative))
        for flat, cumulative, name in rows
    }
    return int(re.search(r"of (\d+)\w* total", text)[1]), functions


def annotated_functions(path, event):
    """The same from callgrind_annotate."""
    sides = []
    for inclusive in "no", "yes":
        options = [f"--inclusive={inclusive}", f"--show={event}", f"--sort={event}"]
        options += ["--threshold=100", "--auto=no", "--show-percs=no"]
        text = run_tool(need("callgrind_annotate"), *options, path, cwd=path.parent)
        sides.append(Counter())
        for weight, name in re.findall(r"^ *([\d,]+)  [^:\n]*:(.*) \[.*\]$", text, re.M):
            sides[-1][name] += int(weight.replace(",", ""))
    total = int(re.search(r"([\d,]+) +PROGRAM TOTALS", text)[1].replace(",", ""))
    assert sides[1].pop("<root>") == total
    return total, {name: (sides[0][name], weight) for name, weight in (+sides[1]).items()}


def message(*fields):
    """A protocol buffer of pairs: a field's number, and a number or bytes."""

    def varint(number):
        number %= 1 << 64
        rest = number >> 7
        return bytes([number % 128 + 128]) + varint(rest) if rest else bytes([number])

    return b"".join(
        varint(field * 8) + varint(value)
        if isinstance(value, int)
        else varint(field * 8 + 2) + varint(len(value)) + value
        for field, value in fields
    )
