"""Keeps history, and the records and files of what is gone, within their bounds."""

from __future__ import annotations

import math
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from trueup.engine.orphan_calls import can_list
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.store import Transaction, access, orphans, paces, pruning
from trueup.store.ledger import Ledger

# Long enough to read in the morning why something was replaced in the night.
LOGS_KEPT = pruning.DAY


def prune(around: Surroundings, stack: str, keep: float = math.inf) -> bool:
    """Safe beside any other work on the stack. Writes nothing if there is nothing to drop.

    Returns whether it is spent: nothing more of it will ever go, unless it is applied again.
    """
    site, now = around.site(stack), around.clock()
    with around.store.read() as transaction:
        if (stored := transaction.stack(stack)) is None:
            return False
        gone = [
            each
            for each in pruning.long_gone(transaction, stack, now, keep)
            if each.since < now - min(LOGS_KEPT, keep) or not site.log(each.uid).exists()
        ]
        if not gone and not pruning.has_surplus(transaction, stored, now, keep):
            return pruning.is_spent(transaction, stored, now, keep)
        traceless = [each.uid for each in gone if not _needs_ending(around, transaction, each.uid)]
    if gone:
        # Files go first: after a kill in between, their records still lead the next pass to them.
        for path in site.workdir(gone[0].uid), site.log(gone[0].uid):
            _clear(path.parent, {each.uid for each in gone})
    with around.store.write() as transaction:
        transaction.lock(stack)
        if (stored := transaction.stack(stack)) is not None:
            pruning.drop(transaction, stored, gone, now, keep)
            pruning.drop_endings(transaction, traceless)
    return False


def prune_store(around: Surroundings, keep: float = math.inf) -> None:
    """What belongs to no stack."""
    now = around.clock()
    replies_kept = min(pruning.REPLIES_KEPT, max(keep, pruning.LEAST_REPLIES_KEPT))
    with around.store.write() as transaction:
        pruning.note_horizon(transaction, now, keep)
        Ledger(transaction).prune(now, keep)
        access.prune_replies(transaction, now - replies_kept)
        paces.prune(transaction, now)


def forget_folder(around: Surroundings, stack: str, seq: int, folder: Path) -> None:
    """A spent stack's uploads are gone, so no orphan sweep need look there again."""
    with around.store.read() as transaction:
        scopes = orphans.scopes_within(transaction, folder)
    if scopes:
        with around.store.write() as transaction:
            # An apply since then may have made something there.
            if transaction.lock(stack) == seq:
                orphans.drop_scopes(transaction, scopes)


def _needs_ending(around: Surroundings, transaction: Transaction, uid: str) -> bool:
    """The orphan sweep asks how it ended, and other machines whether its files may go."""
    if not around.store.is_local or (record := transaction.record(uid)) is None:
        return True
    try:
        return can_list(around.catalog.driver(record.type))
    except InputError:
        return True


def _clear(folder: Path, uids: Collection[str]) -> None:
    """Remove each UID and UID.ANYTHING. What cannot be removed must not fail an apply."""
    with suppress(OSError):
        for path in [each for each in folder.iterdir() if each.name.partition(".")[0] in uids]:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
