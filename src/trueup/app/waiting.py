"""Waits for a ticket's machine, and says meanwhile what it waits for."""

from __future__ import annotations

import base64
import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from trueup.app import tickets
from trueup.engine.surroundings import Surroundings
from trueup.model.pools import Ticket, TicketState
from trueup.store.bells import Bell
from trueup.store.ledger import LEDGER

# For what rings no bell: another machine's commit, an expiry, a daemon's death.
_POLL = 1.0
_POLL_UNRUNG = 0.2
# It changes by the second, and is no news.
_COUNTDOWN = re.compile(r" in [\d.]+[a-z]+( ?[\d.]+[a-z]+)*$")


class Waiter:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._stopped = False
        self._bell: Bell | None = None
        with suppress(OSError):
            self._bell = Bell(around.store.folder)

    def wait(
        self, id: int, timeout: float | None, tell: Callable[[Sequence[str]], None] | None = None
    ) -> Ticket:
        """It still waits only if the time is up, or after `stop`. `tell` gets each new reason."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        told: list[str] = []
        ask_at = 0.0
        while True:
            ticket, now = tickets.check(self._around, id), time.monotonic()
            if ticket.state is not TicketState.WAITING or now >= deadline or self._stopped:
                return ticket
            if tell is not None and now >= ask_at:
                reasons, ask_at = tickets.why_waiting(self._around, ticket), now + _POLL
                if told != (told := [_COUNTDOWN.sub("", each) for each in reasons]):
                    tell(reasons)
            self._sleep(min(deadline, now + _POLL))

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopped = True
        if self._bell is not None:
            self._bell.wake()

    def close(self) -> None:
        bell, self._bell = self._bell, None
        if bell is not None:
            bell.close()

    def _sleep(self, until: float) -> None:
        while not self._stopped and (left := until - time.monotonic()) > 0:
            if self._bell is None:
                time.sleep(min(left, _POLL_UNRUNG))
                return
            if LEDGER in self._bell.wait(left):
                return


def ending(ticket: Ticket) -> str | None:
    """Why it is of no more use, if so."""
    if ticket.state in (TicketState.WAITING, TicketState.LENT):
        return None
    state = "has failed" if ticket.state is TicketState.FAILED else "is closed"
    return f"ticket {ticket.id} {state}" + (f": {ticket.cause}" if ticket.cause else "")


def text_of(ticket: Ticket) -> str | None:
    """What its borrower is told of the machine."""
    if ticket.data is None:
        return None
    return base64.b64decode(ticket.data).decode(errors="replace").removesuffix("\n")
