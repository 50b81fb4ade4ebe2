"""Reads a resource's logs, which may grow, rotate and multiply meanwhile."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from trueup.cli.text import undecorated


class LogReader:
    def __init__(self) -> None:
        # By inode, so that a log is known again after it is rotated; and held open, so that its
        # inode cannot pass to another file.
        self._files: dict[int, BinaryIO] = {}
        self._unended: dict[int, bytes] = {}

    def read(self, logs: Iterable[Path], *, to_the_end: bool) -> Iterator[str]:
        """What is new, oldest first. Unless `to_the_end`, a line may wait a turn for its rest."""
        present = {self._open(each) for log in logs for each in (Path(f"{log}.1"), log)}
        for inode, file in list(self._files.items()):
            new = file.read()
            *lines, rest = (self._unended.pop(inode, b"") + new).split(b"\n")
            if rest and (to_the_end or not new or inode not in present):
                lines.append(rest)
            elif rest:
                self._unended[inode] = rest
            if inode not in present:
                self._files.pop(inode).close()
            for line in lines:
                # A progress meter redraws itself after each carriage return.
                yield from undecorated(line.decode(errors="replace")).strip("\r").split("\r")

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _open(self, path: Path) -> int | None:
        try:
            file = path.open("rb")
        except FileNotFoundError:
            return None
        inode = os.fstat(file.fileno()).st_ino
        if self._files.setdefault(inode, file) is not file:
            file.close()
        return inode
