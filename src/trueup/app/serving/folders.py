"""The folder in which an uploaded stack's scripts run, on the server that accepted it.

Its path never changes, since records name it and scripts leave files in it. A manifest tells
what uploads put there from what scripts did.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from trueup.app.serving.uploads import Content
from trueup.model.durability import sync_folder
from trueup.model.errors import InputError, TrueupError

# In the manifest, in place of a digest: it is there only for a plan, or is being replaced.
_LENT, _CHANGING = "lent", "changing"

Files = Mapping[str, Content]


class StackFolder:
    def __init__(self, root: Path, store_id: str, stack: str) -> None:
        digest = hashlib.sha256(f"{store_id}/{stack}".encode()).hexdigest()[:12]
        self._root = root
        self._home = root / f"{re.sub(r'[^A-Za-z0-9_]', '-', stack)[:40]}-{digest}"
        self._staged = self._home / "staged"
        self._manifest = self._home / "manifest.json"
        self.path = self._home / "files"

    @contextmanager
    def lending(self, files: Files | None, *, keep: bool = False) -> Iterator[None]:
        """For a plan, whose checks may be new scripts. What the stack runs on is not replaced.

        With `keep`, they stay if the block succeeds.
        """
        if not files:
            yield
            return
        with ExitStack() as held:
            # Under the lock, or what another plan has been lent would pass for being there.
            manifest = held.enter_context(self._locked())
            if not (lent := {name: files[name] for name in self._missing(files)}):
                held.close()
                yield
                return
            try:
                self._write_manifest(manifest | dict.fromkeys(lent, _LENT))
                self._move_in(self._stage(lent))
                yield
                if keep:
                    manifest |= {name: _digest(content) for name, content in lent.items()}
                    lent = {}
            finally:
                self._remove(lent)
                self._write_manifest(manifest)

    @contextmanager
    def installing(self, files: Files | None) -> Iterator[Callable[[], None]]:
        """Gives the quick last step, to be taken just before the run commits.

        After a kill between the two, new scripts stand beside the old revision, as they do
        wherever somebody has edited a folder and not yet applied it.
        """
        if files is None:
            yield lambda: None
            return
        with self._locked() as manifest:
            digests = {name: _digest(content) for name, content in files.items()}
            # One that a script has changed stays so, until the upload's changes.
            changed = {name for name in files if manifest.get(name) != digests[name]}
            staged = self._stage({name: files[name] for name in {*changed, *self._missing(files)}})

            def install() -> None:
                self._write_manifest(manifest | dict.fromkeys(staged, _CHANGING))
                self._remove(manifest.keys() - files.keys())
                self._move_in(staged)
                self._write_manifest(digests)

            yield install

    def clear(self, is_unused: Callable[[], bool]) -> None:
        """Remove what uploads put there, and the folder itself unless scripts have left more."""
        if not self._home.exists():
            return
        with self._locked() as manifest:
            # An apply commits under this lock.
            if not is_unused():
                return
            self._remove(sorted(manifest, reverse=True))
            self._manifest.unlink(missing_ok=True)
            with suppress(OSError):
                self.path.rmdir()
                (self._home / "lock").unlink()
                self._home.rmdir()

    def _missing(self, files: Files) -> list[str]:
        return [name for name in files if not os.path.lexists(self.path / name)]

    @contextmanager
    def _locked(self) -> Iterator[dict[str, str]]:
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._lock():
                self.path.mkdir(exist_ok=True)
                for folder in self._root.parent, self._root:
                    sync_folder(folder)
                manifest = {}
                with suppress(FileNotFoundError):
                    manifest = json.loads(self._manifest.read_bytes())
                self._remove([name for name, digest in manifest.items() if digest == _LENT])
                try:
                    yield {name: digest for name, digest in manifest.items() if digest != _LENT}
                finally:
                    shutil.rmtree(self._staged, ignore_errors=True)
        except OSError as error:
            raise TrueupError(f"cannot keep the upload in {self.path}: {error}") from None

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Tried again if `clear` takes the folder or the lock away meanwhile."""
        while True:
            self._home.mkdir(mode=0o700, exist_ok=True)
            try:
                lock = (self._home / "lock").open("w")
            except FileNotFoundError:
                if os.path.lexists(self._home / "lock"):
                    raise
                continue
            with lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if os.fstat(lock.fileno()).st_nlink:
                    yield
                    return

    def _stage(self, files: Files) -> dict[str, Path]:
        shutil.rmtree(self._staged, ignore_errors=True)
        self._staged.mkdir()
        staged = {name: self._staged / str(number) for number, name in enumerate(files)}
        for name, draft in staged.items():
            if not self._is_inside(name):
                raise InputError(f"{name} would be written through a link, outside of the folder")
            _write(draft, files[name].data, 0o755 if files[name].executable else 0o644)
        return staged

    def _move_in(self, staged: Mapping[str, Path]) -> None:
        for name, draft in staged.items():
            target = self.path / name
            if name.endswith("/"):
                target.mkdir(parents=True, exist_ok=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                # A script that is running goes on with the file that it opened.
                draft.replace(target)
        for folder in {parent for name in staged for parent in Path(name).parents}:
            sync_folder(self.path / folder)

    def _remove(self, names: Collection[str]) -> None:
        for name in filter(self._is_inside, names):
            # A folder that scripts have put something in is not empty, and stays.
            with suppress(OSError):
                (os.rmdir if name.endswith("/") else os.unlink)(self.path / name)
                for parent in Path(name).parents[:-1]:
                    (self.path / parent).rmdir()

    def _is_inside(self, name: str) -> bool:
        parent = Path(os.path.realpath((self.path / name).parent))
        return parent.is_relative_to(os.path.realpath(self.path))

    def _write_manifest(self, manifest: Mapping[str, str]) -> None:
        draft = self._manifest.with_suffix(".new")
        _write(draft, json.dumps(manifest).encode(), 0o600)
        draft.replace(self._manifest)
        sync_folder(self._home)


def _write(path: Path, data: bytes, mode: int) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _digest(content: Content) -> str:
    return hashlib.sha256(bytes([content.executable]) + content.data).hexdigest()
