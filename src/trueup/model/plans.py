"""What an apply would do, and why. Everything here is already masked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from trueup.model.records import Failure

UNKNOWN = "(known after apply)"
Kind = Literal["create", "update", "replace", "delete"]
# New before old; old lets go of its claims, then new; old before new.
Order = Literal["create-first", "hand-over", "delete-first"]


@dataclass(frozen=True, slots=True)
class PropertyChange:
    """None stands for a property that is not set."""

    name: str
    old: Any
    new: Any
    forces_replacement: bool = False


@dataclass(frozen=True, slots=True)
class Action:
    resource: str
    type: str
    action: Kind
    reason: str
    downtime: bool = False
    order: Order | None = None
    properties: tuple[PropertyChange, ...] = ()
    # It destroys a protected resource or one that holds data.
    data_loss: bool = False
    # It only clears away a duplicate, or what a failed create left, so nobody need be asked.
    debris: bool = False


@dataclass(frozen=True, slots=True)
class Plan:
    stack: str
    actions: tuple[Action, ...] = ()
    # Resources of which it could not be told how they stand.
    failures: tuple[Failure, ...] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def changes(self) -> dict[str, int]:
        counts = dict.fromkeys(("create", "update", "replace", "delete"), 0)
        for action in self.actions:
            counts[action.action] += 1
        return counts

    @property
    def destructive(self) -> bool:
        return any(a.action in ("replace", "delete") and not a.debris for a in self.actions)
