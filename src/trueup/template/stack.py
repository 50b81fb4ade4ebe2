"""Compiles a whole stack file, section by section."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from trueup.model.definition import AwsFacts, Definition, Expression
from trueup.model.driver import Catalog
from trueup.template import conditions, dialects
from trueup.template.bindings import bind
from trueup.template.dialects import NEWTON, UNSUPPORTED, Dialect
from trueup.template.document import parse
from trueup.template.environment import read_environments
from trueup.template.folding import Folder, Needs, Place
from trueup.template.forms import form_of
from trueup.template.inputs import Inputs
from trueup.template.nodes import Node
from trueup.template.parameters import check_groups, read_parameters
from trueup.template.report import Report
from trueup.template.resources import ResourceCompiler
from trueup.template.source import read_source
from trueup.template.terms import encode
from trueup.template.values import kind_of, quote

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_HOT_OUTPUT_KEYS = ("value", "description", "condition")
_CFN_OUTPUT_KEYS = ("Value", "Description", "Condition", "Export")


@dataclass(frozen=True, slots=True)
class Compiled:
    # No field is in the repr, since each may hold hidden values.
    definition: Definition = field(repr=False)
    source: str = field(repr=False)
    # The values given explicitly, now or earlier: what to pass as `kept` next time.
    parameters: Mapping[str, Any] = field(repr=False)


def compile_stack(
    path: Path,
    *,
    stack: str,
    catalog: Catalog,
    parameters: Mapping[str, Any] = _NOTHING,
    kept: Mapping[str, Any] = _NOTHING,
    environments: Sequence[Path] = (),
    aws: AwsFacts | None = None,
    stack_id: str = "",
    offline: bool = False,
) -> Compiled:
    """Raises one InputError with every mistake, and lets a DriverError from `aws` through.

    A parameter's value is the first of: `parameters`, an environment's `parameters`, `kept`, an
    environment's `parameter_defaults`, and its own default. If `offline`, a value that is missing
    or would come from AWS is unknown, and the definition is fit only to be looked at.
    """
    source = read_source(path)
    report = Report(str(path))
    root = _root(source, report)
    dialect = dialects.detect(root.value, report)
    sections = dialects.sections(root, dialect, report)

    declared = read_parameters(sections.get("parameters"), dialect, report)
    check_groups(sections.get("parameter_groups"), declared, report)
    environment = read_environments(environments, declared, report)
    bindings = bind(declared, parameters, kept, environment, report, offline=offline)
    inputs = Inputs(
        bindings, folder=path.parent, stack=stack, stack_id=stack_id, aws=aws, offline=offline
    )

    entries = _resource_entries(sections.get("resources"), dialect, report)
    folder = Folder(
        report,
        dialect,
        inputs,
        form_of,
        mappings=_mappings(sections.get("mappings"), report),
        conditions=report.entries(sections.get("conditions"), f"'{dialect.spell('conditions')}'"),
        resources=dict.fromkeys(entries),
    )
    for name, node in folder.conditions.items():
        conditions.named(folder, name, node.line)
    conditions.check_rules(folder, sections.get("rules"))
    resources = ResourceCompiler(folder, catalog, entries).compile()
    outputs = _outputs(folder, sections.get("outputs"))
    report.raise_if_any()

    # Longest first, so that masking one never leaves part of another behind.
    secrets = tuple(sorted(bindings.secrets, key=lambda text: (-len(text), text)))
    return Compiled(Definition(resources, outputs, secrets), source, bindings.keep)


def _root(source: str, report: Report) -> Node:
    root = parse(source, report)
    if root is None:
        raise report.error()
    if root.value is None:
        report.add(1, "the file is empty; for a stack with no resources, write 'resources: {}'")
    elif not isinstance(root.value, dict):
        report.add(root.line, f"a stack file must be a map of sections, not {kind_of(root.value)}")
    else:
        return root
    raise report.error()


def _resource_entries(section: Node | None, dialect: Dialect, report: Report) -> dict[str, Node]:
    key = dialect.spell("resources")
    # A file that was cut short must not read as "delete everything".
    if section is None or section.value is None:
        problem = "missing" if section is None else "empty"
        report.add(
            section.line if section else 1,
            f"the '{key}' section is {problem}; for a stack with no resources, write '{key}: {{}}'",
        )
    return _without_macros(report.entries(section, f"'{key}'"), report)


def _without_macros(entries: dict[str, Node], report: Report) -> dict[str, Node]:
    for key, node in entries.items():
        if key.startswith("Fn::"):
            report.add(node.line, f"{quote(key)} {UNSUPPORTED}")
    return {key: node for key, node in entries.items() if not key.startswith("Fn::")}


def _mappings(section: Node | None, report: Report) -> dict[str, Node]:
    mappings = _without_macros(report.entries(section, "'Mappings'"), report)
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


def _outputs(folder: Folder, section: Node | None) -> dict[str, Expression]:
    report, dialect = folder.report, folder.dialect
    keys = _HOT_OUTPUT_KEYS if dialect.hot else _CFN_OUTPUT_KEYS
    refused = dialect.refusing({"condition": NEWTON})
    outputs: dict[str, Expression] = {}
    entries = _without_macros(report.entries(section, f"'{dialect.spell('outputs')}'"), report)
    for name, node in entries.items():
        owner = f"output {quote(name)}"
        if not name or not name.isprintable() or name.startswith("$"):
            report.add(node.line, f"the name of {owner} must be printable and not start with '$'")
        fields = report.fields(node, owner, keys, refused)
        value, condition = (fields.get(dialect.spell(key)) for key in ("value", "condition"))
        included = conditions.truth(folder, condition) if condition else True
        if value is None:
            if isinstance(node.value, dict | None):
                report.add(node.line, f"{owner} needs a '{dialect.spell('value')}'")
        elif included is not False:
            place = Place(Needs(), encodes=dialect.aws, doubtful=included is None)
            outputs[name] = encode(folder.fold(value, place))
        elif not dialect.aws:
            # Heat gives such an output as null, where AWS leaves it out.
            outputs[name] = None
    return outputs
