"""Undoes the knot in which a resource needs a claim whose holder waits for that very resource.

A holder gives a claim up when it is fitted to its new goal, which is after its dependencies.
"""

from __future__ import annotations

from collections.abc import Iterable

from trueup.engine.goals import Goal, Known, compare, resolve
from trueup.engine.moves import Moves
from trueup.engine.view import View
from trueup.model.driver import Claim
from trueup.model.records import Record
from trueup.model.specs import BadSpec


def untie(moves: Moves, holder: Record, claim: Claim, claimant: str) -> None:
    """Retire the holder ahead of its turn. If it only lets go, its turn may take it back."""
    view = moves.view
    if moves.upkeep or holder.member or holder.setback or not view.in_scope(holder.name):
        return
    if not _leads_to(view, _dependencies(view, holder.name), claimant):
        return
    goal = _goal_so_far(moves, holder)
    try:
        like = holder if holder.type == goal.resource.type else None
        if any(each.key == claim.key for each in goal.claims(goal.spec(like))):
            # It may still want the claim, and nothing is given up for a guess.
            return
        replaced = compare(holder, goal).replace
    except BadSpec:
        return
    reason = f"{claim.key} is needed by {claimant}"
    if not (claim.movable and claim in holder.holds):
        moves.evict(holder, reason)
        return
    if replaced:
        moves.check_consent([holder], reason)
    moves.retire(holder)


def _goal_so_far(moves: Moves, holder: Record) -> Goal:
    view = moves.view

    def uid_of(name: str) -> str:
        return current.uid if (current := view.current(name)) else name

    resource = view.wanted[holder.name]
    driver = moves.catalog.driver(resource.type)
    return resolve(resource, driver, Known(moves.catalog, view.settled), uid_of)


def _leads_to(view: View, names: Iterable[str], target: str) -> bool:
    """Whether any of them is the target or waits for it, through dependencies and claims."""
    queue = list(names)
    seen = set(queue)
    while queue and target not in seen:
        name = queue.pop()
        found = {*_dependencies(view, name), *_holders(view, name)} - seen
        seen |= found
        queue += found
    return target in seen


def _dependencies(view: View, name: str) -> list[str]:
    """Those that it still waits for. A group may go on without some of its members."""
    resource = view.wanted.get(name)
    if resource is None or resource.policy is not None:
        return []
    return [each for each in resource.depends_on if each not in view.settled]


def _holders(view: View, name: str) -> list[str]:
    """Of the claims that it waits for, where the holder has not been told to give way."""
    current = view.current(name)
    uids = (view.holders.get(claim.key) for claim in current.claims) if current else ()
    holders = (view.records[uid] for uid in uids if uid is not None)
    return [each.name for each in holders if not each.retired]
