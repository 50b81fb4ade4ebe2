"""A controller that works inside a worker's transactions, and so never races with it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from trueup.engine.census import Tally
    from trueup.engine.moves import Moves
    from trueup.engine.orders import Brake
    from trueup.model.records import Record
    from trueup.store import Transaction


class Steward(Protocol):
    """It alone says what its stack wants, so the engine makes nothing there anew."""

    # An operator waits for it, so it works even while daemons are to leave the stack alone.
    commanded: bool

    def has_news(self, transaction: Transaction) -> bool: ...

    def next_due(self) -> float: ...

    def forget(self) -> None:
        """Drop all that it remembers of the store."""

    def begin(self, transaction: Transaction) -> None: ...

    def tend(self, moves: Moves) -> None:
        """Called whenever the engine has nothing more to say, until neither has."""

    def end(self, now: float) -> None: ...

    def brake(self, record: Record, tally: Tally, now: float) -> Brake | None:
        """Why an ill record is not to be given up on."""
