"""The webhook's outbox. A row's key names what it tells of, so that nothing is told twice."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from trueup.store import schema as t
from trueup.store.fitting import fit
from trueup.store.inserts import insert_new
from trueup.store.transaction import Transaction

KEPT = 7 * 86400.0
_BEGAN = "webhook since"
_CHUNK = 500
_N = t.notices.c
_NEXT = sa.select(_N.key, _N.body, _N.tries).where(_N.due <= sa.bindparam("now"))
_NEXT = _NEXT.order_by(_N.due, _N.made).limit(1)


@dataclass(frozen=True, slots=True)
class Notice:
    key: str
    body: str
    tries: int


@dataclass(frozen=True, slots=True)
class Backlog:
    """The notices that have yet to be delivered."""

    count: int = 0
    since: float | None = None
    error: str | None = None


def began(transaction: Transaction, now: float) -> float:
    """When the store first had a webhook. What failed before then is history."""
    insert_new(transaction.connection, t.meta, [{"key": _BEGAN, "value": repr(now)}])
    return float(transaction.meta(_BEGAN) or now)


def untold(transaction: Transaction, keys: Collection[str]) -> set[str]:
    left = {fit(key): key for key in keys}
    listed = list(left)
    for start in range(0, len(listed), _CHUNK):
        query = sa.select(_N.key).where(_N.key.in_(listed[start : start + _CHUNK]))
        for told in transaction.connection.scalars(query):
            del left[told]
    return set(left.values())


def add(transaction: Transaction, keys: Collection[str], body: str, now: float) -> None:
    """One notice that tells of them all. The first key's row carries it."""
    rows = [
        {"key": fit(key), "made": now, "tries": 0, "due": None, "body": None}
        | ({} if place else {"due": now, "body": body})
        for place, key in enumerate(keys)
    ]
    insert_new(transaction.connection, t.notices, rows)


def next_due(transaction: Transaction, now: float) -> Notice | None:
    row = transaction.connection.execute(_NEXT, {"now": now}).first()
    return None if row is None else Notice(*row)


def claim(transaction: Transaction, now: float, until: float) -> Notice | None:
    """It is due again at `until`, so a sender that is killed leaves nothing to unlock."""
    transaction.lock_store()
    if (found := next_due(transaction, now)) is None:
        return None
    this = sa.update(t.notices).where(_N.key == found.key)
    transaction.connection.execute(this.values(due=until, tries=found.tries + 1))
    return Notice(found.key, found.body, found.tries + 1)


def delivered(transaction: Transaction, notice: Notice) -> None:
    this = sa.update(t.notices).where(_N.key == notice.key)
    transaction.connection.execute(this.values(due=None, body=None, error=None))


def put_off(transaction: Transaction, notice: Notice, until: float, error: str) -> None:
    # A sender that was frozen past its claim must not undo what its successor did.
    ours = sa.and_(_N.key == notice.key, _N.tries == notice.tries, _N.due.is_not(None))
    transaction.connection.execute(sa.update(t.notices).where(ours).values(due=until, error=error))


def backlog(transaction: Transaction) -> Backlog:
    query = sa.select(sa.func.count(), sa.func.min(_N.made), sa.func.max(_N.error))
    return Backlog(*transaction.connection.execute(query.where(_N.due.is_not(None))).one())


def has_old(transaction: Transaction, now: float) -> bool:
    return bool(transaction.connection.scalar(sa.select(sa.exists().where(_N.made < now - KEPT))))


def drop_old(transaction: Transaction, now: float) -> int:
    """Returns how many of them were never delivered."""
    old = sa.delete(t.notices).where(_N.made < now - KEPT)
    lost = transaction.connection.execute(old.where(_N.due.is_not(None))).rowcount
    transaction.connection.execute(old)
    return lost
