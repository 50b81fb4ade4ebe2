"""Counts a group's members by how they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.model import waits

if TYPE_CHECKING:
    from trueup.app.reading.status import ResourceStatus

# A member of several resources is counted under the first of these that fits any of them.
_STATES = (
    "failed",
    "unhealthy",
    "healing",
    "backing off",
    "updating",
    "starting",
    "pending",
    "queued",
)


@dataclass(frozen=True, slots=True)
class GroupStatus:
    name: str
    size: int
    # The members that serve, in their old form or their new.
    ready: int
    # How many members are in each state that needs work. One whose old incarnation serves while
    # the new one is made is both here and among the ready.
    members: Mapping[str, int]


def count_members(resources: Iterable[ResourceStatus]) -> tuple[GroupStatus, ...]:
    """Resources that are in order may be left out."""
    sizes: dict[str, int] = {}
    members: dict[str, dict[int, list[ResourceStatus]]] = {}
    for each in resources:
        if each.size is not None:
            sizes[each.name] = each.size
        if each.group is not None and each.index is not None:
            if each.group_size is not None:
                sizes.setdefault(each.group, each.group_size)
            members.setdefault(each.group, {}).setdefault(each.index, []).append(each)
    return tuple(_count(name, size, members.get(name, {})) for name, size in sizes.items())


def _count(name: str, size: int, members: Mapping[int, Sequence[ResourceStatus]]) -> GroupStatus:
    states: Counter[str] = Counter()
    down = 0
    for parts in members.values():
        current = [each for each in parts if not each.retired]
        serving = {each.name for each in parts if _serves(each)}
        down += any(each.name not in serving for each in current)
        if found := {state for each in current if (state := _state(each))}:
            states[min(found, key=_STATES.index)] += 1
        if any(each.drain_until for each in parts):
            states["draining"] += 1
        elif not current:
            states["leaving"] += 1
    counts = {state: states[state] for state in (*_STATES, "draining", "leaving") if states[state]}
    return GroupStatus(name, size, size - down, counts)


def _serves(each: ResourceStatus) -> bool:
    out = each.cordoned or each.illness or each.steady_until or each.drain_until
    return each.phase == "ready" and not out


def _state(each: ResourceStatus) -> str | None:
    if _serves(each):
        return "queued" if waits.is_queued(each.waiting_for) else None
    if each.phase == "failed":
        return "failed"
    if each.healing:
        return "healing"
    if each.illness:
        return "unhealthy"
    if each.error and each.next_attempt:
        return "backing off"
    if each.phase == "updating" or each.cordoned:
        return "updating"
    return "pending" if each.phase == "pending" else "starting"
