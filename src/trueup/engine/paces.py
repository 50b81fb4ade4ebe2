"""How fast each provider may be called. Workers tell each other, and split what it allows."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass

from trueup.store import Transaction, paces

_LOCKED_GAP = 2.0
_HEAR_EVERY = 0.25
_TELL_EVERY = 2.0
# A worker that has not called a provider for this long leaves its share to the others.
_TOLD_FOR = 12.0


@dataclass(slots=True)
class Pace:
    """Unlimited until the provider throttles; then calls are spaced, ever closer as they pass."""

    gap: float = 0.0
    next_start: float = 0.0
    slowed: float = 0.0
    # It has refused the credentials, and a daemon waits for better ones; and when it last began to.
    locked: bool = False
    refused: float = 0.0
    # How many workers call it, this one included.
    callers: int = 1
    used: float = -math.inf
    # What the others were last told, and when.
    told: tuple[float, bool] = (0.0, False)
    told_at: float = -math.inf

    @property
    def spacing(self) -> float:
        return max(self.gap, _LOCKED_GAP * self.locked) * self.callers

    def take_turn(self, now: float) -> None:
        self.used, self.next_start = now, now + self.spacing

    def note_locked(self, locked: bool, now: float) -> None:
        if locked != self.locked:
            self.locked = locked
            self.refused = now if locked else self.refused
            self.next_start = now + self.spacing

    def note(self, started: float, throttled: bool, now: float) -> None:
        # One burst is one lesson: calls that left before the last slow-down say nothing new.
        if self.slowed and started <= self.slowed:
            return
        if throttled:
            self.gap, self.slowed = min(max(self.gap * 2, 0.05), 10.0), now
            self.next_start = now + self.spacing
        else:
            self.gap = self.gap * 0.9**self.callers if self.gap > 0.005 else 0.0


class Paces:
    """Of one dispatcher. Only one that is `patient` waits for better credentials."""

    def __init__(self, *, patient: bool) -> None:
        self._patient = patient
        self._paces: defaultdict[str, Pace] = defaultdict(Pace)
        self._heard_at = -math.inf

    def of(self, place: str) -> Pace:
        return self._paces[place]

    def hear(self, transaction: Transaction, now: float, worker: str | None = None) -> None:
        if now < self._heard_at + _HEAR_EVERY:
            return
        self._heard_at = now
        for place, pace in list(self._paces.items()):
            if pace.callers > 1 and pace.used == -math.inf:
                # It was all hearsay, which lasts no longer than it is told.
                del self._paces[place]
            pace.callers = 1
        for notice in paces.current(transaction, now):
            if notice.worker != worker:
                self._heed(self._paces[notice.place], notice)

    def tell(self, transaction: Transaction, now: float, worker: str) -> None:
        notices = []
        for place, pace in self._paces.items():
            holds = bool(pace.spacing) and now < max(pace.used, pace.next_start) + _TELL_EVERY
            news = (pace.slowed, pace.locked) != pace.told
            if pace.used > -math.inf and (news or (holds and now > pace.told_at + _TELL_EVERY)):
                pace.told, pace.told_at = (pace.slowed, pace.locked), now
                refused = pace.refused if pace.locked else 0.0
                until = now + _TOLD_FOR if pace.spacing else now
                notices.append(paces.Notice(worker, place, pace.gap, pace.slowed, refused, until))
        paces.post(transaction, notices)

    def _heed(self, pace: Pace, notice: paces.Notice) -> None:
        pace.callers += 1
        if notice.slowed > pace.slowed:
            pace.gap, pace.slowed = notice.gap, notice.slowed
            pace.next_start = max(pace.next_start, notice.slowed + notice.gap)
        # Its own credentials may be good, so one call that passes ends this for good.
        if self._patient and notice.refused > pace.refused:
            pace.locked, pace.refused = True, notice.refused
            pace.next_start = max(pace.next_start, notice.refused + _LOCKED_GAP)
