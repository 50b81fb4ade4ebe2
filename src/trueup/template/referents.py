"""What `get_resource` and `get_attr` give for a resource, a nested template and a group."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from trueup.model.driver import Driver
from trueup.template.expressions import ATTRIBUTE, OPEN_ATTRIBUTE, REFERENCE
from trueup.template.folding import Folder, Referent
from trueup.template.functions import FOLLOW
from trueup.template.terms import ID_OUTPUT, UNKNOWN, Call, Term, deferred
from trueup.template.values import BadValue, quote, to_text

# Stands in for a type that is switched off: it takes any property and has every attribute.
NONE_TYPE = "OS::Heat::None"
INSIDE = "resource."


class Plain(msgspec.Struct, frozen=True, gc=False):
    name: str
    type: str = ""
    # None if its type is a mistake.
    driver: Driver[Any] | None = None

    def reference(self) -> Term:
        return Call(REFERENCE, [self.name])

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        if self.type == NONE_TYPE:
            return None
        if not path or self.driver is None:
            return deferred(ATTRIBUTE, [self.name, *path])
        if isinstance(path[0], Call):
            return deferred(OPEN_ATTRIBUTE, [self.name, *path])
        key = to_text(path[0])
        if key in self.driver.attributes:
            return deferred(ATTRIBUTE, [self.name, key, *path[1:]])
        if self.driver.open_attributes:
            return deferred(OPEN_ATTRIBUTE, [self.name, key, *path[1:]])
        return lacks(folder, line, self.name, "attribute", key, self.driver.attributes)


class Unexpanded:
    """A nested template or a group whose contents are unknown, as yet or through a mistake."""

    def reference(self) -> Term:
        return UNKNOWN

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        return UNKNOWN


@dataclass(frozen=True, slots=True)
class Nested:
    name: str
    id: Term
    members: Mapping[str, Referent]
    outputs: Mapping[str, Term]

    def reference(self) -> Term:
        given = self.outputs.get(ID_OUTPUT)
        return self.id if given is None else given

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        if not path:
            return dict(self.outputs)
        key = attribute_name(path[0])
        if key is None:
            return UNKNOWN
        if key in self.outputs:
            return folder.follow(self.outputs[key], path[1:], line, FOLLOW)
        if key.startswith(INSIDE):
            return _inside(self, folder, key, path[1:], line)
        return lacks(folder, line, self.name, "output", key, self.outputs)


@dataclass(frozen=True)
class Group:
    name: str
    id: Term
    members: Mapping[str, Referent]
    removed: Sequence[str]

    def reference(self) -> Term:
        return self.id

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        if not path:
            return self._own
        key, rest = attribute_name(path[0]), path[1:]
        if key is None:
            return UNKNOWN
        if key in ("refs", "refs_map", "removed_rsrc_list"):
            return folder.follow(self._own[key], rest, line, FOLLOW)
        if key.startswith(INSIDE):
            return _inside(self, folder, key, rest, line)
        if key != "attributes":
            return list(self._of_each(folder, path, line).values())
        if not rest:
            raise BadValue("'attributes' must be followed by the name of the members' attribute")
        return self._of_each(folder, rest, line)

    @functools.cached_property
    def _own(self) -> dict[str, Term]:
        refs = {name: member.reference() for name, member in self.members.items()}
        return {"refs": [*refs.values()], "refs_map": refs, "removed_rsrc_list": [*self.removed]}

    def _of_each(self, folder: Folder, path: Sequence[Term], line: int) -> dict[str, Term]:
        values = {}
        for name, member in self.members.items():
            values[name] = member.attribute(folder, path, line)
            # Members are alike, so each would report the same mistake.
            if values[name] is UNKNOWN:
                return dict.fromkeys(self.members, UNKNOWN)
        return values


def attribute_name(term: Term) -> str | None:
    """None if it is unknown."""
    if not isinstance(term, Call):
        return to_text(term)
    if not term.unsettled:
        raise BadValue("this attribute's name cannot be hidden or depend on a resource")
    return None


def _inside(
    outer: Nested | Group, folder: Folder, key: str, path: Sequence[Term], line: int
) -> Term:
    """`resource.NAME` or `resource.NAME.ATTRIBUTE`, where either part may hold dots of its own."""
    parts = key.removeprefix(INSIDE).split(".")
    for length in range(len(parts), 0, -1):
        member = outer.members.get(".".join(parts[:length]))
        if member is not None:
            path = [".".join(parts[length:]), *path] if parts[length:] else path
            return member.attribute(folder, path, line) if path else member.reference()
    return lacks(folder, line, outer.name, "member", parts[0], outer.members)


def lacks(folder: Folder, line: int, name: str, what: str, key: str, has: Collection[str]) -> Term:
    listed = ", ".join(sorted(has)[:40]) + (", ..." if len(has) > 40 else "")
    hint = folder.report.hint(key, has) or f"; it has {listed or 'none'}"
    name = name.removeprefix(folder.prefix)
    return folder.fail(line, f"resource {quote(name)} has no {what} {quote(key)}{hint}")
