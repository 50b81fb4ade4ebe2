"""Turns nodes into terms, working out whatever is known before the apply.

A part that is mistaken is reported and becomes UNKNOWN. Nothing complains about an unknown value,
so one mistake gives one message and the rest of the file is still checked.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import msgspec

from trueup.template import limits
from trueup.template.dialects import UNSUPPORTED, Dialect
from trueup.template.expressions import references
from trueup.template.functions import FUNCTIONS, label
from trueup.template.inputs import Inputs
from trueup.template.nodes import Node
from trueup.template.report import Report
from trueup.template.terms import (
    ABSENT,
    INDEX,
    UNKNOWN,
    Call,
    Term,
    calls_in,
    deferred,
    depth_of,
    encode,
    open_index,
    peek,
    present,
)
from trueup.template.values import BadValue, dig, kind_of
from trueup.template.wanted import Wanted

_BEFOREHAND = "cannot depend on a resource: it has to be known before anything is made"
_ALIKE = "cannot depend on the index: members differ only in properties"


class Needs(msgspec.Struct, frozen=True, gc=False):
    """The resources that one resource refers to. Only those of a `Place` are ever added to."""

    surely: set[str] = msgspec.field(default_factory=set)
    # In a branch of a condition that is unknown.
    perhaps: set[str] = msgspec.field(default_factory=set)

    def __len__(self) -> int:
        return len(self.surely) + len(self.perhaps)

    def __or__(self, other: Needs) -> Needs:
        if not (self and other):
            return other or self
        return Needs(self.surely | other.surely, self.perhaps | other.perhaps)


NO_NEEDS = Needs()


class Place(msgspec.Struct, frozen=True, gc=False):
    """Where a value stands, as far as that changes its meaning."""

    # None where resources cannot be referred to.
    needs: Needs | None = None
    # Numbers and booleans are the text that was typed.
    verbatim: bool = False
    # Inside a call's arguments.
    nested: bool = False
    # Fn::Base64 really encodes.
    encodes: bool = False
    # Under a condition that is unknown.
    doubtful: bool = False
    # In the member of a Trueup::Group or a pool: functions are given the index, and not `%index%`.
    indexed: bool = False

    def but(self, **changes: Any) -> Place:
        return msgspec.structs.replace(self, **changes)


class Site(msgspec.Struct, frozen=True, gc=False):
    """One call, as written."""

    name: str
    argument: Node
    place: Place
    # Of its result.
    wanted: Wanted | None = None

    @property
    def line(self) -> int:
        return self.argument.line

    def listed(self, least: int, most: int | None, usage: str) -> list[Node]:
        """The arguments, which must be a list of a suitable length."""
        items = self.argument.value
        if not isinstance(items, list) or not least <= len(items) <= (most or len(items)):
            raise BadValue(f"expected [{usage}]")
        return items


# Compiles one call. May raise BadValue.
Form = Callable[["Folder", Site], Term]


class Referent(Protocol):
    """Something that a template names as a resource."""

    def reference(self) -> Term:
        """What `get_resource` gives."""

    def attribute(self, folder: Folder, path: Sequence[Term], line: int) -> Term:
        """What `get_attr` gives. May raise BadValue."""


class Known(NamedTuple):
    value: Any
    hidden: bool


@dataclass(slots=True)
class Folder:
    report: Report
    dialect: Dialect
    inputs: Inputs
    # The form for a map with one entry, or None if that map is data.
    form_of: Callable[[Dialect, str, Node], Form | None]
    mappings: Mapping[str, Node]
    conditions: Mapping[str, Node]
    budget: limits.Budget
    # What makes a name in this template a full name: "app." in the nested template `app`.
    prefix: str = ""
    # The conditions worked out so far; None for one that is unknown.
    truths: dict[str, bool | None] = field(default_factory=dict)
    # The conditions being worked out, outermost first.
    open_conditions: list[str] = field(default_factory=list)
    # Every resource in the file.
    resources: dict[str, Referent] = field(default_factory=dict)
    # Resources whose condition is false.
    omitted: set[str] = field(default_factory=set)
    depth: int = 0

    def fold(self, node: Node, place: Place, wanted: Wanted | None = None) -> Term:
        value = node.value
        if isinstance(value, str):
            return self._text(value, place, node.line)
        if not isinstance(value, list | dict):
            return self.scalar(node, place, wanted)
        self.descend(node.line)
        try:
            if isinstance(value, list):
                terms = [self.fold(item, place, wanted and wanted.inside) for item in value]
                return [term for term in terms if term is not ABSENT]
            return self._fold_map(node, place, wanted)
        finally:
            self.depth -= 1

    def scalar(self, node: Node, place: Place, wanted: Wanted | None) -> Any:
        if place.verbatim or (wanted and wanted.text and node.retyped):
            return node.text
        if wanted and wanted.number:
            self.report.check_number(node)
        return node.value

    def descend(self, line: int) -> None:
        # A file's own depth is already limited, but conditions can nest through their names.
        self.depth += 1
        if self.depth > limits.MAX_DEPTH:
            self.report.stop(line, limits.TOO_DEEP)

    def _fold_map(self, node: Node, place: Place, wanted: Wanted | None) -> Term:
        if entry := node.sole_entry():
            if form := self.form_of(self.dialect, *entry):
                return self._call(form, *entry, place, wanted)
        elif not self.dialect.hot:
            for key, item in node.value.items():
                if key.startswith("Fn::"):
                    return self.fail(item.line, f"{key} must be the only key of its map")
        entries = {}
        for key, item in node.value.items():
            if (term := self.fold(item, place, wanted and wanted.at(key))) is not ABSENT:
                entries[key] = term
        return entries

    def _call(
        self, form: Form, name: str, argument: Node, place: Place, wanted: Wanted | None
    ) -> Term:
        try:
            term = form(self, Site(name, argument, place.but(nested=True), wanted))
        except BadValue as error:
            return self.fail(argument.line, f"{name}: {error.explain(hidden=False)}")
        except limits.TooLarge as error:
            self.report.stop(argument.line, f"{name}: {error}")
        if isinstance(term, str):
            return self._text(term, place, argument.line)
        if name == "Fn::Sub" and place.indexed and place.nested and isinstance(term, Call):
            # Its text is read as written, not folded.
            return open_index(term)
        if place.verbatim and not place.nested and term is not ABSENT:
            return self.apply("text", [term], argument.line)
        return term

    def _text(self, text: str, place: Place, line: int) -> Term:
        if "{{resolve:" in text and not self.dialect.hot:
            return self.fail(line, f"a dynamic reference ({{{{resolve:...}}}}) {UNSUPPORTED}")
        return open_index(text) if place.indexed and place.nested and INDEX in text else text

    def apply(self, name: str, arguments: Sequence[Term], line: int) -> Term:
        """Call a pure function: now if its arguments are known, and otherwise during the apply."""
        function, terms = FUNCTIONS[name], [present(term) for term in arguments]
        calls = list(calls_in(terms))
        hidden = any(call.hidden for call in calls)
        try:
            if not all(call.known for call in calls):
                for position, term in enumerate(terms):
                    if not isinstance(term, Call) or term.known:
                        function.check(position, peek(term))
                return deferred(name, terms)
            value = function(peek(terms) if calls else terms)
            size = limits.size_of(value)
        except BadValue as error:
            return self.fail(line, f"{label(name)}: {error.explain(hidden=hidden)}")
        except limits.TooLarge as error:
            self.report.stop(line, f"{label(name)}: {error}")
        self.charge(size, line)
        return Call(name, terms, hidden=True, known=True, value=value) if hidden else value

    def count(self, value: Any, line: int) -> None:
        """Charge for a value that was copied from elsewhere, against the limits."""
        try:
            self.charge(limits.size_of(value, stored=True), line)
        except limits.TooLarge as error:
            self.report.stop(line, str(error))

    def charge(self, size: int, line: int) -> None:
        self.budget.size += size
        if self.budget.size > limits.MAX_TOTAL_SIZE:
            self.report.stop(line, limits.TOO_LARGE)

    def copy(self, term: Term, line: int) -> Term:
        """As `count`, for a term from another template, which may have grown with each passing."""
        if isinstance(term, Call | list | dict) and depth_of(term) > limits.MAX_DEPTH:
            self.report.stop(line, limits.TOO_DEEP)
        self.count(encode(term), line)
        return term

    def follow(self, term: Term, path: Sequence[Term], line: int, function: str) -> Term:
        """What a path leads to, as `get_param` or `get_attr` follows it, as far as is known."""
        for at, part in enumerate(path):
            if isinstance(term, Call) or isinstance(part, Call):
                return self.apply(function, [self.copy(term, line), *path[at:]], line)
            term = dig(term, [part], ABSENT)
            if term is ABSENT:
                return "" if function == "get_param" else None
        return term

    def known(
        self, node: Node, place: Place, what: str, wanted: Wanted | None = None
    ) -> Known | None:
        """A value that is needed before the apply. None if it is unknown or mistaken."""
        return self.settled(present(self.fold(node, place, wanted)), node.line, what)

    def settled(self, term: Term, line: int, what: str, advice: str = "") -> Known | None:
        """As `known`, for what is already folded."""
        calls = list(calls_in(term))
        if any(not call.known and not call.unsettled for call in calls):
            problem = _BEFOREHAND if references(encode(term)) else _ALIKE
            self.report.add(line, "; ".join(filter(None, [f"{what} {problem}", advice])))
        if not all(call.known for call in calls):
            return None
        return Known(peek(term), bool(calls))

    def name(self, node: Node, place: Place, what: str) -> str | None:
        """Text that names something, and so may be shown. None if it is unknown or mistaken."""
        if node.text is not None:
            return node.text
        # Not even a nested template's constant output will do: the order in which templates are
        # expanded is worked out from names.
        found = self.known(node, place.but(needs=None, verbatim=True, nested=False), what)
        if found is None:
            return None
        if found.hidden:
            self.report.add(node.line, f"{what} cannot come from a hidden parameter")
        elif not isinstance(found.value, str):
            self.report.add(node.line, f"{what} must be text, not {kind_of(found.value)}")
        else:
            return found.value
        return None

    def fail(self, line: int, message: str) -> Term:
        self.report.add(line, message)
        return UNKNOWN
