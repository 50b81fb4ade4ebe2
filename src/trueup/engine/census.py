"""How the members of each group stand, kept up at a cost that follows the change.

A circle is a group, or "" for the resources outside groups that have a health check. A unit is
one member with all its parts, or one such resource, and is known by its head's name.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from trueup.model.definition import Resource
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE
from trueup.model.records import Record
from trueup.model.runs import Stack


class Unit(NamedTuple):
    circle: str
    head: str


class Tally(NamedTuple):
    """Of one unit, or summed over a circle."""

    # Incarnations that exist or have leave to. For a nested member: of the part that has most.
    copies: int = 0
    # Those of them that stay only because something outside the group still uses them.
    held: int = 0
    # Wanted members: with no incarnation; out of service; in service and known to be in order.
    missing: int = 0
    down: int = 0
    available: int = 0
    # Wanted members: admitted to a change; that or on their way; not yet as wanted.
    rolling: int = 0
    busy: int = 0
    unsettled: int = 0
    # One whose new or changed incarnation has failed.
    failed: int = 0
    # With a health check that it has passed; failing it now; being looked at; being replaced.
    checked: int = 0
    ill: int = 0
    checking: int = 0
    healing: int = 0
    # Its last look or check could not tell, so it is no sign that checks can pass.
    unseen: int = 0
    # Not known to be ill, and not confirmed either, whether or not a call is in flight.
    unsure: int = 0

    @property
    def is_epidemic(self) -> bool:
        return self.ill >= 2 and self.ill > self.checked / 2


class Facts(Protocol):
    stack: Stack
    wanted: dict[str, Resource]
    records: dict[str, Record]
    settled: dict[str, Record]

    def of(self, name: str) -> list[Record]: ...

    def users(self, uid: str) -> list[Record]: ...


def unit_of(each: Record | Resource) -> Unit | None:
    if each.member is not None:
        return Unit(each.member.group, each.member.head)
    return Unit("", each.name) if each.care.health else None


def incarnations(records: Collection[Record], *, one_more: bool = False) -> int:
    """The most objects that one resource's live records can come to at once."""
    made = [record for record in records if record.made]
    coming = one_more or len(made) < len(records)
    # A new one waits for debris to be cleared.
    return len(made) + (coming and not any(record.debris for record in made))


class Census:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._names: defaultdict[Unit, dict[str, None]] = defaultdict(dict)
        self._stale: dict[Unit, None] = {}
        self._units: dict[Unit, Tally] = {}
        self._circles: defaultdict[str, Tally] = defaultdict(Tally)
        self._serving: defaultdict[str, dict[str, Record]] = defaultdict(dict)
        self._versions: defaultdict[str, int] = defaultdict(int)
        self.has_groups = False

    def touch(self, unit: Unit, name: str) -> None:
        self.has_groups |= bool(unit.circle)
        self._names[unit][name] = None
        self._stale[unit] = None

    def touch_all(self) -> None:
        self._stale = dict.fromkeys(self._names)

    def names(self, unit: Unit) -> Collection[str]:
        return self._names.get(unit, ())

    def records(self, unit: Unit) -> list[Record]:
        found = (record for name in self.names(unit) for record in self._facts.of(name))
        return [record for record in found if record.live and unit_of(record) == unit]

    def of(self, unit: Unit) -> Tally:
        self._refresh()
        return self._units.get(unit, Tally())

    def circle(self, name: str) -> Tally:
        self._refresh()
        return self._circles[name]

    def serving(self, group: str) -> tuple[int, dict[str, Record]]:
        """The heads that serve, by name, and a number that changes when they do."""
        self._refresh()
        return self._versions[group], self._serving[group]

    def is_whole(self, head: Record) -> bool:
        parts = map(self._facts.records.get, head.uses if head.type == MEMBER_TYPE else ())
        return all(part and (part.usable or part.member != head.member) for part in parts)

    def _refresh(self) -> None:
        stale, self._stale = self._stale, {}
        for unit in stale:
            records = self.records(unit)
            wanted = [name for name in self._names[unit] if self._is_wanted(name, unit)]
            serving = self._server(unit, records) if unit.head in wanted else None
            tally = self._count(unit, records, wanted, serving)
            change = map(operator.sub, tally, self._units.pop(unit, Tally()))
            self._circles[unit.circle] = Tally(
                *map(operator.add, self._circles[unit.circle], change)
            )
            self._note_serving(unit, serving)
            if records or wanted:
                self._units[unit] = tally
            else:
                del self._names[unit]

    def _is_wanted(self, name: str, unit: Unit) -> bool:
        return name in self._facts.wanted and unit_of(self._facts.wanted[name]) == unit

    def _note_serving(self, unit: Unit, new: Record | None) -> None:
        old = self._serving[unit.circle].pop(unit.head, None)
        if new is not None:
            self._serving[unit.circle][unit.head] = new
        if (old and (old.uid, old.attributes)) != (new and (new.uid, new.attributes)):
            self._versions[unit.circle] += 1

    def _server(self, unit: Unit, records: Sequence[Record]) -> Record | None:
        heads = [r for r in records if r.name == unit.head and r.usable and not r.cordoned]
        return max(
            filter(self.is_whole, heads), key=lambda r: (not r.retired, r.born), default=None
        )

    def _count(
        self, unit: Unit, records: Sequence[Record], wanted: Collection[str], serving: Record | None
    ) -> Tally:
        by_name = defaultdict(list)
        for record in records:
            if record.type != MEMBER_TYPE:
                by_name[record.name].append(record)
        count = max(map(incarnations, by_name.values()), default=int(bool(records)))
        if unit.head not in wanted:
            return Tally(copies=count)
        current = [record for record in records if not record.retired]
        head = next((record for record in current if record.name == unit.head), None)
        rolling = head is not None and head.rolling
        busy = bool(records) and (head is None or rolling or not head.was_ready)
        proven = [record for record in current if not record.proving]
        unverified = [record for record in proven if record.verified < self._facts.stack.round]
        troubled = any(r.illness or r.failure or r.broken for r in proven)
        in_order = not (troubled or (unverified and not busy) or (serving and serving.illness))
        ill = any(record.illness and not record.broken for record in proven)
        return Tally(
            copies=count,
            held=count > 1 and not busy and any(map(self._is_held, records)),
            missing=not records,
            down=serving is None,
            available=serving is not None and in_order,
            rolling=rolling,
            busy=busy,
            unsettled=any(name not in self._facts.settled for name in wanted),
            failed=any(r.setback or (r.proving and (r.failure or r.relapses)) for r in current),
            checked=any(record.care.health and not record.broken for record in proven),
            ill=ill,
            unsure=not ill and any(not (r.broken or r.failure) for r in unverified),
            unseen=not ill and any(r.error and not r.broken for r in unverified),
            checking=any(r.intent and not (r.illness or r.error) for r in unverified),
            healing=any(record.healing for record in records if not record.retired or busy),
        )

    def _is_held(self, record: Record) -> bool:
        users = self._facts.users(record.uid) if record.retired else ()
        return any(user.member != record.member and user.type != GROUP_TYPE for user in users)
