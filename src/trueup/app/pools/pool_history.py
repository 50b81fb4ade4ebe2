"""How full each pool is and how many tickets wait for it: now, and over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from trueup.engine.surroundings import Surroundings
from trueup.model.pools import Pool, owner_of
from trueup.store import reports
from trueup.store.ledger import Ledger
from trueup.store.reports import Sample

# Samples within one such stretch share a row, however many daemons take them.
_SLOT = 10


def sample(pool: Pool, wishes: Sequence[tuple[tuple[str, ...], int]]) -> Sample:
    suited = (count for tags, count in wishes if pool.score(tags) is not None)
    machines = {state: count for state, count in pool.counts.items() if count}
    return Sample(0, machines) if pool.closing else Sample(pool.max, machines, sum(suited))


class Sampler:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._seq = 0

    def tick(self) -> None:
        store, now = self._around.store, self._around.clock()
        changed: dict[tuple[str, str], Sample] = {}
        with store.read() as transaction:
            ledger = Ledger(transaction)
            if (seq := ledger.seq()) == self._seq:
                return
            wishes = ledger.wishes()
            for pool in ledger.pools():
                key = owner_of(pool.stack), pool.name
                stored = reports.samples(transaction, *key, since=now)
                if not stored or stored[-1][1] != sample(pool, wishes):
                    changed[key] = sample(pool, wishes)
        if changed:
            with store.write() as transaction:
                reports.save_samples(transaction, int(now) // _SLOT * _SLOT, changed)
        self._seq = seq


def history(
    around: Surroundings, stack: str, pool: str, start: float, step: float, steps: int
) -> list[Sample | None]:
    """How it stood at the end of each step, with the longest queue seen during it.

    None stands for the time before its first sample.
    """
    with around.store.read() as transaction:
        left = reports.samples(transaction, stack, pool, start)[::-1]
    series: list[Sample | None] = []
    held: Sample | None = None
    for number in range(steps):
        while left and left[-1][0] <= start + number * step:
            held = left.pop()[1]
        longest = held.waiting if held else 0
        while left and left[-1][0] < start + (number + 1) * step:
            held = left.pop()[1]
            longest = max(longest, held.waiting)
        series.append(held and replace(held, waiting=longest))
    return series
