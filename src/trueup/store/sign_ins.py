"""Who is signed in to the dashboard. Like keys, tokens are stored only as digests."""

from __future__ import annotations

import sqlalchemy as sa

from trueup.store import schema as t
from trueup.store.transaction import Transaction

_S = t.sign_ins.c
_KEY = sa.select(_S.key).where(
    _S.digest == sa.bindparam("digest"), _S.expires > sa.bindparam("now")
)
# For each key. One that signs in again and again must not fill the store.
_MOST = 100


def key_of(transaction: Transaction, digest: str, now: float) -> str | None:
    """The digest of the key that it was made with."""
    key: str | None = transaction.connection.scalar(_KEY, {"digest": digest, "now": now})
    return key


def add(transaction: Transaction, digest: str, key: str, now: float, expires: float) -> None:
    surplus = (
        sa.select(_S.digest).where(_S.key == key).order_by(_S.expires.desc()).offset(_MOST - 1)
    )
    execute = transaction.connection.execute
    execute(sa.delete(t.sign_ins).where(sa.or_(_S.expires <= now, _S.digest.in_(surplus))))
    execute(sa.insert(t.sign_ins), {"digest": digest, "key": key, "expires": expires})


def drop(transaction: Transaction, digest: str) -> None:
    transaction.connection.execute(sa.delete(t.sign_ins).where(_S.digest == digest))
