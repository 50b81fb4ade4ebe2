"""Keeps an eye on what is at rest: looks each period, and health checks at their own pace.

It decides nothing. What seems amiss is marked as unverified, and a worker takes it from there
with a look of its own. So watching a sound stack writes nothing, whatever its size.
"""

from __future__ import annotations

import heapq
import math
import zlib

from trueup.engine.budget import renew
from trueup.engine.calls import Call
from trueup.engine.census import unit_of
from trueup.engine.decide import strays_of
from trueup.engine.orders import Outcome, Ran, Seen
from trueup.engine.reach import places_of
from trueup.engine.surroundings import Surroundings
from trueup.engine.survey import is_in_order, is_whole
from trueup.model.copying import replace
from trueup.model.phases import Phase
from trueup.model.records import Record
from trueup.model.runs import Stack
from trueup.store.pruning import may_have_missed

_A_MOMENT = 1e-3
# With nothing due it reads a busy stack no more often, and so skips most of a record's changes.
_BETWEEN_READS = 0.5


class Watch:
    def __init__(self, around: Surroundings, stack: str, period: float) -> None:
        self._around = around
        self._name = stack
        self._period = period
        self._site = around.site(stack)
        self._dispatcher = around.dispatcher(patient=True)
        self._stack = Stack(name=stack)
        self._records: dict[str, Record] = {}
        self._seq = 0
        self._read_at = around.clock()
        self._next_look = 0.0
        self._put_off = False
        self._probes: list[tuple[float, str]] = []
        self._scheduled: set[str] = set()
        self._answers: list[tuple[Call, Outcome]] = []
        # Records as they were when found amiss, by uid.
        self._suspects: dict[str, Record] = {}
        # By circle: the probes that must come back before its suspects are reported.
        self._sweeps: dict[str | None, set[str]] = {}
        self.done = False

    def stop(self) -> None:
        self.done = True

    def close(self) -> None:
        self._dispatcher.wind_down()

    def nudge(self) -> None:
        """Cut `wait` short. Safe on any thread."""
        self._dispatcher.nudge()

    def tick(self) -> None:
        if self.done:
            return
        now = self._around.clock()
        busy = self._answers or self._dispatcher.open or not self._is_on()
        self._put_off = not busy and now < min(self._next_due(), self._read_at + _BETWEEN_READS)
        if self._put_off:
            return
        self._catch_up()
        answers, self._answers = self._answers, []
        for call, outcome in answers:
            self._take(call, outcome)
        if self._is_on():
            self._ask_what_is_due(self._around.clock())
        self._report()
        self._dispatcher.pump()

    def wait(self, longest: float) -> None:
        if self._is_on():
            read = self._read_at + _BETWEEN_READS if self._put_off else math.inf
            longest = min(longest, min(self._next_due(), read) - self._around.clock())
        self._answers += self._dispatcher.wait(longest)

    def _next_due(self) -> float:
        return min(self._next_look, self._probes[0][0] if self._probes else math.inf)

    def _is_on(self) -> bool:
        """An open run looks for itself."""
        return not (self._stack.left_alone or self._stack.open_run)

    def _catch_up(self) -> None:
        now = self._around.clock()
        with self._around.store.read() as transaction:
            if may_have_missed(transaction, self._read_at, now):
                self._records, self._seq = {}, 0
            self._read_at = now
            self._dispatcher.paces.hear(transaction, now)
            if (seq := transaction.seq(self._name)) == self._seq:
                return
            self._stack = transaction.stack(self._name) or self._stack
            changed = transaction.records(self._name, self._seq)
        self._seq = seq
        for record in changed:
            if record.live or record.tombstone:
                self._records[record.uid] = record
                self._schedule(record, now)
            else:
                self._records.pop(record.uid, None)

    def _schedule(self, record: Record, now: float) -> None:
        every = record.care.health.every if record.care.health else record.care.look_every
        if every is not None and record.uid not in self._scheduled:
            # Spread over the interval, so that a large group is not probed all at once.
            offset = zlib.crc32(record.uid.encode()) / 2**32 * every
            heapq.heappush(self._probes, (now + every - (now - offset) % every, record.uid))
            self._scheduled.add(record.uid)

    def _ask_what_is_due(self, now: float) -> None:
        if now >= self._next_look:
            self._next_look = now + self._period
            for record in self._records.values():
                abandoned = record.broken and record.was_ready and not record.retired
                if self._is_at_rest(record) or record.tombstone or abandoned:
                    self._ask(record, now, probing=False)
        while self._probes and self._probes[0][0] <= now:
            uid = heapq.heappop(self._probes)[1]
            self._scheduled.discard(uid)
            if (known := self._records.get(uid)) is not None:
                self._schedule(known, now + _A_MOMENT)
                if not self._probe(known, now) and self._is_at_rest(known):
                    self._ask(known, now, probing=False)

    def _is_at_rest(self, record: Record) -> bool:
        return record.is_sound_in(self._stack.round) and record.uid not in self._suspects

    def _probe(self, record: Record, now: float) -> bool:
        """Whether an answer is to come."""
        if record.care.health is None or not self._is_at_rest(record):
            return False
        return self._ask(record, now, probing=True)

    def _ask(self, record: Record, now: float, *, probing: bool) -> bool:
        driver = self._around.catalog.driver(record.type)
        if driver.blind and not probing:
            return False
        call = Call(
            self._site, driver, record, now, planning=True, probing=probing, unattended=True
        )
        if not self._around.reach.watches(self._name, places_of(record, driver, call.verb)):
            return False
        if call.key not in self._dispatcher.open and record.intent is None:
            self._dispatcher.submit(call)
        return True

    def _take(self, call: Call, outcome: Outcome) -> None:
        record = call.record
        circle = _circle(record)
        if call.probing:
            self._sweeps.get(circle, set()).discard(record.uid)
        if not _is_news(record, outcome):
            return
        self._suspects[record.uid] = record
        health = record.care.health
        # With a long grace, its neighbours' checks come round before anything is done about it.
        hasty = health is not None and health.grace < 2 * health.every + health.timeout
        if call.probing and hasty and circle not in self._sweeps:
            now = self._around.clock()
            peers = (r for r in self._records.values() if _circle(r) == circle)
            self._sweeps[circle] = {each.uid for each in peers if self._probe(each, now)}

    def _report(self) -> None:
        """Checks that fail together are reported together, or the brake would not see it."""
        self._sweeps = {circle: uids for circle, uids in self._sweeps.items() if uids}
        ripe = [
            self._suspects.pop(uid)
            for uid, record in list(self._suspects.items())
            if _circle(record) not in self._sweeps
        ]
        if not ripe or not self._is_on():
            return
        with self._around.store.write() as transaction:
            transaction.lock(self._name)
            moved = {record.uid for record in transaction.records(self._name, self._seq)}
            now = self._around.clock()
            unchanged = [r for r in ripe if r.uid not in moved and self._records.get(r.uid) is r]
            transaction.save_records(self._name, [_doubted(record, now) for record in unchanged])
        self._catch_up()


def _circle(record: Record) -> str | None:
    unit = unit_of(record)
    return unit.circle if unit else None


def _is_news(record: Record, outcome: Outcome) -> bool:
    if isinstance(outcome, Ran):
        return outcome.cause is not None
    if not isinstance(outcome, Seen):
        return record.phase is Phase.READY
    if record.tombstone:
        return bool(strays_of(record, outcome))
    if record.broken:
        return is_whole(outcome) and not record.healing
    if not is_in_order(record, outcome):
        return True
    return (
        outcome.own is not None
        and {**record.attributes, **outcome.own.attributes} != record.attributes
    )


def _doubted(record: Record, now: float) -> Record:
    if record.live and record.broken:
        record = renew(replace(record, broken=None, vanished=False), record.round, now)
    return replace(record, verified=0)
