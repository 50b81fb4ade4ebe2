"""Which functions each syntax and version has, and how their arguments are written."""

from __future__ import annotations

import difflib
import functools
import itertools
from collections.abc import Mapping

from trueup.template import conditions, isolated, lookups
from trueup.template.dialects import (
    ICEHOUSE,
    JUNO,
    KILO,
    LIBERTY,
    MITAKA,
    NEWTON,
    OCATA,
    PIKE,
    UNSUPPORTED,
    Dialect,
    needs,
)
from trueup.template.folding import Folder, Form, Site
from trueup.template.functions import FUNCTIONS, HEAT_PREFIX
from trueup.template.heat_functions import URL_PARTS
from trueup.template.nodes import Node
from trueup.template.terms import UNKNOWN, Term
from trueup.template.values import BadValue
from trueup.template.wanted import TEXT, TEXTS, Wanted

# By their names: the arguments whose scalars are only ever put into text.
_WANTED = {"params": Wanted(inside=TEXT), "for_each": Wanted(inside=TEXTS), "index": TEXT}
_URL = Wanted(entries={"query": TEXTS}, inside=TEXT)


def _joining(folder: Folder, site: Site) -> Term:
    """Of a list of maps or lists, each of which is a part of the result."""
    parts = folder.fold(site.argument, site.place, Wanted(inside=site.wanted))
    return folder.apply(site.name, [parts], site.line)


def _arguments(folder: Folder, site: Site) -> list[Term]:
    function = FUNCTIONS[site.name]
    most = None if function.variadic else len(function.takes)
    nodes = site.listed(function.required, most, ", ".join(function.takes))
    names = itertools.chain(function.takes, itertools.repeat(""))
    return [folder.fold(node, site.place, _WANTED.get(next(names))) for node in nodes]


def _listed(folder: Folder, site: Site) -> Term:
    return folder.apply(site.name, _arguments(folder, site), site.line)


def _comparing(folder: Folder, site: Site) -> Term:
    """Literals keep their types, or they would never equal a parameter's numbers."""
    return _listed(folder, Site(site.name, site.argument, site.place.but(verbatim=False)))


def _keyed(folder: Folder, site: Site) -> list[Term] | None:
    function = FUNCTIONS[site.name]
    required = list(function.takes)[: function.required]
    if not isinstance(site.argument.value, dict):
        raise BadValue(f"expected a map with {' and '.join(required)}")
    refused = folder.dialect.refusing({"permutations": PIKE}) if site.name == "repeat" else {}
    fields = folder.report.fields(site.argument, site.name, function.takes, refused)
    wanted = {**_WANTED, "template": site.wanted and site.wanted.inside}
    given = [key for key in function.takes if key in fields]
    terms = [folder.fold(fields[key], site.place, wanted.get(key)) for key in given]
    missing = [key for key in required if key not in fields]
    if missing and len(fields) == len(site.argument.value):
        raise BadValue(f"needs {' and '.join(missing)}")
    return None if missing else terms


def _str_replace(folder: Folder, site: Site) -> Term:
    terms = _keyed(folder, site)
    if terms is None:
        return UNKNOWN
    if isinstance(terms[1], dict):
        _refuse_collections(folder, list(terms[1].values()))
    return folder.apply(site.name, terms, site.line)


def _list_join(folder: Folder, site: Site) -> Term:
    terms = _arguments(folder, site)
    if len(terms) > 2 and not folder.dialect.has(LIBERTY):
        raise BadValue(f"joining several lists {needs(LIBERTY)}")
    if isinstance(terms[1], list):
        _refuse_collections(folder, terms[1])
    return folder.apply(site.name, terms, site.line)


def _refuse_collections(folder: Folder, values: list[Term]) -> None:
    if not folder.dialect.has(LIBERTY) and any(isinstance(v, list | dict) for v in values):
        raise BadValue(f"writing a list or map as JSON {needs(LIBERTY)}")


def _repeat(folder: Folder, site: Site) -> Term:
    terms = _keyed(folder, site)
    if terms is None:
        return UNKNOWN
    lists = terms[0].values() if isinstance(terms[0], dict) else ()
    if not folder.dialect.has(NEWTON) and any(isinstance(each, dict) for each in lists):
        raise BadValue(f"repeating over a map {needs(NEWTON)}")
    return folder.apply(site.name, terms, site.line)


def _yaql(folder: Folder, site: Site) -> Term:
    terms = _keyed(folder, Site(site.name, site.argument, site.place.but(verbatim=False)))
    if terms is None:
        return UNKNOWN
    if isinstance(terms[0], str):
        isolated.check_yaql(terms[0])
    return folder.apply(site.name, terms if terms[1:] else [*terms, {}], site.line)


def _make_url(folder: Folder, site: Site) -> Term:
    parts = folder.fold(site.argument, site.place, _URL)
    for key in parts if isinstance(parts, dict) else ():
        if key not in URL_PARTS:
            raise BadValue(f"unknown part {{}}{folder.report.hint(key, URL_PARTS)}", key)
    return folder.apply(site.name, [parts], site.line)


def _join(folder: Folder, site: Site) -> Term:
    return _listed(folder, Site(site.name, site.argument, site.place.but(verbatim=True)))


def _select(folder: Folder, site: Site) -> Term:
    name = site.name if folder.dialect.aws else HEAT_PREFIX + site.name
    return _listed(folder, Site(name, site.argument, site.place))


def _base64(folder: Folder, site: Site) -> Term:
    name = site.name if site.place.encodes else HEAT_PREFIX + site.name
    text = folder.fold(site.argument, site.place.but(verbatim=True))
    return folder.apply(name, [text], site.line)


