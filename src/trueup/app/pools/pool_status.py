"""How a stack's pools and their machines are, from the ledger."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trueup.engine.surroundings import Surroundings
from trueup.model.masking import mask
from trueup.model.pools import POOL_TYPE, Machine, MachineState, Pool, PoolSpec, annex_of
from trueup.model.records import Record
from trueup.model.specs import parse_spec
from trueup.store.ledger import Ledger


@dataclass(frozen=True, slots=True)
class MachineStatus:
    id: int
    name: str
    # starting, free, checking, ailing, taken, returned, releasing, leaving or leaked.
    state: str
    since: float
    ticket: int | None = None
    sandbox: str | None = None
    # An operator has asked for it to be deleted, and no daemon has begun yet.
    condemned: bool = False

    @classmethod
    def of(cls, machine: Machine) -> MachineStatus:
        staying = machine.state not in (MachineState.LEAVING, MachineState.LEAKED)
        return cls(
            machine.id,
            machine.name,
            machine.state.value,
            machine.since,
            machine.ticket,
            machine.sandbox,
            machine.condemned and staying,
        )


@dataclass(frozen=True, slots=True)
class PoolStatus:
    name: str
    # By name, each with its priority.
    tags: Mapping[str, int] = field(default_factory=dict)
    max: int = 0
    # It is no longer wanted, and starts nothing.
    closing: bool = False
    # Those that count against `max`, and how many are in each state.
    total: int = 0
    machines: Mapping[str, int] = field(default_factory=dict)
    # The waiting tickets that its machines would suit.
    waiting: int = 0
    # Failed starts since the last good one; what fails or holds up starts; when one is next tried.
    failures: int = 0
    error: str | None = None
    failed_at: float | None = None
    next_attempt: float | None = None
    # When the first of those failures was.
    failing_since: float | None = None
    # The names of machines that could not be deleted and no longer count, and of those that do.
    leaks: tuple[str, ...] = ()
    stuck: tuple[str, ...] = ()

    @property
    def in_trouble(self) -> bool:
        return bool(self.error or self.leaks or self.stuck)


def pool_statuses(
    ledger: Ledger, stack: str, records: Sequence[Record], machines: Sequence[Machine]
) -> tuple[PoolStatus, ...]:
    """`records` are the stack's own. The ledger knows of a pool only once a daemon has seen it."""
    declared = (r for r in records if r.live and r.type == POOL_TYPE)
    sources = {r.name: r for r in sorted(declared, key=lambda r: not r.retired)}
    if not (names := sorted({*sources, *(each.pool for each in machines)})):
        return ()
    stored = {pool.name: pool for pool in ledger.pools() if pool.stack == annex_of(stack)}
    wishes = ledger.wishes()
    return tuple(
        _status(
            stored.get(name) or Pool(stack=stack, name=name),
            sources.get(name),
            [each for each in machines if each.pool == name],
            wishes,
        )
        for name in names
    )


def offered_tags(around: Surroundings) -> set[str]:
    with around.store.read() as transaction:
        return {tag for p in Ledger(transaction).pools() if not p.closing for tag in p.offer}


def _status(
    pool: Pool,
    source: Record | None,
    machines: Sequence[Machine],
    wishes: Sequence[tuple[tuple[str, ...], int]],
) -> PoolStatus:
    offer, most, secrets = pool.offer, pool.max, source.secrets if source else ()
    if source is not None:
        spec = parse_spec(PoolSpec, source.spec)
        assert isinstance(spec, PoolSpec)
        offer, most = spec.offer, spec.max
    closing = source is None or source.retired
    failures = 0 if closing else pool.failures
    counts = Counter(each.state for each in machines)
    leaked = MachineState.LEAKED
    total = len(machines) - counts[leaked]
    has_room = total < most
    return PoolStatus(
        name=pool.name,
        tags=mask(offer, secrets),
        max=most,
        closing=closing,
        total=total,
        machines={state.value: counts[state] for state in MachineState if counts[state]},
        waiting=0 if closing else sum(n for tags, n in wishes if offer.keys() >= set(tags)),
        failures=failures,
        error=mask(pool.error, secrets) if failures or pool.stalled else None,
        failed_at=pool.failed_at if failures else None,
        next_attempt=pool.next_start if failures and has_room and not pool.starting else None,
        failing_since=pool.failing_since if failures else None,
        leaks=tuple(each.name for each in machines if each.state is leaked),
        stuck=tuple(m.name for m in machines if m.stuck_in is not None and m.state is not leaked),
    )
