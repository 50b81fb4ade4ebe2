"""The driver interface: one resource type, and nothing of stores, retries or ordering."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

from pydantic import BaseModel, ConfigDict

from trueup.model.errors import DriverError, ErrorClass

Scope = Mapping[str, str]
T = TypeVar("T")


class Spec(BaseModel):
    """A type's properties. Field names are the names in stack files; there are no aliases."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


S = TypeVar("S", bound=Spec)


@dataclass(frozen=True, slots=True)
class Claim:
    """Something that only one incarnation can hold.

    The key is unique in the store, so it includes the place: `tcp:MACHINE:8000`. A movable claim
    can be given up by a living object (see `Driver.release`); any other is free only once its
    holder is gone.
    """

    key: str
    movable: bool = False


@dataclass(frozen=True, slots=True)
class Target(Generic[S]):
    """One incarnation, as a driver sees it."""

    # The marker. `store` and `uid` go on the object in the create call itself, and
    # `stack`/`resource` too where there is room. `uid` is 32 hex digits, and is also the
    # idempotency token.
    store: str
    uid: str
    stack: str
    resource: str
    spec: S
    scope: Scope
    # The provider's id, once known. It wins over the marker.
    id: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    checkpoint: Mapping[str, Any] = field(default_factory=dict)
    # If it stands in for one that vanished: that one's attributes, such as an address to keep.
    inherited: Mapping[str, Any] = field(default_factory=dict)
    # It names somebody else's object, so it is only looked at, by `id`, and its spec is empty.
    external: bool = False
    # During an update: the other specs that may be partly in force, oldest first.
    earlier: tuple[S, ...] = ()
    # A create went unanswered, so there may be more objects with this marker than `id`.
    doubted: bool = False
    # Its deletion has begun, so a look is only to see it gone.
    deleting: bool = False
    # For `delete`: ids of the objects it refers to that are going to be deleted as well.
    leaving: frozenset[str] = frozenset()
    # A daemon makes the call, outside any run.
    unattended: bool = False
    # It is being deleted, and what it is `contained_in` is going too, or has gone.
    container_leaving: bool = False
    # Rises with each new call for this uid, and is the same when a call is repeated to re-attach.
    # None in a plan, which must not disturb a call in progress.
    attempt: int | None = None
    # Its place in its group, if it is a member or part of one.
    index: int | None = None
    # What its pool says about it, for scripts.
    variables: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 600.0
    secrets: tuple[str, ...] = ()
    # Its own folder and log file under the state folder. Neither they nor their parents need exist.
    workdir: Path = Path()
    log: Path = Path()


@dataclass(frozen=True, slots=True)
class Found:
    """An object, as the provider describes it."""

    id: str
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # Why it will never be of use (a server in ERROR), or why it ended, if it is `gone`.
    broken: str | None = None
    # Its deletion is under way.
    going: bool = False
    # The provider positively says that it has ended: a terminated instance, an exited process.
    gone: bool = False
    # For the driver's own steps. Never stored; None when a detached step is re-attached.
    raw: Any = None


@dataclass(frozen=True, slots=True)
class Step:
    """Something that must hold before an object is ready.

    `done` reads a fresh observation. Without it, the engine remembers that `run` succeeded and
    runs it again only when `key` changes. Without `run`, the step is a wait. `run` must be safe to
    repeat, returns without waiting for the provider, and may return entries for the checkpoint.
    `done` should hold as soon as `run` has taken: follow a slow change with a wait.
    """

    name: str
    done: Callable[[Found], bool] | None = None
    run: Callable[[Found], Mapping[str, Any] | None] | None = None
    key: str = ""


@dataclass(frozen=True, slots=True)
class Owned:
    """An object that carries a store's marker."""

    id: str
    uid: str
    address: str | None = None
    # Whose marker it is. May be left out when one store was asked for.
    store: str | None = None
    name: str | None = None
    # When it was made, in seconds since the epoch.
    created: float | None = None
    going: bool = False
    # Ids of the objects that it needs, and of those that would miss it: a volume serves the
    # machine it is attached to.
    uses: Collection[str] = ()
    serves: Collection[str] = ()


