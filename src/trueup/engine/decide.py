"""The next move for one incarnation. Pure, and the same for a first run and a rerun."""

from __future__ import annotations

from trueup.engine.absorb import adopt
from trueup.engine.budget import fail, poll, spend, wait
from trueup.engine.care import after_failed_probe, draining, steadying
from trueup.engine.intents import call
from trueup.engine.orders import Aim, Decision, Orders, Ran, Rules, Seen
from trueup.model.copying import replace
from trueup.model.driver import Found
from trueup.model.errors import ErrorClass
from trueup.model.phases import Phase
from trueup.model.records import UNSPENT, Budget, Fault, Record, Verb

# An object whose id is known but that has never shown gets this many times the provider's lag.
_NEVER_SEEN_GRACE = 5


def decide(record: Record, orders: Orders, seen: Seen | Ran | None, now: float) -> Decision:
    """`seen` is a look or probe that has just come back, if any. No call of its is in flight."""
    decision = _decide(record, orders, seen, now)
    if orders.rules.blind and decision.call is not None and decision.call.verb is Verb.LOOK:
        # What such a look would say is known without it.
        seen = Seen(now, None, Found(record.id) if record.id else None)
        return _decide(record, orders, seen, now)
    return decision


def _decide(record: Record, orders: Orders, seen: Seen | Ran | None, now: float) -> Decision:
    if (errand := record.errand) is not None and orders.aim is Aim.READY and not record.broken:
        record = replace(record, budget=Budget(deadline=now + errand.timeout))
        return call(record, orders, Verb.HOOK, now, errand.name)
    if record.failure is not None or _at_rest(record, orders, seen):
        return Decision(_rest(record, orders, now))
    if orders.blocked is not None:
        due = record.due if record.due is not None and record.due > now else None
        if record.budget.deadline is not None:
            # What it waits for has a deadline of its own.
            record = replace(record, budget=replace(record.budget, deadline=None))
        if record.illness is not None and not record.retired:
            # Its illness may well come from what it waits for.
            record = replace(record, illness=None)
        return Decision(wait(record, orders.blocked, due, now))
    if isinstance(seen, Ran):
        if seen.cause is None:
            return Decision(_in_order(record, orders, now))
        return after_failed_probe(record, orders, seen.cause, now)
    if seen is None and record.due is not None and record.due > now:
        return Decision(record)
    if record.tombstone:
        return _watch_grave(record, orders, seen, now)
    if record.budget.deadline is None:
        record = replace(record, budget=replace(record.budget, deadline=now + record.timeout))

    if orders.aim is Aim.RETAINED:
        # No tombstone: its object would be taken for a latecomer.
        decision = Decision(replace(_gone(record, orders, now), unanswered=None))
    elif orders.aim is Aim.GONE:
        decision = _towards_gone(record, orders, seen, now)
    elif record.id is None:
        decision = _towards_made(record, orders, seen, now)
    else:
        decision = _towards_ready(record, orders, seen, now)
    strays = strays_of(record, seen) if seen else ()
    return replace(decision, strays=strays) if strays else decision


def strays_of(record: Record, seen: Seen) -> tuple[str, ...]:
    """Only after a create in doubt; otherwise a twin is somebody's clone, which inherited tags."""
    if not record.doubted:
        return ()
    own = seen.own if record.live else None
    return tuple(
        found.id
        for found in seen.objects or ()
        if not (found.gone or found.going) and (own is None or found.id != own.id)
    )


def damage(record: Record, rules: Rules, seen: Seen) -> str | None:
    """Why its object is beyond mending, once that can be believed."""
    own = seen.own
    if own is None:
        absent = f"{record.id} does not exist" if record.external else "it no longer exists"
        return absent if seen.at >= _absence_believed(record, rules) else None
    if own.gone or own.going:
        return own.broken or "it was deleted"
    return own.broken


