"""Which syntax and version a stack file is in, and what each version has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from trueup.template.nodes import Node
from trueup.template.report import Report
from trueup.template.values import quote

# Versions are dates, so they compare as text.
ICEHOUSE = "2013-05-23"
JUNO = "2014-10-16"
KILO = "2015-04-30"
LIBERTY = "2015-10-15"
MITAKA = "2016-04-08"
NEWTON = "2016-10-14"
OCATA = "2017-02-24"
PIKE = "2017-09-01"
QUEENS = "2018-03-02"
ROCKY = "2018-08-31"
WALLABY = "2021-04-16"

_NAMED = {
    "newton": NEWTON,
    "ocata": OCATA,
    "pike": PIKE,
    "queens": QUEENS,
    "rocky": ROCKY,
    "wallaby": WALLABY,
}
_HOT_VERSIONS = {
    date: date for date in (ICEHOUSE, JUNO, KILO, LIBERTY, MITAKA, *_NAMED.values())
} | _NAMED

UNSUPPORTED = "is not supported"

_HOT_SECTIONS = (
    "heat_template_version",
    "description",
    "parameter_groups",
    "parameters",
    "conditions",
    "resources",
    "outputs",
)
_CFN_VERSIONS = {
    "AWSTemplateFormatVersion": "2010-09-09",
    "HeatTemplateFormatVersion": "2012-12-12",
}
_CFN_SECTIONS = (
    *_CFN_VERSIONS,
    "Description",
    "Metadata",
    "Parameters",
    "Rules",
    "Mappings",
    "Conditions",
    "Resources",
    "Outputs",
)


@dataclass(frozen=True, slots=True)
class Dialect:
    # The HOT version; None for CloudFormation syntax.
    version: str | None
    # Values behave as on AWS. False for HOT, and for Heat's flavour of CloudFormation syntax.
    aws: bool = False

    @property
    def hot(self) -> bool:
        return self.version is not None

    def has(self, version: str) -> bool:
        """Whether it has what that HOT version brought."""
        return self.version is None or self.version >= version

    def refusing(self, added: Mapping[str, str]) -> dict[str, str]:
        """Of keys and the versions that added them, those that are too new, and why."""
        return {key: needs(since) for key, since in added.items() if not self.has(since)}

    def spell(self, key: str) -> str:
        """`depends_on` as this syntax writes it."""
        return key if self.hot else camel_case(key)


def camel_case(key: str) -> str:
    return key.title().replace("_", "")


def needs(version: str) -> str:
    return f"needs heat_template_version {version} or later"


def detect(top: Mapping[str, Node], report: Report) -> Dialect:
    if version := top.get("heat_template_version"):
        text = version.text or ""
        if text not in _HOT_VERSIONS:
            hint = report.hint(text, _HOT_VERSIONS) or f"; the newest is {WALLABY}"
            report.add(version.line, f"unknown heat_template_version {quote(text)}{hint}")
        return Dialect(_HOT_VERSIONS.get(text, WALLABY))
    declared = [key for key in _CFN_VERSIONS if key in top]
    for key in declared:
        if top[key].text != _CFN_VERSIONS[key]:
            report.add(top[key].line, f"{key} must be {_CFN_VERSIONS[key]}")
    if len(declared) > 1:
        report.add(top[declared[1]].line, f"give only one of {' and '.join(declared)}")
    if declared or len(top.keys() & _CFN_SECTIONS) > len(top.keys() & _HOT_SECTIONS):
        return Dialect(None, aws="HeatTemplateFormatVersion" not in top)
    return Dialect(WALLABY)


def sections(root: Node, dialect: Dialect, report: Report) -> dict[str, Node]:
    """The file's sections, under lower-case names."""
    if dialect.hot:
        known, refused = _HOT_SECTIONS, dialect.refusing({"conditions": NEWTON})
        found = report.fields(root, "the stack file", known, refused, "section")
    else:
        refused = dict.fromkeys(("Transform", "Hooks"), UNSUPPORTED)
        found = report.fields(root, "the stack file", _CFN_SECTIONS, refused, "section")
    return {key.lower(): node for key, node in found.items()}
