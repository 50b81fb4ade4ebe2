"""The geometry of the charts. Widths are percentages, so that they fit any screen."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from trueup.app.pools.pool_history import history
from trueup.engine.surroundings import Surroundings
from trueup.model.durations import format_duration
from trueup.store.reports import Sample

SPANS = {"15m": 900, "1h": 3600, "6h": 6 * 3600, "24h": 86400, "7d": 7 * 86400}
_STEPS = 90
# From the bottom up. A leaked machine no longer counts against `max`.
_LAYERS = {
    "taken": ("taken",),
    "free": ("free",),
    "starting": ("starting",),
    "other": ("checking", "ailing", "returned", "releasing", "leaving"),
}
_ROUND_TIMES = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


@dataclass(frozen=True, slots=True)
class Stretch:
    """A time for which a pool stood alike."""

    left: float
    width: float
    start: float
    layers: Mapping[str, int]
    max: int
    waiting: int


@dataclass(frozen=True, slots=True)
class PoolChart:
    stretches: Sequence[Stretch]
    most_machines: int
    most_waiting: int
    ticks: Sequence[tuple[float, str]]


def layers(machines: Mapping[str, int]) -> dict[str, int]:
    counts = {name: sum(machines.get(s, 0) for s in states) for name, states in _LAYERS.items()}
    return {name: count for name, count in counts.items() if count}


def pool_chart(around: Surroundings, stack: str, pool: str, span: int) -> PoolChart:
    step = span / _STEPS
    # On a fixed grid, so that the past does not shimmer from one update to the next.
    start = (around.clock() // step + 1) * step - span
    stretches = list(_stretches(history(around, stack, pool, start, step, _STEPS), start, step))
    return PoolChart(
        stretches,
        max([1, *(max(each.max, sum(each.layers.values())) for each in stretches)]),
        max([1, *(each.waiting for each in stretches)]),
        [(100 - left, f"{label} ago" if left else "now") for left, label in ticks(span, 4)],
    )


def _stretches(series: Sequence[Sample | None], start: float, step: float) -> Iterator[Stretch]:
    done, share = 0, 100 / len(series)
    for sample, alike in itertools.groupby(series):
        steps = len(list(alike))
        if sample is not None:
            place = done * share, steps * share, start + done * step
            yield Stretch(*place, layers(sample.machines), sample.max, sample.waiting)
        done += steps


def ticks(seconds: float, most: int = 6) -> list[tuple[float, str]]:
    """Round times from 0 on, each with its place."""
    seconds = max(seconds, 0.001)
    days = math.ceil(seconds / most / 86400) * 86400
    step = next((s for s in (0.05, 0.1, 0.25, 0.5, *_ROUND_TIMES) if s * most >= seconds), days)
    times = (step * number for number in range(int(seconds / step) + 1))
    return [(100 * at / seconds, format_duration(at) if at else "0") for at in times]
