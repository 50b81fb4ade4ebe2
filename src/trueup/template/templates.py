"""One stack file or nested template, read once however often it is used."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from trueup.template import dialects
from trueup.template.dialects import UNSUPPORTED, Dialect
from trueup.template.document import parse
from trueup.template.nodes import Node
from trueup.template.parameters import Parameter, check_groups, read_parameters
from trueup.template.report import Report
from trueup.template.values import kind_of, quote
from trueup.template.wanted import Wanted

_COPIED = ("conditions", "rules", "resources", "outputs")


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    path: Path
    report: Report
    dialect: Dialect
    parameters: Mapping[str, Parameter]
    mappings: Mapping[str, Node]
    conditions: Mapping[str, Node]
    rules: Node | None
    resources: Mapping[str, Node]
    outputs: Mapping[str, Node]
    # Of what each use of a nested one copies.
    size: int
    # Of a nested one's properties.
    wanted: Wanted


def read_template(path: Path, source: str, report: Report, *, nested: bool) -> Template | None:
    """None if it is no template at all, and then the report says why."""
    root = _root(source, report)
    if root is None:
        return None
    dialect = dialects.detect(root.value, report)
    sections = dialects.sections(root, dialect, report)

    def entries(key: str) -> dict[str, Node]:
        return report.entries(sections.get(key), f"'{dialect.spell(key)}'")

    parameters = read_parameters(sections.get("parameters"), dialect, report)
    check_groups(sections.get("parameter_groups"), parameters, report)
    # Nested templates that only work out values are common.
    if not (nested and entries("outputs")):
        _require_resources(sections.get("resources"), dialect, report)
    return Template(
        path,
        report,
        dialect,
        parameters,
        mappings=_mappings(entries("mappings"), report),
        conditions=entries("conditions"),
        rules=sections.get("rules"),
        resources=_without_macros(entries("resources"), report),
        outputs=_without_macros(entries("outputs"), report),
        size=sum(sections[key].size() for key in _COPIED if key in sections) if nested else 0,
        wanted=Wanted(entries={name: each.wanted for name, each in parameters.items()}),
    )


def _root(source: str, report: Report) -> Node | None:
    root = parse(source, report)
    if root is None or isinstance(root.value, dict):
        return root
    if root.value is None:
        report.add(1, "the file is empty; for a stack with no resources, write 'resources: {}'")
    else:
        report.add(root.line, f"a stack file must be a map of sections, not {kind_of(root.value)}")
    return None


def _require_resources(section: Node | None, dialect: Dialect, report: Report) -> None:
    """A file that was cut short must not read as "delete everything"."""
    if section is None or section.value is None:
        key, problem = dialect.spell("resources"), "missing" if section is None else "empty"
        report.add(
            section.line if section else 1,
            f"the '{key}' section is {problem}; for a stack with no resources, write '{key}: {{}}'",
        )


def _without_macros(entries: dict[str, Node], report: Report) -> dict[str, Node]:
    for key, node in entries.items():
        if key.startswith("Fn::"):
            report.add(node.line, f"{quote(key)} {UNSUPPORTED}")
    return {key: node for key, node in entries.items() if not key.startswith("Fn::")}


def _mappings(entries: dict[str, Node], report: Report) -> dict[str, Node]:
    mappings = _without_macros(entries, report)
    for name, mapping in mappings.items():
        if mapping.value is None:
            report.add(mapping.line, f"mapping {quote(name)} is empty")
        rows = _without_macros(report.entries(mapping, f"mapping {quote(name)}"), report)
        for key, row in rows.items():
            what = f"{quote(key)} in mapping {quote(name)}"
            if row.value is None:
                report.add(row.line, f"{what} is empty")
            for cell in _without_macros(report.entries(row, what), report).values():
                entry = cell.sole_entry()
                if entry and (entry[0] == "Ref" or entry[0].startswith("Fn::")):
                    report.add(cell.line, f"{entry[0]} cannot be used in a mapping")
    return mappings
