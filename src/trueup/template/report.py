"""Collects the mistakes in one file, so that they can be shown all at once."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NoReturn

from trueup.model.errors import InputError, Mistake, did_you_mean
from trueup.template.limits import MAX_MISTAKES
from trueup.template.nodes import Node
from trueup.template.values import kind_of, quote

# Each suggestion compares a word with every choice. Without a cap, a huge file with a mistake in
# every resource would take quadratic time.
_MAX_COMPARISONS = 100_000
_OCTAL = re.compile("[-+]?0[0-9_]")


class Report:
    def __init__(self, file: str | None, mistakes: dict[Mistake, None] | None = None) -> None:
        self.file = file
        # An ordered set: an anchor that is used twice has its mistakes found twice.
        self._mistakes = {} if mistakes is None else mistakes
        self._comparisons = 0

    def about(self, file: str | None) -> Report:
        """A report on another file, whose mistakes are raised along with this one's."""
        return Report(file, self._mistakes)

    def add(self, line: int | None, message: str) -> None:
        """Raises InputError once there are too many to read."""
        self._mistakes[Mistake(message, self.file, line)] = None
        if len(self._mistakes) >= MAX_MISTAKES:
            last = Mistake(f"stopped at the limit of {MAX_MISTAKES:,} mistakes", self.file)
            raise InputError(*self.error().mistakes, last)

    def stop(self, line: int | None, message: str) -> NoReturn:
        self.add(line, message)
        raise self.error()

    def check_number(self, node: Node) -> None:
        """For a place where a number is wanted."""
        if type(node.value) is int and abs(node.value) > 7 and _OCTAL.match(node.spelling or ""):
            self.add(
                node.line, "YAML reads a number that starts with 0 as octal; write it in decimal"
            )

    def include(self, error: InputError) -> None:
        self._mistakes.update(dict.fromkeys(error.mistakes))

    def error(self) -> InputError:
        """Every mistake so far: this file's first, and each file's by line."""
        return InputError(
            *sorted(self._mistakes, key=lambda m: (m.file != self.file, m.file or "", m.line or 0))
        )

    def raise_if_any(self) -> None:
        if self._mistakes:
            raise self.error()

    def hint(self, word: str, *groups: Collection[str]) -> str:
        # Comparing takes time by the square of the length.
        cost = sum(map(len, groups)) * (1 + len(word) // 16) ** 2
        if self._comparisons + cost > _MAX_COMPARISONS:
            return ""
        self._comparisons += cost
        return did_you_mean(word, [choice for group in groups for choice in group])

    def unknown(self, line: int | None, what: str, word: str, *choices: Collection[str]) -> None:
        self.add(line, f"unknown {what} {quote(word)}{self.hint(word, *choices)}")

    def entries(self, node: Node | None, what: str) -> dict[str, Node]:
        """A map's entries. Null counts as empty."""
        if node is None or node.value is None:
            return {}
        if not isinstance(node.value, dict):
            self.add(node.line, f"{what} must be a map, not {kind_of(node.value)}")
            return {}
        return node.value

    def items(self, node: Node | None, what: str) -> list[Node]:
        """A list's items. Null counts as empty."""
        if node is None or node.value is None:
            return []
        if not isinstance(node.value, list):
            self.add(node.line, f"{what} must be a list, not {kind_of(node.value)}")
            return []
        return node.value

    def fields(
        self,
        node: Node | None,
        what: str,
        known: Collection[str],
        refused: Mapping[str, str] = MappingProxyType({}),
        noun: str = "key",
    ) -> dict[str, Node]:
        """The entries with known keys. `refused` says what is wrong with certain other keys."""
        found = {}
        for key, value in self.entries(node, what).items():
            if key in refused:
                self.add(value.line, f"'{key}' in {what} {refused[key]}")
            elif key in known:
                found[key] = value
            else:
                hint = self.hint(key, known)
                self.add(value.line, f"unknown {noun} {quote(key)} in {what}{hint}")
        return found
