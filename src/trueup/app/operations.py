"""The operator's direct actions on runs and records."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueup.app.addresses import (
    check_stack_name,
    known_machine,
    known_resource,
    stored_stack,
)
from trueup.app.missing import NotFound
from trueup.app.planning import FileRequest, read_revision
from trueup.app.pools import machines
from trueup.app.reading.listing import PoolMachine, addressed
from trueup.app.reading.status import ResourceStatus, describe
from trueup.controllers import records
from trueup.controllers.proposals import Snapshot, read_snapshot
from trueup.controllers.stack import end_run
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import InputError, did_you_mean
from trueup.model.pools import POOL_TYPE, Machine
from trueup.model.records import Record
from trueup.model.runs import Ending, Stack


@dataclass(frozen=True, slots=True)
class LeftBehind:
    uid: str
    type: str
    id: str | None
    attributes: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Forgotten:
    address: str
    left_behind: tuple[LeftBehind, ...] = ()
    # For a service's node: the service's resources that may be left there.
    left_on_node: tuple[str, ...] | None = None


def cancel_verdict(stack: str, run: int | None) -> str:
    return f"{stack} has no run to cancel" if run is None else f"cancelled run {run} of {stack}"


def cancel(around: Surroundings, name: str) -> int | None:
    """The number of the run that was ended, if one was open. Its scripts run to their own end."""
    with around.store.write() as transaction:
        transaction.lock(name)
        stack = stored_stack(transaction, name)
        end_run(transaction, stack, Ending.CANCELLED, "cancelled", around.clock())
        return stack.open_run.number if stack.open_run else None


def retry_machine(around: Surroundings, stack: str, name: str) -> str:
    machine = _machine(around, stack, name)
    machines.hurry(around, [machine.id])
    label = PoolMachine.of(machine).label
    return f"{label} is {machine.state}; whatever has failed on it is due now"


def replace_machine(around: Surroundings, stack: str, name: str) -> str:
    machine = _machine(around, stack, name)
    label = PoolMachine.of(machine).label
    if doomed := machines.condemn(around, [machine.id]):
        lent = f", and ticket {doomed[0].ticket} has failed" if doomed[0].ticket else ""
        return f"{label} is to be deleted{lent}; its pool refills as needed"
    machines.hurry(around, [machine.id])
    return f"{label} is already being deleted; the next try is due now"


def _machine(around: Surroundings, stack: str, name: str) -> Machine:
    if (machine := machines.find(around, check_stack_name(stack), name)) is None:
        raise NotFound(f"no machine '{name}' in '{stack}'")
    return machine


def forget_address(around: Surroundings, stack: str, resource: str) -> Forgotten:
    """A resource, a pool's machine, or a service's node."""
    if addressed(around, stack, resource).is_node:
        from trueup.app.services import forget_node

        return Forgotten(f"{stack}/{resource}", (), forget_node(around, stack, resource))
    if (machine := known_machine(around, stack, resource)) is None:
        address, dropped = f"{stack}/{resource}", forget(around, stack, resource)
    else:
        address, dropped = PoolMachine.of(machine).label, forget_machines(around, [machine])
    left = (LeftBehind(uid, each.type, each.id, dict(each.attributes)) for uid, each in dropped)
    return Forgotten(address, tuple(left))


def forget(around: Surroundings, stack: str, resource: str) -> list[tuple[str, ResourceStatus]]:
    """Drop a resource's records. Returns the uid and state of each that may leave an object."""
    known_resource(around, stack, resource)
    # The pool goes first, so that it starts no more. A rerun finds the machines that are left.
    dropped = records.forget(around, stack, resource)
    pooled = [each for each in machines.list_machines(around, stack) if each.pool == resource]
    return _left([r for r in dropped if r.type != POOL_TYPE]) + forget_machines(around, pooled)


def forget_machines(
    around: Surroundings, chosen: Sequence[Machine]
) -> list[tuple[str, ResourceStatus]]:
    return _left([record for each in chosen for record in machines.forget(around, each)])


def _left(dropped: Sequence[Record]) -> list[tuple[str, ResourceStatus]]:
    return [
        (record.marker, describe(record.name, None, [record], lambda _: None)[0])
        for record in dropped
        if record.id is not None or record.sent_at is not None
    ]


def import_object(
    around: Surroundings, stack: str, resource: str, id: str, request: FileRequest | None = None
) -> None:
    """Record an existing object as a resource of `request`, or else of the last apply."""
    if not id.strip() or not id.isprintable():
        raise InputError(f"{id!r} cannot be an id")
    around.store.check_writable()
    snapshot = read_snapshot(around, check_stack_name(stack)) or Snapshot(Stack(name=stack))
    revision = snapshot.revision
    if request is not None:
        revision = read_revision(around, replace(request, stack=stack), snapshot)
    declared = revision.definition.resources
    if resource not in declared:
        hint = did_you_mean(resource, declared)
        hint = hint or ("" if request else "; name the stack file that declares it with --file")
        raise InputError(f"no resource '{resource}' in '{stack}'{hint}")
    records.adopt(around, snapshot, revision.definition, resource, id)
