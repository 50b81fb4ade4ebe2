"""Makes the workers for the annex of a stack that has pools."""

from __future__ import annotations

from trueup.controllers.annexes import unhurried
from trueup.controllers.pools.steward import PoolSteward
from trueup.engine.surroundings import Surroundings
from trueup.engine.worker import Worker


def annex_worker(around: Surroundings, annex: str, *, commanded: bool = False) -> Worker:
    return Worker(unhurried(around), annex, None, PoolSteward(annex, commanded=commanded))
