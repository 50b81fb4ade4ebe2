"""What the types with no object behind them have in common."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import model_validator

from trueup.model.driver import Driver, Found, S, Scope, Sighting, Spec, Target


class Item(Spec):
    """A map inside a property. As in Heat, a null entry counts as left out."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


class RecordDriver(Driver[S]):
    """Nothing sees a create's result before it is on record, so a create can be repeated."""

    provider = "heat"
    idempotent = True
    observe_batch = 1000

    def scope(self, folder: Path) -> Scope:
        return {}

    def observe(self, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        return [None] * len(targets)

    def create(self, target: Target[S]) -> Found:
        return Found(str(uuid.UUID(target.uid)), self.make(target.spec))

    def make(self, spec: S) -> Mapping[str, Any]:
        """The attributes of a new one."""
        return self.foresee(spec, {})

    def delete(self, target: Target[S]) -> None:
        pass
