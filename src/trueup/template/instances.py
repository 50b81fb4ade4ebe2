"""Compiles one use of a template: the stack file itself, or a nested one with its arguments."""

from __future__ import annotations

from collections.abc import Mapping

from trueup.template import conditions
from trueup.template.bindings import Bindings
from trueup.template.compilation import Compilation, Position
from trueup.template.dialects import NEWTON
from trueup.template.expansion import Expander
from trueup.template.folding import Folder, Needs, Place
from trueup.template.forms import form_of
from trueup.template.inputs import Inputs
from trueup.template.kinds import Kinds
from trueup.template.nodes import Node
from trueup.template.referents import Nested
from trueup.template.resources import ResourceCompiler
from trueup.template.templates import Template
from trueup.template.terms import Term, present
from trueup.template.values import quote

_HOT_OUTPUT_KEYS = ("value", "description", "condition")
_CFN_OUTPUT_KEYS = ("Value", "Description", "Condition", "Export")


def compile_instance(
    compilation: Compilation, template: Template, bindings: Bindings, position: Position
) -> Nested:
    """Adds its resources to the compilation's drafts."""
    outside = compilation.outside
    folder = Folder(
        template.report,
        template.dialect,
        Inputs(bindings, outside, template.path.parent, position.path, position.facade),
        form_of,
        mappings=template.mappings,
        conditions=template.conditions,
        budget=compilation.budget,
        prefix=f"{position.name}." if position.path else "",
    )
    kinds = Kinds(compilation, folder)
    expander = Expander(compilation, folder, kinds, compile_instance)
    resources = ResourceCompiler(folder, kinds, expander, template.resources, position)
    for name, node in template.conditions.items():
        conditions.named(folder, name, node.line)
    conditions.check_rules(folder, template.rules)
    resources.compile()
    members = {name: each for name, each in folder.resources.items() if name not in folder.omitted}
    outputs = _outputs(folder, template.outputs)
    return Nested(position.name, outside.stack_id(position.path), members, outputs)


def _outputs(folder: Folder, entries: Mapping[str, Node]) -> dict[str, Term]:
    report, dialect = folder.report, folder.dialect
    keys = _HOT_OUTPUT_KEYS if dialect.hot else _CFN_OUTPUT_KEYS
    refused = dialect.refusing({"condition": NEWTON})
    outputs: dict[str, Term] = {}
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
            outputs[name] = present(folder.fold(value, place))
        elif not dialect.aws:
            # Heat gives such an output as null, where AWS leaves it out.
            outputs[name] = None
    return outputs
