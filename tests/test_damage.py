"""An experiment that is cut, or has bytes changed, gives a report of what is whole with a warning,
or a clear error: no crash, no hang, and under 1 GB of memory."""
import itertools
import json
import os
import random
import resource
import shutil
import subprocess

import pytest

import format_writer as made
from format_reader import HEADER, Body, chunks
from format_writer import BOOT, MS, PATHS, PROCESS, SAMPLES, chunk, record
from harness import BUILD, ROOT

pytestmark = pytest.mark.computing

VIEWS = ["summary", "functions", "modules", "tree", "tree --bottom-up", "callers", "lines"]
COMMANDS = ["report", "export --format folded"] + [
    f"report {view} --format {form}"
    for view in [*VIEWS, "threads", "processes"]
    for form in ("text", "csv", "json")
]
COMMITTED, SEAL = 40, 44  # offsets in a header
YEARS = 10**17


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))


class Victim:
    """A copy of an experiment, to be damaged in one file at a time."""

    def __init__(self, sonde, source):
        self.sonde = sonde
        self.path = shutil.copytree(source, sonde.directory / "victim")
        self.files = {path: path.read_bytes() for path in sorted(self.path.glob("data/*"))}
        self.whole = self.summary()
        self.cpu = self.figure(self.whole, "cpu")
        assert not self.complains(self.whole), self.whole["warnings"]

    def run(self, command, sanitized=False):
        done = subprocess.run(
            [BUILD / "bin" / "sonde-sanitized" if sanitized else self.sonde.path]
            + [*command.split(), self.path],
            capture_output=True,
            timeout=30,
            preexec_fn=None if sanitized else limit_memory,
            env={**os.environ, "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"},
        )
        assert done.returncode in (0, 1) and b"out of memory" not in done.stderr, done.stderr
        if done.returncode:
            assert done.stderr.startswith(b"sonde: ") and done.stderr.count(b"\n") == 1
        return done

    def summary(self):
        """None after an error."""
        done = self.run("report summary --format json")
        return None if done.returncode else json.loads(done.stdout)

    def after(self, path, content):
        whole = path.read_bytes()
        replace(path, content)
        summary = self.summary()
        replace(path, whole)
        return summary

    @staticmethod
    def figure(summary, name):
        return next(row["value"] for row in summary["rows"] if row["name"] == name)

    @staticmethod
    def complains(summary):
        return not summary or any(
            word in warning for warning in summary["warnings"] for word in ("damaged", "empty data")
        )

    def warns(self, summary):
        return not summary or bool(set(summary["warnings"]) - set(self.whole["warnings"]))

    def chunks(self):
        """Yields each chunk's file, start, the end of its records, its end, and its seal."""
        for path, data in self.files.items():
            for at, _, _, payload in chunks(data):
                *_, capacity, _, _, seal = HEADER.unpack_from(data, at)
                end = at + (HEADER.size + capacity + 63) // 64 * 64
                yield path, at, at + HEADER.size + len(payload), end, seal


def replace(path, content):
    path.unlink()  # some file systems write a file out when it is truncated
    path.write_bytes(content)


def flipped(data, at, mask):
    return data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :]


def zeroed(data, start, end):
    return data[:start] + bytes(len(data[start:end])) + data[end:]


def sizes_at_each_end(data):
    for *_, payload in chunks(data):
        records = Body(payload)
        while records:
            kind, body = records.number(), Body(records.string())
            if kind == made.KINDS["image_end"][0]:
                yield [body.number() for _ in range(4)][-1]


@pytest.fixture
def finished(sonde):
    """Several processes and execs, with sealed chunks and a few open ones."""
    return Victim(sonde, ROOT / "tests" / "fixtures" / "version1.sonde")


@pytest.fixture
def killed(sonde, build):
    """The latest chunk of each stream is open."""
    script = f"ulimit -t 1; exec {build('fixed_work.c')} 100000000000"
    return Victim(sonde, sonde.record("sh", "-c", script, rate=200, status=-9).path)


def test_a_cut_anywhere_is_reported(finished):
    for path, data in finished.files.items():
        edges = {
            at + step for file, at, *_ in finished.chunks() if file == path for step in (0, 48)
        }
        # Cut here, the file is as if an earlier attempt at an exec had been the last.
        attempts = [*sizes_at_each_end(data)][:-1]
        for size in sorted(edges | {*range(0, len(data), 1 if len(data) < 500 else 13)}):
            summary = finished.after(path, data[:size])
            if finished.complains(summary):
                assert not summary or finished.figure(summary, "cpu") <= finished.cpu * 1.05
            else:
                assert size in attempts, (path.name, size)
                assert finished.figure(summary, "cpu") == finished.cpu


