"""What each orchestration, and a daemon between them, works towards.

Each function makes the moves that can be made now, and says whether its goal holds. None of them
knows of endings: a verdict follows from how things stand once no move is left.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from trueup.controllers.services import moves, placing
from trueup.controllers.services.board import Board
from trueup.controllers.services.refitting import refit
from trueup.controllers.services.state import Instance, Kind, Orchestration, Wish


def keep_up(board: Board) -> bool:
    service = board.service
    if service.frozen or service.wish is Wish.NONE:
        for instance in board.instances:
            if instance.fenced and any(each.engaged for each in board.others(instance)):
                moves.bring_down(board, instance)
    elif service.wish is Wish.DOWN:
        _stop(board)
    else:
        _place(board)
    return not board.blocks


def _holders(board: Board) -> list[Instance]:
    return [board.service.instances[name] for name in board.service.holders]


def _followers(board: Board) -> list[Instance]:
    service = board.service
    others = (each for each in board.instances if each.name not in service.holders)
    return [each for each in others if service.spec.node(each.name)]


def _place(board: Board) -> bool:
    placing.choose_holders(board)
    held = [placing.has_enough_holders(board), placing.clear_the_others(board)]
    held += [moves.bring_up(board, each) for each in _holders(board) if not _awaits(board, each)]
    # A standby resource that fails on a spare node does not keep the service from being up.
    blocks = list(board.blocks)
    for instance in _followers(board):
        if instance.reachable and moves.is_down(instance):
            moves.bring_up(board, instance)
    board.blocks = blocks
    return all(held)


def _awaits(board: Board, instance: Instance) -> bool:
    """Whether it has yet to be stopped, for a restart or a changed spec."""
    service, orchestration = board.service, board.service.open
    if orchestration is None:
        return False
    renewing = board.is_provisioning and service.is_outdated(instance)
    return renewing or instance.name in orchestration.bounce


def _has_its_turn(board: Board, instance: Instance) -> bool:
    """Holders are stopped one at a time, each when those before it are up again."""
    holders = _holders(board)
    # The others would wait for the shared resource that a leader has half made.
    if instance not in holders or instance.leading or not instance.engaged:
        return True
    if len(holders) < board.service.spec.copies:
        return False
    if any(not each.armed for each in holders if not _awaits(board, each)):
        return False
    waiting = [each for each in holders if _awaits(board, each)]
    return instance is min(waiting, key=lambda each: each.whole and not board.is_busy(each))


def _is_known_everywhere(board: Board) -> bool:
    """Before its first start, it may be running on any node, put there by somebody else."""
    for instance in () if board.service.proven else board.instances:
        if instance.sight.trouble is not None:
            board.block(instance, "check", instance.sight.trouble)
        elif instance.provisioned and (blindness := placing.blindness(instance)):
            board.block(instance, *blindness)
    return not board.blocks


def _start(board: Board) -> bool:
    return _is_known_everywhere(board) and _place(board)


def _stop(board: Board) -> bool:
    return moves.for_all(moves.bring_down, board, board.instances)


def _restart(board: Board) -> bool:
    orchestration = _open(board)
    placed = _start(board)
    for name in list(orchestration.bounce):
        instance = board.service.instances[name]
        if _has_its_turn(board, instance) and moves.bring_down(board, instance):
            orchestration.bounce.remove(name)
            placed = False
    return placed and not orchestration.bounce


def _switch(board: Board) -> bool:
    orchestration = _open(board)
    if not orchestration.to:
        spare = (e for e in placing.candidates(board) if e.name not in orchestration.origin)
        orchestration.to = [each.name for each in spare][:1]
    if not orchestration.to:
        for instance in board.instances:
            reason = placing.unfit(board, instance)
            board.block(instance, *(reason or ("start", "it is the only node that can run it")))
        board.blocks.sort(key=lambda each: each.node in orchestration.origin)
        return False
    return _start(board)


def _provision(board: Board) -> bool:
    service = board.service
    # A leader that fails is not replaced: its followers would meet what it has half made.
    if not any(each.setbacks for each in board.instances):
        placing.choose_holders(board)
    for instance in board.instances:
        outdated = service.spec.node(instance.name) and service.is_outdated(instance)
        if outdated and _has_its_turn(board, instance):
            refit(board, instance)
    # Nobody can make a shared resource while a node that is to go has half made it.
    _dismiss_the_removed(board, [each for each in board.instances if each.leading])
    if not all(each.answered or each.sight.trouble for each in board.instances):
        return False
    untouched = not any(each.runs_any for each in board.instances)
    if untouched and not _is_known_everywhere(board):
        return False
    held = [placing.has_enough_holders(board), placing.clear_the_others(board)]
    for instance in _holders(board):
        held.append(not _awaits(board, instance) and _provide(board, instance))
    if not all(held):
        for instance in _followers(board):
            if instance.leading and not _awaits(board, instance):
                _provide(board, instance)
        return False
    held += [not _awaits(board, each) and _provide(board, each) for each in _followers(board)]
    return all(held) and _dismiss_the_removed(board, board.instances)


def _provide(board: Board, instance: Instance) -> bool:
    spare = instance.name not in board.service.holders
    if spare and instance.sight.trouble and instance.answered and instance.provisioned:
        board.warn(f"{instance.name} cannot take over now: {instance.sight.trouble}")
        return True
    return moves.bring_up(board, instance, provisioning=True)


def _dismiss_the_removed(board: Board, among: list[Instance]) -> bool:
    service = board.service
    for instance in among:
        removed = service.spec.node(instance.name) is None
        if removed and moves.take_apart(board, instance) and not board.is_busy(instance):
            del service.instances[instance.name]
            service.holders = [name for name in service.holders if name != instance.name]
    return len(service.instances) == len(service.spec.nodes)


def _unprovision(board: Board) -> bool:
    service = board.service
    names = [*_open(board).origin, *service.holders, *service.ranking()]
    leader = service.instances[names[0]]
    followers = board.others(leader)
    if moves.for_all(moves.take_apart, board, followers):
        return moves.take_apart(board, leader)
    if not any(map(board.is_busy, followers)):
        # They cannot go on, and that is no reason for it to keep running.
        moves.bring_down(board, leader)
    return False


def _open(board: Board) -> Orchestration:
    assert board.service.open is not None
    return board.service.open


GOALS: Mapping[Kind, Callable[[Board], bool]] = {
    Kind.PROVISION: _provision,
    Kind.UNPROVISION: _unprovision,
    Kind.START: _start,
    Kind.STOP: _stop,
    Kind.RESTART: _restart,
    Kind.SWITCH: _switch,
    Kind.GIVEBACK: _start,
}
