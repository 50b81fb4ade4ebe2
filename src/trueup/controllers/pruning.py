"""Keeps a stack's history, and the files of what is gone, within their bounds."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from trueup.engine.surroundings import Surroundings
from trueup.store import pruning

# Long enough to read in the morning why something was replaced in the night.
LOGS_KEPT = pruning.DAY


def prune(around: Surroundings, stack: str) -> None:
    """Safe beside any other work on the stack. Writes nothing if there is nothing to drop."""
    site, now = around.site(stack), around.clock()
    with around.store.read() as transaction:
        if (stored := transaction.stack(stack)) is None:
            return
        gone = [
            each
            for each in pruning.long_gone(transaction, stack, now)
            if each.since < now - LOGS_KEPT or not site.log(each.uid).exists()
        ]
        if not gone and not pruning.has_surplus(transaction, stored, now):
            return
    if gone:
        # Files go first: after a kill in between, their records still lead the next pass to them.
        for path in site.workdir(gone[0].uid), site.log(gone[0].uid):
            _clear(path.parent, {each.uid for each in gone})
    with around.store.write() as transaction:
        transaction.lock(stack)
        if (stored := transaction.stack(stack)) is not None:
            pruning.drop(transaction, stored, gone, now)


def _clear(folder: Path, uids: Collection[str]) -> None:
    """Remove each UID and UID.ANYTHING. What cannot be removed must not fail an apply."""
    with suppress(OSError):
        for path in [each for each in folder.iterdir() if each.name.partition(".")[0] in uids]:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
