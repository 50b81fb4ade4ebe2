"""What resalloc's rows come to in a pool's ledger. Pure."""

from __future__ import annotations

import base64
import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping

from trueup.app.resalloc.database import Contents, ResourceRow, TicketRow
from trueup.app.resalloc.settings import STACK
from trueup.controllers.pools.stock import Source
from trueup.drivers.local.resalloc import attributes_of
from trueup.model.copying import replace
from trueup.model.pools import Machine, MachineState, Ticket, TicketState, annex_of


def machines_of(contents: Contents, sources: Mapping[str, Source], now: float) -> list[Machine]:
    holders = {ticket.id: ticket.state for ticket in contents.tickets}
    slots = _slots(contents.resources)
    return [
        _in_state(_machine(row, slots[row.id], sources[row.pool], now), row, holders, now)
        for row in contents.resources
    ]


def tickets_of(contents: Contents, machines: Collection[Machine], now: float) -> list[Ticket]:
    by_id = {machine.id: machine for machine in machines}
    return [_ticket(row, by_id.get(row.resource or 0), now) for row in contents.tickets]


def _slots(rows: Collection[ResourceRow]) -> dict[int, int]:
    """A row that has none, or another's, gets the lowest that is free."""
    slots: dict[int, int] = {}
    taken: dict[str, set[int]] = defaultdict(set)
    for row in sorted(rows, key=lambda row: row.slot is None):
        choices = itertools.chain(() if row.slot is None else (row.slot,), itertools.count())
        slots[row.id] = next(n for n in choices if n not in taken[row.pool])
        taken[row.pool].add(slots[row.id])
    return slots


def _machine(row: ResourceRow, slot: int, source: Source, now: float) -> Machine:
    name = row.name or f"{row.pool}_{row.id:08}"
    started = row.data is not None or row.state == "UP"
    attributes = attributes_of(name, row.data or b"") if started else {"id": name}
    used = row.sandbox or row.ticket or row.releases or row.released_at
    return Machine(
        id=row.id,
        stack=annex_of(STACK),
        pool=row.pool,
        source=source.record.uid,
        slot=slot,
        head=f"{row.pool}.{slot}",
        name=name,
        counters=row.counters,
        made_from=source.digest,
        mended_from=source.digest,
        born=now,
        since=now,
        tags=row.tags,
        data=attributes.get("data_base64"),
        attributes=attributes,
        first_lent=(row.sandboxed_since or now) if used else None,
        sandbox=row.sandbox or None,
        releases=row.releases or 0,
        released=row.released_at,
    )


def _in_state(
    machine: Machine, row: ResourceRow, holders: Mapping[int, str], now: float
) -> Machine:
    holder = holders.get(row.ticket or 0)
    if row.state != "UP" and holder == "OPEN":
        # resalloc would delete it once the ticket is closed. So does having no sandbox.
        return replace(machine, state=MachineState.TAKEN, ticket=row.ticket, sandbox=None)
    if row.state != "UP":
        # Its hook's result is lost with resalloc, which would delete it on its next start.
        return replace(machine, state=MachineState.LEAVING)
    if holder == "CLOSED":
        return replace(
            machine, state=MachineState.RETURNED, releases=machine.releases + 1, released=now
        )
    if holder is not None:
        return replace(machine, state=MachineState.TAKEN, ticket=row.ticket)
    # It is for the pool to set it free, since that offers it to the tickets that wait.
    return replace(machine, state=MachineState.CHECKING)


def _ticket(row: TicketRow, machine: Machine | None, now: float) -> Ticket:
    state = {"OPEN": TicketState.WAITING, "FAILED": TicketState.FAILED}.get(row.state)
    ticket = Ticket(
        id=row.id,
        tags=tuple(sorted(row.tags)),
        sandbox=row.sandbox or None,
        state=state or TicketState.CLOSED,
        taken=now,
        since=now,
    )
    if row.resource is not None:
        ticket = replace(
            ticket,
            machine=row.resource,
            machine_name=row.name,
            address=f"{STACK}/{machine.head}" if machine else None,
            data=base64.b64encode(row.data or b"").decode(),
            attributes=machine.attributes if machine else {},
        )
        if state is TicketState.WAITING:
            holds = machine is not None and machine.ticket == row.id
            ticket = replace(ticket, state=TicketState.LENT if holds else TicketState.FAILED)
    if ticket.state is TicketState.FAILED:
        return replace(ticket, cause="resalloc had given up its machine")
    return ticket
