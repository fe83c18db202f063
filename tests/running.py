"""Starts programs/endless.c in the background, and follows it by its own CPU clock."""
import contextlib
import os
import signal
import struct
import subprocess
import time

from harness import NOBODY, TIMEOUT


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def restore_signals():
    """A shell starts its background jobs, such as this suite, with some ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def start(sonde, *command, user="any"):
    as_user = user == "user" and os.geteuid() == 0
    return subprocess.Popen(
        command,
        cwd=sonde.directory,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=restore_signals,
        **(dict(user=NOBODY, group=NOBODY, extra_groups=[]) if as_user else {}),
    )


class Endless:
    def __init__(self, sonde, process):
        self.clock = sonde.directory / "clock"
        self.process = process
        self.pid = int(process.stdout.readline())

    @property
    def cpu(self):
        return struct.unpack("d", self.clock.read_bytes())[0]

    def let_run(self, seconds):
        """Returns the CPU time afterwards."""
        goal = self.cpu + seconds
        wait_for(lambda: self.cpu >= goal)
        return self.cpu

    def finish(self):
        """Ends its input, and waits until it has closed its output."""
        self.process.communicate(timeout=TIMEOUT)
        return self.process.returncode


@contextlib.contextmanager
def endless(sonde, program, *before, churn=False, user="any"):
    process = start(sonde, *before, program, "clock", *["churn"] * churn, user=user)
    try:
        yield Endless(sonde, process)
    finally:
        if not process.stdout.closed:
            process.communicate(timeout=TIMEOUT)
