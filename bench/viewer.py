"""How soon the viewer paints and follows a gesture, beside a report that answers the same."""

import json
from pathlib import Path

from figures import SONDE, Figures, interleave, show
from recording import PROGRAMS
from scale import LARGE, Scale
from tools import run

RUNNER = str(Path(__file__).resolve().parent.parent / "scripts" / "viewer-run")
REPORT = "`report`"
NODES = 1_000_000
OPTIONS = {"Time": "--time", "Focus": "--focus", "Ranks": "--rank"}


class Viewer(Scale):
    def walk(self, label: str, page: str, view: str, filters: dict[str, str]) -> None:
        def in_browser() -> Figures:
            fields = (f"{name}={value}" for name, value in filters.items())
            command = RUNNER, "bench/timings.ts", LARGE, page, *fields
            figures: Figures = json.loads(run("env", f"SONDE={self.sonde.path}", *command).output)
            return {**figures, "kilobytes": figures["bytes"] / 1000}

        def in_terminal() -> Figures:
            command = self.sonde.path, "report", view, LARGE
            figures = {
                name: run(*command, OPTIONS[name], filters[name]).seconds for name in filters
            }
            return {**figures, **dict.fromkeys(("start", "paint", "zoom"), run(*command).seconds)}

        series = interleave({SONDE: in_browser, REPORT: in_terminal}, 2 * self.rounds)
        show(f"{label}: until `view` prints its address, s", series, "start", REPORT)
        show("Its first paint, s", series, "paint", REPORT)
        show("The data for that, kB", series, "kilobytes")
        show("A zoom, s", series, "zoom", REPORT)
        for name in filters:
            show(f"A filter by {name.lower()}, s", series, name, REPORT)

    def flame(self) -> None:
        script = 'for level in 0 1 2 3 s g "2 -g"; do g++ -O$level -c "$0"; done'
        compilers = "sh", "-c", script, str(PROGRAMS / "heavy_compile.cpp")
        nodes, rate = 0, 5000
        while nodes < NODES and (rate := 2 * rate) < 50_000:
            run(self.sonde.path, "record", "-q", "-F", str(rate), "-O", LARGE, *compilers)
            nodes = self.report("tree", "--format", "csv", "--columns", "depth").count("\n") - 1
        filters = {"Time": "1:6", "Focus": "^execute_one_pass"}
        self.walk(f"A flame graph of `cc1plus`, {nodes:,} nodes", "flame", "tree", filters)

    def timeline(self) -> None:
        self.generate(4096, 2000)
        filters = {"Time": "0.5:1.5", "Ranks": "1000-2999", "Focus": "Pair"}
        self.walk("A timeline of 4,096 generated ranks", "timeline", "functions", filters)