def _rest(record: Record, orders: Orders, now: float) -> Record:
    due = record.due if record.due is not None and record.due > now else None
    if record.failure is None and record.live and due is None:
        return wait(record, orders.behind or (record.broken and orders.blocked), None, now)
    return record if due == record.due else replace(record, due=None)


def _at_rest(record: Record, orders: Orders, seen: Seen | Ran | None) -> bool:
    if record.phase is Phase.GONE:
        return not record.tombstone or record.verified == orders.round
    if orders.aim is not Aim.READY:
        return False
    sound = record.phase is Phase.READY and record.verified == orders.round
    return (sound and seen is None) or record.broken is not None


def _towards_made(record: Record, orders: Orders, seen: Seen | None, now: float) -> Decision:
    rules = orders.rules
    # A fresh uid is on no object, so a first create of a marked one needs no look.
    if record.doubted or not rules.marked or record.spec.get(rules.host_property or ""):
        if seen is None:
            return call(record, orders, Verb.LOOK, now)
        if seen.own is not None and record.doubted:
            return _towards_ready(adopt(record, seen.own, now), orders, seen, now)
        if seen.own is not None and not seen.own.gone:
            cause = (
                f"{seen.own.id} already exists and was not made by this stack;"
                " remove it, or take it over with `trueup import`"
            )
            return Decision(fail(record, Verb.CREATE, cause, now))
        if not rules.idempotent and (waiting := _await_latecomer(record, orders, seen, now)):
            return waiting
    # Crash window: from this commit until the answer's, the object may exist with no id on
    # record. Whoever finds the intent unanswered treats the create as in doubt.
    record = record.moved(Phase.CREATING, now, sent_at=now, sent_round=orders.round)
    return call(record, orders, Verb.CREATE, now)


def _await_latecomer(record: Record, orders: Orders, seen: Seen, now: float) -> Decision | None:
    if record.unanswered is None or seen.at >= record.unanswered + orders.rules.settle:
        return None
    reason = "an unanswered create to show, if it took effect"
    until = record.unanswered + orders.rules.settle
    return Decision(poll(record, orders, Verb.CREATE, reason, now, until))


def _towards_ready(record: Record, orders: Orders, seen: Seen | None, now: float) -> Decision:
    if seen is None:
        return call(record, orders, Verb.LOOK, now)
    if (cause := damage(record, orders.rules, seen)) is not None:
        return Decision(_broken(record, orders, seen, cause, now))
    if seen.own is None:
        step = Verb.LOOK if record.was_ready else Verb.CREATE
        return Decision(poll(record, orders, step, f"{record.id} to become visible", now))

    if not record.seen and record.sent_at is not None and orders.rules.lag:
        # However late one read shows it, the next may be behind by as much again.
        record = replace(record, sent_at=now)
    record = replace(record, seen=True, attributes={**record.attributes, **seen.own.attributes})
    warnings: tuple[str, ...] = ()
    if (suspect := record.budget.suspect) is not None:
        if suspect.step not in seen.passed:
            return Decision(spend(record, suspect, orders, now))
        warnings = (f"{suspect.step} reported a failure, but its check passes: {suspect.cause}",)
        record = replace(record, budget=replace(record.budget, suspect=None))
    if seen.step is not None:
        decision = _take_step(record, orders, seen, now)
    elif orders.aim is Aim.RELEASED and seen.passed and seen.at < _shows_by(record, orders.rules):
        # It seems to hold nothing, but the read may be stale, or a step still on its way.
        reason, until = "the provider to show what it holds", _shows_by(record, orders.rules)
        decision = Decision(poll(record, orders, Verb.LOOK, reason, now, until))
    elif record.care.health and orders.aim is Aim.READY:
        decision = call(record, orders, Verb.PROBE, now)
    else:
        decision = Decision(_in_order(record, orders, now))
    return replace(decision, warnings=warnings) if warnings else decision


def _shows_by(record: Record, rules: Rules) -> float:
    return max(record.altered or 0.0, record.step_doubted or 0.0) + min(rules.lag, rules.settle)


