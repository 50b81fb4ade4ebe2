"""A parsed file: JSON values that remember their lines and their spelling."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import msgspec

from trueup.template.limits import VALUE_SIZE
from trueup.template.values import quote


class Node(msgspec.Struct, gc=False):
    # A scalar, a list of nodes, or a dict from text to nodes.
    value: Any
    # For the value of a map entry, the line of its key.
    line: int
    # How a number or boolean was written.
    spelling: str | None = None

    @property
    def text(self) -> str | None:
        """A scalar as it was typed; None for null and for collections."""
        return self.value if isinstance(self.value, str) else self.spelling

    @property
    def retyped(self) -> bool:
        """Whether its value would be written otherwise than it was typed: `1.10`, `0644`, `no`."""
        return self.spelling is not None and self.spelling.lower() != str(self.value).lower()

    def size(self) -> int:
        """As `limits` counts it."""
        if isinstance(self.value, dict):
            return VALUE_SIZE + sum(len(key) + node.size() for key, node in self.value.items())
        if isinstance(self.value, list):
            return VALUE_SIZE + sum(node.size() for node in self.value)
        return VALUE_SIZE + len(self.text or "")

    def plain(self, *, verbatim: bool = False) -> Any:
        """The bare value. If `verbatim`, numbers and booleans are the text that was typed."""
        if isinstance(self.value, dict):
            return {key: node.plain(verbatim=verbatim) for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain(verbatim=verbatim) for node in self.value]
        return self.text if verbatim else self.value

    def child(self, part: str | int) -> Node | None:
        found: Node | None = None
        if isinstance(self.value, dict):
            found = self.value.get(part)
        elif isinstance(self.value, list) and isinstance(part, int) and part < len(self.value):
            found = self.value[part]
        return found

    def at(self, path: Iterable[str | int]) -> Node:
        """The node that the path leads to, or the nearest to it."""
        node = self
        for part in path:
            node = node.child(part) or node
        return node

    def sole_entry(self) -> tuple[str, Node] | None:
        """The key and value of a map with one entry, which is how a call is written."""
        if isinstance(self.value, dict) and len(self.value) == 1:
            (entry,) = self.value.items()
            return entry
        return None


def node_of(value: Any) -> Node:
    """A plain value as a node, on no line."""
    if isinstance(value, dict):
        return Node({key: node_of(item) for key, item in value.items()}, 0)
    if isinstance(value, list):
        return Node([node_of(item) for item in value], 0)
    return Node(value, 0, str(value).lower() if isinstance(value, int | float) else None)


def duplicate(key: str, first_line: int) -> str:
    return f"duplicate key {quote(key)}, first given on line {first_line}"


class Unreadable(Exception):
    """The text cannot be parsed any further."""

    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line
