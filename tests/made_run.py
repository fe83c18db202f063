"""Writes an experiment sample by sample, with events that this machine may be unable to count."""
from collections import Counter

from format_reader import SAMPLE
from format_writer import (
    BOOT,
    EPOCH,
    MS,
    PATHS,
    PROCESS,
    SAMPLES,
    chunk,
    image_record,
    numbers,
    path,
    record,
    string,
    write,
)

# The library is nowhere, so its functions are named after their addresses. MAIN calls the others.
MAIN, F, G, H = (f"lib+0x{address:x}" for address in (0x1000, 0x2000, 0x3000, 0x4000))
PATH_NUMBERS = {MAIN: 2, F: 3, G: 4, H: 5}
SOURCES = {"cpu": 0, "kernel": 1}


class MadeThread:
    """Times are milliseconds since the run began, and so are the weights of CPU time."""

    def __init__(self, run, number, start, end):
        self.run, self.number, self.start, self.end = run, number, start, end
        self.records, self.counts, self.time = [], Counter(), start

    def sample(self, time, function, metric="cpu", weight=1, processor=0):
        weight *= MS if metric in SOURCES else 1
        self.counts["cpu" if metric in SOURCES else metric] += weight
        fields = PATH_NUMBERS[function], processor, self.run.sources[metric], weight
        self.records.append(numbers(SAMPLE) + string(numbers((time - self.time) * MS, *fields)))
        self.time = time
        return self

    def unsampled(self, metric, weight):
        self.counts[metric] += weight * MS if metric == "cpu" else weight
        return self

    def mark(self, time, name):
        self.records.append(record("mark", thread=self.number, time=BOOT + time * MS, name=name))
        return self

    def chunks(self):
        paths = [path(1, 0, 0, 0), path(2, 1, 16, 0x1000)]
        paths += [path(number, 2, 16, 0x1000 * (number - 1)) for number in (3, 4, 5)]
        start, last = BOOT + self.start * MS, {"thread": self.number, "time": BOOT + self.end * MS}
        records = [record("thread", thread=self.number, time=start, tid=500 + self.number)]
        records += self.records
        records.append(record("thread_clock", cpu=self.counts["cpu"], samplers=2, ended=1, **last))
        for name in self.run.events:
            counter = {"enabled": 100, "running": self.run.running.get(name, 100)}
            source = self.run.sources[name]
            records.append(
                record("count", source=source, value=self.counts[name], **counter, **last)
            )
        return chunk(PATHS, paths, self.number) + chunk(
            SAMPLES, records, self.number, time=start, thread=self.number
        )


class MadeRun:
    """`events` maps names to meanings, and `running` some to the percentage with a counter."""

    def __init__(self, events=(), running=(), user_only=(), command=b"a", build=b"l"):
        self.events, self.running, self.user_only = dict(events), dict(running), user_only
        self.sources = {**SOURCES, **{name: 16 + i for i, name in enumerate(self.events)}}
        self.command, self.build, self.duration = command, build, 1000
        self.processes, self.parents = {}, {}

    def thread(self, process=0, start=0, end=None, parent=None):
        threads = self.processes.setdefault(process, [])
        self.parents.setdefault(process, 1 if parent is None else 100 + parent)
        threads.append(MadeThread(self, len(threads), start, end or self.duration))
        return threads[-1]

    def image(self, process):
        threads = self.processes[process]
        since = threads[0].start * MS
        times = {"time": BOOT + since, "real_time": EPOCH + since}
        cpu = sum(thread.counts["cpu"] for thread in threads)
        records = [
            image_record(100 + process, parent_pid=self.parents[process], **times),
            record("module", space=16, path=b"/nonexistent/lib", id=self.build * 20),
            record("image_end", time=BOOT + threads[0].end * MS, how=1, cpu=cpu),
        ]
        return chunk(PROCESS, records) + b"".join(thread.chunks() for thread in threads)

    def write(self, sonde, name="made.sonde"):
        times = {"time": BOOT, "real_time": EPOCH}
        records = [
            record("run", command=self.command + b"\0", requested_rate=1000, rate=1000, **times)
        ]
        for event, meaning in self.events.items():
            names = {"name": event.encode(), "meaning": meaning.encode()}
            flags = int(event in self.user_only)
            records.append(record("event", source=self.sources[event], flags=flags, **names))
        records.append(record("run_end", time=BOOT + self.duration * MS))
        write(sonde.directory / name, [*map(self.image, self.processes), chunk(PROCESS, records)])
        return sonde.open(name)


def column(run, name, *arguments):
    """Of the view `functions`, by function."""
    return {row["function"]: row[name] for row in run.rows("functions", *arguments)}


def facts(run, *arguments):
    return {row["name"]: row["value"] for row in run.rows("summary", *arguments)}


def warnings(run, *arguments):
    return "\n".join(run.table(*arguments)["warnings"])
