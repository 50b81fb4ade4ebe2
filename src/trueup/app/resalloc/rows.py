"""Machines and tickets in resalloc's terms, for its maintenance command."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trueup.app.resalloc.settings import STACK
from trueup.app.station import logs_of
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import TrueupError
from trueup.model.pools import Machine, MachineState, Ticket, TicketState
from trueup.store.ledger import Ledger

_STATES = {
    MachineState.STARTING: "STARTING",
    MachineState.RETURNED: "RELEASING",
    MachineState.RELEASING: "RELEASING",
    MachineState.LEAVING: "DELETING",
    MachineState.LEAKED: "DELETING",
    MachineState.GONE: "ENDED",
}


def check_has_pools(around: Surroundings) -> None:
    """Scripts delete whatever is not listed, so the wrong store must not pass for an empty farm."""
    with around.store.read() as transaction:
        if not Ledger(transaction).seq() and transaction.stack(STACK) is None:
            raise TrueupError(
                f"the store {around.store.place} has never had a pool;"
                " set TRUEUP_STATE or --state to the one that `trueup serve` uses"
            )


def look_up(around: Surroundings, words: Iterable[str]) -> tuple[list[Machine], list[str]]:
    """Machines by id or name, and the words that name none. One that is long gone is in neither."""
    found, unknown = [], []
    with around.store.read() as transaction:
        ledger = Ledger(transaction)
        named: dict[str, Machine] | None = None
        for word in words:
            if word.isascii() and word.isdigit() and len(word) < 19:
                known = 0 < int(word) <= ledger.last_id("machine")
                machine = ledger.machine(int(word))
            else:
                named = {m.name: m for m in ledger.machines()} if named is None else named
                known, machine = word in named, named.get(word)
            if machine is not None:
                found.append(machine)
            elif not known:
                unknown.append(word)
    return found, unknown


def state_of(machine: Machine) -> str:
    state = _STATES.get(machine.state, "UP")
    return "DELETE_REQUEST" if machine.condemned and state not in ("DELETING", "ENDED") else state


def ticket_state_of(ticket: Ticket) -> str:
    return "OPEN" if ticket.state in (TicketState.WAITING, TicketState.LENT) else ticket.state.name


def data_of(machine: Machine) -> bytes:
    return base64.b64decode(machine.data or "")


def row_of(machine: Machine) -> dict[str, Any]:
    """Checks that pass are not recorded, and those that fail are timed rather than counted."""
    data = None if machine.data is None else data_of(machine).decode(errors="replace").strip()
    return {
        "id": machine.id,
        "name": machine.name,
        "user": None,
        "data": data,
        "pool": machine.pool,
        "state": state_of(machine),
        "check_last_time": machine.ill_since or machine.born,
        "check_failed_count": int(machine.ill_since is not None),
        "ticket_id": machine.ticket,
        "sandbox": machine.sandbox,
        "sandboxed_since": machine.first_lent,
        "released_at": machine.released,
        "releases_counter": machine.releases,
    }


def log_files(around: Surroundings, machine: Machine) -> list[Path]:
    with around.store.read() as transaction:
        records = Ledger(transaction).records_of(machine)
    return [path for each in records for path in logs_of(around, machine.stack, each.uid)]
