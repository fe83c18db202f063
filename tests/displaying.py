"""Runs `sonde display text`, and reads its tables."""
import re

import pytest

NUMBER = r"(?:x )?[-+]?\d+(?:\.\d*)?|N/A"
ROW = re.compile(rf"^(?:## |   )? *((?:(?:{NUMBER}) +)+?)([ *])(?![ \d]|[-+]\d|x \d|N/A)(.*)$")


def display(sonde, *words, status=0, **options):
    done = sonde.run("display", "text", *words, **options)
    assert done.returncode == status, done.stderr
    return done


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
