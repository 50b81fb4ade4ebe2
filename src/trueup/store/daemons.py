"""Which daemons run on this store, and what they ask of it as a whole."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from trueup.store import schema as t
from trueup.store.prepared import Prepared
from trueup.store.transaction import Transaction

# What bells are rung for when a daemon comes, goes or changes. It is no stack's name.
ROSTER = "/daemons"
_PREFIX = "daemon "
# One that is only late may be writing its sign at this moment.
_STALE_AFTER = 3600.0
_SEQS = Prepared(sa.select(t.stacks.c.name, t.stacks.c.seq))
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
    # Of the places that it has come across: those it works in, those where it could not tell or
    # its credentials were refused, and why it cannot work in the others.
    reaches: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    refuses: dict[str, str] = field(default_factory=dict)
    # The stacks on which its work fails, as when it lacks their key.
    failing: list[str] = field(default_factory=list)
    # What it was asked to do that one daemon should do for all.
    chores: list[str] = field(default_factory=list)

    @property
    def abilities(self) -> tuple[object, ...]:
        return self.id, self.reaches, self.doubts, self.refuses, self.failing, self.chores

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
    stored = _stored(transaction)
    for each in stored:
        if has_died(each.process) or each.expires < now - _STALE_AFTER:
            withdraw(transaction, each.id)
    if presence.abilities not in (each.abilities for each in stored if now < each.expires):
        transaction.changed.add(ROSTER)
    transaction.set_meta(_PREFIX + presence.id, json.dumps(asdict(presence)))


def withdraw(transaction: Transaction, id: str) -> None:
    transaction.connection.execute(sa.delete(t.meta).where(t.meta.c.key == _PREFIX + id))
    transaction.changed.add(ROSTER)


def withdraw_all(transaction: Transaction) -> None:
    transaction.connection.execute(sa.delete(t.meta).where(t.meta.c.key.startswith(_PREFIX)))


def seqs(transaction: Transaction) -> dict[str, int]:
    """`Transaction.seq` of every stack."""
    return {row[0]: row[1] for row in _SEQS.rows(transaction.connection)}


def _stored(transaction: Transaction) -> list[Presence]:
    found = (Presence(**json.loads(text)) for text in transaction.connection.scalars(_PRESENCES))
    return sorted(found, key=lambda each: (each.started, each.id))
