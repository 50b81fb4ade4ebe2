"""Runs the real `trueup` command as a process, on pipes or on a terminal."""

import json
import os
import pty
import select
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

TRUEUP = [sys.executable, "-m", "trueup"]
# Only bounds a test that has gone wrong.
PATIENCE = 60


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def last_line(self) -> str:
        return self.err.splitlines()[-1]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.02)


@contextmanager
def started(*arguments, env=None, **options) -> Iterator[subprocess.Popen]:
    """It is killed on the way out, if it still runs."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*TRUEUP, *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | (env or {}), **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process: subprocess.Popen) -> Ran:
    out, err = process.communicate(timeout=PATIENCE)
    return Ran(process.returncode, (out or b"").decode(), (err or b"").decode())


def run(*arguments, **options) -> Ran:
    with started(*arguments, **options) as process:
        return finish(process)


def read_until(descriptor: int, text: str, seen: bytes = b"") -> bytes:
    deadline = time.monotonic() + PATIENCE
    while text.encode() not in seen:
        assert time.monotonic() < deadline, f"no {text!r} in {seen[-2000:]!r}"
        assert select.select([descriptor], [], [], PATIENCE)[0], f"no {text!r} in {seen!r}"
        more = os.read(descriptor, 65536)
        assert more, f"it ended without {text!r}: {seen!r}"
        seen += more
    return seen


class Terminal:
    def __init__(self, process: subprocess.Popen, descriptor: int) -> None:
        self.process = process
        self._descriptor = descriptor
        self._seen = b""

    @property
    def text(self) -> str:
        return self._seen.decode().replace("\r\n", "\n")

    def expect(self, text: str) -> None:
        self._seen = read_until(self._descriptor, text, self._seen)

    def type(self, text: str) -> None:
        os.write(self._descriptor, text.encode())

    def finish(self) -> int:
        deadline = time.monotonic() + PATIENCE
        while select.select([self._descriptor], [], [], PATIENCE)[0]:
            assert time.monotonic() < deadline, f"it did not end: {self._seen[-2000:]!r}"
            try:
                more = os.read(self._descriptor, 65536)
            except OSError:
                break
            if not more:
                break
            self._seen += more
        return self.process.wait(PATIENCE)


@contextmanager
def on_terminal(*arguments, size=(24, 80), env=None, **options) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, size)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = {"TERM": "xterm", "NO_COLOR": ""} | (env or {})
    try:
        with started(*arguments, env=env, **streams | options) as process:
            os.close(theirs)
            yield Terminal(process, ours)
    finally:
        os.close(ours)
