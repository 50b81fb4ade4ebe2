"""What the templates of one stack share while they are compiled."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from trueup.model.driver import Catalog, Driver
from trueup.model.errors import InputError
from trueup.template import refusals
from trueup.template.drafts import Drafts
from trueup.template.environment import Environments
from trueup.template.keys import Keys
from trueup.template.limits import MAX_NESTING, Budget
from trueup.template.outside import Outside
from trueup.template.report import Report
from trueup.template.templates import Template, read_template
from trueup.template.terms import Term
from trueup.template.values import BadValue


class Position(msgspec.Struct, frozen=True, gc=False):
    """Where a resource stands among nested templates and groups."""

    # The names that lead to it. Empty for the stack itself.
    path: tuple[str, ...] = ()
    # The templates around it, outermost first.
    files: tuple[Path, ...] = ()
    keys: Keys = msgspec.field(default_factory=Keys)
    # What `resource_facade` gives inside it.
    facade: Mapping[str, Term] | None = None
    # The counts of the ResourceGroups around it, multiplied.
    copies: int = 1

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def child(self, name: str, keys: Keys) -> Position:
        """The position of a resource directly inside this one, given the keys of its own."""
        inherited = keys.within(self.keys, self.path, name)
        return Position((*self.path, name), self.files, inherited, None, self.copies)


class Compilation:
    def __init__(
        self, report: Report, catalog: Catalog, environments: Environments, outside: Outside
    ) -> None:
        self.environments = environments
        self.outside = outside
        self.budget = Budget()
        self.drafts = Drafts(self.budget)
        self._report = report
        self._catalog = catalog
        self._drivers: dict[str, Driver[Any] | str] = {}
        self._templates: dict[Path, Template | None] = {}
        self._fewest: dict[Template, int] = {}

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
                raise BadValue(f"nested template {error}") from None
            report = self._report.about(str(path))
            self._templates[path] = read_template(path, source, report, nested=True)
        return self._templates[path]

    def fewest(self, template: Template, path: tuple[str, ...], files: tuple[Path, ...]) -> int:
        """How many resources it holds at any depth, whatever its parameters.

        A few small files that use each other can come to millions, too many to count one by one.
        """
        if template not in self._fewest and len(path) <= MAX_NESTING:
            self._fewest[template] = count = 0
            files = (*files, template.path.resolve())
            for name, node in template.resources.items():
                kind = node.child(template.dialect.spell("type"))
                if kind is None or node.child(template.dialect.spell("condition")):
                    continue
                count += 1
                with suppress(BadValue):
                    meaning = self.environments.registry.resolve(
                        kind.text or "", template.path.parent, (*path, name), files
                    )
                    if isinstance(meaning, Path) and (inner := self.template(meaning)):
                        count += self.fewest(inner, (*path, name), files)
            self._fewest[template] = count
        return self._fewest.get(template, 0)
