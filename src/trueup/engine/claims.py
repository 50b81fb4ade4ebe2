"""Takes claims for an incarnation, has their holders make way, and hands them back on failure."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from trueup.engine.deadlocks import untie
from trueup.engine.moves import Moves, Refused
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.driver import Claim
from trueup.model.errors import ErrorClass
from trueup.model.records import Record, merged
from trueup.model.waits import on_holder

# `STACK/RESOURCE`, if another stack holds a key.
HolderElsewhere = Callable[[str], str | None]


def take_claims(moves: Moves, record: Record, elsewhere: HolderElsewhere) -> str | None:
    """All or none, so that two claimants cannot each sit on half. Returns what it waits for."""
    if not record.claims or record.failure is not None:
        return None
    held = {claim.key for claim in record.holds}
    missing = [claim for claim in record.claims if claim.key not in held]
    # Until it is made, holding a claim is only a word: a latecomer can still have got there first.
    blocked = _await_latecomers(moves, record.claims if record.id is None else missing, record)
    # Immovable ones first: a holder that must go anyway need not let go of anything.
    for claim in sorted(missing, key=lambda claim: claim.movable):
        blocked = _free(moves, claim, record, elsewhere) or blocked
    if missing and blocked is None:
        # Crash window: the claim is on record before anything is attached or made.
        moves.view.put(replace(record, holds=(*record.holds, *missing)))
    return blocked


def hand_back(moves: Moves, successor: Record) -> Record | None:
    """If a hand-over has failed: see the successor gone, and let the old one take its claims."""
    lender = _lender(moves, successor)
    if lender is None or (failure := successor.failure or lender.failure) is None:
        return None
    if any(
        each.error and each.error.kind is ErrorClass.CREDENTIALS for each in (successor, lender)
    ):
        return None
    moves.retire(successor, evicted=True)
    return moves.view.put(replace(moves.revive(lender), setback=failure))


def _lender(moves: Moves, successor: Record) -> Record | None:
    for record in () if successor.was_ready else moves.view.of(successor.name):
        fit = record.live and not (record.dying or record.evicted or record.broken)
        if fit and (record.successor == successor.uid or _has_let_go(record, successor)):
            return record
    return None


def _has_let_go(record: Record, successor: Record) -> bool:
    """It may have done so for an earlier successor, in a run that was cut short."""
    lost = (claim for claim in record.claims if claim.movable and claim not in record.holds)
    return record.retired and record.was_ready and any(claim in successor.claims for claim in lost)


def _free(moves: Moves, claim: Claim, claimant: Record, elsewhere: HolderElsewhere) -> str | None:
    view = moves.view
    if claim.key not in view.holders:
        if (other := elsewhere(claim.key)) is not None:
            raise Refused("claim", f"{claim.key} is held by {other}")
        return None
    view.await_claim(claim.key, claimant.name)
    holder = view.records[view.holders[claim.key]]
    if not holder.retired:
        untie(moves, holder, claim, claimant.name)
        holder = view.records[holder.uid]
    if holder.retired and view.in_scope(holder.name):
        holder = moves.renewed(holder)
        movable = claim.movable and claim in holder.holds
        if holder.dying:
            pass
        elif holder.evicted or holder.broken or not (movable and holder.was_ready):
            moves.evict(holder, f"{claim.key} is needed by {claimant.name}")
        else:
            heir = _heir(view, holder, claimant)
            if claim.key not in holder.yielding or holder.successor != heir:
                yielding = merged(holder.yielding, [claim.key])
                view.put(replace(moves.restarted(holder), yielding=yielding, successor=heir))
    who = "its predecessor" if holder.name == claimant.name else holder.name
    return on_holder(claim.key, who)


def _await_latecomers(moves: Moves, claims: Sequence[Claim], claimant: Record) -> str | None:
    """A duplicate has on the provider what its original claimed, though no record holds it."""
    if not claims:
        return None
    view = moves.view
    unseen = (each for each in view.tombstones() if each.verified < moves.round)
    for record in (*unseen, *(each for each in view.strays() if each.live)):
        claim = next((each for each in claims if each in record.claims), None)
        if claim is not None and record.name != claimant.name and view.in_scope(record.name):
            view.deferred[claimant.name] = None
            return on_holder(claim.key, record.name)
    return None


def _heir(view: View, holder: Record, claimant: Record) -> str:
    """Several may want what it holds. Its own replacement comes first, then the first to ask."""
    rival = view.records.get(holder.successor or "")
    if rival is None or not rival.live or rival.retired or claimant.name == holder.name:
        return claimant.uid
    return rival.uid
