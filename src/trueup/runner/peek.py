"""Scripts that only look and are run all the time: no attempt, no folder and no log."""

from __future__ import annotations

import functools
import math
import os
import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from trueup.runner import masking
from trueup.runner.launch import seconds, start_shell, tool_path
from trueup.runner.processes import is_readable
from trueup.runner.script import Ending, Outcome, Script, last_lines

# The text travels in a variable, since arguments are public.
EVALUATE = 'eval "unset TRUEUP_RUN_TEXT; $TRUEUP_RUN_TEXT"'
# Seconds past its timeout after which a peek that has said nothing is taken to have been killed.
OVERDUE = 3.0

_LONGEST_LINE = 400
# Each takes a descriptor.
_AT_ONCE = 32


@functools.cache
def shell_text(name: str) -> str:
    """One of this package's scripts, less the comments, which a shell is slow to read."""
    lines = Path(__file__).parent.joinpath(name).read_text().splitlines()
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))


class Report:
    """What `peek.sh` says, less the tag."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._lines: list[bytes] = []

    def hear(self, line: bytes) -> Outcome | None:
        word, _, rest = line.partition(b" ")
        if word == b"says":
            self._lines.append(rest)
            return None
        if word == b"exit":
            return Outcome(Ending.EXITED, int(rest), last_lines=self._last_lines())
        ending = Ending.TIMED_OUT if word == b"late" else Ending.VANISHED
        return Outcome(ending, timeout=self._script.timeout or 0.0)

    def _last_lines(self) -> str:
        if not self._lines:
            return ""
        # Only some lines of a secret may be here, and only the start of a long line.
        hidden = [
            line for form in masking.forms(self._script.secrets) for line in form.split(b"\n")
        ]
        lines = [
            masking.settled(line, hidden) if len(line) >= _LONGEST_LINE else line
            for line in self._lines
        ]
        return last_lines(masking.mask(b"\n".join(lines), hidden))


def peek(scripts: Sequence[Script]) -> list[Outcome]:
    """Run them side by side on this machine, and wait for them."""
    outcomes = []
    for first in range(0, len(scripts), _AT_ONCE):
        with ExitStack() as stack:
            started = [(each, *_start(each, stack)) for each in scripts[first : first + _AT_ONCE]]
            outcomes += [_await(*each) for each in started]
    return outcomes


def _start(script: Script, stack: ExitStack) -> tuple[int, bytes]:
    reading, writing = os.pipe()
    stack.callback(os.close, reading)
    tag = secrets.token_hex(8)
    settings = {
        "TEXT": shell_text("peek.sh"),
        "TAG": tag,
        "SCRIPT": script.text,
        "CWD": script.folder.absolute(),
        "TIMEOUT": seconds(script.timeout or math.inf),
        "PATH": tool_path(),
    }
    try:
        start_shell(["-c", EVALUATE, "sh"], script, settings, writing)
    finally:
        os.close(writing)
    return reading, f"{tag} ".encode()


def _await(script: Script, pipe: int, tag: bytes) -> Outcome:
    report, rest = Report(script), b""
    deadline = time.monotonic() + min(script.timeout or math.inf, 1e6) + OVERDUE
    while is_readable(pipe, deadline - time.monotonic()) and (more := os.read(pipe, 4096)):
        *lines, rest = (rest + more).split(b"\n")
        for line in lines:
            if line.startswith(tag) and (outcome := report.hear(line.removeprefix(tag))):
                return outcome
    return Outcome(Ending.VANISHED)
