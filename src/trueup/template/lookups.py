"""The functions that look something up by name: parameters, resources, mappings and files."""

from __future__ import annotations

import re

from trueup.template.dialects import LIBERTY, camel_case, needs
from trueup.template.folding import Folder, Place, Site
from trueup.template.limits import MAX_NAME_LENGTH
from trueup.template.nodes import Node
from trueup.template.referents import Plain
from trueup.template.terms import (
    ABSENT,
    UNKNOWN,
    Call,
    Term,
    deferred,
    encode,
    hide,
    present,
    secret,
)
from trueup.template.values import BadValue, quote, to_text
from trueup.template.wanted import TEXT, Wanted

_VARIABLE = re.compile(r"\$\{([^}]*)(\}|\Z)")


def get_param(folder: Folder, site: Site) -> Term:
    first, *rest = _one_or_more(site, "parameter, key or index, ...")
    name = folder.name(first, site.place, "a parameter's name")
    path = [present(folder.fold(node, site.place, TEXT)) for node in rest]
    if name is None:
        return UNKNOWN
    if name not in folder.inputs:
        if name in folder.resources:
            raise BadValue("{} is a resource, not a parameter; use get_resource", name)
        folder.report.unknown(site.line, "parameter", name, folder.inputs.names())
        return UNKNOWN
    return _parameter(folder, site, name, path)


def get_resource(folder: Folder, site: Site) -> Term:
    name = folder.name(site.argument, site.place, "a resource's name")
    return UNKNOWN if name is None else _reference(folder, site, name)


def ref(folder: Folder, site: Site) -> Term:
    name = folder.name(site.argument, site.place, "the name in Ref")
    return UNKNOWN if name is None else _ref(folder, site, name)


def get_attr(folder: Folder, site: Site) -> Term:
    if site.name == "Fn::GetAtt" and site.argument.text is not None:
        return _dotted(folder, site, site.argument.text)
    least = 1 if site.name == "get_attr" else 2
    first, *rest = site.listed(least, None, "resource, attribute, key or index, ...")
    if not rest and not folder.dialect.has(LIBERTY):
        raise BadValue(f"leaving out the attribute {needs(LIBERTY)}")
    name = folder.name(first, site.place, "a resource's name")
    as_text = site.place.but(verbatim=True)
    path = [present(folder.fold(node, as_text)) for node in rest]
    return UNKNOWN if name is None else _attribute(folder, site, name, path)


def substitute(folder: Folder, site: Site) -> Term:
    template, *rest = _one_or_more(site, "text, {name: value}", most=2)
    place = site.place.but(verbatim=True)
    variables = {
        name: folder.fold(node, place)
        for name, node in folder.report.entries(next(iter(rest), None), "Fn::Sub's values").items()
    }
    text = folder.name(template, place, "Fn::Sub's text")
    if text is None or folder.fold(Node(text, site.line), place) is UNKNOWN:
        return UNKNOWN
    parts: list[Term] = []
    used, end = [], 0
    for found in _VARIABLE.finditer(text):
        parts.append(text[end : found.start()])
        name, end = found[1].strip(), found.end()
        if found[1].startswith("!"):
            parts.append("${" + found[0][3:])
        elif not found[2]:
            raise BadValue("a '${' is never closed; write '${!' for a literal one")
        elif name in variables:
            parts.append(variables[name])
            used.append(name)
        else:
            parts.append(_variable(folder, site, name, variables))
    # Each use is stored as a copy, which nesting would multiply.
    stored = {name: encode(term) for name, term in variables.items()}
    folder.count([stored[name] for name in used], site.line)
    return folder.apply("Fn::Sub", [*parts, text[end:]], site.line)


def find_in_map(folder: Folder, site: Site) -> Term:
    first, *rest = site.listed(3, 3, "mapping, key, key")
    place = site.place.but(verbatim=True)
    name = folder.name(first, place, "a mapping's name")
    keys = [folder.known(node, place, "a key of Fn::FindInMap") for node in rest]
    if name is None:
        return UNKNOWN
    if name not in folder.mappings:
        folder.report.unknown(site.line, "mapping", name, folder.mappings)
        return UNKNOWN
    node, hidden, where = folder.mappings[name], False, f"mapping {quote(name)}"
    for key in keys:
        if key is None or not isinstance(node.value, dict):
            return UNKNOWN
        text, hidden = to_text(key.value), hidden or key.hidden
        if text not in node.value:
            if hidden:
                raise BadValue(f"mapping {quote(name)} has no entry for the hidden key")
            raise BadValue(
                f"{where} has no key {quote(text)}{folder.report.hint(text, node.value)}"
            )
        node, where = node.value[text], f"{where} under {quote(text)}"
    value = _cell(folder, node, site.place, site.wanted)
    folder.count(value, site.line)
    return secret(value) if hidden else value


def get_file(folder: Folder, site: Site) -> Term:
    name = folder.name(site.argument, site.place, "a file's name")
    if name is None:
        return UNKNOWN
    content = folder.inputs.file(name)
    folder.count(content, site.line)
    return content


