"""Writes what a node has done, and what was seen there afterwards, into its instance."""

from __future__ import annotations

from dataclasses import dataclass

from trueup.controllers.services.board import Board, Fencing, fence_key
from trueup.controllers.services.state import Instance, Kind
from trueup.drivers.services.duties import Act, Answer, Sight, Task
from trueup.drivers.services.spec import Part


@dataclass(frozen=True, slots=True)
class Report:
    """An instance's present duty is over. `cause` says how its script failed, if it did."""

    sight: Sight
    cause: str | None = None


def take_report(board: Board, instance: Instance, report: Report) -> None:
    before, task = instance.sight, instance.task
    take_sight(board, instance, report.sight)
    if not instance.awaited:
        return
    if task is not None and _is_too_soon(board, instance, task, report.cause):
        board.glances.append(instance.name)
        return
    instance.awaited = False
    _take_result(board, instance, report.cause, before)
    if report.cause is not None:
        # A record that has failed is not watched.
        board.assign(instance, None)


def _take_result(board: Board, instance: Instance, cause: str | None, before: Sight) -> None:
    task = instance.task
    if instance.thorough and (task is None or task.act is not Act.UNPROVISION):
        _take_provisioned(board, instance)
    if task is None:
        return
    if task.act is Act.FENCE:
        board.fencings.append(Fencing(fence_key(instance.node), instance.ordered_at, cause))
    elif task.act is Act.START:
        _after_start(board, instance, instance.part(task.part), cause)
    elif task.act is Act.STOP:
        was_down = before.up.get(task.part) is Answer.NO
        _after_stop(board, instance, instance.part(task.part), cause, was_down=was_down)
    elif task.act is not Act.HALT:
        _after_provisioning(board, instance, task, cause)


def take_fencing(board: Board, fencing: Fencing) -> None:
    """For every service on the node, whichever of them ran the fence."""
    for instance in board.instances:
        if fence_key(instance.node) != fencing.key or not instance.runs_any:
            continue
        if fencing.cause is None and instance.last_start <= fencing.began:
            board.warn(f"{instance.name} is fenced")
            write_off(board, instance)
        elif fencing.cause is not None and instance.sight.silent and instance.engaged:
            board.set_back(instance, Act.FENCE, fencing.cause)


def write_off(board: Board, instance: Instance) -> None:
    """Nothing runs there any more. What was seen before, or is on its way, says nothing now."""
    instance.mark_all(live=False, raised=False, undo=False, begun=False, restarts=())
    instance.armed, instance.fenced = False, True
    instance.setbacks.pop(Act.FENCE, None)
    if instance.sight.trouble is None:
        instance.sight = Sight(trouble="it has been fenced", silent=True)
    if instance.awaited and instance.task is not None and instance.task.act is Act.START:
        board.set_back(instance, Act.START, "its node was fenced meanwhile")
    board.assign(instance, None, thorough=instance.awaited and instance.thorough)


def take_sight(board: Board, instance: Instance, sight: Sight) -> None:
    was_lost, instance.sight = instance.sight.trouble is not None, sight
    if sight.trouble is not None:
        if not was_lost:
            board.notes.append(("warning", f"{instance.name} is unreachable: {sight.trouble}"))
        return
    if was_lost:
        board.notes.append(("info", f"{instance.name} answers again"))
        instance.setbacks.pop(Act.FENCE, None)
    instance.answered = True
    # A departing node may be another's machine, and would go on stopping what that one starts.
    surveying = board.service.open is not None and not board.service.open.surveyed
    its_own = surveying or instance.fenced or not board.service.is_departing(instance)
    for part in instance.resources:
        answer = sight.up.get(part.name)
        if answer is Answer.NO:
            instance.mark(part, excused=False)
        elif answer is Answer.YES and its_own and not instance.of(part).excused:
            instance.mark(part, live=True)
    instance.fenced &= instance.engaged


def _take_provisioned(board: Board, instance: Instance) -> None:
    # What a removed node newly sees may be another's, and it would unprovision that.
    staying = board.service.spec.node(instance.name) is not None
    for part in instance.resources:
        state, answer = instance.of(part), instance.sight.provisioned.get(part.name)
        half_made = any(each.of(part).leading for each in board.instances)
        # That it exists does not prove that a script which failed had finished. But one that was
        # whole before is not to be made anew over a check that once said no.
        if answer is Answer.YES and state.had and instance.task is None:
            instance.mark(part, made=True, leading=False)
        elif answer is Answer.YES and state.made is None and staying and not half_made:
            instance.mark(part, made=True)
        # Only a provision goes by a no: it may be for want of the resources before it.
        believed = board.is_provisioning and not _is_hidden(instance, part)
        if answer is Answer.NO and believed and state.made:
            instance.mark(part, made=None, had=True)


def _is_hidden(instance: Instance, part: Part) -> bool:
    """A shared resource may lie on one before it, which is up only where the service runs."""
    earlier = instance.resources[: instance.resources.index(part)] if part.shared else ()
    return any(each.start and instance.is_up(each) is not Answer.YES for each in earlier)


