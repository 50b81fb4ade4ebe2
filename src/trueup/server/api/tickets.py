"""Routes for tickets. To a borrower, those of others do not exist."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Path
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from trueup.app.changes import Strict
from trueup.app.pools import tickets
from trueup.app.pools.ticket_status import TicketStatus, explained
from trueup.app.reading import listing
from trueup.app.serving.once import Asking, once
from trueup.app.serving.replies import Page
from trueup.engine.surroundings import Surroundings
from trueup.model.keys import Key, Role
from trueup.model.pools import Ticket, TicketState
from trueup.server.api import shapes
from trueup.server.api.context import ANYBODY, BORROWERS, Around, Asked, Caller, Server
from trueup.server.api.shapes import LARGEST, AfterNumber, Limit, Paging, Wait
from trueup.store.ledger import LEDGER

router = shapes.router("tickets", ANYBODY)
Id = Annotated[int, Path(ge=1, le=LARGEST)]
Seconds = Annotated[float, Field(strict=True)]


@dataclass(frozen=True)
class TakeOrder(Strict):
    tags: tuple[str, ...]
    sandbox: str | None = None
    ttl: Seconds | None = None
    # A take with the same key gives the same ticket, as it stands by then.
    key: str | None = None


@dataclass(frozen=True)
class RenewOrder(Strict):
    ttl: Seconds | None = None


@router.get("/tickets")
def list_tickets(
    around: Around,
    caller: Caller,
    closed: bool = False,
    after: AfterNumber = None,
    limit: Limit = 100,
) -> Page[TicketStatus]:
    owner = caller.name if caller.role is Role.BORROWER else None
    found = tickets.list_tickets(
        around, closed=closed, owner=owner, after=int(after or 0), limit=limit + 1
    )
    return shapes.page(_shown(around, caller, found), limit, lambda ticket: ticket.id)


@router.post("/tickets", status_code=201, dependencies=[BORROWERS])
def take_ticket(around: Around, caller: Caller, asking: Asked, order: TakeOrder) -> TicketStatus:
    sandbox, key = (each and _prefix(caller) + each for each in (order.sandbox, order.key))

    def take(around: Surroundings) -> Ticket:
        taken = tickets.take(around, order.tags, sandbox, ttl=order.ttl, key=key, owner=caller.name)
        return _own(caller, taken)

    return _changed(around, caller, asking, take)


@router.get("/tickets/{id}")
async def get_ticket(served: Server, caller: Caller, id: Id, wait: Wait = 0) -> TicketStatus:
    """With `wait`, it returns as soon as the ticket waits no more."""
    around = served.around
    found = await served.pulse.until(
        lambda: _own(caller, tickets.check(around, id)),
        lambda ticket: ticket.state is not TicketState.WAITING,
        [LEDGER],
        wait,
    )
    return (await run_in_threadpool(_shown, around, caller, [found]))[0]


@router.post("/tickets/{id}/renew", dependencies=[BORROWERS])
def renew_ticket(
    around: Around, caller: Caller, asking: Asked, id: Id, order: RenewOrder | None = None
) -> TicketStatus:
    _own(caller, tickets.check(around, id))
    ttl = order.ttl if order else None
    return _changed(around, caller, asking, lambda a: tickets.renew(a, id, ttl))


@router.post("/tickets/{id}/close", dependencies=[BORROWERS])
def close_ticket(around: Around, caller: Caller, asking: Asked, id: Id) -> TicketStatus:
    _own(caller, tickets.check(around, id))
    return _changed(around, caller, asking, lambda a: tickets.close(a, id))


@router.get("/tags")
def list_tags(around: Around, paging: Paging) -> Page[str]:
    """What pools offer."""
    return paging.of(listing.offered_tags(around), str)


def _changed(
    around: Surroundings, caller: Key, asking: Asking, do: Callable[[Surroundings], Ticket]
) -> TicketStatus:
    return _shown(around, caller, [once(around, asking, Ticket, do)])[0]


def _own(caller: Key, ticket: Ticket) -> Ticket:
    if caller.role is Role.BORROWER and ticket.owner != caller.name:
        raise tickets.NoSuchTicket(ticket.id)
    return ticket


def _prefix(caller: Key) -> str:
    """By naming another's sandbox, a borrower would get a machine that the other has used."""
    return f"{caller.name}::" if caller.role is Role.BORROWER else ""


def _shown(around: Surroundings, caller: Key, found: Sequence[Ticket]) -> list[TicketStatus]:
    prefix = _prefix(caller)
    return [
        replace(
            each,
            sandbox=each.sandbox and each.sandbox.removeprefix(prefix),
            key=each.key and each.key.removeprefix(prefix),
        )
        for each in explained(around, found)
    ]
