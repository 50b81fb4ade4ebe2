"""Writes the outcome of a call into its record. Pure."""

from __future__ import annotations

from trueup.engine.budget import spend, unseen, wait
from trueup.engine.care import DRAIN, TRIAL, after_drain, after_trial
from trueup.engine.orders import (
    Accepted,
    Created,
    Failed,
    Orders,
    Outcome,
    Ran,
    Seen,
    Unanswered,
    Unsent,
)
from trueup.model.copying import replace
from trueup.model.driver import Found
from trueup.model.errors import ErrorClass
from trueup.model.phases import Phase
from trueup.model.records import Budget, Fault, Intent, Record, Verb

# The provider turned the call away, so a look would show nothing new.
_TURNED_AWAY = (ErrorClass.THROTTLED, ErrorClass.CREDENTIALS, ErrorClass.CAPACITY)
_LONGEST_DRAIN_PAUSE = 10.0


def absorb(record: Record, outcome: Outcome, orders: Orders, now: float) -> Record:
    intent = record.intent
    assert intent is not None
    record = replace(record, intent=None, owner=None, due=None)
    if intent.verb is Verb.CREATE:
        return _after_create(record, intent, outcome, orders, now)
    if intent.verb is Verb.HOOK and isinstance(outcome, Ran | Failed):
        return _after_hook(record, intent, outcome.cause, now)
    if intent.verb is Verb.DELETE and intent.step == TRIAL:
        if isinstance(outcome, Failed):
            return after_trial(
                record, Fault(TRIAL, outcome.kind, outcome.cause, now, intent.round), now
            )
        return after_trial(record, None, now) if isinstance(outcome, Accepted) else record
    if intent.first_delete and _never_took(outcome, orders):
        # An apply can still take it back: a destroy with the wrong credentials has cost nothing.
        record = replace(record, dying=False)
    if intent.verb is Verb.STEP and record.altered is not None and _may_yet_land(outcome):
        record = replace(record, step_doubted=now)
    if isinstance(outcome, Accepted):
        return _accepted(record, intent, outcome, orders, now)
    if isinstance(outcome, Failed) and intent.edition == record.edition:
        return _failed(record, intent, outcome, orders, now)
    # A step or delete with no answer is safe to repeat.
    return record


def _may_yet_land(outcome: Outcome) -> bool:
    return isinstance(outcome, Unanswered) or (isinstance(outcome, Failed) and outcome.in_doubt)


def _never_took(outcome: Outcome, orders: Orders) -> bool:
    if isinstance(outcome, Failed):
        refused = outcome.kind is ErrorClass.CREDENTIALS and not outcome.in_doubt
        return refused and not orders.rules.detached
    return isinstance(outcome, Unsent)


def adopt(record: Record, found: Found, now: float) -> Record:
    """Its object is known at last."""
    phase = Phase.CONFIGURING if record.phase is Phase.CREATING else record.phase
    budget = replace(record.budget, backoffs=0, first_fault=None)
    return record.moved(
        phase, now, id=found.id, attributes=found.attributes, budget=budget, waiting_for=None
    )


def _after_create(
    record: Record, intent: Intent, outcome: Outcome, orders: Orders, now: float
) -> Record:
    detached = orders.rules.detached
    if isinstance(outcome, Created):
        # Reads can lag from the moment it was made, which may be long after it was decided on.
        record = replace(_extended(record, intent, orders, now), sent_at=now)
        return adopt(record, outcome.found, now)
    if isinstance(outcome, Unanswered):
        if detached:
            return replace(record, broken="its create script was cut short")
        return replace(record, unanswered=outcome.by)
    if isinstance(outcome, Failed):
        if detached:
            # Whatever the script left behind, existence does not prove that it finished.
            record = replace(record, broken=outcome.cause)
        elif outcome.in_doubt:
            record = replace(record, unanswered=now)
        if not record.retired:
            fault = Fault(intent.step, outcome.kind, outcome.cause, now, intent.round)
            return spend(record, fault, orders, now)
    return record