def test_a_cut_in_a_killed_process_leaves_what_is_before_it(killed):
    path = max(killed.files, key=lambda file: len(killed.files[file]))
    inside = {
        size
        for file, at, used, *_ in killed.chunks()
        if file == path
        for size in range(at + 1, used)
    }
    samples = 0
    for size in [*range(0, max(inside), 11), max(inside) + 1]:
        summary = killed.after(path, killed.files[path][:size])
        assert killed.complains(summary) or size not in inside, size
        if summary:
            assert any("signal 9" in warning for warning in summary["warnings"])
            assert killed.figure(summary, "samples") >= samples
            samples = killed.figure(summary, "samples")
    assert samples == killed.figure(killed.whole, "samples")


@pytest.mark.parametrize("state", ["finished", "killed"])
def test_a_flip_under_a_checksum_is_reported(request, state):
    victim, generator = request.getfixturevalue(state), random.Random(1)
    for path, at, used, _, seal in victim.chunks():
        covered = range(at, used if seal else at + COMMITTED)
        for place in generator.sample(covered, 10) if used > at + HEADER.size else []:
            content = flipped(victim.files[path], place, 1 << generator.randrange(8))
            assert victim.complains(victim.after(path, content)), (path.name, place)


@pytest.mark.parametrize("state", ["finished", "killed"])
def test_a_flip_in_an_open_chunk_gives_nothing_absurd_in_silence(request, state):
    victim, generator = request.getfixturevalue(state), random.Random(2)
    for path, at, used, _, seal in victim.chunks():
        places = [] if seal else range(at + COMMITTED, used)
        for place in generator.sample(places, min(len(places), 50)):
            for mask in (0x80, generator.randrange(1, 0x80)):
                summary = victim.after(path, flipped(victim.files[path], place, mask))
                if not victim.warns(summary):
                    for name in ("cpu", "wall"):
                        truth = victim.figure(victim.whole, name)
                        assert victim.figure(summary, name) < 3 * truth + 1, (place, mask)


@pytest.mark.parametrize("how", ["zeroed", "header zeroed", "emptied", "removed", "doubled"])
def test_the_loss_of_a_chunk_is_reported(finished, how):
    for path, at, used, end, _ in finished.chunks():
        data = finished.files[path]
        content = {
            "zeroed": zeroed(data, at, end),
            "header zeroed": zeroed(data, at, at + HEADER.size),
            "emptied": zeroed(data, at + COMMITTED, at + HEADER.size),
            "removed": data[:at] + data[end:],
            "doubled": data[:end].ljust(end, b"\0") + data[at:],
        }[how]
        summary = finished.after(path, content)
        # The end of an image that was replaced tells nothing that its successor does not.
        if not finished.warns(summary) and summary != finished.whole:
            # One sample of a thread that ran on looks as if the exit had interrupted it.
            assert (how, data[at + HEADER.size]) == ("emptied", made.SAMPLE), (path.name, at)
            assert at + HEADER.size + 2 + data[at + HEADER.size + 1] == used, (path.name, at)
            assert finished.figure(summary, "cpu") == finished.cpu


def test_a_gap_in_a_killed_process_is_reported(killed):
    gaps = 0
    for path, at, _, end, _ in killed.chunks():
        data = killed.files[path]
        streams = [(start, stream, writer) for start, stream, writer, _ in chunks(data)]
        own = next(each[1:] for each in streams if each[0] == at)
        if any(each[0] > at and each[1:] == own for each in streams):
            gaps += 1
            assert killed.complains(killed.after(path, zeroed(data, at, end))), at
    assert gaps > 3


def test_a_lost_run_file_is_not_taken_for_a_running_program(finished):
    min(finished.files).unlink()
    summary = finished.summary()
    assert "the record of the run is missing" in summary["warnings"][0]
    assert finished.figure(summary, "cpu") == finished.cpu


def made_up(sonde, *, others=(), paths=(), samples=(), end=None, change=bytes, padding=0):
    """A finished run of a second, with ten samples in an open chunk and then `samples`."""
    process = [made.image_record(7), record("module", space=16, path=b"/nonexistent/a", id=b"a")]
    end = {"time": BOOT + 1000 * MS, "how": 1, "cpu": 10 * MS, **(end or {})}
    ten = [record("thread", time=BOOT, tid=7)] + [made.sample(MS, 2, 0, MS)] * 10
    image = (
        chunk(PROCESS, [record("image_end", **end)], writer=1, sealed=False)
        + chunk(PROCESS, [*process, *others])
        + chunk(PATHS, [made.path(1, 0, 0, 0), made.path(2, 1, 16, 1), *paths], sealed=False)
        + change(chunk(SAMPLES, [*ten, *samples], sealed=False))
    )
    made.write(sonde.directory / "made", [image, made.run_file(1000 * MS, 10 * MS)])
    os.truncate(sonde.directory / "made/data/0.chunks", len(image) + padding)
    done = sonde.run("report", "summary", "--format", "json", "made", preexec_fn=limit_memory)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def uncommit(*records):
    def change(data):
        committed = int.from_bytes(data[COMMITTED:SEAL], "little") - sum(map(len, records))
        return data[:COMMITTED] + committed.to_bytes(4, "little") + data[SEAL:]

    return change


