"""Reads a resource's logs, which may grow, rotate and multiply meanwhile."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

# Colours and erasures, which scripts print freely and which say nothing once spelled out.
_DECORATION = re.compile(r"\x1b\[[0-9;]*[mK]")
_PROOF = 64


def undecorated(text: str) -> str:
    return _DECORATION.sub("", text)


class LogReader:
    def __init__(self, cursor: str = "") -> None:
        """With an earlier reader's `cursor`, it goes on where that one stopped."""
        places = [[int(number) for number in each.split(".")] for each in cursor.split("-") if each]
        self._places = {inode: rest for inode, *rest in places}
        # The last read stopped at its limit.
        self.has_more = False
        # By inode, so that a log is known again after it is rotated; and held open, so that its
        # inode cannot pass to another file.
        self._files: dict[int, BinaryIO] = {}
        self._unended: dict[int, bytes] = {}

    def read(self, logs: Iterable[Path], *, to_the_end: bool, most: int = -1) -> Iterator[str]:
        """What is new, oldest first. Unless `to_the_end`, a line may wait a turn for its rest."""
        present = {self._open(each) for log in logs for each in (Path(f"{log}.1"), log)}
        for inode, file in list(self._files.items()):
            new = file.read(most)
            self.has_more = 0 <= most <= len(new)
            most -= len(new) if most > 0 else 0
            *lines, rest = (self._unended.pop(inode, b"") + new).split(b"\n")
            ended = to_the_end or not new or inode not in present
            if rest and ended and not self.has_more:
                lines.append(rest)
            elif rest:
                self._unended[inode] = rest
            if inode not in present:
                self._files.pop(inode).close()
            for line in lines:
                # A progress meter redraws itself after each carriage return.
                yield from undecorated(line.decode(errors="replace")).strip("\r").split("\r")
            if self.has_more:
                return

    def cursor(self) -> str:
        places = (
            (inode, file.tell(), len(self._unended.get(inode, b"")), _proof(file, file.tell()))
            for inode, file in self._files.items()
        )
        return "-".join(".".join(map(str, place)) for place in places)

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
        elif inode in self._places:
            end, unended, proof = self._places.pop(inode)
            # No reader held it open meanwhile, so the inode may be another log's by now.
            if unended <= end <= os.fstat(file.fileno()).st_size and proof == _proof(file, end):
                file.seek(end - unended)
                self._unended[inode] = file.read(unended)
        return inode


def _proof(file: BinaryIO, end: int) -> int:
    return zlib.crc32(os.pread(file.fileno(), min(end, _PROOF), max(end - _PROOF, 0)))
