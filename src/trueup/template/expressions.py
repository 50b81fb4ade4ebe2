"""Stored expressions: JSON in which some maps are calls.

A call is `{"$call": NAME, "args": [...]}`. A user's map that has the key `$call` is itself stored
as a call (`map`, of key and value pairs), so data can never pass for a call.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from trueup.model.definition import Expression, NotYetKnown, Resolver
from trueup.model.errors import TrueupError, did_you_mean
from trueup.template.functions import FUNCTIONS, label
from trueup.template.limits import MAX_TOTAL_SIZE, TOO_LARGE, TooLarge, size_of
from trueup.template.values import BadValue, dig, kind_of, quote

CALL = "$call"
ARGS = "args"

# Calls other than those in the table of functions, and their arguments.
MAP = "map"  # [key, value] pairs
SECRET = "hidden"  # a hidden parameter's value
UNSETTLED = "unknown"  # what it might be; only when compiled offline
REFERENCE = "get_resource"  # resource
ATTRIBUTE = "get_attr"  # resource, then optionally an attribute and a path into it
# As ATTRIBUTE, for a name that the driver does not declare. Nothing could check it earlier, so its
# absence is an error: null would let a misspelling through.
OPEN_ATTRIBUTE = "get_open_attr"
READS = (REFERENCE, ATTRIBUTE, OPEN_ATTRIBUTE)
# A member's index, as text; only in a group's pattern.
OPEN_INDEX = "open_index"

_SCALARS = (str, int, float, type(None))


class EvaluationError(TrueupError):
    """A function cannot work with the values that it was given."""


def evaluate(expression: Expression, resolver: Resolver) -> Any:
    """The plain JSON value. Raises EvaluationError, and lets NotYetKnown through."""
    if isinstance(expression, _SCALARS):
        return expression
    return _Evaluation(resolver).value(expression)


def stands_alone(expression: Expression) -> bool:
    """Whether it draws on no resource, and on nothing hidden or unknown."""
    return not any(call[CALL] in (*READS, SECRET, UNSETTLED) for call in calls_of(expression))


def evaluate_alone(expression: Expression) -> Any:
    """As `evaluate`, for one that `stands_alone`."""
    return _Evaluation(None).value(expression)


def references(expression: Expression) -> set[str]:
    """The names of the resources that it mentions."""
    return {call[ARGS][0] for call in calls_of(expression) if call[CALL] in READS}


def is_hidden(expression: Expression) -> bool:
    """Whether any part of its value may come from a hidden parameter."""
    return any(call[CALL] == SECRET for call in calls_of(expression))


def calls_of(expression: Expression) -> Iterator[Mapping[str, Any]]:
    pending = [expression]
    while pending:
        item = pending.pop()
        if isinstance(item, _SCALARS):
            continue
        if isinstance(item, list | tuple):
            pending += item
        else:
            pending += item.values()
            if CALL in item:
                yield item


class _Evaluation:
    def __init__(self, resolver: Resolver | None) -> None:
        self._resolver = resolver
        self.size = 0

    @property
    def resolver(self) -> Resolver:
        if self._resolver is None:
            raise NotYetKnown
        return self._resolver

    def value(self, expression: Expression) -> Any:
        if isinstance(expression, _SCALARS):
            return expression
        if isinstance(expression, list | tuple):
            return [self.value(item) for item in expression]
        if CALL not in expression:
            return {key: self.value(item) for key, item in expression.items()}
        name = expression[CALL]
        if name == UNSETTLED:
            raise NotYetKnown
        arguments = self.value(expression[ARGS])
        try:
            return self.call(name, arguments)
        except BadValue as error:
            cause = error.explain(hidden=is_hidden(expression))
        except TooLarge as error:
            cause = str(error)
        raise EvaluationError(f"{ATTRIBUTE if name == OPEN_ATTRIBUTE else label(name)}: {cause}")

    def call(self, name: str, arguments: list[Any]) -> Any:
        if name == MAP:
            return dict(arguments)
        if name == SECRET:
            return arguments[0]
        if name == REFERENCE:
            result = self.resolver.reference(arguments[0])
        elif name in (ATTRIBUTE, OPEN_ATTRIBUTE):
            result = self.attribute(arguments[0], arguments[1:], name == OPEN_ATTRIBUTE)
        elif name in FUNCTIONS:
            result = FUNCTIONS[name](arguments)
        else:
            raise BadValue("this release of Trueup has no such function")
        self.size += size_of(result)
        if self.size > MAX_TOTAL_SIZE:
            raise TooLarge(TOO_LARGE)
        return result

    def attribute(self, resource: str, path: list[Any], required: bool) -> Any:
        if not path:
            everything = self.resolver.attributes(resource, None)
            return {name: value for name, value in everything.items() if name != "show"}
        name = path[0]
        if not isinstance(name, str):
            raise BadValue(f"the attribute's name must be text, not {kind_of(name)}")
        attributes = self.resolver.attributes(resource, name)
        if required and name not in attributes:
            hint = did_you_mean(name, attributes)
            raise BadValue(f"resource {quote(resource)} has no attribute {{}}{hint}", name)
        return dig(attributes.get(name), path[1:], None)
