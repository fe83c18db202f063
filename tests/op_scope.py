"""Runs op_scope's commands, and reads their pages."""
import re
import statistics

import pytest


class Page:
    """One printed table, with the facts above it."""

    def __init__(self, text):
        head, _, table = text.rpartition("\n\n")
        self.facts = dict(re.findall(r"(.*?): +(.*)", head))
        headings, *lines = table.splitlines()
        # Numbers end under their heading, and text starts there.
        numbers = {"Column", "Count", "Percent", "Min", "Max", "Mean", "Stddev", "Thread"}
        found = list(re.finditer(r"\S+", headings))
        self.rows = []
        for line in lines:
            row = {}
            for heading, after in zip(found, [*found[1:], None]):
                if heading[0] in numbers:
                    row[heading[0]] = float(line[: heading.end()].split()[-1].rstrip("%"))
                else:
                    row[heading[0]] = line[heading.start() : after and after.start()].rstrip()
            self.rows.append(row)

    def under(self, routine):
        """Its blocks and instructions."""
        names = [row["Routine"] for row in self.rows] + [""]
        first = end = names.index(routine) + 1
        while names[end].startswith(" "):
            end += 1
        return self.rows[first:end]


class OpScope:
    def __init__(self, sonde, user="any"):
        self.sonde, self.user = sonde, user
        self.bin = sonde.path.parent
        self.script = sonde.directory / "op_scope_ui"

    def call(self, program, *arguments, status=0, **variables):
        done = self.sonde.run(*arguments, program=program, user=self.user, env=variables)
        assert done.returncode == status, done.stderr
        return done

    def run(self, *command, status=0, **variables):
        variables = {f"OP_SCOPE_{name}": str(value) for name, value in variables.items()}
        return self.call(self.bin / "op_scope_runner", *command, status=status, **variables)

    def ui(self, *arguments, **options):
        return self.call(self.script, *map(str, arguments), **options)

    def page(self, *arguments):
        return Page(self.ui(*arguments).stdout)

    def columns(self):
        return self.page("--totals").rows

    def report(self, view, *options, name="*.sonde"):
        (path,) = self.sonde.directory.glob(name)
        return self.sonde.open(path).rows(view, "--no-kernel", *options)


def as_counts(rows, column="cpu.self", bucket=100e-6):
    """To the nearest, whichever way a half goes."""
    return [pytest.approx(row[column] / bucket, abs=0.500001) for row in rows]


def check_routines(page, rows, metric="cpu", bucket=100e-6):
    rows = [row for row in rows if row[f"{metric}.self"]]
    total, *routines = page.rows
    whole = sum(row[f"{metric}.self"] for row in rows)
    assert (total["Routine"], total["Count"]) == ("Total", pytest.approx(whole / bucket, abs=0.501))
    assert [(row["Routine"], row["Module"]) for row in routines] == [
        (row["function"], row["module"] or "") for row in rows
    ]
    counts = [row["Count"] for row in routines]
    assert counts == as_counts(rows, f"{metric}.self", bucket) == sorted(counts, reverse=True)


def check_statistics(page, rows):
    rows = [row for row in rows if row["cpu.self"]]
    for heading in ("Min", "Max", "Mean", "Stddev"):
        shown = [row[heading] for row in page.rows[1:]]
        assert shown == as_counts(rows, f"cpu.self.{heading.lower()}")


def check_total(page, counts):
    expected = min(counts), max(counts), statistics.mean(counts), statistics.pstdev(counts)
    shown = tuple(page.rows[0][heading] for heading in ("Min", "Max", "Mean", "Stddev"))
    assert shown == pytest.approx(expected, abs=3)  # the counts were rounded
