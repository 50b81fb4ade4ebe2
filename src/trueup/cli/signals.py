"""Ctrl-C, SIGTERM, SIGHUP, and the timer that bounds planning."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130
# How long tidying up may take once the operator insists. Skipping it is as safe as kill -9.
_LAST_WORDS = 1.0
# Even the shortest timeout lets an ordinary plan finish, so that it can list what is unfinished.
_LEAST_PLANNING = 5.0
_LONGEST_TIMER = 1e8


class Interrupted(BaseException):
    """Not a KeyboardInterrupt, which Typer would turn into an exit without a verdict."""


class OutOfTime(BaseException):
    """--timeout passed before there was a plan."""


class Signals:
    def __init__(self) -> None:
        # While calls are in flight, the first signal only asks the run to stop.
        self.patient = False
        self.on_first: Callable[[], None] = lambda: None
        self.received = False
        self.leaving = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # Under nohup a hang-up is to be ignored.
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def limit(self, seconds: float | None) -> Iterator[None]:
        """For planning, which changes nothing and so can be dropped at any point."""
        if seconds is None:
            yield
            return

        def expire(*_: object) -> None:
            raise OutOfTime

        before = signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, _LEAST_PLANNING), _LONGEST_TIMER))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def _handle(self, *_: object) -> None:
        first, self.received = not self.received, True
        if first and self.patient:
            self.on_first()
            return
        if self.leaving:
            os._exit(INTERRUPTED)
        self.leaving = True
        timer = threading.Timer(_LAST_WORDS, os._exit, [INTERRUPTED])
        timer.daemon = True
        timer.start()
        raise Interrupted
