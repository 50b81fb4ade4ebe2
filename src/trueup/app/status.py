"""Reads the store for people. It calls no provider, and all it returns is masked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.app.addresses import known_resource, known_stack, stored_stack
from trueup.engine.leases import is_live
from trueup.engine.worker import Surroundings
from trueup.model.definition import Resource
from trueup.model.errors import InputError
from trueup.model.masking import HIDDEN, mask
from trueup.model.phases import Phase
from trueup.model.records import Failure, Record
from trueup.model.runs import Event, Stack
from trueup.store import Transaction


@dataclass(frozen=True, slots=True)
class ResourceStatus:
    """One incarnation, or a resource that has none yet. Times are seconds since the epoch."""

    name: str
    type: str
    phase: str
    id: str | None = None
    waiting_for: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # An earlier incarnation, or a removed resource, that has yet to be deleted.
    retired: bool = False
    # The call in flight: create, check, delete or a step's name.
    step: str | None = None
    since: float | None = None
    deadline: float | None = None
    next_attempt: float | None = None
    # The last thing that went wrong, as `STEP failed: CAUSE`.
    error: str | None = None


@dataclass(frozen=True, slots=True)
class StackStatus:
    name: str
    # running, interrupted (open, with nobody working on it), succeeded, failed, superseded,
    # cancelled, destroyed, or new (only imported into).
    state: str
    # The latest run: its number, kind and verdict, and when it started or, if it has, ended.
    run: int | None = None
    kind: str | None = None
    verdict: str | None = None
    since: float | None = None
    failures: tuple[Failure, ...] = ()
    revision: int = 0
    # How many incarnations are in each phase.
    phases: Mapping[str, int] = field(default_factory=dict)
    resources: tuple[ResourceStatus, ...] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)


def list_stacks(around: Surroundings) -> list[StackStatus]:
    """Without their resources."""
    with around.store.read() as transaction:
        stacks = [stored_stack(transaction, name) for name in transaction.stack_names()]
        return [_summary(around, transaction, stack, ()) for stack in stacks]


def stack_status(around: Surroundings, name: str) -> StackStatus:
    with around.store.read() as transaction:
        stack = stored_stack(transaction, name)
        revision = transaction.revision(name, stack.revision)
        wanted = revision.definition.resources if revision else {}
        by_name: dict[str, list[Record]] = {each: [] for each in wanted}
        for record in transaction.records(name):
            by_name.setdefault(record.name, []).append(record)

        def current(each: str) -> Record | None:
            return next((r for r in by_name[each] if r.live and not r.retired), None)

        resources = tuple(
            status
            for each, records in by_name.items()
            for status in describe(each, wanted.get(each), records, current)
        )
        return _summary(around, transaction, stack, resources)


def describe(
    name: str,
    wanted: Resource | None,
    records: Sequence[Record],
    current: Callable[[str], Record | None],
) -> list[ResourceStatus]:
    """The incarnation that stands for the resource comes first."""
    statuses = [_of_record(r) for r in sorted(records, key=lambda r: r.retired) if r.live]
    if wanted is not None and current(name) is None:
        unready = (
            f"dependency {each}"
            for each in wanted.depends_on
            if (record := current(each)) is None or record.phase is not Phase.READY
        )
        pending = ResourceStatus(name, wanted.type, Phase.PENDING.value, None, next(unready, None))
        statuses.insert(0, pending)
    return statuses


def outputs(around: Surroundings, name: str, *, reveal: bool = False) -> Mapping[str, Any]:
    with around.store.read() as transaction:
        stack = stored_stack(transaction, name)
    return stack.outputs if reveal else shown_outputs(stack)


def shown_outputs(stack: Stack) -> dict[str, Any]:
    return {
        name: HIDDEN if name in stack.hidden_outputs else mask(value, stack.secrets)
        for name, value in stack.outputs.items()
    }


def events(around: Surroundings, name: str, after: int = 0, last: int | None = None) -> list[Event]:
    with around.store.read() as transaction:
        stored_stack(transaction, name)
        return transaction.events(name, after, last)


def log_files(around: Surroundings, stack: str, resource: str) -> list[Path]:
    """One for each incarnation still on record, oldest first. Not all need exist."""
    with around.store.read() as transaction:
        stored_stack(transaction, stack)
        records = transaction.records_of(stack, resource)
    if not records:
        known_resource(around, stack, resource)
    return [around.site(stack).log(record.uid) for record in records]


def graph(around: Surroundings, name: str) -> Mapping[str, Resource]:
    """The wanted resources in dependency order. Show only their names, types and relations."""
    snapshot = known_stack(around, name)
    if snapshot.destroyed:
        raise InputError(f"stack '{name}' has been destroyed")
    return snapshot.revision.definition.resources


def _summary(
    around: Surroundings,
    transaction: Transaction,
    stack: Stack,
    resources: tuple[ResourceStatus, ...],
) -> StackStatus:
    run, phases = stack.run, transaction.phase_counts(stack.name)
    if run is None:
        return StackStatus(stack.name, "new", phases=phases, resources=resources)
    if run.verdict is None:
        leases = transaction.leases(stack.name)
        attended = any(is_live(lease, around.has_died, around.clock()) for lease in leases)
        state = "running" if attended else "interrupted"
    else:
        state = "destroyed" if run.kind == "destroy" and not phases else run.verdict.ending.value
    return StackStatus(
        name=stack.name,
        state=state,
        run=run.number,
        kind=run.kind,
        verdict=run.verdict.text if run.verdict else None,
        since=run.ended or run.started,
        failures=run.verdict.failures if run.verdict else (),
        revision=stack.revision,
        phases=phases,
        resources=resources,
        outputs=shown_outputs(stack),
    )


def _of_record(record: Record) -> ResourceStatus:
    fault = record.failure or record.setback or record.error
    error = f"{fault.step} failed: {fault.cause}" if fault else record.broken
    return ResourceStatus(
        name=record.name,
        type=record.type,
        phase=record.phase.value,
        id=mask(record.id, record.secrets),
        waiting_for=mask(record.waiting_for, record.secrets),
        attributes=mask(record.attributes, record.secrets),
        retired=record.retired,
        step=record.intent.step if record.intent else None,
        since=record.since,
        deadline=None if record.failure else record.budget.deadline,
        next_attempt=record.due,
        error=mask(error, record.secrets),
    )
