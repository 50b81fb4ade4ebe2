"""Values while they are being compiled: JSON, with a `Call` wherever more remains to be done."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from trueup.model.copying import replace
from trueup.model.definition import Expression
from trueup.template.expressions import ARGS, CALL, MAP, OPEN_INDEX, SECRET, UNSETTLED

Term = Any


class Call(msgspec.Struct, frozen=True, gc=False):
    name: str
    args: Sequence[Term] = ()
    hidden: bool = False
    # A call on hidden values stays a call, to keep the mark, but its value can still be checked.
    known: bool = False
    value: Any = None
    # It depends on something that is missing offline, or that was already reported as a mistake.
    unsettled: bool = False


UNKNOWN = Call(UNSETTLED, unsettled=True)
# `AWS::NoValue`: the list or map around it leaves it out.
ABSENT = object()
# What stands for a member's index in a stack file, and in the names of a pattern's resources.
INDEX = "%index%"
# The output that gives a nested template's `get_resource`.
ID_OUTPUT = "OS::stack_id"


def secret(value: Any) -> Call:
    return Call(SECRET, [value], hidden=True, known=True, value=value)


def hide(term: Term) -> Call:
    """As `secret`, for a term that may hold calls."""
    if all(call.known for call in calls_in(term)):
        return secret(peek(term))
    return replace(deferred(SECRET, [term]), hidden=True)


def deferred(name: str, args: Sequence[Term]) -> Call:
    calls = list(calls_in(list(args)))
    return Call(
        name,
        args,
        hidden=any(call.hidden for call in calls),
        unsettled=name == UNSETTLED or any(call.unsettled for call in calls),
    )


def open_index(term: Term) -> Call:
    """The term with `%index%` replaced, once the member is known."""
    return deferred("index", [term, INDEX, Call(OPEN_INDEX)])


def present(term: Term) -> Term:
    """For places from which nothing can be left out."""
    return None if term is ABSENT else term


def calls_in(term: Term) -> Iterator[Call]:
    """The outermost calls."""
    pending = [term]
    while pending:
        item = pending.pop()
        if isinstance(item, Call):
            yield item
        elif isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            pending += item.values()


def unwrapped(term: Term) -> Term:
    """The term without the calls that only check or mark it."""
    while isinstance(term, Call) and (term.known or term.name in (SECRET, "parameter", "index")):
        term = term.value if term.known else term.args[0]
    return term


def known_parts(term: Term) -> Iterator[Any]:
    """The scalars that stand outside every call."""
    if isinstance(term, list | dict):
        for item in term.values() if isinstance(term, dict) else term:
            yield from known_parts(item)
    elif not isinstance(term, Call):
        yield term


def depth_of(term: Term) -> int:
    depth, level = 0, [term]
    while level := [part for item in level for part in _parts(item)]:
        depth += 1
    return depth


def _parts(term: Term) -> Iterable[Term]:
    if isinstance(term, Call):
        return term.args
    return term.values() if isinstance(term, dict) else term if isinstance(term, list) else ()


def peek(term: Term) -> Any:
    """The value of a term whose calls are all known."""
    if isinstance(term, Call):
        return term.value
    if isinstance(term, list):
        return [peek(item) for item in term]
    if isinstance(term, dict):
        return {key: peek(item) for key, item in term.items()}
    return term


def encode(term: Term, *, ordered: bool = False) -> Expression:
    """The term as a stored expression.

    A store may reorder the keys of a JSON map, and functions such as `repeat` depend on their
    order, so maps inside a call are written as pairs.
    """
    if isinstance(term, Call):
        return {CALL: term.name, ARGS: [encode(item, ordered=True) for item in term.args]}
    if isinstance(term, list):
        return [encode(item, ordered=ordered) for item in term]
    if isinstance(term, dict):
        entries = {key: encode(item, ordered=ordered) for key, item in term.items()}
        if CALL in entries or (ordered and len(entries) > 1):
            return {CALL: MAP, ARGS: [list(pair) for pair in entries.items()]}
        return entries
    return present(term)
