"""Offers the shell the names of stacks, resources, tickets and tags."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

from trueup.model.errors import TrueupError

if TYPE_CHECKING:
    from trueup.engine.surroundings import Surroundings


def stacks(ctx: typer.Context, incomplete: str) -> list[str]:
    return _matching(_names(ctx, None), incomplete)


def addresses(ctx: typer.Context, incomplete: str) -> list[str]:
    stack, slash, _ = incomplete.partition("/")
    if not slash:
        found = stacks(ctx, incomplete)
        # A lone `STACK/` would have the shell end the word, so its resources are offered instead.
        if len(found) != 1:
            return [f"{each}/" for each in found]
        stack = found[0]
    return _matching((f"{stack}/{name}" for name in _names(ctx, stack)), incomplete)


def stacks_or_addresses(ctx: typer.Context, incomplete: str) -> list[str]:
    return addresses(ctx, incomplete) if "/" in incomplete else stacks(ctx, incomplete)


def tickets(ctx: typer.Context, incomplete: str) -> list[str]:
    from trueup.app.tickets import list_tickets

    return _matching(_read(ctx, lambda a: (str(t.id) for t in list_tickets(a))), incomplete)


def tags(ctx: typer.Context, incomplete: str) -> list[str]:
    from trueup.app.pool_status import offered_tags

    return _matching(_read(ctx, offered_tags), incomplete)


def _matching(names: Iterable[str], incomplete: str) -> list[str]:
    return sorted({name for name in names if name.startswith(incomplete)})


def _names(ctx: typer.Context, stack: str | None) -> list[str]:
    """Of the stacks, or of one stack's resources."""
    from trueup.app import status

    if stack is None:
        return _read(ctx, lambda around: (each.name for each in status.list_stacks(around)))
    return _read(ctx, lambda around: (r.name for r in status.stack_status(around, stack).resources))


def _read(ctx: typer.Context, names: "Callable[[Surroundings], Iterable[str]]") -> list[str]:
    from trueup.app.settings import Settings, surroundings

    given = (ctx.params, ctx.find_root().params)
    state, key_file = (given[0].get(key) or given[1].get(key) for key in ("state", "key_file"))
    settings = Settings(state, key_file)
    try:
        folder, url = settings.location()
        # Pressing Tab must not create a store.
        if url is None and not folder.is_dir():
            return []
        with surroundings(settings) as around:
            return list(names(around))
    except (TrueupError, OSError):
        return []