def _take_step(record: Record, orders: Orders, seen: Seen, now: float) -> Decision:
    step = seen.step
    assert step is not None
    if record.phase is Phase.READY:
        drift = Fault(
            step.name, ErrorClass.PERMANENT, f"'{step.name}' does not hold", now, orders.round
        )
        record = record.moved(Phase.UPDATING, now, drift=drift if orders.upkeep else None)
    if record.steady_since is not None:
        record = replace(record, steady_since=None)
    if step.run is None:
        return Decision(poll(record, orders, step.name, f"'{step.name}'", now))
    if step.name in record.budget.ran:
        cause = "it reported success, but its check says that it is not done"
        return _await_effect(record, orders, seen, step.name, cause, now)
    # Forgotten before it runs: a run that is cut short may undo part of an earlier one.
    done = {name: key for name, key in record.done.items() if name != step.name}
    lags = orders.rules.lag and orders.aim is not Aim.RELEASED
    record = replace(record, done=done, altered=now if lags else None)
    return call(record, orders, Verb.STEP, now, step.name, step.key, seen.own)


def _await_effect(
    record: Record, orders: Orders, seen: Seen, step: str, cause: str, now: float
) -> Decision:
    until = record.budget.ran[step] + orders.rules.patience
    if seen.at < until:
        return Decision(poll(record, orders, step, f"'{step}' to take effect", now, until))
    kind = ErrorClass.PERMANENT if orders.rules.detached else ErrorClass.TRANSIENT
    return Decision(spend(record, Fault(step, kind, cause, now, orders.round), orders, now))


def _in_order(record: Record, orders: Orders, now: float) -> Record:
    if orders.aim is Aim.READY and (waiting := steadying(record, now)) is not None:
        return waiting
    rested = replace(record, budget=UNSPENT, due=None, waiting_for=None, error=None)
    if orders.aim is Aim.RELEASED:
        holds = tuple(claim for claim in record.holds if claim.key not in record.yielding)
        return replace(rested, holds=holds)
    return rested.moved(
        Phase.READY,
        now,
        verified=orders.round,
        was_ready=True,
        earlier=(),
        used=(),
        holds=record.claims,
        rolling=False,
        cordoned=False,
        # A part keeps its member's place in the healing budget until the head is ready too.
        healing=record.healing and record.member is not None and record.name != record.member.head,
        illness=None,
        steady_since=None,
        relapses=0,
    )


def _broken(record: Record, orders: Orders, seen: Seen, cause: str, now: float) -> Record:
    vanished = seen.own is None or seen.own.gone
    record = replace(record, broken=cause, vanished=vanished, due=None, waiting_for=None)
    if record.was_ready or record.retired:
        # Not this run's failure: it is there to repair such things.
        drift = Fault(Verb.LOOK, ErrorClass.GONE, cause, now, orders.round)
        return record.moved(Phase.FAILED, now, drift=drift if orders.upkeep else None, illness=None)
    if record.external:
        return fail(record, Verb.LOOK, cause, now)
    fault = Fault(Verb.CREATE, ErrorClass.PERMANENT, cause, now, record.sent_round)
    return spend(record, fault, orders, now)


def _absence_believed(record: Record, rules: Rules) -> float:
    grace = rules.settle if record.seen else max(rules.settle, _NEVER_SEEN_GRACE * rules.lag)
    return _last_sent(record) + grace


def _last_sent(record: Record) -> float:
    return max(record.sent_at or 0.0, record.unanswered or 0.0)


