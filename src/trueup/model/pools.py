"""Pools: their settings, the machines that they lend, and the tickets that borrow them."""

from __future__ import annotations

import string
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Struct, field
from pydantic import BeforeValidator, Field, field_validator, model_validator

from trueup.model.driver import Spec
from trueup.model.durations import parse_duration

POOL_TYPE = "Trueup::Pool"
_ANNEX = "/pools"
_NAME_FIELDS = ("pool_name", "id", "datetime")

Seconds = Annotated[float, BeforeValidator(parse_duration)]
Word = Annotated[str, Field(min_length=1, max_length=200)]


def annex_of(stack: str) -> str:
    """The stack that holds the machines of a stack's pools.

    They come and go all day, so they have a history, a worker and a lock of their own, and no run
    waits for them. No stack of a user's has a slash in its name.
    """
    return stack + _ANNEX


def owner_of(stack: str) -> str:
    """The stack that users know: itself, unless it is an annex."""
    return stack.partition("/")[0]


class Tag(Spec):
    """What a ticket can ask for. Plain text is a name."""

    name: Word = Field(description="The tag.")
    priority: int = Field(0, description="Among matching machines, the highest sum is lent first.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Tag) else {"name": given}


class Release(Spec):
    """Runs whenever a ticket gives a machine back."""

    run: str = Field(min_length=1, description="If it fails, the machine is deleted.")
    timeout: Seconds = Field(600.0, gt=0, description="For one run.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"run": given} if isinstance(given, str) else given


class Unknown(Spec):
    """Finds and deletes machines that no pool knows."""

    list: str = Field(min_length=1, description="Prints the names or ids of all that exist.")
    delete: str = Field(min_length=1, description="Deletes the one in `TRUEUP_ID`.")
    every: Seconds = Field(1800.0, gt=0, description="How often `list` runs.")
    timeout: Seconds = Field(120.0, gt=0, description="For one run of either.")


class PoolSpec(Spec):
    member: Any = Field(description="What each machine is: a resource, or a nested template.")
    tags: tuple[Tag, ...] = Field((), description="What its machines offer.")
    tags_on_demand: tuple[Tag, ...] = Field(
        (), description="With any, a machine is started only for a ticket that asks for one."
    )
    max: int = Field(4, ge=0, description="The most machines, those being deleted included.")
    max_starting: int = Field(1, ge=0, description="The most that start at once.")
    max_prealloc: int = Field(2, ge=0, description="How many unused ones are kept ready.")
    start_delay: Seconds = Field(0.0, description="The least time between two starts.")
    reuse_opportunity_time: Seconds = Field(
        0.0, description="How long one that was given back waits for its sandbox's next ticket."
    )
    reuse_max_count: int = Field(0, ge=0, description="How often one is reused; 0 for no limit.")
    reuse_max_time: Seconds = Field(
        3600.0, description="How long after its first ticket one is reused; 0 for no limit."
    )
    named_counters: tuple[Word, ...] = Field(
        (), description="Each gives a machine the lowest number that no other, of any pool, has."
    )
    name_pattern: str = Field(
        "{pool_name}_{id}_{datetime}", max_length=200, description="Makes a machine's name."
    )
    release: Release | None = Field(None, description="What runs after each ticket.")
    unknown: Unknown | None = Field(None, description="How to find machines that no pool knows.")
    delete_tries: int = Field(
        0,
        ge=0,
        description="After this many failed deletes a machine is listed as a possible leak, and "
        "no longer counts against `max`. 0: it counts until it is gone.",
    )
    elastic: bool = Field(
        True,
        description="Start machines for waiting tickets beyond `max_prealloc`, delete unused ones "
        "beyond it, give up one kept for a sandbox when a ticket needs its place, and replace idle "
        "ones when `member` changes.",
    )
    description: str | None = Field(None, description="Shown with the pool.")
    place: dict[str, str] = Field(
        default_factory=dict, description="Where `release` and `unknown` run. Trueup fills it in."
    )

    @field_validator("name_pattern")
    @classmethod
    def _known_fields(cls, pattern: str) -> str:
        for _, name, layout, _ in string.Formatter().parse(pattern):
            if name is not None and (name not in _NAME_FIELDS or layout):
                raise ValueError("may hold only {pool_name}, {id} and {datetime} in braces")
        if pattern.split() != [pattern]:
            raise ValueError("should be one word")
        return pattern

    @property
    def offer(self) -> dict[str, int]:
        return {tag.name: tag.priority for tag in (*self.tags, *self.tags_on_demand)}

    @property
    def prealloc(self) -> int:
        return 0 if self.tags_on_demand else self.max_prealloc


def as_written(properties: Mapping[str, Any]) -> dict[str, Any]:
    """A pool's properties without the places and scopes that Trueup has filled in."""

    def unplaced(member: Any) -> Any:
        if not isinstance(member, Mapping):
            return member
        kept = {key: value for key, value in member.items() if key != "scope"}
        if isinstance(kept.get("care"), Mapping):
            kept |= {key: value for key, value in kept.pop("care").items() if key != "place"}
        if isinstance(parts := kept.get("parts"), Mapping):
            kept["parts"] = {name: unplaced(part) for name, part in parts.items()}
        return kept

    return {k: unplaced(v) if k == "member" else v for k, v in properties.items() if k != "place"}


class MachineState(StrEnum):
    STARTING = "starting"
    FREE = "free"
    # Unlent and not to be lent: a check has cast doubt on it, or has failed.
    CHECKING = "checking"
    AILING = "ailing"
    TAKEN = "taken"
    # Its ticket is closed; `release` has yet to begin, and runs.
    RETURNED = "returned"
    RELEASING = "releasing"
    LEAVING = "leaving"
    # Leaving, and after `delete_tries` no longer counted.
    LEAKED = "leaked"
    GONE = "gone"


IDLE = (MachineState.FREE, MachineState.CHECKING, MachineState.AILING)
GOING = (MachineState.LEAVING, MachineState.LEAKED, MachineState.GONE)


class Machine(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A pool's member. It is on record before its resources are wanted, until they are gone."""

    id: int
    # The annex, the pool's name, and the uid of the pool's record.
    stack: str
    pool: str
    source: str
    slot: int
    # The resource that stands for it in the annex, and once it is ready that one's uid.
    head: str
    uid: str | None = None
    name: str
    counters: Mapping[str, int] = field(default_factory=dict)
    # Digests of the pool's `member`: the one it was made from, and the one its scripts are from.
    made_from: str
    mended_from: str
    born: float
    state: MachineState = MachineState.STARTING
    since: float
    # As the pool had them when it became ready.
    tags: Mapping[str, int] = field(default_factory=dict)
    # What a borrower is told: bytes in base64, and the head's attributes. Both are masked.
    data: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    ticket: int | None = None
    # Set by its first ticket, for life. One without a sandbox leaves it to nobody else.
    first_lent: float | None = None
    sandbox: str | None = None
    releases: int = 0
    released: float | None = None
    ill_since: float | None = None
    # What is wrong with it, or why it goes.
    trouble: str | None = None
    # The round of the pool's stack in which its delete last failed for good.
    stuck_in: int | None = None
    # An operator has asked for it to be deleted, or tried again now.
    condemned: bool = False
    hurried: bool = False
    # Lines for its stack's history. Whoever lends it holds no stack's lock, so a worker adds them.
    untold: tuple[str, ...] = ()


class Pool(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a pool stands, for all who cannot see inside its stack's worker."""

    stack: str
    name: str
    offer: Mapping[str, int] = field(default_factory=dict)
    on_demand: tuple[str, ...] = ()
    elastic: bool = False
    max: int = 0
    max_starting: int = 0
    prealloc: int = 0
    description: str | None = None
    # It is no longer wanted, and starts nothing.
    closing: bool = False
    # By state.
    counts: Mapping[str, int] = field(default_factory=dict)
    # Starting ones that have met an error, such as a lack of capacity.
    stalled: int = 0
    # Failed starts since the last good one, the latest cause, and when the next may be tried.
    failures: int = 0
    error: str | None = None
    failed_at: float | None = None
    next_start: float = 0.0
    # When the first of those failures was.
    failing_since: float | None = None
    last_start: float | None = None
    # Possible leaks that made room for another try while starts failed.
    write_offs: int = 0
    # When the latest start that succeeded began.
    last_good_start: float | None = None
    # When it last gave a machine up for its health.
    lost_at: float | None = None

    @property
    def total(self) -> int:
        return sum(n for state, n in self.counts.items() if state != MachineState.LEAKED)

    @property
    def starting(self) -> int:
        return self.counts.get(MachineState.STARTING, 0)

    def score(self, tags: tuple[str, ...]) -> int | None:
        return score(self.offer, tags)


def score(offer: Mapping[str, int], tags: tuple[str, ...]) -> int | None:
    """None unless all the tags are on offer."""
    return sum(offer[tag] for tag in tags) if all(tag in offer for tag in tags) else None


class TicketState(StrEnum):
    WAITING = "waiting"
    LENT = "lent"
    # Its machine was lost. It gets no other.
    FAILED = "failed"
    CLOSED = "closed"


class Ticket(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int
    # Sorted, each once.
    tags: tuple[str, ...]
    sandbox: str | None = None
    key: str | None = None
    # The name of the API key that took it.
    owner: str | None = None
    state: TicketState = TicketState.WAITING
    taken: float
    since: float
    ttl: float | None = None
    expires: float | None = None
    # Once it has been lent a machine, these stay.
    machine: int | None = None
    machine_name: str | None = None
    address: str | None = None
    data: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # Why it failed, or was closed by anybody but its holder.
    cause: str | None = None
