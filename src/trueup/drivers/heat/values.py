"""OS::Heat::Value and OS::Heat::None."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.heat.base import RecordDriver
from trueup.model.driver import Found, Scope, Sighting, Spec, Target


def _is_number(value: Any) -> bool:
    try:
        return math.isfinite(float(value))
    except (TypeError, ValueError, OverflowError):
        return False


_FITS: Mapping[str, Callable[[Any], bool]] = {
    "string": lambda value: isinstance(value, str | int),
    "number": _is_number,
    "boolean": lambda value: str(value).lower() in ("true", "false"),
    "comma_delimited_list": lambda value: isinstance(value, list | str),
    "json": lambda value: isinstance(value, dict | list),
}


class ValueSpec(Spec):
    value: Any = Field(None, description="Any value.")
    type: Literal["string", "number", "boolean", "comma_delimited_list", "json"] | None = Field(
        None, description="A type to check the value against. As in Heat, it is not converted."
    )

    @model_validator(mode="after")
    def _is_of_its_type(self) -> Self:
        if self.type and self.value is not None and not _FITS[self.type](self.value):
            raise ValueError(f"the value should be of type {self.type}")
        return self


class ValueDriver(RecordDriver[ValueSpec]):
    """A value that is worked out once and used in many places."""

    spec_type = ValueSpec
    attributes: ClassVar[Mapping[str, str]] = {"value": "The value."}
    in_place = ("value", "type")
    affects: ClassVar[Mapping[str, Collection[str]]] = {"value": ("value",)}

    def observe(self, targets: Sequence[Target[ValueSpec]]) -> Sequence[Sighting]:
        # Only a look can bring a new attribute to a record that is updated in place.
        return [
            None
            if each.id is None or each.deleting or each.external
            else [Found(each.id, self.make(each.spec))]
            for each in targets
        ]

    def foresee(self, spec: ValueSpec, scope: Scope) -> Mapping[str, Any]:
        return {"value": spec.value}


class NoneSpec(Spec):
    pass


class NoneDriver(RecordDriver[NoneSpec]):
    """Stands in for a resource that is switched off.

    In a stack file it may have any properties, which are dropped, and every attribute is null.
    """

    spec_type = NoneSpec