# What `observe` says of one target: the objects with its id or marker (none: absent), an error
# (could not tell), or None when there is no way to look and the record's word stands.
Sighting = Sequence[Found] | DriverError | None


class Shared:
    """Holds what several drivers use together, such as a connection."""

    def __init__(self) -> None:
        self._things: dict[object, object] = {}
        self._lock = threading.RLock()

    def get(self, factory: Callable[[], T]) -> T:
        with self._lock:
            if factory not in self._things:
                self._things[factory] = factory()
            return cast(T, self._things[factory])


class Driver(ABC, Generic[S]):
    """One resource type.

    Calls are synchronous, may run on several threads at once, carry their own network timeouts,
    never retry or sleep, and fail by raising DriverError.
    """

    spec_type: ClassVar[type[Spec]]
    # Name and meaning of each attribute. With `open_attributes`, there may be others.
    attributes: ClassVar[Mapping[str, str]] = {}
    open_attributes: ClassVar[bool] = False
    # Attributes, and checkpoint entries of the same names, to be treated like hidden parameters.
    secret_attributes: ClassVar[Collection[str]] = ()
    # The attribute that `get_resource` and `Ref` give, where that is not the id.
    reference: ClassVar[str | None] = None
    # Types of one provider are throttled together, and share a scope.
    provider: ClassVar[str]

    # Properties that steps can change on a living object. Any other change replaces it.
    in_place: ClassVar[Collection[str]] = ()
    # In-place properties whose change interrupts service.
    disruptive: ClassVar[Collection[str]] = ()
    # In-place properties, and the attributes that their change may alter.
    affects: ClassVar[Mapping[str, Collection[str]]] = {}
    # In-place properties whose referents cannot be deleted while they are referred to.
    pinning: ClassVar[Collection[str]] = ()
    # Properties that only copy a value from what they refer to, such as a zone. They pin nothing,
    # and a plan that cannot know the new value expects the old one.
    copied: ClassVar[Collection[str]] = ()
    # Properties that only say how to look or delete. An apply rewrites them on every incarnation.
    refreshed: ClassVar[Collection[str]] = ()
    # Other names for properties, which stack files may use: old name to present name.
    aliases: ClassVar[Mapping[str, str]] = {}
    # Properties in which scalars keep their source text: `1.10`, `no`, `0644`.
    verbatim: ClassVar[Collection[str]] = ()

    # False if the object has no room for a marker. The engine then refuses one that was there
    # before, and `claims` must name its identity.
    marked: ClassVar[bool] = True
    # Repeating `create` for the same uid can never make a second object.
    idempotent: ClassVar[bool] = False
    # Calls start work that outlives the worker. They raise StillRunning until it ends, and a call
    # with the same `attempt` re-attaches. A call with a higher one first ends all earlier work.
    # Existence does not prove that such a create finished: a failed one is deleted and made anew.
    detached: ClassVar[bool] = False
    # It has no steps and `observe` always answers None, so the engine need not ask.
    blind: ClassVar[bool] = False
    holds_data: ClassVar[bool] = False
    # Two incarnations of one resource cannot coexist, so a replacement deletes the old one first.
    solitary: ClassVar[bool] = False
    # The property that, if set, names another machine to work on. A look must then succeed before
    # the create is sent, so that a machine which never answered is known to hold nothing.
    host_property: ClassVar[str | None] = None
    # Seconds within which a change shows in `observe`.
    settle: ClassVar[float] = 0.0
    # Seconds allowed for getting ready or gone, unless the resource says otherwise.
    timeout: ClassVar[float] = 600.0
    # The most targets that one `observe` or `delete_many` is given.
    observe_batch: ClassVar[int] = 1
    delete_batch: ClassVar[int] = 1

    def __init__(self, shared: Shared) -> None:
        self.shared = shared

    @abstractmethod
    def scope(self, folder: Path) -> Scope:
        """Where objects would be made now, for a stack file in `folder`. Never a credential."""

    @abstractmethod
    def observe(self, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        """Look at targets of one scope, and answer in their order.

        A target with an id is looked up by id; one without, or `doubted`, also by its marker.
        """

    @abstractmethod
    def create(self, target: Target[S]) -> Found:
        """Make the marked object, in one request that depends on the target alone."""

    def steps(self, target: Target[S]) -> Sequence[Step]:
        """What makes it ready, applies an update and mends drift, in order."""
        return ()

    @abstractmethod
    def delete(self, target: Target[S]) -> None:
        """Ask for its deletion. Raise GONE if the provider says that it knows no such object."""

    def delete_many(self, targets: Sequence[Target[S]]) -> Sequence[DriverError | None]:
        """Override, with `delete_batch`, where one request can delete several."""
        (target,) = targets
        self.delete(target)
        return [None]

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        """Every living object of this type with the store's marker; for None, with any store's."""
        return ()

    def delete_orphan(self, target: Target[S]) -> None:
        """`delete` for an object from `list_owned`, whose spec has only the defaults.

        Override it to undo links first, which have no marker and so are never listed.
        """
        self.delete(target)

    def is_configured(self) -> bool:
        """Whether the environment points at the provider at all. Makes no request."""
        return True

    def out_of_reach(self, scope: Scope) -> str | None:
        """Why this process cannot work in a scope, so that a daemon leaves it to others.

        It may ask the provider, and raises DriverError if it cannot tell.
        """
        return None

    def claims(self, spec: S, scope: Scope) -> Sequence[Claim]:
        return ()

    def release(self, target: Target[S], keys: Collection[str]) -> Sequence[Step]:
        """What makes it let go of movable claims. Its `steps` must be able to take them back."""
        return ()

    def changeable(self, spec: S) -> Collection[str]:
        """`in_place`, for types where it depends on the spec."""
        return self.in_place

    def forces_replacement(self, old: S, new: S, changed: Collection[str]) -> Collection[str]:
        """Which of the changed properties cannot be changed in place."""
        changeable = self.changeable(new)
        return [name for name in changed if name not in changeable]

    def discards(self, old: S, new: S) -> bool:
        """Whether this change in place loses data, and so needs the operator's leave."""
        return False

    def replaced_always(self, spec: S) -> bool:
        """Whether every apply is to make it anew, changed or not."""
        return False

    def rescope(self, spec: S, old: Scope, new: Scope) -> Scope | None:
        """An object made in `old` is applied from `new`: the scope it keeps, or None to replace it.

        Pure, and called only when the two differ.
        """
        raise DriverError(ErrorClass.CREDENTIALS, scope_mismatch(old, new) or "")

    def foresee(self, spec: S, scope: Scope) -> Mapping[str, Any]:
        """Attributes (and `id`) that follow from the spec alone, so that a plan can use them."""
        return {}

    def mismatches(self, target: Target[S], found: Found) -> Sequence[str]:
        """For `import`: ways in which the object differs from the spec that no step can mend."""
        return ()


def scope_mismatch(old: Scope, new: Scope) -> str | None:
    differences = ", ".join(
        f"{key} {old.get(key) or 'unset'} (now {new.get(key) or 'unset'})"
        for key in sorted({*old, *new})
        if old.get(key) != new.get(key)
    )
    return f"it was made with {differences}" if differences else None


class Catalog(Protocol):
    """The known resource types."""

    shared: Shared

    def names(self) -> Collection[str]: ...

    def driver(self, type_name: str) -> Driver[Any]:
        """Raises InputError for an unknown type. Needs no SDK, credentials or network."""
