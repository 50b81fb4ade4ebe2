"""Some of a stack's resources, read without the rest."""

from __future__ import annotations

from dataclasses import dataclass

from trueup.app.addresses import known_machine, known_resource, stored_stack
from trueup.app.missing import NotFound
from trueup.app.pools.pool_status import PoolStatus, pool_statuses
from trueup.app.reading.status import ResourceStatus, named
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.pools import Machine, annex_of, owner_of
from trueup.store import pages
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
            if found := named(around, transaction, stack, [resource])[0]:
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
        return named(around, transaction, stack, names[:limit])[0], last


def pools(around: Surroundings) -> list[tuple[str, PoolStatus]]:
    """Each with its stack's name. Stacks that have never had a pool are not read."""
    with around.store.read() as transaction:
        ledger, names = Ledger(transaction), transaction.stack_names()
        return [
            (name, pool)
            for name in (owner_of(each) for each in names if each == annex_of(owner_of(each)))
            for pool in pool_statuses(
                ledger,
                name,
                pages.notable_records(transaction, name),
                ledger.machines(annex_of(name)),
            )
        ]


def offered_tags(around: Surroundings) -> list[str]:
    """Masked, which the ledger's own are not."""
    return sorted({tag for _, pool in pools(around) if not pool.closing for tag in pool.tags})
