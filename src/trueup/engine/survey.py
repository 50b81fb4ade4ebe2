"""Looks at the world for a plan. It writes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from trueup.engine.calls import Call
from trueup.engine.orders import Failed, Seen
from trueup.engine.worker import Surroundings
from trueup.model.errors import DriverError, ErrorClass
from trueup.model.records import Record, Verb

# A plan is not worth a long wait: what it cannot tell, it says so.
_TRIES = {ErrorClass.THROTTLED: 20, ErrorClass.TRANSIENT: 3}


def survey(around: Surroundings, stack: str, records: Iterable[Record]) -> dict[str, Seen | Failed]:
    """Raises DriverError if a provider refuses the credentials."""
    dispatcher, site = around.dispatcher(), around.site(stack)
    looks: dict[str, Seen | Failed] = {}
    tries: Counter[str] = Counter()

    def look(record: Record) -> None:
        tries[record.uid] += 1
        driver = around.catalog.driver(record.type)
        dispatcher.submit(Call(site, driver, record, around.clock(), planning=True))

    for record in records:
        if _worth_a_look(record, around.catalog.driver(record.type).detached):
            look(record)
    while dispatcher.open:
        dispatcher.pump()
        for call, outcome in dispatcher.wait(0.2):
            record = call.record
            if isinstance(outcome, Failed) and outcome.kind is ErrorClass.CREDENTIALS:
                if record.live:
                    raise DriverError(
                        outcome.kind, f"check failed on {record.name}: {outcome.cause}"
                    )
            elif isinstance(outcome, Failed) and tries[record.uid] < _TRIES.get(outcome.kind, 0):
                look(record)
            elif isinstance(outcome, Seen | Failed):
                looks[record.uid] = outcome
    return looks


def _worth_a_look(record: Record, detached: bool) -> bool:
    if record.tombstone:
        return True
    # One script runs per incarnation, so one that may still be running is not checked on.
    running = detached and record.intent is not None and record.intent.verb is not Verb.LOOK
    doomed = record.dying or (record.broken is not None and not record.was_ready)
    return record.id is not None and not (running or doomed)
