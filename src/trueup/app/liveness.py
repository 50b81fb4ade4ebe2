"""Tells at once that a worker on this machine has died, so that nobody waits out its lease."""

from __future__ import annotations

import functools
import os
import socket
from pathlib import Path

import psutil

from trueup.runner.processes import boot_id


def this_process() -> str:
    return f"{_pid_space()} {os.getpid()} {_birth(os.getpid())}"


def has_died(process: str) -> bool:
    """False where it cannot be told, as for a process on another machine."""
    space, pid, birth = process.rsplit(" ", 2)
    if space != _pid_space():
        return False
    try:
        return (
            psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE or _birth(int(pid)) != birth
        )
    except psutil.NoSuchProcess:
        return True
    except psutil.Error:
        return False


@functools.cache
def _pid_space() -> str:
    """Containers on one kernel share its boot id, but not their pids."""
    try:
        return f"{boot_id()}/{os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return f"{boot_id()}/{socket.gethostname()}"


def _birth(pid: int) -> str:
    """Tells a process from a later one with its pid."""
    try:
        # In ticks since boot, which no change of the clock can shift.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19].decode()
    except (OSError, IndexError):
        return str(psutil.Process(pid).create_time())
