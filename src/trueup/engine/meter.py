"""Counts the calls that this process makes, until somebody takes the counts."""

from __future__ import annotations

import bisect
import threading
from collections import Counter

from trueup.model.errors import ErrorClass
from trueup.model.records import Verb

# Upper bounds, in seconds. A request takes the first few, and a script may take the last.
BUCKETS = (0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0)
OK = "ok"

# Provider, verb, and what is counted: an outcome, the index of a bucket, or "seconds".
Series = tuple[str, str, str]


class Meter:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[Series] = Counter()
        self._seconds: dict[Series, float] = {}
        # Something was changed, or failed: more than the looks of an idle daemon.
        self.has_news = False

    def note(self, provider: str, verb: Verb, error: ErrorClass | None, seconds: float) -> None:
        seconds = max(seconds, 0.0)
        with self._lock:
            self._counts[provider, verb.value, error.value if error else OK] += 1
            self._counts[provider, verb.value, str(bisect.bisect_left(BUCKETS, seconds))] += 1
            total = (provider, verb.value, "seconds")
            self._seconds[total] = self._seconds.get(total, 0.0) + seconds
            self.has_news |= error is not None or not verb.reads

    def take(self) -> dict[Series, float]:
        """What has been counted since the last time."""
        with self._lock:
            taken = {**self._counts, **self._seconds}
            self._counts, self._seconds, self.has_news = Counter(), {}, False
        return taken
