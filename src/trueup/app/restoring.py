"""Backs the store up, and puts a backup in its place."""

from __future__ import annotations

import secrets
import time
from contextlib import closing
from pathlib import Path

from trueup.app import liveness
from trueup.app.addresses import stack_names
from trueup.app.settings import Settings
from trueup.engine.leases import is_live
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import DamagedStore, InputError
from trueup.model.pools import owner_of
from trueup.store import Store, backups, daemons


class NeedsConsent(InputError):
    """Nothing was done; ask, and call again."""


def back_up(around: Surroundings, path: Path) -> None:
    backups.back_up(around.store, path)


def restore(settings: Settings, path: Path, *, overwrite: bool) -> Path | None:
    """Replace the store with a backup. Returns where what it replaced was put, if anywhere."""
    folder, url = settings.location()
    with backups.open_backup(path) as backup:
        try:
            with closing(settings.open_store()) as store:
                kept = _keep_a_copy(store, overwrite=overwrite)
                backups.restore(store, backup)
                return kept
        except DamagedStore:
            if url is not None:
                raise
        aside = backups.set_aside(folder)
        with closing(settings.open_store()) as store:
            backups.restore(store, backup)
        return aside


def _keep_a_copy(store: Store, *, overwrite: bool) -> Path | None:
    backups.check_rows(store)
    with store.read() as transaction:
        names = stack_names(transaction)
        leases = [lease for name in transaction.stack_names() for lease in transaction.leases(name)]
        present = daemons.running(transaction, liveness.has_died, store.clock())
    if present:
        raise InputError(f"a daemon (pid {present[0].pid}) runs on this store; stop it first")
    if busy := [each.stack for each in leases if is_live(each, liveness.has_died, store.clock())]:
        raise InputError(f"a run of '{owner_of(busy[0])}' is in progress; let it end, or cancel it")
    if not names:
        return None
    if not overwrite:
        raise NeedsConsent(
            f"the store has {len(names)} stack(s), and what was made since the backup"
            " would be left without a record"
        )
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
    kept = store.folder / f"before-restore-{stamp}.db"
    backups.back_up(store, kept)
    return kept
