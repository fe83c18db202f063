"""What a recording costs and finds, beside perf and gprofng."""

import json
from functools import partial
from itertools import product
from pathlib import Path
from typing import Callable, Mapping

from figures import SONDE, Figures, Series, interleave, show
from tools import DEFAULT_RATE, EmptyHandler, Gprofng, Perf, Profiler, Sonde, run

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / "tests" / "programs"
FAST_RATE = 10000
TOP_RATE = 20000
HOUR_OF_SAMPLES = 3600 * DEFAULT_RATE
MANY_THREADS = 5000
COMPILATION = "g++", "-O2", "-c", str(PROGRAMS / "heavy_compile.cpp")
MELT = "lmp", "-log", "none", "-in", str(PROGRAMS / "lammps_melt.in")

BARE, EMPTY = "no profiler", "an empty handler"
FLAT, DWARF, GPROFNG = "perf, flat", "perf, DWARF", "gprofng"


class Recording:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.sonde = Sonde(sonde)
        self.perf = Perf(stacks=True)
        self.gprofng = Gprofng()
        self.rounds = rounds
        self.tools: Mapping[str, Profiler] = {
            BARE: Profiler(),
            EMPTY: EmptyHandler(),
            SONDE: self.sonde,
            FLAT: Perf(stacks=False),
            DWARF: self.perf,
            GPROFNG: self.gprofng,
        }

    def measure(self, how: Callable[[Profiler], Figures], *names: str, repeat: int = 1) -> Series:
        contenders = {name: partial(how, self.tools[name]) for name in names}
        return interleave(contenders, self.rounds * repeat)

    def sample(self) -> None:
        def once(tool: Profiler) -> Figures:
            done = tool.record("./interruptions", rate=FAST_RATE)
            lost = done.truth("interrupted")
            figures = {"thread": lost, "whole": lost + done.truth("parent"), "samples": FAST_RATE}
            return {**figures, **tool.stored()}

        series = self.measure(once, BARE, EMPTY, SONDE, FLAT, DWARF, repeat=3)
        for name, cost in product((EMPTY, SONDE, FLAT, DWARF), ("thread", "whole")):
            rounds = zip(series[name, cost], series[BARE, cost], series[name, "samples"])
            series[name, cost] = [1e6 * (lost - bare) / count for lost, bare, count in rounds]
        show("One sample of 50 frames, µs", series, "whole", EMPTY, FLAT, DWARF)
        show("Of which in the program's thread, µs", series, "thread", FLAT, DWARF)
        show("Its size, bytes", series, "bytes", FLAT, DWARF)

    def start(self) -> None:
        series = self.measure(
            lambda tool: {"ms": 1000 * tool.record("true").seconds}, SONDE, GPROFNG, FLAT, repeat=2
        )
        show("Recording `true` between the others, ms", series, "ms", GPROFNG, FLAT)
        self.sonde.record("true")
        series[SONDE, "ms"] = [1000 * self.sonde.record("true").seconds for _ in range(100)]
        show("The same back to back, ms", series, "ms")

    def threads(self) -> None:
        def once(tool: Profiler) -> Figures:
            pairs = 2500
            return {"us": 1e6 * tool.record("./short_threads", str(pairs), "1").seconds / pairs / 2}

        series = self.measure(once, BARE, SONDE, GPROFNG)
        show("Starting and joining a tiny thread, µs", series, "us", BARE, GPROFNG)

    def compiler(self) -> None:
        def once(tool: Profiler) -> Figures:
            tool.record(*COMPILATION)
            report = self.perf.report() if tool is self.perf else self.sonde.report("functions")
            return {"report": report.seconds, **tool.stored()}

        series = self.measure(once, SONDE, DWARF)
        show("`cc1plus`: complete stacks, %", series, "complete", DWARF)
        show("`cc1plus`: bytes a sample", series, "bytes", DWARF)
        show("`cc1plus`: the first report, s", series, "report", DWARF)

    def stacks(self) -> None:
        def once(command: list[str], tool: Profiler) -> Figures:
            tool.record(*command)
            return tool.stored()

        for label, command in {
            "`stacks.c`": ["./stacks", "50000000"],
            "OpenBLAS `dgemm`": ["./dgemm"],
        }.items():
            series = self.measure(partial(once, command), SONDE, DWARF)
            show(f"{label}: complete stacks, %", series, "complete", DWARF)

    def steady(self) -> None:
        def once(tool: Profiler) -> Figures:
            done = tool.record("./fixed_work")
            seconds = done.truth("seconds")
            figures = {"seconds": seconds, "memory": done.truth("peak_kib") / 1024}
            if tool is self.sonde:
                figures["found"] = 100 * self.function_seconds("main") / seconds
            elif tool is self.gprofng:
                figures["found"] = 100 * self.gprofng.cpu_seconds() / seconds
            return figures

        series = self.measure(once, BARE, SONDE, DWARF, GPROFNG)
        show("`fixed_work.c`: its own time, s", series, "seconds", BARE, DWARF, GPROFNG)
        show("`fixed_work.c`: its peak memory, MiB", series, "memory", BARE, GPROFNG)
        show("`fixed_work.c`: time that the profile finds, %", series, "found", GPROFNG)

    def blocked(self) -> None:
        def once(tool: Profiler) -> Figures:
            left = 1 - tool.record("./interruptions").truth("interrupted")
            return {"seconds": tool.record("./fixed_work").truth("seconds"), "stretch": 1 / left}

        path, without = Path(self.sonde.path), "without it"
        for one_core, label in ((False, "`--blocked`"), (True, "The same on one core")):
            contenders = {
                SONDE: partial(once, Sonde(path, "--blocked", one_core=one_core)),
                without: partial(once, Sonde(path, one_core=one_core)),
            }
            series = interleave(contenders, 2 * self.rounds)
            show(f"{label}: `fixed_work.c`'s own time, s", series, "seconds", without)
            show("Wall time for each second that a spinner runs", series, "stretch", without)

    def external(self) -> None:
        def fixed(tool: Profiler) -> Figures:
            return {"seconds": tool.record("./fixed_work_static").truth("seconds")}

        def hard(tool: Profiler) -> Figures:
            tool.record("./stacks_static", "50000000")
            return tool.stored()

        series = self.measure(fixed, BARE, SONDE, DWARF)
        show("Static `fixed_work.c`: its own time, s", series, "seconds", BARE, DWARF)
        series = self.measure(hard, SONDE, DWARF)
        show("Static `stacks.c`: complete stacks, %", series, "complete", DWARF)
        show("Static `stacks.c`: bytes a sample", series, "bytes", DWARF)

    def memory(self) -> None:
        def once(mode: str, amount: int, tool: Profiler) -> Figures:
            peak = tool.record("./footprint", mode, str(amount)).truth("peak_kib")
            return {"mib": peak / 1024, "kib_each": peak / amount}

        series = self.measure(partial(once, "stream", MANY_THREADS), BARE, SONDE, GPROFNG)
        show("Peak memory, 5,000 threads in turn, MiB", series, "mib", BARE, GPROFNG)
        series = self.measure(partial(once, "crowd", MANY_THREADS), BARE, SONDE, GPROFNG)
        show("Peak memory, 5,000 threads at once, KiB each", series, "kib_each", BARE, GPROFNG)

    def hour(self) -> None:
        def once(seconds: float) -> Figures:
            done = self.sonde.record("./footprint", "wander", str(seconds), rate=TOP_RATE)
            return {"mib": done.truth("peak_kib") / 1024, **self.sonde.stored()}

        def until_enough(seconds: float) -> Figures:
            """A busy host makes the agent skip more samples than it did in the trial."""
            while (figures := once(seconds))["samples"] < HOUR_OF_SAMPLES:
                seconds *= 1.1 * HOUR_OF_SAMPLES / figures["samples"]
            return figures

        tenth, trial = "a tenth of that", 10
        seconds = 1.05 * HOUR_OF_SAMPLES / once(trial)["samples"] * trial
        contenders: Mapping[str, Callable[[], Figures]] = {
            SONDE: partial(until_enough, seconds),
            tenth: partial(once, seconds / 10),
            BARE: lambda: {"mib": run("./footprint", "wander", "1").truth("peak_kib") / 1024},
        }
        series = interleave(contenders, 2)
        show("An hour's worth of new stacks: samples", series, "samples")
        show("Its peak memory, MiB", series, "mib", tenth, BARE)

    def pair(self) -> None:
        def once(tool: Profiler) -> Figures:
            table = tool.record(*MELT).find(r"^Pair +\| (\S+)")
            pair = self.function_seconds("LAMMPS_NS::PairLJCut::compute(int, int)")
            return {"table": table, "pair": pair}

        series = self.measure(once, SONDE)
        series["its own table", "pair"] = series[SONDE, "table"]
        show("LAMMPS: `PairLJCut::compute`, s", series, "pair", "its own table")

    def function_seconds(self, name: str) -> float:
        rows = json.loads(self.sonde.report("functions", "--format", "json").output)["rows"]
        return sum(float(row["cpu.total"]) for row in rows if row["function"] == name)


def build_programs() -> None:
    run(
        "gcc",
        "-O2",
        "-shared",
        "-fPIC",
        "-D_GNU_SOURCE",
        str(HERE / "empty_handler.c"),
        "-o",
        "empty_handler",
    )
    for name in ("interruptions", "stacks", "fixed_work", "short_threads", "footprint", "dgemm"):
        libraries = ["-lopenblas"] if name == "dgemm" else []
        run("gcc", "-O2", "-g", "-pthread", str(PROGRAMS / f"{name}.c"), *libraries, "-o", name)
    for name in ("stacks", "fixed_work"):
        run("gcc", "-O2", "-g", "-static", str(PROGRAMS / f"{name}.c"), "-o", f"{name}_static")
