"""Runs as they stand in the store, for those who follow one from outside its worker."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from trueup.app.addresses import stored_stack
from trueup.app.missing import NotFound
from trueup.app.reading.history import History
from trueup.app.reading.status import ResourceStatus, shown_outputs
from trueup.app.running import Progress
from trueup.engine.surroundings import Surroundings
from trueup.engine.view import View
from trueup.model.records import Failure
from trueup.model.runs import Ending, Event, Run, Stack
from trueup.store import Transaction, pages

_MOST_EVENTS = 5000


@dataclass(frozen=True, slots=True)
class RunStatus:
    stack: str
    number: int
    kind: str
    revision: int
    started: float
    # These are empty while it is open.
    ended: float | None = None
    ending: Ending | None = None
    verdict: str | None = None
    failures: tuple[Failure, ...] = ()
    # Only of the stack's latest run.
    outputs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class RunNews:
    run: RunStatus
    events: tuple[Event, ...]
    # What to ask for the next news after, and whether there is more already.
    after: str
    more: bool


def list_runs(around: Surroundings, name: str, before: int | None, limit: int) -> list[RunStatus]:
    with around.store.read() as transaction:
        stack = stored_stack(transaction, name)
        return [_status(stack, run) for run in pages.runs(transaction, name, before, limit)]


def run_status(around: Surroundings, name: str, number: int) -> RunStatus:
    with around.store.read() as transaction:
        return _status(*_stored(transaction, name, number))


def news(around: Surroundings, name: str, number: int, after: str) -> RunNews:
    # The run is read first, so that a verdict comes with all the events before it.
    with around.store.read() as transaction:
        stack, run = _stored(transaction, name, number)
    history = History.at(around, name, after, pools=False)
    events = [event for event, _ in history.read_first(_MOST_EVENTS)]

    def belongs(event: Event) -> bool:
        """A service's events are part of no run, but tell how one that waits for it goes."""
        if event.run:
            return event.run == number
        meanwhile = run.started <= event.at <= (run.ended or event.at)
        return meanwhile and (run.only is None or event.resource in run.only)

    own = tuple(filter(belongs, events))
    return RunNews(_status(stack, run), own, history.cursor, len(events) == _MOST_EVENTS)


def unfinished(around: Surroundings, name: str, number: int) -> list[ResourceStatus]:
    """What is not yet confirmed, of the resources that the run is about."""
    with around.store.read() as transaction:
        stack, run = _stored(transaction, name, number)
        revision, records = transaction.revision(name, stack.revision), transaction.records(name)
    view, wanted = View(stack), revision.definition.resources if revision else {}
    for each in sorted(wanted):
        view.want(each, wanted[each])
    for record in records:
        view.load(record)
    view.begin_round(run.only)
    for resource in wanted.values():
        current = view.current(resource.name)
        needed = (each for each in resource.depends_on if view.in_scope(each))
        if current and view.is_sound(current) and all(each in view.settled for each in needed):
            view.settled[resource.name] = current
    return Progress(view, []).unfinished()


def _stored(transaction: Transaction, name: str, number: int) -> tuple[Stack, Run]:
    stack = stored_stack(transaction, name)
    if (run := transaction.run(name, number)) is None:
        raise NotFound(f"'{name}' has no run {number} on record")
    return stack, run


def _status(stack: Stack, run: Run) -> RunStatus:
    head = (stack.name, run.number, run.kind, run.revision, run.started)
    if (verdict := run.verdict) is None:
        return RunStatus(*head)
    outputs = shown_outputs(stack) if stack.run == run else {}
    return RunStatus(*head, run.ended, verdict.ending, verdict.text, verdict.failures, outputs)
