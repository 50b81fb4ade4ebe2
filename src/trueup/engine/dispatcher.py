"""Queues calls, batches them, paces them per provider and gives up on those that hang."""

from __future__ import annotations

import functools
import itertools
import math
import queue
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from trueup.engine.calls import Call, perform
from trueup.engine.meter import Meter
from trueup.engine.orders import Failed, Outcome, Unsent
from trueup.engine.paces import Pace, Paces
from trueup.engine.reach import scope_place
from trueup.engine.threads import Crew, listener
from trueup.model.driver import Driver
from trueup.model.durations import format_duration
from trueup.model.errors import Bell, ErrorClass, StillRunning
from trueup.model.phases import Phase
from trueup.model.records import Record, Verb

# While objects of a type are still being made or deleted, looks at them gather for this long.
_GATHER = 1.0
# Detached work with no bell is polled: ever less often, and less often still if there is a lot.
_FIRST_POLL, _STEADY_POLL, _CROWDED_POLL = 0.005, 0.2, 0.8
_POLLS_A_SECOND = 250
# Work with a bell is asked after too, in case something has happened that does not ring it.
_SAFETY_POLL = 60.0
# However short a resource's timeout, one request gets this long.
_LEAST_CALL_TIME = 10.0

# Verb, type and scope.
LaneKey = tuple[Verb, str, tuple[tuple[str, str], ...]]


@dataclass(eq=False, slots=True)
class Job:
    """Calls that are made together."""

    lane: LaneKey
    calls: list[Call]
    # When it was first started, and last.
    began: float = 0.0
    started: float = 0.0
    gives_up: float = math.inf
    # For detached work: when to ask again. No thread is held meanwhile.
    again: float | None = None
    polls: int = 0
    # What the last call said of when to ask again, and whether its bell has rung since.
    bell: Bell | None = None
    within: float = math.inf
    rung: bool = False
    abandoned: bool = False


Finished = tuple[Job, list[Outcome] | None]


class Executor(Protocol):
    def start(self, job: Job, work: Callable[[], list[Outcome] | None]) -> None: ...

    def finished(self, timeout: float) -> list[Finished]:
        """What has finished since the last time, waiting up to `timeout` for the first."""

    def nudge(self) -> None:
        """Have `finished` return now. Safe on any thread."""

    def listen(self, job: Job, bell: Bell) -> bool:
        """When the bell rings, set `job.rung` and nudge. False if it cannot be heard."""

    def forget(self, job: Job) -> None:
        """Stop listening."""


class Threads:
    """The executor of a real process."""

    def __init__(self) -> None:
        self._finished: queue.SimpleQueue[Finished | None] = queue.SimpleQueue()
        self._crew = Crew()

    def start(self, job: Job, work: Callable[[], list[Outcome] | None]) -> None:
        self._crew.run(lambda: self._finished.put((job, work())))

    def finished(self, timeout: float) -> list[Finished]:
        done: list[Finished | None] = []
        try:
            done.append(self._finished.get(timeout=timeout))
            while True:
                done.append(self._finished.get_nowait())
        except queue.Empty:
            return [each for each in done if each is not None]

    def nudge(self) -> None:
        self._finished.put(None)

    def listen(self, job: Job, bell: Bell) -> bool:
        def ring() -> None:
            job.rung = True
            self.nudge()

        return listener.listen(job, bell, ring)

    def forget(self, job: Job) -> None:
        listener.forget(job)


def _work(job: Job) -> list[Outcome] | None:
    try:
        return perform(job.calls)
    except StillRunning as running:
        job.bell, job.within = running.bell, running.within
        return None


def takes_room(record: Record, driver: Driver[Any], verb: Verb) -> bool:
    """Whether it stands for a request of its own, where a batch would take any number more."""
    if verb is Verb.LOOK:
        # The look that begins an update leads to its steps.
        return driver.observe_batch == 1 or record.phase is Phase.UPDATING
    return verb is not Verb.DELETE or driver.delete_batch == 1


@dataclass(slots=True)
class _Lane:
    """Calls of one verb, type and scope."""

    waiting: deque[Call] = field(default_factory=deque)
    busy: int = 0
    last: float = -math.inf


