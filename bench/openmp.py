"""What measuring OpenMP's constructs costs, on two threads."""

import os
from functools import partial
from pathlib import Path
from typing import Callable
from unittest.mock import patch

from figures import SONDE, Figures, Series, interleave, show
from recording import BARE, HERE, PROGRAMS
from tools import Finished, Profiler, Sonde, run

COMPILERS = {"gcc": "GCC", "clang": "Clang"}
EMPTY = "an empty tool"


class EmptyTool(Profiler):
    def prefix(self, rate: int) -> list[str]:
        return ["env", "LD_PRELOAD=./empty_tool"]


def on_two_threads(tool: Profiler, *command: str) -> Finished:
    """OpenBLAS would start a thread of its own, which spins for a while."""
    with patch.dict(os.environ, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1"):
        return tool.record(*command)


class OpenMP:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.tools = {BARE: Profiler(), EMPTY: EmptyTool(), SONDE: Sonde(sonde)}
        self.rounds = rounds

    def measure(self, how: Callable[[Profiler], Figures], repeat: int, *peers: str) -> Series:
        contenders = {name: partial(how, self.tools[name]) for name in (SONDE, *peers)}
        return interleave(contenders, self.rounds * repeat)

    def locks(self) -> None:
        def once(tool: Profiler) -> Figures:
            return {"seconds": on_two_threads(tool, "./omp_sync", "locks").truth("seconds")}

        source, headers = str(HERE / "empty_tool.c"), f"-I{HERE.parent / 'src'}"
        run("gcc", "-O2", "-shared", "-fPIC", headers, source, "-o", "empty_tool")
        for compiler, label in COMPILERS.items():
            run(compiler, "-O2", "-g", "-fopenmp", str(PROGRAMS / "omp_sync.c"), "-o", "omp_sync")
            repeat, peers = (8, [BARE]) if compiler == "gcc" else (2, [BARE, EMPTY])
            series = self.measure(once, repeat, *peers)
            show(f"21 million lock pairs by {label}, s", series, "seconds", *peers)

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
