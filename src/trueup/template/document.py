"""Parses a file's text as JSON or YAML, whichever it is."""

import re

from trueup.template.json_reader import NotJson, read_json
from trueup.template.nodes import Node, Unreadable
from trueup.template.report import Report
from trueup.template.yaml_reader import read_yaml

_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def parse(text: str, report: Report) -> Node | None:
    """None if it cannot be parsed, and then the report says why."""
    try:
        return _parse(text, report)
    except Unreadable as error:
        report.add(error.line, str(error))
        return None


def _parse(text: str, report: Report) -> Node:
    named_json = (report.file or "").lower().endswith(".json")
    if named_json and text.strip():
        return read_json(text, report)
    if not _JSON_START.match(text):
        return read_yaml(text, report)
    try:
        return read_json(text, report)
    except NotJson as as_json:
        # YAML's flow style can start the same way.
        try:
            return read_yaml(text, report)
        except Unreadable:
            raise as_json from None
