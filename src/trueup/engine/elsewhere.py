"""What a stack's worker must know of the store beyond its own stack."""

from __future__ import annotations

from trueup.engine.orders import Occupancy
from trueup.model.pools import POOL_TYPE
from trueup.model.records import Record
from trueup.store import Transaction
from trueup.store.ledger import Ledger


class Elsewhere:
    def __init__(self, transaction: Transaction, stack: str) -> None:
        self._transaction = transaction
        self._stack = stack

    def holder(self, key: str) -> str | None:
        return self._transaction.holder_elsewhere(self._stack, key)

    def occupancy(self, record: Record, round: int) -> Occupancy | None:
        """A pool's record is what its machines are deleted by, so it outlasts them."""
        if record.type != POOL_TYPE:
            return None
        count, machine = Ledger(self._transaction).machines_left(record.uid)
        if machine is None:
            return None
        if machine.stuck_in == round:
            others = f" (and {count - 1} more)" if count > 1 else ""
            return Occupancy(f"{machine.head}{others}: {machine.trouble}", stuck=True)
        lent = f"; {machine.head} is lent to ticket {machine.ticket}" if machine.ticket else ""
        return Occupancy(f"its {count} machine(s) to go{lent}", stuck=False)
