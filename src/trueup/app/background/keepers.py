"""The daemon's threads. Each keeps one job going, whatever befalls it or the others."""

from __future__ import annotations

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from trueup.app.background.journal import Journal
from trueup.app.outages import Outages
from trueup.model.durations import format_duration
from trueup.model.errors import StoreError

FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 60.0
# On the way out, answers to requests in flight are waited for this long. One that is missed is
# safe, but makes the next worker look for its object.
DRAIN = 3.0
# A loop is nudged for every change, so this bounds only the harm of a nudge that went astray.
_LONGEST_WAIT = 60.0


class Loop(Protocol):
    """Only `nudge` is called from another thread. `tick` is called again after Unreachable."""

    @property
    def done(self) -> bool: ...

    def tick(self) -> None: ...

    def wait(self, longest: float) -> None: ...

    def nudge(self) -> None: ...

    def stop(self) -> None: ...

    def close(self) -> None: ...


class Keeper(ABC):
    def __init__(self, journal: Journal, what: str, stack: str | None = None) -> None:
        self._journal = journal
        self._what = what
        self._stack = stack
        self._stopping = threading.Event()
        self._outages = Outages(math.inf, journal.outage, self._stopping.wait)
        # It has raised, and not got going again.
        self.failing = False
        # One that hangs must not keep the process from exiting.
        self.thread = threading.Thread(target=self._keep, name=f"trueup {what}", daemon=True)

    def stop(self) -> None:
        self._stopping.set()

    @abstractmethod
    def _work(self) -> None:
        """Returns when it is stopped."""

    def _keep(self) -> None:
        backoff = FIRST_BACKOFF
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._work()
            except Exception as error:
                self.failing = True
                if time.monotonic() - began > LONGEST_BACKOFF:
                    backoff = FIRST_BACKOFF
                then = f"trying again in {format_duration(backoff)}"
                then = "stopping" if self._stopping.is_set() else then
                self._journal.failure(self._what, error, then, self._stack)
            self._stopping.wait(backoff)
            backoff = min(backoff * 2, LONGEST_BACKOFF)


class Chore(Keeper):
    """Done at once, and then again after each pause."""

    def __init__(self, journal: Journal, what: str, do: Callable[[], None], pause: float) -> None:
        super().__init__(journal, what)
        self._do = do
        self._pause = pause

    def _work(self) -> None:
        while True:
            pause = 0.0
            with self._outages.endured():
                self._do()
                pause = self._pause
            if self._stopping.wait(pause):
                return


class LoopKeeper(Keeper):
    """A loop that has raised is never used again: what it holds in memory was not committed."""

    def __init__(self, journal: Journal, what: str, stack: str, make: Callable[[], Loop]) -> None:
        super().__init__(journal, what, stack)
        self._make = make
        self._loop: Loop | None = None

    def nudge(self) -> None:
        if (loop := self._loop) is not None:
            loop.nudge()

    def stop(self) -> None:
        super().stop()
        self.nudge()

    def _work(self) -> None:
        loop = self._loop = self._make()
        try:
            while not (self._stopping.is_set() or loop.done):
                longest = 0.0
                with self._outages.endured():
                    loop.tick()
                    self.failing, longest = False, _LONGEST_WAIT
                loop.wait(longest)
            self._drain(loop)
        finally:
            self._loop = None
            # If the store has failed, the loop's lease ends by itself.
            with suppress(StoreError):
                loop.close()

    def _drain(self, loop: Loop) -> None:
        leave_by = time.monotonic() + DRAIN
        loop.stop()
        loop.wait(0)
        while True:
            loop.tick()
            if loop.done or (left := leave_by - time.monotonic()) <= 0:
                return
            loop.wait(left)
