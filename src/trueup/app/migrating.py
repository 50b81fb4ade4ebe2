"""`state migrate`: moves a SQLite store to PostgreSQL."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from trueup.app.settings import URL_PREFIXES, Settings
from trueup.model.errors import InputError
from trueup.store import Store, moving
from trueup.store.database import WITNESS_FILE


@dataclass(frozen=True, slots=True)
class Moved:
    id: str
    # The new store, without its password.
    place: str
    folder: Path
    # None if the store has no secrets.
    key_file: Path | None


def migrate(settings: Settings, url: str) -> Moved:
    """Safe beside any work on the store, and to rerun after a kill."""
    folder, present = settings.location()
    if not url.startswith(URL_PREFIXES):
        raise InputError("the URL should read postgresql://USER@HOST:PORT/NAME")
    if present is not None:
        raise InputError(
            "the store is on PostgreSQL already; name a SQLite store's folder with --state,"
            " or use `state backup` and `state restore`"
        )
    if not (folder / WITNESS_FILE).is_file():
        raise InputError(f"there is no store in {folder}")
    with closing(Store.open(folder, url, arriving=True)) as target:
        if not moving.has_moved(folder):
            with closing(settings.open_store()) as source:
                moving.move(source, target)
        moving.finish(folder, target)
    with closing(replace(settings, state=url).open_store()) as store:
        key_file = store.codec.key_file if store.codec.known_key else None
        return Moved(store.id, store.place, folder, key_file)
