"""The table of pure functions, used alike when compiling and when evaluating.

The table's keys and argument orders are written into stored expressions, so they cannot change.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trueup.template import aws_functions as aws
from trueup.template import heat_functions as heat
from trueup.template import isolated
from trueup.template.parameters import convert_late
from trueup.template.values import BadValue, kind_of

_TEXT = ("text",)
_LIST = ("a list",)
_MAP = ("a map",)
_NULL = ("null",)
# Null, "", 0, false, [] or {}. Heat takes these for no list, and a path that misses gives "".
_EMPTY = ("empty",)
_INDEX = ("a number", "text")
_SCALAR = ("text", "a number", "a boolean")
_ANY = (*_SCALAR, *_LIST, *_MAP, *_NULL)


@dataclass(frozen=True, slots=True)
class Function:
    run: Callable[..., Any]
    # The name of each argument, and the kinds of value that it may be.
    takes: Mapping[str, tuple[str, ...]]
    # How many of the last arguments may be left out.
    optional: int = 0
    # The last argument may be given any number of times.
    variadic: bool = False

    @property
    def required(self) -> int:
        return len(self.takes) - self.optional

    def check(self, place: int, value: Any) -> None:
        name, kinds = list(self.takes.items())[min(place, len(self.takes) - 1)]
        if kind_of(value) not in kinds and (value or "empty" not in kinds):
            wanted = " or ".join(kind for kind in kinds if kind not in ("null", "empty"))
            raise BadValue(f"'{name}' must be {wanted}, not {kind_of(value)}")

    def __call__(self, arguments: Sequence[Any]) -> Any:
        for place, value in enumerate(arguments):
            self.check(place, value)
        return self.run(*arguments)


_REPLACE = {"template": _TEXT, "params": _MAP}
_SPLIT = {"delimiter": _TEXT, "text": _TEXT + _NULL}
_JOIN = {"delimiter": _TEXT, "list": _LIST + _NULL}
_PAIR = {"value": _ANY, "other": _ANY}

# Where Heat and AWS mean different things by one name, Heat's has the prefix.
HEAT_PREFIX = "heat:"
FOLLOW = "heat:get_attr"

FUNCTIONS: Mapping[str, Function] = {
    "contains": Function(heat.contains, {"value": _ANY, "list": _LIST + _TEXT}),
    "digest": Function(heat.digest, {"algorithm": _TEXT, "text": _TEXT}),
    "equals": Function(operator.eq, _PAIR),
    "filter": Function(heat.filter_out, {"values": _ANY, "list": _LIST + _EMPTY}),
    "get_param": Function(heat.get_param, {"value": _ANY, "path": _ANY}, variadic=True),
    "list_concat": Function(heat.list_concat, {"lists": _LIST}),
    "list_concat_unique": Function(heat.list_concat_unique, {"lists": _LIST}),
    "list_join": Function(heat.list_join, _JOIN | {"list": _LIST + _EMPTY}, variadic=True),
    "make_url": Function(heat.make_url, {"parts": _MAP}),
    "map_merge": Function(heat.map_merge, {"maps": _LIST}),
    "map_replace": Function(heat.map_replace, {"map": _MAP + _NULL, "changes": _MAP + _NULL}),
    "repeat": Function(
        heat.repeat, {"for_each": _MAP, "template": _ANY, "permutations": _SCALAR}, optional=1
    ),
    "str_replace": Function(heat.str_replace, _REPLACE),
    "str_replace_strict": Function(heat.str_replace_strict, _REPLACE),
    "str_replace_vstrict": Function(heat.str_replace_vstrict, _REPLACE),
    "str_split": Function(heat.str_split, {**_SPLIT, "index": _INDEX}, optional=1),
    "yaql": Function(isolated.yaql, {"expression": _TEXT, "data": _ANY}, optional=1),
    "Fn::Base64": Function(aws.encode_base64, {"text": _SCALAR}),
    "Fn::Cidr": Function(aws.cidr, {"block": _TEXT, "count": _INDEX, "bits": _INDEX}),
    "Fn::Contains": Function(aws.contains, {"list": _LIST, "value": _SCALAR}),
    "Fn::EachMemberEquals": Function(aws.each_member_equals, {"list": _LIST, "value": _SCALAR}),
    "Fn::EachMemberIn": Function(aws.each_member_in, {"list": _LIST, "allowed": _LIST}),
    "Fn::Equals": Function(aws.equals, _PAIR),
    "Fn::Join": Function(aws.join, _JOIN),
    "Fn::MemberListToMap": Function(
        heat.member_list_to_map, {"key": _TEXT, "value": _TEXT, "list": _LIST}
    ),
    "Fn::Replace": Function(
        lambda params, template: heat.str_replace(template, params),
        {"params": _MAP, "template": _TEXT},
    ),
    "Fn::Select": Function(aws.select, {"index": _INDEX, "list": _LIST}),
    "Fn::Split": Function(heat.str_split, _SPLIT),
    "Fn::Sub": Function(aws.substitute, {"variable": _SCALAR + _NULL}, variadic=True),
    "heat:Fn::Base64": Function(str, {"text": _TEXT}),
    "heat:Fn::Select": Function(heat.select, {"index": _INDEX, "list": _ANY}),
    # The rest are not for users to call. A path into a nested template's output:
    FOLLOW: Function(heat.get_attr, {"value": _ANY, "path": _ANY}, variadic=True),
    # A property of a group's member:
    "index": Function(heat.put_index, {"value": _ANY, "variable": _TEXT, "index": _TEXT}),
    # An attribute of a Trueup::Group's members:
    "of_each": Function(heat.of_each, {"values": _LIST + _NULL, "path": _ANY}, variadic=True),
    "by_index": Function(heat.by_index, {"indexes": _LIST, "values": _LIST}),
    # A nested template's parameter:
    "parameter": Function(
        convert_late,
        {"value": _ANY, "name": _TEXT, "declaration": _MAP, "syntax": _LIST, "fallback": _ANY},
    ),
    # The calls in a driver's `verbatim` properties:
    "text": Function(aws.scalars_as_text, {"value": _ANY}),
}


def label(name: str) -> str:
    """A function's name as users know it."""
    return name.removeprefix(HEAT_PREFIX)