def _is_too_soon(board: Board, instance: Instance, task: Task, cause: str | None) -> bool:
    """A script may return a moment before what it did shows."""
    if cause is not None or task.act not in (Act.START, Act.STOP) or not instance.reachable:
        return False
    part = instance.part(task.part)
    expected = Answer.YES if task.act is Act.START else Answer.NO
    if not (part.status and getattr(part, task.act)) or instance.is_up(part) is expected:
        return False
    if instance.confirm_by is None:
        instance.confirm_by = board.now + board.service.spec.settle
    return board.now < instance.confirm_by


def _shortfall(instance: Instance, part: Part, act: Act, cause: str | None) -> str | None:
    """Why a start or a stop does not count. Its check has the last word, if it has one."""
    if part.status is None:
        return cause
    answer = instance.is_up(part)
    if answer is (Answer.YES if act is Act.START else Answer.NO):
        return None
    if cause := cause or instance.sight.trouble:
        return cause
    if answer is Answer.UNKNOWN:
        return f"its status is unknown: {instance.sight.up_doubts.get(part.name)}"
    if getattr(part, act) is None:
        return "it is up, and has no `stop` script"
    return f"it reported success, but its status is {'down' if act is Act.START else 'up'}"


def _after_start(board: Board, instance: Instance, part: Part, cause: str | None) -> None:
    where = f"{instance.name}: {part.name}"
    if (shortfall := _shortfall(instance, part, Act.START, cause)) is None:
        if cause is not None:
            board.warn(f"start reported a failure on {where}, but it is up: {cause}")
    elif part.optional:
        board.warn(f"start failed on {where}, which is optional: {shortfall}")
        if part.status is None:
            instance.mark(part, undo=True)
    elif instance.of(part).raised:
        board.set_back(instance, Act.START, f"{part.name}: {shortfall}")
        _undo(instance, part)
    else:
        board.warn(f"restart failed on {where}: {shortfall}")


def _undo(instance: Instance, failed: Part) -> None:
    """Standby resources that came up stay, as they would on any node."""
    for part in instance.resources:
        undo = instance.of(part).raised and (part is failed or not part.standby)
        instance.mark(part, undo=undo, raised=False)


def _after_stop(
    board: Board, instance: Instance, part: Part, cause: str | None, *, was_down: bool
) -> None:
    where = f"{instance.name}: {part.name}"
    shortfall = _shortfall(instance, part, Act.STOP, cause) or _unstoppable(board, instance, part)
    if shortfall is not None and (instance.must_stop(part) or not instance.reachable):
        board.set_back(instance, Act.STOP, f"{part.name}: {shortfall}")
        return
    if shortfall is not None:
        board.warn(f"stop failed on {where}, which is optional: {shortfall}")
        instance.mark(part, excused=True)
    elif cause is not None and not was_down:
        board.warn(f"stop reported a failure on {where}, but it is down: {cause}")
    if part.status is None and not instance.of(part).undo:
        instance.mark(part, begun=False, restarts=())
    _recheck_if_removed(board, instance)
    instance.mark(part, live=False, undo=False)


def _unstoppable(board: Board, instance: Instance, part: Part) -> str | None:
    """With neither script, nothing says that it has stopped. That need not keep it for ever."""
    orchestration = board.service.open
    if instance.of(part).undo or (orchestration and orchestration.kind is Kind.UNPROVISION):
        return None
    helpless = part in instance.core and not any(p.stop or p.status for p in instance.core)
    return "it has no `stop` script" if helpless else None


def _recheck_if_removed(board: Board, instance: Instance) -> None:
    """One of the other nodes may be the same machine under a new name."""
    if board.service.is_departing(instance):
        for other in board.others(instance):
            other.recheck = True


def _after_provisioning(board: Board, instance: Instance, task: Task, cause: str | None) -> None:
    part, making = instance.part(task.part), task.act is Act.PROVISION
    # A follower that has let go of a shared resource may well see it still.
    shows = not _is_hidden(instance, part) if making else task.leader or not part.shared
    if cause is None and part.provisioned and shows:
        answer = instance.sight.provisioned.get(part.name, Answer.UNKNOWN)
        if answer is Answer.UNKNOWN:
            doubt = instance.sight.trouble or instance.sight.provisioned_doubts.get(part.name)
            cause = f"`provisioned` could not tell: {doubt}"
        elif (answer is Answer.YES) != making:
            cause = f"it reported success, but `provisioned` says {answer}"
    if cause is not None:
        board.set_back(instance, task.act, f"{part.name}: {cause}")
        _undo(instance, part)
        return
    if making:
        instance.mark(part, made=True)
    else:
        instance.mark(part, made=None, had=False)
        _recheck_if_removed(board, instance)
    spec = board.service.spec
    wanted = spec.node(instance.name) and any(each.name == part.name for each in spec.resources)
    # A leader that has only cleared away what it left half made goes on to make it.
    if instance.of(part).leading and (making or not (wanted and board.is_provisioning)):
        instance.mark(part, leading=False)
        # What the leader does to a shared resource changes what its followers see.
        for follower in board.others(instance):
            follower.recheck = True
