"""YAML 1.1, as Heat reads it, to nodes.

Nodes are built from the parser's events, not by PyYAML's composer. That recurses in C, where deep
nesting is a crash, and it can neither bound aliases nor notice duplicate keys.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import yaml

from trueup.template import limits, pasting
from trueup.template.nodes import Node, Unreadable, duplicate
from trueup.template.report import Report

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = frozenset({"!", f"{_STANDARD}str", f"{_STANDARD}timestamp"})
_COLLECTION_TAGS = frozenset({None, "!", f"{_STANDARD}map", f"{_STANDARD}seq"})
_SHORT_FORM = re.compile(r"![A-Z][A-Za-z0-9]*")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
# Their values are only for people to read, and may be set in any typography.
_PROSE = frozenset(
    {"description", "label", "Description", "ConstraintDescription", "AssertDescription"}
)
_MAX_NUMBER_LENGTH = 100

_safe = yaml.constructor.SafeConstructor()
_CONSTRUCTORS: dict[str, Callable[[yaml.ScalarNode], Any]] = {
    f"{_STANDARD}null": _safe.construct_yaml_null,
    f"{_STANDARD}bool": _safe.construct_yaml_bool,
    f"{_STANDARD}int": _safe.construct_yaml_int,
    f"{_STANDARD}float": _safe.construct_yaml_float,
}
# By first character. Dates have no constructor here, so they stay text.
_PATTERNS = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag in _CONSTRUCTORS]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def read_yaml(text: str, report: Report, warnings: Report | None = None) -> Node:
    """Raises Unreadable. Mistakes after which reading can go on are put in the report.

    Given `warnings`, a duplicate key is put there, and is no mistake.
    """
    if found := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise Unreadable(f"control character U+{ord(found[0]):04X} is not allowed", line)
    try:
        return _Builder(text, report, warnings).document()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    except (yaml.YAMLError, UnicodeError):
        raise Unreadable("invalid YAML: it holds a character that is not allowed", None) from None


@dataclass(slots=True)
class _Anchor:
    node: Node
    size: int
    height: int


@dataclass(slots=True)
class _Builder:
    text: str
    report: Report
    warnings: Report | None
    # None while the anchored value is still being read.
    anchors: dict[str, _Anchor | None] = field(default_factory=dict)
    # Of all that was read so far, with aliases expanded.
    size: int = 0
    aliased: int = 0
    # As written.
    values: int = 0
    deepest: int = 0
    last_key: str = ""
    next_event: Callable[[], Any] = field(init=False)

    def document(self) -> Node:
        self.next_event = _Parser(self.text).get_event
        root = Node(None, 1)
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                node = self.node(self.next_event(), 1)
                # A stray `---` at either end makes an empty document, which loses nothing.
                if node.value is None:
                    continue
                if root.value is not None:
                    message = "a second YAML document starts here; a file may hold only one"
                    raise Unreadable(message, _line(event))
                root = node
        return root

    def node(self, event: Any, depth: int) -> Node:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.anchor is None:
            return self.content(event, depth)
        self.anchors[event.anchor] = None
        size, deepest, self.deepest = self.size, self.deepest, depth
        node = self.content(event, depth)
        self.anchors[event.anchor] = _Anchor(node, self.size - size, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return node

    def alias(self, event: Any, depth: int) -> Node:
        line, name = _line(event), event.anchor
        if name not in self.anchors:
            raise Unreadable("this alias has no anchor; quote text that starts with '*'", line)
        anchor = self.anchors[name]
        if anchor is None:
            raise Unreadable(f"alias *{name} is inside the value that it stands for", line)
        self.aliased += anchor.size
        if self.aliased > limits.ALIAS_ALLOWANCE + limits.ALIAS_RATIO * len(self.text):
            message = f"aliases expand the file to over {limits.ALIAS_RATIO} times its size"
            raise Unreadable(message, line)
        self.grow(anchor.size, depth + anchor.height, line)
        return Node(anchor.node.value, line, anchor.node.spelling)

    def grow(self, size: int, depth: int, line: int) -> None:
        self.size += size
        self.values += 1
        if self.values > limits.MAX_VALUES:
            raise Unreadable(limits.TOO_MANY_VALUES, line)
        if self.size > limits.MAX_TOTAL_SIZE:
            raise Unreadable(limits.TOO_LARGE, line)
        if depth > self.deepest:
            self.deepest = depth
            if depth > limits.MAX_DEPTH:
                raise Unreadable(limits.TOO_DEEP, line)

    def content(self, event: Any, depth: int) -> Node:
        line, tag = _line(event), event.tag
        if type(event) is yaml.ScalarEvent:
            self.grow(limits.VALUE_SIZE + len(event.value), depth, line)
            if tag is None:
                if not event.implicit[0]:
                    return Node(event.value, line)
                if not event.value.isascii() and self.last_key not in _PROSE:
                    self.check_unquoted(event)
                return _plain(event.value, line)
            if tag in _CONSTRUCTORS:
                return self.typed(tag, event.value, line)
            node = Node(event.value, line)
            return node if tag in _TEXT_TAGS else self.short_form(tag, node)
        self.grow(limits.VALUE_SIZE, depth, line)
        if type(event) is yaml.MappingStartEvent:
            node = Node(self.mapping(depth + 1), line)
        else:
            node = Node([], line)
            while type(event := self.next_event()) is not yaml.SequenceEndEvent:
                node.value.append(self.node(event, depth + 1))
        return node if tag in _COLLECTION_TAGS else self.short_form(tag, node)

    def check_unquoted(self, event: Any) -> None:
        if problem := pasting.in_unquoted(event.value):
            self.report.add(_line(event), problem)

    def typed(self, tag: str, text: str, line: int) -> Node:
        node = _construct(tag, text, line)
        if isinstance(node.value, str):
            self.report.add(line, f"the value is not a valid {tag.replace(_STANDARD, '!!')}")
        return node

    def short_form(self, tag: str, node: Node) -> Node:
        if not _SHORT_FORM.fullmatch(tag):
            # The tag is not shown: it may be an unquoted password.
            self.report.add(node.line, "unsupported YAML tag; quote text that starts with '!'")
            return node
        name = tag[1:] if tag in ("!Ref", "!Condition") else f"Fn::{tag[1:]}"
        return Node({name: node}, node.line)

    def mapping(self, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            line = _line(event)
            key = self.last_key = self.key(event, depth)
            value = self.node(self.next_event(), depth)
            value.line = line
            if key == "<<" and type(event) is yaml.ScalarEvent and event.implicit[0]:
                merged |= self.merged(value)
                continue
            if key in entries:
                message = duplicate(key, entries[key].line)
                if self.warnings is None:
                    self.report.add(line, message)
                    continue
                self.warnings.add(line, f"{message}; the last one counts")
            entries[key] = value
        return merged | entries if merged else entries

    def key(self, event: Any, depth: int) -> str:
        text: str | None
        if type(event) is yaml.ScalarEvent and event.tag is None:
            text = sys.intern(event.value)
            if event.anchor is None:
                self.size += len(event.value)
                if not event.value.isascii() and event.implicit[0]:
                    self.check_unquoted(event)
            else:
                self.node(event, depth)
        else:
            text = self.node(event, depth).text
        if text is None:
            message = "a key must be text; quote text that starts with '{', '[' or '!'"
            raise Unreadable(message, _line(event))
        return text

    def merged(self, value: Node) -> dict[str, Node]:
        """As in PyYAML, the first map of a list wins, but of two `<<` the last."""
        merged: dict[str, Node] = {}
        for source in value.value if isinstance(value.value, list) else [value]:
            if not isinstance(source.value, dict):
                self.report.add(value.line, "'<<' takes a map or a list of maps")
                break
            for key, node in source.value.items():
                merged.setdefault(key, node)
        return merged


def _line(event: Any) -> int:
    line: int = event.start_mark.line
    return line + 1


def _plain(text: str, line: int) -> Node:
    for tag, pattern in _PATTERNS.get(text[:1], ()):
        if pattern.match(text):
            return _construct(tag, text, line)
    return Node(text, line)


def _construct(tag: str, text: str, line: int) -> Node:
    """What JSON has no number for, such as `.inf`, stays text.

    So does base 60: `12:30` and `52:54:00:12:34:56` are never meant as 750 or 41135085296.
    """
    if len(text) > _MAX_NUMBER_LENGTH or ":" in text:
        return Node(text, line)
    try:
        value = _CONSTRUCTORS[tag](yaml.ScalarNode(tag, text))
    except (ValueError, LookupError):
        return Node(text, line)
    if value is None:
        return Node(None, line)
    return Node(value, line, text) if abs(value) < float("inf") else Node(text, line)


def _explain(error: yaml.MarkedYAMLError, text: str) -> Unreadable:
    """The source line is never quoted: it may hold a secret."""
    lines = re.split("[\n\r]", text.rstrip("\n"))
    line = min(error.problem_mark.line + 1, len(lines)) if error.problem_mark else 1
    if "nesting depth" in (error.problem or ""):
        # Some builds of libyaml have a limit of their own, which their look-ahead meets first.
        return Unreadable(limits.TOO_DEEP, line)
    message = f"invalid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    source = lines[line - 1]
    indent = source[: len(source) - len(source.lstrip())]
    if "\t" in indent:
        message += "; indent with spaces, not tabs"
    elif source.startswith("```"):
        message += "; remove the Markdown fence (```)"
    elif pasted := pasting.near(lines, line):
        message += pasted
    elif "mapping values are not allowed" in message:
        message += "; check the indentation, and quote text that holds ': '"
    return Unreadable(message, line)
