"""Stack names and STACK/RESOURCE addresses, checked against the store."""

from __future__ import annotations

from trueup.controllers.proposals import Snapshot, read_snapshot
from trueup.engine.worker import Surroundings
from trueup.model.errors import InputError, did_you_mean
from trueup.model.runs import Stack
from trueup.store import Transaction


class NoSuchStack(InputError):
    def __init__(self, name: str, transaction: Transaction) -> None:
        super().__init__(f"no stack '{name}'{did_you_mean(name, transaction.stack_names())}")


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
    names = {*snapshot.revision.definition.resources, *(r.name for r in snapshot.records if r.live)}
    if resource not in names:
        raise InputError(f"no resource '{resource}' in '{stack}'{did_you_mean(resource, names)}")
    return snapshot
