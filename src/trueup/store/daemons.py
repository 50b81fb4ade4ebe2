"""Which daemons run on this store, and what they ask of it as a whole."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from trueup.store import schema as t
from trueup.store.transaction import Transaction

_PREFIX = "daemon "
_SEQS = sa.select(t.stacks.c.name, t.stacks.c.seq)
_PRESENCES = sa.select(t.meta.c.value).where(t.meta.c.key.startswith(_PREFIX))


@dataclass(frozen=True, slots=True)
class Presence:
    """A daemon's sign of life. It only informs: leases are what keep workers apart."""

    id: str
    # As in a lease.
    process: str
    host: str
    pid: int
    started: float
    expires: float
    # The stacks that it is limited to; none for all.
    stacks: list[str]

    def covers(self, stack: str) -> bool:
        return not self.stacks or stack in self.stacks


def running(
    transaction: Transaction, has_died: Callable[[str], bool], now: float
) -> list[Presence]:
    return [p for p in _stored(transaction) if now < p.expires and not has_died(p.process)]


def announce(
    transaction: Transaction, presence: Presence, has_died: Callable[[str], bool], now: float
) -> None:
    """It also clears the signs that killed daemons have left."""
    live = {each.id for each in running(transaction, has_died, now)}
    for each in _stored(transaction):
        if each.id not in live:
            withdraw(transaction, each.id)
    transaction.set_meta(_PREFIX + presence.id, json.dumps(asdict(presence)))


def withdraw(transaction: Transaction, id: str) -> None:
    transaction.connection.execute(sa.delete(t.meta).where(t.meta.c.key == _PREFIX + id))


def withdraw_all(transaction: Transaction) -> None:
    transaction.connection.execute(sa.delete(t.meta).where(t.meta.c.key.startswith(_PREFIX)))


def seqs(transaction: Transaction) -> dict[str, int]:
    """`Transaction.seq` of every stack."""
    return {row.name: row.seq for row in transaction.connection.execute(_SEQS)}


def _stored(transaction: Transaction) -> list[Presence]:
    found = (Presence(**json.loads(text)) for text in transaction.connection.scalars(_PRESENCES))
    return sorted(found, key=lambda each: (each.started, each.id))
