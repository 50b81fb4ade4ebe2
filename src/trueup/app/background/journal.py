"""What a daemon has to tell, with secrets masked: the store's events, and its own."""

from __future__ import annotations

import math
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from trueup.engine.surroundings import Surroundings
from trueup.model.errors import TrueupError
from trueup.model.masking import mask_text
from trueup.model.pools import owner_of
from trueup.model.runs import Event, Stack

_REMIND_EVERY = 60.0


@dataclass(frozen=True, slots=True)
class Entry:
    at: float
    # debug, info, warning or error.
    level: str
    text: str
    stack: str | None = None
    resource: str | None = None
    run: int | None = None
    # The id of the stored event; None for what the daemon says itself.
    event: int | None = None
    traceback: str | None = None


class Journal:
    """Any thread may use it. `write` must neither block nor raise."""

    def __init__(self, around: Surroundings, write: Callable[[Entry], None]) -> None:
        self._around = around
        self._write = write
        self._secrets: dict[str, set[str]] = {}
        # When it last said that the store is out of reach; -inf if it has been back since.
        self._outage_told = -math.inf
        self._lock = threading.Lock()

    def learn(self, stack: Stack) -> None:
        # An exception's message often quotes a value the way `repr` does.
        self._secrets[stack.name] = {form for s in stack.secrets for form in (s, repr(s)[1:-1])}

    def events(self, stack: str, events: Iterable[Event]) -> None:
        owner = owner_of(stack)
        for each in events:
            text = self._masked(each.text, stack)
            # What a pool or a service does is part of no run.
            run = each.run if each.run and owner == stack else None
            self._write(Entry(each.at, each.level, text, owner, each.resource, run, each.id))

    def say(
        self, level: str, text: str, stack: str | None = None, bug: BaseException | None = None
    ) -> None:
        trace = self._masked("".join(traceback.format_exception(bug)), stack) if bug else None
        text = self._masked(text, stack)
        if stack is not None and owner_of(stack) != stack:
            stack, text = owner_of(stack), f"its {stack.partition('/')[2]}: {text}"
        self._write(Entry(self._around.clock(), level, text, stack, traceback=trace))

    def failure(self, what: str, error: Exception, then: str, stack: str | None = None) -> None:
        if isinstance(error, TrueupError | OSError):
            self.say("error", f"{what} failed: {error}; {then}", stack)
            return
        # What fell over may have read a secret that is newer than those known here.
        with suppress(Exception), self._around.store.read() as transaction:
            if stack is not None and (stored := transaction.stack(stack)):
                self.learn(stored)
        cause = f"internal error: {type(error).__name__}: {error}"
        self.say("error", f"{what} failed: {cause}; {then}", stack, error)

    def outage(self, error: TrueupError | None) -> None:
        """Every thread meets it, and with None its end, but each is said once."""
        now = time.monotonic()
        with self._lock:
            if error is not None and now > self._outage_told + _REMIND_EVERY:
                self._outage_told = now
                self.say("error", f"{error}; trying again until it works")
            elif error is None and self._outage_told > -math.inf:
                self._outage_told = -math.inf
                self.say("info", "the store answers again")

    def _masked(self, text: str, stack: str | None) -> str:
        if stack is not None:
            return mask_text(text, self._secrets.get(stack, ()))
        return mask_text(text, set().union(*self._secrets.copy().values()))
