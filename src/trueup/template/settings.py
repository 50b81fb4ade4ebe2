"""Reads the maps that configure Trueup itself, such as `health` or a group's bounds."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from trueup.template.dialects import camel_case
from trueup.template.folding import Folder, Place
from trueup.template.nodes import Node
from trueup.template.values import BadValue
from trueup.template.wanted import NUMBER

T = TypeVar("T")


class Settings:
    """A map of Trueup's own, whose values are all known before anything is made."""

    def __init__(
        self, folder: Folder, node: Node, owner: str, keys: Collection[str], noun: str = "key"
    ) -> None:
        self._folder = folder
        self._node = node
        self.owner = owner
        spellings = {key: key for key in keys}
        if not folder.dialect.hot:
            spellings |= {camel_case(key): key for key in keys}
        self.fields: dict[str, Node] = {}
        for key, value in folder.report.fields(node, owner, spellings, noun=noun).items():
            if spellings[key] in self.fields:
                folder.report.add(value.line, f"{owner} has '{key}' in two spellings")
            elif value.value is not None:
                self.fields[spellings[key]] = value

    def require(self, key: str) -> None:
        if key not in self.fields and isinstance(self._node.value, dict | None):
            self._folder.report.add(self._node.line, f"{self.owner} needs '{key}'")

    def get(self, key: str, convert: Callable[[Any], T]) -> T | None:
        """None if it is left out, unknown or mistaken."""
        if key not in self.fields:
            return None
        node, what = self.fields[key], f"{key} of {self.owner}"
        found = self._folder.known(node, Place(), what, NUMBER)
        try:
            if found is not None and found.hidden:
                raise BadValue("it cannot come from a hidden parameter")
            return None if found is None or found.value is None else convert(found.value)
        except BadValue as error:
            self._folder.report.add(node.line, f"{what}: {error.explain(hidden=False)}")
            return None

    def given(self, converters: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
        """Only those that have a value, so that the model's defaults stand for the rest."""
        values = {key: self.get(key, convert) for key, convert in converters.items()}
        return {key: value for key, value in values.items() if value is not None}
