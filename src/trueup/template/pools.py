"""A pool's `member`: one member's resources, as plain data from which a daemon makes machines.

The data is the head's fields, with `parts` for its other resources. It is laid out to read well
in a plan: defaults are left out, the pool's name is not in it, and a property is under
`properties`, as a value, unless it needs another part or gives the index to a function. Then it
is under `open`, as a quoted expression.

What a member reads from outside is never quoted, so the engine works it out for the pool.
"""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from trueup.model.copying import replace
from trueup.model.definition import Expression, Resource
from trueup.model.driver import Scope
from trueup.model.groups import Member
from trueup.template.expressions import (
    ARGS,
    ATTRIBUTE,
    CALL,
    MAP,
    READS,
    SECRET,
    calls_of,
    is_hidden,
)
from trueup.template.functions import FOLLOW
from trueup.template.heat_functions import put_index
from trueup.template.patterns import is_open, member_maker
from trueup.template.terms import INDEX, encode, open_index

_INDEXING = encode(open_index(None))
_NOT_FIELDS = ("parts", "properties", "open", "indexed", "hidden")


def member_expression(resources: Sequence[Resource]) -> Expression:
    """Evaluates to the data. `resources` are a pattern's, with the head last."""
    *parts, head = resources
    inside = f"{head.name}."
    data = _described(head, inside)
    if parts:
        data["parts"] = {each.name.removeprefix(inside): _described(each, inside) for each in parts}
    return data


def pool_member_data(resource: Resource) -> Any:
    """The data for a member of one resource. Its properties are values, taken as they are."""
    return {**_fields(resource, None), "properties": dict(resource.properties)}


def placed_pool(pool: Resource, scope: Callable[[str], Scope], place: Scope) -> Resource:
    """With the scope of each type in its member, and the place where commands run."""

    def placed(data: Mapping[str, Any]) -> dict[str, Any]:
        found = {**data, "scope": dict(scope(data["type"]))}
        if "care" in data:
            found["care"] = {**data["care"], "place": dict(place)}
        if "parts" in data:
            found["parts"] = {name: placed(part) for name, part in data["parts"].items()}
        return found

    member = placed(pool.properties["member"])
    return replace(pool, properties={**pool.properties, "member": member, "place": dict(place)})


def pool_member(data: Any, pool: str, index: int) -> list[Resource]:
    """One member's resources in dependency order, with the head last. Raises EvaluationError."""
    head, parts = f"{pool}.{INDEX}", data.get("parts", {})
    needs = {name: parts[name].get("depends_on", ()) for name in sorted(parts)}
    pattern = [
        _restored(parts[name], f"{head}.{name}", f"{head}.", index)
        for name in graphlib.TopologicalSorter(needs).static_order()
    ]
    pattern.append(_restored(data, head, f"{head}.", index))
    return member_maker(pattern)(Member(pool, index))


def _unusual(value: msgspec.Struct) -> dict[str, Any]:
    """By value, so that a default that is spelled out is no change."""
    given = ((each, getattr(value, each.name)) for each in msgspec.structs.fields(value))
    return {
        field.name: _unusual(item)
        if isinstance(item, msgspec.Struct)
        else msgspec.json.decode(msgspec.json.encode(item))
        for field, item in given
        if field.name != "name" and item not in (field.default, {})
    }


def _fields(resource: Resource, inside: str | None) -> dict[str, Any]:
    """What is outside the member is the pool's to wait for."""

    def parts(*names: str | None) -> list[str]:
        return [n.removeprefix(inside) for n in names if n and inside and n.startswith(inside)]

    own = replace(
        resource,
        properties={},
        depends_on=tuple(parts(*resource.depends_on)),
        contained_in=next(iter(parts(resource.contained_in)), None),
        renamed_from=None,
        member=None,
    )
    return _unusual(own)


def _described(resource: Resource, inside: str) -> dict[str, Any]:
    data = _fields(resource, inside)
    for name, expression in resource.properties.items():
        plain = _without_index(expression)
        if not _is_closed(plain):
            data.setdefault("open", {})[name] = _quoted(expression, inside)
        else:
            data.setdefault("properties", {})[name] = plain
            if plain != expression:
                data.setdefault("indexed", []).append(name)
        if is_hidden(expression):
            data.setdefault("hidden", []).append(name)
    return data


def _restored(data: Mapping[str, Any], name: str, inside: str, index: int) -> Resource:
    properties = {
        key: encode(
            put_index(value, INDEX, str(index)) if key in data.get("indexed", ()) else value
        )
        for key, value in data.get("properties", {}).items()
    }
    properties |= {key: _unquoted(value, inside) for key, value in data.get("open", {}).items()}
    properties |= {key: {CALL: SECRET, ARGS: [properties[key]]} for key in data.get("hidden", ())}
    fields = {key: value for key, value in data.items() if key not in _NOT_FIELDS}
    resource = msgspec.convert({**fields, "name": name}, Resource)
    return replace(
        resource,
        properties=properties,
        depends_on=tuple(inside + each for each in resource.depends_on),
        contained_in=resource.contained_in and inside + resource.contained_in,
    )


def _is_closed(expression: Expression) -> bool:
    return not any(map(is_open, calls_of(expression)))


def _without_index(expression: Expression) -> Expression:
    """With `%index%` left in wherever putting the index in is the last thing to be done."""
    if isinstance(expression, list):
        return [_without_index(item) for item in expression]
    if not isinstance(expression, dict):
        return expression
    if CALL not in expression:
        return {key: _without_index(item) for key, item in expression.items()}
    if expression[CALL] == _INDEXING[CALL] and expression[ARGS][1:] == _INDEXING[ARGS][1:]:
        return _without_index(expression[ARGS][0])
    return expression


def _quoted(expression: Expression, inside: str) -> Expression:
    """Every map in what this gives says what it holds, so that no value can pass for a call."""
    if isinstance(expression, list):
        return [_quoted(item, inside) for item in expression]
    if not isinstance(expression, dict):
        return expression
    # Pairs keep their order in any store.
    if _is_closed(expression) and expression.get(CALL) != MAP:
        return {"value": expression}
    if CALL not in expression:
        return {"entries": {key: _quoted(item, inside) for key, item in expression.items()}}
    name, arguments = expression[CALL], _quoted(expression[ARGS], inside)
    if name in READS and not is_open(expression):
        # Only its path is open. The whole attribute is read now, and the path followed later.
        whole = {CALL: name, ARGS: expression[ARGS][:2]}
        if not _is_closed(whole):
            everything = {CALL: ATTRIBUTE, ARGS: expression[ARGS][:1]}
            return {"call": FOLLOW, "args": [{"value": everything}, *arguments[1:]]}
        return {"call": FOLLOW, "args": [{"value": whole}, *arguments[2:]]}
    if name in READS:
        return {"read": name, "args": [arguments[0].removeprefix(inside), *arguments[1:]]}
    return {"call": name, "args": arguments}


def _unquoted(data: Any, inside: str, *, in_call: bool = False) -> Expression:
    if isinstance(data, list):
        return [_unquoted(item, inside, in_call=in_call) for item in data]
    if not isinstance(data, dict):
        return data
    if "value" in data:
        return encode(data["value"], ordered=in_call)
    if "entries" in data:
        return {k: _unquoted(item, inside, in_call=in_call) for k, item in data["entries"].items()}
    arguments = _unquoted(data["args"], inside, in_call=True)
    if "read" in data:
        return {CALL: data["read"], ARGS: [inside + arguments[0], *arguments[1:]]}
    return {CALL: data["call"], ARGS: arguments}
