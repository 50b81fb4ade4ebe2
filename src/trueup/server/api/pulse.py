"""Wakes the requests that wait for a change, so that none of them holds a thread meanwhile."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from trueup.model.errors import StoreError
from trueup.store import Store

T = TypeVar("T")
# For what rings no bell, such as an expiry.
_POLL = 1.0
# However busy the store is, one request looks no more often than this.
_GATHER = 0.05


class Pulse:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[asyncio.Event, Collection[str]] = {}
        self._thread: threading.Thread | None = None
        self.closed = False

    def close(self) -> None:
        """Any thread may. Every wait then ends within a second."""
        self.closed = True

    async def until(
        self,
        look: Callable[[], T],
        enough: Callable[[T], object],
        names: Collection[str],
        seconds: float,
    ) -> T:
        """Look again whenever one of `names` is rung for, until it is enough or time is up."""
        if self._thread is None and seconds:
            loop = asyncio.get_running_loop()
            self._thread = threading.Thread(target=self._listen, args=[loop], daemon=True)
            self._thread.start()
        rung, deadline = asyncio.Event(), time.monotonic() + seconds
        self._waiting[rung] = names
        try:
            while True:
                rung.clear()
                found = await run_in_threadpool(look)
                left = -math.inf if self.closed else deadline - time.monotonic()
                if enough(found) or left <= 0:
                    return found
                await asyncio.sleep(min(left, _GATHER))
                with suppress(TimeoutError):
                    await asyncio.wait_for(rung.wait(), min(left, _POLL) - _GATHER)
        finally:
            del self._waiting[rung]

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        # Without a bell, waiters poll. A loop that has been closed raises RuntimeError.
        with suppress(OSError, RuntimeError, StoreError), closing(self._store.bell()) as bell:
            while not self.closed:
                if (names := bell.wait(60)) and self._waiting:
                    loop.call_soon_threadsafe(self._wake, names)

    def _wake(self, rung: set[str]) -> None:
        for event, names in self._waiting.items():
            if not rung.isdisjoint(names):
                event.set()