class Dispatcher:
    """One that is `patient` pauses a provider that refuses the credentials.

    A job that has run for `overtake` seconds stops counting against `parallel` and `room`, so that
    hung ones delay no others.
    """

    def __init__(
        self,
        executor: Executor,
        clock: Callable[[], float],
        parallel: int,
        *,
        patient: bool,
        overtake: float | None = None,
        meter: Meter | None = None,
    ) -> None:
        self._overtake = math.inf if overtake is None else overtake
        self._patient = patient
        self._meter = meter or Meter()
        self._executor = executor
        self._clock = clock
        self._parallel = parallel
        self._lanes: dict[LaneKey, _Lane] = {}
        self._jobs: dict[Job, None] = {}
        # The jobs that count against `parallel`, oldest first, and until when they do.
        self._counted: dict[Job, float] = {}
        # The open changes whose jobs no longer do.
        self._overtaken: set[Call] = set()
        self.paces = Paces(patient=patient)
        self._changing: Counter[str] = Counter()
        # The open looks and probes that take room, where work is shared.
        self.reading: set[Call] = set()
        self._outcomes: list[tuple[Call, Outcome]] = []
        self._wake = math.inf
        # The calls that are queued or in flight, by their keys.
        self.open: dict[str, Call] = {}

    @property
    def room(self) -> int:
        """How many more changes could start now."""
        return self._parallel - self._changing.total() + len(self._overtaken)

    def submit(self, call: Call) -> None:
        self.withdraw(call.key)
        record = call.record
        lane = (call.verb, record.type, tuple(sorted(record.scope.items())))
        self._lanes.setdefault(lane, _Lane()).waiting.append(call)
        self.open[call.key] = call
        self._changing[record.type] += not call.verb.reads
        if call.verb.reads and takes_room(record, call.driver, call.verb):
            self.reading.add(call)

    def withdraw(self, key: str) -> None:
        """It will not be started or asked after again. An answer on its way is still delivered."""
        if (call := self.open.pop(key, None)) is not None:
            self._changing[call.record.type] -= not call.verb.reads
            self._overtaken.discard(call)
            self.reading.discard(call)

    def wind_down(self) -> None:
        """Keep only the changes whose answers are on their way. Detached work goes on by itself."""
        flying = {call for job in self._jobs for call in job.calls}
        for key, call in list(self.open.items()):
            if call.detached or call.verb.reads:
                self.withdraw(key)
            elif call not in flying:
                self._deliver(call, Unsent())

    def give_back(self, unwanted: Callable[[Call], bool]) -> None:
        """Answer as unsent those that have yet to leave, so that others can make them."""
        flying = {call for job in self._jobs for call in job.calls}
        for call in list(self.open.values()):
            if call not in flying and not call.detached and unwanted(call):
                self._deliver(call, Unsent())

    def pump(self) -> None:
        """Start whatever may start."""
        now = self._clock()
        self._wake = math.inf
        for job in list(self._jobs):
            self._tend(job, now)
        if self._overtake < math.inf:
            self._overtake_slow(now)
        # Looks go first: they are what lets finished work free its dependents.
        waiting = [key for key, lane in self._lanes.items() if lane.waiting]
        for key in sorted(waiting, key=lambda key: key[0] is not Verb.LOOK):
            self._pump_lane(key, now)
        self._wake = min(self._wake, next(iter(self._counted.values()), math.inf))

    def wait(self, timeout: float) -> list[tuple[Call, Outcome]]:
        """Outcomes so far, after waiting up to `timeout` for anything to happen."""
        timeout = 0 if self._outcomes else max(min(timeout, self._wake - self._clock()), 0)
        for job, outcomes in self._executor.finished(timeout):
            self._finish(job, outcomes, self._clock())
        delivered, self._outcomes = self._outcomes, []
        return delivered

    def nudge(self) -> None:
        self._executor.nudge()

    def _pace(self, call: Call) -> Pace:
        return self.paces.of("" if call.hooked else scope_place(call.record, call.driver).name)

    def _is_open(self, call: Call) -> bool:
        return self.open.get(call.key) is call

    def _tend(self, job: Job, now: float) -> None:
        if job.again is not None and not any(map(self._is_open, job.calls)):
            self._drop_bell(job)
            self._close(job, now)
        elif job.again is not None and (job.rung or job.again <= now):
            self._drop_bell(job)
            self._start(job, now)
        elif job.again is None and job.gives_up <= now:
            job.abandoned = True
            self._close(job, now)
            self._count(job, ErrorClass.TRANSIENT, now)
            cause = f"no answer in {format_duration(now - job.started)}"
            for call in job.calls:
                self._deliver(call, Failed(ErrorClass.TRANSIENT, cause, in_doubt=True))
        else:
            self._wake = min(self._wake, job.again or job.gives_up)

    def _overtake_slow(self, now: float) -> None:
        for job in list(itertools.takewhile(lambda job: self._counted[job] <= now, self._counted)):
            self._uncount(job, now)
            self._overtaken.update(c for c in job.calls if self._is_open(c) and not c.verb.reads)
            self.reading.difference_update(job.calls)
            # The caller may be holding changes back for want of room.
            self._wake = now

    def _pump_lane(self, key: LaneKey, now: float) -> None:
        lane = self._lanes[key]
        while lane.waiting and len(self._counted) < self._parallel:
            first = lane.waiting[0]
            if not self._is_open(first):
                lane.waiting.popleft()
                continue
            driver = first.driver
            sizes = {Verb.LOOK: driver.observe_batch, Verb.DELETE: driver.delete_batch}
            size = sizes.get(first.verb, 1)
            pace = self._pace(first)
            start = pace.next_start
            if len(lane.waiting) < size:
                if lane.busy:
                    return
                if first.verb is Verb.LOOK and self._changing[first.record.type]:
                    start = max(start, lane.last + _GATHER)
            if start > now:
                self._wake = min(self._wake, start)
                return
            pace.take_turn(now)
            taken = (lane.waiting.popleft() for _ in range(min(size, len(lane.waiting))))
            job = Job(key, list(filter(self._is_open, taken)), began=now)
            self._jobs[job] = None
            self._counted[job] = now + self._overtake
            lane.busy += 1
            self._start(job, now)

    def _start(self, job: Job, now: float) -> None:
        # A survey runs a script's checks to their end inside the call, each to its own timeout.
        blocking = job.calls[0].detached and job.calls[0].planning
        allowed = max(_LEAST_CALL_TIME, *(call.record.timeout for call in job.calls))
        job.started, job.again, job.gives_up = now, None, math.inf if blocking else now + allowed
        self._wake = min(self._wake, job.gives_up)
        self._executor.start(job, functools.partial(_work, job))

    def _finish(self, job: Job, outcomes: list[Outcome] | None, now: float) -> None:
        if outcomes is None:
            if not job.abandoned:
                job.again = now + self._pause(job)
            return
        kinds = [outcome.kind for outcome in outcomes if isinstance(outcome, Failed)]
        if not job.abandoned:
            self._close(job, now)
            self._count(job, next(iter(kinds), None), now)
        pace = self._pace(job.calls[0])
        pace.note(job.started, ErrorClass.THROTTLED in kinds, now)
        # For a script it only means that this is the wrong machine, which others may not mind.
        if self._patient and not job.calls[0].detached:
            pace.note_locked(ErrorClass.CREDENTIALS in kinds, now)
        for call, outcome in zip(job.calls, outcomes, strict=True):
            self._deliver(call, outcome)

    def _count(self, job: Job, error: ErrorClass | None, now: float) -> None:
        call = job.calls[0]
        provider = "hooks" if call.hooked else call.driver.provider
        self._meter.note(provider, call.verb, error, now - job.began)

    def _pause(self, job: Job) -> float:
        """How long detached work is left alone, unless its bell rings."""
        if job.bell is not None and self._executor.listen(job, job.bell):
            job.polls = 0
            return min(max(job.within, _FIRST_POLL), _SAFETY_POLL)
        longest = min(max(len(self._jobs) / _POLLS_A_SECOND, _STEADY_POLL), _CROWDED_POLL)
        pause = min(_FIRST_POLL * 1.5 ** min(job.polls, 20), longest)
        job.polls += 1
        return pause

    def _drop_bell(self, job: Job) -> None:
        if job.bell is not None:
            self._executor.forget(job)
        job.bell, job.rung = None, False

    def _close(self, job: Job, now: float) -> None:
        del self._jobs[job]
        self._uncount(job, now)

    def _uncount(self, job: Job, now: float) -> None:
        if self._counted.pop(job, None) is not None:
            lane = self._lanes[job.lane]
            lane.busy, lane.last = lane.busy - 1, now

    def _deliver(self, call: Call, outcome: Outcome) -> None:
        if self._is_open(call):
            self.withdraw(call.key)
        self._outcomes.append((call, outcome))
