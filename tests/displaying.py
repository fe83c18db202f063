"""Runs `sonde display text`, and reads its tables."""
import re

import pytest

NUMBER = r"(?:x )?[-+]?\d+(?:\.\d*)?|N/A"
ROW = re.compile(rf"^(?:## |   )? *((?:(?:{NUMBER}) +)+?)([ *])(?![ \d]|[-+]\d|x \d|N/A)(.*)$")


def build_matrix_vector(build):
    return build("matrix_vector.c", "-O1", "-gdwarf-4")  # gprofng 2.40 reads no later DWARF


def collect_two(sonde, program):
    sonde.report_options = []
    for name, seconds in ("a.er", "0.4"), ("b.er", "0.1"):
        assert not sonde.run("collect", "app", "-o", name, "-p", "hi", program, seconds).returncode
    return sonde.open("a.er"), sonde.open("b.er")


def display(sonde, *words, status=0, **options):
    done = sonde.run("display", "text", *words, **options)
    assert done.returncode == status, done.stderr
    return done


def text_of(run, *words):
    return display(run.sonde, *words, run.name).stdout


def rows_of(text):
    """Pairs of a name and its numbers. The centre of a panel keeps its star."""
    found = []
    for match in filter(None, map(ROW.match, text.splitlines())):
        cells = re.findall(NUMBER, match[1])
        numbers = [float(cell.removeprefix("x ").replace("N/A", "nan")) for cell in cells]
        found.append((match[2].strip() + match[3].rstrip(), numbers))
    return found


def table(sonde, *words):
    """Namesakes are summed."""
    sums = {}
    for name, numbers in rows_of(display(sonde, *words).stdout):
        earlier = sums.get(name)
        sums[name] = [a + b for a, b in zip(earlier, numbers)] if earlier else numbers
    return sums


def shown(seconds, whole, rows=1):
    """A time and its percentage, to the digits that are printed."""
    return [
        pytest.approx(seconds, abs=rows * 0.00051),
        pytest.approx(100 * seconds / whole, abs=rows * 0.0051),
    ]


def both(row, whole):
    return shown(row["cpu.self"], whole) + shown(row["cpu.total"], whole)
