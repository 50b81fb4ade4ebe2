"""What a retry, a replace or a forget would do, for an operator to agree to."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from trueup.app.addresses import known_machine, known_resource, stored_stack
from trueup.app.changes import Replace, Retry
from trueup.app.pools import machines
from trueup.app.reading.status import describe
from trueup.app.serving.office import Office, PlanOrder, RunOrder
from trueup.app.serving.once import Asking
from trueup.controllers.stack import StalePlan
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.pools import POOL_TYPE, Machine

VERBS = ("retry", "replace", "forget")
_CHANGES: Mapping[str, Callable[[str], Retry | Replace]] = {"retry": Retry, "replace": Replace}
_FORGET = (
    "This drops the record and deletes nothing. What is listed may be left behind, and is then"
    " yours to delete."
)


@dataclass(frozen=True, slots=True)
class Effect:
    what: str
    resource: str
    detail: str


@dataclass(frozen=True, slots=True)
class Preview:
    summary: str
    effects: Sequence[Effect]
    destructive: bool
    # Agreeing to it is sending this back.
    token: str


def preview(office: Office, around: Surroundings, verb: str, stack: str, resource: str) -> Preview:
    """Like a plan, it may ask providers, and changes nothing."""
    if (direct := _without_run(around, verb, stack, resource)) is not None:
        return direct
    planned = office.plan(stack, PlanOrder(change=_CHANGES[verb](resource)))
    if planned.guarded:
        raise InputError(
            f"this would lose the data of {', '.join(planned.guarded)}, which takes"
            f" `trueup {verb} --allow-data-loss`"
        )
    plan = planned.plan
    effects = [
        *(Effect(a.action, a.resource, a.reason + "; downtime" * a.downtime) for a in plan.actions),
        *(Effect("unknown", each.resource, each.cause) for each in plan.failures),
    ]
    counts = ", ".join(f"{n:,} to {action}" for action, n in plan.changes.items() if n)
    lines = [f"Plan: {counts or 'no changes'}.", *(f"Note: {each}." for each in planned.notes)]
    with around.store.read() as transaction:
        if run := stored_stack(transaction, stack).open_run:
            lines.append(f"It joins or supersedes the open run, {run.kind} {run.number}.")
    return Preview(" ".join(lines), effects, plan.destructive, planned.id)


def confirm(
    office: Office, around: Surroundings, caller: str, verb: str, stack: str, name: str, token: str
) -> int | str:
    """The number of the run that does it, or else what was done.

    Raises StalePlan unless it is still what was agreed to. So a form that is sent twice acts once.
    """
    if (direct := _without_run(around, verb, stack, name)) is None:
        order = RunOrder(change=_CHANGES[verb](name), plan=token)
        return office.start(Asking(caller), stack, order).run
    if direct.token != token:
        raise StalePlan(f"{stack}/{name} has changed")
    return office.act(caller, verb, stack, name)


def _without_run(around: Surroundings, verb: str, stack: str, resource: str) -> Preview | None:
    if (machine := known_machine(around, stack, resource)) is not None:
        return _of_machine(verb, machine)
    return _of_forgetting(around, stack, resource) if verb == "forget" else None


def _token(*basis: object) -> str:
    return hashlib.sha256(ascii(basis).encode()).hexdigest()


def _of_machine(verb: str, machine: Machine) -> Preview:
    if verb == "retry":
        return Preview("Whatever has failed on it is tried now.", (), False, _token(machine.id))
    summary = _FORGET if verb == "forget" else "This deletes it. Its pool refills as needed."
    effect = _fate("forget" if verb == "forget" else "delete", machine)
    return Preview(summary, [effect], True, _token(verb, machine.id, machine.ticket))


def _of_forgetting(around: Surroundings, stack: str, resource: str) -> Preview:
    snapshot = known_resource(around, stack, resource)
    records = [each for each in snapshot.records if each.name == resource]
    made = [each for each in records if each.live and each.made and each.type != POOL_TYPE]
    pooled = [each for each in machines.list_machines(around, stack) if each.pool == resource]
    effects = [
        *(
            Effect("forget", resource, f"{each.type} {each.id or '(its id is not known)'}")
            for each in describe(resource, None, made, lambda _: None)
        ),
        *(_fate("forget", each) for each in pooled),
    ]
    summary = _FORGET if effects else "This drops the record. No object has been made for it."
    if resource in snapshot.revision.definition.resources and not snapshot.destroyed:
        summary += " The stack still declares it, so the next apply makes a new one."
    return Preview(
        summary, effects, True, _token(effects, [each.uid for each in records if each.live])
    )


def _fate(what: str, machine: Machine) -> Effect:
    lent = f"; ticket {machine.ticket} fails" if machine.ticket else ""
    return Effect(what, machine.head, machine.name + lent)
