"""Kinds of property that several specs share."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from trueup.drivers.ec2.connection import Raw
from trueup.model.driver import Spec

# AWS allows 50, and the marker takes three.
MOST_TAGS = 47


def _spell_boolean(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _canonical(parse: Callable[[str], object], example: str) -> AfterValidator:
    """AWS describes addresses and ranges in canonical form, and they are compared as text."""

    def check(text: str) -> str:
        try:
            if ("/" in text) == ("/" in example):
                return str(parse(text))
        except ValueError:
            pass
        raise ValueError(f"should look like {example}")

    return AfterValidator(check)


Text = Annotated[str, BeforeValidator(_spell_boolean)]
# Templates pass an empty parameter for what they leave out. Spelling out a default must not
# count as a change, which could replace the object.
Blankable = Annotated[str | None, AfterValidator(lambda text: text or None)]
OptIn = Annotated[bool | None, AfterValidator(lambda chosen: chosen or None)]
Id = Annotated[str, Field(min_length=1, max_length=255)]
Address = Annotated[str, _canonical(ipaddress.IPv4Address, "10.0.0.5")]
Cidr = Annotated[str, _canonical(lambda text: ipaddress.IPv4Network(text, False), "10.0.0.0/16")]
Cidr6 = Annotated[str, _canonical(lambda text: ipaddress.IPv6Network(text, False), "2001:db8::/64")]


class Tag(Spec):
    """A label on an object."""

    Key: Text = Field(min_length=1, max_length=128, description="Not `aws:...` or `trueup:...`.")
    Value: Text = Field("", max_length=256, description="The tag's value.")

    @field_validator("Key")
    @classmethod
    def _not_reserved(cls, key: str) -> str:
        for prefix in ("aws:", "trueup:"):
            if key.lower().startswith(prefix):
                raise ValueError(f"tag keys that begin with '{prefix}' are reserved")
        return key


class TaggedSpec(Spec):
    Tags: list[Tag] = Field(
        [], max_length=MOST_TAGS, description="Tags. Those that others add are left alone."
    )

    @field_validator("Tags")
    @classmethod
    def _by_key(cls, tags: list[Tag]) -> list[Tag]:
        distinct("tag key", (tag.Key for tag in tags))
        return sorted(tags, key=lambda tag: tag.Key)


class PrivateAddress(Spec):
    """One of an interface's private IPv4 addresses."""

    PrivateIpAddress: Address = Field(description="The address.")
    Primary: bool = Field(False, description="Whether it is the interface's primary address.")


def distinct(what: str, values: Iterable[object]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{what} '{value}' is given twice")
        seen.add(value)


def exactly_one(spec: Spec, *names: str) -> None:
    if len(pick(spec, *names)) != 1:
        raise ValueError(f"give exactly one of {', '.join(names)}")


def at_most_one(spec: Spec, *names: str) -> None:
    if len(chosen := pick(spec, *names)) > 1:
        raise ValueError(f"{' and '.join(chosen)} cannot be given together")


def pick(spec: Spec, *names: str) -> Raw:
    """Those of the properties that are set, as plain data, for a request that names them alike."""
    values: dict[str, Any] = spec.model_dump(include=set(names), exclude_none=True)
    return {name: value for name, value in values.items() if value not in ("", [], {})}
