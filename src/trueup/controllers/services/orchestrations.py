"""Begins orchestrations, moves a service on by one turn, and ends them. Pure."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from trueup.controllers.services import moves
from trueup.controllers.services.board import Board, Fencing
from trueup.controllers.services.goals import GOALS, keep_up
from trueup.controllers.services.results import Report, take_fencing, take_report
from trueup.controllers.services.state import Kind, Orchestration, Wish
from trueup.drivers.services.duties import Act, Task
from trueup.engine.ending import verdict
from trueup.model.records import Failure
from trueup.model.runs import Ending, Verdict

# So that whoever waits for one finds its verdict, though others have followed it.
_KEPT = 10
_STOPPING = (Kind.STOP, Kind.UNPROVISION)


def begin(board: Board, kind: Kind, to: Iterable[str] = ()) -> Orchestration:
    """None is open. Like any request, it gives every node a fresh budget."""
    service = board.service
    number = service.orchestrations[-1].number + 1 if service.orchestrations else 1
    to = service.ranking()[: service.spec.copies] if kind is Kind.GIVEBACK else to
    orchestration = Orchestration(number=number, kind=kind, started=board.now, to=list(to))
    service.orchestrations = [*service.orchestrations[1 - _KEPT :], orchestration]
    for instance in board.instances:
        instance.setbacks, instance.strikes, instance.recheck = {}, [], True
        instance.mark_all(begun=False, restarts=(), restarting=False, excused=False)
    if kind in _STOPPING:
        service.wish = Wish.DOWN
    else:
        service.frozen = False
        service.wish = Wish.NONE if service.wish is Wish.DOWN else service.wish
    service.waits, service.waiting_since, service.next_attempt = [], None, None
    where = f" to {', '.join(orchestration.to)}" if orchestration.to else ""
    board.notes.append(("info", f"{kind}{where} started"))
    return orchestration


def cut_short(board: Board, ending: Ending, why: str) -> None:
    """End the open orchestration, if any, and every script. What has been done stays done."""
    service = board.service
    for instance in board.instances:
        task = instance.task
        # A fence is left to finish: its node is in an unknown state until it has.
        if instance.awaited and task is not None and task.act is not Act.FENCE:
            if task.act is Act.START and instance.part(task.part).status is None:
                instance.mark(instance.part(task.part), undo=True)
            board.assign(instance, Task(act=Act.HALT))
    if (orchestration := service.open) is not None:
        service.wish = Wish.NONE if service.wish is Wish.DOWN else service.wish
        _end(board, orchestration, Verdict(ending, f"{orchestration.kind} failed: {why}"))


def take_in(board: Board, reports: Mapping[str, Report]) -> None:
    for name, report in reports.items():
        take_report(board, board.service.instances[name], report)


def advance(board: Board, fencings: Iterable[Fencing] = (), *, unasked: bool) -> None:
    """With `unasked`, it is a daemon's turn, which also acts when no orchestration is open."""
    service = board.service
    for fencing in fencings:
        take_fencing(board, fencing)
    for instance in board.instances:
        if instance.recheck and not (instance.awaited and instance.task):
            instance.recheck = False
            board.assign(instance, None, thorough=True)
    if (orchestration := service.open) is not None:
        _pursue(board, orchestration)
    if service.open is None and unasked:
        _work_towards(board, keep_up)
        _note_waits(board)


def _work_towards(board: Board, goal: Callable[[Board], bool]) -> bool:
    """Until nothing changes, since one move may clear the way for another."""
    while True:
        before = board.service.copy()
        board.due = math.inf
        for instance in board.instances:
            moves.undo(board, instance)
        # Whether an undo that is stuck matters is for the goal to say.
        board.blocks = []
        holds = goal(board)
        if board.service == before:
            return holds


def _pursue(board: Board, orchestration: Orchestration) -> None:
    if not orchestration.surveyed:
        if any(map(board.is_busy, board.instances)):
            return
        orchestration.surveyed = True
        orchestration.origin = [each.name for each in board.instances if each.engaged]
        if orchestration.kind is Kind.RESTART:
            orchestration.bounce = list(orchestration.origin)
    holds = _work_towards(board, GOALS[orchestration.kind])
    if board.follows_a_fence or any(each.awaited or each.recheck for each in board.instances):
        return
    if holds or not board.unsettled:
        _conclude(board, orchestration, holds=holds)


def _conclude(board: Board, orchestration: Orchestration, *, holds: bool) -> None:
    service, kind = board.service, orchestration.kind
    setbacks = [(s, instance) for instance in board.instances for s in instance.setbacks.values()]
    setbacks.sort(key=lambda each: each[0].at)
    failures = [board.failure(instance, each.step, each.cause) for each, instance in setbacks]
    unfinished = board.blocks or [Failure(service.name, kind, "nothing more can be done")]
    if holds:
        orchestration.warnings += map(str, failures)
        failures, unfinished = [], []
    if holds and kind not in _STOPPING:
        service.wish, service.proven = Wish.UP, True
        service.applied |= kind is Kind.PROVISION
    elif orchestration.renews and any(each.step == Act.START for each in failures):
        # A daemon would take a start that the new spec has broken from node to node.
        works = any(each.whole and not service.is_outdated(each) for each in board.instances)
        service.wish = service.wish if works else Wish.NONE
    _end(board, orchestration, verdict(kind, failures=failures, unfinished=unfinished))


def _end(board: Board, orchestration: Orchestration, outcome: Verdict) -> None:
    orchestration.verdict, orchestration.ended, orchestration.tried = outcome, board.now, []
    board.notes.append(("info" if outcome.ending is Ending.SUCCEEDED else "error", outcome.text))


def _note_waits(board: Board) -> None:
    service = board.service
    # While something is being tried, the reason for which it is tried stands.
    if not board.blocks and (board.follows_a_fence or any(map(board.is_busy, board.instances))):
        service.next_attempt = None
        return
    known = {replace(each, cause="") for each in service.waits}
    for block in board.blocks:
        told = [each.step for each in service.instances[block.node or ""].setbacks.values()]
        if replace(block, cause="") not in known and block.step not in told:
            board.notes.append(("warning", f"waiting, since {block}"))
    service.waits = board.blocks
    service.waiting_since = (service.waiting_since or board.now) if board.blocks else None
    service.next_attempt = board.due if board.blocks and board.due < math.inf else None