def _towards_gone(record: Record, orders: Orders, seen: Seen | None, now: float) -> Decision:
    if (occupancy := orders.occupancy) is not None:
        if occupancy.stuck:
            return Decision(fail(record, Verb.DELETE, occupancy.reason, now))
        return Decision(poll(record, orders, Verb.DELETE, occupancy.reason, now))
    scripted = orders.rules.detached and record.sent_at is not None
    if record.id is None and not scripted and not record.doubted:
        return Decision(_gone(record, orders, now))
    if (decision := draining(record, orders, now)) is not None:
        return decision
    begun = record.dying
    record = record.moved(Phase.DELETING, now, dying=True)
    if record.id is None and not scripted:
        if seen is None:
            return call(record, orders, Verb.LOOK, now)
        if seen.own is None:
            waiting = _await_latecomer(record, orders, seen, now)
            return waiting or Decision(_gone(record, orders, now))
        return call(adopt(record, seen.own, now), orders, Verb.DELETE, now)
    if not begun or (Verb.DELETE not in record.budget.ran and record.budget.suspect is None):
        return call(record, orders, Verb.DELETE, now, first_delete=not begun and record.was_ready)
    if seen is None:
        return call(record, orders, Verb.LOOK, now)
    if seen.objects is not None and seen.own is not None and not seen.own.gone:
        return _still_there(record, orders, seen, now)
    return _not_there(record, orders, seen, now)


def _still_there(record: Record, orders: Orders, seen: Seen, now: float) -> Decision:
    assert seen.own is not None
    if seen.own.going:
        budget = replace(record.budget, suspect=None, ran={Verb.DELETE: now})
        record = replace(record, budget=budget, deleted=True)
        return Decision(poll(record, orders, Verb.DELETE, f"{record.id} to go", now))
    if record.budget.suspect is not None:
        return Decision(spend(record, record.budget.suspect, orders, now))
    if not record.deleted:
        return _delete_again(record, orders, now)
    cause = "it reported success, but the object is still there"
    return _await_effect(record, orders, seen, Verb.DELETE, cause, now)


def _not_there(record: Record, orders: Orders, seen: Seen, now: float) -> Decision:
    suspect = record.budget.suspect
    if seen.objects is None:
        # Nothing to check against, so the delete's own word stands.
        gone = _gone(record, orders, now)
        return Decision(gone if suspect is None else spend(record, suspect, orders, now))
    witnessed = record.deleted or seen.own is not None
    grace = orders.rules.settle * (1 if record.seen or record.stray else _NEVER_SEEN_GRACE)
    if not witnessed and seen.at < _last_sent(record) + grace:
        # The provider denies knowing an object this new; it may only be behind.
        if suspect is not None:
            return Decision(spend(record, suspect, orders, now))
        return _delete_again(record, orders, now, _last_sent(record) + grace)
    if not witnessed and not record.seen and orders.rules.lag and not record.stray:
        # Made, but never seen and never seen to go: keep watching for it.
        record = replace(record, unanswered=_last_sent(record))
    if suspect is None or suspect.kind is not ErrorClass.PERMANENT:
        return Decision(_gone(record, orders, now))
    warning = f"delete reported a failure, but the object is gone: {suspect.cause}"
    return Decision(_gone(record, orders, now), warnings=(warning,))


def _delete_again(record: Record, orders: Orders, now: float, *until: float) -> Decision:
    record = replace(record, budget=replace(record.budget, ran={}))
    reason = f"the provider to confirm that {record.id} is gone"
    return Decision(poll(record, orders, Verb.DELETE, reason, now, *until))


def _gone(record: Record, orders: Orders, now: float) -> Record:
    return record.moved(
        Phase.GONE,
        now,
        # An object with no marker that turns up later may well be somebody else's.
        unanswered=record.unanswered if orders.rules.marked else None,
        verified=orders.round,
        holds=(),
        uses=(),
        used=(),
        pins=(),
        budget=UNSPENT,
        due=None,
        waiting_for=None,
        error=None,
    )


def _watch_grave(record: Record, orders: Orders, seen: Seen | None, now: float) -> Decision:
    if seen is None:
        return call(record, orders, Verb.LOOK, now)
    watched = replace(record, verified=orders.round, due=None, error=None)
    return Decision(watched, strays=strays_of(record, seen))
