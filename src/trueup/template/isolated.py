"""Runs users' regular expressions and yaql in a child process, which has limits of its own.

Neither can be interrupted or bounded in this one: a single C call may take years or all memory.
The child is started when it is first needed, and ends when this process does.
"""

from __future__ import annotations

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from trueup.template import limits
from trueup.template.values import BadValue, to_json

_SCRIPT = Path(__file__).with_name("isolated_child.py")


def matches(pattern: str, text: str) -> bool:
    """Whether all of the text does. Raises BadValue and TooLarge."""
    return bool(_child.ask("match", limits.MAX_PATTERN_SECONDS, pattern, text))


def check_yaql(expression: str) -> None:
    """Raises BadValue and TooLarge."""
    _child.ask("parse", limits.MAX_YAQL_SECONDS, expression)


def yaql(expression: str, data: Any) -> Any:
    """Raises BadValue and TooLarge."""
    return to_json(_child.ask("query", limits.MAX_YAQL_SECONDS, expression, data))


class _Child:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, task: str, seconds: float, *arguments: Any) -> Any:
        with self._lock:
            line = self._exchange(json.dumps([task, seconds, arguments]).encode(), seconds)
        try:
            outcome, *rest = json.loads(line)
        except RecursionError:
            raise limits.TooLarge(limits.TOO_DEEP) from None
        if outcome == "memory":
            most = limits.MAX_CHILD_MEMORY // limits.MIB
            raise limits.TooLarge(f"it needs more memory than the limit of {most} MiB")
        if outcome == "size":
            raise limits.TooLarge(limits.RESULT_TOO_LARGE)
        if outcome == "mistake":
            raise BadValue(*rest)
        return rest[0]

    def _exchange(self, request: bytes, seconds: float) -> bytes:
        line = b""
        try:
            if self._process is None or self._process.poll() is not None:
                self.end()
                self._process = _start()
            assert self._process.stdin and self._process.stdout
            with suppress(BrokenPipeError):
                self._process.stdin.write(request + b"\n")
                self._process.stdin.flush()
            if (line := self._process.stdout.readline()).endswith(b"\n"):
                return line
            if (status := self._process.wait()) == -signal.SIGPROF:
                raise limits.TooLarge(f"it takes longer than the limit of {seconds:g} s")
            raise BadValue(f"the process that works it out ended with status {status}")
        except OSError as error:
            raise BadValue(f"cannot start a process to work it out: {error.strerror}") from None
        finally:
            # After an interruption too, or the next question would get this one's answer.
            if not line.endswith(b"\n"):
                self.end()

    def end(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(BrokenPipeError), process:
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    """Without `site` or any of Trueup, it starts in a few milliseconds."""
    bounds = (limits.MAX_CHILD_MEMORY, limits.MAX_RESULT_SIZE, limits.MAX_YAQL_ITEMS)
    return subprocess.Popen(
        [sys.executable, "-P", "-S", _SCRIPT, *map(str, bounds), *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )


_child = _Child()
atexit.register(_child.end)
os.register_at_fork(after_in_child=_child.forget)
