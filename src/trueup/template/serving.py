"""What `get_attr` gives for a Trueup::Group: values of the members that serve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueup.template.expressions import ATTRIBUTE, REFERENCE
from trueup.template.folding import Folder, Referent
from trueup.template.functions import FOLLOW
from trueup.template.referents import INSIDE, NONE_TYPE, Nested, Plain, attribute_name, lacks
from trueup.template.terms import UNKNOWN, Call, Term, deferred
from trueup.template.values import BadValue

# From each name in files to the attribute of the group's own resource.
_OWN = {name: name for name in ("size", "ready", "refs", "refs_map", "names", "indexes")}
_OWN["ids"] = "refs"


def entry_of(head: str, name: Term, index: Term) -> dict[str, Any]:
    """A member's entry in its group's `members`."""
    return {"index": index, "name": name, "ref": Call(REFERENCE, [head]), "attributes": {}}


@dataclass(frozen=True, slots=True)
class Serving:
    name: str
    id: Term
    # The pattern's member, and the attributes of its entry, which grow as they are read.
    member: Referent
    carried: dict[str, Term]
    # Those of a nested template's head, which grow likewise: an entry may refer only to the head.
    outputs: dict[str, Term] | None

    def reference(self) -> Term:
        # Not the record's id, which changes with the members.
        return self.id

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        if not path:
            return {key: self._own(own) for key, own in _OWN.items()}
        key, rest = attribute_name(path[0]), path[1:]
        if key is None:
            return UNKNOWN
        if key in _OWN:
            return self._own(_OWN[key], *rest)
        if key == "attributes":
            if not rest:
                raise BadValue(
                    "'attributes' must be followed by the name of the members' attribute"
                )
            return self._by_index(folder, rest, line)
        if not key.startswith(INSIDE):
            return self._of_each(folder, path, line)
        index, _, inner = key.removeprefix(INSIDE).partition(".")
        if not (index.isascii() and index.isdigit()):
            raise BadValue("{} is not a member's index", index)
        if not inner and not rest:
            return self._own("refs_map", index)
        values = self._by_index(folder, [inner, *rest] if inner else rest, line)
        return deferred(FOLLOW, [values, index])

    def _own(self, *path: Term) -> Term:
        return deferred(ATTRIBUTE, [self.name, *path])

    def _by_index(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        return deferred("by_index", [self._own("indexes"), self._of_each(folder, path, line)])

    def _of_each(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        key = attribute_name(path[0])
        if key is None or (term := self._of_head(folder, key, line)) is UNKNOWN:
            return UNKNOWN
        self.carried[key] = term
        values = self._own("attributes", key)
        return deferred("of_each", [values, *path[1:]])

    def _of_head(self, folder: Folder, key: str, line: int) -> Term:
        member = self.member
        if isinstance(member, Nested) and self.outputs is not None:
            if key in member.outputs or key.startswith(INSIDE):
                self.outputs[key] = member.attribute(folder, [key], line)
                return deferred(ATTRIBUTE, [member.name, key])
            return lacks(folder, line, self.name, "attribute", key, [*_OWN, *member.outputs])
        if isinstance(member, Plain) and member.driver and member.type != NONE_TYPE:
            known = member.driver.attributes
            if key not in known and not member.driver.open_attributes:
                return lacks(folder, line, self.name, "attribute", key, [*_OWN, *known])
        return member.attribute(folder, [key], line)
