"""Waits for a ticket's machine, and says meanwhile what it waits for."""

from __future__ import annotations

import base64
import math
import re
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from trueup.model.pools import Ticket, TicketState

if TYPE_CHECKING:
    from trueup.app.backend import Backend
    from trueup.app.pools.ticket_status import TicketStatus

# How long a signal may go unheeded, and how often the reasons are asked for.
_TURN, _LONG_TURN = 0.5, 20.0
# It changes by the second, and is no news.
_COUNTDOWN = re.compile(r" in [\d.]+[a-z]+( ?[\d.]+[a-z]+)*$")


def await_machine(
    backend: Backend,
    id: int,
    timeout: float | None,
    tell: Callable[[Sequence[str]], None] = lambda _: None,
    stopped: Callable[[], bool] | None = None,
) -> TicketStatus:
    """It still waits only if the time is up, or once `stopped`. `tell` gets each new reason."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    told: list[str] = []
    ticket = backend.ticket(id)
    while ticket.state is TicketState.WAITING and not (stopped and stopped()):
        if (left := deadline - time.monotonic()) <= 0:
            break
        if told != (told := [_COUNTDOWN.sub("", each) for each in ticket.waiting_for]):
            tell(ticket.waiting_for)
        ticket = backend.ticket(id, min(left, _TURN if stopped else _LONG_TURN))
    return ticket


def text_of(ticket: Ticket) -> str | None:
    """What its borrower is told of the machine."""
    if ticket.data is None:
        return None
    return base64.b64decode(ticket.data).decode(errors="replace").removesuffix("\n")
