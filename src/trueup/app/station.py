"""This machine's part of a store that several share: its logs, and its scripts' folders."""

from __future__ import annotations

import hashlib
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from trueup.drivers.local.place import machine_id
from trueup.engine.dispatcher import Threads
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import StoreError
from trueup.store import Store, logs

_PUBLISH_EVERY = 1.0
_LAST_WORDS = 3.0


def station_of(store: Store) -> str:
    place = f"{machine_id()} {os.geteuid()} {store.folder.resolve()}"
    return hashlib.sha256(os.fsencode(place)).hexdigest()[:12]


class Publisher:
    """Keeps the logs in the store up to date, once this process has begun to make calls."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._closing = threading.Event()
        self._once = threading.Lock()
        self._thread = threading.Thread(target=self._keep, name="trueup logs", daemon=True)

    def executor(self) -> Threads:
        if not self._store.is_local and self._once.acquire(blocking=False):
            self._thread.start()
        return Threads()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(_LAST_WORDS)

    def _keep(self) -> None:
        station, last = station_of(self._store), False
        while not last:
            last = self._closing.wait(_PUBLISH_EVERY)
            # Whatever is missed, a later pass of any process here makes up for.
            with suppress(StoreError, OSError):
                logs.publish(self._store, station)


def logs_of(around: Surroundings, stack: str, uid: str) -> list[Path]:
    """Oldest first, from whichever machines have run its scripts. Not all need exist."""
    own = around.site(stack).log(uid)
    if around.store.is_local:
        return [own]
    try:
        return logs.fetch(around.store, around.station, uid, own)
    except OSError as error:
        raise StoreError(f"cannot keep a copy of a log in {own.parent}: {error.strerror}") from None


def tidy(store: Store) -> None:
    """Remove the files of records that another machine has pruned."""
    paths = [path for name in ("logs", "work") for path in (store.folder / name).glob("*")]
    ended = set(logs.ended(store, {path.name.partition(".")[0] for path in paths}))
    for path in paths:
        if path.name.partition(".")[0] in ended:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
