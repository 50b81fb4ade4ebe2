"""One pool's machines, indexed so that sizing it does not depend on how many there are."""

from __future__ import annotations

import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from trueup.model.copying import replace
from trueup.model.pools import Machine, MachineState, Pool, PoolSpec
from trueup.model.records import Record
from trueup.model.specs import parse_spec

_FIRST_BACKOFF, _LONGEST_BACKOFF = 1.0, 300.0
# While starts and deletes both fail: how long after its last start a full pool makes room for one.
_LAST_CHANCES = (900.0, 3600.0, 4 * 3600.0, 16 * 3600.0)


@dataclass(frozen=True, slots=True)
class Source:
    """A pool's record in the stack that declares it."""

    record: Record
    spec: PoolSpec
    digest: str

    @classmethod
    def of(cls, record: Record) -> Source:
        spec = parse_spec(PoolSpec, record.spec)
        assert isinstance(spec, PoolSpec)
        member = json.dumps(spec.member, sort_keys=True).encode()
        return cls(record, spec, hashlib.sha256(member).hexdigest()[:16])

    @property
    def is_open(self) -> bool:
        return self.record.was_ready and not self.record.retired


class Stock:
    def __init__(self, stored: Pool) -> None:
        self.stored = stored
        # Its memory of starts. The rest of it is worked out anew by `standing`.
        self.pool = stored
        self.source: Source | None = None
        # Those that were never lent and are not known to be ill.
        self.unused: dict[int, Machine] = {}
        # The one machine that may be deleted to see whether deleting works.
        self.on_trial: int | None = None
        self._made_from: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._stalled = 0
        self._slots: set[int] = set()
        self._lowest = 0

    def count(self, machine: Machine, sign: int) -> None:
        """Add a machine, or with -1 take it away."""
        state = machine.state
        self._counts[state.value] += sign
        self._stalled += sign * (state is MachineState.STARTING and machine.trouble is not None)
        if state in (MachineState.FREE, MachineState.CHECKING) and machine.first_lent is None:
            self._made_from[machine.made_from] += sign
            if sign > 0:
                self.unused[machine.id] = machine
            else:
                del self.unused[machine.id]
        if sign > 0:
            self._slots.add(machine.slot)
        else:
            self._slots.discard(machine.slot)

    def vacate(self, slot: int) -> None:
        self._lowest = min(self._lowest, slot)

    def free_slot(self, is_clear: Callable[[int], bool]) -> int:
        while self._lowest in self._slots:
            self._lowest += 1
        return next(
            n for n in itertools.count(self._lowest) if n not in self._slots and is_clear(n)
        )

    def is_outdated(self, machine: Machine) -> bool:
        source = self.source
        return source is not None and source.spec.elastic and machine.made_from != source.digest

    def shortfall(self) -> int:
        """How many it lacks of `max_prealloc`. Outdated ones serve until they are replaced."""
        if (source := self.source) is None:
            return 0
        ready = self._made_from[source.digest] if source.spec.elastic else len(self.unused)
        return source.spec.prealloc - ready - self._counts[MachineState.STARTING]

    def standing(self) -> Pool:
        pool = replace(
            self.pool,
            counts=dict(+self._counts),
            stalled=self._stalled,
            closing=self.source is None,
        )
        if self.source is None:
            return pool
        spec = self.source.spec
        return replace(
            pool,
            offer=spec.offer,
            on_demand=tuple(tag.name for tag in spec.tags_on_demand),
            elastic=spec.elastic,
            max=spec.max,
            max_starting=spec.max_starting,
            prealloc=spec.prealloc,
            description=spec.description,
        )

    def is_failing(self, now: float) -> bool:
        """A failure that nothing has called for another try at says little about the present."""
        pool = self.pool
        return bool(pool.failures) and now - (pool.failed_at or 0.0) < 2 * _LONGEST_BACKOFF

    def write_off(self, spec: PoolSpec, now: float) -> bool:
        """Whether a machine whose `delete_tries` are spent may stop counting against `max`.

        While starts fail too, the fault is likely the credentials', and each new start would only
        take another slot. But a delete may also fail because there is nothing to delete, and only a
        listing or a start that succeeds can tell. So a pool with no listing gets a few more tries.
        """
        pool = self.standing()
        if not pool.failures:
            return True
        if spec.unknown or pool.starting or pool.total < pool.max:
            return False
        pauses = _LAST_CHANCES[pool.write_offs :]
        if not pauses or now < (pool.last_start or 0.0) + pauses[0]:
            return False
        self.pool = replace(self.pool, write_offs=pool.write_offs + 1)
        return True

    def note_start(self, delay: float, now: float) -> None:
        pause = max(delay, self._backoff())
        self.pool = replace(self.pool, last_start=now, next_start=now + pause)

    def note_success(self, machine: Machine, delay: float) -> None:
        began = max(machine.born, self.pool.last_good_start or 0.0)
        next_start = (self.pool.last_start or 0.0) + delay
        self.pool = replace(
            self.pool,
            failures=0,
            failing_since=None,
            write_offs=0,
            next_start=next_start,
            last_good_start=began,
        )

    def note_failure(self, machine: Machine, cause: str, now: float) -> None:
        pool = self.pool
        # One burst is one lesson: those that began before the last failure say nothing new.
        news = not pool.failures or machine.born >= (pool.failed_at or 0.0)
        pool = replace(pool, failing_since=pool.failing_since if pool.failures else now)
        self.pool = pool = replace(pool, failures=pool.failures + news, error=cause, failed_at=now)
        self.pool = replace(pool, next_start=max(pool.next_start, now + self._backoff()))

    def forgive(self) -> None:
        """Its settings have changed, or an operator wants it to try now."""
        delay = self.source.spec.start_delay if self.source else 0.0
        self.pool = replace(self.pool, next_start=(self.pool.last_start or 0.0) + delay)

    def _backoff(self) -> float:
        failures = self.pool.failures
        return (
            min(_FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), _LONGEST_BACKOFF)
            if failures
            else 0.0
        )
