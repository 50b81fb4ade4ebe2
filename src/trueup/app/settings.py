"""Where the store is, and the real surroundings in which the engine runs."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from trueup.app import liveness
from trueup.app.station import Publisher, station_of
from trueup.controllers.services import connect
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.local.hooks import ScriptHooks
from trueup.engine.surroundings import Surroundings
from trueup.model.driver import Catalog
from trueup.model.durations import parse_duration
from trueup.model.errors import InputError
from trueup.store import Store

DEFAULT_PARALLEL = 50
URL_PREFIXES = ("postgresql://", "postgres://")


@dataclass(frozen=True, slots=True)
class Settings:
    """What is left out is read from the TRUEUP_* variables."""

    state: str | os.PathLike[str] | None = None
    key_file: str | os.PathLike[str] | None = None
    settle: float | str | None = None
    parallel: int | None = None

    def location(self) -> tuple[Path, str | None]:
        """The state folder, and the database's URL if it is not in that folder."""
        state = os.fspath(self.state or os.environ.get("TRUEUP_STATE") or "")
        default = platformdirs.user_state_path("trueup")
        if state.startswith(URL_PREFIXES):
            return default, state
        if "://" in state:
            raise InputError("the state should be a folder or a postgresql:// URL")
        return (Path(state).expanduser().absolute() if state else default), None

    def open_store(self) -> Store:
        if os.environ.get("TRUEUP_SERVER"):
            raise InputError("TRUEUP_SERVER is set, but this works on the store itself; unset it")
        key_file = self.key_file or os.environ.get("TRUEUP_KEY_FILE")
        return Store.open(*self.location(), Path(key_file).expanduser() if key_file else None)

    def settle_time(self) -> float | None:
        settle = os.environ.get("TRUEUP_SETTLE") if self.settle is None else self.settle
        try:
            return None if settle in (None, "") else parse_duration(settle)
        except ValueError as error:
            raise InputError(f"the settle time: {error}") from None


@contextmanager
def surroundings(settings: Settings, catalog: Catalog | None = None) -> Iterator[Surroundings]:
    if settings.parallel is not None and settings.parallel < 1:
        raise InputError("parallel should be at least 1")
    settle = settings.settle_time()
    store = settings.open_store()
    publisher = Publisher(store)
    try:
        around = Surroundings(
            store=store,
            catalog=catalog or DriverCatalog(),
            hooks=ScriptHooks(),
            executor=publisher.executor,
            clock=store.clock,
            new_uid=lambda: uuid.uuid4().hex,
            process=liveness.this_process(),
            has_died=liveness.has_died,
            parallel=settings.parallel or DEFAULT_PARALLEL,
            settle=settle,
            station=station_of(store),
        )
        connect(around)
        yield around
    finally:
        publisher.close()
        store.close()
