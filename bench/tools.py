"""Runs a program under each profiler, and reads what the profiler stored."""

import json
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from figures import Figures

DEFAULT_RATE = 997


@dataclass
class Finished:
    output: str
    seconds: float

    def truth(self, name: str) -> float:
        return self.find(rf"^truth {name} (\S+)")

    def find(self, pattern: str) -> float:
        found = re.search(pattern, self.output, re.MULTILINE)
        if not found:
            raise RuntimeError(f"nothing matches {pattern} in {self.output[:500]!r}")
        return float(found[1])


def run(*command: str) -> Finished:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed: {done.stderr}")
    return Finished(done.stdout, seconds)


def size_of(directory: str) -> int:
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file())


class Profiler:
    """Measures nothing: the bare run."""

    def prefix(self, rate: int) -> list[str]:
        """Clears the last recording away, and gives the words to put before a command."""
        return []

    def record(self, *command: str, rate: int = DEFAULT_RATE) -> Finished:
        return run(*self.prefix(rate), shutil.which(command[0]) or command[0], *command[1:])

    def stored(self) -> Figures:
        """Of the last recording: samples, bytes a sample, and the percentage of whole stacks."""
        return {}


class EmptyHandler(Profiler):
    def prefix(self, rate: int) -> list[str]:
        return ["env", f"EMPTY_HANDLER_RATE={rate}", "LD_PRELOAD=./empty_handler"]


class Sonde(Profiler):
    def __init__(self, path: Path, *options: str, one_core: bool = False) -> None:
        self.path = str(path)
        self.options = options
        self.before = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if one_core else []

    def prefix(self, rate: int) -> list[str]:
        shutil.rmtree("bench.sonde", ignore_errors=True)
        options = ["-o", "bench.sonde", "-F", str(rate), *self.options]
        return [*self.before, self.path, "record", *options]

    def report(self, *arguments: str) -> Finished:
        return run(self.path, "report", *arguments, "bench.sonde")

    def stored(self) -> Figures:
        rows = json.loads(self.report("summary", "--format", "json").output)["rows"]
        facts = {row["name"]: row["value"] for row in rows}
        return {
            "samples": facts["samples"],
            "bytes": size_of("bench.sonde/data") / facts["samples"],
            "complete": 100 * facts["complete_stacks"],
        }


class Perf(Profiler):
    def __init__(self, stacks: bool) -> None:
        self.stacks = stacks

    def prefix(self, rate: int) -> list[str]:
        Path("perf.data").unlink(missing_ok=True)
        stacks = ["--call-graph", "dwarf"] if self.stacks else []
        return [
            "perf",
            "record",
            "-q",
            "--no-buildid-cache",
            "-o",
            "perf.data",
            "-e",
            "cpu-clock",
            "-F",
            str(rate),
            *stacks,
            "--",
        ]

    def report_command(self, inlining: bool = False) -> list[str]:
        choice = "--inline" if inlining else "--no-inline"
        return ["perf", "report", "-i", "perf.data", "--stdio", "--children", choice]

    def report(self) -> Finished:
        return run(*self.report_command())

    def stored(self) -> Figures:
        output = run("perf", "script", "-i", "perf.data", "--no-inline", "-F", "tid,ip,sym").output
        samples = output.strip().split("\n\n" if self.stacks else "\n")
        first_frames = re.compile(r" (main|_*libc_start_\w+|start_thread|_*clone3?|_dl_start\w*)\b")
        complete = sum(bool(first_frames.search(sample)) for sample in samples)
        return {
            "samples": len(samples),
            "bytes": Path("perf.data").stat().st_size / len(samples),
            "complete": 100 * complete / len(samples),
        }


class Gprofng(Profiler):
    def prefix(self, rate: int) -> list[str]:
        shutil.rmtree("bench.er", ignore_errors=True)
        return ["gprofng", "collect", "app", "-o", "bench.er", "-p", f"{1000 / rate:.3f}"]

    def cpu_seconds(self) -> float:
        table = run("gprofng", "display", "text", "-functions", "bench.er")
        return table.find(r"^\s*([\d.]+) .*<Total>")
