"""Which of a stack's calls a worker makes itself, and which it leaves to others."""

from __future__ import annotations

from trueup.engine.dispatcher import takes_room
from trueup.engine.leases import Leases
from trueup.engine.reach import places_of, runs_here
from trueup.engine.surroundings import Surroundings
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.records import Record, Verb

AWAITS_SCRIPT = "a script on another machine to time out, or a worker there to come back"
# Past its timeout a script is told to end, and then killed.
_DYING = 10.0


class Share:
    """A script can be seen, and ended, only from the station that started it.

    So while one may still run, no other station starts another for that record.
    """

    def __init__(self, around: Surroundings, stack: str, leases: Leases) -> None:
        self._around = around
        self._stack = stack
        self._leases = leases
        self._version = around.reach.version
        # Resources whose next call it has left to others. They keep a run open.
        self.left: dict[str, None] = {}

    @property
    def is_shared(self) -> bool:
        return self._around.reach.is_shared(self._stack)

    @property
    def has_news(self) -> bool:
        return bool(self.left) and self._version != self._around.reach.version

    def take_news(self) -> list[str]:
        """The resources to think about again."""
        before, self._version = self._version, self._around.reach.version
        return [] if before == self._version else list(self.left)

    def reaches(self, record: Record, verb: Verb) -> bool:
        places = places_of(record, self._around.catalog.driver(record.type), verb)
        return self._around.reach.allows(self._stack, places)

    def takes(self, view: View, record: Record, verb: Verb, now: float) -> bool:
        """Whether to make a call that is due."""
        if self.reaches(record, verb):
            if self._is_own(record) or now >= record.lingers:
                return True
            view.agenda.set_alarm(record.lingers, record.name)
        self.left[record.name] = None
        return False

    def can_wait(self, record: Record, verb: Verb) -> bool:
        """It begins a piece of work, which a worker with more room could do instead."""
        driver = self._around.catalog.driver(record.type)
        fresh = record.budget.deadline is None
        return fresh and takes_room(record, driver, verb) and self.is_shared

    def steps_in(self, view: View, record: Record, lapsed: float | None, now: float) -> bool:
        """Whether to take over a call in flight, or cut it short."""
        intent, driver = record.intent, self._around.catalog.driver(record.type)
        assert intent is not None
        if intent.verb.reads or not (driver.detached or intent.verb is Verb.HOOK):
            return True
        if not self.reaches(record, intent.verb):
            self.left[record.name] = None
            return False
        if self.can_attach(record):
            return True
        if lapsed is None:
            return False
        # It may have been queued, but it started while its owner held the lease.
        until = _over_by(record, max(self._leases.expiry(record.owner), intent.at))
        if now < until:
            view.agenda.set_alarm(until, record.name)
            if record.waiting_for != AWAITS_SCRIPT:
                view.put(replace(record, waiting_for=AWAITS_SCRIPT))
        return now >= until

    def can_attach(self, record: Record) -> bool:
        return self._is_own(record) or not self._is_local_script(record)

    def signed(self, record: Record) -> Record:
        """For a call that this worker is about to make."""
        if record.waiting_for == AWAITS_SCRIPT:
            record = replace(record, waiting_for=None)
        if record.station != self._around.station and self._is_local_script(record):
            record = replace(record, station=self._around.station)
        return record

    def abandoned(self, record: Record, now: float) -> Record:
        """For a call whose answer is given up on. Its script runs until the next call ends it."""
        if self._is_own(record) and self._is_local_script(record):
            return replace(record, lingers=_over_by(record, now))
        return record

    def _is_own(self, record: Record) -> bool:
        return self._around.store.is_local or record.station == self._around.station

    def _is_local_script(self, record: Record) -> bool:
        driver = self._around.catalog.driver(record.type)
        return record.intent is not None and runs_here(record, driver, record.intent.verb)


def _over_by(record: Record, started: float) -> float:
    timeout = max(record.timeout, record.errand.timeout if record.errand else 0.0)
    return max(started + timeout, record.drain_until or 0.0) + _DYING
