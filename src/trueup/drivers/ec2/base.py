"""What the EC2 types share. An object carries the marker as tags; a link has no room for one."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from trueup.drivers.ec2 import tags
from trueup.drivers.ec2.connection import Aws, Ec2, Listing, Raw
from trueup.drivers.ec2.fields import pick
from trueup.drivers.ec2.owned import as_owned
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
from trueup.model.errors import DriverError


class Ec2Driver(Driver[S]):
    provider = "aws"
    settle = 60.0
    observe_batch = 1000
    listing: ClassVar[Listing]

    def scope(self, folder: Path) -> Scope:
        aws = self.shared.get(Aws)
        return aws.scope(aws.region())

    def is_configured(self) -> bool:
        return self.shared.get(Aws).is_configured()

    def out_of_reach(self, scope: Scope) -> str | None:
        return scope_mismatch(scope, self.shared.get(Aws).scope(scope["region"]))

    def ec2(self, scope: Scope) -> Ec2:
        return Ec2(self.shared.get(Aws), scope)

    def observe(self, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        if not targets:
            return []
        try:
            return self.look(self.ec2(targets[0].scope), targets)
        except DriverError as error:
            return [error] * len(targets)

    @abstractmethod
    def look(self, ec2: Ec2, targets: Sequence[Target[S]]) -> list[list[Found]]:
        """`observe`, free to raise."""


class ObjectDriver(Ec2Driver[S]):
    """A type whose objects have an id of their own, and tags."""

    in_place: ClassVar[Collection[str]] = ("Tags",)
    id_key: ClassVar[str]
    # Its ResourceType in TagSpecifications.
    tag_type: ClassVar[str]
    # Where the description has an attribute, if not under the attribute's own name.
    sources: ClassVar[Mapping[str, str]] = {}
    # Properties that no step can change, and where the description has each.
    fixed: ClassVar[Mapping[str, str]] = {}

    def configure(self, ec2: Ec2, target: Target[S]) -> Sequence[Step]:
        """Its steps, apart from tags."""
        return ()

    def found(self, raw: Raw) -> Found:
        attributes = {name: dig(raw, self.sources.get(name, name), "") for name in self.attributes}
        return Found(raw[self.id_key], attributes, raw=raw)

    def is_of_type(self, raw: Raw) -> bool:
        """For types that share a Describe call with another."""
        return True

    def enrich(self, ec2: Ec2, seen: Sequence[tuple[Target[S], Raw]]) -> None:
        """Add to the descriptions, in bulk, what the type's own Describe call leaves out."""

    def marker(self, target: Target[S]) -> list[Raw]:
        """The TagSpecifications of its create call."""
        return [{"ResourceType": self.tag_type, "Tags": tags.as_list(tags.wanted_tags(target))}]

    def look(self, ec2: Ec2, targets: Sequence[Target[S]]) -> list[list[Found]]:
        by_id = self._index(ec2.find(self.listing, (t.id for t in targets if t.id)))
        lost = {target.uid for target in targets if target.doubted or not target.id}
        by_uid = defaultdict(list)
        for raw in self._index(ec2.find(self.listing, lost, by=f"tag:{tags.UID}")).values():
            by_uid[tags.tags_of(raw).get(tags.UID)].append(raw)

        matches = []
        for target in targets:
            recorded = [by_id[target.id]] if target.id in by_id else []
            marked = [raw for raw in by_uid[target.uid] if tags.is_marked(raw, target)]
            matches.append(list(self._index(recorded + marked).values()))
        pairs = zip(targets, matches, strict=True)
        self.enrich(ec2, [(t, raw) for t, raws in pairs if not t.deleting for raw in raws])
        return [[self.found(raw) for raw in raws] for raws in matches]

    def steps(self, target: Target[S]) -> Sequence[Step]:
        ec2 = self.ec2(target.scope)
        # Tags come last, so that an imported object is known by its missing marker until the
        # other steps have been through it.
        return [*self.configure(ec2, target), *tags.tag_steps(ec2, target)]

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        listed = self.ec2(scope).find(self.listing, [store or "*"], by=f"tag:{tags.STORE}")
        return [
            as_owned(self.id_key, found)
            for found in map(self.found, self._index(listed).values())
            if tags.UID in tags.tags_of(found.raw) and not found.gone
        ]

    def foresee(self, spec: S, scope: Scope) -> Mapping[str, Any]:
        return pick(spec, *(self.fixed.keys() & self.attributes.keys()))

    def mismatches(self, target: Target[S], found: Found) -> Sequence[str]:
        return [
            f"{name} is {actual}, not {value}"
            for name, path in self.fixed.items()
            if (value := getattr(target.spec, name)) not in (None, "")
            and (actual := dig(found.raw, path, "unset")) != value
        ]

    def _index(self, raws: Sequence[Raw]) -> dict[str, Raw]:
        return {raw[self.id_key]: raw for raw in raws if self.is_of_type(raw)}


class LinkDriver(Ec2Driver[S]):
    """A type that is an entry in another object's description, and is known by what it joins."""

    marked = False
    # The key of the holder's id in its description.
    holder_key: ClassVar[str]

    @abstractmethod
    def holder(self, spec: S) -> str:
        """The id of the object whose description lists the link."""

    @abstractmethod
    def link_in(self, holder: Raw, spec: S) -> Found | None: ...

    def holders(self, ec2: Ec2, ids: Collection[str]) -> dict[str, Raw]:
        return {raw[self.holder_key]: raw for raw in ec2.find(self.listing, ids)}

    def look(self, ec2: Ec2, targets: Sequence[Target[S]]) -> list[list[Found]]:
        holders = self.holders(ec2, {self.holder(target.spec) for target in targets})
        sightings = []
        for target in targets:
            holder = holders.get(self.holder(target.spec))
            link = self.link_in(holder, target.spec) if holder else None
            # AWS gives an association a new id when it is made again by hand. It is the same link.
            sightings.append([replace(link, id=target.id or link.id)] if link else [])
        return sightings

    def current_id(self, target: Target[S]) -> str | None:
        """The id that AWS knows the link by now, or else the recorded one."""
        (links,) = self.look(self.ec2(target.scope), [replace(target, id=None)])
        return links[0].id if links else target.id

    def mismatches(self, target: Target[S], found: Found) -> Sequence[str]:
        current = self.current_id(target)
        return [] if current == found.id else [f"the properties describe {current}"]


def claim(scope: Scope, *parts: object, movable: bool = False) -> Claim:
    place = (scope["endpoint"], scope["account"], scope["region"])
    return Claim(":".join(map(str, ("ec2", *place, *parts))), movable)


def dig(raw: Raw, path: str, default: Any = None) -> Any:
    """The value at a dotted path."""
    value: Any = raw
    for key in path.split("."):
        value = value.get(key) if value else None
    return default if value is None else value


def wanted(target: Target[Any], name: str, default: Any) -> Any:
    """The value that a property must have, or None if it is not Trueup's to set.

    One that was never given is left alone; one that an update takes out returns to `default`.
    """
    if (value := getattr(target.spec, name)) is not None:
        return value
    return default if was_changed(target, name) else None


def was_changed(target: Target[Any], *names: str) -> bool:
    """Whether an update of one of the properties is under way."""
    return any(
        getattr(spec, name) != getattr(target.spec, name)
        for spec in target.earlier
        for name in names
    )


def state_is(path: str, *states: str) -> Step:
    """A wait for the first of the states; the others will do as well."""
    return Step(f"wait until {states[0]}", lambda found: dig(found.raw, path) in states)
