"""A stack's resources and their relations. Properties are left out: they are not masked."""

from __future__ import annotations

from dataclasses import dataclass

from trueup.app import status
from trueup.engine.surroundings import Surroundings


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    type: str
    depends_on: tuple[str, ...]
    contained_in: str | None


def nodes(around: Surroundings, stack: str) -> list[Node]:
    found = status.graph(around, stack).values()
    return [Node(each.name, each.type, each.depends_on, each.contained_in) for each in found]
