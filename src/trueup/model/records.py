"""The record of one incarnation: all that is needed to finish or delete it without its file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from msgspec import Struct

from trueup.model.care import NO_CARE, Care, Hook, Illness
from trueup.model.copying import replace
from trueup.model.driver import Claim
from trueup.model.errors import ErrorClass, Origin
from trueup.model.groups import GROUP_TYPE, Member
from trueup.model.phases import TRANSITIONS, Phase
from trueup.model.pools import POOL_TYPE
from trueup.model.services import SERVICE_TYPE

_SUMMED_UP = frozenset((GROUP_TYPE, POOL_TYPE, SERVICE_TYPE))


def merged(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    """Each once, in order. A running script's secrets may be added to, but never reordered."""
    return tuple(dict.fromkeys((*first, *second)))


class Verb(StrEnum):
    LOOK = "check"
    CREATE = "create"
    STEP = "step"
    DELETE = "delete"
    # The commands of its `Care`: the health check, and `repair` or `drain`.
    PROBE = "health"
    HOOK = "hook"

    @property
    def reads(self) -> bool:
        """It changes nothing, so it can be dropped or repeated at any time."""
        return self in _READING


# Reading a member off its enum is slow, and these are asked for at every step.
_READING, _GONE = frozenset({Verb.LOOK, Verb.PROBE}), Phase.GONE


class Intent(Struct, frozen=True, omit_defaults=True):
    """A call that has been decided on. It is stored before the call is made."""

    verb: Verb
    step: str
    key: str
    attempt: int
    at: float
    round: int
    edition: int
    # No delete came before this one, so if it is turned away the object is still whole.
    first_delete: bool = False


@dataclass(frozen=True, slots=True)
class Fault:
    """One call that went wrong."""

    step: str
    kind: ErrorClass
    cause: str
    at: float
    # The round in which the call began. One inherited from an earlier round costs no retry.
    round: int
    origin: Origin | None = None

    @property
    def brief(self) -> str:
        step, node = (self.origin.step, self.origin.node) if self.origin else (self.step, None)
        return Failure("", step, self.cause, node).brief


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a resource did not get where it was asked to."""

    resource: str
    step: str
    cause: str
    node: str | None = None
    # The service's orchestration that the step was part of, where the run is its stack's.
    within: str | None = None

    def __str__(self) -> str:
        text = f"{self.step} failed on {self.node or self.resource}: {self.cause}"
        return f"{self.within} failed: {text} (service {self.resource})" if self.within else text

    @property
    def brief(self) -> str:
        """For where the resource is known."""
        return f"{self.step} failed{f' on {self.node}' if self.node else ''}: {self.cause}"


class Budget(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What has been spent on the present goal. Every apply and retry starts a fresh one."""

    deadline: float | None = None
    # Failed tries that count against `retries`, and all back-offs since the last progress.
    tries: int = 0
    backoffs: int = 0
    first_fault: float | None = None
    # When each step, or the delete, was accepted; it has yet to be confirmed by a look.
    ran: Mapping[str, float] = {}
    # A failed action that has yet to be checked against the world.
    suspect: Fault | None = None


