"""Notices when a processor stands still, which the kernel does not always report as stolen time.

A host that must fetch a guest's page, for one, stops the processor while the thread's clock runs
on. A witness on each processor sleeps briefly, again and again, and adds up how late it wakes."""

import contextlib
import multiprocessing
import os
import time

NAP, LATE = 0.005, 0.002


def witness(processor, seconds, place, parent):
    os.sched_setaffinity(0, {processor})
    with contextlib.suppress(PermissionError):  # or else a crowd can make it late too
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    last = time.monotonic()
    while os.getppid() == parent:
        time.sleep(NAP)
        now = time.monotonic()
        if now - last > NAP + LATE:
            seconds[place] += now - last - NAP
        last = now


class Stalls:
    def __init__(self):
        processors = os.sched_getaffinity(0)
        forking = multiprocessing.get_context("fork")
        self.seconds = forking.RawArray("d", len(processors))
        for place, processor in enumerate(processors):
            arguments = processor, self.seconds, place, os.getpid()
            forking.Process(target=witness, args=arguments, daemon=True).start()

    def so_far(self):
        return sum(self.seconds)
