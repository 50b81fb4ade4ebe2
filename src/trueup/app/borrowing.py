"""The Python client of pools."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from trueup.app import tickets
from trueup.app.settings import Settings, surroundings
from trueup.app.waiting import Waiter, ending, text_of
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import StoreError, TrueupError
from trueup.model.pools import Ticket, TicketState

# Two renewals in a row may fail or be late.
_RENEWALS_PER_TTL = 4


@dataclass(frozen=True, slots=True)
class Loan:
    """A borrowed machine."""

    ticket: int
    name: str
    # STACK/POOL.SLOT
    address: str
    # What its `create` script printed, or else its attributes as JSON.
    data: str
    attributes: Mapping[str, Any]
    _look: Callable[[], Ticket] = field(repr=False, compare=False)

    def check(self) -> None:
        """Raises TrueupError, with the cause, if the machine is no longer this borrower's."""
        if cause := ending(self._look()):
            raise TrueupError(cause)


@contextmanager
def borrow(
    tags: str | Collection[str],
    *,
    sandbox: str | None = None,
    timeout: float | None = None,
    ttl: float | None = 300.0,
    key: str | None = None,
    state: str | os.PathLike[str] | None = None,
) -> Iterator[Loan]:
    """Wait for a machine with all the tags, and give it back however the block ends.

    The ticket is renewed meanwhile, so `ttl` is how long a killed program keeps its machine.
    Raises TimeoutError, with what it waited for, if none is lent within `timeout` seconds.
    """
    wanted = [tags] if isinstance(tags, str) else list(tags)
    with surroundings(Settings(state)) as around:
        taken = tickets.take(around, wanted, sandbox, ttl=ttl, key=key)
        try:
            with _renewing(around, taken):
                yield _loan(around, taken.id, timeout)
        finally:
            tickets.close(around, taken.id)


def _loan(around: Surroundings, id: int, timeout: float | None) -> Loan:
    with closing(Waiter(around)) as waiter:
        ticket = waiter.wait(id, timeout)
    if ticket.state is TicketState.WAITING:
        reasons = "; ".join(tickets.why_waiting(around, ticket))
        raise TimeoutError(f"no machine was lent to ticket {id}: {reasons}")
    if cause := ending(ticket):
        raise TrueupError(cause)
    name, address, data = ticket.machine_name or "", ticket.address or "", text_of(ticket) or ""
    return Loan(id, name, address, data, ticket.attributes, lambda: tickets.check(around, id))


@contextmanager
def _renewing(around: Surroundings, ticket: Ticket) -> Iterator[None]:
    if ticket.ttl is None or ticket.expires is None:
        yield
        return
    over, period = threading.Event(), min(ticket.ttl / _RENEWALS_PER_TTL, threading.TIMEOUT_MAX)
    # One that was found by its key may be about to expire.
    first = min(period, (ticket.expires - around.clock()) - (ticket.ttl - period))

    def renew() -> None:
        pause = first
        while not over.wait(pause):
            pause = period
            with suppress(StoreError):
                tickets.renew(around, ticket.id)

    thread = threading.Thread(target=renew, name="trueup ticket", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
