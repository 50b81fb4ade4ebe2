"""Tells the daemons on this machine at once that a stack has changed.

Each holds a FIFO open in the state folder, and whoever commits writes the stack's name to them all.
It is only a hint: a daemon also polls the store, so a ring that is lost costs only time.
"""

from __future__ import annotations

import errno
import os
import selectors
import stat
import uuid
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_FOLDER = "daemons"
_SUFFIX = ".bell"


def ring(folder: Path, stacks: Collection[str]) -> None:
    """Never blocks and never raises."""
    with suppress(OSError):
        for name in os.listdir(f"{folder}/{_FOLDER}"):
            if name.endswith(_SUFFIX):
                with suppress(OSError):
                    _ring(folder / _FOLDER / name, stacks)


def _ring(path: Path, stacks: Collection[str]) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError as error:
        # Nobody reads it, so its daemon was killed.
        if error.errno == errno.ENXIO:
            path.unlink()
        return
    try:
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            for stack in stacks:
                os.write(descriptor, stack.encode(errors="replace") + b"\n")
    finally:
        os.close(descriptor)


class Bell:
    """Raises OSError where the state folder cannot hold a FIFO."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / _FOLDER / f"{uuid.uuid4().hex}{_SUFFIX}"
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        # It gets its name only once it is open, or a committer could clear it as stale.
        draft = self._path.with_suffix(".new")
        os.mkfifo(draft, 0o600)
        # Open for writing too, so that it does not read as ended between committers.
        self._descriptor = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
        draft.rename(self._path)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._descriptor, selectors.EVENT_READ)

    def wait(self, timeout: float) -> set[str]:
        """The stacks that it has been rung for, after waiting up to `timeout` for the first."""
        if not self._selector.select(timeout):
            return set()
        return set(os.read(self._descriptor, 1 << 20).decode(errors="replace").split("\n")) - {""}

    def wake(self, stack: str = "") -> None:
        """End a wait, from any thread."""
        with suppress(BlockingIOError):
            os.write(self._descriptor, stack.encode(errors="replace") + b"\n")

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._selector.close()
        os.close(self._descriptor)
