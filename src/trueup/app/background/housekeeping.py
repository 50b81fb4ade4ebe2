"""A daemon's chore of pruning: the store, each stack, this machine's files, and its own memory."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from pathlib import Path

from trueup.app.background.journal import Journal
from trueup.app.background.memory import free_memory
from trueup.app.station import tidy
from trueup.controllers.pruning import forget_folder, prune, prune_store
from trueup.engine.surroundings import Surroundings
from trueup.model.durations import format_duration
from trueup.model.pools import owner_of

_EVERY = 600.0


class Housekeeper:
    def __init__(
        self, around: Surroundings, journal: Journal, keep: float, uploads: Path | None
    ) -> None:
        self.every = min(_EVERY, keep / 4)
        self._around = around
        self._journal = journal
        self._keep = keep
        self._uploads = uploads or around.store.folder / "uploads"
        # The last transaction of each stack that has nothing left to prune.
        self._spent: dict[str, int] = {}

    def tick(self, seqs: Mapping[str, int], stopping: threading.Event) -> None:
        around = self._around
        free_memory()
        prune_store(around, self._keep)
        if not around.store.is_local:
            tidy(around.store)
        for name, seq in seqs.items():
            if stopping.is_set():
                return
            owner = owner_of(name)
            if self._spent.get(owner, -1) == seqs.get(owner):
                continue
            try:
                if prune(around, name, self._keep):
                    self._clear_uploads(name, seq)
                    self._spent[name] = seq
            except Exception as error:
                then = f"trying again in {format_duration(self.every)}"
                self._journal.failure("pruning", error, then, name)

    def _clear_uploads(self, stack: str, seq: int) -> None:
        if not self._uploads.exists():
            return
        from trueup.app.serving.folders import StackFolder

        def is_unchanged() -> bool:
            with self._around.store.read() as transaction:
                return transaction.seq(stack) == seq

        folder = StackFolder(self._uploads, self._around.store.id, stack)
        folder.clear(is_unchanged)
        if not folder.path.exists():
            forget_folder(self._around, stack, seq, folder.path.resolve())