def resource_facade(folder: Folder, site: Site) -> Term:
    facade = folder.inputs.facade
    if facade is None:
        raise BadValue("it can be used only in a nested template")
    parts = {folder.dialect.spell(key): term for key, term in facade.items()}
    if site.name == "Fn::ResourceFacade":
        parts |= {camel_case(key): term for key, term in facade.items()}
    name = folder.name(site.argument, site.place, f"the argument of {site.name}")
    if name is not None and name not in parts:
        raise BadValue(f"{{}} is not one of {', '.join(parts)}", name)
    return UNKNOWN if name is None else folder.copy(parts[name], site.line)


def get_zones(folder: Folder, site: Site) -> Term:
    if site.argument.value is None:
        return folder.inputs.zones("")
    region = folder.name(site.argument, site.place, "the region of Fn::GetAZs")
    return UNKNOWN if region is None else folder.inputs.zones(region)


def _cell(folder: Folder, node: Node, place: Place, wanted: Wanted | None) -> Term:
    """A mapping's value, in which nothing is a call."""
    if isinstance(node.value, list):
        return [_cell(folder, item, place, wanted and wanted.inside) for item in node.value]
    if isinstance(node.value, dict):
        return node.plain(verbatim=place.verbatim)
    return folder.scalar(node, place, wanted)


def _one_or_more(site: Site, usage: str, most: int | None = None) -> list[Node]:
    return site.listed(1, most, usage) if isinstance(site.argument.value, list) else [site.argument]


def _parameter(folder: Folder, site: Site, name: str, path: list[Term]) -> Term:
    hidden = name in folder.inputs.bindings.hidden
    try:
        value = folder.inputs.parameter(name)
    except BadValue as error:
        return folder.fail(site.line, f"{name}: {error.explain(hidden=hidden)}")
    if value is ABSENT:
        return ABSENT
    if value is UNKNOWN:
        return deferred(UNKNOWN.name, [secret(None)]) if hidden else UNKNOWN
    if hidden and any(isinstance(part, Call) for part in path):
        value, hidden = hide(value), False
    value = folder.copy(folder.follow(value, path, site.line, "get_param"), site.line)
    return hide(value) if hidden else value


def _ref(folder: Folder, site: Site, name: str) -> Term:
    if name in folder.resources:
        return _reference(folder, site, name)
    if name in folder.inputs:
        return _parameter(folder, site, name, [])
    names = folder.inputs.names()
    folder.report.unknown(site.line, "parameter or resource", name, names, folder.resources)
    return UNKNOWN


def _variable(folder: Folder, site: Site, name: str, variables: dict[str, Term]) -> Term:
    if name in folder.resources or name in folder.inputs:
        return _ref(folder, site, name)
    if "." in name:
        return _dotted(folder, site, name)
    hint = folder.report.hint(name, variables, folder.inputs.names(), folder.resources)
    hint = hint or "; write '${!' for a literal '${'"
    return folder.fail(site.line, f"Fn::Sub: unknown variable {quote(name)}{hint}")


def _dotted(folder: Folder, site: Site, text: str) -> Term:
    """`Resource.Attribute`, where either part may hold dots of its own."""
    dots = [at for at, character in enumerate(text[: MAX_NAME_LENGTH + 1]) if character == "."]
    if not dots:
        raise BadValue("expected Resource.Attribute or [resource, attribute]")
    at = next((at for at in dots if text[:at] in folder.resources), dots[0])
    return _attribute(folder, site, text[:at], [text[at + 1 :]])


def _attribute(folder: Folder, site: Site, resource: str, path: list[Term]) -> Term:
    if not _refer(folder, site, resource):
        return UNKNOWN
    referent = folder.resources[resource]
    term = referent.attribute(folder, path, site.line)
    return term if isinstance(referent, Plain) else folder.copy(term, site.line)


def _reference(folder: Folder, site: Site, resource: str) -> Term:
    if not _refer(folder, site, resource):
        return UNKNOWN
    referent = folder.resources[resource]
    term = referent.reference()
    return term if isinstance(referent, Plain) else folder.copy(term, site.line)


def _refer(folder: Folder, site: Site, name: str) -> bool:
    """Note a dependency. False, after reporting why, if there can be none."""
    place, report = site.place, folder.report
    if name not in folder.resources:
        if name in folder.inputs:
            report.add(site.line, f"{quote(name)} is a parameter, not a resource")
        else:
            report.unknown(site.line, "resource", name, folder.resources)
    elif place.needs is None:
        report.add(site.line, f"resource {quote(name)} cannot be used here, before it exists")
    elif name not in folder.omitted:
        (place.needs.perhaps if place.doubtful else place.needs.surely).add(folder.prefix + name)
        return True
    elif not place.doubtful:
        report.add(site.line, f"resource {quote(name)} is left out, since its condition is false")
    return False
