"""Makes the folders that files need, and removes them with the last file in them."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trueup.model.durability import sync_folder


@dataclass(frozen=True, slots=True)
class MadeFolders:
    """A note for each folder that Trueup made.

    The notes are shared by all files, since the one that made a folder is not always the last
    to leave it.
    """

    notes: Path

    def make(self, folder: Path) -> None:
        for each in (*reversed(folder.parents), folder):
            if os.path.lexists(each):
                continue
            # The note comes first: a folder without one would be taken for the user's.
            self.notes.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._note(each).touch()
            each.mkdir(exist_ok=True)
            sync_folder(each.parent)

    def prune(self, folder: Path) -> None:
        for each in (folder, *folder.parents):
            if self._note(each).exists():
                with suppress(OSError):
                    each.rmdir()
            if os.path.lexists(each):
                return
            self._note(each).unlink(missing_ok=True)

    def _note(self, folder: Path) -> Path:
        return self.notes / hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
