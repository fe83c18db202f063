"""How fast, and in how much memory, Sonde reads large binaries."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import big_program
from figures import SONDE, Figures, interleave, show
from tools import Perf, Sonde, run

PATIENCE = 120  # seconds, after which a peer is stopped and counted as done
MEGABYTE = 1e6
CC1PLUS, ONE_CORE, OBJDUMP = "`cc1plus`", "one core", "`objdump -d`"


def cost(*command: str) -> Figures:
    """Wall time and peak memory, with the output thrown away and an empty cache to fill."""
    with tempfile.TemporaryDirectory(dir=".") as cache:
        environment = {**os.environ, "SONDE_CACHE_DIR": cache, "SONDE_CACHE_SIZE": "256M"}
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        timer = threading.Timer(PATIENCE, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
    if status and seconds < PATIENCE:
        raise RuntimeError(f"{' '.join(command)} failed")
    return {"seconds": seconds, "megabytes": usage.ru_maxrss * 1024 / MEGABYTE}


def cc1plus() -> str:
    return run("g++", "-print-prog-name=cc1plus").output.strip()


def code_megabytes(path: str) -> float:
    return run("size", "-A", path).find(r"^\.text +(\d+)") / MEGABYTE


class Analysis:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.sonde = Sonde(sonde)
        self.rounds = rounds

    def inspection(self, path: str) -> list[str]:
        return [self.sonde.path, "inspect", "loops", "--format", "csv", path]

    def inspect(self) -> None:
        path, one = cc1plus(), str(min(os.sched_getaffinity(0)))
        contenders = {
            SONDE: partial(cost, *self.inspection(path)),
            ONE_CORE: partial(cost, "taskset", "-c", one, *self.inspection(path)),
            OBJDUMP: partial(cost, "objdump", "-d", path),
        }
        series = interleave(contenders, 2 * self.rounds)
        series["the file", "megabytes"] = [Path(path).stat().st_size / MEGABYTE] * 2 * self.rounds
        show("`inspect loops` on `cc1plus`, s", series, "seconds", OBJDUMP, ONE_CORE)
        show("Its peak memory, MB", series, "megabytes", "the file")

    def library(self) -> None:
        def for_each_megabyte(path: str) -> Figures:
            size = code_megabytes(path)
            return {name: value / size for name, value in cost(*self.inspection(path)).items()}

        found = run("llvm-config", "--libfiles", "--link-shared").output.strip()
        contenders = {
            SONDE: partial(for_each_megabyte, found),
            CC1PLUS: partial(for_each_megabyte, cc1plus()),
        }
        series = interleave(contenders, 2 * self.rounds)
        show("`inspect loops` on libLLVM, s for each MB of code", series, "seconds", CC1PLUS)
        show("Its peak memory, MB for each", series, "megabytes", CC1PLUS)

    def templates(self) -> None:
        perf, peer = Perf(stacks=True), "perf, DWARF"
        big_program.build("g++", "templates")
        self.sonde.record("./templates")
        perf.record("./templates")
        report = [self.sonde.path, "report"]
        contenders = {
            SONDE: partial(cost, *report, "functions", "bench.sonde"),
            "its tree": partial(cost, *report, "tree", "bench.sonde"),
            peer: partial(cost, *perf.report_command(inlining=True)),
        }
        series = interleave(contenders, max(2, self.rounds // 2))
        label = "Over 500 MB of DWARF: the first `report functions`, s"
        show(label, series, "seconds", peer, "its tree")
        show("Its peak memory, MB", series, "megabytes", peer, "its tree")
        Path("templates").unlink()
