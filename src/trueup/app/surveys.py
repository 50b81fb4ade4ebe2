"""What a search for orphans found, and what a sweep did, as plain data for whoever asked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from trueup.controllers.orphans import Removal
from trueup.model.orphans import Finding, Marked, Standing, Unlisted


@dataclass(frozen=True, slots=True)
class Named:
    key: str
    type: str
    id: str

    @classmethod
    def of(cls, marked: Marked) -> Named:
        return cls(marked.key, marked.place.type, marked.owned.id)

    def __str__(self) -> str:
        return f"{self.type} {self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Unrecorded:
    """A marked object that no record names."""

    object: Named
    standing: Standing
    reason: str
    # Why the missing record may be the store's fault. An operator has to overrule this.
    doubt: str | None
    # From its marker.
    uid: str
    store: str | None
    address: str | None
    name: str | None
    where: str
    scope: Mapping[str, str]
    born: float | None
    first_seen: float | None
    sightings: int

    @classmethod
    def of(cls, finding: Finding) -> Unrecorded:
        place, owned = finding.object.place, finding.object.owned
        same = ("standing", "reason", "doubt", "address", "born", "first_seen", "sightings")
        return cls(
            object=Named.of(finding.object),
            uid=owned.uid,
            store=owned.store,
            name=owned.name,
            where=place.where,
            scope=place.scope,
            **{name: getattr(finding, name) for name in same},
        )

    @property
    def is_orphan(self) -> bool:
        return self.standing in (Standing.ORPHAN, Standing.IN_USE)


@dataclass(frozen=True, kw_only=True)
class Survey:
    findings: tuple[Unrecorded, ...]
    unlisted: tuple[Unlisted, ...]
    # Types whose scripts make things that nothing can list.
    unsearched: tuple[str, ...]
    store: str | None
    doubt: str | None
    unreadable: bool
    # By the object's key.
    imports: Mapping[str, str]
    # Under some rules: the keys of what would be deleted, once `wait` seconds have passed; why
    # each other orphan would stay; and what the cap is compared with.
    chosen: tuple[str, ...] = ()
    wait: float = 0.0
    held: Mapping[str, str] = field(default_factory=dict)
    exposed: int = 0

    def objection(self, cap: int) -> str | None:
        """Why nothing may be deleted."""
        if self.chosen and self.exposed > cap:
            return (
                f"there are {self.exposed} orphans, more than the cap of {cap}; if the store has"
                f" not lost records, pass --cap {self.exposed}"
            )
        doubts = (f.doubt for f in self.findings if f.doubt == self.held.get(f.object.key, ""))
        if not self.chosen and (doubt := next(doubts, None)):
            return f"{doubt}, so these may be wanted; import what is, then pass --trust-store"
        return None


@dataclass(frozen=True, slots=True)
class Left:
    object: Named
    cause: str


@dataclass(frozen=True, slots=True)
class Swept:
    deleted: tuple[Named, ...] = ()
    failed: tuple[Left, ...] = ()
    # A reason to leave it has turned up since it was chosen.
    spared: tuple[Left, ...] = ()
    unfinished: tuple[Named, ...] = ()

    @classmethod
    def of(cls, removal: Removal) -> Swept:
        return cls(
            tuple(map(Named.of, removal.deleted)),
            tuple(Left(Named.of(each), cause) for each, cause in removal.failed),
            tuple(Left(Named.of(each), cause) for each, cause in removal.spared),
            tuple(map(Named.of, removal.unfinished)),
        )
