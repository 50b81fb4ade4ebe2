"""What workers tell each other of providers that throttle them or refuse their credentials."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from trueup.store import schema as t
from trueup.store.prepared import Prepared
from trueup.store.transaction import Transaction

_CURRENT = Prepared(sa.select(t.paces).where(t.paces.c.expires > sa.bindparam("now")))


class Notice(NamedTuple):
    worker: str
    # The provider's name, a space, and the scope as JSON.
    place: str
    # The seconds between requests that the provider allows, and when it last throttled one.
    gap: float
    slowed: float
    # Since when it has refused the credentials; 0 if it does not.
    refused: float
    expires: float


def current(transaction: Transaction, now: float) -> list[Notice]:
    """One for each worker and each provider that holds it back."""
    return [Notice(*row) for row in _CURRENT.rows(transaction.connection, now=now)]


def post(transaction: Transaction, notices: Iterable[Notice]) -> None:
    transaction.upsert(t.paces, [each._asdict() for each in notices])


def prune(transaction: Transaction, now: float) -> None:
    transaction.connection.execute(sa.delete(t.paces).where(t.paces.c.expires < now))
