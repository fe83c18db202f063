"""How much slower real programs run at the default rate."""

import json
import shutil
from functools import partial
from pathlib import Path
from typing import Callable

from figures import SONDE, Figures, Series, interleave, show, show_spread
from openmp import on_two_threads
from recording import BARE, COMPILATION, DWARF, FLAT, GPROFNG, MELT
from tools import Finished, Gprofng, Perf, Profiler, Sonde, run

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


class Applications:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.sonde = Sonde(sonde)
        self.tools = {
            SONDE: self.sonde,
            BARE: Profiler(),
            FLAT: Perf(stacks=False),
            DWARF: Perf(stacks=True),
            GPROFNG: Gprofng(),
        }
        self.rounds = rounds

    def measure(self, label: str, how: Callable[[Profiler], Figures], repeat: int) -> Series:
        contenders = {name: partial(how, tool) for name, tool in self.tools.items()}
        series = interleave(contenders, self.rounds * repeat)
        show(f"{label}, s", series, "seconds", BARE, FLAT, DWARF, GPROFNG)
        show_spread(series, "seconds", BARE)
        return series

    def cc1plus(self) -> None:
        def once(tool: Profiler) -> Figures:
            timed = "exec 2>&1; TIMEFORMAT='truth seconds %R'; time \"$@\""
            return {"seconds": tool.record("bash", "-c", timed, "-", *COMPILATION).truth("seconds")}

        self.measure("`cc1plus`", once, 2)

    def lammps(self) -> None:
        def once(tool: Profiler) -> Figures:
            return {"seconds": tool.record(*MELT).find(r"^Loop time of (\S+)")}

        self.measure("LAMMPS", once, 3)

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
        series = self.measure("GROMACS on two threads, with the same energies", once, 6)
        if len(energies) != 1:
            raise RuntimeError("the runs of GROMACS computed different energies")
        show("Its workers' samples under `main`, %", series, "under_main")

    def share_of_worker_under_main(self) -> float:
        """Debian's build has no symbol for main, so this goes by what calls that."""
        options = ["--thread", "1-999", "--format", "json"]
        rows = json.loads(self.sonde.report("functions", *options).output)["rows"]
        totals = {row["function"]: float(row["cpu.total"]) for row in rows}
        unplaced = totals.get("<sonde>", 0) + totals.get("<unsampled>", 0)
        sampled = sum(float(row["cpu.self"]) for row in rows) - unplaced
        return 100 * totals["__libc_start_main"] / sampled
