"""The database's clock, which is the one that all machines have in common."""

from __future__ import annotations

import functools
import threading
import time
from collections.abc import Callable

# It must go on while the machine sleeps, or a lease would seem to be held after it had run out.
_elapsed: Callable[[], float] = (
    functools.partial(time.clock_gettime, time.CLOCK_BOOTTIME)
    if hasattr(time, "CLOCK_BOOTTIME")
    else time.time
)


class Clock:
    """Runs on by itself between readings, so asking it costs no request."""

    def __init__(self) -> None:
        self._offset = time.time() - _elapsed()
        self._lock = threading.Lock()

    def __call__(self) -> float:
        return _elapsed() + self._offset

    def set_by(self, read: Callable[[], float]) -> None:
        """Move it no further than a reading proves necessary, so that a slow one does no harm."""
        before = _elapsed()
        told = read()
        after = _elapsed()
        with self._lock:
            self._offset = min(max(self._offset, told - after), told - before)
