"""`retry` and `replace` on a pool's machine. They need no run: its pool does what is asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trueup.cli import documents
from trueup.cli.invocation import Invocation
from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.app.backend import Backend
    from trueup.app.reading.listing import PoolMachine


def retry(call: Invocation, stack: str, resource: str) -> bool:
    """Returns whether the address is a machine's."""
    with call.backend() as backend:
        if (machine := backend.addressed(stack, resource).machine) is None:
            return False
        _conclude(call, backend, machine, backend.retry_machine(machine))
    return True


def replace(call: Invocation, stack: str, resource: str, *, yes: bool) -> bool:
    """Returns whether the address is a machine's."""
    with call.backend() as backend:
        if (machine := backend.addressed(stack, resource).machine) is None:
            return False
        if not yes:
            lent = f" and fails ticket {machine.ticket}" if machine.ticket else ""
            risk = f"deletes {machine.label}{lent}"
            if not call.can_ask:
                raise InputError(f"this {risk}; pass --yes to go ahead")
            call.ask(f"This {risk}. Go ahead?")
        _conclude(call, backend, machine, backend.replace_machine(machine))
    return True


def _conclude(call: Invocation, backend: Backend, machine: PoolMachine, verdict: str) -> None:
    document = documents.of_plan(call.will_plan(machine.stack), True, verdict)
    call.done(**document, resource=machine.resource, machine=machine.name)
    if note := backend.pools_note(machine.stack):
        call.err.line(f"note: {note}")
