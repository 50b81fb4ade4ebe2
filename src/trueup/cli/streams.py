"""Standard output and error. All that the commands print goes through here."""

from __future__ import annotations

import contextlib
import errno
import os
import select
from collections.abc import Iterable
from typing import TextIO

from trueup.cli.text import Line, Part, cut, spelled_out, styled, width

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


class Stream:
    """Writing never raises: a reader that leaves must not end a run."""

    def __init__(self, file: TextIO | None) -> None:
        self._file = file
        self.is_terminal = file is not None and file.isatty()
        self.can_redraw = self.is_terminal and os.environ.get("TERM", "dumb") != "dumb"
        self._coloured = self.can_redraw and not os.environ.get("NO_COLOR")
        self.encoding = (file and file.encoding) or "ascii"
        # Why output was lost, unless it was only that nobody reads it any more.
        self.failure: str | None = None

    def line(self, *parts: Part) -> None:
        self.lines([parts])

    def lines(self, lines: Iterable[Line]) -> None:
        self.write("".join(f"{self.render(line)}\n" for line in lines))

    def value(self, text: str) -> None:
        """A program that reads it needs it exact, whatever the locale."""
        if self.is_terminal:
            self.lines([line] for line in text.split("\n"))
        else:
            self.write(text + "\n", "utf-8")

    def render(self, line: Line, cells: int | None = None) -> str:
        pieces = []
        for text, style in map(styled, line):
            if not (text.isascii() and text.isprintable()):
                encoded = spelled_out(text).encode(self.encoding, "backslashreplace")
                text = encoded.decode(self.encoding)
            if cells is not None:
                text = cut(text.replace("\t", " "), cells)
                cells -= width(text)
            if text and style and self._coloured:
                text = f"\x1b[{';'.join(str(_CODES[s]) for s in style.split())}m{text}\x1b[0m"
            pieces.append(text)
        return "".join(pieces)

    def write(self, text: str, encoding: str | None = None) -> None:
        """As it is. Users' text goes through `render` first."""
        if self._file is None or not text:
            return
        try:
            self._file.buffer.write(text.encode(encoding or self.encoding, "backslashreplace"))
            self._file.buffer.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ECONNRESET) and not self.is_terminal:
                self.failure = error.strerror
            # Python flushes once more on its way out, and would complain.
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._file.fileno())
            self._file = None

    def size(self) -> os.terminal_size:
        with contextlib.suppress(OSError):
            if self._file and all(size := os.get_terminal_size(self._file.fileno())):
                return size
        return os.terminal_size((80, 24))

    def has_reader(self) -> bool:
        """Lets `-f | head` end even when there is nothing more to write."""
        if self._file is None:
            return False
        try:
            poll = select.poll()
            poll.register(self._file.fileno(), 0)
        except OSError:
            return True
        return not any(event & (select.POLLERR | select.POLLHUP) for _, event in poll.poll(0))
