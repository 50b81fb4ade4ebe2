"""Annexes: the hidden stacks in which pools keep their machines, and services their instances."""

from __future__ import annotations

from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.pools import owner_of
from trueup.model.runs import Ending, Run, Stack, Verdict
from trueup.store import Transaction

# A call that has taken this long makes room for the next, so that hung scripts delay no others.
_OVERTAKE = 1.0


def open_annex(transaction: Transaction, owner: Stack, name: str, now: float) -> None:
    if not transaction.seq(name):
        transaction.lock(name, create=True)
        # Its one run is over from the start: all that happens in it is upkeep.
        run = Run(
            number=1,
            kind="annex",
            revision=0,
            started=now,
            allow_data_loss=True,
            ended=now,
            verdict=Verdict(Ending.SUCCEEDED, "it is open"),
        )
        transaction.save_stack(Stack(name=name, run=run, round=1, paused=owner.paused))


def is_annex(stack: str) -> bool:
    return owner_of(stack) != stack


def unhurried(around: Surroundings) -> Surroundings:
    return replace(around, overtake=_OVERTAKE)
