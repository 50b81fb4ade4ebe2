"""Takes one instance a step towards up, down, provisioned or unprovisioned.

Each function says whether the instance is there. If it is not, then it is busy, has been given a
task, or has had the reason put on the board.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from trueup.controllers.services.board import Board
from trueup.controllers.services.state import Instance
from trueup.drivers.services.duties import Act, Answer, Task
from trueup.drivers.services.spec import Part
from trueup.model.durations import format_duration

_RESTART_DELAY = 0.5


def for_all(move: Callable[[Board, Instance], bool], board: Board, them: list[Instance]) -> bool:
    """Each is moved, whether or not those before it are there."""
    return sum(move(board, each) for each in them) == len(them)


def is_down(instance: Instance) -> bool:
    return not _to_stop(instance, _active(instance))


def bring_down(board: Board, instance: Instance) -> bool:
    """All but its standby resources."""
    return stop(board, instance, _active(instance))


def stop(board: Board, instance: Instance, parts: Iterable[Part]) -> bool:
    """One that has crashed, or whose start failed, is stopped too: it may yet come up."""
    if not (running := _to_stop(instance, parts)):
        return True
    if _is_at_hand(board, instance, Act.STOP):
        task = Task(act=Act.STOP, part=running[-1].name, leader=_is_holder(board, instance))
        if board.order(instance, task):
            instance.armed = False
            instance.mark_all(restarting=False)
    return False


def undo(board: Board, instance: Instance) -> bool:
    for part in _to_undo(instance):
        instance.mark(part, undo=instance.of(part).live)
    return stop(board, instance, _to_undo(instance))


def bring_up(board: Board, instance: Instance, *, provisioning: bool = False) -> bool:
    """Wholly if it is a holder, and otherwise only its standby resources."""
    holder = _is_holder(board, instance)
    if not _is_at_hand(board, instance, "check") or _to_undo(instance):
        return False
    if not all(stop(board, each, each.resources) for each in _forerunners(board, instance)):
        return False
    for part in instance.resources:
        if provisioning and not _provision(board, instance, part):
            return False
        wanted = part.start is not None and (holder or part.standby)
        if wanted and instance.is_up(part) is not Answer.YES and not _start(board, instance, part):
            return False
    instance.mark_all(raised=False)
    if holder and not instance.armed:
        instance.setbacks.pop(Act.START, None)
        instance.armed = True
        board.notes.append(("info", f"up on {instance.name}"))
    return True


def take_apart(board: Board, instance: Instance, names: Collection[str] | None = None) -> bool:
    """Stop and unprovision each resource, or the named ones, from the last."""
    for part in reversed(instance.resources):
        if names is not None and part.name not in names:
            continue
        if not stop(board, instance, [part]):
            return False
        if part.unprovision is not None and instance.of(part).may_exist:
            others = board.others(instance) if part.shared else ()
            sharers = [each for each in others if each.of(part).may_exist]
            leader = not sharers if part.shared else _is_holder(board, instance)
            # One at a time, so that the last knows that it is.
            taken = any(e.awaited and e.task and e.task.part == part.name for e in sharers)
            if not taken and _is_at_hand(board, instance, Act.UNPROVISION):
                _order_provisioning(board, instance, Act.UNPROVISION, part, leader=leader)
            return False
    return True


def _is_holder(board: Board, instance: Instance) -> bool:
    return instance.name in board.service.holders


def _active(instance: Instance) -> list[Part]:
    return [part for part in instance.resources if not part.standby]


def _forerunners(board: Board, instance: Instance) -> list[Instance]:
    """Those that stand for its host under an earlier name."""
    service, host = board.service, instance.node.host
    if host is None or service.is_departing(instance):
        return []
    return [e for e in board.others(instance) if e.node.host == host and service.is_departing(e)]


def _to_undo(instance: Instance) -> list[Part]:
    return [part for part in instance.resources if instance.of(part).undo]


def _to_stop(instance: Instance, parts: Iterable[Part]) -> list[Part]:
    """An optional one is not waited for on a node that cannot be reached."""
    live = (part for part in parts if instance.of(part).live)
    return [part for part in live if instance.sight.trouble is None or instance.must_stop(part)]


def _is_at_hand(board: Board, instance: Instance, step: str) -> bool:
    if board.is_busy(instance):
        return False
    if instance.sight.trouble is not None:
        board.block(instance, step, instance.sight.trouble)
    return instance.sight.trouble is None


def _provision(board: Board, instance: Instance, part: Part) -> bool:
    if doubt := instance.sight.provisioned_doubts.get(part.name):
        board.block(instance, "provisioned", f"{part.name}: {doubt}")
        return False
    others, state = board.others(instance), instance.of(part)
    if part.shared and any(each.of(part).leading for each in others):
        return False
    if instance.has(part):
        return True
    if not board.may(instance, Act.PROVISION):
        return False
    # With no check to say otherwise, one that was made under a node's old address is still there.
    exists = part.provisioned is None and any(each.of(part).had for each in board.instances)
    first = state.leading or not (exists or any(e.has(part) for e in others))
    leader = first if part.shared else _is_holder(board, instance)
    # Whatever an earlier script left when it failed is cleared away first.
    debris = state.made is not None and not state.had
    act = Act.UNPROVISION if debris and part.unprovision else Act.PROVISION
    ordered = _order_provisioning(board, instance, act, part, leader=leader)
    if ordered and part.shared and leader:
        instance.mark(part, leading=True)
    return False


def _order_provisioning(
    board: Board, instance: Instance, act: Act, part: Part, *, leader: bool
) -> bool:
    if not board.order(instance, Task(act=act, part=part.name, leader=leader)):
        return False
    # Crash window: this is committed with the order, so a script that is cut short stays in doubt.
    instance.mark(part, made=False)
    return True


def _start(board: Board, instance: Instance, part: Part) -> bool:
    """Whether the resources after it may go on without it."""
    orchestration, state = board.service.open, instance.of(part)
    dispensable = part.optional or not (orchestration or _is_holder(board, instance))
    if (obstacle := _obstacle(instance, part)) is not None:
        if not dispensable:
            board.block(instance, *obstacle)
        return dispensable
    if orchestration is not None:
        if dispensable and f"{instance.name} {Act.START} {part.name}" in orchestration.tried:
            return True
    elif (state.live or state.restarting) if dispensable else instance.armed:
        return _restart(board, instance, part, dispensable=dispensable)
    elif dispensable and part.status is None and state.begun:
        return True
    if _order_start(board, instance, part) and not state.raised:
        instance.mark(part, raised=True, begun=True)
    return False


def _obstacle(instance: Instance, part: Part) -> tuple[str, str] | None:
    if not instance.has(part):
        return Act.START, f"{part.name} is not provisioned"
    if instance.is_up(part) is Answer.UNKNOWN:
        return "status", f"{part.name}: {instance.sight.up_doubts.get(part.name)}"
    return None


def _restart(board: Board, instance: Instance, part: Part, *, dispensable: bool) -> bool:
    window = board.service.spec.restart_window
    times = board.recent(instance.of(part).restarts)
    if len(times) < part.restarts:
        if times and board.now < times[-1] + _RESTART_DELAY:
            board.wake_at(times[-1] + _RESTART_DELAY)
            return False
        if not instance.of(part).restarting:
            count = f"{len(times) + 1} of {part.restarts}"
            board.warn(f"{part.name} is down on {instance.name}; restart {count}")
        if _order_start(board, instance, part):
            instance.mark(part, restarting=False, begun=True, restarts=(*times, board.now))
        else:
            instance.mark(part, restarting=True)
        return False
    if dispensable:
        if times:
            board.wake_at(times[0] + window)
        return True
    spent = f", after {len(times)} restart(s) in {format_duration(window)}" if times else ""
    board.set_back(instance, Act.START, f"{part.name} went down{spent}", "monitor")
    instance.armed = False
    return False


def _order_start(board: Board, instance: Instance, part: Part) -> bool:
    if instance.of(part).live:
        # It has crashed, and what is left of it would be lost sight of.
        board.order(
            instance, Task(act=Act.STOP, part=part.name, leader=_is_holder(board, instance))
        )
        return False
    # The one rule that keeps a service off more nodes than it is meant for.
    elsewhere = sum(not is_down(each) for each in board.others(instance))
    if not part.standby and elsewhere >= board.service.spec.copies:
        return False
    task = Task(act=Act.START, part=part.name, leader=_is_holder(board, instance))
    if not board.order(instance, task):
        return False
    # Crash window: it counts as running from the commit of this order, sent or not.
    instance.mark(part, live=True, excused=False)
    instance.last_start, instance.fenced = board.now, False
    return True
