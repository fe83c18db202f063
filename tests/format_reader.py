"""A reader of experiments that follows docs/format.md and shares no code with Sonde."""

import re
import struct
from collections import Counter

from harness import ROOT

HEADER = struct.Struct("<8sHHIQIIIIII")
MAGIC = bytes.fromhex("89534f4e44450d0a")
PATH, SAMPLE = 11, 12

# The layouts come from the page's own table, so the test fails if the two part.
LAYOUTS = {
    int(kind): (name, fields.split(", "))
    for kind, name, fields in re.findall(
        r"^\| (\d+) \| (\w+) \| ([a-z_]+(?: \*s\*)?, .*) \|$",
        (ROOT / "docs/format.md").read_text(),
        re.M,
    )
}


class Body:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def string(self):
        size = self.number()
        self.at += size
        return self.data[self.at - size : self.at]


def chunks(data):
    """Yields each chunk's offset, stream, writer and committed payload."""
    at = 0
    while at + HEADER.size <= len(data):
        magic, _, stream, writer, _, _, _, capacity, _, committed, _ = HEADER.unpack_from(data, at)
        if magic == MAGIC:
            yield at, stream, writer, data[at + HEADER.size : at + HEADER.size + committed]
        at += (HEADER.size + capacity + 63) // 64 * 64 if magic == MAGIC else 64


def read_fields(kind, body):
    name, fields = LAYOUTS[kind]
    values = {
        field.split()[0]: body.string() if "*s*" in field else body.number() for field in fields
    }
    assert not body, f"{name} has fields that the page lacks"
    return name, values


def read_list(body):
    for _ in range(body.number()):
        head = body.number()
        yield (head & 7, *(body.number() for _ in range(4 if head & 7 else 0)))


def read_trace(body):
    """Yields the site, the ticks and the items of each call in a chunk."""
    before, ahead = {}, []
    while body:
        head = body.number()
        if head == 3:
            _, _, before = body.number(), body.number(), {}
        elif head == 11:
            ahead += read_list(body)
        elif head != 7:
            site, _, ticks = head >> 2, body.number(), body.number()
            if head & 3 == 2:
                before[site] = list(read_list(body))
            yield site, ticks, ahead + (before[site] if head & 3 else [])
            ahead = []


class DataFile:
    def __init__(self, path):
        self.records = {name: [] for name, _ in LAYOUTS.values()}
        self.paths = {}
        self.samples = self.heaviest = 0
        self.weights = Counter()  # by stack, root first
        self.calls = []
        in_order = sorted(chunks(path.read_bytes()), key=lambda chunk: chunk[1])
        for _, stream, writer, payload in in_order:
            records = Body(payload)
            if stream == 3:
                self.calls += read_trace(records)
            while records and stream < 3:
                self.read(writer, records.number(), Body(records.string()))

    def read(self, writer, kind, body):
        if kind == PATH:
            self.read_paths(writer, body)
        elif kind == SAMPLE:
            _, path, _ = body.number(), body.number(), body.number()
            self.samples += 1
            while body:
                _, weight = body.number(), body.number()
                self.weights[self.paths.get((writer, path), ())] += weight
                self.heaviest = max(self.heaviest, weight)
        else:
            name, values = read_fields(kind, body)
            self.records[name].append(values)

    def read_paths(self, writer, body):
        number = body.number()
        stack = self.paths.get((writer, number - body.number()), ())
        space = address = 0
        while body:
            head = body.number()
            if head & 1:
                space, address = head >> 1, body.number()
            else:
                address += (head >> 2) ^ -(head >> 1 & 1)
            stack = self.paths[writer, number] = (*stack, (space, address))
            number += 1
