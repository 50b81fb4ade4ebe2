"""Carries what a script prints to its log and its folder, with the secrets taken out first."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from trueup.runner import masking
from trueup.runner.supervisor.orders import Order

BLOCK = 1 << 16
_TAIL = 4096


class Stream:
    """One with no name is only logged."""

    def __init__(self, order: Order, name: bytes | None = None, capture: int = 0) -> None:
        self._order = order
        self._tail_path = None if name is None else b"%b/%b.tail" % (order.folder, name)
        self._room = capture
        self._held = self._tail = b""
        self._kept: list[bytes] = []
        self._prefix = masking.MARK + order.token.encode()

    def take(self, block: bytes, *, last: bool = False) -> None:
        """Pass it on, all but an end that the next block might complete into a secret."""
        text, hidden = self._held + block.replace(b"\0", b""), self._order.hidden
        end = len(text) if last else masking.unfinished(text, hidden)
        present = sorted((form for form in hidden if form in text), key=len, reverse=True)
        shown, done = [], 0
        for match in re.finditer(b"|".join(map(re.escape, present)), text) if present else ():
            if match.start() >= end:
                break
            before, number = text[done : match.start()], hidden.index(match[0]) + 1
            shown += [before, b"***"]
            self._keep(before, len(before))
            self._keep(b"%b%d%b" % (self._prefix, number, masking.MARK), len(match[0]))
            done = match.end()
        rest, self._held = text[done:end], text[max(done, end) :]
        self._keep(rest, len(rest))
        if shown or rest:
            self._show(b"".join([*shown, rest]))

    def cut(self) -> bytes:
        """What was captured. Whatever a background child prints from now on is only logged."""
        self.take(b"", last=True)
        kept, self._kept, self._room, self._tail_path = self._kept, [], 0, None
        return b"".join([*kept, self._prefix, b"."])

    def _keep(self, text: bytes, stands_for: int) -> None:
        if self._room > 0:
            self._kept.append(text)
            self._room -= stands_for

    def _show(self, text: bytes) -> None:
        # A full disk must not hold up the script.
        with suppress(OSError):
            log(self._order, text)
        if self._tail_path is not None:
            # It never shrinks, so it is written over: emptying a file first has ext4 flush it.
            self._tail = (self._tail + text[-_TAIL:])[-_TAIL:]
            with suppress(OSError):
                write(self._tail_path, self._tail)


def log(order: Order, text: bytes) -> None:
    """By name each time, since another script of the same object may have rotated it."""
    if order.log is not None and write(order.log, text, os.O_APPEND) > order.log_limit:
        os.replace(order.log, order.log + b".1")
        write(order.log, b"")


def write(path: bytes, content: bytes, flags: int = 0) -> int:
    """Returns where in the file it ends."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
        return os.lseek(descriptor, 0, os.SEEK_END)
    finally:
        os.close(descriptor)
