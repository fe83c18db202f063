"""What large experiments cost to analyse, beside merely reading their files."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from analysis import cost
from figures import SONDE, Figures, interleave, show
from mpi import launch
from recording import MELT
from tools import Profiler, Sonde, run

LARGE = "large.sonde"
READING = "reading the files"
ONE_CORE = "one core"
CALLS = 100_000_000
CALLS_FOR_SAMPLE = 50
VIEWS = ["functions --stats", "tree", "ranks", "groups", "mpi", "functions --rank 9"]


def read_files() -> Figures:
    command = f"find {LARGE}/data -type f -exec cat {{}} + >/dev/null"
    return {"seconds": run("sh", "-c", command).seconds}


class Scale:
    def __init__(self, sonde: Path, rounds: int) -> None:
        self.sonde = Sonde(sonde)
        self.generator = str(sonde.parent / "generate")
        self.rounds = rounds

    def analyze(self, *options: str) -> Figures:
        shutil.rmtree(f"{LARGE}/summary", ignore_errors=True)
        return cost(self.sonde.path, "analyze", *options, LARGE)

    def report(self, view: str, *options: str) -> str:
        return run(self.sonde.path, "report", *view.split(), *options, LARGE).output

    def fact(self, name: str) -> float:
        facts = json.loads(self.report("summary", "--format", "json"))["rows"]
        (value,) = (fact["value"] for fact in facts if fact["name"] == name)
        return float(value)

    def slowest_view(self, views: list[str]) -> Figures:
        command = self.sonde.path, "report"
        return {"seconds": max(run(*command, *view.split(), LARGE).seconds for view in views)}

    def measure(self, label: str, views: list[str]) -> None:
        contenders: dict[str, Callable[[], Figures]] = {
            SONDE: self.analyze,
            READING: read_files,
            ONE_CORE: lambda: self.analyze("-j", "1"),
        }
        read_files()  # into the page cache, for all alike
        series = interleave(contenders, self.rounds)
        show(f"{label}: `analyze`, s", series, "seconds", READING, ONE_CORE)
        show("Its peak memory, MB", series, "megabytes")
        samples = self.fact("samples")
        series[SONDE, "rate"] = [samples / 1e6 / time for time in series[SONDE, "seconds"]]
        show("Millions of samples a second", series, "rate")
        series.update(interleave({SONDE: lambda: self.slowest_view(views)}, self.rounds))
        show("The slowest view after it, s", series, "seconds", READING)

    def generate(self, ranks: int, samples: int, calls: int = 0) -> None:
        model = Path("traced.chunks" if calls else "model.chunks")
        if not model.exists():
            recorder = Sonde(Path(self.sonde.path), "--trace") if calls else self.sonde
            launch(recorder, "openmpi", 2, *MELT)
            files = Path("bench.sonde/data").rglob("*.chunks")
            shutil.copy(max(files, key=lambda file: file.stat().st_size), model)
        shutil.rmtree(LARGE, ignore_errors=True)
        sizes = (ranks, samples, calls) if calls else (ranks, samples)
        run(self.generator, str(model), LARGE, *map(str, sizes))

    def processes(self) -> None:
        work = "awk 'BEGIN { while (i++ < 100000); }'"
        script = f"for rank in $(seq 0 1999); do PMI_RANK=$rank PMI_SIZE=2000 {work}; done"
        run(self.sonde.path, "record", "-q", "-O", LARGE, "sh", "-c", script)
        self.measure("2,000 real processes", VIEWS[:1])
        alone = self.report(VIEWS[0], "--format", "csv")
        shutil.rmtree(f"{LARGE}/summary")
        launch(Profiler(), "openmpi", 3, self.sonde.path, "analyze", LARGE)
        if self.report(VIEWS[0], "--format", "csv") != alone:
            raise RuntimeError("three ranks gave another report than one")

    def ranks(self) -> None:
        for ranks in (65536, 6554):
            self.generate(ranks, 2000)
            self.measure(f"{ranks:,} generated ranks of 2,000 samples", VIEWS)

    def hours(self) -> None:
        for minutes in (60, 6):
            self.generate(64, minutes * 60 * 1000)
            self.measure(f"64 generated ranks of {minutes} minutes", VIEWS)

    def waits(self, *options: str) -> Figures:
        return cost(self.sonde.path, "report", "waits", *options, LARGE)

    def events(self) -> None:
        for ranks in (4, 64, 1024):
            calls = CALLS // ranks
            self.generate(ranks, calls // CALLS_FOR_SAMPLE, calls)
            series = interleave({SONDE: self.waits, READING: read_files}, self.rounds)
            label = f"100 million generated calls on {ranks:,} ranks: `report waits`, s"
            show(label, series, "seconds", READING)
            show("Its peak memory, MB", series, "megabytes")
        run(self.sonde.path, "analyze", LARGE)
        start = self.fact("wall") / 2
        window = "--time", f"{start}:{start * 1.02}"
        series.update(interleave({SONDE: lambda: self.waits(*window)}, self.rounds))
        show("A hundredth of its time, with the index, s", series, "seconds", READING)
