"""Makes any text safe to print, and lays it out."""

from __future__ import annotations

import json
import re
import time
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from trueup.app.reading.logs import undecorated

# Control characters but tab and newline, line separators, and marks that reorder text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# One very long cell must not push the rest of every row off the screen.
_WIDEST_COLUMN = 48
_MOST_LISTED = 8


class Styled(NamedTuple):
    """Style travels beside the text, never inside it, so no text can be taken for markup."""

    text: str
    style: str = ""


Part = str | Styled
Line = Sequence[Part]


def spelled_out(text: str) -> str:
    """One line in which what a terminal would act on is visible instead."""
    if text.isascii() and text.isprintable():
        return text
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text).replace("\n", "\\n")


def one_line(text: str) -> str:
    """For messages, which may quote several lines of a script's output."""
    if text.isascii() and text.isprintable():
        return text.strip()
    lines = (line.strip() for line in re.split(r"[\r\n]+", undecorated(text)))
    return spelled_out(" | ".join(filter(None, lines)))


def styled(part: Part) -> Styled:
    return Styled(part) if isinstance(part, str) else part


def width(text: str) -> int:
    """In terminal cells."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def cut(text: str, cells: int) -> str:
    if width(text) <= cells:
        return text
    text = text[: max(cells - 3, 0)]
    while text and width(text) > cells - 3:
        text = text[:-1]
    return text + "..."[:cells]


def table(rows: Iterable[Line], indent: str = "") -> list[Line]:
    cells = [[Styled(spelled_out(p.text), p.style) for p in map(styled, row)] for row in rows]
    widths = [
        min(max(width(cell.text) for cell in column), _WIDEST_COLUMN)
        for column in zip(*cells, strict=True)
    ]
    lines: list[Line] = []
    for row in cells:
        while row and not row[-1].text:
            row.pop()
        line: list[Part] = [indent]
        for cell, cell_width in zip(row, widths, strict=False):
            line += [cell, " " * (max(cell_width - width(cell.text), 0) + 2)]
        lines.append(line[:-1])
    return lines


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = len(names[_MOST_LISTED:])
    return ", ".join(names[:_MOST_LISTED]) + (f" and {count(more, 'other')}" if more else "")


def clock_time(at: float, *, with_date: bool = False) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S" if with_date else "%H:%M:%S", time.localtime(at))
