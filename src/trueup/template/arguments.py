"""Gives a nested template's parameters their values, from the properties of its resource."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trueup.template.bindings import Bindings, check_in_cloud, convert, default_of
from trueup.template.environment import Environment, Given
from trueup.template.expressions import REFERENCE
from trueup.template.folding import Folder
from trueup.template.nodes import Node
from trueup.template.parameters import Parameter
from trueup.template.report import Report
from trueup.template.templates import Template
from trueup.template.terms import Call, Term, calls_in, deferred, known_parts, peek
from trueup.template.values import BadValue, quote, texts_in

# What Heat makes of a null property whose parameter has no default.
_EMPTY: Mapping[str | None, Any] = {"number": 0, "boolean": False, "json": {}, "list": []}


def bind_arguments(
    folder: Folder,
    template: Template,
    environment: Environment,
    terms: Mapping[str, Term] | None,
    node: Node,
    owner: str,
    *,
    waits: bool,
) -> Bindings:
    """`terms` is None if not even their names are known.

    If the resource `waits` for others, they may yet make what a custom constraint looks for.
    """
    report, outside = folder.report, folder.inputs.outside
    bindings = Bindings(template.parameters)
    if terms is None:
        return bindings
    for name in sorted(terms.keys() - template.parameters.keys()):
        problem = f"{template.path.name} has no parameter {quote(name)}"
        hint = report.hint(name, template.parameters)
        report.add(node.at([name]).line, f"{owner}: {problem}{hint}")
    for name, parameter in template.parameters.items():
        if parameter.kind is None:
            continue
        term, written = terms.get(name), node.at([name])
        declared_hidden = parameter.hidden or name in environment.encrypted
        fallback = environment.defaults.get(name) or default_of(parameter, template.report)
        if fallback is None and name in terms:
            fallback = Given(_EMPTY.get(parameter.kind, ""), report, written.line, owner)
        if fallback is None:
            if environment.complete:
                report.add(node.line, f"{owner}: property {quote(name)} is required")
            continue
        # Each use reads the default anew.
        folder.count(fallback.value, node.line)
        calls = list(calls_in(term))
        hidden = declared_hidden or any(call.hidden for call in calls)
        if not all(call.known for call in calls) or (calls and _is_structure(parameter, term)):
            value = _later(folder, template, parameter, term, fallback.value, written.line, owner)
            if declared_hidden:
                outside.secrets.update(texts_in([*known_parts(term), fallback.value]))
            hidden = declared_hidden
        else:
            given = _given(parameter, term, written, report)
            source = fallback if term is None else Given(given, report, written.line, owner)
            value = convert(parameter, source, hidden=hidden)
            if value is not None and not waits:
                check_in_cloud(parameter, value, source, outside, hidden=hidden)
            if declared_hidden:
                outside.secrets.update(texts_in([value, source.value]))
        if hidden:
            bindings.hidden.add(name)
        if value is not None:
            bindings.values[name] = value
    return bindings


def _given(parameter: Parameter, term: Term, written: Node, report: Report) -> Any:
    if written.spelling is not None and written.value == term:
        return parameter.written(written, report)
    value = peek(term)
    if parameter.kind == "list" and isinstance(value, list):
        return ["" if item is None else item for item in value]
    return value


def _is_structure(parameter: Parameter, term: Term) -> bool:
    return parameter.kind == "json" and isinstance(term, dict | list)


def _later(
    folder: Folder,
    template: Template,
    parameter: Parameter,
    term: Term,
    fallback: Any,
    line: int,
    owner: str,
) -> Term:
    """A value that is converted and checked during the apply.

    Whatever is known of its shape stays in view, so that a count, a server's list of networks or
    a reference can still be read from it.
    """
    if _is_structure(parameter, term):
        try:
            for constraint in parameter.constraints:
                constraint.check(term)
        except BadValue as error:
            subject = f"parameter {quote(parameter.name)}, {owner}"
            return folder.fail(line, f"{subject}: {error.explain(hidden=True)}")
        return term
    if not parameter.constraints:
        if parameter.kind == "string" and _is_text(term):
            return term
        if parameter.kind == "list" and isinstance(term, list) and all(map(_is_text, term)):
            return term
    syntax = [template.dialect.version, template.dialect.aws]
    return deferred("parameter", [term, parameter.name, parameter.declaration, syntax, fallback])


def _is_text(term: Term) -> bool:
    return isinstance(term, str) or (isinstance(term, Call) and term.name == REFERENCE)
