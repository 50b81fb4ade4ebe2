"""Finds and drops the rows that are no longer needed. The bounds are in docs/daemon.md.

`keep` is the operator's own bound, which shortens all but those that safety rests on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from trueup.model.durations import SHORTEST_KEEP
from trueup.model.phases import Phase
from trueup.model.pools import annex_of
from trueup.model.runs import Stack
from trueup.model.services import services_of
from trueup.store import schema as t
from trueup.store.transaction import GONE_KEPT, Transaction

DAY = 86400.0
MOST_EVENTS = 20_000
EVENTS_KEPT = 30 * DAY
# These stay whatever their age. SQLite would also reuse the ids of the newest, if they went.
LEAST_EVENTS = 100
MOST_RUNS = 100
MOST_REVISIONS = 50
# Each command leaves one, and workers read all of their stack's.
LEASES_KEPT = 3600.0
TOMBSTONE_KEPT = 90 * DAY
REPLIES_KEPT = DAY
# Longer than a command goes on repeating a request.
LEAST_REPLIES_KEPT = 120.0
# Who last read the store before this time may have missed rows that were dropped early.
_HORIZON = "pruned until"

Surplus = list[tuple[sa.Table, sa.ColumnElement[bool]]]


@dataclass(frozen=True, slots=True)
class Gone:
    uid: str
    since: float
    tombstone: bool
    seq: int


def may_have_missed(transaction: Transaction, last_read: float, now: float) -> bool:
    """Whether rows that changed since then may be gone, so that all must be read again."""
    if now - last_read <= SHORTEST_KEEP / 2:
        return False
    return now - last_read > GONE_KEPT / 2 or last_read < float(transaction.meta(_HORIZON) or 0)


def note_horizon(transaction: Transaction, now: float, keep: float) -> None:
    """In every transaction that drops what has gone. Half the time is slack, for slow writers."""
    if keep < GONE_KEPT:
        transaction.lock_store()
        horizon = max(now - keep / 2, float(transaction.meta(_HORIZON) or 0))
        transaction.set_meta(_HORIZON, repr(horizon))


def long_gone(transaction: Transaction, stack: str, now: float, keep: float) -> list[Gone]:
    """The records that no worker still has to hear of."""
    table = t.incarnations.c
    gone = sa.select(table.uid, table.since, table.notable, table.seq).where(
        table.stack == stack, table.phase == Phase.GONE.value
    )
    query = sa.union_all(
        gone.where(table.notable == sa.false(), table.since < now - min(GONE_KEPT, keep)),
        gone.where(table.notable == sa.true(), table.since < now - TOMBSTONE_KEPT),
    )
    return [Gone(*row) for row in transaction.connection.execute(query)]


def is_spent(transaction: Transaction, stack: Stack, now: float, keep: float) -> bool:
    """It was destroyed long ago, and no record is left of it or of its annexes."""
    run = stack.run
    if run is None or run.kind != "destroy" or run.ended is None:
        return False
    if run.ended >= now - min(EVENTS_KEPT, keep):
        return False
    recorded = sa.exists().where(t.incarnations.c.stack.in_(_family(stack)))
    return not transaction.connection.scalar(sa.select(recorded))


def has_surplus(transaction: Transaction, stack: Stack, now: float, keep: float) -> bool:
    return any(
        transaction.connection.scalar(sa.select(sa.exists().select_from(table).where(rows)))
        for table, rows in _surplus(transaction, stack, now, keep)
    )


def drop(
    transaction: Transaction, stack: Stack, gone: Sequence[Gone], now: float, keep: float
) -> None:
    """Under the stack's lock. It stamps nothing, since no worker has a use for these rows."""
    execute = transaction.connection.execute
    note_horizon(transaction, now, keep)
    if gone:
        _drop_by_uid(transaction, [t.incarnations, t.logs], [each.uid for each in gone])
        # The note that something was removed has no date, but one stamped before these is as old.
        old = max((each.seq for each in gone if not each.tombstone), default=0)
        for table in t.resources, t.services:
            removed = sa.and_(table.c.body.is_(None), table.c.seq <= old)
            execute(sa.delete(table).where(table.c.stack == stack.name, removed))
    for table, rows in _surplus(transaction, stack, now, keep):
        execute(sa.delete(table).where(rows))


def drop_endings(transaction: Transaction, uids: Sequence[str]) -> None:
    _drop_by_uid(transaction, [t.endings], uids)


def _drop_by_uid(transaction: Transaction, tables: Sequence[sa.Table], uids: Sequence[str]) -> None:
    for table in tables if uids else ():
        one = sa.delete(table).where(table.c.uid == sa.bindparam("gone"))
        transaction.connection.execute(one, [{"gone": uid} for uid in uids])


def _family(stack: Stack) -> list[str]:
    return [stack.name, annex_of(stack.name), services_of(stack.name)]


def _surplus(transaction: Transaction, stack: Stack, now: float, keep: float) -> Surplus:
    events, runs, revisions, leases = t.events.c, t.runs.c, t.revisions.c, t.leases.c

    def newest_beyond(count: int, name: str = stack.name) -> int:
        ids = sa.select(events.id).where(events.stack == name).order_by(events.id.desc())
        return transaction.connection.scalar(ids.offset(count).limit(1)) or 0

    spent = is_spent(transaction, stack, now, keep)
    most_runs, most_revisions = (1, 1) if spent else (MOST_RUNS, MOST_REVISIONS)
    # One bound on the id, so that an apply reads only the events that it drops.
    young = sa.and_(events.stack == stack.name, events.at >= now - min(EVENTS_KEPT, keep))
    first = transaction.connection.scalar(
        sa.select(events.id).where(young).order_by(events.id).limit(1)
    )
    aged = newest_beyond(LEAST_EVENTS)
    last_dropped = max(newest_beyond(MOST_EVENTS), min(aged, first - 1) if first else aged)
    superseded = revisions.number <= stack.revision - most_revisions
    conditions = [
        (t.events, events.id <= last_dropped),
        (t.runs, runs.number <= (stack.run.number if stack.run else 0) - most_runs),
        (t.revisions, sa.and_(superseded, revisions.number != stack.good_revision)),
        (t.leases, leases.expires < now - min(LEASES_KEPT, keep)),
    ]
    found = [(table, sa.and_(table.c.stack == stack.name, rows)) for table, rows in conditions]
    if spent:
        # Its own row stays, so that destroying it again is no error.
        family = _family(stack)
        told = (sa.and_(events.stack == n, events.id <= newest_beyond(1, n)) for n in family)
        found += [(t.events, each) for each in told]
        found += [(each, each.c.stack.in_(family)) for each in (t.pools, t.samples)]
        found += [(t.runs, runs.stack.in_(family[1:]))]
        found += [(t.leases, sa.and_(leases.stack.in_(family), leases.expires < now))]
        for table in t.resources, t.services:
            found += [(table, sa.and_(table.c.stack.in_(family), table.c.body.is_(None)))]
    return found
