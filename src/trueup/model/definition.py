"""A stack as it is wanted: what a stack file compiles to, whatever its syntax."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from msgspec import Struct

from trueup.model.care import NO_CARE, Care
from trueup.model.groups import Member, Policy

# JSON in which some parts are calls, left for the moment when other resources are known.
# Only `trueup.template` looks inside.
Expression = Any


class Resource(Struct, frozen=True, omit_defaults=True):
    """A name and what is wanted under it."""

    name: str
    type: str
    properties: Mapping[str, Expression] = {}
    # Everything it waits for: references, `depends_on` and `contained_in`. Sorted.
    depends_on: tuple[str, ...] = ()
    contained_in: str | None = None
    renamed_from: str | None = None
    protect: bool = False
    timeout: float | None = None
    retries: int = 0
    # Leave the object in place, and only drop its record, when it is removed or replaced.
    retain_on_delete: bool = False
    retain_on_replace: bool = False
    # The id of an existing object that is only checked, never changed or deleted. Such a resource
    # has no properties and no dependencies.
    external_id: str | None = None
    # Where new objects are made; filled in when the stack is planned.
    scope: Mapping[str, str] = {}
    care: Care = NO_CARE
    member: Member | None = None
    # Set on a group's own resource, and on no other.
    policy: Policy | None = None


@dataclass(frozen=True, slots=True)
class Pattern:
    """What a `Trueup::Group` makes its members from, so that it can be resized without its file."""

    # As the file says. The group's roster may differ, after `scale`.
    size: int
    # One member's resources in dependency order, and its entry in the group's `members`. Only
    # `trueup.template` knows how they leave the index open.
    resources: tuple[Resource, ...]
    entry: Expression


@dataclass(frozen=True, slots=True)
class Definition:
    """A whole stack. Parameters and conditions are already worked in."""

    # In dependency order.
    resources: Mapping[str, Resource] = field(default_factory=dict)
    outputs: Mapping[str, Expression] = field(default_factory=dict)
    # The text of every hidden parameter, to be masked wherever it turns up.
    secrets: tuple[str, ...] = ()
    # By the group's name. Its present members are among `resources`.
    patterns: Mapping[str, Pattern] = field(default_factory=dict)


class NotYetKnown(Exception):
    """An expression needs a value that only the apply will bring."""


class Resolver(Protocol):
    """Answers an expression's questions about other resources. May raise NotYetKnown."""

    def reference(self, resource: str) -> Any:
        """What `get_resource` and `Ref` give."""

    def attributes(self, resource: str, wanted: str | None) -> Mapping[str, Any]:
        """All its attributes. `wanted` names the one that will be read, or None for all."""


class AwsFacts(Protocol):
    """What a CloudFormation template can ask of the account. Methods raise DriverError."""

    def region(self) -> str: ...

    def account(self) -> str: ...

    def zones(self, region: str) -> list[str]:
        """The region's availability zones, sorted."""

    def ssm_parameter(self, name: str) -> str: ...


class OpenStackFacts(Protocol):
    """What a Heat template can ask of the cloud. Methods raise DriverError."""

    def project_id(self) -> str: ...

    def constraint(self, name: str, value: str) -> str | None:
        """Why the value fails a custom constraint such as `nova.flavor`; None if it does not."""
