"""Offers the shell the names of stacks, resources, tickets and tags."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

from trueup.model.errors import TrueupError

if TYPE_CHECKING:
    from trueup.app.backend import Backend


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
    return _matching(_read(ctx, lambda backend: (str(t.id) for t in backend.tickets())), incomplete)


def tags(ctx: typer.Context, incomplete: str) -> list[str]:
    return _matching(_read(ctx, lambda backend: backend.offered_tags()), incomplete)


def _matching(names: Iterable[str], incomplete: str) -> list[str]:
    return sorted({name for name in names if name.startswith(incomplete)})


def _names(ctx: typer.Context, stack: str | None) -> list[str]:
    """Of the stacks, or of one stack's resources."""
    if stack is None:
        return _read(ctx, lambda backend: (each.name for each in backend.stacks()))
    return _read(ctx, lambda backend: (each.name for each in backend.stack(stack).resources))


def _read(ctx: typer.Context, names: "Callable[[Backend], Iterable[str]]") -> list[str]:
    from trueup.app.backend import Afar, open_backend
    from trueup.app.settings import Settings

    given = (ctx.params, ctx.find_root().params)
    keys = ("state", "key_file", "server", "api_key")
    state, key_file, server, api_key = (given[0].get(key) or given[1].get(key) for key in keys)
    settings, afar = Settings(state, key_file), Afar(server, api_key, patience=0)
    try:
        folder, url = settings.location()
        # Pressing Tab must not create a store.
        if afar.url is None and url is None and not folder.is_dir():
            return []
        with open_backend(settings, afar) as backend:
            return list(names(backend))
    except (TrueupError, OSError):
        return []
