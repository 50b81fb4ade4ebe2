"""Waiting, backing off and giving up: what follows from each class of error."""

from __future__ import annotations

import math
import zlib

from trueup.engine.orders import Orders
from trueup.model.copying import replace
from trueup.model.durations import format_duration
from trueup.model.errors import ErrorClass
from trueup.model.phases import Phase
from trueup.model.records import UNSPENT, Budget, Failure, Fault, Record, Verb
from trueup.model.waits import HELD

# The first and the longest back-off, and what the record is said to wait for.
_BACK_OFF = {
    ErrorClass.TRANSIENT: (0.25, 30.0, "another try"),
    # The dispatcher slows the whole provider, so each record need not also wait long.
    ErrorClass.THROTTLED: (0.1, 2.0, "the provider's rate limit"),
    ErrorClass.CAPACITY: (2.0, 120.0, "capacity or quota"),
    ErrorClass.CONFLICT: (0.25, 15.0, "a conflict to clear"),
    ErrorClass.GONE: (0.25, 5.0, "a new object to become visible"),
    ErrorClass.PERMANENT: (0.5, 30.0, "another try"),
    ErrorClass.CREDENTIALS: (1.0, 30.0, "valid credentials"),
}
_LONGEST_POLL = 4.0
_LONGEST_BLIND = 16.0
_WHY_BLIND = {
    ErrorClass.CREDENTIALS: "the provider refuses the credentials",
    ErrorClass.THROTTLED: "the provider's rate limit is reached",
    ErrorClass.PERMANENT: "its check cannot tell how it stands",
}


def renew(record: Record, round: int, now: float) -> Record:
    """A fresh budget for a new round. A failed record resumes where it stopped."""
    phase, later = record.phase, round > record.round
    if phase is Phase.FAILED and (record.dying or not record.broken):
        phase = _resumed_phase(record)
    # Or one that never gets well after a change would fail every apply, and never be healed.
    ailing = record.was_ready and record.failure and record.illness and record.proving
    return record.moved(
        phase,
        now,
        round=round,
        budget=Budget(deadline=now + record.timeout) if record.intent else UNSPENT,
        due=None,
        waiting_for=None,
        failure=None,
        setback=None,
        drift=None if later else record.drift,
        relapses=int(bool(ailing)) if later else record.relapses,
        # Whether it has to make way is for this round's wishes to say.
        evicted=record.evicted and (record.dying or record.broken is not None),
    )


def _resumed_phase(record: Record) -> Phase:
    if record.dying:
        return Phase.DELETING
    if record.id is None:
        return Phase.PENDING if record.sent_at is None else Phase.CREATING
    return Phase.UPDATING if record.was_ready else Phase.CONFIGURING


def fail(record: Record, step: str, cause: str, now: float) -> Record:
    failure = Failure(record.name, step, cause)
    return record.moved(Phase.FAILED, now, failure=failure, due=None, waiting_for=None)


def _give_up(record: Record, fault: Fault, now: float, afterword: str = "") -> Record:
    record = fail(record, fault.step, fault.cause + afterword, now)
    if (origin := fault.origin) is None:
        return record
    cause = fault.cause + afterword
    failure = Failure(record.name, origin.step, cause, origin.node, origin.orchestration)
    return replace(record, failure=failure)


def overdue(record: Record, now: float) -> bool:
    return record.budget.deadline is not None and now >= record.budget.deadline


def wait(record: Record, reason: str | None, due: float | None, now: float) -> Record:
    if (reason, due) == (record.waiting_for, record.due):
        return record
    since = record.since if reason == record.waiting_for else now
    return replace(record, waiting_for=reason, due=due, since=since)


