"""What measuring OpenMP's constructs costs, on two threads."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Callable

from figures import SONDE, Figures, Series, interleave, show
from recording import BARE, HERE, PROGRAMS
from tools import Finished, Profiler, Sonde, run

COMPILERS = {"gcc": "GCC", "clang": "Clang"}
SAMPLING, EMPTY = "`--no-omp`", "an empty tool"

WATER = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
DYNAMICS = """nsteps = 200
dt = 0.002
coulombtype = PME
gen-vel = yes
gen-seed = 1
nstenergy = 100
"""


def prepare_water() -> None:
    """The input of GROMACS."""
    Path("topol.top").write_text(WATER)
    Path("grompp.mdp").write_text(DYNAMICS)
    gmx = [shutil.which("gmx") or "gmx", "-nobackup"]
    run(*gmx, "solvate", "-cs", "spc216.gro", "-box", "4", "-p", "topol.top", "-o", "conf.gro")
    run(*gmx, "grompp", "-maxwarn", "2")


class EmptyTool(Profiler):
    def prefix(self, rate: int) -> list[str]:
        return ["env", "LD_PRELOAD=./empty_tool"]


def on_two_threads(tool: Profiler, *command: str) -> Finished:
    """OpenBLAS would start a thread of its own, which spins for a while."""
    return tool.record("env", "OMP_NUM_THREADS=2", "OPENBLAS_NUM_THREADS=1", *command)


class OpenMP:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.sonde = Sonde(sonde)
        self.tools = {
            BARE: Profiler(),
            EMPTY: EmptyTool(),
            SAMPLING: Sonde(sonde, "--no-omp"),
            SONDE: self.sonde,
        }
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

    def gromacs(self) -> None:
        energies: set[bytes] = set()

        def once(tool: Profiler) -> Figures:
            command = "gmx -nobackup mdrun -ntmpi 1 -ntomp 2 -reprod -pin off".split()
            on_two_threads(tool, *command)
            energies.add(Path("ener.edr").read_bytes())
            log = Finished(Path("md.log").read_text(), 0)
            figures = {"seconds": log.find(r"^ +Time: +\S+ +(\S+)")}
            if tool is self.sonde:
                figures["under_main"] = self.share_of_worker_under_main()
            return figures

        prepare_water()
        series = self.measure(once, 10, BARE, SAMPLING)
        if len(energies) != 1:
            raise RuntimeError("the runs of GROMACS computed different energies")
        show("GROMACS, with the same energies: its wall time, s", series, "seconds", BARE, SAMPLING)
        show("Its workers' samples under `main`, %", series, "under_main")

    def share_of_worker_under_main(self) -> float:
        """Debian's build has no symbol for main, so this goes by what calls that."""
        options = ["--thread", "1-999", "--format", "json"]
        rows = json.loads(self.sonde.report("functions", *options).output)["rows"]
        totals = {row["function"]: float(row["cpu.total"]) for row in rows}
        unplaced = totals.get("<sonde>", 0) + totals.get("<unsampled>", 0)
        sampled = sum(float(row["cpu.self"]) for row in rows) - unplaced
        return 100 * totals["__libc_start_main"] / sampled
