"""The next state of one machine, from how its resources stand."""

from __future__ import annotations

import math

from trueup.controllers.pools import lending, members
from trueup.controllers.pools.books import Books
from trueup.controllers.pools.stock import Source
from trueup.engine.budget import renew
from trueup.engine.census import Unit
from trueup.engine.moves import Moves
from trueup.model.care import Hook
from trueup.model.copying import replace
from trueup.model.errors import ErrorClass
from trueup.model.pools import GOING, IDLE, Machine, PoolSpec
from trueup.model.pools import MachineState as State
from trueup.model.records import Record
from trueup.store.ledger import Ledger


def unit_for(machine: Machine) -> Unit:
    return Unit(machine.head.rpartition(".")[0], machine.head)


def idle_until(spec: PoolSpec, machine: Machine) -> float:
    """When a machine that has been lent before is given up, unless it is lent again."""
    if machine.first_lent is None:
        return math.inf
    if machine.sandbox is None or 0 < spec.reuse_max_count < machine.releases:
        return 0.0
    oldest = machine.first_lent + spec.reuse_max_time if spec.reuse_max_time else math.inf
    return min((machine.released or machine.since) + spec.reuse_opportunity_time, oldest)


class Review:
    """Lives for one transaction."""

    def __init__(self, moves: Moves, books: Books, ledger: Ledger) -> None:
        self._moves = moves
        self._view = moves.view
        self._now = moves.now
        self._books = books
        self._ledger = ledger

    def next_state(self, machine: Machine) -> Machine:
        machine, source = self.told(machine), self._books.sources.get(machine.source)
        if source is not None and machine.mended_from != source.digest:
            members.mend(self._moves, source.spec, machine)
            machine = replace(machine, mended_from=source.digest, hurried=machine.state in GOING)
        if machine.hurried or machine.stuck_in not in (None, self._books.owner.round):
            machine = self._hurry(machine)
        if machine.state not in GOING:
            machine = self._in_stock(machine, source)
        return self._going(machine, source) if machine.state in GOING else machine

    def told(self, machine: Machine) -> Machine:
        self._view.notes += [(machine.head, "info", f"{machine.name} {n}") for n in machine.untold]
        return replace(machine, untold=()) if machine.untold else machine

    def dismiss(self, machine: Machine, why: str) -> Machine:
        # Crash window: none. It stops being lendable in the transaction that un-wants it.
        lending.fail(self._ledger, machine, f"its machine was given up: {why}", self._now)
        for name in list(self._view.census.names(unit_for(machine))):
            if name in self._view.wanted:
                self._view.order(name, None)
        self._view.notes.append((machine.head, "info", f"{machine.name} goes: {why}"))
        return replace(
            self._moved(machine, State.LEAVING), ticket=None, trouble=None, ill_since=None
        )

    def _in_stock(self, machine: Machine, source: Source | None) -> Machine:
        run = self._books.owner.run
        if machine.condemned:
            return self.dismiss(machine, "an operator asked for it")
        if source is None:
            # Its pool was forgotten, which deletes nothing.
            return self._moved(machine, State.CHECKING) if machine.state in IDLE else machine
        # A pool that is only removed drains. One that is destroyed does not wait for anybody.
        lent = machine.state in (State.TAKEN, State.RETURNED, State.RELEASING)
        if source.record.retired and (not lent or (run is not None and run.kind == "destroy")):
            return self.dismiss(machine, "its pool is being deleted")
        current = [r for r in self._records(machine) if not r.retired]
        if machine.state is State.STARTING:
            return self._starting(machine, source, current)
        if broken := next((record.broken for record in current if record.broken), None):
            if machine.ill_since is not None:
                stock = self._books.stock(machine.pool)
                stock.pool = replace(stock.pool, lost_at=self._now)
            return self.dismiss(machine, broken)
        ill = any(record.illness for record in current)
        ill_since = (machine.ill_since or self._now) if ill else None
        machine = replace(machine, ill_since=ill_since, trouble=_trouble(current))
        return machine if machine.state is State.TAKEN else self._unlent(machine, source)

    def _starting(self, machine: Machine, source: Source, current: list[Record]) -> Machine:
        view, stock = self._view, self._books.stock(machine.pool)
        names = view.census.names(unit_for(machine))
        failures = [*map(view.problems.get, names), *(record.failure for record in current)]
        causes = [f"{each.step} failed: {each.cause}" for each in failures if each is not None]
        causes += [record.broken for record in current if record.broken]
        if causes:
            stock.note_failure(machine, causes[0], self._now)
            return self.dismiss(machine, f"it did not start: {causes[0]}")
        if (head := view.settled.get(machine.head)) is None:
            if (trouble := _trouble([record for record in current if record.error])) is not None:
                stock.pool = replace(stock.pool, error=trouble)
            return replace(machine, trouble=trouble)
        if stock.pool.failures:
            # What kept machines from starting may have failed others' deletes and checks too.
            for other in [m for m in self._books.machines.values() if m.stuck_in or m.ill_since]:
                self._books.put(self._hurry(other))
        stock.note_success(machine, source.spec.start_delay)
        machine = members.handed_out(machine, head, view.stack.secrets)
        return replace(self._moved(machine, State.FREE), tags=source.spec.offer, trouble=None)

    def _unlent(self, machine: Machine, source: Source) -> Machine:
        view, spec = self._view, source.spec
        head = view.current(machine.head)
        if machine.state is State.RETURNED and spec.release is not None and head is not None:
            errand = Hook("release", spec.release.run, spec.release.timeout, spec.place)
            view.put(replace(head, errand=errand))
            return self._moved(machine, State.RELEASING)
        if head is not None and head.errand is not None:
            return machine
        if source.record.retired:
            return self.dismiss(machine, "its pool is being deleted")
        outdated = self._books.stock(machine.pool).is_outdated(machine)
        if self._now >= idle_until(spec, machine) or (outdated and machine.first_lent):
            return self.dismiss(machine, "it is not to be lent again")
        if (head := view.settled.get(machine.head)) is None:
            return self._moved(machine, State.AILING if machine.trouble else State.CHECKING)
        return self._moved(members.handed_out(machine, head, view.stack.secrets), State.FREE)

    def _going(self, machine: Machine, source: Source | None) -> Machine:
        if not (records := self._records(machine)):
            return self._moved(machine, State.GONE)
        machine = replace(
            machine, trouble=_trouble([r for r in records if r.dying]) or machine.trouble
        )
        if not (failed := [record for record in records if record.failure and record.retired]):
            return machine
        machine = replace(machine, stuck_in=self._books.owner.round)
        if source is None or not source.spec.delete_tries or machine.state is State.LEAKED:
            return machine
        # Any other class of error says that it is still there.
        unknown = [r for r in failed if r.error and r.error.kind is ErrorClass.PERMANENT]
        spent = any(record.relapses + 1 >= source.spec.delete_tries for record in unknown)
        if spent and self._books.stock(machine.pool).write_off(source.spec, self._now):
            text = f"{machine.name} may have leaked: {machine.trouble}"
            self._view.notes.append((machine.head, "error", text))
            return self._moved(machine, State.LEAKED)
        return machine

    def _hurry(self, machine: Machine) -> Machine:
        for record in self._records(machine):
            if record.intent is None and (record.failure or record.due):
                self._view.put(renew(record, record.round, self._now))
        return replace(machine, hurried=False, stuck_in=None)

    def _records(self, machine: Machine) -> list[Record]:
        return self._view.census.records(unit_for(machine))

    def _moved(self, machine: Machine, state: State) -> Machine:
        return machine if machine.state is state else replace(machine, state=state, since=self._now)


def _trouble(records: list[Record]) -> str | None:
    for record in records:
        if record.illness is not None and not (record.proving or record.retired):
            return f"its health check fails: {record.illness.cause}"
        if (fault := record.failure or record.error) is not None:
            return f"{fault.step} failed: {fault.cause}"
    return None
