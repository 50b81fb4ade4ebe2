"""What the templates of one stack share while they are compiled."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueup.model.driver import Catalog, Driver
from trueup.model.errors import InputError
from trueup.template import refusals
from trueup.template.drafts import Drafts
from trueup.template.environment import Environments
from trueup.template.keys import Keys
from trueup.template.limits import Budget
from trueup.template.outside import Outside
from trueup.template.report import Report
from trueup.template.templates import Template, read_template
from trueup.template.terms import Term
from trueup.template.values import BadValue


@dataclass(frozen=True, slots=True)
class Position:
    """Where a resource stands among nested templates and groups."""

    # The names that lead to it. Empty for the stack itself.
    path: tuple[str, ...] = ()
    # The templates around it, outermost first.
    files: tuple[Path, ...] = ()
    keys: Keys = field(default_factory=Keys)
    # What `resource_facade` gives inside it.
    facade: Mapping[str, Term] | None = None

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def child(self, name: str, keys: Keys) -> Position:
        """The position of a resource directly inside this one, given the keys of its own."""
        return Position((*self.path, name), self.files, keys.within(self.keys, self.path, name))


class Compilation:
    def __init__(
        self, report: Report, catalog: Catalog, environments: Environments, outside: Outside
    ) -> None:
        self.environments = environments
        self.outside = outside
        self.budget = Budget()
        self.drafts = Drafts()
        self._report = report
        self._catalog = catalog
        self._drivers: dict[str, Driver[Any] | str] = {}
        self._templates: dict[Path, Template | None] = {}

    def driver(self, type_name: str) -> Driver[Any]:
        """Raises BadValue."""
        if type_name not in self._drivers:
            try:
                self._drivers[type_name] = self._catalog.driver(type_name)
            except InputError as error:
                self._drivers[type_name] = refusals.explain(type_name, self._catalog) or str(error)
        found = self._drivers[type_name]
        if isinstance(found, str):
            raise BadValue(found)
        return found

    def template(self, path: Path) -> Template | None:
        """Raises BadValue if it cannot be read. None if its own mistakes were reported instead."""
        if path not in self._templates:
            try:
                source = self.outside.file(path)
            except InputError as error:
                raise BadValue(f"nested template {path}: {error.mistakes[0].message}") from None
            report = self._report.about(str(path))
            self._templates[path] = read_template(path, source, report, nested=True)
        return self._templates[path]
