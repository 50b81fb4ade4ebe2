"""resalloc's maintenance command. It opens the store, so it works with the server stopped."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trueup.cli.invocation import Command, Invocation
from trueup.cli.resalloc import interruptible
from trueup.model.errors import InputError, TrueupError

if TYPE_CHECKING:
    from trueup.engine.surroundings import Surroundings
    from trueup.model.pools import Machine

_POLL = 0.25
_WHICH = "A machine's id or name."


def resource_list(
    call: Invocation, up: Annotated[bool, Option("--up", help="Only those that are UP.")] = False
) -> None:
    """List every machine that may exist, possible leaks too."""
    from trueup.app.pools.machines import list_machines
    from trueup.app.resalloc import rows

    with _opened(call) as around:
        machines = [m for m in list_machines(around) if not up or rows.state_of(m) == "UP"]
    if call.json:
        call.answer({"resources": [rows.row_of(m) | {"tags": sorted(m.tags)} for m in machines]})
        return
    call.out.lines(
        [
            f"{m.id} - {m.name} pool={m.pool} tags={','.join(sorted(m.tags))}"
            f" status={rows.state_of(m)} releases={m.releases} ticket={m.ticket or 'NULL'}"
        ]
        for m in machines
    )


def resource_info(
    call: Invocation, resource: Annotated[str, Argument(metavar="ID|NAME", help=_WHICH)]
) -> None:
    """Print what is known of a machine, as JSON."""
    from trueup.app.resalloc import rows

    with _opened(call) as around:
        (machine,) = _known(around, [resource])
    call.out.write(json.dumps(rows.row_of(machine), indent=4) + "\n")


def resource_delete(
    call: Invocation,
    resources: Annotated[list[str] | None, Argument(metavar="ID|NAME", help=_WHICH)] = None,
    everything: Annotated[bool, Option("--all", help="Every machine, lent ones too.")] = False,
    unused: Annotated[bool, Option("--unused", help="Those that are ready to be lent.")] = False,
) -> None:
    """Have machines deleted, in any state. Their tickets fail."""
    from trueup.app.pools.machines import condemn, list_machines
    from trueup.app.resalloc import rows

    if bool(resources) + everything + unused != 1:
        raise InputError("give either some resources, or --all, or --unused")
    with _opened(call) as around:
        found, unknown = (
            rows.look_up(around, resources) if resources else (list_machines(around), [])
        )
        doomed = condemn(around, list(dict.fromkeys(m.id for m in found)), only_unused=unused)
    if unknown:
        others = "; the others will be deleted" if found else ""
        raise TrueupError(f"unknown resource: {', '.join(unknown)}{others}")
    call.answer({"ok": True, "deleting": [each.id for each in doomed]})


def resource_logs(
    call: Invocation, resources: Annotated[list[str], Argument(metavar="ID|NAME", help=_WHICH)]
) -> None:
    """Print what machines' hooks wrote, and follow it until interrupted."""
    from trueup.app.reading.logs import LogReader
    from trueup.app.resalloc import rows

    _refuse_json(call)
    with _opened(call) as around, ExitStack() as files:
        readers = [
            (m, files.enter_context(closing(LogReader()))) for m in _known(around, resources)
        ]
        shown = None
        while call.out.has_reader():
            for machine, reader in readers:
                lines = list(reader.read(rows.log_files(around, machine), to_the_end=False))
                if lines and shown is not machine:
                    shown, lines = machine, [f"==> {machine.name} <==", *lines]
                call.out.lines([line] for line in lines)
            time.sleep(_POLL)


def ticket_list(call: Invocation) -> None:
    """List the tickets that are not closed."""
    from trueup.app.pools.tickets import list_tickets
    from trueup.app.resalloc.rows import ticket_state_of

    with _opened(call) as around:
        found = [(t.id, ticket_state_of(t), t.tags, t.machine_name) for t in list_tickets(around)]
    if call.json:
        keys = ("id", "state", "tags", "resource")
        call.answer({"tickets": [dict(zip(keys, each, strict=True)) for each in found]})
        return
    call.out.lines(
        [f"{id} - state={state} tags={','.join(tags)}", f" resource={name}" if name else ""]
        for id, state, tags, name in found
    )


def foreach_resource(
    call: Invocation,
    command: Annotated[
        str, Option(metavar="TEXT", help="For the shell. It may name {name}, {state}, {data_utf8}.")
    ] = "echo {name}",
) -> None:
    """Run a shell command for every machine that may exist."""
    from trueup.app.pools.machines import list_machines
    from trueup.app.resalloc import rows
    from trueup.cli.placeholders import script_of, variables_of

    _refuse_json(call)
    script = script_of(command, ("name", "state", "data_utf8"))
    with _opened(call) as around:
        machines = list_machines(around)
    for each in machines:
        data = os.fsdecode(rows.data_of(each))
        values = {"name": each.name, "state": rows.state_of(each), "data_utf8": data}
        subprocess.call(["/bin/sh", "-c", script], env=os.environ | variables_of(values))


@contextmanager
def _opened(call: Invocation) -> Iterator["Surroundings"]:
    from trueup.app.resalloc.rows import check_has_pools

    with call.open() as around:
        check_has_pools(around)
        yield around


def _known(around: "Surroundings", words: list[str]) -> list["Machine"]:
    from trueup.app.resalloc.rows import look_up

    found, unknown = look_up(around, words)
    if unknown:
        raise TrueupError(f"unknown resource: {', '.join(unknown)}")
    if not found:
        raise TrueupError(f"resource {', '.join(words)} has ended, and is no longer on record")
    return found


def _refuse_json(call: Invocation) -> None:
    if call.json:
        raise InputError(f"{call.command} prints no JSON")


COMMANDS: dict[str, Command] = {
    verb.__name__.replace("_", "-"): interruptible(verb)
    for verb in (
        resource_list,
        resource_info,
        resource_delete,
        resource_logs,
        ticket_list,
        foreach_resource,
    )
}
