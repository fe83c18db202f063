"""Measures Sonde beside other tools, and prints a Markdown table."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path
from typing import Callable

from analysis import Analysis
from applications import Applications
from mpi import Mpi
from openmp import OpenMP
from recording import Recording, build_programs
from scale import Scale
from viewer import Viewer

APPLICATIONS = "cc1plus lammps gromacs".split()
RECORDING = "sample start threads compiler stacks steady blocked external memory hour".split()
RECORDING += ["pair"]
OPENMP = "locks constructs".split()
MPI = "pingpong trace melt hybrid".split()
ANALYSIS = "inspect library templates".split()
SCALE = "processes ranks hours events".split()
VIEWER = "flame timeline".split()


def main() -> None:
    names = APPLICATIONS + RECORDING + OPENMP + MPI + ANALYSIS + SCALE + VIEWER
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--sonde", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--rounds", type=int, default=6, help="at least 2; cheap groups run twice as many"
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(names))
    options = parser.parse_args()
    if options.rounds < 2 or set(options.groups) - set(names):
        parser.error(f"give at least 2 rounds, and groups from: {', '.join(names)}")
    kinds = [(RECORDING, Recording), (OPENMP, OpenMP), (MPI, Mpi), (ANALYSIS, Analysis)]
    kinds += [(SCALE, Scale), (VIEWER, Viewer), (APPLICATIONS, Applications)]
    owners: dict[str, object] = {}
    for groups, kind in kinds:
        owners.update(dict.fromkeys(groups, kind(options.sonde.resolve(), options.rounds)))
    os.environ.update(SONDE_CACHE_SIZE="0")  # every report is a first one
    os.environ.pop("DEBUGINFOD_URLS", None)
    # One MPI process, with no helper daemon and no network.
    os.environ.update(OMP_NUM_THREADS="1", OMPI_MCA_btl="self", OMPI_MCA_ess_singleton_isolated="1")
    print(
        f"Linux {platform.release()}, {os.cpu_count()} processors, user {os.geteuid()}, "
        f"{options.rounds} rounds\n"
    )
    print("| Measure | Sonde | Beside | Its figure | Sonde ÷ it (95% interval) |")
    print("|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as directory:
        os.chdir(directory)
        build_programs()
        for name in options.groups or names:
            group: Callable[[], None] = getattr(owners[name], name)
            try:
                group()
            except (RuntimeError, FileNotFoundError) as error:
                sys.exit(f"bench/run: {name}: {error}")


if __name__ == "__main__":
    main()
