"""Starts `sonde view`, and speaks to it as a browser would, or would not."""

import contextlib
import json
import re
import signal
import socket
from urllib.parse import urlencode

from harness import BUILD, ROOT, TIMEOUT
from running import start

SANITIZED = BUILD / "bin" / "sonde-sanitized"


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        found = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=([0-9a-f]{32})", self.address)
        assert found, process.communicate()[1]
        self.port, self.token = int(found[1]), found[2]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), TIMEOUT)

    def send(self, data):
        """Gives the status, the headers and the body."""
        with self.connect() as connection:
            connection.sendall(data)
            head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
        return int(head.split()[1]), head.decode(), body.decode()

    def get(self, target, method="GET", **headers):
        headers = {"Host": f"localhost:{self.port}", **headers}
        lines = [f"{name}: {value}\r\n" for name, value in headers.items() if value is not None]
        return self.send(f"{method} {target} HTTP/1.1\r\n{''.join(lines)}\r\n".encode())

    def try_asking(self, route, **words):
        status, _, body = self.get(f"/api/{route}?" + urlencode({**words, "token": self.token}))
        return status, body

    def ask(self, route, **words):
        status, body = self.try_asking(route, **words)
        assert status == 200, body
        return json.loads(body)


@contextlib.contextmanager
def serve(sonde, *arguments, program=None, user="any", env=(), opens=False):
    """It must end well, which the sanitized program does not after any fault or leak."""
    options = [] if opens else ["--no-open"]
    process = start(
        sonde, "env", *env, program or sonde.path, "view", *options, *arguments, user=user
    )
    try:
        yield Server(process)
    finally:
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 0, errors


def data_of(page):
    """That of the one-file form."""
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def record_slices(sonde):
    """It has threads, a child, marks, inlining and several metrics."""
    program = sonde.build("slices.c", "-I", str(ROOT / "include"))
    return sonde.record(program, options=["--blocked"])


def record_markup(sonde):
    return sonde.record(sonde.build("markup.c", "-I", str(ROOT / "include"), name="<i>'&"))
