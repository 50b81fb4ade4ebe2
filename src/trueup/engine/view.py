"""A worker's copy of one stack, indexed so that a change wakes only what it can affect."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

from trueup.engine.agenda import Agenda
from trueup.engine.census import Census, unit_of
from trueup.engine.goals import Goal
from trueup.model.definition import Resource
from trueup.model.groups import GROUP_TYPE
from trueup.model.records import Failure, Record
from trueup.model.runs import Stack

# Dicts stand in for sets throughout: their order is the same in every process, so runs replay.
Names = dict[str, None]
T = TypeVar("T")


class View:
    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.wanted: dict[str, Resource] = {}
        self.records: dict[str, Record] = {}
        # Resources that are as wanted and confirmed in this round. Dependents see nothing else.
        self.settled: dict[str, Record] = {}
        # Members' resources that are in order as they are, and have yet to change, and why.
        self.behind: dict[str, str] = {}
        # Why each resource that waits for its turn does. It need not have a record to say so.
        self.waits: dict[str, str] = {}
        self.goals: dict[str, Goal] = {}
        # By group: its goal as of a version of the census; who reads it and what those need; and
        # whether its next snapshot is put off.
        self.snapshots: dict[str, tuple[int, Goal]] = {}
        self.audiences: dict[str, tuple[Collection[str], Collection[str]]] = {}
        self.deferred: Names = {}
        self.census = Census(self)
        self.agenda = Agenda()
        # Failures that belong to no incarnation, such as a property that does not evaluate.
        self.problems: dict[str, Failure] = {}
        # Uids with a call in flight or a next attempt.
        self.active: Names = {}
        self.holders: dict[str, str] = {}
        # For each record changed here and not yet stored, what it was before.
        self.unsaved: dict[str, tuple[Record | None, Record]] = {}
        # For a steward: the resources it has ordered or, with None, dismissed, and those that have
        # changed. A member is named by its head.
        self.ordered: dict[str, Resource | None] = {}
        self.touched: Names = {}
        # Resource, level and text of events that no change to a record tells of.
        self.notes: list[tuple[str, str, str]] = []
        self._timers: list[tuple[float, str]] = []
        self._by_name: defaultdict[str, dict[str, Record]] = defaultdict(dict)
        self._users: defaultdict[str, Names] = defaultdict(dict)
        self._dependents: defaultdict[str, Names] = defaultdict(dict)
        self._claimants: defaultdict[str, Names] = defaultdict(dict)
        self._tombstones: Names = {}
        self._strays: Names = {}
        self._only: frozenset[str] | None = None

    def names(self) -> list[str]:
        """Every resource that the run is about."""
        return [name for name in {**self.wanted, **self._by_name} if self.in_scope(name)]

    def in_scope(self, name: str) -> bool:
        return self._only is None or name in self._only

    def of(self, name: str) -> list[Record]:
        """A resource's incarnations and tombstones, oldest first."""
        return list(self._by_name[name].values()) if name in self._by_name else []

    def current(self, name: str) -> Record | None:
        for record in self._by_name[name].values() if name in self._by_name else ():
            if not record.retired and record.live:
                return record
        return None

    def tombstones(self) -> list[Record]:
        return [self.records[uid] for uid in self._tombstones]

    def strays(self) -> list[Record]:
        return [self.records[uid] for uid in self._strays]

    def users(self, uid: str) -> list[Record]:
        return [self.records[user] for user in self._users.get(uid, ())]

    def dependents(self, name: str) -> Collection[str]:
        return self._dependents.get(name, ())

    def first_user(self, uid: str) -> Record | None:
        return next((self.records[user] for user in self._users.get(uid, ())), None)

    def is_sound(self, record: Record) -> bool:
        return record.is_sound_in(self.stack.round)

    def retained(self, record: Record) -> bool:
        """Whether its object stays when its record goes."""
        retain = record.retain_on_replace if record.name in self.wanted else record.retain_on_delete
        return record.external or (retain and record.was_ready and not record.vanished)

    def leaving(self, record: Record) -> bool:
        """Whether its object is going to be deleted, even if its turn has not come."""
        return (record.retired or record.name not in self.wanted) and not self.retained(record)

    def begin_round(self, only: Collection[str] | None) -> None:
        self._only = None if only is None else frozenset(only)
        for each in self.settled, self.behind, self.goals, self.snapshots, self.problems:
            each.clear()
        self.waits.clear()
        self.census.touch_all()
        self.agenda.clear_queues()
        self.active = {uid: None for uid, record in self.records.items() if self._is_active(record)}
        self.wake(self.names())

    def want(self, name: str, resource: Resource | None) -> None:
        if (old := self.wanted.pop(name, None)) is not None:
            for dependency in old.depends_on:
                _discard(self._dependents, dependency, name)
        if resource is not None:
            self.wanted[name] = resource
            for dependency in resource.depends_on:
                self._dependents[dependency][name] = None
        self.goals.pop(name, None)
        self.audiences.clear()
        self._recount(old, resource)
        self.wake([name])

    def order(self, name: str, resource: Resource | None) -> None:
        """A change to what is wanted, made here, to be stored when the transaction ends."""
        if resource != self.wanted.get(name):
            self.ordered[name] = resource
            self.want(name, resource)

    def put(self, record: Record) -> Record:
        """A change made here, to be stored when the transaction ends."""
        old = self.records.get(record.uid)
        if record is not old:
            before = self.unsaved[record.uid][0] if record.uid in self.unsaved else old
            self.unsaved[record.uid] = (before, record)
            self.load(record)
        return record

    def load(self, record: Record) -> None:
        uid = record.uid
        old = self.records.get(uid)
        if old is not None and old.name != record.name:
            _discard(self._by_name, old.name, uid)
        self._index_uses(old, record)
        if record.holds or (old is not None and old.holds):
            self._index_claims(old, record)
        tombstone = record.tombstone
        if tombstone or record.live:
            self.records[uid] = self._by_name[record.name][uid] = record
        elif old is not None:
            del self.records[uid]
            _discard(self._by_name, record.name, uid)
        for index, fits in (self._tombstones, tombstone), (self._strays, record.stray):
            if fits and uid in self.records:
                index[uid] = None
            else:
                index.pop(uid, None)
        if uid in self.records and self._is_active(record):
            self.active[uid] = None
        else:
            self.active.pop(uid, None)
        if record.due is not None and (old is None or old.due != record.due):
            heapq.heappush(self._timers, (record.due, uid))
        # At once, so that no dependent acts on it before this resource's turn comes.
        shown = self.settled.get(record.name)
        if shown is not None and shown.uid == uid and not self.is_sound(record):
            self.publish(record.name, None)
        self._recount(old, record)
        if record.type == GROUP_TYPE:
            self.agenda.stir(record.name)
        self.wake((record.name, *self.deferred))
        self.deferred.clear()

    def publish(self, name: str, record: Record | None, behind: str | None = None) -> None:
        """Say which incarnation, if any, a resource's dependents may use."""
        old, was_behind = self.settled.pop(name, None), self.behind.pop(name, None)
        if record is not None:
            self.settled[name] = record
        if behind is not None:
            self.behind[name] = behind
        same = (old and (old.uid, old.attributes)) == (record and (record.uid, record.attributes))
        if not same or behind != was_behind:
            for dependent in self.dependents(name):
                self.goals.pop(dependent, None)
            self.wake(self.dependents(name))
            self._recount(self.wanted.get(name))

    def await_claim(self, key: str, name: str) -> None:
        self._claimants[key][name] = None

    def wake(self, names: Iterable[str]) -> None:
        for name in names:
            # A group's snapshot costs as much as it has members, so it is taken when they rest.
            resource = self.wanted.get(name)
            self.agenda.wake(name, last=resource is not None and resource.policy is not None)

    def wake_due(self, now: float) -> None:
        self.agenda.ring(now)
        while (due := self._next_timer()) is not None and due <= now:
            self.wake([self.records[heapq.heappop(self._timers)[1]].name])

    def next_due(self) -> float | None:
        times = (self._next_timer(), self.agenda.next_alarm())
        return min((each for each in times if each is not None), default=None)

    def _next_timer(self) -> float | None:
        while self._timers:
            due, uid = self._timers[0]
            if uid in self.records and self.records[uid].due == due:
                return due
            heapq.heappop(self._timers)
        return None

    def next_awake(self) -> str | None:
        while (name := self.agenda.pop()) is not None and not self.in_scope(name):
            pass
        return name

    def _is_active(self, record: Record) -> bool:
        # A daemon's next try at what has failed holds no run open.
        due = record.due is not None and record.failure is None
        return (record.intent is not None or due) and self.in_scope(record.name)

    def _recount(self, *changed: Record | Resource | None) -> None:
        for each in changed:
            if each is not None and (unit := unit_of(each)) is not None:
                self.census.touch(unit, each.name)
                self.touched[unit.head] = None
                self.agenda.stir(unit.circle, self.census.names(unit))
                if unit.circle in self.wanted:
                    self.wake([unit.circle])
            elif each is not None:
                self.touched[each.name] = None

    def _index_uses(self, old: Record | None, new: Record) -> None:
        if old is not None and old.uses is new.uses and old.used is new.used:
            return
        before = (*old.uses, *old.used) if old else ()
        after = dict.fromkeys((*new.uses, *new.used))
        for uid in before:
            if uid not in after:
                _discard(self._users, uid, new.uid)
            if uid in self.records and self.records[uid].retired:
                self.wake([self.records[uid].name])
        for uid in after:
            self._users[uid][new.uid] = None

    def _index_claims(self, old: Record | None, new: Record) -> None:
        for claim in old.holds if old else ():
            if self.holders.get(claim.key) == new.uid:
                del self.holders[claim.key]
            # Any change to a holder may be the one that a claimant waits for.
            self.wake(self._claimants.pop(claim.key, ()))
        for claim in new.holds:
            self.holders[claim.key] = new.uid


def _discard(index: dict[str, dict[str, T]], key: str, entry: str) -> None:
    """An empty entry goes too, or a daemon would keep one for all that it ever made."""
    if key in index:
        index[key].pop(entry, None)
        if not index[key]:
            del index[key]