LATER = BOOT + 20 * MS
READING = record("thread_clock", time=LATER, cpu=10 * MS)
SAMPLE = made.sample(MS, 2, 0, MS)
NONSENSE = {
    "weight": dict(samples=[made.sample(MS, 2, 0, YEARS)]),
    "weight before a reading": dict(samples=[made.sample(MS, 2, 0, 5000 * MS), READING]),
    "weight that wraps": dict(samples=[made.sample(MS, 2, 0, 2**64 - 1)]),
    "clock": dict(samples=[record("thread_clock", time=LATER, cpu=YEARS)]),
    "own time": dict(samples=[record("thread_clock", time=LATER, own_cpu=YEARS)]),
    "helper's time": dict(samples=[record("thread_clock", time=LATER, helper_cpu=YEARS)]),
    "thread's start": dict(samples=[record("thread", thread=1, time=LATER, cpu=YEARS)]),
    "final clock": dict(end={"cpu": YEARS}),
    "end before the start": dict(end={"time": 1}),
    "missing path": dict(samples=[made.sample(MS, 9, 0, 0)]),
    "missing module": dict(paths=[made.path(3, 2, 17, 1)], samples=[made.sample(MS, 3, 0, 0)]),
    "uncommitted sample": dict(samples=[SAMPLE], change=uncommit(SAMPLE)),
    "uncommitted samples of a thread that ran on": dict(
        others=[READING], samples=[SAMPLE, SAMPLE], change=uncommit(SAMPLE, SAMPLE)
    ),
    "uncommitted reading": dict(samples=[READING], change=uncommit(READING)),
}


@pytest.mark.parametrize("case", NONSENSE)
def test_nonsense_in_an_open_chunk_is_left_out(sonde, case):
    summary = made_up(sonde, **NONSENSE[case])
    assert Victim.complains(summary)
    assert Victim.figure(summary, "cpu") == 0.01


@pytest.mark.parametrize(
    "case", [dict(samples=[made.sample(YEARS, 2, 0, YEARS)]), dict(end={"time": YEARS})]
)
def test_a_time_far_past_the_run_is_reported(sonde, case):
    assert "a recorded time is wrong" in "".join(made_up(sonde, **case)["warnings"])


LATE = made.sample(100 * MS, 2, 0, MS)
SOUND = {
    "nothing": {},
    "a long system call": dict(samples=[made.sample(900 * MS, 2, 1, 900 * MS)]),
    "a sample in the making": dict(others=[READING], samples=[SAMPLE], change=uncommit(SAMPLE)),
    "samples during the exit": dict(
        others=[READING], samples=[LATE, LATE], change=uncommit(LATE, LATE)
    ),
    "a running process": dict(end={"how": 0}, samples=[SAMPLE], change=uncommit(SAMPLE)),
    "a header being filled in": dict(change=lambda data: data + bytes(8) + data[8:40] + bytes(24)),
}


@pytest.mark.parametrize("case", SOUND)
def test_what_a_writer_can_leave_is_no_damage(sonde, case):
    assert not Victim.complains(made_up(sonde, **SOUND[case]))


def test_a_large_path_number_in_a_large_file_takes_no_memory(sonde):
    summary = made_up(sonde, paths=[made.path(140_000_000, 2, 16, 2)], padding=150_000_000)
    assert Victim.figure(summary, "samples") == 10


@pytest.mark.parametrize("state", ["finished", "killed"])
def test_every_command_survives_damage_to_every_file(request, state):
    victim, generator = request.getfixturevalue(state), random.Random(3)
    files = sorted(path for path in victim.path.rglob("*") if path.is_file())
    for path, command in itertools.product(files, COMMANDS):
        whole = path.read_bytes()
        size = len(whole.rstrip(b"\0"))
        content = whole[: generator.randrange(size)] if generator.randrange(3) == 0 else whole
        for _ in range(generator.choice([1, 3, 30]) if content == whole else 0):
            content = flipped(content, generator.randrange(size), generator.randrange(1, 256))
        replace(path, content)
        done = victim.run(command, sanitized=generator.randrange(4) == 0)
        if command.endswith("json") and not done.returncode:
            json.loads(done.stdout)
        replace(path, whole)
