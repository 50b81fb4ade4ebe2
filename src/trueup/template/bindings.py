"""Gives each parameter its value, from the first source that has one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from trueup.model.masking import HIDDEN
from trueup.template.environment import Environment, Given
from trueup.template.limits import TooLarge
from trueup.template.outside import Outside
from trueup.template.parameters import Parameter
from trueup.template.report import Report
from trueup.template.values import BadValue, quote, texts_in, to_json


@dataclass(slots=True)
class Bindings:
    declared: Mapping[str, Parameter]
    # A parameter whose value is missing or mistaken has no entry.
    values: dict[str, Any] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    # What later applies should be handed as `kept`.
    keep: dict[str, Any] = field(default_factory=dict)


def bind(
    declared: Mapping[str, Parameter],
    given: Mapping[str, Any],
    kept: Mapping[str, Any],
    environment: Environment,
    report: Report,
    outside: Outside,
) -> Bindings:
    bindings = Bindings(declared)
    for name in given:
        if name not in declared:
            report.unknown(None, "parameter", name, declared)
    for name, parameter in declared.items():
        if parameter.hidden or name in environment.encrypted:
            bindings.hidden.add(name)
        if parameter.kind is None:
            continue
        line, hidden = parameter.line, name in bindings.hidden
        now = _explicit(given.get(name), report, line)
        before = _explicit(kept.get(name), report, line, "the value kept from an earlier apply")
        default = default_of(parameter, report)
        source = now or environment.parameters.get(name) or before
        source = source or environment.defaults.get(name) or default
        if source is None:
            if not outside.offline and environment.complete:
                report.add(line, f"parameter {quote(name)} needs a value; give -P {name}=VALUE")
            continue
        # AWS lets a default that breaks its own constraints stand for "must be given".
        if default and source is not default and not parameter.aws:
            convert(parameter, default, hidden=hidden)
        value = convert(parameter, source, hidden=hidden)
        if value is None:
            continue
        check_in_cloud(parameter, value, source, outside, hidden=hidden)
        if parameter.immutable and before and _differs(parameter, before.value, value):
            source.report.add(
                source.line, f"parameter {quote(name)} is immutable: it cannot change"
            )
        bindings.values[name] = value
        if source is now or source is before:
            bindings.keep[name] = to_json(source.value)
        if hidden:
            outside.secrets.update(texts_in([value, source.value]))
    return bindings


def _explicit(value: Any, report: Report, line: int, origin: str = "") -> Given | None:
    return None if value is None else Given(value, report, line, origin)


def default_of(parameter: Parameter, report: Report) -> Given | None:
    node = parameter.default
    return (
        None
        if node is None
        else Given(parameter.written(node, report), report, node.line, "the default")
    )


def convert(parameter: Parameter, given: Given, *, hidden: bool) -> Any:
    """None if the value will not do."""
    problems = []
    try:
        value = parameter.convert(to_json(given.value))
    except BadValue as error:
        problems.append(error)
    else:
        for constraint in parameter.constraints:
            try:
                constraint.check(value)
            except BadValue as error:
                problems.append(error)
            except TooLarge as error:
                _complain(parameter, given, f"matching its pattern: {error}")
                raise given.report.error() from None
    for problem in problems:
        _complain(parameter, given, problem.explain(hidden=hidden))
    return None if problems else value


def check_in_cloud(
    parameter: Parameter, value: Any, given: Given, outside: Outside, *, hidden: bool
) -> None:
    """The custom constraints that only the cloud can judge. Empty text stands for "none"."""
    for name in parameter.cloud_constraints:
        for text in texts_in(value):
            if (objection := outside.objection(name, text)) is not None:
                _complain(parameter, given, f"{HIDDEN} is no valid {name}" if hidden else objection)


def _complain(parameter: Parameter, given: Given, problem: str) -> None:
    subject = f"parameter {quote(parameter.name)}" + (f", {given.origin}" if given.origin else "")
    given.report.add(given.line, f"{subject}: {problem}")


def _differs(parameter: Parameter, kept: Any, value: Any) -> bool:
    try:
        return bool(parameter.convert(to_json(kept)) != value)
    except BadValue:
        return True
