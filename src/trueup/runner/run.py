"""One run of a script, as its folder tells it. `wrapper.sh` lists the files.

A supervisor adds `bell`, a FIFO that it holds open until the run has ended. The worker adds two
links: one that names the boot, before the start, and `stopping`, before it signals anything.
"""

from __future__ import annotations

import math
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from trueup.model.durability import sync_folder
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner import masking
from trueup.runner.launch import launch
from trueup.runner.line_endings import refuse_crlf
from trueup.runner.processes import Session, boot_id, open_held
from trueup.runner.script import GRACE, OUTPUT_LIMIT, Ending, Outcome, Script, last_lines
from trueup.runner.supervised import supervise
from trueup.runner.supervisor.job import uptime

# Seconds past its deadline and grace after which a wrapper or supervisor is taken to be frozen.
OVERDUE = 2.0
BOOT = "boot."
_BARRED = "barred"
_BLOCK = 1 << 16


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
        refuse_crlf(script)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            os.symlink(boot_id(), self._boot)
        if not script.read_only:
            # A power cut may lose the claim. This link then says that it may have started.
            sync_folder(fence)
            sync_folder(fence.parent)
        if script.timeout is not None:
            if trouble := supervise(
                script, self.folder.absolute(), fence, attempt, self.is_claimed
            ):
                # One that thaws must not start what is about to be reported as not started.
                self.bar()
                if self._claim_line() == _BARRED:
                    raise DriverError(ErrorClass.TRANSIENT, f"cannot run scripts: {trouble}")
            return
        # What is meant to last shares its fate with nothing else.
        complaint = launch(script, self.folder, fence, attempt)
        if self.is_claimed():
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
        status = self._line("status")
        led = not status and self._is_attended(parse_claim(claim)[0])
        # Read again: whoever attends to it writes its status and then lets go.
        status = status or self._line("status")
        late = not status.startswith("exit ") and os.path.exists(self._path("late"))
        if led and not status and not late:
            return None
        return interpret(claim, status, late, self._bytes, script)

    def result(self, script: Script) -> Outcome:
        """Raises StillRunning until the script has exited, or all of its processes are dead."""
        outcome = self.outcome(script)
        if outcome is None:
            left = self._time_left()
            if left > 0:
                raise StillRunning(self._bell, left)
            if -left <= script.grace + OVERDUE:
                raise StillRunning
            (self.folder / "late").touch()
        elif outcome.ending is Ending.EXITED:
            return outcome
        # A late script has had its TERM, and many programs take a second one as "give up".
        warned = outcome is not None and outcome.ending is Ending.TIMED_OUT
        if not self.stop(None if warned else signal.SIGTERM, script.grace):
            raise StillRunning
        if self._is_supervised() and -self._time_left() <= script.grace + OVERDUE:
            # Its last words may still be in the pipe.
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

    def has_exited(self) -> bool:
        """By itself, before anybody began to stop it."""
        return self._line("status").startswith("exit ") and self._link("stopping") is None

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

    def _is_attended(self, session: Session | None) -> bool:
        if session is None or self._is_from_earlier_boot():
            return False
        return self._is_supervised() or session.is_led()

    def _is_supervised(self) -> bool:
        if (descriptor := open_held(self._path("bell"))) is not None:
            os.close(descriptor)
        return descriptor is not None

    def _bell(self) -> int | None:
        # Elsewhere, a selector may not hear a FIFO close.
        if sys.platform != "linux":
            return None
        if (descriptor := open_held(self._path("bell"))) is not None:
            return descriptor
        session, _ = self._claim()
        return session.bell() if session else None

    def _time_left(self) -> float:
        if not (timeout := self._claim()[1]):
            return math.inf
        return os.lstat(self._path("claim")).st_mtime + timeout - time.time()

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
            blocks = [os.read(descriptor, _BLOCK)]
            while len(blocks[-1]) == _BLOCK:
                blocks.append(os.read(descriptor, _BLOCK))
            return b"".join(blocks)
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
