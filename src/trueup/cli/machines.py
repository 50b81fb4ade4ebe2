"""`retry` and `replace` on a pool's machine. They need no run: its pool does what is asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trueup.cli import documents
from trueup.cli.invocation import Invocation
from trueup.model.errors import InputError

if TYPE_CHECKING:
    from trueup.engine.surroundings import Surroundings
    from trueup.model.pools import Machine


def label(machine: Machine) -> str:
    from trueup.model.pools import owner_of

    return f"{owner_of(machine.stack)}/{machine.head} ({machine.name})"


def retry(call: Invocation, stack: str, resource: str) -> bool:
    """Returns whether the address is a machine's."""
    from trueup.app import machines
    from trueup.app.addresses import known_machine

    with call.open() as around:
        if (machine := known_machine(around, stack, resource)) is None:
            return False
        machines.hurry(around, [machine.id])
        verdict = f"{label(machine)} is {machine.state}; whatever has failed on it is due now"
        _conclude(call, around, stack, machine, verdict)
    return True


def replace(call: Invocation, stack: str, resource: str, *, yes: bool) -> bool:
    """Returns whether the address is a machine's."""
    from trueup.app import machines
    from trueup.app.addresses import known_machine

    with call.open() as around:
        if (machine := known_machine(around, stack, resource)) is None:
            return False
        if not yes:
            lent = f" and fails ticket {machine.ticket}" if machine.ticket else ""
            risk = f"deletes {label(machine)}{lent}"
            if not call.can_ask:
                raise InputError(f"this {risk}; pass --yes to go ahead")
            call.ask(f"This {risk}. Go ahead?")
        if doomed := machines.condemn(around, [machine.id]):
            lent = f", and ticket {doomed[0].ticket} has failed" if doomed[0].ticket else ""
            verdict = f"{label(machine)} is to be deleted{lent}; its pool refills as needed"
        else:
            machines.hurry(around, [machine.id])
            verdict = f"{label(machine)} is already being deleted; the next try is due now"
        _conclude(call, around, stack, machine, verdict)
    return True


def _conclude(
    call: Invocation, around: Surroundings, stack: str, machine: Machine, verdict: str
) -> None:
    from trueup.app.pool_notes import unattended

    document = documents.of_plan(call.will_plan(stack), True, verdict)
    call.done(**document, resource=machine.head, machine=machine.name)
    if note := unattended(around, stack):
        call.err.line(f"note: {note}")
