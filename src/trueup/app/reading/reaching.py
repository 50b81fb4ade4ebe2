"""Finds the records that none of the running daemons can work on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from trueup.engine.leases import is_live
from trueup.engine.reach import Place, places_of
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.model.masking import mask_text
from trueup.model.pools import owner_of
from trueup.model.records import Record, Verb
from trueup.store import Transaction, daemons

WAITS = "a worker that can reach it"
_MOST_NAMED = 2


def unreachable(
    around: Surroundings, transaction: Transaction, stack: str, records: Iterable[Record]
) -> dict[str, str]:
    """Why, by uid. Empty if no daemon runs, which is told of apart, or if a command does."""
    if not (present := limited_daemons(around, transaction, stack)):
        return {}
    found: dict[str, str] = {}
    reasons: dict[tuple[Place, ...], str | None] = {}
    for record in (each for each in records if each.live):
        try:
            places = places_of(record, around.catalog.driver(record.type), _next_verb(record))
        except InputError:
            continue
        if places not in reasons:
            reasons[places] = _reason(present, stack, places)
        if reason := reasons[places]:
            found[record.uid] = mask_text(reason, record.secrets)
    return found


def limited_daemons(
    around: Surroundings, transaction: Transaction, stack: str
) -> list[daemons.Presence]:
    """Those that cover the stack, if none of them reaches everything and no command works on it."""
    now = around.clock()
    present = daemons.running(transaction, around.has_died, now)
    present = [each for each in present if each.covers(owner_of(stack))]
    if not present or not all(each.refuses or stack in each.failing for each in present):
        return []
    leases = transaction.leases(stack)
    return [] if any(e.foreground and is_live(e, around.has_died, now) for e in leases) else present


def live_records(transaction: Transaction, stack: str) -> Iterator[Record]:
    """For `unreachable`, which seldom needs them: they are read only if it does."""
    yield from transaction.records(stack)


def _next_verb(record: Record) -> Verb:
    if record.intent is not None:
        return record.intent.verb
    draining = record.retired and record.care.drain and record.was_ready and not record.drained
    return Verb.HOOK if record.errand or (draining and not record.dying) else Verb.LOOK


def _reason(present: Sequence[daemons.Presence], stack: str, places: Sequence[Place]) -> str | None:
    refusals = []
    for each in present:
        why = next((each.refuses[p.name] for p in places if p.name in each.refuses), None)
        why = why or ("it fails on this stack; see its log" if stack in each.failing else None)
        if why is None:
            return None
        refusals.append(f"pid {each.pid} on {each.host} cannot: {why}")
    more = len(refusals) - _MOST_NAMED
    return "; ".join(refusals[:_MOST_NAMED]) + (f"; nor can {more} more" if more > 0 else "")
