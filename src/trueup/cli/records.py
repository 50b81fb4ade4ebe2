"""The commands that change what is on record, and touch no object."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueup.cli import machines, options
from trueup.cli.changing import file_request
from trueup.cli.invocation import Invocation
from trueup.cli.text import Styled, table
from trueup.model.errors import InputError

_KEY_NOTE = "note: a backup does not include the key file; stored secrets cannot be read without it"


def cancel(call: Invocation, stack: options.Stack, yes: options.Yes = False) -> None:
    """End a stack's current run. What it has made stays."""
    from trueup.app import operations

    with call.open() as around:
        run = operations.cancel(around, stack)
    verdict = f"{stack} has no run to cancel" if run is None else f"cancelled run {run} of {stack}"
    call.done(verdict, stack=stack, run=run)
    if run is not None:
        call.err.line("note: scripts that have started run on; an apply or a destroy finds them")


def forget(call: Invocation, address: options.Address, yes: options.Yes = False) -> None:
    """Drop a resource's record, without deleting its object."""
    from trueup.app import operations
    from trueup.app.addresses import known_machine, known_resource, split_address

    stack, resource = split_address(address)
    with call.open() as around:
        if (machine := known_machine(around, stack, resource)) is None:
            known_resource(around, stack, resource)
        else:
            address = machines.label(machine)
        if call.can_ask and not yes:
            call.ask(f"Trueup will not delete what it forgets. Forget {address}?")
        if machine is None:
            dropped = operations.forget(around, stack, resource)
        else:
            dropped = operations.forget_machines(around, [machine])
    left = [
        {"uid": uid, "type": each.type, "id": each.id, "attributes": each.attributes}
        for uid, each in dropped
    ]
    call.done(f"forgot {address}", stack=stack, resource=resource, left_behind=left)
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
            "" if each.id == uid else f"uid {uid}",
            f"pid {each.attributes['pid']}" if "pid" in each.attributes else "",
        ]
        for uid, each in dropped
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
    yes: options.Yes = False,
) -> None:
    """Take an existing object under management."""
    from trueup.app import operations
    from trueup.app.addresses import split_address

    stack, resource = split_address(address)
    if file is None and (parameters or environments):
        raise InputError("-P and -e need --file")
    if not id.strip() or not id.isprintable():
        raise InputError(f"{id!r} cannot be an id")
    request = None if file is None else file_request(file, stack, parameters, environments)
    with call.open() as around:
        operations.import_object(around, stack, resource, id, request)
    verdict = f"imported {address}; the next apply brings it in line with the stack file"
    call.done(verdict, stack=stack, resource=resource)


def backup(
    call: Invocation,
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it.")],
    yes: options.Yes = False,
) -> None:
    """Copy the store to a file, even during a run."""
    from trueup.app import operations

    with call.open() as around:
        operations.back_up(around, file)
    call.done(f"backed up the store to {file}", file=str(file))
    call.err.line(_KEY_NOTE)


def migrate(
    call: Invocation,
    url: Annotated[str, Argument(metavar="URL", help="An empty database: postgresql://...")],
    yes: options.Yes = False,
) -> None:
    """Move a SQLite store to PostgreSQL, even during a run."""
    from trueup.app.migrating import migrate as move

    moved = move(call.settings(), url)
    call.done(f"moved the store to {moved.place}", store=moved.place, id=moved.id)
    call.err.line("Set TRUEUP_STATE to that URL, restart daemons, and rerun what was running.")
    call.err.line(f"Keep {moved.folder}: this machine's logs and running scripts stay there.")
    if moved.key_file is not None:
        call.err.line(f"Other machines need a copy of {moved.key_file}, as TRUEUP_KEY_FILE.")


def restore(
    call: Invocation,
    file: Annotated[Path, Argument(metavar="FILE", help="A file from `state backup`.")],
    yes: options.Yes = False,
) -> None:
    """Replace the store with a backup."""
    from trueup.app import operations

    try:
        kept = operations.restore(call.settings(), file, overwrite=yes)
    except operations.NeedsConsent as risk:
        if not call.can_ask:
            raise InputError(f"{risk}; pass --yes to go ahead") from None
        call.err.line(Styled(f"warning: {risk}", "yellow"))
        call.ask(f"Replace it with {file}?")
        kept = operations.restore(call.settings(), file, overwrite=True)
    aside = f"; what it replaced is in {kept}" if kept else ""
    call.done(f"restored the store from {file}{aside}", file=str(file), replaced=kept)
    call.err.line(_KEY_NOTE)
    call.err.line("`trueup orphans` lists what was made since the backup, and has no record.")
