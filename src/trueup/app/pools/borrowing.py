"""The Python client of pools."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from trueup.app.backend import Backend, open_backend
from trueup.app.pools.ticket_status import TicketStatus
from trueup.app.pools.waiting import await_machine
from trueup.app.settings import Settings
from trueup.model.errors import StoreError, TrueupError
from trueup.model.pools import TicketState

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
    _look: Callable[[], TicketStatus] = field(repr=False, compare=False)

    def check(self) -> None:
        """Raises TrueupError, with the cause, if the machine is no longer this borrower's."""
        if cause := self._look().ending:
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
    with open_backend(Settings(state)) as backend:
        taken = backend.take_ticket(wanted, sandbox, ttl, key)
        try:
            with _renewing(backend, taken):
                yield _loan(backend, taken.id, timeout)
        finally:
            backend.close_ticket(taken.id)


def _loan(backend: Backend, id: int, timeout: float | None) -> Loan:
    ticket = await_machine(backend, id, timeout)
    if ticket.state is TicketState.WAITING:
        raise TimeoutError(f"no machine was lent to ticket {id}: {'; '.join(ticket.waiting_for)}")
    if ticket.ending:
        raise TrueupError(ticket.ending)
    name, address, data = ticket.machine or "", ticket.address or "", ticket.data or ""
    return Loan(id, name, address, data, ticket.attributes, lambda: backend.ticket(id))


@contextmanager
def _renewing(backend: Backend, ticket: TicketStatus) -> Iterator[None]:
    if ticket.ttl is None:
        yield
        return
    over, period = threading.Event(), min(ticket.ttl / _RENEWALS_PER_TTL, threading.TIMEOUT_MAX)
    # One that was found by its key may be about to expire.
    first = period if ticket.key is None else 0.0

    def renew() -> None:
        pause = first
        while not over.wait(pause):
            pause = period
            with suppress(StoreError):
                backend.renew_ticket(ticket.id)

    thread = threading.Thread(target=renew, name="trueup ticket", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
