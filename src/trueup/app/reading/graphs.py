"""A stack's resources and their relations. Properties are left out: they are not masked."""

from __future__ import annotations

from dataclasses import dataclass

from trueup.app.addresses import known_stack
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    type: str
    depends_on: tuple[str, ...]
    contained_in: str | None


def nodes(around: Surroundings, stack: str) -> list[Node]:
    """In dependency order."""
    snapshot = known_stack(around, stack)
    if snapshot.destroyed:
        raise InputError(f"stack '{stack}' has been destroyed")
    found = snapshot.revision.definition.resources.values()
    return [Node(each.name, each.type, each.depends_on, each.contained_in) for each in found]
