"""Expired credentials look like dead machines, so something must be seen to work before one goes.

The witness is most of its neighbours passing, or a machine that was started since it fell ill, or
failing both its own delete.
"""

from __future__ import annotations

import math

from trueup.controllers.pools.books import Books
from trueup.engine.census import Tally
from trueup.engine.orders import Brake, Hold
from trueup.model.pools import Machine, MachineState

# If only the check is broken, a trial costs a sound machine. It does so once in this time.
_BETWEEN_LOSSES = 3600.0


def pool_brake(books: Books, machine: Machine, tally: Tally, now: float) -> Brake | None:
    stock = books.stock(machine.pool)
    pool = stock.standing()
    good_start = pool.last_good_start or 0.0
    if good_start >= (machine.ill_since or math.inf):
        return None
    if not tally.is_epidemic and tally.ill < tally.checked:
        return Brake(Hold.BRIEFLY, "") if tally.checking else None
    fails = "most health checks fail" if tally.is_epidemic else "its health check fails"
    if stock.is_failing(now):
        return Brake(Hold.ALL, f"{fails}, and {pool.name} cannot start a machine: {pool.error}")
    if tally.checking or (pool.starting and not tally.is_epidemic):
        return Brake(Hold.BRIEFLY, "")
    lately = pool.lost_at is not None and good_start < pool.lost_at > now - _BETWEEN_LOSSES
    if not (pool.starting or lately):
        chosen = books.machines.get(stock.on_trial or 0)
        # One that nobody has borrowed goes first.
        fit = machine.state is not MachineState.TAKEN or not pool.counts.get(MachineState.AILING)
        if fit and (chosen is None or chosen.ill_since is None or chosen.id == machine.id):
            stock.on_trial = machine.id
            return Brake(Hold.TRIAL, f"{fails}, and so does its delete")
    return Brake(Hold.ALL, f"{fails}, and no new machine of {pool.name} has passed")
