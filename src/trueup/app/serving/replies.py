"""The replies that a server and its client share, beyond the plain data of the use cases."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from trueup.app.reading.graphs import Node
from trueup.app.reading.status import ResourceStatus
from trueup.model.plans import Plan
from trueup.model.runs import Event

T = TypeVar("T")
MOST_ITEMS = 1000


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    # What to pass as `after` for the next page; None on the last.
    next: str | None


@dataclass(frozen=True)
class EventPage:
    items: list[Event]
    next: str | None
    # Where these end, also on the last page: what to pass as `after` for later events.
    cursor: str


@dataclass(frozen=True)
class LogPage:
    items: list[str]
    next: str | None
    cursor: str


@dataclass(frozen=True, slots=True)
class Outputs:
    outputs: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Graph:
    resources: list[Node]


@dataclass(frozen=True, slots=True)
class Unfinished:
    resources: list[ResourceStatus]


@dataclass(frozen=True, slots=True)
class PoolsNote:
    note: str | None


@dataclass(frozen=True, slots=True)
class Planned:
    # What to pass as `plan`, to have just this carried out.
    id: str
    kind: str
    plan: Plan
    # Resources whose data it would lose.
    guarded: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Started:
    stack: str
    run: int
    changes: dict[str, int]
    # What to ask for the run's news after.
    after: str


@dataclass(frozen=True, slots=True)
class Cancelled:
    # None if no run was open.
    run: int | None


@dataclass(frozen=True, slots=True)
class Paused:
    paused: bool
    changed: bool


@dataclass(frozen=True, slots=True)
class Done:
    verdict: str
