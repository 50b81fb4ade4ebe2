"""Sits out the times when the database cannot be reached."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trueup.store.errors import Unreachable

# How long a command waits for the database to come back. A daemon waits for ever.
PATIENCE = 60.0
_PAUSE = 0.5


class Outages:
    """`tell` gets the error with which each one begins, and None when it is over."""

    def __init__(
        self,
        patience: float = PATIENCE,
        tell: Callable[[Unreachable | None], None] = lambda _: None,
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self._patience = patience
        self._tell = tell
        self._sleep = sleep
        self._since: float | None = None

    @contextmanager
    def endured(self) -> Iterator[None]:
        """If the database fails the block, pause and go on: the caller comes round again."""
        try:
            yield
        except Unreachable as error:
            if self._since is None:
                self._since = time.monotonic()
                self._tell(error)
            if time.monotonic() - self._since >= self._patience:
                raise
            self._sleep(_PAUSE)
        else:
            if self._since is not None:
                self._since = None
                self._tell(None)