# Shared, and so left out when a record is stored.
UNSPENT = Budget()


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    uid: str
    name: str
    type: str
    # The uid on the object. It differs from `uid` only for a stray.
    marker: str
    born: float
    phase: Phase = Phase.PENDING

    # What it is meant to be.
    spec: Mapping[str, Any]
    scope: Mapping[str, str]
    earlier: tuple[Mapping[str, Any], ...] = ()
    hidden: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    timeout: float
    retries: int = 0
    protect: bool = False
    retain_on_delete: bool = False
    retain_on_replace: bool = False
    care: Care = NO_CARE
    member: Member | None = None
    # It names an object that is somebody else's: only ever looked at.
    external: bool = False
    # Rises when its spec or goal changes, so that answers to older questions can be told apart.
    edition: int = 0

    # The incarnations it was resolved against, and those it may refer to until it is ready again.
    uses: tuple[str, ...] = ()
    used: tuple[str, ...] = ()
    # Those of them that cannot be deleted while it exists, and the one it is contained in.
    pins: tuple[str, ...] = ()
    host: str | None = None
    claims: tuple[Claim, ...] = ()
    holds: tuple[Claim, ...] = ()
    # Movable claims that it is to give up, or has given up, to the incarnation `successor`.
    yielding: tuple[str, ...] = ()
    successor: str | None = None

    # No longer the incarnation of its resource: never mended, and deleted once it is unused.
    retired: bool = False
    # Must go before its replacement can come.
    evicted: bool = False
    # The operator asked for a new one.
    unwanted: bool = False
    # A member's head: its turn to change has come, and it is out of service for that.
    rolling: bool = False
    cordoned: bool = False
    # It, or the one it stands in for, was given up on unasked, and holds a place in the budget.
    healing: bool = False

    # What is known of the object.
    id: str | None = None
    attributes: Mapping[str, Any] = {}
    checkpoint: Mapping[str, Any] = {}
    # The attributes of the vanished incarnation that it was made to stand in for.
    inherited: Mapping[str, Any] = {}
    # The keys of finished steps that have no check of their own.
    done: Mapping[str, str] = {}
    sent_at: float | None = None
    # When a step was last sent, unless it was one to let go of claims.
    altered: float | None = None
    # When such a step last went unanswered. It may yet land, even after later ones.
    step_doubted: float | None = None
    sent_round: int = 0
    # The last moment at which an unanswered create may have left. Never cleared: however long
    # nothing shows, a latecomer may still come.
    unanswered: float | None = None
    seen: bool = False
    was_ready: bool = False
    broken: str | None = None
    vanished: bool = False
    # Its deletion has begun, and whether the provider has accepted it.
    dying: bool = False
    deleted: bool = False
    illness: Illness | None = None
    # A command that its pool wants run once. If that fails, it is broken.
    errand: Hook | None = None
    # While `min_ready` goes by: since when it has been in order.
    steady_since: float | None = None
    # When its drain is given up on, and whether the drain is over.
    drain_until: float | None = None
    drained: bool = False
    # The latest drift since an operator's last run, whether or not it has been mended.
    drift: Fault | None = None

    # The lease, held while a call is in flight.
    intent: Intent | None = None
    owner: str | None = None
    epoch: int = 0
    attempt: int = 0
    # Where its latest local script was started, and until when one that was given up on may run.
    station: str | None = None
    lingers: float = 0.0

    # The round that its budget belongs to, and the last one in which it was seen to be in order.
    round: int = 0
    verified: int = 0
    budget: Budget = UNSPENT
    # How often a daemon has taken it, or those before it, up again since one was last ready.
    relapses: int = 0
    due: float | None = None
    waiting_for: str | None = None
    since: float = 0.0
    # When it last stopped being ready.
    left_ready: float | None = None
    error: Fault | None = None
    failure: Failure | None = None
    # Its replacement failed in this round, and its claims were handed back.
    setback: Failure | None = None

    @property
    def live(self) -> bool:
        return self.phase is not _GONE

    def is_sound_in(self, round: int) -> bool:
        """It stands for its resource, and has been seen to be in order in this round."""
        return self.verified == round and self.phase is Phase.READY and not self.retired

    @property
    def doubted(self) -> bool:
        return self.unanswered is not None

    @property
    def tombstone(self) -> bool:
        return self.unanswered is not None and self.phase is _GONE

    @property
    def notable(self) -> bool:
        """False only if a summary of its stack can do without reading it."""
        if self.phase is not Phase.READY:
            return self.phase is not Phase.GONE or self.tombstone
        return bool(
            self.type in _SUMMED_UP
            or (self.retired or self.cordoned or self.healing or self.waiting_for)
            or (self.error or self.failure or self.setback or self.broken)
            or (self.illness or self.drift or self.steady_since or self.drain_until)
        )

    @property
    def made(self) -> bool:
        """Its object exists, or may."""
        return self.sent_at is not None or self.id is not None

    @property
    def debris(self) -> bool:
        """Once retired, it is cleared away before its successor is made."""
        return self.evicted or self.dying or self.broken is not None or not self.was_ready

    @property
    def usable(self) -> bool:
        return self.live and not self.debris

    @property
    def proving(self) -> bool:
        """It is new or changed, so a failing health check means "not yet" rather than "ill"."""
        return not self.was_ready or self.rolling or bool(self.earlier)

    @property
    def stray(self) -> bool:
        return self.marker != self.uid

    def moved(self, phase: Phase, now: float, **changes: Any) -> Record:
        """The only way to another phase."""
        if phase is self.phase:
            return replace(self, **changes) if changes else self
        if (self.phase, phase) not in TRANSITIONS:
            raise AssertionError(f"{self.name} may not go from {self.phase} to {phase}")
        if self.phase is Phase.READY:
            changes["left_ready"] = now
        return replace(self, phase=phase, since=now, **changes)
