"""Works an annex for a command that waits for it, where a daemon does not or may not."""

from __future__ import annotations

from contextlib import suppress

from trueup.app.reading import reaching
from trueup.controllers.pools.annex import annex_worker
from trueup.controllers.services import services_worker
from trueup.engine.surroundings import Surroundings
from trueup.engine.view import View
from trueup.engine.worker import Worker
from trueup.model.errors import StoreError
from trueup.model.pools import POOL_TYPE, owner_of
from trueup.model.services import holds_services
from trueup.store import daemons

_ASK_EVERY = 0.2


def worker_of(around: Surroundings, annex: str, *, commanded: bool = False) -> Worker:
    make = services_worker if holds_services(annex) else annex_worker
    return make(around, annex, commanded=commanded)


class Deputy:
    def __init__(self, around: Surroundings, annex: str) -> None:
        self._around = around
        self._annex = annex
        self._worker: Worker | None = None

    @property
    def has_begun(self) -> bool:
        return self._worker is not None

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
            self._worker = worker_of(self._around, self._annex, commanded=True)
        self._worker.tick()

    def close(self) -> None:
        """Scripts go on by themselves, and the next worker re-attaches to them at once."""
        if self._worker is not None:
            self._worker.stop()
            # If the store has failed, the lease ends with the process, or by itself.
            with suppress(StoreError):
                self._worker.close()


class PoolDeputy(Deputy):
    """Deletes the machines of pools that a command removes, if no daemon is there to do it."""

    _ask_at = 0.0

    def follow(self, view: View) -> None:
        """`view` is that of the command's own worker."""
        if self.has_begun or self._is_needed(view):
            self.work(0)

    def _is_needed(self, view: View) -> bool:
        around, now = self._around, self._around.clock()
        if now < self._ask_at:
            return False
        self._ask_at = now + _ASK_EVERY
        active = (view.records[uid] for uid in view.active)
        if not any(record.type == POOL_TYPE and record.retired for record in active):
            return False
        with around.store.read() as transaction:
            present = daemons.running(transaction, around.has_died, now)
            records = reaching.live_records(transaction, self._annex)
            # Daemons elsewhere may be unable to run its scripts.
            if reaching.unreachable(around, transaction, self._annex, records):
                return True
        return view.stack.paused or not any(each.covers(owner_of(self._annex)) for each in present)
