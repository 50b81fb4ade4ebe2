"""Which records are unfinished, for how long, and when that becomes too long."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from trueup.model.durations import format_duration
from trueup.model.masking import mask_text
from trueup.model.phases import Phase
from trueup.model.records import Record
from trueup.store import Transaction, reports

# A worker acts on a deadline at once, and on a next attempt as soon as it has room.
_PAST_DEADLINE, _PAST_DUE = 60.0, 300.0
# For what is tried again and again, and so never misses a deadline.
TOO_LONG = 3600.0


@dataclass(frozen=True, slots=True)
class Unfinished:
    """A record that is neither ready nor gone. Its texts are masked."""

    uid: str
    name: str
    phase: str
    since: float
    # Its last error, or else what it waits for.
    cause: str
    # When it is overdue, and for what reason. None while its stack is left alone.
    overdue_at: float | None
    lateness: str

    def is_overdue(self, now: float) -> bool:
        return self.overdue_at is not None and self.overdue_at <= now


class UnfinishedRecords:
    """Reads a stack again only once it has changed."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[int, list[Unfinished]]] = {}

    def of(self, transaction: Transaction, name: str, seq: int) -> list[Unfinished]:
        if (known := self._known.get(name)) is None or known[0] != seq:
            stack = transaction.stack(name)
            assert stack is not None
            found = reports.unfinished_records(transaction, name)
            known = seq, [_judge(each, stack.secrets, stack.left_alone) for each in found]
            self._known[name] = known
        return known[1]


def _judge(record: Record, secrets: Collection[str], left_alone: bool) -> Unfinished:
    since = record.left_ready or record.born
    patience = max(TOO_LONG, record.timeout)
    limits = [(since + patience, f"it has been unfinished for over {format_duration(patience)}")]
    deadline = record.budget.deadline
    if record.due is not None:
        limits.append((record.due + _PAST_DUE, "its next attempt is due, and no worker makes it"))
    if deadline is not None and record.phase is not Phase.FAILED and (record.intent or record.due):
        limits.append((deadline + _PAST_DEADLINE, "its deadline has passed, and no worker acts"))
    at, lateness = min(limits)
    cause = mask_text(_cause(record), {*secrets, *record.secrets})
    return Unfinished(
        record.uid,
        record.name,
        record.phase.value,
        since,
        cause,
        None if left_alone else at,
        lateness,
    )


def _cause(record: Record) -> str:
    if fault := record.failure or record.error:
        return fault.brief
    if record.waiting_for:
        return f"waiting for {record.waiting_for}"
    return record.broken or (f"{record.intent.step} was begun" if record.intent else "")
