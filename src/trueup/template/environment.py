"""Environment files: parameter values and type mappings, kept beside a stack file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.model.errors import InputError
from trueup.template.dialects import UNSUPPORTED
from trueup.template.document import parse
from trueup.template.nodes import Node
from trueup.template.parameters import Parameter
from trueup.template.registry import Registry
from trueup.template.report import Report
from trueup.template.source import read_source
from trueup.template.templates import Template
from trueup.template.values import BadValue, quote

_UNSUPPORTED = ("event_sinks",)
_SECTIONS = (
    "parameters",
    "parameter_defaults",
    "parameter_merge_strategies",
    "encrypted_param_names",
    "resource_registry",
    *_UNSUPPORTED,
)
_STRATEGIES = ("overwrite", "merge", "deep_merge")


@dataclass(frozen=True, slots=True)
class Given:
    """A parameter's value before conversion, and where to report a mistake in it."""

    value: Any
    report: Report
    line: int | None
    origin: str = ""


@dataclass(slots=True)
class Environment:
    parameters: dict[str, Given] = field(default_factory=dict)
    defaults: dict[str, Given] = field(default_factory=dict)
    encrypted: set[str] = field(default_factory=set)
    strategies: dict[str, str] = field(default_factory=dict)
    # False if a file could not be read, so that a missing value is no further mistake.
    complete: bool = True


class Environments:
    """The environment files of one apply."""

    def __init__(self, paths: Sequence[Path], report: Report) -> None:
        self.registry = Registry()
        self._files: list[tuple[dict[str, Node], Report]] = []
        self._values: dict[Template, Environment] = {}
        for path in paths:
            own = report.about(str(path))
            try:
                root = parse(read_source(path), own)
            except InputError as error:
                report.include(error)
                root = None
            if root is not None:
                sections = _sections(root, own)
                self.registry.add(sections.get("resource_registry"), path.parent, own)
                self._files.append((sections, own))
        self._complete = len(self._files) == len(paths)

    def values(self, template: Template, *, nested: bool) -> Environment:
        """What they say of one template's parameters. Only defaults reach a nested one."""
        if template not in self._values:
            environment = self._values[template] = Environment(complete=self._complete)
            for sections, report in self._files:
                if nested:
                    sections = {key: node for key, node in sections.items() if key != "parameters"}
                _add_file(environment, sections, template.parameters, report)
        return self._values[template]


def _sections(root: Node, report: Report) -> dict[str, Node]:
    if not isinstance(root.value, list):
        return report.fields(root, "the environment file", _SECTIONS, noun="section")
    # The AWS command line's parameter file.
    values: dict[str, Node] = {}
    for item in root.value:
        fields = report.fields(item, "a parameter", ("ParameterKey", "ParameterValue"))
        name = fields["ParameterKey"].text if len(fields) == 2 else None
        if name is None:
            report.add(item.line, "each item needs a ParameterKey and a ParameterValue")
        elif name in values:
            report.add(item.line, f"parameter {quote(name)} is given twice")
        else:
            values[name] = fields["ParameterValue"]
    return {"parameters": Node(values, root.line)}


def _add_file(
    environment: Environment,
    sections: Mapping[str, Node],
    declared: Mapping[str, Parameter],
    report: Report,
) -> None:
    for key in _UNSUPPORTED:
        if key in sections and sections[key].value:
            report.add(sections[key].line, f"'{key}' {UNSUPPORTED}")
    encrypted = report.items(sections.get("encrypted_param_names"), "'encrypted_param_names'")
    environment.encrypted.update(node.text or "" for node in encrypted)
    fallback = _add_strategies(environment, sections.get("parameter_merge_strategies"), report)
    targets = {"parameters": environment.parameters, "parameter_defaults": environment.defaults}
    for section, values in targets.items():
        for name, node in report.entries(sections.get(section), f"'{section}'").items():
            if name not in declared:
                # One file of defaults commonly serves many stack files.
                if section == "parameters":
                    report.unknown(node.line, "parameter", name, declared)
            elif node.value is not None:
                value = declared[name].written(node, report)
                strategy = environment.strategies.get(name, fallback)
                if name in values and strategy != "overwrite":
                    try:
                        value = _merge(declared[name], values[name].value, value, strategy)
                    except BadValue as error:
                        cause = error.explain(hidden=True)
                        report.add(node.line, f"cannot merge parameter {quote(name)}: {cause}")
                values[name] = Given(value, report, node.line)


def _add_strategies(environment: Environment, section: Node | None, report: Report) -> str:
    """A parameter's strategy holds for later files too. Returns this file's default one."""
    fallback = "overwrite"
    for name, node in report.entries(section, "'parameter_merge_strategies'").items():
        strategy = node.text or ""
        if strategy not in _STRATEGIES:
            report.unknown(node.line, "merge strategy", strategy, _STRATEGIES)
        elif name == "default":
            fallback = strategy
        elif (earlier := environment.strategies.setdefault(name, strategy)) != strategy:
            message = f"an earlier file gives {quote(name)} the merge strategy '{earlier}'"
            report.add(node.line, message)
    return fallback


def _merge(parameter: Parameter, old: Any, new: Any, strategy: str) -> Any:
    if parameter.kind in ("number", "boolean", None):
        return new
    return _combine(parameter.convert(old), parameter.convert(new), deep=strategy == "deep_merge")


def _combine(old: Any, new: Any, *, deep: bool) -> Any:
    """As in Heat, lists and also strings are joined end to end."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {
            key: _combine(old.get(key), value, deep=True) if deep else value
            for key, value in new.items()
            if value is not None
        }
    return old + new if (type(old), type(new)) in ((list, list), (str, str)) else new