def _refusal(reason: str) -> Form:
    return lambda folder, site: folder.fail(site.line, f"{site.name} {reason}")


def _unknown(folder: Folder, site: Site) -> Term:
    folder.report.unknown(site.line, "function", site.name, _forms(folder.dialect))
    return UNKNOWN


_unsupported = _refusal(UNSUPPORTED)

# Each with the version that brought it.
_HOT: Mapping[str, tuple[str, Form]] = {
    "get_param": (ICEHOUSE, lookups.get_param),
    "get_resource": (ICEHOUSE, lookups.get_resource),
    "get_attr": (ICEHOUSE, lookups.get_attr),
    "get_file": (ICEHOUSE, lookups.get_file),
    "list_join": (ICEHOUSE, _list_join),
    "str_replace": (ICEHOUSE, _str_replace),
    "resource_facade": (ICEHOUSE, lookups.resource_facade),
    "repeat": (KILO, _repeat),
    "digest": (KILO, _listed),
    "str_split": (LIBERTY, _listed),
    "map_merge": (MITAKA, _joining),
    "if": (NEWTON, conditions.choose),
    "map_replace": (NEWTON, _listed),
    "yaql": (NEWTON, _yaql),
    "filter": (OCATA, _comparing),
    "str_replace_strict": (OCATA, _str_replace),
    "contains": (PIKE, _comparing),
    "list_concat": (PIKE, _joining),
    "list_concat_unique": (PIKE, _joining),
    "make_url": (PIKE, _make_url),
    "str_replace_vstrict": (PIKE, _str_replace),
}

_CFN: Mapping[str, Form] = {
    "Ref": lookups.ref,
    "Fn::Base64": _base64,
    "Fn::Cidr": _listed,
    "Fn::FindInMap": lookups.find_in_map,
    "Fn::GetAtt": lookups.get_attr,
    "Fn::GetAZs": lookups.get_zones,
    "Fn::If": conditions.choose,
    "Fn::Join": _join,
    "Fn::MemberListToMap": _listed,
    "Fn::Replace": _listed,
    "Fn::Select": _select,
    "Fn::Split": _listed,
    "Fn::Sub": lookups.substitute,
    **{
        f"Fn::{name}": _refusal("can be used only in a condition or a rule")
        for name in ("And", "Or", "Not", "Equals", "Contains", "EachMemberEquals", "EachMemberIn")
    },
    **{f"Fn::{name}": _unsupported for name in ("RefAll", "ValueOf", "ValueOfAll")},
    **{f"Fn::{name}": _unsupported for name in ("Transform", "Length", "ToJsonString")},
    "Fn::ImportValue": _unsupported,
    "Fn::ResourceFacade": lookups.resource_facade,
}

# CloudFormation's functions in HOT: the version that dropped each, if any had it, and what to use.
_BORROWED: Mapping[str, tuple[str | None, str | None]] = {
    "Ref": (JUNO, "get_param or get_resource"),
    "Fn::Base64": (JUNO, None),
    "Fn::GetAZs": (JUNO, None),
    "Fn::Join": (JUNO, "list_join"),
    "Fn::MemberListToMap": (JUNO, None),
    "Fn::Replace": (JUNO, "str_replace"),
    "Fn::ResourceFacade": (JUNO, "resource_facade"),
    "Fn::Select": (LIBERTY, "a path in get_param or get_attr"),
    "Fn::Split": (JUNO, "str_split"),
    "Fn::GetAtt": (None, "get_attr"),
    "Fn::If": (None, "if"),
    "Fn::Sub": (None, "str_replace"),
}


@functools.cache
def _forms(dialect: Dialect) -> Mapping[str, Form]:
    if not dialect.hot:
        return _CFN
    forms = {name: form for name, (since, form) in _HOT.items() if dialect.has(since)}
    for name, form in _CFN.items():
        dropped, successor = _BORROWED.get(name, (None, None))
        advice = f"; use {successor}" if successor else ""
        if dropped is None:
            forms[name] = _refusal(f"is CloudFormation syntax, and this file is HOT{advice}")
        elif dialect.has(dropped):
            forms[name] = _refusal(f"is not in HOT since version {dropped}{advice}")
        else:
            forms[name] = form
    return forms


def form_of(dialect: Dialect, key: str, argument: Node) -> Form | None:
    """How to compile a map whose only key is `key`; None if it is data."""
    if form := _forms(dialect).get(key):
        return form
    if key.startswith("Fn::"):
        return _unsupported if key.startswith("Fn::ForEach") else _unknown
    if not dialect.hot:
        return _refusal("is HOT syntax, and this file is CloudFormation") if _is_hot(key) else None
    # Heat passes the next two on as data, which is hardly ever what was meant.
    if key in _HOT:
        return _refusal(needs(_HOT[key][0])) if _looks_like_call(key, argument) else None
    if key.startswith(("get_", "str_", "list_", "map_")) and _is_near_miss(key):
        return _unknown
    return None


def _is_hot(key: str) -> bool:
    return key in ("get_param", "get_resource", "get_attr", "get_file")


def _looks_like_call(key: str, argument: Node) -> bool:
    """Plain words such as `filter` are also ordinary keys, so their argument has to fit."""
    if "_" in key or key == "yaql":
        return True
    if key == "repeat":
        return argument.child("for_each") is not None
    return isinstance(argument.value, list) and len(argument.value) == (3 if key == "if" else 2)


@functools.lru_cache(maxsize=256)
def _is_near_miss(key: str) -> bool:
    return bool(difflib.get_close_matches(key[:40], _HOT, n=1, cutoff=0.88))
