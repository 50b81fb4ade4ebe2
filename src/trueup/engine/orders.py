"""What `decide` is told, what calls bring back, and what `decide` answers."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from trueup.model.driver import Driver, Found, Step
from trueup.model.errors import ErrorClass, Origin
from trueup.model.records import Intent, Record

# A script's check gets this long to agree with the script.
_LEAST_PATIENCE = 3.0


@dataclass(frozen=True, slots=True)
class Rules:
    """A driver's traits, as plain data."""

    marked: bool
    idempotent: bool
    detached: bool
    # How far the provider's reads may lag, and how long "absent" is doubted. They are the same
    # unless the user has overridden the second.
    lag: float
    settle: float
    host_property: str | None = None
    blind: bool = False

    @classmethod
    def of(cls, driver: Driver[Any], settle: float | None) -> Rules:
        if settle is None or not driver.settle:
            settle = driver.settle
        traits = driver.marked, driver.idempotent, driver.detached
        return cls(*traits, driver.settle, settle, driver.host_property, driver.blind)

    @property
    def patience(self) -> float:
        """How long an accepted action may take to show before it counts as failed."""
        return max(self.settle, _LEAST_PATIENCE)


class Aim(Enum):
    READY = auto()
    RELEASED = auto()
    GONE = auto()
    # Its record is to go and its object to stay.
    RETAINED = auto()


class Hold(Enum):
    # Neither repair nor replacement.
    ALL = auto()
    REPLACEMENT = auto()
    # Until its neighbours' checks are in.
    BRIEFLY = auto()
    # It is given up on only if its delete succeeds.
    TRIAL = auto()


@dataclass(frozen=True, slots=True)
class Brake:
    hold: Hold
    reason: str


@dataclass(frozen=True, slots=True)
class Occupancy:
    reason: str
    # None of them is going to go without help.
    stuck: bool


class Orders(Struct, frozen=True):
    """All that one record's neighbours mean to it."""

    aim: Aim
    rules: Rules
    round: int
    # What must happen elsewhere first.
    blocked: str | None = None
    # When the youngest of the objects it refers to was asked for.
    youngest: float | None = None
    # A daemon gives them, and does so outside any run.
    daemon: bool = False
    upkeep: bool = False
    # Why it stays as it is though it is to change. It is looked after meanwhile.
    behind: str | None = None
    brake: Brake | None = None
    # False if its delete ends no service, so that there is nothing to drain.
    drains: bool = True
    # For a pool: the machines that must go first.
    occupancy: Occupancy | None = None


class Seen(Struct, frozen=True):
    """A look. `objects` is None if the driver has no way to look."""

    # When the look was decided on; it cannot vouch for anything later.
    at: float
    objects: tuple[Found, ...] | None
    # The object that is the record's own, and how its steps stand.
    own: Found | None = None
    passed: tuple[str, ...] = ()
    step: Step | None = None
    # In a survey: how its health check fails, though all its steps hold.
    ailment: str | None = None


@dataclass(frozen=True, slots=True)
class Ran:
    """A health check, a repair or a drain has ended. `cause` is None if it succeeded."""

    cause: str | None


class Created(Struct, frozen=True):
    found: Found


class Accepted(Struct, frozen=True):
    checkpoint: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Failed:
    kind: ErrorClass
    cause: str
    in_doubt: bool
    origin: Origin | None = None


@dataclass(frozen=True, slots=True)
class Unanswered:
    """Whoever made the call is gone. If it left at all, it left before `by`."""

    by: float


@dataclass(frozen=True, slots=True)
class Unsent:
    """The call was withdrawn before it left."""


Outcome = Seen | Ran | Created | Accepted | Failed | Unanswered | Unsent


class Decision(Struct, frozen=True):
    record: Record
    # To be made once `record` is committed, and the object that a step is about.
    call: Intent | None = None
    found: Found | None = None
    warnings: tuple[str, ...] = ()
    # Ids of second objects with the record's marker.
    strays: tuple[str, ...] = ()
