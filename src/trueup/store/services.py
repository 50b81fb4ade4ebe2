"""The rows of services. Each belongs to an annex, and is written under that one's lock."""

from __future__ import annotations

from typing import TypeVar

import sqlalchemy as sa

from trueup.model.phases import Phase
from trueup.store import schema as t
from trueup.store.transaction import Transaction

T = TypeVar("T")

_ONE = sa.select(t.services.c.body).where(t.services.c.uid == sa.bindparam("uid"))
_CHANGED = (
    sa.select(t.services.c.uid, t.services.c.body)
    .where(t.services.c.stack == sa.bindparam("annex"), t.services.c.seq > sa.bindparam("since"))
    .order_by(t.services.c.uid)
)
_DISOWNED = sa.select(t.services.c.uid).where(
    t.services.c.stack == sa.bindparam("annex"),
    t.services.c.body.is_not(None),
    ~sa.exists().where(
        t.incarnations.c.uid == t.services.c.uid, t.incarnations.c.phase != Phase.GONE.value
    ),
)


def read(transaction: Transaction, kind: type[T], uid: str) -> T | None:
    body = transaction.connection.scalar(_ONE, {"uid": uid})
    return None if body is None else transaction.codec.decode(kind, body)


def changed(
    transaction: Transaction, kind: type[T], annex: str, since: int = 0
) -> dict[str, T | None]:
    """By uid, what changed after transaction `since`. None stands for one that is gone."""
    rows = transaction.connection.execute(_CHANGED, {"annex": annex, "since": since})
    return {uid: transaction.codec.decode(kind, body) if body else None for uid, body in rows}


def disowned(transaction: Transaction, annex: str) -> list[str]:
    """The uids of those whose own record is gone."""
    return list(transaction.connection.scalars(_DISOWNED, {"annex": annex}))


def save(transaction: Transaction, annex: str, uid: str, value: object, *, secret: bool) -> None:
    body = None if value is None else transaction.encode(value, secret=secret)
    row = {"uid": uid, "stack": annex, "seq": transaction.stamp(annex), "body": body}
    transaction.upsert(t.services, [row])
