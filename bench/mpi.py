"""What measuring MPI costs, on two ranks, and how it agrees with programs' own tables."""

import json
import math
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from applications import prepare_water
from figures import SONDE, Figures, interleave, show
from recording import BARE, MELT, PROGRAMS
from tools import Finished, Profiler, Sonde, run, size_of

LIBRARIES = {"openmpi": "Open MPI", "mpich": "MPICH"}
EZTRACE = "EZTrace"
MAX_TRIES = 10
# Shared memory only, and as many ranks as are asked for.
LOCAL = {
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
}


def launch(tool: Profiler, library: str, ranks: int, *command: str) -> Finished:
    settings = [f"{name}={value}" for name, value in LOCAL.items()]
    return tool.record("env", *settings, f"mpirun.{library}", "-np", str(ranks), *command)


def build(library: str) -> None:
    source = str(PROGRAMS / "mpi_late.c")
    run(f"mpicc.{library}", "-O2", "-g", "-D_GNU_SOURCE", source, "-o", "mpi_late")


class Mpi:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.totals = Sonde(sonde)
        self.tracing = Sonde(sonde, "--trace")
        self.rounds = rounds
        self.least_distance = math.inf

    def race(self, tool: Profiler, library: str, *prefix: str) -> Finished:
        """Repeats a run in which the processors were far apart, which would hide a tool's cost."""
        for _ in range(MAX_TRIES):
            shutil.rmtree("mpi_late_trace", ignore_errors=True)
            done = launch(tool, library, 2, *prefix, "./mpi_late", "race")
            is_first = self.least_distance == math.inf
            self.least_distance = min(self.least_distance, done.truth("distance"))
            if not is_first and done.truth("distance") < 3 * self.least_distance:
                break
        return done

    def bounce(self, tool: Profiler, library: str) -> Figures:
        done = self.race(tool, library)
        size = size_of("bench.sonde/data") if tool is self.tracing else 0
        return {"seconds": done.truth("seconds"), "bytes": size / done.truth("calls")}

    def pingpong(self) -> None:
        for library, label in LIBRARIES.items():
            build(library)
            contenders = {
                SONDE: partial(self.bounce, self.totals, library),
                BARE: partial(self.bounce, Profiler(), library),
            }
            series = interleave(contenders, 5 * self.rounds)
            show(f"A million messages by {label}, totals, s", series, "seconds", BARE)

    def trace(self) -> None:
        def with_eztrace() -> Figures:
            done = self.race(Profiler(), "openmpi", "eztrace", "-t", "openmpi")
            size = size_of("mpi_late_trace")
            return {"seconds": done.truth("seconds"), "bytes": size / done.truth("calls")}

        def analyse() -> Figures:
            return {"seconds": self.tracing.report("waits").seconds}

        build("openmpi")
        contenders: dict[str, Callable[[], Figures]] = {
            SONDE: partial(self.bounce, self.tracing, "openmpi"),
            EZTRACE: with_eztrace,
            BARE: partial(self.bounce, Profiler(), "openmpi"),
        }
        series = interleave(contenders, 5 * self.rounds)
        show("The same by Open MPI, traced, s", series, "seconds", BARE, EZTRACE)
        # A round's own bare run may be slower than its traced one, so all go by the median.
        bare = sorted(series[BARE, "seconds"])[len(series[BARE, "seconds"]) // 2]
        for name in (SONDE, EZTRACE):
            series[name, "added"] = [seconds - bare for seconds in series[name, "seconds"]]
        show("Of which the tool adds, s", series, "added", EZTRACE)
        show("Bytes a call", series, "bytes", EZTRACE)
        show("`report waits` on it, s", interleave({SONDE: analyse}, self.rounds), "seconds")

    def rows(self, view: str, *options: str) -> list[dict[str, str]]:
        output = self.totals.report(view, *options, "--format", "json").output
        return list(json.loads(output)["rows"])

    def time_in_mpi(self, callers: str) -> float:
        rows = self.rows("mpi")
        return sum(float(row["time"]) for row in rows if re.search(callers, row["function"]))

    def melt(self) -> None:
        """LAMMPS times its exchanges with their packing, so that is taken from the samples."""
        results: set[str] = set()

        def once(tool: Profiler, ranks: int) -> Figures:
            done = launch(tool, "openmpi", ranks, *MELT)
            results.add(re.sub(r"(?s).*\n *Step(.*)\nLoop time.*", r"\1", done.output))
            figures = {"seconds": done.find(r"^Loop time of (\S+)")}
            if tool is self.totals:
                figures["own"] = ranks * done.find(r"^Comm +\| +\S+ +\| +(\S+)")
                callers = r"CommBrick::(forward_comm|reverse_comm|exchange|borders)\("
                packing = self.rows("functions", "--focus", callers, "--ignore", "^MPI_")
                figures["ours"] = self.time_in_mpi(callers)
                figures["ours"] += sum(float(row["cpu.self"]) for row in packing)
            return figures

        for ranks in (2, 16):
            results.clear()
            tools = {SONDE: self.totals, BARE: Profiler()}
            contenders = {name: partial(once, tool, ranks) for name, tool in tools.items()}
            series = interleave(contenders, 2 * self.rounds)
            if len(results) != 1:
                raise RuntimeError("the runs of LAMMPS computed different results")
            show(f"LAMMPS on {ranks} ranks, with the same results, s", series, "seconds", BARE)
            series["its own table", "ours"] = series[SONDE, "own"]
            show("Its exchanges, summed over ranks, s", series, "ours", "its own table")

    def hybrid(self) -> None:
        energies: set[bytes] = set()
        # The rows of its table that time little but MPI, and the functions that make those calls.
        parts = {
            "transposes": (["PME 3D-FFT Comm."], "^fft5d_execute"),
            "halos": (["Comm. coord.", r"Wait \+ Comm. F"], "ddSendrecv<gmx::BasicVector"),
        }

        def once(tool: Profiler) -> Figures:
            command = "gmx_mpi -nobackup mdrun -ntomp 2 -reprod -pin off -npme 0".split()
            settings = "env", "OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive"
            launch(tool, "openmpi", 2, *settings, *command)
            energies.add(Path("ener.edr").read_bytes())
            log = Finished(Path("md.log").read_text(), 0)
            figures = {"seconds": log.find(r"^ +Time: +\S+ +(\S+)")}
            for part, (rows, callers) in parts.items() if tool is self.totals else ():
                means = (log.find(rf"^ {row} +\d+ +\d+ +\d+ +(\S+)") for row in rows)
                figures[f"own {part}"] = 2 * sum(means)
                figures[part] = self.time_in_mpi(callers)
            return figures

        prepare_water()
        tools = {SONDE: self.totals, BARE: Profiler()}
        contenders = {name: partial(once, tool) for name, tool in tools.items()}
        series = interleave(contenders, 2 * self.rounds)
        if len(energies) != 1:
            raise RuntimeError("the runs of GROMACS computed different energies")
        show("GROMACS on 2 ranks of 2 threads, with the same energies, s", series, "seconds", BARE)
        for part in parts:
            series["its own table", part] = series[SONDE, f"own {part}"]
            show(f"Its {part}, summed over ranks, s", series, part, "its own table")
