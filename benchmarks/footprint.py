"""Runs a command, and measures its time and the memory of its whole tree of processes."""

import itertools
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

GLANCE = 0.02
# Listing descendants reads all of /proc, so it is done only once in this many glances.
RECOUNT = 12


@dataclass(frozen=True)
class Footprint:
    status: int
    errors: str
    seconds: float
    # The most MiB that were resident at once, and the most of those that no file backs.
    resident: float
    private: float


def measure(command, environment):
    samples, ended = [(0, 0)], threading.Event()
    began = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        sampler = threading.Thread(target=_sample, args=(process.pid, samples, ended))
        sampler.start()
        try:
            _, errors = process.communicate()
            seconds = time.perf_counter() - began
        finally:
            ended.set()
            sampler.join()
    resident, private = (max(column) / 2**20 for column in zip(*samples, strict=True))
    return Footprint(process.returncode, errors, seconds, resident, private)


def _sample(pid, samples, ended):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for glance in itertools.count():
            if glance % RECOUNT == 0:
                tree = [root, *root.children(recursive=True)]
            resident = shared = 0
            for process in tree:
                with suppress(psutil.NoSuchProcess):
                    memory = process.memory_info()
                    resident += memory.rss
                    shared += getattr(memory, "shared", 0)
            samples.append((resident, resident - shared))
            if ended.wait(GLANCE):
                return
