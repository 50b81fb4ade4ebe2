"""Parameter declarations: their types, and how a given value is read as one."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from trueup.template.constraints import CFN_KEYS, Constraint, ConstraintReader
from trueup.template.dialects import QUEENS, Dialect
from trueup.template.json_reader import read_json
from trueup.template.nodes import Node, Unreadable, node_of
from trueup.template.report import Report
from trueup.template.values import BadValue, kind_of, quote, to_boolean, to_number, to_text
from trueup.template.wanted import NUMBER, TEXT, TEXTS, Wanted

_HOT_KEYS = (
    "type",
    "label",
    "description",
    "default",
    "hidden",
    "constraints",
    "immutable",
    "tags",
)
_CFN_KEYS = ("Type", "Description", "Default", "NoEcho", "ConstraintDescription", *CFN_KEYS)
_CHECKING_KEYS = ("type", "constraints", "hidden", "Type", "NoEcho", *CFN_KEYS)

_HOT_TYPES = {
    "string": "string",
    "number": "number",
    "boolean": "boolean",
    "json": "json",
    "comma_delimited_list": "list",
}
_AWS_NAMES = (
    "AWS::EC2::AvailabilityZone::Name",
    "AWS::EC2::Image::Id",
    "AWS::EC2::Instance::Id",
    "AWS::EC2::KeyPair::KeyName",
    "AWS::EC2::SecurityGroup::GroupName",
    "AWS::EC2::SecurityGroup::Id",
    "AWS::EC2::Subnet::Id",
    "AWS::EC2::Volume::Id",
    "AWS::EC2::VPC::Id",
    "AWS::Route53::HostedZone::Id",
)
_CFN_TYPES = {
    "String": "string",
    "Number": "number",
    "CommaDelimitedList": "list",
    "List<String>": "list",
    "List<Number>": "numbers",
    "AWS::SSM::Parameter::Name": "string",
    **dict.fromkeys(_AWS_NAMES, "string"),
    **{f"List<{name}>": "list" for name in _AWS_NAMES},
    # Heat's additions.
    "Boolean": "boolean",
    "Json": "json",
}
_WANTED: dict[str | None, Wanted] = {"string": TEXT, "number": NUMBER, "list": TEXTS}
_SSM_VALUE = re.compile(r"AWS::SSM::Parameter::Value<(.+)>")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    line: int
    # string, number, boolean, json, list or numbers; None if its type is a mistake.
    kind: str | None
    default: Node | None = None
    hidden: bool = False
    immutable: bool = False
    constraints: tuple[Constraint, ...] = ()
    # The value given is a name in the SSM parameter store, which holds a value of this kind.
    ssm_kind: str | None = None
    aws: bool = False
    # The custom constraints that are about objects in the cloud.
    cloud_constraints: tuple[str, ...] = ()
    # Its type and constraints as they were written, for `convert_late`.
    declaration: dict[str, Any] = field(default_factory=dict)

    @property
    def wanted(self) -> Wanted | None:
        return _WANTED.get(self.kind)

    def written(self, node: Node, report: Report) -> Any:
        """A value from a file. Where text is wanted, it is the text that was typed."""
        if self.kind == "number" and not self.aws:
            report.check_number(node)
        if self.aws and isinstance(node.value, bool) and self.kind == "string":
            # AWS reads `True` as "true", and templates compare it with that.
            text = node.text or ""
            return text.lower() if text.lower() in ("true", "false") else text
        as_text = self.kind in ("string", "list") or (self.aws and self.kind != "json")
        return node.plain(verbatim=as_text)

    def convert(self, given: Any, kind: str | None = None) -> Any:
        """The value as the parameter's type. Raises BadValue."""
        match kind or self.kind:
            case "number":
                number = to_number(given)
                return to_text(given).strip() if self.aws else number
            case "boolean":
                return to_boolean(given)
            case "json":
                return _to_collection(given)
            case "list":
                return self._to_list(given)
            case "numbers":
                return [self.convert(item, "number") for item in self._to_list(given)]
            case _:
                return to_text(given)

    def _to_list(self, given: Any) -> list[str]:
        if isinstance(given, list):
            return [to_text(item) for item in given]
        text = to_text(given)
        if self.aws:
            return [item.strip() for item in text.split(",")]
        return text.split(",") if text else []


