"""What to run, and how it ended."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from trueup.model.durations import format_duration

OUTPUT_LIMIT = 1 << 20
LOG_LIMIT = 8 << 20
# Seconds between TERM and KILL for a script that is late or revoked.
GRACE = 3.0

_LAST_LINES = 5
_LAST_CHARACTERS = 500
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0e-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Script:
    """Shell text, and everything that it is run with."""

    text: str = field(repr=False)
    folder: Path
    # The whole environment.
    env: Mapping[str, str] = field(repr=False)
    # None for a process that is meant to last.
    timeout: float | None
    secrets: tuple[str, ...] = field(default=(), repr=False)
    # Keep standard output for the outcome.
    capture: bool = False
    log: Path | None = None
    # A line that goes to the log before its output.
    heading: str = ""
    # It changes nothing, so there is no harm if a power cut makes it run again.
    read_only: bool = False
    grace: float = GRACE

    def __post_init__(self) -> None:
        # To a shell, a carriage return is part of the last word of its line.
        object.__setattr__(self, "text", self.text.replace("\r\n", "\n"))


class Ending(Enum):
    EXITED = auto()
    TIMED_OUT = auto()
    # Ended, or kept from starting, by a later attempt.
    STOPPED = auto()
    # It was killed, its wrapper or supervisor was, or the machine restarted.
    VANISHED = auto()


@dataclass(frozen=True, slots=True)
class Outcome:
    ending: Ending
    # Set if, and only if, it exited.
    code: int | None = None
    # Exact, secrets included.
    raw: bytes = field(default=b"", repr=False)
    # Masked, and on one line.
    last_lines: str = ""
    timeout: float = 0.0

    @property
    def output(self) -> str:
        return self.raw.decode(errors="replace")

    @property
    def cause(self) -> str:
        """How it ended, on one line."""
        headline = {
            Ending.EXITED: f"exit {self.code}",
            Ending.TIMED_OUT: f"timed out after {format_duration(self.timeout)}",
            Ending.STOPPED: "the script was stopped",
            Ending.VANISHED: "the script vanished",
        }[self.ending]
        return self.with_last_lines(headline)

    def with_last_lines(self, headline: str) -> str:
        return f"{headline}: {self.last_lines}" if self.last_lines else headline


def last_lines(output: bytes) -> str:
    """The end of some output, fit for a one-line verdict."""
    text = _TERMINAL_CODES.sub("", output.decode(errors="replace"))
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    joined = " | ".join(lines[-_LAST_LINES:])
    return joined if len(joined) <= _LAST_CHARACTERS else "..." + joined[-_LAST_CHARACTERS:]