def _after_hook(record: Record, intent: Intent, cause: str | None, now: float) -> Record:
    if cause is not None:
        record = replace(
            record, error=Fault(intent.step, ErrorClass.PERMANENT, cause, now, intent.round)
        )
    if record.errand is not None and intent.step == record.errand.name:
        broken = record.broken if cause is None else f"{intent.step} failed: {cause}"
        return replace(record, errand=None, broken=broken, budget=Budget())
    if intent.step != DRAIN:
        # However the repair ended, the check has the last word, and a fresh grace to say it in.
        illness = record.illness and replace(record.illness, since=now, last=now, repaired=True)
        return replace(record, illness=illness, budget=Budget())
    if cause is None or record.broken is not None or record.drain_until is None:
        return after_drain(record)
    backoffs = record.budget.backoffs + 1
    due = min(now + min(backoffs, _LONGEST_DRAIN_PAUSE), record.drain_until)
    return wait(replace(record, budget=Budget(backoffs=backoffs)), "its drain to succeed", due, now)


def _accepted(
    record: Record, intent: Intent, outcome: Accepted, orders: Orders, now: float
) -> Record:
    record = _extended(record, intent, orders, now)
    # A script that an earlier run left may have ended long ago, and its work been undone since.
    stale = orders.rules.detached and intent.verb is Verb.STEP and intent.round < orders.round
    if intent.edition == record.edition and not stale:
        ran = {**record.budget.ran, intent.step: now}
        record = replace(record, budget=replace(record.budget, ran=ran))
    if intent.verb is Verb.DELETE:
        return replace(record, deleted=True)
    return replace(
        record,
        done={**record.done, intent.step: intent.key},
        checkpoint={**record.checkpoint, **(outcome.checkpoint or {})},
    )


def _failed(record: Record, intent: Intent, outcome: Failed, orders: Orders, now: float) -> Record:
    fault = Fault(intent.step, outcome.kind, outcome.cause, now, intent.round, outcome.origin)
    budget = record.budget
    if record.tombstone:
        return _tombstone_unseen(record, fault, orders, now)
    if intent.verb.reads:
        # Could not tell, so what was held against it is forgotten.
        record = replace(record, illness=None, steady_since=None)
        if orders.upkeep and record.phase is Phase.READY:
            return unseen(record, fault, now)
        # If this was to check a failed action, that failure stands.
        if budget.suspect and outcome.kind is ErrorClass.PERMANENT:
            fault = budget.suspect
        return spend(record, fault, orders, now)
    if intent.verb is Verb.DELETE and outcome.kind is ErrorClass.GONE:
        # It has succeeded, unless the provider's reads lag; `decide` weighs that.
        return replace(record, budget=replace(budget, ran={**budget.ran, intent.step: now}))
    if outcome.kind in _TURNED_AWAY:
        return spend(record, fault, orders, now)
    return replace(record, budget=replace(budget, suspect=fault))


def _tombstone_unseen(record: Record, fault: Fault, orders: Orders, now: float) -> Record:
    # Looking for a latecomer never fails a run, or holds it long: the next run looks again.
    backoffs = record.budget.backoffs + 1
    if backoffs > 3 or fault.kind in (ErrorClass.CREDENTIALS, ErrorClass.PERMANENT):
        return replace(record, error=fault, verified=orders.round)
    budget = replace(record.budget, backoffs=backoffs)
    return replace(record, error=fault, budget=budget, due=now + backoffs / 2)


def _extended(record: Record, intent: Intent, orders: Orders, now: float) -> Record:
    """Restart the clock after each script, and after a create or delete that only had to queue."""
    queued = intent.verb is not Verb.STEP and not record.budget.backoffs
    if orders.rules.detached or queued:
        return replace(record, budget=replace(record.budget, deadline=now + record.timeout))
    return record


def usable(outcome: Outcome, record: Record) -> Seen | Ran | None:
    """A look counts only if the record has not been given another spec or goal meanwhile."""
    intent = record.intent
    current = intent is not None and intent.verb.reads and intent.edition == record.edition
    return outcome if isinstance(outcome, Seen | Ran) and current else None