def _to_collection(given: Any) -> Any:
    if isinstance(given, str):
        duplicates = Report(None)
        try:
            given = read_json(given.strip() or "{}", duplicates).plain()
        except Unreadable as error:
            raise BadValue(str(error)) from None
        if duplicates.error().mistakes:
            raise BadValue("the JSON has a duplicate key")
    if not isinstance(given, dict | list):
        raise BadValue(f"expected a JSON map or list, not {kind_of(given)}")
    return given


def read_parameters(section: Node | None, dialect: Dialect, report: Report) -> dict[str, Parameter]:
    entries = report.entries(section, f"'{dialect.spell('parameters')}'")
    return {name: _read(name, node, dialect, report) for name, node in entries.items()}


def _read(name: str, node: Node, dialect: Dialect, report: Report) -> Parameter:
    owner = f"parameter {quote(name)}"
    keys = _HOT_KEYS if dialect.hot else _CFN_KEYS
    fields = report.fields(node, owner, keys, dialect.refusing({"tags": QUEENS}))
    declared = fields.get(dialect.spell("type"))
    if declared is None:
        if isinstance(node.value, dict | None):
            report.add(node.line, f"{owner} needs a '{dialect.spell('type')}'")
        return Parameter(name, node.line, None)
    types, type_name = _HOT_TYPES if dialect.hot else _CFN_TYPES, declared.text or ""
    ssm = None if dialect.hot else _SSM_VALUE.fullmatch(type_name)
    kind = types.get(ssm[1] if ssm else type_name)
    if kind is None:
        hint = report.hint(type_name, types) or f"; use one of {', '.join(list(types)[:5])}"
        report.add(declared.line, f"unknown type {quote(type_name)} of {owner}{hint}")
        return Parameter(name, node.line, None)
    kind, ssm_kind = ("string", kind) if ssm else (kind, None)
    hidden = _flag(fields, "hidden" if dialect.hot else "NoEcho", owner, report)
    reader = ConstraintReader(report, dialect, owner, kind.replace("numbers", "number"), hidden)
    default = fields.get(dialect.spell("default"))
    report.items(fields.get("tags"), f"the tags of {owner}")
    return Parameter(
        name,
        node.line,
        kind,
        default=None if default is None or default.value is None else default,
        hidden=hidden,
        immutable=_flag(fields, "immutable", owner, report),
        constraints=tuple(
            reader.hot(fields.get("constraints")) if dialect.hot else reader.cfn(fields)
        ),
        ssm_kind=ssm_kind,
        aws=dialect.aws,
        cloud_constraints=tuple(reader.for_cloud),
        declaration={key: each.plain() for key, each in fields.items() if key in _CHECKING_KEYS},
    )


def convert_late(
    value: Any, name: str, declaration: dict[str, Any], syntax: list[Any], fallback: Any
) -> Any:
    """Convert and check a nested template's parameter, once the apply has brought its value."""
    parameter = _read(name, node_of(declaration), Dialect(*syntax), Report(None))
    try:
        converted = parameter.convert(fallback if value is None else value)
        for constraint in parameter.constraints:
            constraint.check(converted)
    except BadValue as error:
        if parameter.hidden:
            raise BadValue(f"{quote(name)}: {error.explain(hidden=True)}") from None
        raise BadValue(f"{quote(name)}: {error.message}", *error.values) from None
    return converted


def _flag(fields: dict[str, Node], key: str, owner: str, report: Report) -> bool:
    node = fields.get(key)
    try:
        return node is not None and node.value is not None and to_boolean(node.value)
    except BadValue:
        report.add(fields[key].line, f"'{key}' of {owner} must be true or false")
        # A misspelt `hidden` must not let the value into other messages.
        return True


def check_groups(section: Node | None, parameters: dict[str, Parameter], report: Report) -> None:
    grouped = set()
    for group in report.items(section, "'parameter_groups'"):
        fields = report.fields(group, "a parameter group", ("label", "description", "parameters"))
        for member in report.items(fields.get("parameters"), "a group's parameters"):
            name = member.text or ""
            if name not in parameters:
                report.unknown(member.line, "parameter", name, parameters)
            elif name in grouped:
                report.add(member.line, f"parameter {quote(name)} is in more than one group")
            grouped.add(name)
