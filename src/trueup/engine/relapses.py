"""A daemon takes up again what has failed, ever more slowly."""

from __future__ import annotations

from trueup.engine.budget import renew
from trueup.engine.moves import Moves
from trueup.model.copying import replace
from trueup.model.errors import ErrorClass
from trueup.model.records import Record

_FIRST, _LONGEST = 2.0, 900.0


def take_up_again(moves: Moves, record: Record) -> None:
    if record.failure is None or record.intent is not None or not _is_worth_it(record):
        return
    view, now = moves.view, moves.now
    if record.due is None:
        delay = min(_FIRST * 2 ** min(record.relapses, 16), _LONGEST)
        view.put(replace(record, due=now + delay, waiting_for="another try"))
    elif record.due <= now:
        disposable = record.member is not None or record.healing
        if disposable and record.id is not None and not (record.was_ready or record.retired):
            record = replace(record, broken=record.broken or record.failure.cause)
        renewed = renew(record, moves.round, now)
        # One try each time: the run has had its retries.
        budget = replace(renewed.budget, tries=record.retries)
        view.put(
            replace(renewed, budget=budget, evicted=record.evicted, relapses=record.relapses + 1)
        )


def _is_worth_it(record: Record) -> bool:
    """A script that failed for good in a run is not run again behind the operator's back."""
    passing = record.error is not None and record.error.kind is not ErrorClass.PERMANENT
    kept_up = record.retired or record.member is not None or record.healing
    return passing or kept_up or not record.proving
