"""Where a type wants text, and where a number.

YAML reads `1.10` as 1.1, `0644` as 420 and `no` as false. Where only text will do, what was typed
is meant; and where a number is wanted, `010` could be 8 or 10.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel


@dataclass(frozen=True, slots=True)
class Wanted:
    """None stands for any value, which is then taken as YAML reads it."""

    text: bool = False
    number: bool = False
    # Of a map's entries by their keys; and of its other entries, or a list's items.
    entries: Mapping[str, Wanted | None] = field(default_factory=dict)
    inside: Wanted | None = None

    def at(self, key: str) -> Wanted | None:
        return self.entries.get(key, self.inside)


TEXT = Wanted(text=True)
NUMBER = Wanted(number=True)
TEXTS = Wanted(text=True, inside=TEXT)


@functools.cache
def wanted_by(spec_type: type[BaseModel]) -> Wanted:
    return _wanted(spec_type, ()) or Wanted()


def _wanted(annotation: Any, around: tuple[type, ...]) -> Wanted | None:
    scalars: set[type] = set()
    entries: dict[str, Wanted | None] = {}
    inside = None
    for option in _options(annotation):
        kind, arguments = get_origin(option) or option, get_args(option)
        if kind is Literal:
            scalars.update(map(type, arguments))
        elif kind is Any or not isinstance(kind, type) or kind in around:
            return None
        elif issubclass(kind, BaseModel):
            for name, each in kind.model_fields.items():
                entries[name] = _wanted(each.annotation, (*around, kind))
        elif issubclass(kind, Collection) and arguments:
            inside = _wanted(arguments[-1 if issubclass(kind, Mapping) else 0], around)
        elif kind is not types.NoneType:
            scalars.add(kind)
    text = bool(scalars) and all(issubclass(kind, str) for kind in scalars)
    return Wanted(text, bool(scalars & {int, float}), entries, inside)


def _options(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Annotated:
        yield from _options(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, types.UnionType):
        for each in get_args(annotation):
            yield from _options(each)
    else:
        yield annotation
