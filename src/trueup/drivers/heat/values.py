"""OS::Heat::Value and OS::Heat::None."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.heat.base import RecordDriver
from trueup.model.driver import Scope, Sighting, Spec, Target


def _string(value: Any) -> str:
    if not isinstance(value, str | int | None):
        raise ValueError
    return "" if value is None else str(value)


def _number(value: Any) -> int | float:
    if isinstance(value, str):
        with suppress(ValueError):
            return int(value)
        value = float(value)
    if value is None:
        return 0
    if not isinstance(value, int | float) or not abs(value) < math.inf:
        raise ValueError
    return value


def _boolean(value: Any) -> bool:
    if value is not None and str(value).lower() not in ("true", "false"):
        raise ValueError
    return str(value).lower() == "true"


def _list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.split(",") if value else []
    if not isinstance(value, list | None):
        raise ValueError
    return value or []


def _json(value: Any) -> dict[str, Any] | list[Any]:
    if isinstance(value, str):
        value = json.loads(value or "{}")
    if not isinstance(value, dict | list | None):
        raise ValueError
    return {} if value is None else value


_TYPES: Mapping[str, Callable[[Any], Any]] = {
    "string": _string,
    "number": _number,
    "boolean": _boolean,
    "comma_delimited_list": _list,
    "json": _json,
}


class ValueSpec(Spec):
    value: Any = Field(None, description="Any value.")
    type: Literal["string", "number", "boolean", "comma_delimited_list", "json"] | None = Field(
        None, description="A type that the value is checked against and converted to."
    )

    @model_validator(mode="after")
    def _is_of_its_type(self) -> Self:
        try:
            self.converted()
        except ValueError:
            raise ValueError(f"the value should be of type {self.type}") from None
        return self

    def converted(self) -> Any:
        return _TYPES[self.type](self.value) if self.type else self.value


class ValueDriver(RecordDriver[ValueSpec]):
    """A value that is worked out once and used in many places."""

    spec_type = ValueSpec
    attributes: ClassVar[Mapping[str, str]] = {"value": "The value."}
    in_place = ("value", "type")
    affects: ClassVar[Mapping[str, Collection[str]]] = {"value": ("value",), "type": ("value",)}

    def observe(self, targets: Sequence[Target[ValueSpec]]) -> Sequence[Sighting]:
        # Only a look can bring a new attribute to a record that is updated in place.
        return [
            None if each.id is None or each.deleting or each.external else [self.create(each)]
            for each in targets
        ]

    def foresee(self, spec: ValueSpec, scope: Scope) -> Mapping[str, Any]:
        return {"value": spec.converted()}


class NoneSpec(Spec):
    pass


class NoneDriver(RecordDriver[NoneSpec]):
    """Stands in for a resource that is switched off.

    In a stack file it may have any properties, which are dropped, and every attribute is null.
    """

    spec_type = NoneSpec
