"""JSON to nodes. The standard parser keeps no lines, and YAML's misreads some valid JSON."""

from __future__ import annotations

import json
import re

from trueup.template import limits
from trueup.template.nodes import Node, Unreadable
from trueup.template.report import Report
from trueup.template.values import BadValue, is_unicode, quote, to_number

_SPACE = re.compile(r"[ \t\n\r]*")
_WORD = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
# Not strict: CloudFormation takes tabs and line breaks inside strings, and templates have them.
_decode = json.JSONDecoder(strict=False).raw_decode


class NotJson(Unreadable):
    """The text breaks JSON's grammar, though it may still be YAML."""


def read_json(text: str, report: Report) -> Node:
    """Raises Unreadable. Duplicate keys are put in the report, once the whole text has parsed."""
    parser = _Parser(text)
    root = parser.node(1)
    if parser.peek():
        raise parser.fail("there is more text after the end")
    for line, message in parser.duplicates:
        report.add(line, message)
    return root


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.line = 1
        self.size = 0
        self.duplicates: list[tuple[int, str]] = []

    def fail(self, problem: str) -> NotJson:
        if self.at >= len(self.text):
            return NotJson("invalid JSON: the text ends too early", self.line)
        return NotJson(f"invalid JSON: {problem}", self.line)

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        if space := _SPACE.match(self.text, self.at):
            self.advance(space.end())
        return self.text[self.at : self.at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def node(self, depth: int) -> Node:
        first, line = self.peek(), self.line
        self.size += limits.VALUE_SIZE
        if self.size > limits.MAX_TOTAL_SIZE:
            raise Unreadable(limits.TOO_LARGE, line)
        if depth > limits.MAX_DEPTH:
            raise Unreadable(limits.TOO_DEEP, line)
        if first == '"':
            return Node(self.string(), line)
        if first == "{":
            return Node(self.mapping(depth + 1), line)
        if first == "[":
            return Node(self.sequence(depth + 1), line)
        return self.word()

    def word(self) -> Node:
        found = _WORD.match(self.text, self.at)
        if found is None:
            raise self.fail("expected a value")
        self.at, word = found.end(), found[0]
        if word == "null":
            return Node(None, self.line)
        if word in ("true", "false"):
            return Node(word == "true", self.line, word)
        try:
            return Node(to_number(word), self.line, word)
        except BadValue:
            raise Unreadable("the number is out of range", self.line) from None

    def string(self) -> str:
        try:
            value, end = _decode(self.text, self.at)
        except json.JSONDecodeError as error:
            self.advance(error.pos)
            raise self.fail(error.msg.removesuffix(" starting at").lower()) from None
        if not is_unicode(value):
            raise Unreadable("a \\u escape gives half of a surrogate pair", self.line)
        self.advance(end)
        return str(value)

    def sequence(self, depth: int) -> list[Node]:
        self.at += 1
        items: list[Node] = []
        while self.more("]", bool(items)):
            items.append(self.node(depth))
        return items

    def mapping(self, depth: int) -> dict[str, Node]:
        self.at += 1
        entries: dict[str, Node] = {}
        while self.more("}", bool(entries)):
            if self.peek() != '"':
                raise self.fail("expected a key in double quotes")
            line, key = self.line, self.string()
            if not self.take(":"):
                raise self.fail("expected ':' after the key")
            value = self.node(depth)
            value.line = line
            if (first := entries.setdefault(key, value)) is not value:
                message = f"duplicate key {quote(key)}, first given on line {first.line}"
                self.duplicates.append((line, message))
        return entries

    def more(self, closer: str, started: bool) -> bool:
        if self.take(closer):
            return False
        if started and not self.take(","):
            raise self.fail(f"expected ',' or '{closer}'")
        if self.peek() == closer:
            raise self.fail(f"a comma is not allowed before '{closer}'")
        return True
