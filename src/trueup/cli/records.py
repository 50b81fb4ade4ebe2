"""The commands that back up, restore and move the store."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from trueup.cli import options
from trueup.cli.invocation import Invocation
from trueup.cli.text import Styled
from trueup.model.errors import InputError

_KEY_NOTE = "note: a backup does not include the key file; stored secrets cannot be read without it"


def backup(
    call: Invocation,
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it.")],
) -> None:
    """Copy the store to a file, even during a run."""
    from trueup.app import restoring

    with call.open() as around:
        restoring.back_up(around, file)
    call.done(f"backed up the store to {file}", file=str(file))
    call.err.line(_KEY_NOTE)


def migrate(
    call: Invocation,
    url: Annotated[str, Argument(metavar="URL", help="An empty database: postgresql://...")],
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
    from trueup.app import restoring

    try:
        kept = restoring.restore(call.settings(), file, overwrite=yes)
    except restoring.NeedsConsent as risk:
        if not call.can_ask:
            raise InputError(f"{risk}; pass --yes to go ahead") from None
        call.err.line(Styled(f"warning: {risk}", "yellow"))
        call.ask(f"Replace it with {file}?")
        kept = restoring.restore(call.settings(), file, overwrite=True)
    aside = f"; what it replaced is in {kept}" if kept else ""
    call.done(f"restored the store from {file}{aside}", file=str(file), replaced=kept)
    call.err.line(_KEY_NOTE)
    call.err.line("`trueup orphans` lists what was made since the backup, and has no record.")
