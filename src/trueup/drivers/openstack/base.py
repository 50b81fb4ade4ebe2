"""What the OpenStack types share. An object carries the marker; a link has no room for one."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from trueup.drivers.openstack.api import Api, BadName, NoSuchName
from trueup.drivers.openstack.connection import Cloud, Raw, is_configured
from trueup.drivers.openstack.kinds import Kind
from trueup.drivers.openstack.marker import Marker
from trueup.drivers.openstack.owned import as_owned
from trueup.model.driver import (
    Claim,
    Driver,
    Found,
    Owned,
    S,
    Scope,
    Sighting,
    Step,
    Target,
    scope_mismatch,
)
from trueup.model.errors import DriverError, ErrorClass

T = TypeVar("T")
SHOW = {"show": "The whole object, as the service describes it."}
# The ids of the two objects that a link joins.
Ends = tuple[str, str]


class OpenStackDriver(Driver[S]):
    provider = "openstack"
    # Reads do not lag, but a request can go on for this long after its client has died.
    settle = 30.0
    observe_batch = 1000

    def scope(self, folder: Path) -> Scope:
        return self.shared.get(Cloud).scope()

    def is_configured(self) -> bool:
        return is_configured()

    def out_of_reach(self, scope: Scope) -> str | None:
        if not self.is_configured():
            return "no OpenStack cloud is configured"
        return scope_mismatch(scope, self.shared.get(Cloud).scope())

    def api(self, scope: Scope) -> Api:
        return Api(self.shared.get(Cloud), scope)

    def observe(self, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        if not targets:
            return []
        try:
            return self.look(self.api(targets[0].scope), targets)
        except DriverError as error:
            return [error] * len(targets)

    @abstractmethod
    def look(self, api: Api, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        """`observe`, free to raise."""


class ObjectDriver(OpenStackDriver[S]):
    """A type whose objects have an id of their own, and room for the marker."""

    kind: ClassVar[Kind]
    attributes: ClassVar[Mapping[str, str]] = SHOW

    @abstractmethod
    def marker_of(self, raw: Raw) -> Marker | None: ...

    @abstractmethod
    def found(self, raw: Raw) -> Found: ...

    def candidates(self, api: Api, targets: Sequence[Target[S]]) -> Iterable[Raw]:
        """At least the objects with the targets' ids, and with the markers of the lost ones."""
        return api.all(self.kind)

    def enrich(self, api: Api, seen: Sequence[tuple[Target[S], Raw]]) -> None:
        """Add to the descriptions, in bulk, what steps and attributes need of other objects."""

    def fixed(self, api: Api, spec: S) -> Raw:
        """The fields that no step can change, as the description should have them."""
        return {}

    def look(self, api: Api, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        by_id = {raw["id"]: raw for raw in self.candidates(api, targets)}
        by_marker = defaultdict(list)
        for id, raw in by_id.items():
            by_marker[self.marker_of(raw)].append(id)
        matches = []
        for target in targets:
            ids = [target.id] if target.id in by_id else []
            ids += by_marker[Marker.of(target)] if is_lost(target) else []
            matches.append([by_id[id] for id in dict.fromkeys(ids)])
        pairs = zip(targets, matches, strict=True)
        self.enrich(api, [(t, raw) for t, raws in pairs if not t.deleting for raw in raws])
        return [[self.found(raw) for raw in raws] for raws in matches]

    def delete(self, target: Target[S]) -> None:
        assert target.id is not None
        self.api(target.scope).delete(self.kind, target.id)

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        return [
            as_owned(self.kind, self.found(raw), marker)
            for raw in self.api(scope).all(self.kind)
            if (marker := self.marker_of(raw)) and store in (None, marker.store)
        ]

    def mismatches(self, target: Target[S], found: Found) -> Sequence[str]:
        return [
            f"{name} is {found.raw.get(name) or 'unset'}, not {value}"
            for name, value in self.fixed(self.api(target.scope), target.spec).items()
            if value is not None and name in found.raw and found.raw[name] != value
        ]


class LinkDriver(OpenStackDriver[S]):
    """A type that joins two objects. Its id is `FIRST:SECOND`, so it is found with no spec."""

    marked = False

    @abstractmethod
    def ends(self, api: Api, spec: S) -> Ends: ...

    @abstractmethod
    def links(self, api: Api, wanted: Collection[Ends]) -> Mapping[Ends, Found]:
        """Those that exist."""

    def ends_of(self, api: Api, target: Target[S]) -> Ends:
        if target.id is None:
            return self.ends(api, target.spec)
        first, _, second = target.id.partition(":")
        if not (first and second):
            message = f"'{target.id}' should be the ids of what it joins, with ':' between them"
            raise BadName(message)
        return first, second

    def look(self, api: Api, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        asked: list[Ends | BadName | None] = []
        for target in targets:
            try:
                asked.append(self.ends_of(api, target))
            except BadName as error:
                # A link whose create went unanswered has gone with its end, if it was ever made.
                asked.append(None if target.deleting and isinstance(error, NoSuchName) else error)
        links = self.links(api, {ends for ends in asked if isinstance(ends, tuple)})
        return [
            ends if isinstance(ends, BadName) else [links[ends]] if ends and ends in links else []
            for ends in asked
        ]

    def mismatches(self, target: Target[S], found: Found) -> Sequence[str]:
        described = link_id(self.ends(self.api(target.scope), target.spec))
        return [] if described == found.id else [f"the properties describe {described}"]


def link_id(ends: Ends) -> str:
    return ":".join(ends)


def is_lost(target: Target[Any]) -> bool:
    """Whether it has to be looked for by its marker."""
    return not target.external and (target.id is None or target.doubted)


def claim(scope: Scope, *parts: object, movable: bool = False) -> Claim:
    place = (scope["auth_url"], scope["project"], scope["region"])
    return Claim(":".join(map(str, ("openstack", *place, *parts))), movable)


def default_name(target: Target[Any], longest: int = 255) -> str:
    """Heat's form: stack, resource, and twelve characters that differ for each incarnation."""
    name = re.sub(r"[^\w.-]+", "-", f"{target.stack}-{target.resource}").strip("-")
    return f"{name[: longest - 13]}-{target.uid[:12]}"


def wanted(target: Target[Any], name: str, default: Any) -> Any:
    """The value that a property must have, or None if it is not Trueup's to set.

    One that was never given is left alone; one that an update takes out returns to `default`.
    """
    if (value := getattr(target.spec, name)) is not None:
        return value
    return default if was_changed(target, name) else None


def was_changed(target: Target[Any], name: str) -> bool:
    """Whether an update of the property is under way."""
    return any(getattr(spec, name) != getattr(target.spec, name) for spec in target.earlier)


def dropped(target: Target[Any], name: str) -> set[str]:
    """The items or keys that an earlier spec had in the property, and this one has not."""
    had = {item for spec in target.earlier for item in getattr(spec, name) or ()}
    return had - set(getattr(target.spec, name) or ())


def mend(name: str, lacking: Callable[[Raw], T], supply: Callable[[Raw, T], object]) -> Step:
    """A step that is done once nothing is lacking. `supply` is given the object and the lack."""

    def run(found: Found) -> None:
        if lack := lacking(found.raw):
            supply(found.raw, lack)

    return Step(name, lambda found: not lacking(found.raw), run)


def affecting(
    in_place: Iterable[str], attributes: Collection[str], **more: Collection[str]
) -> dict[str, Collection[str]]:
    """`affects`, where each property alters `show`, the attribute of its own name, and `more`."""
    return {
        name: ("show", *([name] if name in attributes else []), *more.get(name, ()))
        for name in in_place
    }


def busy(message: str) -> DriverError:
    return DriverError(ErrorClass.CONFLICT, message)


def refused(message: str) -> DriverError:
    return DriverError(ErrorClass.PERMANENT, message)
