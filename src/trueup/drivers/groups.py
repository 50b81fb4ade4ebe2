"""Trueup::Group and Trueup::Member: records that stand for other resources."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from trueup.drivers.heat.base import RecordDriver
from trueup.model.driver import Scope, Spec


class Entry(Spec):
    """A member that serves."""

    index: int = Field(description="Its index.")
    name: str = Field(description="The name of its resource.")
    ref: Any = Field(None, description="What `get_resource` gives for it.")
    attributes: dict[str, Any] = Field(
        default_factory=dict, description="Those of its attributes that the stack reads."
    )


class GroupSpec(Spec):
    size: int = Field(ge=0, description="How many members are wanted.")
    members: tuple[Entry, ...] = Field((), description="Those that serve, by rising index.")


class GroupDriver(RecordDriver[GroupSpec]):
    """Stands for the members of a group that serve. Any change makes a new incarnation."""

    spec_type = GroupSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "size": "How many members are wanted.",
        "ready": "How many members serve.",
        "refs": "What `get_resource` gives for each member that serves.",
        "refs_map": "The same, by index.",
        "names": "Their names.",
        "indexes": "Their indexes.",
        "attributes": "For each member attribute that the stack reads, a list of its values.",
    }

    def foresee(self, spec: GroupSpec, scope: Scope) -> Mapping[str, Any]:
        members = spec.members
        read = sorted({name for each in members for name in each.attributes})
        return {
            "size": spec.size,
            "ready": len(members),
            "refs": [each.ref for each in members],
            "refs_map": {str(each.index): each.ref for each in members},
            "names": [each.name for each in members],
            "indexes": [each.index for each in members],
            "attributes": {name: [each.attributes.get(name) for each in members] for name in read},
        }


class MemberSpec(Spec):
    outputs: dict[str, Any] = Field(default_factory=dict, description="The template's outputs.")


class MemberDriver(RecordDriver[MemberSpec]):
    """Stands for the resources of a nested template. Its attributes are the template's outputs."""

    spec_type = MemberSpec
    attributes: ClassVar[Mapping[str, str]] = {"OS::stack_id": "What `get_resource` gives."}
    open_attributes = True
    reference = "OS::stack_id"

    def foresee(self, spec: MemberSpec, scope: Scope) -> Mapping[str, Any]:
        return spec.outputs
