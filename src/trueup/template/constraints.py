"""The constraints that a parameter may declare, in either syntax."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from trueup.model.masking import HIDDEN
from trueup.template import isolated
from trueup.template.dialects import OCATA, Dialect
from trueup.template.limits import TooLarge
from trueup.template.nodes import Node
from trueup.template.report import Report
from trueup.template.values import BadValue, quote, texts_in, to_boolean, to_number, to_text

# The kinds of parameter that each constraint suits.
_SUITS = {
    "length": ("string", "list", "json"),
    "range": ("number",),
    "modulo": ("number",),
    "allowed_values": ("string", "number", "boolean", "list"),
    "allowed_pattern": ("string",),
    "custom_constraint": ("string", "number", "boolean", "list", "json"),
}
_CONVERTERS: Mapping[str, Callable[[Any], Any]] = {"number": to_number, "boolean": to_boolean}
CFN_KEYS = ("AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue")

# CloudFormation's patterns are Java's, which has these classes and Python has not.
_JAVA_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "ASCII": r"\x00-\x7f",
    "Space": r"\s",
    "Blank": r" \t",
}
_SHORTHAND = re.compile(r"\\[dDsSwW]|\\p\{\w+\}")

_MAC_ADDRESS = re.compile(
    r"[0-9a-f]{1,2}([:-][0-9a-f]{1,2}){5}|[0-9a-f]{4}([.:-]?[0-9a-f]{4}){2}", re.IGNORECASE
)
# The custom constraints that are only about form: a test that may raise ValueError, and a name.
_FORMATS: Mapping[str | None, tuple[Callable[[str], object], str]] = {
    "ip_addr": (ipaddress.ip_address, "an IP address"),
    "net_cidr": (lambda text: "/" in text and ipaddress.ip_interface(text), "a CIDR block"),
    "ip_or_cidr": (ipaddress.ip_interface, "an IP address or a CIDR block"),
    "mac_addr": (_MAC_ADDRESS.fullmatch, "a MAC address"),
    "iso_8601": (datetime.fromisoformat, "an ISO 8601 time"),
}


@dataclass(frozen=True, slots=True)
class Constraint:
    holds: Callable[[Any], bool]
    # Completes "the value ...".
    demand: str
    # For a list, it applies to each item.
    each: bool = False
    description: str | None = None

    def check(self, value: Any) -> None:
        for item in value if self.each and isinstance(value, list) else [value]:
            if not self.holds(item):
                note = f" ({' '.join(self.description.split())})" if self.description else ""
                raise BadValue(f"{{}} {self.demand}{note}", item)


@dataclass(frozen=True, slots=True)
class ConstraintReader:
    report: Report
    dialect: Dialect
    # "parameter 'size'"
    owner: str
    kind: str
    hidden: bool
    # The custom constraints met so far that only the cloud can judge.
    for_cloud: list[str] = field(default_factory=list)

    def hot(self, node: Node | None) -> Iterator[Constraint]:
        what = f"a constraint of {self.owner}"
        refused = self.dialect.refusing({"modulo": OCATA})
        for item in self.report.items(node, f"the constraints of {self.owner}"):
            fields = self.report.fields(item, what, [*_SUITS, "description"], refused)
            if item.value in (None, {}) or (len(fields) == 1 and "description" in fields):
                self.report.add(item.line, f"{what} needs one of {', '.join(_SUITS)}")
            description = fields.pop("description", Node(None, 0)).text
            for name, argument in fields.items():
                if self.kind not in _SUITS[name]:
                    self.report.add(argument.line, f"{name} does not suit the type of {self.owner}")
                elif name != "custom_constraint" or argument.text in _FORMATS:
                    yield from self._read(name, argument, description)
                elif argument.text:
                    self.for_cloud.append(argument.text)
                else:
                    self.report.add(argument.line, f"{name} of {self.owner} must be a name")

    def cfn(self, fields: Mapping[str, Node]) -> Iterator[Constraint]:
        description = fields.get("ConstraintDescription", Node(None, 0)).text
        for key in CFN_KEYS:
            if key in fields:
                yield from self._read(key, fields[key], description)

    def _read(self, name: str, node: Node, description: str | None) -> Iterator[Constraint]:
        try:
            yield replace(self._build(name, node), description=description)
        except BadValue as error:
            self.report.add(node.line, f"{name} of {self.owner}: {error.explain(hidden=False)}")
        except TooLarge as error:
            self.report.stop(node.line, f"{name} of {self.owner}: {error}")

    def _build(self, name: str, node: Node) -> Constraint:
        if name in ("allowed_values", "AllowedValues"):
            return self._allowed_values(node)
        if name in ("allowed_pattern", "AllowedPattern"):
            return _pattern(to_text(node.plain(verbatim=True)), java=self.dialect.aws)
        if name == "custom_constraint":
            return _format(*_FORMATS[node.value])
        if name == "modulo":
            return _modulo(**self._numbers(node, ("step", "offset")))
        if name in ("length", "range"):
            bounds = self._numbers(node, ("min", "max"))
        else:
            bounds = {name[:3].lower(): to_number(node.value)}
        if name.lower().endswith("length"):
            return _length(bounds, each=self.dialect.aws)
        return _range(bounds)

    def _numbers(self, node: Node, keys: tuple[str, ...]) -> dict[str, float]:
        fields = self.report.fields(node, f"a constraint of {self.owner}", keys)
        for each in fields.values():
            self.report.check_number(each)
        return {key: to_number(n.value) for key, n in fields.items() if n.value is not None}

    def _allowed_values(self, node: Node) -> Constraint:
        if not isinstance(node.value, list):
            raise BadValue("must be a list")
        convert: Callable[[Any], Any] = _CONVERTERS.get(self.kind, to_text)
        texts = [to_text(item.plain(verbatim=True)) for item in node.value]
        # `yes` in the list allows both "yes", as typed, and "true", as YAML reads it.
        allowed = {convert(item.value) for item in node.value}
        if convert is to_text:
            allowed.update(texts)
        shown = ", ".join(map(quote, texts[:20])) + (", ..." if len(texts) > 20 else "")
        demand = f"must be one of {HIDDEN if self.hidden else shown}"
        return Constraint(lambda value: convert(value) in allowed, demand, each=True)


def _between(bounds: Mapping[str, float]) -> tuple[float, float, str]:
    if not bounds:
        raise BadValue("needs min or max")
    low, high = bounds.get("min", float("-inf")), bounds.get("max", float("inf"))
    if low > high:
        raise BadValue("min is greater than max")
    if len(bounds) == 2:
        return low, high, f"between {low} and {high}"
    return low, high, f"at least {low}" if "min" in bounds else f"at most {high}"


def _length(bounds: Mapping[str, float], *, each: bool) -> Constraint:
    low, high, words = _between(bounds)

    def holds(value: Any) -> bool:
        return low <= len(value if isinstance(value, list | dict) else to_text(value)) <= high

    return Constraint(holds, f"must have a length of {words}", each)


def _range(bounds: Mapping[str, float]) -> Constraint:
    low, high, words = _between(bounds)
    return Constraint(lambda value: low <= to_number(value) <= high, f"must be {words}", each=True)


def _modulo(step: float | None = None, offset: float | None = None) -> Constraint:
    if step is None or offset is None:
        raise BadValue("needs both step and offset")
    if (
        step % 1
        or offset % 1
        or abs(offset) >= abs(step)
        or min(step, offset) < 0 < max(step, offset)
    ):
        raise BadValue("step and offset must be whole and of one sign, with offset the smaller")
    demand = f"must be a multiple of {step}" + (f", plus {offset}" if offset else "")
    return Constraint(lambda value: value % step == offset, demand)


def _format(test: Callable[[str], object], name: str) -> Constraint:
    def holds(value: Any) -> bool:
        try:
            return all(map(test, texts_in(value)))
        except ValueError:
            return False

    return Constraint(holds, f"must be {name}", each=True)


def _pattern(text: str, *, java: bool) -> Constraint:
    pattern = _from_java(text) if java else text
    # Only to see that it is valid.
    isolated.matches(pattern, "")
    demand = f"must match the pattern {text.strip()}"
    return Constraint(lambda value: isolated.matches(pattern, to_text(value)), demand, each=True)


def _from_java(pattern: str) -> str:
    parts, in_class, previous = [], False, ""
    for token in re.findall(r"\\p\{\w+\}|\\?.", pattern, re.DOTALL):
        in_class = token == "[" or (in_class and token != "]")
        if characters := _JAVA_CLASSES.get(token[3:-1]):
            parts.append(characters if in_class else f"[{characters}]")
        elif in_class and token == "-" and _SHORTHAND.fullmatch(previous):
            # Java reads the hyphen in `[\w-+]` as itself, where Python sees a bad range.
            parts.append(r"\-")
        else:
            parts.append(token)
        previous = token
    return "".join(parts)
