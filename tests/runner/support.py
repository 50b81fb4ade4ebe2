"""Waiting and cleaning up, for tests that start real processes."""

import os
import signal
import time
from contextlib import suppress

import psutil

from trueup.model.errors import StillRunning
from trueup.runner import Run

PATIENCE = 30


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.005)
    return value


def finish(call, *arguments):
    """Repeat a detached call to its end, as the engine does."""

    def answer():
        with suppress(StillRunning):
            return [call(*arguments)]

    return eventually(answer)[0]


def begin(call, *arguments):
    with suppress(StillRunning):
        call(*arguments)


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_in(path):
    """The pid that a script echoes to a file."""
    eventually(lambda: path.exists() and path.read_text().endswith("\n"))
    return int(path.read_text())


def on_disk(folder):
    """Every byte under a folder, the targets of links included."""
    return b"\n".join(
        os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    )


def end_runs(folder):
    """Kill whatever a test's own runs have left."""
    for claim in [path for path in folder.rglob("*") if path.name == "claim"]:
        run = Run(claim.parent)
        eventually(lambda run=run: run.stop(signal.SIGKILL, 0))


def until_exists(name):
    """Shell text that waits for the test's go-ahead."""
    return f"until [ -e {name} ]; do sleep 0.01; done"
