"""Stack names and STACK/RESOURCE addresses, checked against the store."""

from __future__ import annotations

from trueup.app.pools import machines
from trueup.controllers.proposals import Snapshot, read_snapshot
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError, did_you_mean
from trueup.model.pools import Machine, owner_of
from trueup.model.runs import Stack
from trueup.store import Transaction
from trueup.store.ledger import Ledger


class NoSuchStack(InputError):
    def __init__(self, name: str, transaction: Transaction) -> None:
        super().__init__(f"no stack '{name}'{did_you_mean(name, stack_names(transaction))}")


def stack_names(transaction: Transaction) -> list[str]:
    """Those that users know."""
    return [name for name in transaction.stack_names() if owner_of(name) == name]


def check_stack_name(name: str) -> str:
    if not 0 < len(name) <= 100 or "/" in name or not name.isprintable() or name != name.strip():
        raise InputError(
            f"{name[:100]!r} cannot name a stack: use up to 100 printable characters without '/'"
            " (see --stack)"
        )
    return name


def split_address(address: str) -> tuple[str, str]:
    stack, _, resource = address.partition("/")
    if not stack or not resource:
        raise InputError(f"'{address}' should read STACK/RESOURCE")
    return stack, resource


def stored_stack(transaction: Transaction, name: str) -> Stack:
    if (stack := transaction.stack(check_stack_name(name))) is None:
        raise NoSuchStack(name, transaction)
    return stack


def known_stack(around: Surroundings, name: str) -> Snapshot:
    if (snapshot := read_snapshot(around, check_stack_name(name))) is None:
        with around.store.read() as transaction:
            raise NoSuchStack(name, transaction)
    return snapshot


def known_resource(around: Surroundings, stack: str, resource: str) -> Snapshot:
    snapshot = known_stack(around, stack)
    if resource not in (names := _names(snapshot)):
        for each in machines.list_machines(around, stack):
            names |= {each.head, each.name}
        raise InputError(f"no resource '{resource}' in '{stack}'{did_you_mean(resource, names)}")
    return snapshot


def known_machine(around: Surroundings, stack: str, resource: str) -> Machine | None:
    """The pool's machine that the address names, or names a part of."""
    if resource in _names(known_stack(around, stack)):
        return None
    if (machine := machines.find(around, stack, resource)) is None:
        return None
    with around.store.read() as transaction:
        parts = {record.name for record in Ledger(transaction).records_of(machine)}
    return machine if resource in (machine.name, machine.head, *parts) else None


def _names(snapshot: Snapshot) -> set[str]:
    return {*snapshot.revision.definition.resources, *(r.name for r in snapshot.records if r.live)}
