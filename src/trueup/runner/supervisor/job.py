"""One script, from its claim to its status."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

from trueup.runner.supervisor.orders import Order
from trueup.runner.supervisor.output import Stream, log, write

# Seconds between looks at whether a group that is to be killed has ended by itself.
_RECHECK = 0.2
_UPTIME_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
# The shell does nothing until it is sent a line. Its text may hold a secret, and argv is public.
_SHELL = [
    "/bin/sh",
    "-c",
    'read -r TRUEUP_RUN_GO || exit; exec </dev/null; cd -- "$TRUEUP_RUN_CWD" || exit 126;'
    ' eval "unset TRUEUP_RUN_GO TRUEUP_RUN_CWD TRUEUP_RUN_SCRIPT; $TRUEUP_RUN_SCRIPT"',
    "sh",
]


def uptime() -> float:
    """A clock that all processes share and nobody can set."""
    return time.clock_gettime(_UPTIME_CLOCK)


class Job:
    def __init__(self, order: Order) -> None:
        self.order = order
        # The script's shell, which leads a session of its own.
        self.pid = 0
        # By the pipe that it is read from, for as long as anything can write to that.
        self.streams: dict[int, Stream] = {}
        # When `enforce` is next needed, if ever.
        self.due: float | None = None
        self._errors = Stream(order, b"err", 0)
        self._output = Stream(order, b"out", order.capture)
        self._late = self._ended = False
        self._kill_at: float | None = None
        self._bell = -1

    def start(self) -> bool:
        """False if it is not to run. If it raises OSError, the script has not begun either."""
        with ExitStack() as always, ExitStack() as undo:
            self._prepare_log()
            with suppress(FileExistsError):
                os.mkfifo(self._path(b"bell"), 0o600)
            # Before the claim, or a claimed run would look deserted.
            self._bell = os.open(self._path(b"bell"), os.O_RDWR)
            undo.callback(os.close, self._bell)
            gate, go = _pipe(always, always)
            pipes = [_pipe(undo, always) for _ in range(2 if self.order.capture else 1)]
            # Without a capture one pipe does, and keeps the two streams in order.
            shell = subprocess.Popen(
                _SHELL,
                env=self.order.env,
                stdin=gate,
                stdout=pipes[-1][1],
                stderr=pipes[0][1],
                # None is inheritable, and closing them is slow on some systems.
                close_fds=False,
                start_new_session=True,
            )
            # The loop reaps it, so Popen must not.
            self.pid, shell.returncode = shell.pid, 0
            # Crash window: killed from here until the line is sent, the supervisor leaves a shell
            # that finds its input closed and exits. So no script runs that its claim does not name.
            if not self._claim():
                return False
            self._note_seen()
            if self._is_superseded() or self._is_stopping():
                write(self._path(b"status"), b"stopped\n")
                return False
            if self.order.heading:
                with suppress(OSError):
                    log(self.order, self.order.heading + b"\n")
            os.write(go, b"\n")
            undo.pop_all()
        for (pipe, _), stream in zip(pipes, (self._errors, self._output), strict=False):
            os.set_blocking(pipe, False)
            self.streams[pipe] = stream
        self.due = time.monotonic() + self.order.timeout
        return True

    def enforce(self) -> None:
        """It is due: TERM at the deadline, and KILL after the grace for whatever is left."""
        now, self.due = time.monotonic(), None
        # Its shell was reaped. If the pid is in use again, the group has ended too.
        if self._ended and (_exists(self.pid) or not _exists(-self.pid)):
            return
        if self._kill_at is None:
            self._late = True
            self.due = self._kill_at = now + self.order.grace
            # Whoever signals the group leaves word first.
            with suppress(OSError):
                write(self._path(b"late"), b"\n")
            self._signal(signal.SIGTERM)
        elif now < self._kill_at:
            self.due = min(self._kill_at, now + _RECHECK)
        else:
            self._signal(signal.SIGKILL)

    def finish(self, code: int) -> None:
        """Its shell has ended, and its pipes have been read since. A negative code is a signal."""
        self._ended = True
        self._errors.cut()
        captured, status = self._output.cut(), self._status(code)
        self.due = None
        if not status.startswith(b"exit"):
            # For whatever has ignored the first signal, should the worker not live to end it.
            self.due = time.monotonic()
            self._kill_at = self._kill_at or self.due + self.order.grace
        # Without a status the script has vanished, which is also right if these cannot be written.
        with suppress(OSError):
            if not status.startswith(b"exit"):
                self._note_seen()
            elif self.order.capture:
                write(self._path(b"output"), captured)
            if status:
                write(self._path(b"status"), status + b"\n")
        os.close(self._bell)

    def _signal(self, number: int) -> None:
        with suppress(OSError):
            os.killpg(self.pid, number)

    def _status(self, code: int) -> bytes:
        if self._late or os.path.exists(self._path(b"late")):
            return b"late"
        if self._is_stopping():
            return b"stopped"
        if code == -signal.SIGKILL:
            return b""
        return b"exit %d" % (code if code >= 0 else 128 - code)

    def _prepare_log(self) -> None:
        try:
            log(self.order, b"")
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self.order.log or b""), 0o700, exist_ok=True)
            log(self.order, b"")

    def _claim(self) -> bool:
        """Appends do not interleave, so of all who try only one finds its own line first."""
        line = f"{self.pid} {self.order.token} {self.order.timeout}\n".encode()
        if write(self._path(b"claim"), line, os.O_APPEND) == len(line):
            return True
        with open(self._path(b"claim"), "rb") as claims:
            return claims.readline() == line

    def _is_superseded(self) -> bool:
        # A later attempt makes its entry and then reads the claims. This is the opposite order, so
        # at least one of the two sees the other.
        names = os.listdir(self.order.fence)
        return any(name.isdigit() and int(name) > self.order.attempt for name in names)

    def _is_stopping(self) -> bool:
        return os.path.islink(self._path(b"stopping"))

    def _note_seen(self) -> None:
        write(self._path(b"seen"), b"%.3f\n" % uptime(), os.O_APPEND)

    def _path(self, name: bytes) -> bytes:
        return b"%b/%b" % (self.order.folder, name)


def _pipe(closes_reading: ExitStack, closes_writing: ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    closes_reading.callback(os.close, reading)
    closes_writing.callback(os.close, writing)
    return reading, writing


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
