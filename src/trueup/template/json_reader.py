"""JSON to nodes. The standard parser keeps no lines, and YAML's misreads some valid JSON."""

from __future__ import annotations

import json
import re
import sys

from trueup.template import limits, pasting
from trueup.template.nodes import Node, Unreadable, duplicate
from trueup.template.report import Report
from trueup.template.values import BadValue, is_unicode, to_number

_SPACE = re.compile(r"[ \t\n\r]*")
_KEY = r'[ \t\n\r]*+"([^"\\\n\ud800-\udfff]*+)" *+: *+'
_FIRST_KEY, _NEXT_KEY = re.compile(_KEY), re.compile(f",{_KEY}")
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
    for line, message in parser.duplicates[: limits.MAX_MISTAKES - 1]:
        report.add(line, message)
    return root


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.line = self.key_line = 1
        self.values = 0
        self.duplicates: list[tuple[int, str]] = []

    def fail(self, problem: str) -> NotJson:
        if self.at >= len(self.text):
            return NotJson("invalid JSON: the text ends too early", self.line)
        if self.text.startswith(("//", "/*", "#"), self.at):
            return NotJson("invalid JSON: it cannot have comments", self.line)
        if self.text.startswith("```", self.at):
            return NotJson("invalid JSON: remove the Markdown fence (```)", self.line)
        pasted = pasting.near(self.text.split("\n"), self.line)
        return NotJson(f"invalid JSON: {problem}{pasted}", self.line)

    def advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        character = self.text[self.at : self.at + 1]
        if character.isspace() and (space := _SPACE.match(self.text, self.at)):
            self.advance(space.end())
            return self.text[self.at : self.at + 1]
        return character

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def node(self, depth: int) -> Node:
        first, line = self.peek(), self.line
        self.values += 1
        if self.values > limits.MAX_VALUES:
            raise Unreadable(limits.TOO_MANY_VALUES, line)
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
        while (key := self.key(bool(entries))) is not None:
            line = self.key_line
            value = self.node(depth)
            value.line = line
            if (first := entries.setdefault(sys.intern(key), value)) is not value:
                self.duplicates.append((line, duplicate(key, first.line)))
        return entries

    def key(self, started: bool) -> str | None:
        """Reads up to its value. None at the end of the map."""
        # One match does for nearly every key, which halves the time for a large file.
        if found := (_NEXT_KEY if started else _FIRST_KEY).match(self.text, self.at):
            self.advance(found.end())
            self.key_line = self.line
            return found[1]
        if not self.more("}", started):
            return None
        if self.peek() != '"':
            raise self.fail("expected a key in double quotes")
        self.key_line, key = self.line, self.string()
        if not self.take(":"):
            raise self.fail("expected ':' after the key")
        return key

    def more(self, closer: str, started: bool) -> bool:
        if self.take(closer):
            return False
        if started and not self.take(","):
            raise self.fail(f"expected ',' or '{closer}'")
        if self.peek() == closer:
            raise self.fail(f"a comma is not allowed before '{closer}'")
        return True