def poll(
    record: Record,
    orders: Orders,
    step: str,
    reason: str,
    now: float,
    until: float = math.inf,
    *,
    detail: str | None = None,
) -> Record:
    """Look again soon, or fail at the deadline. A wait that ends by itself says `until` when."""
    if until == math.inf:
        if overdue(record, now):
            cause = f"timed out after {format_duration(record.timeout)} waiting for {reason}"
            return _time_out(record, orders, step, f"{cause}: {detail}" if detail else cause, now)
        until = record.budget.deadline or math.inf
    waited = now - record.since if reason == record.waiting_for else 0.0
    period = min(max(waited / 5, orders.rules.lag / 240, 0.03), _LONGEST_POLL)
    return wait(record, reason, min(_on_the_grid(period, now), until), now)


def _on_the_grid(period: float, now: float) -> float:
    # Periods are powers of two on one grid, so that records which wait for the same kind of thing
    # fall due together and share a request.
    period = 2.0 ** math.ceil(math.log2(period))
    return (now // period + 1) * period


def _time_out(record: Record, orders: Orders, step: str, cause: str, now: float) -> Record:
    if record.member is None or record.was_ready or record.retired or record.id is None:
        return fail(record, step, cause, now)
    # One member is as good as another, so one that does not come up is made anew.
    fault = Fault(step, ErrorClass.PERMANENT, cause, now, orders.round)
    return spend(replace(record, broken=cause), fault, orders, now)


def unseen(record: Record, fault: Fault, now: float) -> Record:
    """A daemon cannot tell how a ready one stands. That is no fault of its own, however long."""
    budget = Budget(backoffs=record.budget.backoffs + 1)
    due = _on_the_grid(min(2.0 ** min(budget.backoffs - 1, 16), _LONGEST_BLIND), now)
    reason = HELD + _WHY_BLIND.get(fault.kind, "the provider cannot be reached")
    return wait(replace(record, error=fault, budget=budget), reason, due, now)


def spend(record: Record, fault: Fault, orders: Orders, now: float) -> Record:
    """Charge a fault to the budget: back off, or fail."""
    budget = replace(
        record.budget,
        suspect=None,
        backoffs=record.budget.backoffs + 1,
        first_fault=record.budget.first_fault or now,
        ran={step: at for step, at in record.budget.ran.items() if step != fault.step},
    )
    record = replace(record, error=fault, budget=budget)
    kind = _effective_class(record, fault, orders, now)
    if kind is ErrorClass.CREDENTIALS and not orders.daemon:
        return _give_up(record, fault, now)
    if kind is ErrorClass.PERMANENT:
        # A rerun is a fresh try, so what an interrupted run began does not use up this one's.
        inherited = fault.round < orders.round
        if not inherited and budget.tries >= record.retries:
            return _give_up(record, fault, now)
        budget = replace(budget, tries=budget.tries + (not inherited), deadline=None)
        record = replace(record, budget=budget)
        if inherited:
            return wait(record, "another try", now, now)
    elif overdue(record, now):
        return _give_up(record, fault, now, f" (gave up after {format_duration(record.timeout)})")
    first, longest, reason = _BACK_OFF[kind]
    delay = min(first * 2 ** min(budget.backoffs - 1, 16), longest) * _jitter(record)
    return wait(record, reason, min(now + delay, budget.deadline or math.inf), now)


def _effective_class(record: Record, fault: Fault, orders: Orders, now: float) -> ErrorClass:
    rules = orders.rules
    if fault.kind is ErrorClass.GONE:
        # "Not found" may be a stale read only while something involved is new.
        newest = max(orders.youngest or -math.inf, (record.id and record.sent_at) or -math.inf)
        return fault.kind if now < newest + rules.lag else ErrorClass.PERMANENT
    if fault.kind is ErrorClass.PERMANENT and fault.step == Verb.CREATE and record.doubted:
        # "That name is taken" may be our own latecomer, not yet visible.
        young = now < (record.budget.first_fault or now) + rules.settle
        return ErrorClass.GONE if young else fault.kind
    return fault.kind


def _jitter(record: Record) -> float:
    # Drawn from the record, which keeps deciding pure and every run replayable.
    return 0.5 + zlib.crc32(f"{record.uid}{record.attempt}".encode()) / 2**33
