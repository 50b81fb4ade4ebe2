"""The commands that change what is on record, and touch no object."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueup.cli import options
from trueup.cli.changing import file_request
from trueup.cli.invocation import Invocation
from trueup.cli.text import Styled, table
from trueup.model.errors import InputError


def cancel(call: Invocation, stack: options.Stack) -> None:
    """End a stack's current run. What it has made stays."""
    from trueup.app.operations import cancel_verdict

    with call.backend() as backend:
        run = backend.cancel(stack)
    call.done(cancel_verdict(stack, run), stack=stack, run=run)
    if run is not None:
        call.err.line("note: scripts that have started run on; an apply or a destroy finds them")


def forget(call: Invocation, address: options.Address, yes: options.Yes = False) -> None:
    """Drop a resource's record, without deleting its object."""
    from trueup.app.addresses import split_address

    stack, resource = split_address(address)
    with call.backend() as backend:
        found = backend.addressed(stack, resource)
        machine = found.machine
        if call.can_ask and not yes and found.is_node:
            call.ask(f"Its service may then start elsewhere. Does nothing run on {address}?")
        elif call.can_ask and not yes:
            what = machine.label if machine else address
            call.ask(f"Trueup will not delete what it forgets. Forget {what}?")
        # By its own name, since its slot may have another by the time of the answer.
        forgotten = backend.forget(stack, machine.name if machine else resource)
    if (parts := forgotten.left_on_node) is not None:
        rest = f"; {', '.join(parts)} may be left there" if parts else ""
        call.done(f"forgot {address}{rest}", stack=stack, resource=resource, left_on_node=parts)
        return
    dropped = forgotten.left_behind
    call.done(f"forgot {forgotten.address}", stack=stack, resource=resource, left_behind=dropped)
    if call.json:
        return
    if not dropped:
        call.out.line("No object was on record for it.")
        return
    call.out.line(Styled("This may be left behind, and is now yours to delete:", "yellow"))
    rows = (
        [
            each.type,
            f"id {each.id}" if each.id else "id unknown",
            "" if each.id == each.uid else f"uid {each.uid}",
            f"pid {each.attributes['pid']}" if "pid" in each.attributes else "",
        ]
        for each in dropped
    )
    call.out.lines(table(rows, indent="  "))


def import_object(
    call: Invocation,
    address: options.Address,
    id: Annotated[str, Argument(metavar="ID", help="The object's id; for a file, its path.")],
    file: Annotated[
        Path | None,
        Option("--file", metavar="FILE", help="The stack file, for a resource not applied yet."),
    ] = None,
    parameters: options.Parameters = None,
    environments: options.Environments = None,
) -> None:
    """Take an existing object under management."""
    from trueup.app.addresses import split_address

    stack, resource = split_address(address)
    if file is None and (parameters or environments):
        raise InputError("-P and -e need --file")
    request = (
        None
        if file is None
        else file_request(options.Source(file, stack, parameters, environments))
    )
    with call.backend() as backend:
        backend.import_object(stack, resource, id, request)
    verdict = f"imported {address}; the next apply brings it in line with the stack file"
    call.done(verdict, stack=stack, resource=resource)
