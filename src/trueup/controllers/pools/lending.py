"""Gives machines to tickets and takes them back. Everything here runs under the ledger's lock.

After each transaction no waiting ticket matches a free machine. So a new ticket can be served at
once, by whoever takes it, without passing anybody in the queue.
"""

from __future__ import annotations

from collections.abc import Collection

from trueup.model.copying import replace
from trueup.model.pools import Machine, MachineState, Ticket, TicketState, owner_of, score
from trueup.store.ledger import Ledger

# A machine that its sandbox has used already beats any priority short of this.
_SANDBOX_BONUS = 500
EXPIRED = "its time to live ran out"


def take(
    ledger: Ledger,
    tags: Collection[str],
    sandbox: str | None,
    ttl: float | None,
    key: str | None,
    now: float,
    owner: str | None = None,
) -> Ticket:
    ticket = Ticket(
        id=ledger.next_id("ticket"),
        tags=tuple(sorted(set(tags))),
        sandbox=sandbox or None,
        key=key,
        owner=owner,
        taken=now,
        since=now,
        ttl=ttl,
        expires=None if ttl is None else now + ttl,
    )
    while (machine := _best(ledger, ticket)) is not None:
        # A watch may have found it amiss a moment ago, unknown as yet to its pool.
        record = ledger.transaction.record(machine.uid or "")
        if record is not None and record.usable and record.verified:
            return _lend(ledger, ticket, machine, now)[0]
        ledger.save_machines([replace(machine, state=MachineState.CHECKING, since=now)])
    ledger.save_tickets([ticket])
    return ticket


def close(ledger: Ledger, ticket: Ticket, now: float, cause: str | None = None) -> Machine | None:
    """Returns the machine that it gives back."""
    if ticket.state is TicketState.CLOSED:
        return None
    closed = replace(ticket, state=TicketState.CLOSED, since=now, cause=cause or ticket.cause)
    ledger.save_tickets([closed])
    machine = ledger.machine(ticket.machine) if ticket.machine is not None else None
    if machine is None or machine.ticket != ticket.id:
        return None
    machine = replace(
        machine,
        state=MachineState.RETURNED,
        since=now,
        ticket=None,
        releases=machine.releases + 1,
        released=now,
        untold=(*machine.untold, f"is back from ticket {ticket.id}"),
    )
    ledger.save_machines([machine])
    return machine


def expire(ledger: Ledger, now: float) -> list[Machine]:
    returned = (close(ledger, each, now, EXPIRED) for each in ledger.expired(now))
    return [machine for machine in returned if machine is not None]


def fail(ledger: Ledger, machine: Machine, cause: str, now: float) -> None:
    """Its machine is lost. The holder finds out by checking, and must still close it."""
    ticket = ledger.ticket(machine.ticket) if machine.ticket is not None else None
    if ticket is not None and ticket.state is TicketState.LENT:
        ledger.save_tickets([replace(ticket, state=TicketState.FAILED, since=now, cause=cause)])


def serve_waiting(
    ledger: Ledger, freed: Collection[Machine], on_demand: Collection[str], now: float
) -> list[Machine]:
    """Offer machines that were just saved as free to the queue. Returns those that are lent."""
    queue: dict[int, Ticket] = {}
    for tags, _ in ledger.wishes():
        fitting = [each for each in freed if score(each.tags, tags) is not None]
        for sandbox in dict.fromkeys(each.sandbox for each in fitting):
            queue |= {each.id: each for each in ledger.waiting(tags, sandbox, len(fitting))}
    lent: list[Machine] = []
    urgent = set(on_demand)
    for ticket in sorted(queue.values(), key=lambda t: (urgent.isdisjoint(t.tags), t.id)):
        if len(lent) < len(freed) and (machine := _best(ledger, ticket)) is not None:
            lent.append(_lend(ledger, ticket, machine, now)[1])
    return lent


def _best(ledger: Ledger, ticket: Ticket) -> Machine | None:
    choices = [(tags, id, 0) for tags, id in ledger.free_machines(None)]
    if ticket.sandbox is not None:
        choices += [(tags, id, _SANDBOX_BONUS) for tags, id in ledger.free_machines(ticket.sandbox)]
    ranked = [
        (-(points + bonus), id)
        for tags, id, bonus in choices
        if (points := score(tags, ticket.tags)) is not None
    ]
    return ledger.machine(min(ranked)[1]) if ranked else None


def _lend(ledger: Ledger, ticket: Ticket, machine: Machine, now: float) -> tuple[Ticket, Machine]:
    # Crash window: none. Both sides change in one transaction, so there is never a second holder.
    machine = replace(
        machine,
        state=MachineState.TAKEN,
        since=now,
        ticket=ticket.id,
        first_lent=machine.first_lent or now,
        sandbox=ticket.sandbox,
        untold=(*machine.untold, f"is lent to ticket {ticket.id}"),
    )
    ticket = replace(
        ticket,
        state=TicketState.LENT,
        since=now,
        machine=machine.id,
        machine_name=machine.name,
        address=f"{owner_of(machine.stack)}/{machine.head}",
        data=machine.data,
        attributes=machine.attributes,
    )
    ledger.count_wait(now - ticket.taken)
    ledger.save_machines([machine])
    ledger.save_tickets([ticket])
    return ticket, machine
