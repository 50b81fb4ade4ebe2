"""Opens the annex of a stack that has pools, and makes the workers for it."""

from __future__ import annotations

from trueup.controllers.pools.steward import PoolSteward
from trueup.engine.surroundings import Surroundings
from trueup.engine.worker import Worker
from trueup.model.copying import replace
from trueup.model.pools import annex_of, owner_of
from trueup.model.runs import Ending, Run, Stack, Verdict
from trueup.store import Transaction

# A call that has taken this long makes room for the next, so that hung hooks delay no others.
_OVERTAKE = 1.0


def open_annex(transaction: Transaction, owner: Stack, now: float) -> None:
    name = annex_of(owner.name)
    if not transaction.seq(name):
        transaction.lock(name, create=True)
        # Its one run is over from the start: all that happens in it is upkeep.
        verdict = Verdict(Ending.SUCCEEDED, "its pools are open")
        run = Run(
            number=1,
            kind="pools",
            revision=0,
            started=now,
            allow_data_loss=True,
            ended=now,
            verdict=verdict,
        )
        transaction.save_stack(Stack(name=name, run=run, round=1, paused=owner.paused))


def is_annex(stack: str) -> bool:
    return owner_of(stack) != stack


def unhurried(around: Surroundings) -> Surroundings:
    return replace(around, overtake=_OVERTAKE)


def annex_worker(around: Surroundings, annex: str, *, commanded: bool = False) -> Worker:
    return Worker(unhurried(around), annex, None, PoolSteward(annex, commanded=commanded))
