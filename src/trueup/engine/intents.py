"""Puts the intent to make a call on a record."""

from __future__ import annotations

from trueup.engine.orders import Decision, Orders
from trueup.model.copying import replace
from trueup.model.driver import Found
from trueup.model.records import Intent, Record, Verb


def call(
    record: Record,
    orders: Orders,
    verb: Verb,
    now: float,
    step: str | None = None,
    key: str = "",
    found: Found | None = None,
    *,
    first_delete: bool = False,
) -> Decision:
    # Attempts follow the clock, so they keep rising even in a store restored from a backup.
    attempt = max(record.attempt + 1, int(now * 1000))
    intent = Intent(
        verb, step or verb.value, key, attempt, now, orders.round, record.edition, first_delete
    )
    # A look is part of whatever wait it belongs to, and so is the probe that follows it.
    again = record.due is not None and verb in (Verb.LOOK, Verb.DELETE)
    probing = verb is Verb.PROBE and bool(record.illness or record.steady_since)
    waiting = record.waiting_for if again or probing else None
    since = record.since if waiting or verb.reads else now
    record = replace(
        record, intent=intent, attempt=attempt, due=None, waiting_for=waiting, since=since
    )
    return Decision(record, intent, found)
