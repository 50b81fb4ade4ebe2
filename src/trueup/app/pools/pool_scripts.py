"""A pool's `unknown` scripts. They have no record, so a folder tells the next daemon of them.

    work/UID.unknown/ANY/       one run, until its outcome has been read
    work/UID.unknown/ANY/id     what it deletes; empty for a listing

Pruning clears what is left once the pool's record, UID, is gone.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from trueup.controllers.pools.stock import Source
from trueup.drivers.local.scripts import environment
from trueup.engine.calls import Site
from trueup.model.copying import replace
from trueup.model.driver import Target
from trueup.model.masking import mask_text
from trueup.runner import Outcome, Script, run_in

# What was decided on an old listing is not begun now. This runs in its place.
_NOT_BEGUN = "echo its daemon ended before it began >&2; exit 1"


@dataclass(frozen=True, slots=True)
class Leftover:
    """A run that an earlier daemon did not see to its end."""

    folder: Path
    id: str | None


@dataclass(frozen=True, slots=True)
class PoolScripts:
    """`id` is the machine that a script deletes, and None for the listing."""

    site: Site
    source: Source

    @contextmanager
    def turn(self) -> Iterator[list[Leftover] | None]:
        """Run scripts only inside it. None says that another daemon here is at work on the pool."""
        self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        handle = os.open(self._folder, os.O_RDONLY)
        try:
            yield list(self._leftovers()) if _lock(handle) else None
        finally:
            os.close(handle)

    def run(self, text: str, id: str | None = None) -> Outcome:
        folder = self._folder / uuid.uuid4().hex
        folder.mkdir()
        (folder / "id").write_text(mask_text(id or "", self.source.record.secrets), "utf-8")
        return _see_through(folder, self._script(text, id))

    def rejoin(self, leftover: Leftover) -> Outcome:
        script = replace(self._script(_NOT_BEGUN, None), capture=leftover.id is None)
        return _see_through(leftover.folder, script)

    @property
    def _folder(self) -> Path:
        return self.site.workdir(f"{self.source.record.uid}.unknown")

    def _leftovers(self) -> Iterator[Leftover]:
        for folder in sorted(self._folder.iterdir()):
            try:
                yield Leftover(folder, (folder / "id").read_text("utf-8", "replace") or None)
            except FileNotFoundError:
                shutil.rmtree(folder, ignore_errors=True)

    def _script(self, text: str, id: str | None) -> Script:
        record, spec = self.source.record, self.source.spec
        assert spec.unknown is not None
        target = Target(
            store=self.site.store,
            uid=record.uid,
            stack=self.site.stack,
            resource=record.name,
            spec=spec,
            scope=spec.place,
            id=id,
            variables={"TRUEUP_POOL": record.name},
        )
        folder, timeout = Path(spec.place["folder"]), spec.unknown.timeout
        return Script(text, folder, environment(target), timeout, record.secrets, id is None)


def _lock(handle: int) -> bool:
    """It is held until the handle is closed, or its process dies."""
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _see_through(folder: Path, script: Script) -> Outcome:
    try:
        return run_in(folder, script)
    finally:
        # Crash window: without `id`, a folder that is half removed is not taken for a run.
        (folder / "id").unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
