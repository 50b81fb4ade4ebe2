"""Errors that users are meant to read, and the classes of provider failure."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum


class TrueupError(Exception):
    """A failure whose message is the whole story: shown without a traceback."""


@dataclass(frozen=True, slots=True)
class Mistake:
    """One thing wrong with the input, and where it is."""

    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class InputError(TrueupError):
    """Bad input or usage. Nothing was touched."""

    def __init__(self, *mistakes: Mistake | str) -> None:
        self.mistakes = tuple(Mistake(m) if isinstance(m, str) else m for m in mistakes)
        super().__init__("\n".join(map(str, self.mistakes)))


class StoreError(TrueupError):
    """The store cannot be read or written."""


class DamagedStore(StoreError):
    """Only a backup can mend it."""


class ErrorClass(StrEnum):
    """What kind of failure a provider call met. The engine decides what follows."""

    TRANSIENT = "transient"
    THROTTLED = "throttled"
    CAPACITY = "capacity"
    CREDENTIALS = "credentials"
    CONFLICT = "conflict"
    GONE = "gone"
    PERMANENT = "permanent"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where inside an orchestration a call's failure lies."""

    orchestration: str
    step: str
    node: str | None


class DriverError(TrueupError):
    """A provider call failed.

    `in_doubt` says that the call may have taken effect all the same. It defaults to true for
    transient errors (a timeout, a dropped connection, a 500) and to false for the other classes,
    which are refusals.
    """

    def __init__(
        self,
        kind: ErrorClass,
        message: str,
        *,
        in_doubt: bool | None = None,
        origin: Origin | None = None,
    ) -> None:
        super().__init__(message)
        self.origin = origin
        self.kind = kind
        self.in_doubt = kind is ErrorClass.TRANSIENT if in_doubt is None else in_doubt


# Opens a descriptor that becomes readable when some work ends, for the caller to close. It gives
# None if it cannot, or if the work has ended already.
Bell = Callable[[], int | None]


class StillRunning(Exception):
    """Raised by a detached driver: the work goes on, so make the same call again shortly.

    With a `bell`, there is no need to until that rings or `within` seconds have passed.
    """

    def __init__(self, bell: Bell | None = None, within: float = math.inf) -> None:
        super().__init__()
        self.bell = bell
        self.within = within


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suffix for a message about an unknown name; empty when nothing is close."""
    folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold()[:200], folded, n=1, cutoff=0.6)
    return f"; did you mean '{folded[close[0]]}'?" if close else ""
