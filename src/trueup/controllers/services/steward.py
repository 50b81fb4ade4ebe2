"""Gives each instance of an annex its next duty, from inside its worker's transactions."""

from __future__ import annotations

import math
from collections.abc import Iterable

from trueup.controllers.records import dropped
from trueup.controllers.services import instances
from trueup.controllers.services.board import Board, FenceKey, Fencing, fence_key
from trueup.controllers.services.orchestrations import advance, take_in
from trueup.controllers.services.state import Service
from trueup.drivers.services.duties import Act
from trueup.engine.census import Tally
from trueup.engine.moves import Moves
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.pools import owner_of
from trueup.model.records import Record, merged
from trueup.store import Transaction, services

# The pause between looks at a resource that has yet to show what its script did.
_GLANCE = 0.2


class ServiceSteward:
    """One that is `commanded` works for a command, which will not stay: it does nothing unasked."""

    def __init__(self, annex: str, *, commanded: bool = False) -> None:
        self.commanded = commanded
        self._annex = annex
        self.forget()

    def forget(self) -> None:
        self._seq = self._owner_seq = 0
        # Those whose record has gone from its stack with nothing run: forgotten, or retained.
        self._disowned: list[Service] = []
        self._services: dict[str, Service] = {}
        self._pending: dict[str, None] = {}
        self._unsaved: dict[str, None] = {}
        self._due: dict[str, float] = {}
        # By service, the fences that it is running.
        self._fences: dict[str, set[FenceKey]] = {}

    def has_news(self, transaction: Transaction) -> bool:
        seqs = transaction.seq(self._annex), transaction.seq(owner_of(self._annex))
        return seqs != (self._seq, self._owner_seq)

    def next_due(self) -> float:
        return min(self._due.values(), default=math.inf)

    def begin(self, transaction: Transaction) -> None:
        self._transaction = transaction
        for uid, service in services.changed(transaction, Service, self._annex, self._seq).items():
            self._load(uid, service)
        self._find_the_disowned(transaction)

    def tend(self, moves: Moves) -> None:
        view = moves.view
        while self._disowned:
            self._drop(moves, self._disowned.pop())
        names, view.touched = view.touched, {}
        self._pending |= dict.fromkeys(map(instances.service_of, names))
        self._pending |= {uid: None for uid, due in self._due.items() if due <= moves.now}
        while self._pending:
            uids, self._pending = self._pending, {}
            boards = {uid: self._open(moves, uid) for uid in uids if uid in self._services}
            fencings = [each for board in boards.values() for each in board.fencings]
            for uid in self._services if fencings else ():
                boards[uid] = boards.get(uid) or self._open(moves, uid)
            for board in boards.values():
                self._move_on(moves, board, fencings)

    def end(self, now: float) -> None:
        for uid in self._unsaved:
            service = self._services.get(uid)
            secret = service is not None and bool(service.secrets)
            services.save(self._transaction, self._annex, uid, service, secret=secret)
        self._unsaved = {}
        self._seq = self._transaction.seq(self._annex)

    def brake(self, record: Record, tally: Tally, now: float) -> None:
        return None

    def _load(self, uid: str, service: Service | None) -> None:
        if service is None:
            self._services.pop(uid, None)
            self._due.pop(uid, None)
        else:
            self._services[uid], self._pending[uid] = service, None
        self._note_fences(uid)

    def _find_the_disowned(self, transaction: Transaction) -> None:
        owner = owner_of(self._annex)
        if (seq := transaction.seq(owner)) == self._owner_seq:
            return
        self._owner_seq = seq
        uids = services.disowned(transaction, self._annex)
        self._disowned += [self._services[uid] for uid in uids if uid in self._services]

    def _drop(self, moves: Moves, service: Service) -> None:
        _dismiss(moves, service, service.instances)
        self._load(service.uid, None)
        self._unsaved[service.uid] = None

    def _open(self, moves: Moves, uid: str) -> Board:
        service = self._services[uid].copy()
        found = {
            name: instances.report_of(moves.view, service, instance)
            for name, instance in service.instances.items()
        }
        board = Board(service, moves.now, [name for name, report in found.items() if not report])
        take_in(board, {name: report for name, report in found.items() if report})
        return board

    def _move_on(self, moves: Moves, board: Board, fencings: Iterable[Fencing]) -> None:
        view, service = moves.view, board.service
        board.fences = set().union(*(k for uid, k in self._fences.items() if uid != service.uid))
        advance(board, fencings, unasked=not self.commanded)
        old, self._services[service.uid] = self._services[service.uid], service
        if service != old:
            self._unsaved[service.uid] = None
        self._note_fences(service.uid)
        self._due.pop(service.uid, None)
        if moves.now < board.due < math.inf and not service.open:
            self._due[service.uid] = board.due
        view.notes += [(service.name, level, text) for level, text in board.notes]
        _order(view, service)
        _dismiss(moves, service, (node for node in old.instances if node not in service.instances))
        for node in board.glances:
            if glanced := view.current(instances.name_of(service.uid, node)):
                view.put(replace(glanced, verified=0, due=moves.now + _GLANCE))
        if service.is_deleted:
            self._drop(moves, service)

    def _note_fences(self, uid: str) -> None:
        service = self._services.get(uid)
        running = {
            fence_key(each.node)
            for each in (service.instances.values() if service else ())
            if each.awaited and each.task and each.task.act is Act.FENCE
        }
        if self._fences.pop(uid, set()) - running:
            # Others may have been waiting for it.
            self._pending |= dict.fromkeys(self._services)
        if running:
            self._fences[uid] = running


def _dismiss(moves: Moves, service: Service, nodes: Iterable[str]) -> None:
    for name in (instances.name_of(service.uid, node) for node in nodes):
        moves.view.order(name, None)
        for record in moves.view.of(name):
            moves.view.put(dropped(record, moves.now))


def _order(view: View, service: Service) -> None:
    if (secrets := merged(view.stack.secrets, service.secrets)) != view.stack.secrets:
        view.stack = replace(view.stack, secrets=secrets)
    for instance in service.instances.values():
        wanted = view.wanted.get(instances.name_of(service.uid, instance.name))
        # Any other change would have the engine run a task again that is under way.
        if wanted is None or wanted.properties["serial"] != instance.serial:
            resource = instances.resource_of(service, instance)
            view.order(resource.name, resource)
            if (record := view.current(resource.name)) is not None:
                view.put(replace(record, scope=resource.scope, timeout=resource.timeout or 0.0))
