"""One run of a script, as its folder tells it. `wrapper.sh` lists the files.

The worker adds two links: one that names the boot, before the start, and `stopping`, before it
signals anything.
"""

from __future__ import annotations

import math
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner import masking
from trueup.runner.launch import launch
from trueup.runner.processes import Session, await_bell, boot_id, open_process, uptime
from trueup.runner.script import GRACE, OUTPUT_LIMIT, Ending, Outcome, Script, last_lines

# Seconds past its deadline and grace after which a wrapper is taken to be frozen.
OVERDUE = 2.0
BOOT = "boot."
_BARRED = "barred"
# A script that ends this soon is answered by the call that started it, which saves a second one.
_QUICK = 0.1


@dataclass(frozen=True, slots=True)
class Run:
    folder: Path

    def is_claimed(self) -> bool:
        """Whether it can no longer be started: it has been, may have been, or is barred."""
        return self._claim_line() is not None or self._is_from_earlier_boot()

    def start(self, script: Script, fence: Path, attempt: int) -> None:
        """Start it, unless somebody has. Raises StillRunning if that is not yet settled.

        A script that it starts is given a moment to end.
        """
        if self.is_claimed():
            return
        if not script.folder.is_dir():
            raise DriverError(
                ErrorClass.PERMANENT, f"the folder to run in, {script.folder}, does not exist"
            )
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(boot_id(), self._boot)
        if not script.read_only:
            # A power cut may lose the claim. This link then says that it may have started.
            sync_folder(fence)
            sync_folder(fence.parent)
        # The wrapper would need a process for each.
        for name in ("out", "err", "flushed"):
            with suppress(FileExistsError):
                os.mkfifo(self._path(name), 0o600)
        complaint = launch(script, self.folder, fence, attempt)
        session, timeout = self._claim()
        if session and timeout:
            await_bell(open_process(session.leader), _QUICK)
        if session or self.is_claimed():
            return
        if complaint:
            raise DriverError(ErrorClass.PERMANENT, f"the script could not start: {complaint}")
        raise StillRunning

    def pid(self) -> int | None:
        """The pid of the script's shell, once it has begun."""
        line = self._line("pid")
        return int(line) if line else None

    def outcome(self, script: Script | None = None) -> Outcome | None:
        """How a claimed run ended, or None if it goes on. Changes nothing."""
        claim = self._claim_line()
        session, _ = parse_claim(claim)
        status = self._line("status")
        led = not status and session and not self._is_from_earlier_boot() and session.is_led()
        # Read again: a wrapper writes its status and then exits.
        status = status or self._line("status")
        late = os.path.exists(self._path("late"))
        if led and not status and not late:
            return None
        return interpret(claim, status, late, self._bytes, script)

    def result(self, script: Script) -> Outcome:
        """Raises StillRunning until the script has exited, or all of its processes are dead."""
        outcome = self.outcome(script)
        if outcome is None:
            session, timeout = self._claim()
            left = timeout - self._age() if timeout else math.inf
            if left > 0:
                raise StillRunning(session.bell if session else None, left)
            if -left <= script.grace + OVERDUE:
                raise StillRunning
            (self.folder / "late").touch()
        elif outcome.ending is Ending.EXITED:
            return outcome
        # A late script has had its TERM, and many programs take a second one as "give up".
        warned = outcome is not None and outcome.ending is Ending.TIMED_OUT
        if not self.stop(None if warned else signal.SIGTERM, script.grace):
            raise StillRunning
        # Read again, now that nothing can write.
        outcome = self.outcome(script)
        if outcome is None:
            raise StillRunning
        return outcome

    def processes(self) -> list[psutil.Process]:
        """All that is left alive of it, the wrapper's own processes included."""
        session, _ = self._claim()
        if session is None or self._is_from_earlier_boot():
            return []
        # A process that forks and exits can slip through one scan.
        return session.members(self._seen()) or session.members(self._seen())

    def revoke(self) -> bool:
        """Stop it, unless it exited by itself: what it then left running is its work."""
        exited = self._line("status").startswith("exit ") and self._link("stopping") is None
        return exited or self.stop()

    def bar(self) -> None:
        """See to it that it never starts, if it has not yet."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if self._claim_line() is None:
            with open(self._path("claim"), "a") as claim:
                claim.write(f"{_BARRED}\n")

    def stop(self, first: int | None = signal.SIGTERM, grace: float = GRACE) -> bool:
        """Take the next step in ending all its processes, and say whether they are dead."""
        session, _ = self._claim()
        now = uptime()
        members = self.processes()
        if session is None or not members:
            return True
        try:
            with suppress(FileNotFoundError), (self.folder / "seen").open("a") as seen:
                seen.write(f"{now:.2f}\n")
            if self._link_once("stopping", f"{now:.3f}") and first is not None:
                session.send(first, members)
                session.send(signal.SIGCONT, members)
            elif now >= float(self._link("stopping") or 0) + grace or self._only_timer(members):
                session.send(signal.SIGKILL, members)
        except PermissionError:
            pids = ", ".join(str(process.pid) for process in members)
            raise DriverError(
                ErrorClass.PERMANENT, f"not permitted to end its processes (pid {pids})"
            ) from None
        return False

    def _only_timer(self, members: list[psutil.Process]) -> bool:
        timer = int(self._line("timer") or -1)
        try:
            return all(timer in (process.pid, process.ppid()) for process in members)
        except psutil.Error:
            return False

    def _age(self) -> float:
        return time.time() - (self.folder / "claim").lstat().st_mtime

    def _is_from_earlier_boot(self) -> bool:
        try:
            return os.readlink(self._boot) != boot_id()
        except FileNotFoundError:
            return False

    @property
    def _boot(self) -> str:
        """Right in the fence's folder, since each folder on the way to it costs a sync."""
        parent, name = os.path.split(self.folder)
        if name.endswith(".run"):
            parent, number = os.path.split(parent)
            name = f"{number}.{name}"
        return f"{parent}/{BOOT}{name}"

    def _claim(self) -> tuple[Session | None, float]:
        return parse_claim(self._claim_line())

    def _claim_line(self) -> str | None:
        line, whole, _ = self._bytes("claim").partition(b"\n")
        return line.decode(errors="replace") if whole else None

    def _seen(self) -> float:
        return max(map(float, self._bytes("seen").split(b"\n")[:-1]), default=-1.0)

    def _path(self, name: str) -> str:
        # Joining with pathlib costs more than reading the file.
        return f"{self.folder}/{name}"

    def _line(self, name: str) -> str:
        """A file's one line, or nothing if it is not all there."""
        content = self._bytes(name)
        return content.decode().strip() if content.endswith(b"\n") else ""

    def _bytes(self, name: str) -> bytes:
        try:
            descriptor = os.open(self._path(name), os.O_RDONLY)
        except FileNotFoundError:
            return b""
        try:
            return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b""))
        finally:
            os.close(descriptor)

    def _link(self, name: str) -> str | None:
        try:
            return os.readlink(self._path(name))
        except FileNotFoundError:
            return None

    def _link_once(self, name: str, content: str) -> bool:
        """A link comes into being with its content, and for only one of those who try."""
        try:
            os.symlink(content, self._path(name))
        except FileExistsError:
            return False
        return True


def parse_claim(line: str | None) -> tuple[Session | None, float]:
    # A power cut may have left anything in the file.
    with suppress(ValueError):
        pid, token, timeout = (line or "").split()
        return Session(int(pid), token), float(timeout)
    return None, 0.0


def interpret(
    claim: str | None, status: str, late: bool, read: Callable[[str], bytes], script: Script | None
) -> Outcome:
    """How a run ended, from the files that it left."""
    session, timeout = parse_claim(claim)
    lines = last_lines(read("err.tail")) or last_lines(read("out.tail"))
    if session and status.startswith("exit "):
        output: bytes | None = b""
        if script and script.capture:
            output = masking.unmask(read("output"), session.token, script.secrets)
        if output is not None:
            code = int(status.removeprefix("exit "))
            return Outcome(Ending.EXITED, code, output[:OUTPUT_LIMIT], lines)
    if status == "stopped" or claim == _BARRED:
        return Outcome(Ending.STOPPED, last_lines=lines)
    return Outcome(Ending.TIMED_OUT if late else Ending.VANISHED, last_lines=lines, timeout=timeout)


def sync_folder(folder: Path) -> None:
    """Make a folder's entries survive a power cut, where the file system lets us."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
