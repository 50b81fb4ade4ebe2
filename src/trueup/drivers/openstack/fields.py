"""Kinds of property, typed as leniently as Heat types them."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trueup.drivers.openstack import marker
from trueup.model.driver import Spec

C = TypeVar("C", bound=Collection[str])


class HeatSpec(Spec):
    """At any depth, a null counts as left out, and so does "" where the default is null."""

    # Deprecated names inside a list or map, which `Driver.aliases` does not reach.
    renamed: ClassVar[Mapping[str, str]] = {}
    # Properties for which "" has a meaning of its own.
    may_be_empty: ClassVar[Collection[str]] = ()

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        tidy = {}
        for written, value in values.items():
            name = cls.renamed.get(written, written)
            field = cls.model_fields.get(name)
            optional = field is not None and field.default is None and name not in cls.may_be_empty
            if value is None or (optional and value == ""):
                continue
            if name in tidy:
                raise ValueError(f"'{name}' is given twice, once under its older name")
            tidy[name] = value
        return tidy


def _address(text: str) -> str:
    return str(ipaddress.ip_address(text))


def _cidr(text: str) -> str:
    return str(ipaddress.ip_network(text, strict=False))


def _as_text(values: Any) -> Any:
    if not isinstance(values, Mapping):
        return values
    return {k: v if isinstance(v, str) else json.dumps(v, default=str) for k, v in values.items()}


def _without_blanks(values: Any) -> Any:
    return [v for v in values if v not in (None, "")] if isinstance(values, list) else values


def _unreserved(names: C) -> C:
    for name in names:
        if name.startswith(marker.PREFIX):
            raise ValueError(f"'{name}' is reserved: '{marker.PREFIX}' begins the marker")
    return names


# A name or an id.
Ref = Annotated[str, Field(min_length=1)]
Address = Annotated[str, AfterValidator(_address)]
Cidr = Annotated[str, AfterValidator(_cidr)]
Mac = Annotated[str, AfterValidator(str.lower)]
Texts = Annotated[list[str], BeforeValidator(_without_blanks)]
Tags = Annotated[Texts, AfterValidator(_unreserved)]
Metadata = Annotated[dict[str, str], BeforeValidator(_as_text), AfterValidator(_unreserved)]
