"""Tickets, as lines and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from trueup.app.tickets import why_waiting
from trueup.app.waiting import ending, text_of
from trueup.cli.resource_text import ago, ahead, state
from trueup.cli.text import Line, Styled, one_line, table
from trueup.engine.surroundings import Surroundings
from trueup.model.pools import Ticket, TicketState

Explained = tuple[Ticket, list[str]]


def reasons(around: Surroundings, ticket: Ticket) -> list[str]:
    return why_waiting(around, ticket) if ticket.state is TicketState.WAITING else []


def explained(around: Surroundings, tickets: Sequence[Ticket]) -> list[Explained]:
    """Those that wait for the same tags share the reasons of the oldest, which is asked once."""
    known: dict[tuple[str, ...], list[str]] = {}
    for each in tickets:
        if each.state is TicketState.WAITING and each.tags not in known:
            known[each.tags] = why_waiting(around, each)
    return [(t, known[t.tags] if t.state is TicketState.WAITING else []) for t in tickets]


def waits(id: int, reasons: Sequence[str]) -> str:
    return one_line(f"ticket {id} waits: {'; '.join(reasons)}")


def standing(ticket: Ticket, reasons: Sequence[str]) -> str:
    if ticket.state is TicketState.WAITING:
        return waits(ticket.id, reasons)
    lent = f"ticket {ticket.id} has {ticket.machine_name} ({ticket.address})"
    return one_line(ending(ticket) or lent)


def document(ticket: Ticket, reasons: Sequence[str]) -> dict[str, Any]:
    keys = ("id", "state", "tags", "sandbox", "key", "taken", "since", "ttl", "expires", "cause")
    return {key: getattr(ticket, key) for key in keys} | {
        "waiting_for": list(reasons),
        "machine": ticket.machine_name,
        "address": ticket.address,
        "data": text_of(ticket),
        "attributes": ticket.attributes,
    }


def listing(found: Sequence[Explained]) -> list[Line]:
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
            one_line(each.cause or "; ".join(why) or each.machine_name or ""),
        ]
        for each, why in found
    ]
    return table([[Styled(title, "dim") for title in titles], *rows])
