"""Which resources are to be looked at next, so that a change wakes only what it can affect."""

from __future__ import annotations

import heapq
from collections import OrderedDict, defaultdict
from collections.abc import Iterable


class Agenda:
    def __init__(self) -> None:
        self._soon: OrderedDict[str, None] = OrderedDict()
        self._last: OrderedDict[str, None] = OrderedDict()
        # By circle, those that wait for their turn. Only the first of a queue is ever woken.
        self._queues: defaultdict[str, dict[object, OrderedDict[str, None]]] = defaultdict(dict)
        self._places: dict[str, tuple[str, object]] = {}
        self._stirred: dict[str, None] = {}
        self._alarms: list[tuple[float, str]] = []

    def wake(self, name: str, *, last: bool = False) -> None:
        """With `last`, it comes when all else has had its say."""
        (self._last if last else self._soon)[name] = None

    def lull(self, name: str) -> None:
        self._soon.pop(name, None)

    def stir(self, circle: str, names: Iterable[str] = ()) -> None:
        """Something has changed in a circle. Those of `names` that wait are woken out of turn."""
        self._stirred[circle] = None
        for name in names:
            if name in self._places:
                self.wake(name)

    def place(self, name: str, place: tuple[str, object] | None) -> None:
        """Say in which circle's queue a resource waits, if any."""
        old = self._places.get(name)
        if old == place:
            return
        if old is not None:
            circle, queue = self._places.pop(name)
            del self._queues[circle][queue][name]
            if not self._queues[circle][queue]:
                del self._queues[circle][queue]
            self.stir(circle)
        if place is not None:
            self._places[name] = circle, queue = place
            self._queues[circle].setdefault(queue, OrderedDict())[name] = None

    def clear_queues(self) -> None:
        self._queues.clear()
        self._places.clear()

    def set_alarm(self, at: float, name: str) -> None:
        if (at, name) not in self._alarms:
            heapq.heappush(self._alarms, (at, name))

    def next_alarm(self) -> float | None:
        return self._alarms[0][0] if self._alarms else None

    def ring(self, now: float) -> None:
        while self._alarms and self._alarms[0][0] <= now:
            self.wake(heapq.heappop(self._alarms)[1])

    def pop(self) -> str | None:
        while self._stirred and not self._soon:
            for queue in self._queues[self._stirred.popitem()[0]].values():
                self.wake(next(iter(queue)))
        names = self._soon or self._last
        return names.popitem(last=False)[0] if names else None
