"""Finds the processes of a run without trusting a pid, which may have been reused."""

from __future__ import annotations

import functools
import os
import select
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@functools.cache
def boot_id() -> str:
    """Differs after each restart of the machine. Where the system has no such id, a constant."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return "unknown"


def open_held(fifo: str) -> int | None:
    """A descriptor that reads as ended when the FIFO's writer lets go. None if it has none now."""
    try:
        descriptor = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    try:
        os.read(descriptor, 1)
    except BlockingIOError:
        return descriptor
    os.close(descriptor)
    return None


def open_process(pid: int) -> int | None:
    """A descriptor that becomes readable when it ends. Only Linux, from 5.3, has such a thing."""
    try:
        return os.pidfd_open(pid)
    except (AttributeError, OSError):
        return None


def is_readable(descriptor: int, seconds: float) -> bool:
    """Waits up to `seconds` for it to be."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(max(seconds, 0) * 1000))


def await_bell(descriptor: int | None, seconds: float) -> bool:
    """Wait until it is readable, and close it. False, at once, if there is none."""
    if descriptor is None:
        return False
    try:
        is_readable(descriptor, seconds)
    finally:
        os.close(descriptor)
    return True


@dataclass(frozen=True, slots=True)
class Session:
    """A wrapper or a supervised script, and all that it started.

    The session is wider than the process group: it also holds a child that made a group of its
    own, as `timeout` does.
    """

    leader: int
    token: str

    def is_led(self) -> bool:
        """Whether the wrapper lives. A zombie has no arguments, and a stranger has others."""
        try:
            return self.token in psutil.Process(self.leader).cmdline()
        except psutil.Error:
            return False

    def bell(self) -> int | None:
        """A descriptor that becomes readable when the wrapper ends."""
        descriptor = open_process(self.leader)
        # Asked afterwards: only then is it known whose pid that was.
        if descriptor is not None and not self.is_led():
            os.close(descriptor)
            return None
        return descriptor

    def members(self, seen: float) -> list[psutil.Process]:
        """Its living processes. At uptime `seen`, the leader's pid was known to be this run's.

        A pid is not reused while a session bears it. So the processes that bear it now are all
        ours or all a stranger's, and proof about one is proof about all.
        """
        living = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid and os.getsid(pid) == self.leader:
                    process = psutil.Process(pid)
                    # A main thread that has exited shows as a zombie while the others run on.
                    if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                        living.append(process)
        return living if any(self._is_ours(process, seen) for process in living) else []

    def _is_ours(self, process: psutil.Process, seen: float) -> bool:
        # Servers overwrite their arguments and environment, but cannot change when they began.
        with suppress(OSError):
            fields = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()
            if fields and int(fields[19]) / os.sysconf("SC_CLK_TCK") <= seen:
                return True
        try:
            return (
                self.token in process.cmdline() or process.environ().get("TRUEUP_RUN") == self.token
            )
        except (OSError, psutil.Error):
            return False

    def send(self, signal: int, members: list[psutil.Process]) -> None:
        """Signal each group once. Unlike a list of pids, that also reaches a child just forked."""
        groups = set()
        for process in members:
            with suppress(ProcessLookupError):
                if os.getsid(process.pid) == self.leader:
                    groups.add(os.getpgid(process.pid))
        for group in groups:
            with suppress(ProcessLookupError):
                os.killpg(group, signal)
