"""`resource_registry`: which type or template a type's name stands for."""

from __future__ import annotations

import os
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from trueup.template.dialects import UNSUPPORTED
from trueup.template.limits import MAX_DEPTH
from trueup.template.nodes import Node
from trueup.template.report import Report
from trueup.template.source import local_path
from trueup.template.values import BadValue, kind_of, quote

# A type's name, or a nested template.
Meaning = str | Path
_Table = dict[str, Meaning]

_TEMPLATE_ENDINGS = (".yaml", ".yml", ".json", ".template")
_REFUSED = {
    "hooks": "a run never pauses; apply in parts with --only",
    "restricted_actions": "use 'protect: true', and read the plan",
    "base_url": "templates are local files, relative to the environment file",
}


class Registry:
    def __init__(self) -> None:
        # Heat's own default environment has this one.
        self._types: _Table = {"OS::Quantum*": "OS::Neutron*"}
        # By the names, or patterns of names, that lead to a resource.
        self._overrides: dict[tuple[str, ...], _Table] = {}

    def add(self, section: Node | None, folder: Path, report: Report) -> None:
        for key, node in report.entries(section, "'resource_registry'").items():
            if key == "resources":
                self._add_overrides((), node, folder, report)
            else:
                _add_entry(self._types, key, node, folder, report)

    def _add_overrides(
        self, path: tuple[str, ...], section: Node, folder: Path, report: Report
    ) -> None:
        for key, node in report.entries(section, "'resources' in 'resource_registry'").items():
            if key not in _REFUSED and (not path or isinstance(node.value, dict)):
                self._add_overrides((*path, key), node, folder, report)
            else:
                _add_entry(self._overrides.setdefault(path, {}), key, node, folder, report)

    def overrides(self, path: tuple[str, ...]) -> list[_Table]:
        """The entries that are only for the resource at `path`, latest first."""
        return [
            table
            for patterns, table in reversed(self._overrides.items())
            if len(patterns) == len(path) and all(map(fnmatchcase, path, patterns))
        ]

    def resolve(
        self, type_name: str, folder: Path, path: tuple[str, ...], inside: Collection[Path]
    ) -> Meaning:
        """What the type means for the resource at `path`, in a template in `folder`.

        A template that stands for a type may use that very type, so entries that lead to one of
        the templates `inside` which the resource stands are passed over. Raises BadValue.
        """
        tables = [*self.overrides(path), self._types]
        meaning: Meaning = type_name
        seen: list[str] = []
        while isinstance(meaning, str):
            # A pattern can lengthen a name for ever without repeating it.
            if meaning in seen or len(seen) > MAX_DEPTH:
                raise BadValue(f"resource_registry maps {quote(type_name)} in a cycle")
            seen.append(meaning)
            found = (_look_up(table, meaning, inside) for table in tables)
            mapped = next(filter(None, found), meaning)
            if mapped == meaning:
                return _meaning(meaning, folder)
            meaning = mapped
        return meaning


def _meaning(text: str, folder: Path) -> Meaning:
    return local_path(text, folder) if text.lower().endswith(_TEMPLATE_ENDINGS) else text


def _add_entry(table: _Table, key: str, node: Node, folder: Path, report: Report) -> None:
    if key in _REFUSED:
        report.add(node.line, f"'{key}' in 'resource_registry' {UNSUPPORTED}: {_REFUSED[key]}")
    elif node.value is None:
        for name in [name for name in table if _matches(key, name)]:
            del table[name]
    elif not isinstance(node.value, str) or not node.value:
        given = kind_of(node.value) if node.value != "" else "empty text"
        report.add(node.line, f"{quote(key)} must map to a type or a template, not {given}")
    else:
        try:
            table[key] = _meaning(node.value, folder)
        except BadValue as error:
            report.add(node.line, error.explain(hidden=False))


def _matches(key: str, name: str) -> bool:
    return name.startswith(key[:-1]) if key.endswith("*") else name == key


def _look_up(table: _Table, name: str, inside: Collection[Path]) -> Meaning | None:
    """The exact name wins, and then the longest pattern."""
    keys = [key for key in table if _matches(key, name)]
    for key in sorted(keys, key=lambda key: (key != name, -len(key))):
        meaning = table[key]
        if isinstance(meaning, Path):
            # Not `resolve`, which raises on a loop of links.
            if Path(os.path.realpath(meaning)) not in inside:
                return meaning
        elif key.endswith("*") and meaning.endswith("*"):
            return meaning[:-1] + name[len(key) - 1 :]
        else:
            return meaning
    return None
