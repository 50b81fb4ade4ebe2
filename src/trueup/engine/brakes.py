"""What keeps healing from mending a sound fleet to death."""

from __future__ import annotations

from trueup.engine.census import Unit, unit_of
from trueup.engine.goals import fallout, guarded
from trueup.engine.moves import Moves, Refused, Waiting
from trueup.engine.orders import Brake, Hold
from trueup.model.copying import replace
from trueup.model.groups import Policy, Share
from trueup.model.records import Record
from trueup.model.waits import HELD

_HOUR = 3600.0
# Unless a group says otherwise, each member may be replaced once an hour, and a few always may.
_FEWEST_PER_HOUR = 5


def brake(moves: Moves, record: Record) -> Brake | None:
    """Why an ill record is not to be healed now."""
    unit = unit_of(record)
    assert unit is not None
    tally = moves.view.census.circle(unit.circle)
    if moves.steward is not None:
        return moves.steward.brake(record, tally, moves.now)
    # Outside a group, one that cannot be seen may well be inside the one that is ill.
    if tally._replace(ill=tally.ill + (tally.unseen if unit.circle else 0)).is_epidemic:
        where = unit.circle or "the stack"
        reason = f"most health checks of {where} fail together, so the fault may lie elsewhere"
        return Brake(Hold.ALL, reason)
    # Not in a run, which may never look at them.
    unsure = tally.unsure if unit.circle and moves.upkeep else 0
    if tally.checking or tally._replace(ill=tally.ill + unsure).is_epidemic:
        return Brake(Hold.BRIEFLY, "")
    if tally.ill == tally.checked and _policy(moves, unit.circle).size > 1:
        reason = f"no member of {unit.circle} passes its check, so the fault may lie elsewhere"
        return Brake(Hold.REPLACEMENT, reason)
    if record.external:
        return Brake(Hold.REPLACEMENT, "it is external, so it is not replaced")
    for each in fallout(record, moves.view.users):
        if guarded(each, moves.catalog):
            reason = f"{each.name} would lose its data, so it is not replaced unasked"
            return Brake(Hold.REPLACEMENT, reason)
    spent = _spent(moves, unit) if moves.upkeep else None
    return Brake(Hold.REPLACEMENT, spent) if spent else None


def leave_to_replace(moves: Moves, old: Record, reason: str, *, cascade: bool) -> bool:
    """Whether replacing it draws on the healing budget. Raises if a daemon may not do it.

    `cascade` says that something it depends on has been made anew.
    """
    if not moves.upkeep or old.healing or old.unwanted or not old.was_ready:
        return False
    unit, run = unit_of(old), moves.run
    if old.broken is None:
        left_over = run.verdict is not None and bool(run.verdict.failures)
        asked = left_over and (run.consent is None or old.name in run.consent)
        if cascade or asked or unit is not None:
            return False
    elif unit is not None:
        if not moves.view.census.of(unit).healing and (spent := _spent(moves, unit)):
            if times := _recent(moves, unit.circle):
                moves.view.agenda.set_alarm(times[0] + _HOUR, old.name)
            raise Waiting(HELD + spent, unit.circle, "heal")
        return True
    raise Refused("replace", f"{reason}; it has no `health`, so only an apply makes it anew")


def charge(moves: Moves, record: Record) -> None:
    """Count a replacement that nobody asked for. Call it before the record says so."""
    view, unit = moves.view, unit_of(record)
    if (
        moves.upkeep
        and moves.steward is None
        and unit is not None
        and not view.census.of(unit).healing
    ):
        heals = {circle: _recent(moves, circle) for circle in view.stack.heals}
        heals[unit.circle] = (*heals.get(unit.circle, ()), moves.now)
        view.stack = replace(view.stack, heals={c: times for c, times in heals.items() if times})


def _spent(moves: Moves, unit: Unit) -> str | None:
    tally = moves.view.census.circle(unit.circle)
    if moves.view.census.of(unit).healing:
        return None
    policy = _policy(moves, unit.circle)
    # One that has vanished is not among the checked, and may be the only one.
    size = policy.size if unit.circle else max(tally.checked + tally.healing, 1)
    at_once = policy.max_healing.of(size, round_up=True)
    if tally.healing >= at_once:
        return f"the budget of {at_once} replacement(s) at a time is in use"
    rate = policy.max_heals_per_hour or Share(max(size, _FEWEST_PER_HOUR))
    if len(_recent(moves, unit.circle)) >= (hourly := rate.of(size, round_up=True)):
        return f"the budget of {hourly} replacement(s) an hour is spent"
    return None


def _policy(moves: Moves, circle: str) -> Policy:
    group = moves.view.wanted.get(circle)
    return (group and group.policy) or Policy()


def _recent(moves: Moves, circle: str) -> tuple[float, ...]:
    return tuple(at for at in moves.view.stack.heals.get(circle, ()) if at + _HOUR > moves.now)
