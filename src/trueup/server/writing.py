"""Commits clients' changes on one thread. Those that wait for the store share one commit."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.store import Store, Transaction, bells

T = TypeVar("T")
_Job = tuple[Callable[[Surroundings], Any], Future[Any]]
# Bounds how long the daemon is kept from the store.
_MOST_AT_ONCE = 64
# Daemons hear of a commit this much later, so that their work does not get ahead of its answer.
_HEAD_START = 0.003


class Writer:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._queue: queue.SimpleQueue[_Job] = queue.SimpleQueue()
        self._unrung: set[str] = set()
        self._ring_at = 0.0
        threading.Thread(target=self._run, name="trueup writer", daemon=True).start()

    def submit(self, change: Callable[[Surroundings], T]) -> Future[T]:
        """It is done once it is durable. `change` may raise InputError only before it writes."""
        future: Future[T] = Future()
        self._queue.put((change, future))
        return future

    def _run(self) -> None:
        while True:
            jobs = [self._next_job()]
            try:
                outcomes = self._commit(jobs)
            except Exception as error:
                self._gather(jobs)
                outcomes = [
                    (future, error)
                    for _, future in jobs
                    if future.running() or (not future.done() and _begin(future))
                ]
            for future, outcome in outcomes:
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    def _commit(self, jobs: list[_Job]) -> list[tuple[Future[Any], Any]]:
        outcomes = []
        with self._around.store.write() as transaction:
            self._gather(jobs)
            within = replace(self._around, store=_Within(self._around.store, transaction))
            for change, future in jobs:
                if _begin(future):
                    try:
                        outcomes.append((future, change(within)))
                    except InputError as error:
                        outcomes.append((future, error))
            if self._around.store.is_local:
                if not self._unrung:
                    self._ring_at = time.monotonic() + _HEAD_START
                self._unrung |= transaction.changed
                transaction.changed.clear()
        return outcomes

    def _next_job(self) -> _Job:
        if self._unrung:
            if (left := self._ring_at - time.monotonic()) > 0:
                with suppress(queue.Empty):
                    return self._queue.get(timeout=left)
            bells.ring(self._around.store.folder, self._unrung)
            self._unrung.clear()
        return self._queue.get()

    def _gather(self, jobs: list[_Job]) -> None:
        while len(jobs) < _MOST_AT_ONCE and not self._queue.empty():
            jobs.append(self._queue.get())


def _begin(future: Future[Any]) -> bool:
    return future.set_running_or_notify_cancel()


class _Within(Store):
    """Its writes join a transaction that is already open."""

    def __init__(self, store: Store, transaction: Transaction) -> None:
        vars(self).update(vars(store))
        self._transaction = transaction

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        yield self._transaction
