"""The commands that make and revoke keys for the HTTP API."""

from typing import Annotated

from typer import Argument, Option

from trueup.cli.documents import fields
from trueup.cli.invocation import Command, Invocation
from trueup.cli.text import Line, Styled, clock_time, table
from trueup.model.keys import Role

Name = Annotated[str, Argument(metavar="NAME", help="Whose it is. Events and tickets bear it.")]


def create(
    call: Invocation,
    name: Name,
    role: Annotated[Role, Option(case_sensitive=False, help="What it may do.")],
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    from trueup.app.serving import keys

    # It is made here, so that a server never has to send one.
    text = keys.new_text()
    with call.backend() as backend:
        key = backend.add_key(name, role, keys.digest(text))
    verdict = f"made the {role} key '{name}'"
    call.answer({"ok": True, "verdict": verdict, **fields(key), "key": text})
    if not call.json:
        call.out.value(text)
    call.err.line(f"{verdict}; keep it now, since only its hash is stored")


def revoke(call: Invocation, name: Name) -> None:
    """End a key's access at once. Its name can then be given to a new one."""
    with call.backend() as backend:
        key = backend.revoke_key(name)
    call.done(f"revoked the {key.role} key '{name}'", **fields(key))


def list_keys(call: Invocation) -> None:
    """List the keys' names and roles."""
    with call.backend() as backend:
        found = backend.keys()
    if call.json:
        call.answer({"keys": found})
    elif not found:
        call.out.line("No keys. `trueup key create NAME --role ROLE` makes one.")
    else:
        titles = [Styled(title, "dim") for title in ("NAME", "ROLE", "MADE")]
        rows: list[Line] = [[k.name, k.role, clock_time(k.made, with_date=True)] for k in found]
        call.out.lines(table([titles, *rows]))


COMMANDS: dict[str, Command] = {"create": create, "revoke": revoke, "list": list_keys}
