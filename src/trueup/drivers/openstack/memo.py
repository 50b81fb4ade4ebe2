"""Remembers answers that seldom change, so that twenty servers ask for their image once."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

T = TypeVar("T")

# A daemon must come to see that a name now means a newer image.
_LIFETIME = 300.0


@dataclass(slots=True)
class _Entry:
    expires: float
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None


class Memo:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._topics: dict[Hashable, dict[Hashable, _Entry]] = {}

    def get(self, topic: Hashable, key: Hashable, ask: Callable[[], T]) -> T:
        """Threads that want the same answer wait for one of them. An empty one is not kept."""
        entry = self._entry(topic, key)
        with entry.lock:
            if not entry.value:
                entry.value = ask()
            return cast(T, entry.value)

    def table(self, topic: Hashable, key: Hashable) -> dict[str, Any]:
        """For the caller to fill. It is forgotten as an answer is."""
        entry = self._entry(topic, key)
        with entry.lock:
            if entry.value is None:
                entry.value = {}
            return cast(dict[str, Any], entry.value)

    def forget(self, *topics: Hashable) -> None:
        with self._lock:
            for topic in topics:
                self._topics.pop(topic, None)

    def _entry(self, topic: Hashable, key: Hashable) -> _Entry:
        with self._lock:
            entries, now = self._topics.setdefault(topic, {}), time.monotonic()
            if key not in entries or entries[key].expires < now:
                entries[key] = _Entry(now + _LIFETIME)
            return entries[key]
