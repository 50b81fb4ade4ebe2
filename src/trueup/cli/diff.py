"""The difference between two values of a property."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueup.cli.text import Styled, count
from trueup.model.masking import HIDDEN
from trueup.model.plans import UNKNOWN

_COLOURS = {"+": "green", "-": "red", "~": "yellow", " ": "dim"}
_CONTEXT = 2
# What fits on one line beside its name.
_SHORT = 72


def rows(path: str, old: Any, new: Any) -> Iterator[Styled]:
    """None stands for a value that is not set."""
    if old is None or new is None:
        if old is not new:
            yield from _whole("+", path, new) if old is None else _whole("-", path, old)
    elif _same(old, new):
        # Listed as changed though it reads the same: the change is in what is masked.
        yield _row("~", f"{path}: {HIDDEN if HIDDEN in _literal(new) else _literal(new)}")
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        yield from _mappings(path, old, new)
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        yield from _lists(path, old, new)
    elif _is_text(old) and _is_text(new) and (_is_block(old) or _is_block(new)):
        yield _row("~", f"{path}:")
        yield from _texts(old, new)
    elif len(_literal(old)) + len(_literal(new)) <= _SHORT:
        yield _row("~", f"{path}: {_literal(old)} -> {_literal(new)}")
    else:
        yield from _whole("-", path, old)
        yield from _whole("+", path, new)


def _mappings(path: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Styled]:
    for key in {**old, **new}:
        if key in old and key in new and _same(old[key], new[key]):
            continue
        if old.get(key) is None and new.get(key) is None:
            yield _row("+" if key in new else "-", f"{_child(path, key)}: null")
        yield from rows(_child(path, key), old.get(key), new.get(key))


def _lists(path: str, old: Sequence[Any], new: Sequence[Any]) -> Iterator[Styled]:
    """Items are matched by value, so one put in at the front is one line."""
    matcher = difflib.SequenceMatcher(None, [*map(_key, old)], [*map(_key, new)])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        before, after = range(old_start, old_end), range(new_start, new_end)
        if len(before) == len(after):
            for i, j in zip(before, after, strict=True):
                yield from rows(f"{path}[{j}]", old[i], new[j])
            continue
        for i in before:
            yield from _whole("-", f"{path}[{i}]", old[i])
        for j in after:
            yield from _whole("+", f"{path}[{j}]", new[j])


def _texts(old: str, new: str) -> Iterator[Styled]:
    before, after = _lines(old), _lines(new)
    reached = 0
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT):
        if skipped := group[0][1] - reached:
            yield _row(" ", f"... {count(skipped, 'unchanged line')}", "    ")
        for tag, old_start, reached, new_start, new_end in group:
            for line in before[old_start:reached]:
                yield _row(" " if tag == "equal" else "-", line, "    ")
            for line in after[new_start:new_end] if tag != "equal" else ():
                yield _row("+", line, "    ")
    if skipped := len(before) - reached:
        yield _row(" ", f"... {count(skipped, 'unchanged line')}", "    ")
    if old.endswith("\n") != new.endswith("\n"):
        yield _row("+" if new.endswith("\n") else "-", "(the newline at the end)", "    ")


def _whole(mark: str, path: str, value: Any) -> Iterator[Styled]:
    if _is_block(value):
        yield _row(mark, f"{path}:")
        yield from (_row(mark, line, "    ") for line in _lines(value))
    elif isinstance(value, Mapping) and len(_literal(value)) > _SHORT:
        for key, item in value.items():
            yield from _whole(mark, _child(path, key), item)
    elif isinstance(value, list | tuple) and len(_literal(value)) > _SHORT:
        for index, item in enumerate(value):
            yield from _whole(mark, f"{path}[{index}]", item)
    else:
        yield _row(mark, f"{path}: {_literal(value)}")


def _row(mark: str, text: str, indent: str = "") -> Styled:
    return Styled(f"{indent}{mark} {text}", _COLOURS[mark])


def _child(path: str, key: object) -> str:
    return f"{path}.{key}" if str(key).isidentifier() else f"{path}[{_literal(key)}]"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value not in (UNKNOWN, HIDDEN)


def _is_block(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value[:-1]


def _same(old: Any, new: Any) -> bool:
    # Python has 1 == True, which a stack file does not.
    return _key(old) == _key(new)


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def _literal(value: Any) -> str:
    if value in (UNKNOWN, HIDDEN):
        return str(value)
    # Scripts are full of double quotes, and read badly with each one escaped.
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False, default=str)
