"""Which nodes a service is to run on, and how it is got off the others."""

from __future__ import annotations

from trueup.controllers.services import moves
from trueup.controllers.services.board import Board, fence_key
from trueup.controllers.services.state import Instance
from trueup.drivers.services.duties import Act, Answer, Task
from trueup.drivers.services.instance import too_few


def unfit(board: Board, instance: Instance) -> tuple[str, str] | None:
    """Step and cause for which it cannot be a holder now."""
    service = board.service
    if service.spec.node(instance.name) is None:
        return "check", "it is no longer a node of the service"
    if not instance.reachable:
        return "check", instance.sight.trouble or "it has not been looked at yet"
    if (setback := board.holding_back(instance, Act.START)) is not None:
        board.wake_at(setback.until)
        return setback.step, setback.cause
    if instance.engaged or board.is_provisioning:
        return None
    if service.is_outdated(instance) or not instance.provisioned:
        return Act.START, "it is not provisioned"
    return blindness(instance)


def blindness(instance: Instance) -> tuple[str, str] | None:
    for part in instance.resources:
        if part.essential and instance.is_up(part) is Answer.UNKNOWN:
            return "status", f"{part.name}: {instance.sight.up_doubts.get(part.name)}"
    return None


def candidates(board: Board) -> list[Instance]:
    """Those that are fit, best first. A service never moves unasked from where it runs well."""
    service, orchestration = board.service, board.service.open
    to, origin = (orchestration.to, orchestration.origin) if orchestration else ([], [])
    rank = {name: place for place, name in enumerate(service.ranking())}

    def merit(instance: Instance) -> tuple[object, ...]:
        failed = Act.START in instance.setbacks
        return (
            instance.name not in to,
            failed or not instance.engaged,
            instance.name not in service.holders,
            instance.name not in origin,
            not instance.leading,
            not instance.whole,
            max(board.recent(instance.strikes), default=0.0),
            rank[instance.name],
        )

    return sorted((each for each in board.instances if not unfit(board, each)), key=merit)


def choose_holders(board: Board) -> None:
    service = board.service
    chosen = [each.name for each in candidates(board)[: service.spec.copies]]
    for instance in board.instances:
        if instance.name not in chosen:
            instance.armed = False
        elif instance.name not in service.holders and not (service.open or board.is_busy(instance)):
            # A start sent to a node that has just died could be undone only by fencing that too.
            board.assign(instance, None)
    service.holders = chosen


def has_enough_holders(board: Board) -> bool:
    service = board.service
    wanted = service.open.to if service.open else []
    short = len(service.holders) < service.spec.copies
    left_out = [each for each in board.instances if each.name not in service.holders]
    for instance in (each for each in left_out if service.spec.node(each.name)):
        if (short or instance.name in wanted) and (reason := unfit(board, instance)):
            board.block(instance, *reason)
    return not short and not any(each.name in wanted for each in left_out)


def clear_the_others(board: Board) -> bool:
    """With no holder to take over, what still runs is left to."""
    service = board.service
    others = [each for each in board.instances if each.name not in service.holders]
    return bool(service.holders) and moves.for_all(_evict, board, others)


def _evict(board: Board, instance: Instance) -> bool:
    if board.is_busy(instance) or not instance.sight.silent or moves.is_down(instance):
        return moves.bring_down(board, instance)
    service, others = board.service, board.others(instance)
    reached = sum(each.reachable for each in others)
    if instance.node.fence is None:
        cause = (
            f"it may still be running there, and the node has no fence: {instance.sight.trouble}"
        )
        board.block(instance, Act.STOP, cause)
    elif 2 * reached < len(service.instances):
        board.block(instance, Act.FENCE, too_few(reached, len(service.instances)))
    elif fence_key(instance.node) in board.fences:
        board.follows_a_fence = True
    else:
        # The one that waits to take over comes first.
        others.sort(key=lambda e: (e.name not in service.holders, e.engaged, not e.reachable))
        board.order(instance, Task(act=Act.FENCE, witnesses=tuple(each.node for each in others)))
    return False
