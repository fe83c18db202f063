"""Makes up experiments from a seed, and alters recorded ones, following docs/format.md."""
import ctypes
import ctypes.util
import random
from collections import Counter

from format_reader import HEADER, LAYOUTS, MAGIC, PATH, SAMPLE, Body, chunks, read_fields

PROCESS, PATHS, SAMPLES, EVENTS, SUMS = range(5)
MS = 1_000_000
BOOT = 5000 * 1000 * MS  # the monotonic time of the run's start
EPOCH = 1_700_000_000 * 1000 * MS
KINDS = {name: (kind, fields) for kind, (name, fields) in LAYOUTS.items()}

XXH32 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH32
XXH32.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint32]
XXH32.restype = ctypes.c_uint32


def numbers(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def string(data):
    return numbers(len(data)) + data


def record(kind, /, **values):
    number, fields = KINDS[kind]
    return numbers(number) + string(
        b"".join(
            string(values.get(field[:-4], b"")) if "*s*" in field else numbers(values.get(field, 0))
            for field in fields
        )
    )


def path(number, parent, space, address):
    return numbers(PATH) + string(numbers(number, number - parent, space << 1 | 1, address))


def sample(delay, number, source, weight):
    return numbers(SAMPLE) + string(numbers(delay, number, 0, source, weight))


def chunk(stream, records, writer=0, sequence=0, time=BOOT, thread=0, sealed=True):
    payload = b"".join(records)
    capacity = len(payload) + -(HEADER.size + len(payload)) % 64
    fields = MAGIC, 1, stream, writer, time, sequence, thread, capacity
    checksum = XXH32(HEADER.pack(*fields, 0, 0, 0), 36, 0)
    seal = XXH32(payload, len(payload), 0) | 1 if sealed else 0
    return HEADER.pack(*fields, checksum, len(payload), seal) + payload.ljust(capacity, b"\0")


def alter_chunks(file, change):
    """Gives each chunk the payload `change(stream, payload)`, or drops it for None."""
    data, altered = file.read_bytes(), []
    for at, stream, writer, payload in chunks(data):
        time, sequence, thread = HEADER.unpack_from(data, at)[4:7]
        if (payload := change(stream, payload)) is not None:
            altered.append(chunk(stream, [payload], writer, sequence, time, thread))
    file.write_bytes(b"".join(altered))


def alter_records(file, change):
    """Lets `change(name, values)` edit each record of the process stream in place."""

    def altered(records):
        while records:
            name, values = read_fields(records.number(), Body(records.string()))
            change(name, values)
            yield record(name, **{**values, "file_size": 0})

    alter_chunks(file, lambda stream, old: old if stream else b"".join(altered(Body(old))))


def image_record(pid, **values):
    values = {"time": BOOT, "real_time": EPOCH, "rate": 1000, "tick": MS, "name": b"a", **values}
    return record("image", pid=pid, start_ticks=pid, boot_id=b"boot", **values)


def run_file(duration, cpu):
    # A rate above the tick's brings out the warning that depends on both.
    start = record("run", command=b"a\0", requested_rate=2000, rate=2000, time=BOOT)
    return chunk(PROCESS, [start, record("run_end", time=BOOT + duration, user_cpu=cpu)])


def write(directory, files):
    (directory / "data").mkdir(parents=True)
    (directory / "sonde-experiment").write_text("sonde experiment format 1\n")
    for number, content in enumerate(files):
        (directory / "data" / f"{number}.chunks").write_bytes(content)


class RandomExperiment:
    """Few names and addresses, so that experiments have many paths, and weights, in common."""

    DURATION = 1000 * MS

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.totals = Counter()
        self.files = [self.image(100 + pid) for pid in range(self.random.randint(1, 6))]
        self.files.append(run_file(self.DURATION, self.totals["cpu"]))

    def image(self, pid):
        libraries = self.random.sample([b"a", b"b", b"c", b"d"], 3)
        start = image_record(
            pid, name=self.random.choice([b"x", b"y"]), tick=self.random.choice([1, 4, 10]) * MS
        )
        modules = [
            record("module", space=16 + i, path=b"/nonexistent/lib" + name, id=name * 20)
            for i, name in enumerate(libraries)
        ]
        before = self.totals["cpu"]
        threads = [self.thread(number) for number in range(self.random.randint(1, 5))]
        cpu = self.totals["cpu"] - before
        end = record("image_end", time=BOOT + self.DURATION, how=1, cpu=cpu)
        return chunk(PROCESS, [start, *modules, end]) + b"".join(threads)

    def thread(self, number):
        pick = self.random.randrange
        paths = [path(1, 0, 0, 0), path(2, 0, 0, pick(1, 7))]
        paths += [path(n, pick(1, n), 16 + pick(3), 0x1000 + pick(3)) for n in range(3, 20)]
        count = self.random.choice([0, 1, 1, 40])  # short threads lend and borrow
        samples = [sample(MS, pick(3, 20), pick(4), MS) for _ in range(count)]
        cpu = count * MS * pick(80, 120) // 100 + pick(MS // 2)
        self.totals.update(cpu=cpu, samples=count)
        start = record("thread", thread=number, time=BOOT, tid=number + 1, routine=pick(2))
        clock = record("thread_clock", thread=number, time=BOOT + 100 * MS, cpu=cpu, samplers=8)
        return chunk(PATHS, paths, number) + chunk(
            SAMPLES, [start, *samples, clock], number, sealed=pick(2)
        )
