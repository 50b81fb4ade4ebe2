"""Deletes the machines of pools that a command removes, when no daemon is there to do it."""

from __future__ import annotations

from trueup.app import reaching
from trueup.controllers.pools.annex import annex_worker
from trueup.engine.surroundings import Surroundings
from trueup.engine.view import View
from trueup.engine.worker import Worker
from trueup.model.pools import POOL_TYPE, annex_of
from trueup.store import daemons

_ASK_EVERY = 0.2


class Closer:
    def __init__(self, around: Surroundings, stack: str) -> None:
        self._around = around
        self._stack = stack
        self._ask_at = 0.0
        self.worker: Worker | None = None

    def tick(self, view: View) -> None:
        """`view` is that of the command's own worker."""
        if self.worker is None and self._is_needed(view):
            self.worker = annex_worker(self._around, annex_of(self._stack), commanded=True)
        if self.worker is not None:
            self.worker.wait(0)
            self.worker.tick()

    def _is_needed(self, view: View) -> bool:
        around, now = self._around, self._around.clock()
        if now < self._ask_at:
            return False
        self._ask_at = now + _ASK_EVERY
        if not any(
            r.type == POOL_TYPE and r.retired for r in map(view.records.__getitem__, view.active)
        ):
            return False
        with around.store.read() as transaction:
            present = daemons.running(transaction, around.has_died, now)
            annex = annex_of(self._stack)
            # Daemons elsewhere may be unable to run its scripts.
            if reaching.unreachable(
                around, transaction, annex, reaching.live_records(transaction, annex)
            ):
                return True
        return view.stack.paused or not any(each.covers(self._stack) for each in present)
