"""Tickets as their borrowers see them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueup.app.pools.tickets import why_waiting
from trueup.app.pools.waiting import text_of
from trueup.engine.surroundings import Surroundings
from trueup.model.pools import Ticket, TicketState


@dataclass(frozen=True, slots=True)
class TicketStatus:
    id: int
    state: TicketState
    tags: tuple[str, ...]
    sandbox: str | None
    key: str | None
    taken: float
    since: float
    ttl: float | None
    expires: float | None
    cause: str | None
    waiting_for: tuple[str, ...]
    machine: str | None
    address: str | None
    # What its borrower is told of the machine.
    data: str | None
    attributes: dict[str, Any]
    # The API key that took it.
    owner: str | None

    @property
    def ending(self) -> str | None:
        """Why it is of no more use, if so."""
        if self.state in (TicketState.WAITING, TicketState.LENT):
            return None
        state = "has failed" if self.state is TicketState.FAILED else "is closed"
        return f"ticket {self.id} {state}" + (f": {self.cause}" if self.cause else "")


def explained(around: Surroundings, tickets: Sequence[Ticket]) -> list[TicketStatus]:
    """Those that wait for the same tags share the reasons of the oldest, which is asked once."""
    known: dict[tuple[str, ...], list[str]] = {}
    for each in tickets:
        if each.state is TicketState.WAITING and each.tags not in known:
            known[each.tags] = why_waiting(around, each)
    return [_status(t, known[t.tags] if t.state is TicketState.WAITING else ()) for t in tickets]


def _status(ticket: Ticket, reasons: Sequence[str]) -> TicketStatus:
    same = ("id", "state", "tags", "sandbox", "key", "taken", "since", "ttl", "expires", "cause")
    return TicketStatus(
        **{name: getattr(ticket, name) for name in (*same, "address", "owner")},
        waiting_for=tuple(reasons),
        machine=ticket.machine_name,
        data=text_of(ticket),
        attributes=dict(ticket.attributes),
    )
