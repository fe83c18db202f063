"""Interleaved measurements, and ratios with their 95% intervals."""

import math
import statistics
import sys
from collections import defaultdict
from typing import Callable, Mapping

Figures = dict[str, float]
Series = dict[tuple[str, str], list[float]]  # by contender and figure

SONDE = "Sonde"

# Student's t at 97.5%, by degrees of freedom. Between two entries the more cautious one applies.
STUDENT = {
    1: 12.71,
    2: 4.30,
    3: 3.18,
    4: 2.78,
    5: 2.57,
    6: 2.45,
    7: 2.36,
    8: 2.31,
    9: 2.26,
    14: 2.14,
    19: 2.09,
    29: 2.05,
    59: 2.00,
}


def interleave(contenders: Mapping[str, Callable[[], Figures]], rounds: int) -> Series:
    """Runs each once a round, in rotating order, so that drift hits all alike."""
    series: Series = defaultdict(list)
    names = list(contenders)
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            for figure, value in contenders[name]().items():
                series[name, figure].append(value)
    return series


def mean_and_interval(values: list[float]) -> list[float]:
    factor = STUDENT[max(degrees for degrees in STUDENT if degrees < len(values))]
    margin = factor * statistics.stdev(values) / math.sqrt(len(values))
    return [statistics.mean(values) + side * margin for side in (0, -1, 1)]


def ratio(ours: list[float], theirs: list[float]) -> str:
    """The geometric mean of the rounds' ratios. Noise can make a difference negative, and then it
    is their plain mean."""
    if min(theirs) <= 0:
        return "not measurable"
    ratios = [a / b for a, b in zip(ours, theirs)]
    if min(ratios) > 0:
        ends = [math.exp(end) for end in mean_and_interval([math.log(each) for each in ratios])]
    else:
        ends = mean_and_interval(ratios)
    return "{} ({} to {})".format(*map(number, ends))


def number(value: float) -> str:
    """Three significant digits, or more places where a ratio is close to 1."""
    if value >= 99.95:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.9 < value < 1.1 else f"{value:#.3g}"


def show(label: str, series: Series, figure: str, *peers: str) -> None:
    ours = series[SONDE, figure]
    start = f"| {label} | {number(statistics.median(ours))} |"
    for peer in peers:
        theirs = series[peer, figure]
        print(f"{start} {peer} | {number(statistics.median(theirs))} | {ratio(ours, theirs)} |")
        start = "| | |"
    if not peers:
        print(f"{start} | | |")
    sys.stdout.flush()


def show_spread(series: Series, figure: str, peer: str) -> None:
    """How far single runs lie apart, which the interval of their mean does not tell."""
    ours, theirs = (
        f"{number(min(values))} to {number(max(values))}"
        for values in (series[SONDE, figure], series[peer, figure])
    )
    print(f"| From the quickest run to the slowest | {ours} | {peer} | {theirs} | |")
