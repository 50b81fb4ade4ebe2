"""What a resource's type comes to, and how that has its properties read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trueup.model.driver import Driver
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE
from trueup.model.pools import POOL_TYPE
from trueup.model.services import INSTANCE_TYPE
from trueup.template.compilation import Compilation
from trueup.template.folding import Folder, Place
from trueup.template.groups import (
    RESOURCE_GROUP,
)
from trueup.template.nodes import Node
from trueup.template.properties import fold_properties
from trueup.template.templates import Template
from trueup.template.terms import Term
from trueup.template.values import BadValue
from trueup.template.wanted import NUMBER, TEXTS, Wanted, wanted_by

_ANYTHING = Wanted()
_OF_A_GROUP = Wanted(
    entries={"count": NUMBER, "removal_policies": Wanted(inside=Wanted(inside=TEXTS))}
)

WITH_MEMBERS = (RESOURCE_GROUP, GROUP_TYPE, POOL_TYPE)


@dataclass(frozen=True, slots=True)
class Kind:
    """What a resource's type comes to. With neither driver nor members, it is a mistake."""

    type: str = ""
    driver: Driver[Any] | None = None
    template: Template | None = None
    # Of its properties.
    wanted: Wanted = _ANYTHING

    @property
    def has_members(self) -> bool:
        return self.template is not None or self.type in WITH_MEMBERS


class Kinds:
    """Works for one use of a template, whose folder it is given."""

    def __init__(self, compilation: Compilation, folder: Folder) -> None:
        self._compilation = compilation
        self._folder = folder
        self._report = folder.report
        self._known: dict[str, Kind] = {}

    def of(
        self, type_name: str, path: tuple[str, ...], files: tuple[Path, ...], line: int, owner: str
    ) -> Kind:
        try:
            return self._of(type_name, path, files)
        except BadValue as error:
            self._report.add(line, f"{owner}: {error.explain(hidden=False)}")
            return Kind()

    def _of(self, type_name: str, path: tuple[str, ...], files: tuple[Path, ...]) -> Kind:
        registry = self._compilation.environments.registry
        shared = not registry.overrides(path)
        if shared and type_name in self._known:
            return self._known[type_name]
        meaning = registry.resolve(type_name, self._folder.inputs.folder, path, files)
        if isinstance(meaning, str):
            kind = self.built_in(meaning)
        else:
            template = self._compilation.template(meaning)
            kind = Kind(template=template, wanted=template.wanted) if template else Kind()
            if meaning.resolve() in files:
                loop = [*files[files.index(meaning.resolve()) :], meaning]
                raise BadValue(f"a template includes itself: {' -> '.join(f.name for f in loop)}")
        if shared:
            self._known[type_name] = kind
        return kind

    def built_in(self, type_name: str) -> Kind:
        if type_name == MEMBER_TYPE:
            raise BadValue(f"{MEMBER_TYPE} is not for stack files; name a template as the type")
        if type_name == INSTANCE_TYPE:
            raise BadValue(f"{INSTANCE_TYPE} is not for stack files")
        if type_name in (RESOURCE_GROUP, GROUP_TYPE):
            return Kind(type_name, wanted=_OF_A_GROUP)
        driver = self._compilation.driver(type_name)
        return Kind(type_name, driver, wanted=wanted_by(driver.spec_type))

    def fold(
        self,
        kind: Kind,
        node: Node,
        place: Place,
        path: tuple[str, ...],
        files: tuple[Path, ...],
        owner: str,
    ) -> dict[str, Term] | None:
        """A resource's properties, read in the way that its type wants them."""
        aws = self._folder.dialect.aws and not kind.type.startswith("OS::")
        if (encodes := aws or kind.type.startswith("AWS::")) != place.encodes:
            place = place.but(encodes=encodes)
        terms = fold_properties(self._folder, node, place, kind.driver, kind.wanted, owner)
        definition = node.child("resource_def") if kind.type == RESOURCE_GROUP else None
        written = definition and definition.child("properties")
        folded = (terms or {}).get("resource_def")
        if written and isinstance(folded, dict) and isinstance(folded.get("properties"), dict):
            # Only now is the members' type known, which says what is to keep its source text.
            member = (*path, "0")
            try:
                inner = self._of(str(folded.get("type")), member, files)
            except BadValue:
                return terms
            folded["properties"] = self.fold(inner, written, place, member, files, owner)
        return terms
