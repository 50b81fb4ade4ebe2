"""What a retry, a replace or a forget would do, for an operator to agree to."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from trueup.app import machines, planning
from trueup.app.addresses import known_machine, known_resource
from trueup.app.status import describe
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.pools import POOL_TYPE, Machine

VERBS = ("retry", "replace", "forget")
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
    # What it is about, beyond what is shown.
    basis: object

    @property
    def digest(self) -> str:
        """Equal for two previews if agreeing to one is agreeing to the other."""
        effects = sorted((each.what, each.resource) for each in self.effects)
        return hashlib.sha256(ascii((self.summary, effects, self.basis)).encode()).hexdigest()


def preview(around: Surroundings, verb: str, stack: str, resource: str) -> Preview:
    """Like a plan, it may ask providers, and changes nothing."""
    if (machine := known_machine(around, stack, resource)) is not None:
        return _of_machine(verb, machine)
    if verb == "forget":
        return _of_forgetting(around, stack, resource)
    plan = planning.plan_retry if verb == "retry" else planning.plan_replace
    proposal = plan(around, stack, resource)
    if proposal.guarded:
        raise InputError(
            f"this would lose the data of {', '.join(proposal.guarded)}, which takes"
            f" `trueup {verb} --allow-data-loss`"
        )
    effects = [
        *(
            Effect(a.action, a.resource, a.reason + "; with downtime" * a.downtime)
            for a in proposal.plan.actions
        ),
        *(Effect("unknown", each.resource, each.cause) for each in proposal.plan.failures),
    ]
    summary = f"The plan of this {proposal.kind}:" if effects else "The plan changes nothing."
    return Preview(summary, effects, proposal.plan.destructive, proposal.generation)


def _of_machine(verb: str, machine: Machine) -> Preview:
    if verb == "retry":
        return Preview("Whatever has failed on this machine is tried now.", (), False, machine.id)
    summary = _FORGET if verb == "forget" else "This deletes it. Its pool refills as needed."
    effect = _fate("forget" if verb == "forget" else "delete", machine)
    return Preview(summary, [effect], True, (machine.id, machine.ticket))


def _of_forgetting(around: Surroundings, stack: str, resource: str) -> Preview:
    records = [r for r in known_resource(around, stack, resource).records if r.name == resource]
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
    return Preview(summary, effects, True, [each.uid for each in records if each.live])


def _fate(what: str, machine: Machine) -> Effect:
    lent = f"; ticket {machine.ticket} fails" if machine.ticket else ""
    return Effect(what, machine.head, machine.name + lent)
