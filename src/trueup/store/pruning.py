"""Finds and drops the rows that a stack no longer needs. The bounds are in docs/daemon.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from trueup.model.phases import Phase
from trueup.model.runs import Stack
from trueup.store import schema as t
from trueup.store.transaction import GONE_KEPT, Transaction

DAY = 86400.0
MOST_EVENTS = 20_000
EVENTS_KEPT = 30 * DAY
# These stay whatever their age. SQLite would also reuse the ids of the newest, if they went.
LEAST_EVENTS = 100
MOST_RUNS = 100
MOST_REVISIONS = 50
LEASES_KEPT = DAY
TOMBSTONE_KEPT = 90 * DAY

Surplus = list[tuple[sa.Table, sa.ColumnElement[bool]]]


@dataclass(frozen=True, slots=True)
class Gone:
    uid: str
    since: float
    tombstone: bool
    seq: int


def long_gone(transaction: Transaction, stack: str, now: float) -> list[Gone]:
    """The records that no worker still has to hear of."""
    table = t.incarnations.c
    kept = sa.case((table.tombstone, TOMBSTONE_KEPT), else_=GONE_KEPT)
    query = sa.select(table.uid, table.since, table.tombstone, table.seq).where(
        table.stack == stack, table.phase == Phase.GONE.value, table.since < now - kept
    )
    return [Gone(*row) for row in transaction.connection.execute(query)]


def has_surplus(transaction: Transaction, stack: Stack, now: float) -> bool:
    return any(
        transaction.connection.scalar(sa.select(sa.exists().select_from(table).where(rows)))
        for table, rows in _surplus(transaction, stack, now)
    )


def drop(transaction: Transaction, stack: Stack, gone: Sequence[Gone], now: float) -> None:
    """Under the stack's lock. It stamps nothing, since no worker has a use for these rows."""
    execute = transaction.connection.execute
    for table, rows in _surplus(transaction, stack, now):
        execute(sa.delete(table).where(rows))
    if gone:
        one = sa.delete(t.incarnations).where(t.incarnations.c.uid == sa.bindparam("gone"))
        uids = [{"gone": each.uid} for each in gone]
        execute(one, uids)
        execute(sa.delete(t.logs).where(t.logs.c.uid == sa.bindparam("gone")), uids)
        # The note that a resource was removed has no date, but one stamped before these is as old.
        old = max((each.seq for each in gone if not each.tombstone), default=0)
        wanted = t.resources.c
        removed = sa.and_(wanted.stack == stack.name, wanted.body.is_(None), wanted.seq <= old)
        execute(sa.delete(t.resources).where(removed))


def _surplus(transaction: Transaction, stack: Stack, now: float) -> Surplus:
    events, runs, revisions, leases = t.events.c, t.runs.c, t.revisions.c, t.leases.c

    def newest_beyond(count: int) -> int:
        ids = sa.select(events.id).where(events.stack == stack.name).order_by(events.id.desc())
        return transaction.connection.scalar(ids.offset(count).limit(1)) or 0

    aged = sa.and_(events.id <= newest_beyond(LEAST_EVENTS), events.at < now - EVENTS_KEPT)
    superseded = revisions.number <= stack.revision - MOST_REVISIONS
    conditions = [
        (t.events, sa.or_(events.id <= newest_beyond(MOST_EVENTS), aged)),
        (t.runs, runs.number <= (stack.run.number if stack.run else 0) - MOST_RUNS),
        (t.revisions, sa.and_(superseded, revisions.number != stack.good_revision)),
        (t.leases, leases.expires < now - LEASES_KEPT),
    ]
    return [(table, sa.and_(table.c.stack == stack.name, rows)) for table, rows in conditions]
