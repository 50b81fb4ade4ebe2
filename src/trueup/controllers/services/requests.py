"""Commits what is asked of a service from outside its annex's worker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from trueup.controllers.services.board import Board
from trueup.controllers.services.state import Service
from trueup.model.masking import mask_text
from trueup.model.runs import Event
from trueup.model.services import services_of
from trueup.store import Transaction, services


def locked(transaction: Transaction, stack: str, uid: str) -> Service | None:
    transaction.lock(services_of(stack))
    return services.read(transaction, Service, uid)


@contextmanager
def amending(transaction: Transaction, service: Service, now: float) -> Iterator[Board]:
    """For a service that is `locked`. What is done on the board is stored."""
    board = Board(service.copy(), now)
    yield board
    annex, new = services_of(service.stack), board.service
    services.save(transaction, annex, new.uid, new, secret=bool(new.secrets))
    events = [
        Event(now, 0, new.name, level, mask_text(text, new.secrets)) for level, text in board.notes
    ]
    transaction.add_events(annex, events)
