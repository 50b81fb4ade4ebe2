"""Works a stack's services for a command that waits for them, whether or not a daemon does too."""

from __future__ import annotations

from contextlib import suppress

from trueup.controllers.services import services_worker
from trueup.engine.surroundings import Surroundings
from trueup.engine.worker import Worker
from trueup.model.errors import StoreError
from trueup.model.services import services_of


class Deputy:
    def __init__(self, around: Surroundings, stack: str) -> None:
        self._around = around
        self._annex = services_of(stack)
        self._worker: Worker | None = None

    @property
    def is_idle(self) -> bool:
        """No script or look is under way or due, whoever's it may be."""
        return self._worker is None or not self._worker.view.active

    def work(self, longest: float) -> None:
        """One round, after waiting up to `longest` for there to be something to do."""
        if self._worker is not None:
            self._worker.wait(longest)
        else:
            with self._around.store.read() as transaction:
                if not transaction.seq(self._annex):
                    return
            self._worker = services_worker(self._around, self._annex, commanded=True)
        self._worker.tick()

    def close(self) -> None:
        """Scripts go on by themselves, and the next worker re-attaches to them at once."""
        if self._worker is not None:
            self._worker.stop()
            # If the store has failed, the lease ends with the process, or by itself.
            with suppress(StoreError):
                self._worker.close()
