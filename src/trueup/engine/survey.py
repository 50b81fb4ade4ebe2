"""Looks at the world and runs health checks, for a plan or a watch. It writes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from trueup.engine.calls import Call
from trueup.engine.decide import strays_of
from trueup.engine.orders import Failed, Ran, Seen
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import DriverError, ErrorClass
from trueup.model.phases import Phase
from trueup.model.records import Record

# A plan is not worth a long wait: what it cannot tell, it says so.
_TRIES = {ErrorClass.THROTTLED: 20, ErrorClass.TRANSIENT: 3}


def survey(around: Surroundings, stack: str, records: Iterable[Record]) -> dict[str, Seen | Failed]:
    """Raises DriverError if a provider refuses the credentials."""
    dispatcher, site = around.dispatcher(), around.site(stack)
    looks: dict[str, Seen | Failed] = {}
    tries: Counter[str] = Counter()

    def ask(record: Record, *, probing: bool = False) -> None:
        tries[record.uid] += 1
        driver, now = around.catalog.driver(record.type), around.clock()
        dispatcher.submit(Call(site, driver, record, now, planning=True, probing=probing))

    for record in records:
        if _worth_a_look(record, around.catalog.driver(record.type).detached):
            ask(record)
    while dispatcher.open:
        dispatcher.pump()
        for call, outcome in dispatcher.wait(0.2):
            record = call.record
            if call.probing:
                seen = looks[record.uid]
                assert isinstance(outcome, Ran | Failed)
                assert isinstance(seen, Seen)
                looks[record.uid] = replace(seen, ailment=outcome.cause)
            elif isinstance(outcome, Failed) and outcome.kind is ErrorClass.CREDENTIALS:
                if record.live:
                    raise DriverError(
                        outcome.kind, f"check failed on {record.name}: {outcome.cause}"
                    )
            elif isinstance(outcome, Failed) and tries[record.uid] < _TRIES.get(outcome.kind, 0):
                ask(record)
            elif isinstance(outcome, Seen | Failed):
                looks[record.uid] = outcome
                if (
                    isinstance(outcome, Seen)
                    and record.care.health
                    and is_in_order(record, outcome)
                ):
                    ask(record, probing=True)
    return looks


def is_whole(seen: Seen) -> bool:
    own = seen.own
    return own is not None and not (own.gone or own.going or own.broken)


def is_in_order(record: Record, seen: Seen) -> bool:
    flawed = seen.step is not None or seen.ailment is not None or strays_of(record, seen)
    return record.phase is Phase.READY and is_whole(seen) and not flawed


def _worth_a_look(record: Record, detached: bool) -> bool:
    if record.tombstone:
        return True
    # One script runs per incarnation, so one that may still be running is not checked on.
    running = detached and record.intent is not None and not record.intent.verb.reads
    doomed = record.dying or (record.broken is not None and not record.was_ready)
    return record.id is not None and not (running or doomed)
