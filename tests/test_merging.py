"""Summing experiments has the properties of a sum, for experiments made up from seeds."""
import itertools
import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from format_writer import RandomExperiment, write

pytestmark = pytest.mark.computing

# The views whose rows do not name a process, and so are summed.
VIEWS = ["functions", "modules", "lines", "tree", "tree --bottom-up"]
ADDITIVE = (
    "processes threads wall cpu kernel unsampled_cpu estimated_cpu rusage_cpu samples".split()
)


@pytest.fixture(params=range(8))
def made(request, sonde):
    experiments = {name: RandomExperiment(f"{name}{request.param}") for name in "ABC"}
    for name, experiment in experiments.items():
        write(sonde.directory / name, experiment.files)
    return experiments


def output(sonde, command, names):
    done = sonde.run(*command.split(), *names)
    assert done.returncode == 0, done.stderr
    return done.stdout


def table(sonde, view, names):
    return json.loads(output(sonde, f"report {view} --format json", names), parse_float=Decimal)


def weights(sonde, view, names):
    """Each number that should add up, exactly, by what it belongs to."""
    rows = table(sonde, view, names)["rows"]
    if view == "summary":
        return Counter({row["name"]: row["value"] for row in rows if row["name"] in ADDITIVE})
    sums, stack = Counter(), []
    for row in rows:
        stack[row.get("depth", 0) :] = [(row.get("function"), row["module"])]
        sums.update({(*stack, column): row[column] for column in row if "." in column})
    return sums


def test_the_totals_are_those_that_were_written(sonde, made):
    for name, experiment in made.items():
        summary = weights(sonde, "summary", name)
        assert summary["cpu"] * 10**9 == experiment.totals["cpu"]
        assert summary["samples"] == experiment.totals["samples"]
        assert "damaged" not in sonde.open(name).warnings


def test_the_order_of_experiments_does_not_matter(sonde, made):
    def reports(names):
        for view in [*VIEWS, "callers", "summary"]:
            found = table(sonde, view, names)
            yield found["rows"], sorted(found["warnings"])
        yield sorted(output(sonde, "export --format folded", names).splitlines())
        rows = table(sonde, "threads --columns name,samples,cpu.total,kernel.total", names)["rows"]
        yield sorted(tuple(row.values()) for row in rows)

    first, *others = (list(reports(names)) for names in itertools.permutations(made))
    for other in others:
        assert other == first


@pytest.mark.parametrize("parts", ["AB C", "A BC", "A A"])
def test_the_report_of_a_sum_is_the_sum_of_the_reports(sonde, made, parts):
    left, right = parts.split()
    for view in [*VIEWS, "summary"]:
        whole = +weights(sonde, view, left + right)
        assert whole and whole == weights(sonde, view, left) + weights(sonde, view, right)


def test_the_names_and_places_of_data_files_do_not_matter(sonde, made):
    views = [*VIEWS, "callers", "summary", "threads", "processes"]
    before = [table(sonde, view, "A") for view in views]
    generator, data = random.Random(1), sonde.directory / "A" / "data"
    for file in sorted(data.iterdir()):
        folder = data.joinpath(*generator.choices("xyz", k=generator.randrange(3)))
        folder.mkdir(parents=True, exist_ok=True)
        file.rename(folder / f"{generator.getrandbits(40):x}.chunks")
    assert [table(sonde, view, "A") for view in views] == before
