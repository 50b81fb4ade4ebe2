"""Finds the events and logs of a stack, those of its pools' machines and services among them."""

from __future__ import annotations

from pathlib import Path

from trueup.app.addresses import stored_stack
from trueup.app.reading import listing
from trueup.app.station import logs_of
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.pools import POOL_TYPE, annex_of
from trueup.model.records import Record
from trueup.model.runs import Event
from trueup.model.services import SERVICE_TYPE, services_of
from trueup.store import Transaction, pages
from trueup.store.ledger import Ledger

# A busy slot has seen hundreds of machines in the time for which records are kept.
_MOST_OF_A_SLOT = 10


class History:
    def __init__(
        self, around: Surroundings, stack: str, after: int = 0, *, pools: bool = True
    ) -> None:
        self._around = around
        self._stack = stack
        # Each has its own place, since ids are committed in order only under one lock.
        self._told = dict.fromkeys([stack, services_of(stack), *[annex_of(stack)] * pools], after)

    def read(self, last: int | None = None) -> list[Event]:
        """What is new since the last time, oldest first."""
        events: list[Event] = []
        with self._around.store.read() as transaction:
            stored_stack(transaction, self._stack)
            for name, told in self._told.items():
                found = transaction.events(name, told, last)
                self._told[name] = found[-1].id if found else told
                # What a pool or a service does is part of no run.
                events += found if name == self._stack else (replace(e, run=0) for e in found)
        return sorted(events, key=lambda event: event.id)[-last if last else 0 :]

    def read_first(self, limit: int) -> list[tuple[Event, str]]:
        """The oldest of what is new, each with the cursor that is just past it."""
        with self._around.store.read() as transaction:
            stored_stack(transaction, self._stack)
            found = [
                (event, name)
                for name, told in self._told.items()
                for event in pages.first_events(transaction, name, told, limit)
            ]
        events = []
        for event, name in sorted(found, key=lambda each: each[0].id)[:limit]:
            self._told[name] = event.id
            events.append((event if name == self._stack else replace(event, run=0), self.cursor))
        return events

    @property
    def names(self) -> list[str]:
        """The stacks whose changes may bring it events."""
        return list(self._told)

    @property
    def cursor(self) -> str:
        return "-".join(map(str, self._told.values()))

    @classmethod
    def at(cls, around: Surroundings, stack: str, cursor: str, *, pools: bool = True) -> History:
        """An event's id will do for a cursor."""
        places = [min(int(each), 2**63 - 1) for each in cursor.split("-")]
        history = cls(around, stack, places[0], pools=pools)
        history._told.update(zip(history._told, places, strict=False))
        return history


def log_files(around: Surroundings, stack: str, resource: str) -> list[Path]:
    """Those of each incarnation still on record, oldest first. Not all need exist."""
    with around.store.read() as transaction:
        stored_stack(transaction, stack)
        records = transaction.records_of(stack, resource)
        if not records or records[-1].type == POOL_TYPE:
            records += _of_machines(transaction, annex_of(stack), resource)
        if not records or records[-1].type == SERVICE_TYPE:
            from trueup.app.services import instance_records

            records += instance_records(transaction, stack, resource)
    if not records:
        listing.addressed(around, stack, resource)
    return [path for record in records for path in logs_of(around, stack, record.uid)]


def _of_machines(transaction: Transaction, annex: str, resource: str) -> list[Record]:
    """Of a slot's latest machines, of the machine so named, or of a pool's newest."""
    if records := transaction.records_of(annex, resource):
        return records[-_MOST_OF_A_SLOT:]
    ledger = Ledger(transaction)
    machine = ledger.latest_machine(annex, resource)
    return ledger.records_of(machine) if machine else []
