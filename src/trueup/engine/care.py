"""The moves that a record's `Care` adds: proving itself, falling ill, repair and drain. Pure."""

from __future__ import annotations

import math

from trueup.engine.budget import fail, overdue, poll, wait
from trueup.engine.intents import call
from trueup.engine.orders import Decision, Hold, Orders
from trueup.model.care import Health, Illness
from trueup.model.copying import replace
from trueup.model.durations import format_duration
from trueup.model.errors import ErrorClass
from trueup.model.phases import Phase
from trueup.model.records import Budget, Fault, Record, Verb
from trueup.model.waits import HELD

REPAIR, DRAIN, TRIAL = "repair", "drain", "trial delete"
_TO_PASS = "its health check to pass"
# Somebody is waiting for a run, so it checks more often than `every`.
_EVERY_IN_A_RUN = 2.0
# What a look and a queue may add to the time between two checks.
_SLACK = 30.0
_LONGEST_BETWEEN_TRIALS = 3600.0


def steadying(record: Record, now: float) -> Record | None:
    """It is in order. Returns the record if `min_ready` has yet to go by."""
    care = record.care
    since = now if record.steady_since is None else record.steady_since
    if not record.proving or now >= since + care.min_ready:
        return None
    due = min(since + care.min_ready, now + care.health.every if care.health else math.inf)
    reason = f"it to stay in order for {format_duration(care.min_ready)}"
    return wait(replace(record, steady_since=since, illness=None), reason, due, now)


def after_failed_probe(record: Record, orders: Orders, cause: str, now: float) -> Decision:
    health, known = record.care.health, record.illness
    assert health is not None
    illness = Illness(cause=cause, since=now, last=now)
    if known is not None:
        illness = replace(illness, repaired=known.repaired, trials=known.trials)
    # After a gap, such as a stopped daemon, nobody knows that it was ill all along.
    unbroken = known is not None and now - known.last <= 2 * health.every + health.timeout + _SLACK
    if known is not None and unbroken:
        illness = replace(illness, since=known.since)
    record = replace(record, illness=illness, steady_since=None)
    if record.proving:
        # Changed in place, and no better for a second try: from here on it is simply ill.
        if record.member and record.was_ready and record.relapses and overdue(record, now):
            return _treat(record, orders, health, illness, now)
        return Decision(poll(record, orders, Verb.PROBE, _TO_PASS, now, detail=cause))
    record = replace(record, budget=Budget(), error=None)
    brake = orders.brake
    if brake is not None and brake.hold is Hold.ALL and orders.upkeep:
        # Its clock stands at nought, so that it has a whole grace once the others recover.
        record = replace(record, illness=replace(illness, since=now))
        return Decision(wait(record, HELD + brake.reason, now + health.every, now))
    over = illness.since + health.grace
    # One failure is never enough, however short the grace.
    if not unbroken or now < over:
        every = health.every if orders.upkeep else min(health.every, _EVERY_IN_A_RUN)
        due = min(now + every, over if over > now else now + _EVERY_IN_A_RUN)
        return Decision(wait(record, _TO_PASS, due, now))
    return _treat(record, orders, health, illness, now)


def _treat(
    record: Record, orders: Orders, health: Health, illness: Illness, now: float
) -> Decision:
    brake = orders.brake
    if brake is not None and brake.hold is Hold.BRIEFLY:
        return Decision(wait(record, _TO_PASS, now + min(health.every, _EVERY_IN_A_RUN), now))
    if health.repair and not illness.repaired and (brake is None or brake.hold is not Hold.ALL):
        budget = Budget(deadline=now + record.timeout)
        return call(replace(record, budget=budget), orders, Verb.HOOK, now, REPAIR)
    if brake is None:
        cause = f"its health check fails: {illness.cause}"
        record = record.moved(Phase.FAILED, now, broken=cause, healing=True)
        return Decision(replace(record, due=None, waiting_for=None))
    pause = min(health.every * (2 ** min(illness.trials, 16) - 1), _LONGEST_BETWEEN_TRIALS)
    if brake.hold is Hold.TRIAL and now >= illness.since + health.grace + pause:
        # It follows a failed check at once, and is not remembered as wanted: so credentials that
        # are renewed later do not cost a sound machine.
        budget = Budget(deadline=now + record.timeout)
        return call(replace(record, budget=budget), orders, Verb.DELETE, now, TRIAL)
    if orders.upkeep:
        return Decision(wait(record, HELD + brake.reason, now + health.every, now))
    return Decision(fail(record, Verb.PROBE, f"{illness.cause} ({brake.reason})", now))


def after_trial(record: Record, fault: Fault | None, now: float) -> Record:
    illness = record.illness
    if fault is None or fault.kind is ErrorClass.GONE:
        cause = f"its health check fails: {illness.cause}" if illness else "it was deleted"
        return record.moved(Phase.FAILED, now, broken=cause, waiting_for=None)
    illness = illness and replace(illness, since=now, last=now, trials=illness.trials + 1)
    return replace(record, illness=illness, error=fault, budget=Budget())


def draining(record: Record, orders: Orders, now: float) -> Decision | None:
    """None once it may be deleted. What never served, or is not there, has nothing to drain."""
    drain = record.care.drain
    if (
        drain is None
        or record.drained
        or record.vanished
        or not (record.was_ready and orders.drains)
    ):
        return None
    if record.drain_until is None:
        if record.dying:
            return None
        # From here on it cannot be taken back, since nothing undoes a drain.
        record = record.moved(Phase.DELETING, now, dying=True, drain_until=now + drain.timeout)
    elif now >= record.drain_until:
        warning = f"drain did not succeed in {format_duration(drain.timeout)}; deleting it anyway"
        return Decision(after_drain(record), warnings=(warning,))
    return call(record, orders, Verb.HOOK, now, DRAIN)


def after_drain(record: Record) -> Record:
    """The delete gets a whole timeout of its own."""
    return replace(record, drained=True, budget=Budget(), due=None, waiting_for=None)
