"""Objects that carry a store's marker and have no record."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from trueup.model.driver import Owned, Scope


class Fate(StrEnum):
    """How an incarnation ended."""

    DELETED = "deleted"
    # A create of its may have made an object whose id was never known.
    IN_DOUBT = "in doubt"
    RETAINED = "retained"
    FORGOTTEN = "forgotten"
    # It never had a record here, and a sweep began to delete its object.
    SWEPT = "swept"


@dataclass(frozen=True, slots=True)
class Trace:
    """What is left of an incarnation once its record has been pruned."""

    marker: str
    # Of its object's id, if that was known.
    digest: str | None
    address: str
    fate: Fate
    born: float
    ended: float


class Standing(StrEnum):
    """Why a marked object has no record. Only an ORPHAN is ever deleted."""

    ORPHAN = "orphan"
    IN_USE = "in use"
    IN_DOUBT = "in doubt"
    RETAINED = "retained"
    FORGOTTEN = "forgotten"
    CLONE = "clone"
    FOREIGN = "foreign"


@dataclass(frozen=True, slots=True)
class Place:
    """What one list call covers."""

    provider: str
    type: str
    scope: Scope
    # Whether the store has made anything in this scope; if not, the environment points at it.
    used: bool = True

    @property
    def where(self) -> str:
        return " ".join([self.provider, *(f"{k}={v}" for k, v in sorted(self.scope.items()))])

    @property
    def key(self) -> str:
        return f"{self.type} {self.where}"


@dataclass(frozen=True, slots=True)
class Marked:
    """An object, and where it was listed."""

    place: Place
    owned: Owned

    @property
    def key(self) -> str:
        """The same wherever it is listed: two types, or two scopes, can show one object."""
        return f"{self.place.provider} {self.owned.uid} {self.owned.id}"

    def __str__(self) -> str:
        return f"{self.place.type} {self.owned.id}"


@dataclass(frozen=True, slots=True)
class Unlisted:
    """A place of which nothing is known."""

    place: Place
    cause: str
    # It may well answer the next time.
    passing: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
    began: float
    objects: Sequence[Marked] = ()
    listed: Sequence[Place] = ()
    unlisted: Sequence[Unlisted] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A marked object that no record names."""

    object: Marked
    standing: Standing
    reason: str
    address: str | None = None
    born: float | None = None
    # Why the missing record may be the store's fault. An operator has to overrule this.
    doubt: str | None = None
    first_seen: float | None = None
    sightings: int = 0

    @property
    def is_orphan(self) -> bool:
        return self.standing in (Standing.ORPHAN, Standing.IN_USE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Ledger:
    """What the store says, at one moment after a listing."""

    store: str
    seqs: Mapping[str, int] = field(default_factory=dict)
    # The address of each live record, by its object's id.
    ids: Mapping[str, str] = field(default_factory=dict)
    # Addresses by marker: of records that have yet to learn an id, of those with a create in
    # doubt, and of the other live ones.
    making: Mapping[str, str] = field(default_factory=dict)
    doubted: Mapping[str, str] = field(default_factory=dict)
    settled: Mapping[str, str] = field(default_factory=dict)
    # For each text among the properties of live records: one address of each type that has it.
    mentions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # By the key of each listed object: the traces with its marker, and those with its id.
    by_marker: Mapping[str, Sequence[Trace]] = field(default_factory=dict)
    by_id: Mapping[str, Sequence[Trace]] = field(default_factory=dict)
    restored: float | None = None
    # An operator has vouched for the store since it was restored.
    trusted: bool = False
    unreadable: bool = False

    @property
    def doubt(self) -> str | None:
        if self.unreadable:
            return "the store cannot be read"
        if self.restored is not None and not self.trusted:
            return "the store was restored from a backup"
        return None if self.ids or self.making else "the store is empty"
