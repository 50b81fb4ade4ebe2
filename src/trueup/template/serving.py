"""What `get_attr` gives for a group whose members roll: values of those that serve.

They are read through the group's own resource. A reader that waited for the members themselves
would keep the old ones in use until all had been replaced, which the bounds do not allow.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trueup.template.expressions import ATTRIBUTE, REFERENCE
from trueup.template.folding import Folder, Referent
from trueup.template.referents import INSIDE, NONE_TYPE, Group, Nested, Plain, attribute_name, lacks
from trueup.template.terms import INDEX, UNKNOWN, Call, Term, deferred, open_index
from trueup.template.values import BadValue

_FOLLOW = "heat:get_attr"


@dataclass(frozen=True, slots=True)
class Seat:
    """One member, or a pattern's. Its two maps grow as its attributes are read."""

    head: str
    referent: Referent
    # Of a head that stands for other resources.
    outputs: dict[str, Term] | None
    carried: dict[str, Term] = field(default_factory=dict)

    def entry(self, index: str) -> dict[str, Any]:
        """For its group's `members`. It refers to nothing but the head."""
        place: dict[str, Term] = {"index": index, "name": self.head}
        if index == INDEX:
            place = {key: open_index(text) for key, text in place.items()}
        return {**place, "ref": Call(REFERENCE, [self.head]), "attributes": self.carried}

    def carry(self, folder: Folder, key: str, path: Sequence[Term], line: int) -> bool:
        """Put an attribute in its entry, under `key`. False if it is unknown or mistaken."""
        if (term := self.referent.attribute(folder, path, line)) is UNKNOWN:
            return False
        if self.outputs is not None:
            self.outputs[key] = term
            term = deferred(ATTRIBUTE, [self.head, key])
        self.carried[key] = term
        return True

    def offers(self, key: str) -> Sequence[str] | None:
        """The attributes that it has, if it is sure to lack this one."""
        member = self.referent
        if isinstance(member, Nested) and not key.startswith(INSIDE):
            return None if key in member.outputs else [*member.outputs]
        if isinstance(member, Plain) and member.driver and member.type != NONE_TYPE:
            has = member.driver.open_attributes or key in member.driver.attributes
            return None if has else [*member.driver.attributes]
        return None


@dataclass(frozen=True, slots=True)
class Serving:
    name: str
    id: Term
    # By index. A Trueup::Group has one, under `%index%`.
    seats: Mapping[str, Seat]
    # The indexes that a ResourceGroup skips; None for a Trueup::Group.
    removed: Sequence[str] | None = None

    def reference(self) -> Term:
        # Not the record's id, which changes with the members.
        return self.id

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        own = self._own()
        if not path:
            return own
        key, rest = attribute_name(path[0]), path[1:]
        if key is None:
            return UNKNOWN
        if key in own:
            return folder.follow(own[key], rest, line, _FOLLOW)
        if key == "attributes":
            if not rest:
                raise BadValue(
                    "'attributes' must be followed by the name of the members' attribute"
                )
            return self._by_index(folder, rest, line)
        if not key.startswith(INSIDE):
            return self._of_each(folder, path, line)
        index, _, inner = key.removeprefix(INSIDE).partition(".")
        if self.removed is not None and index not in self.seats:
            return lacks(folder, line, self.name, "member", index, self.seats)
        if not (index.isascii() and index.isdigit()):
            raise BadValue("{} is not a member's index", index)
        if not inner and not rest:
            return self._read("refs_map", index)
        values = self._by_index(folder, [inner, *rest] if inner else rest, line)
        return deferred(_FOLLOW, [values, index])

    def _own(self) -> dict[str, Term]:
        own = {key: self._read(key) for key in ("refs", "refs_map")}
        if self.removed is not None:
            return {**own, "removed_rsrc_list": [*self.removed]}
        more = {key: self._read(key) for key in ("size", "ready", "names", "indexes")}
        return {**own, **more, "ids": own["refs"]}

    def _read(self, *path: Term) -> Term:
        return deferred(ATTRIBUTE, [self.name, *path])

    def _by_index(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        return deferred("by_index", [self._read("indexes"), self._of_each(folder, path, line)])

    def _of_each(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        # A member that is a group applies the path to each of its own members, not to their list.
        deep = any(isinstance(seat.referent, Group) for seat in self.seats.values())
        carried, rest = (path, []) if deep else (path[:1], path[1:])
        if None in (names := [attribute_name(step) for step in carried]):
            return UNKNOWN
        key = ".".join(map(str, names))
        for seat in self.seats.values():
            if (has := seat.offers(key)) is not None:
                return lacks(folder, line, self.name, "attribute", key, [*self._own(), *has])
            if not seat.carry(folder, key, carried, line):
                return UNKNOWN
        return deferred("of_each", [self._read("attributes", key), *rest])
