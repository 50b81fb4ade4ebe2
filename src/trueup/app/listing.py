"""Some of a stack's resources, read without the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from trueup.app import reaching
from trueup.app.addresses import known_machine, known_resource, stack_names, stored_stack
from trueup.app.missing import NotFound
from trueup.app.pool_status import PoolStatus, pool_statuses
from trueup.app.status import ResourceStatus, describe
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.pools import Machine, annex_of, owner_of
from trueup.model.records import Record
from trueup.store import Transaction, pages
from trueup.store.ledger import Ledger


@dataclass(frozen=True, slots=True)
class PoolMachine:
    stack: str
    pool: str
    # POOL.SLOT
    resource: str
    name: str
    state: str
    since: float
    ticket: int | None

    @classmethod
    def of(cls, machine: Machine) -> PoolMachine:
        return cls(
            owner_of(machine.stack),
            machine.pool,
            machine.head,
            machine.name,
            machine.state.value,
            machine.since,
            machine.ticket,
        )

    @property
    def label(self) -> str:
        return f"{self.stack}/{self.resource} ({self.name})"


@dataclass(frozen=True, slots=True)
class Addressed:
    """What STACK/RESOURCE names: incarnations, a pool's machine, or a service's node."""

    incarnations: tuple[ResourceStatus, ...]
    machine: PoolMachine | None = None
    is_node: bool = False


def addressed(around: Surroundings, stack: str, resource: str) -> Addressed:
    with around.store.read() as transaction:
        stored_stack(transaction, stack)
        if resource.isprintable():
            if found := _statuses(around, transaction, stack, [resource]):
                return Addressed(tuple(found))
            from trueup.app.services import names_node

            if names_node(transaction, stack, resource):
                return Addressed((), is_node=True)
    if (machine := known_machine(around, stack, resource)) is None:
        try:
            known_resource(around, stack, resource)
        except InputError as error:
            raise NotFound(*error.mistakes) from None
    return Addressed((), PoolMachine.of(machine) if machine else None)


def resources(
    around: Surroundings, stack: str, after: str, limit: int
) -> tuple[list[ResourceStatus], str | None]:
    """The incarnations of `limit` resources by name, and the last name if more follow."""
    with around.store.read() as transaction:
        stored_stack(transaction, stack)
        names = pages.resource_names(transaction, stack, after, limit + 1)
        last = names[limit - 1] if len(names) > limit else None
        return _statuses(around, transaction, stack, names[:limit]), last


def _statuses(
    around: Surroundings, transaction: Transaction, stack: str, names: Sequence[str]
) -> list[ResourceStatus]:
    wanted = pages.wanted(transaction, stack, names)
    records: defaultdict[str, list[Record]] = defaultdict(list)

    def read(names: set[str]) -> None:
        for record in pages.live_records(transaction, stack, names):
            records[record.name].append(record)

    def current(name: str) -> Record | None:
        return next((each for each in records[name] if not each.retired), None)

    read(set(names))
    away = reaching.unreachable(
        around, transaction, stack, [r for rs in records.values() for r in rs]
    )
    # What `describe` asks of the others: a member's group, and what an unmade one waits for.
    members = [each.member for each in wanted.values()]
    members += [each.member for found in records.values() for each in found]
    awaited = (name for r in wanted.values() if current(r.name) is None for name in r.depends_on)
    read({*awaited, *(member.group for member in members if member)}.difference(names))
    return [
        s for name in names for s in describe(name, wanted.get(name), records[name], current, away)
    ]


def pools(around: Surroundings) -> list[tuple[str, PoolStatus]]:
    """Each with its stack's name. Stacks that have never had a pool are not read."""
    with around.store.read() as transaction:
        ledger = Ledger(transaction)
        return [
            (name, pool)
            for name in stack_names(transaction)
            if transaction.seq(annex_of(name))
            for pool in pool_statuses(
                ledger, name, transaction.records(name), ledger.machines(annex_of(name))
            )
        ]


def offered_tags(around: Surroundings) -> list[str]:
    """Masked, which the ledger's own are not."""
    return sorted({tag for _, pool in pools(around) if not pool.closing for tag in pool.tags})
