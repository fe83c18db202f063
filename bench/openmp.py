"""What measuring OpenMP's constructs costs, on two threads."""

import os
import statistics
from functools import partial
from pathlib import Path
from typing import Callable
from unittest.mock import patch

from figures import SONDE, Figures, Series, interleave, show
from recording import BARE, HERE, PROGRAMS
from tools import Finished, Profiler, Sonde, run

COMPILERS = {"gcc": "GCC", "clang": "Clang"}
EMPTY = "an empty tool"
FAR = 200  # ns there and back; processors that share a cache need about half of that


class EmptyTool(Profiler):
    def prefix(self, rate: int) -> list[str]:
        return ["env", "LD_PRELOAD=./empty_tool"]


def on_two_threads(tool: Profiler, *command: str) -> Finished:
    """OpenBLAS would start a thread of its own, which spins for a while."""
    with patch.dict(os.environ, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1"):
        return tool.record(*command)


def show_by_distance(series: Series, *peers: str) -> None:
    """Leaves out the rounds in which the host moved the processors."""
    names = (SONDE, *peers)
    rounds = list(zip(*(series[name, end] for name in names for end in ("before", "after"))))
    for is_far in (False, True):
        chosen = [
            number
            for number, distances in enumerate(rounds)
            if all((distance > FAR) == is_far for distance in distances)
        ]
        if len(chosen) > 1:
            part = {key: [values[number] for number in chosen] for key, values in series.items()}
            distance = statistics.median(part[SONDE, "before"])
            label = f"The {len(chosen)} rounds with processors {distance:.0f} ns apart"
            show(label, part, "seconds", *peers)


class OpenMP:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.tools = {BARE: Profiler(), EMPTY: EmptyTool(), SONDE: Sonde(sonde)}
        self.rounds = rounds

    def measure(self, how: Callable[[Profiler], Figures], repeat: int, *peers: str) -> Series:
        contenders = {name: partial(how, self.tools[name]) for name in (SONDE, *peers)}
        return interleave(contenders, self.rounds * repeat)

    def locks(self) -> None:
        def once(tool: Profiler) -> Figures:
            before = run("./distance").truth("distance")
            seconds = on_two_threads(tool, "./omp_sync", "locks").truth("seconds")
            after = run("./distance").truth("distance")
            return {"seconds": seconds, "before": before, "after": after}

        source, headers = str(HERE / "empty_tool.c"), f"-I{HERE.parent / 'src'}"
        run("gcc", "-O2", "-shared", "-fPIC", headers, source, "-o", "empty_tool")
        run("gcc", "-O2", "-fopenmp", str(HERE / "distance.c"), "-o", "distance")
        for compiler, label in COMPILERS.items():
            run(compiler, "-O2", "-g", "-fopenmp", str(PROGRAMS / "omp_sync.c"), "-o", "omp_sync")
            repeat, peers = (12, [BARE]) if compiler == "gcc" else (3, [BARE, EMPTY])
            series = self.measure(once, repeat, *peers)
            show(f"21 million lock pairs by {label}, s", series, "seconds", *peers)
            show_by_distance(series, *peers)

    def constructs(self) -> None:
        labels = {
            "region": "An empty region",
            "barrier": "A barrier",
            "task": "A tiny task",
            "critical": "A free critical section",
        }

        def once(tool: Profiler) -> Figures:
            done = on_two_threads(tool, "./tiny")
            return {name: done.truth(name) for name in labels}

        for compiler, by in COMPILERS.items():
            run(compiler, "-O2", "-g", "-fopenmp", str(HERE / "tiny_constructs.c"), "-o", "tiny")
            series = self.measure(once, 2, BARE)
            for name, label in labels.items():
                pairs = zip(series[SONDE, name], series[BARE, name])
                series[SONDE, "added"] = [ours - bare for ours, bare in pairs]
                show(f"{label} by {by}, ns", series, name, BARE)
                show("Of which Sonde adds, ns", series, "added")
