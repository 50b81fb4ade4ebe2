"""Wakes the clients that wait for tickets. One thread reads the ledger for them all."""

from __future__ import annotations

import asyncio
import threading
import time
from contextlib import suppress

from trueup.app.background.journal import Journal
from trueup.app.background.keepers import Chore
from trueup.engine.surroundings import Surroundings
from trueup.model.pools import Ticket, TicketState
from trueup.store.bells import Bell
from trueup.store.ledger import LEDGER, Ledger

# For the commits that ring no bell here: another machine's, or one whose process was killed.
_POLL = 1.0


class Waiters:
    def __init__(self, around: Surroundings, journal: Journal) -> None:
        self._store = around.store
        self._loop = asyncio.get_running_loop()
        # Only the loop's thread touches this one.
        self._futures: dict[int, set[asyncio.Future[Ticket]]] = {}
        self._anyone = threading.Event()
        self._lock = threading.Lock()
        # Tickets that have yet to be read once. After that, reading what changed is enough.
        self._new: list[int] = []
        self._since: int | None = None
        self._bell: Bell | None = None
        # The daemon warns of a folder that cannot hold a bell.
        with suppress(OSError):
            self._bell = self._store.bell()
        Chore(journal, "following the tickets", self._follow, 0).thread.start()

    async def settled(self, id: int) -> Ticket:
        """Returns once the ticket has a machine, or will never get one."""
        future: asyncio.Future[Ticket] = self._loop.create_future()
        futures = self._futures.setdefault(id, set())
        futures.add(future)
        self._anyone.set()
        with self._lock:
            self._new.append(id)
        if self._bell is not None:
            self._bell.wake()
        try:
            return await future
        finally:
            futures.remove(future)
            if not futures:
                del self._futures[id]
            if not self._futures:
                self._anyone.clear()

    def close(self) -> None:
        if self._bell is not None:
            self._bell.close()

    def _follow(self) -> None:
        if not self._anyone.is_set():
            self._since = None
            self._anyone.wait()
        with self._lock:
            new = list(self._new)
        with self._store.read() as transaction:
            ledger = Ledger(transaction)
            seq = ledger.seq()
            found = [each for id in new if (each := ledger.ticket(id)) is not None]
            if self._since is not None and self._since != seq:
                found += ledger.changed_tickets(self._since)
        # Only now, so that a read that fails is repeated in full.
        self._since = seq
        with self._lock:
            del self._new[: len(new)]
        if settled := [each for each in found if each.state is not TicketState.WAITING]:
            self._loop.call_soon_threadsafe(self._wake, settled)
        self._rest()

    def _rest(self) -> None:
        until = time.monotonic() + _POLL
        while not self._new and (left := until - time.monotonic()) > 0:
            if self._bell is None:
                time.sleep(left)
            elif LEDGER in self._bell.wait(left):
                return

    def _wake(self, tickets: list[Ticket]) -> None:
        for ticket in tickets:
            for future in self._futures.get(ticket.id, ()):
                if not future.done():
                    future.set_result(ticket)
