"""Reads a provider's description of an object."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def gather(description: Any, paths: Iterable[str]) -> tuple[Any, ...]:
    """The distinct values at dotted paths, each of which fans out over the lists on its way."""
    found: list[Any] = []
    for path in paths:
        values = [description]
        for key in path.split("."):
            step = [each for value in values if (each := value.get(key))]
            values = [
                item for each in step for item in (each if isinstance(each, list) else [each])
            ]
        found += values
    return tuple(dict.fromkeys(found))
