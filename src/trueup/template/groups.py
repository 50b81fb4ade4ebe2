"""OS::Heat::ResourceGroup: which members its properties ask for."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from trueup.template import limits
from trueup.template.expressions import REFERENCE, UNSETTLED
from trueup.template.folding import Folder
from trueup.template.heat_functions import put_index
from trueup.template.nodes import Node
from trueup.template.terms import INDEX, Call, Term, deferred, open_index, secret
from trueup.template.values import BadValue, kind_of, quote, to_integer, to_text

T = TypeVar("T")

RESOURCE_GROUP = "OS::Heat::ResourceGroup"

_PROPERTIES = ("count", "index_var", "resource_def", "removal_policies", "removal_policies_mode")
_DEFINITION = ("type", "properties", "metadata")


@dataclass(frozen=True, slots=True)
class Members:
    # None if they are unknown.
    names: list[str] | None
    removed: list[str]
    index_var: str
    # None if it is unknown or mistaken.
    type: str | None
    properties: Term
    metadata: Term


def read_members(folder: Folder, terms: Mapping[str, Term], node: Node, owner: str) -> Members:
    def read(path: tuple[str, ...], term: Term, convert: Callable[[Any], T]) -> T | None:
        what, line = f"{'.'.join(path)} of {owner}", node.at(path).line
        found = folder.settled(term, line, what)
        try:
            if found is not None and found.hidden:
                raise BadValue("it cannot come from a hidden parameter")
            return found and convert(found.value)
        except BadValue as error:
            folder.report.add(line, f"{what}: {error.explain(hidden=False)}")
            return None

    def setting(key: str, convert: Callable[[Any], T], default: Any) -> T | None:
        return read((key,), default if terms.get(key) is None else terms[key], convert)

    _refuse_others(folder, terms, _PROPERTIES, node, owner)
    count = setting("count", to_count, 1)
    removed = setting("removal_policies", _to_removed, [])
    setting("removal_policies_mode", _to_mode, "append")
    names = None
    if count is not None and removed is not None:
        free = itertools.filterfalse(set(removed).__contains__, map(str, itertools.count()))
        names = list(itertools.islice(free, count))

    definition, type_name = terms.get("resource_def"), None
    if isinstance(definition, dict):
        _refuse_others(folder, definition, _DEFINITION, node.at(["resource_def"]), owner)
        type_name = read(("resource_def", "type"), definition.get("type"), _to_type)
    else:
        read(("resource_def",), definition, _not_a_definition)
        definition = {}
    return Members(
        names,
        removed or [],
        setting("index_var", _to_index_var, INDEX) or INDEX,
        type_name,
        definition.get("properties"),
        definition.get("metadata"),
    )


def with_index(term: Term, variable: str, index: str) -> Term:
    """As in Heat, the variable is replaced in what functions give, not in what they are given."""
    if isinstance(term, dict):
        return {key: with_index(item, variable, index) for key, item in term.items()}
    if isinstance(term, list):
        return [with_index(item, variable, index) for item in term]
    if not isinstance(term, Call):
        return put_index(term, variable, index)
    if term.known:
        return secret(put_index(term.value, variable, index))
    if term.name == UNSETTLED:
        return deferred(UNSETTLED, with_index(list(term.args), variable, index))
    return term if term.name == REFERENCE else deferred("index", [term, variable, index])


def with_open_index(term: Term) -> Term:
    """As `with_index`, for the pattern of a Trueup::Group."""
    if isinstance(term, dict):
        return {key: with_open_index(item) for key, item in term.items()}
    if isinstance(term, list):
        return [with_open_index(item) for item in term]
    if not isinstance(term, Call) or term.known:
        value = term.value if isinstance(term, Call) else term
        return term if put_index(value, INDEX, "") == value else open_index(term)
    if term.name == UNSETTLED:
        return deferred(UNSETTLED, with_open_index(list(term.args)))
    return term if term.name == REFERENCE else open_index(term)


def _refuse_others(
    folder: Folder, terms: Mapping[str, Term], known: tuple[str, ...], node: Node, owner: str
) -> None:
    for key in terms:
        if key not in known:
            message = f"{owner}: unsupported property {quote(key)}{folder.report.hint(key, known)}"
            folder.report.add(node.at([key]).line, message)


def to_count(value: Any) -> int:
    count = to_integer(int(value) if isinstance(value, float) and value.is_integer() else value)
    if not 0 <= count <= limits.MAX_RESOURCES:
        raise BadValue(f"{{}} is not between 0 and {limits.MAX_RESOURCES:,}", value)
    return count


def _to_removed(policies: Any) -> list[str]:
    usage = "expected a list of {resource_list: [index, ...]}"
    if not isinstance(policies, list):
        raise BadValue(usage)
    removed = set()
    for policy in policies:
        if not isinstance(policy, dict) or policy.keys() - {"resource_list"}:
            raise BadValue(usage)
        if not isinstance(names := policy.get("resource_list") or [], list):
            raise BadValue(usage)
        for name in map(to_text, names):
            # To pass over an id, as Heat does when it knows none such, would delete another member.
            if not re.fullmatch("0|[1-9][0-9]*", name):
                raise BadValue("{} is not a member's index; ids are not supported", name)
            removed.add(name)
    return sorted(removed)


def _to_mode(value: Any) -> str:
    if value not in ("append", "update"):
        raise BadValue("{} is not append or update", value)
    return str(value)


def _to_index_var(value: Any) -> str:
    if len(to_text(value)) < 3:
        raise BadValue("it must have at least 3 characters")
    return to_text(value)


def _to_type(value: Any) -> str:
    if not isinstance(value, str):
        raise BadValue("it is required" if value is None else "it must be text")
    return value


def _not_a_definition(value: Any) -> None:
    raise BadValue("it is required" if value is None else f"expected a map, not {kind_of(value)}")
