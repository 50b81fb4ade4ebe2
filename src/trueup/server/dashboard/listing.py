"""Folds, filters and pages a stack's resources, so that ten thousand read like ten."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from trueup.app.monitoring.board import Standing
from trueup.app.reading.status import ResourceStatus

T = TypeVar("T")
PAGE = 50
# The worst first. A folded box or row is in the first of these that any of its resources is.
CONDITIONS = (
    "failed",
    "unhealthy",
    "deleting",
    "creating",
    "configuring",
    "updating",
    "pending",
    "ready",
)


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    last: int
    # How many come before it, and how many there are in all.
    skipped: int
    total: int


def paged(items: Sequence[T], number: int, size: int = PAGE) -> Page[T]:
    """A page that no longer exists, as when a list has shrunk, gives the last."""
    last = max(-(-len(items) // size), 1)
    number = min(max(number, 1), last)
    skipped = (number - 1) * size
    return Page(items[skipped : skipped + size], number, last, skipped, len(items))


def condition(each: ResourceStatus) -> str:
    return "unhealthy" if each.illness and each.phase == "ready" else each.phase


def tally(resources: Iterable[ResourceStatus]) -> dict[str, int]:
    counts = Counter(map(condition, resources))
    return {name: counts[name] for name in CONDITIONS if counts[name]}


@dataclass(frozen=True, slots=True)
class Row:
    resource: ResourceStatus
    # For a group or a pool: how its members stand.
    members: dict[str, int]

    @property
    def urgency(self) -> int:
        return min(map(CONDITIONS.index, (condition(self.resource), *self.members)))


def matching(standing: Standing, text: str, state: str, group: str) -> list[ResourceStatus]:
    return [
        each
        for each in standing.status.resources
        if (not group or each.group == group)
        and (not state or state in (each.phase, condition(each)))
        and (not text or mentions(text, *_searched(each)))
    ]


def rows(resources: Sequence[ResourceStatus], *, fold: bool) -> list[Row]:
    """The worst first; among equals groups and pools, and then in dependency order."""
    heads = {each.name for each in resources if each.group is None} if fold else set()
    members: dict[str | None, list[ResourceStatus]] = {}
    for each in resources:
        members.setdefault(each.group if each.group in heads else None, []).append(each)
    found = [Row(each, tally(members.get(each.name, ()))) for each in members.get(None, ())]
    # A group's old incarnations have no object, and only repeat its row.
    current = {row.resource.name for row in found if row.members and not row.resource.retired}
    found = [row for row in found if not (row.resource.retired and row.resource.name in current)]
    return sorted(found, key=lambda row: (row.urgency, not row.members))


def mentions(text: str, *parts: str | None) -> bool:
    """Whether a filter's text is in any of them."""
    return text.strip().casefold() in "\n".join(filter(None, parts)).casefold()


def _searched(each: ResourceStatus) -> tuple[str | None, ...]:
    machine = each.machine.name if each.machine else None
    return each.name, each.type, each.id, each.error, each.waiting_for, machine
