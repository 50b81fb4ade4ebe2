"""Tickets, as lines."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.app.pools.ticket_status import TicketStatus
from trueup.cli.resource_text import ago, ahead, state
from trueup.cli.text import Line, Styled, one_line, table
from trueup.model.pools import TicketState


def waits(id: int, reasons: Sequence[str]) -> str:
    return one_line(f"ticket {id} waits: {'; '.join(reasons)}")


def standing(ticket: TicketStatus) -> str:
    if ticket.state is TicketState.WAITING:
        return waits(ticket.id, ticket.waiting_for)
    return one_line(ticket.ending or f"ticket {ticket.id} has {ticket.machine} ({ticket.address})")


def listing(found: Sequence[TicketStatus]) -> list[Line]:
    if not found:
        return [["No tickets. `trueup ticket take --tag TAG` takes one."]]
    titles = ("ID", "STATE", "TAGS", "SANDBOX", "TAKEN", "EXPIRES", "MACHINE", "DETAIL")
    rows: list[Line] = [
        [
            str(each.id),
            state(each.state.value),
            ",".join(each.tags) or "-",
            each.sandbox or "-",
            ago(each.taken),
            ahead(each.expires) if each.expires and each.state is not TicketState.CLOSED else "-",
            each.address or "-",
            one_line(each.cause or "; ".join(each.waiting_for) or each.machine or ""),
        ]
        for each in found
    ]
    return table([[Styled(title, "dim") for title in titles], *rows])
