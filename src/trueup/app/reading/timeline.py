"""A run's events as spans of time, and the history of a resource. All is masked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from trueup.app.addresses import stored_stack
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import InputError
from trueup.model.masking import mask_text
from trueup.model.pools import annex_of
from trueup.model.runs import Event, Run
from trueup.model.services import services_of
from trueup.store import reports

_WORK = ("creating", "configuring", "updating", "deleting")


@dataclass(slots=True)
class Span:
    phase: str
    # The event that began it: its phase, or a step.
    label: str
    start: float
    end: float


@dataclass(slots=True)
class Lane:
    """The making of a resource, or its deletion. A replacement has both."""

    resource: str
    deletion: bool
    start: float
    end: float
    spans: list[Span] = field(default_factory=list)
    # Warnings and errors.
    marks: list[Event] = field(default_factory=list)
    # ready, deleted, retained or failed; None if it has not ended.
    outcome: str | None = None

    def close(self, at: float) -> None:
        if self.spans and self.outcome is None:
            self.spans[-1].end = at
        self.end = at


@dataclass(frozen=True, slots=True)
class Timeline:
    run: Run
    # Its end, or now.
    until: float
    lanes: Sequence[Lane]
    events: Sequence[Event]

    @property
    def is_whole(self) -> bool:
        """False once its first events have been pruned."""
        return bool(self.events) and self.events[0].at <= self.run.started


def list_runs(around: Surroundings, stack: str) -> list[Run]:
    """Those that are kept, newest first."""
    with around.store.read() as transaction:
        stored_stack(transaction, stack)
        return reports.runs(transaction, stack)[::-1]


def timeline(around: Surroundings, stack: str, number: int) -> Timeline:
    with around.store.read() as transaction:
        secrets = stored_stack(transaction, stack).secrets
        if not 0 < number < 2**31 or (run := transaction.run(stack, number)) is None:
            raise InputError(f"'{stack}' has no run {number}, or it has been pruned")
        events = _masked(reports.events_of_run(transaction, stack, run), secrets)
    until = max(run.ended or around.clock(), run.started)
    return Timeline(run, until, lanes(events, until), events)


def resource_events(around: Surroundings, stack: str, resource: str, last: int) -> list[Event]:
    """Newest first."""
    with around.store.read() as transaction:
        secrets = stored_stack(transaction, stack).secrets
        own = reports.events_of_resource(transaction, stack, resource, last)
        # What a pool or a service does is part of no run.
        others = [
            replace(event, run=0)
            for annex in (annex_of(stack), services_of(stack))
            for event in reports.events_of_resource(transaction, annex, resource, last)
        ]
    return _masked(sorted([*own, *others], key=lambda event: -event.id)[:last], secrets)


def lanes(events: Iterable[Event], until: float) -> list[Lane]:
    """In the order in which they began. The wording that this reads is `engine.history`'s."""
    found: dict[tuple[str, bool], Lane] = {}
    for event in events:
        if event.resource is None:
            continue
        word = event.text.partition(" ")[0].removesuffix(":")
        key = event.resource, word in ("deleting", "deleted", "retained", "delete")
        if key not in found and event.level == "info" and not _is_milestone(word):
            continue
        lane = found.setdefault(key, Lane(*key, event.at, event.at))
        if event.level != "info":
            lane.marks.append(event)
        if event.level == "error":
            lane.close(event.at)
            lane.outcome = "failed"
        elif event.level == "info" and _is_milestone(word):
            _advance(lane, word, event)
    for lane in found.values():
        if lane.outcome is None and lane.spans:
            lane.close(until)
    return list(found.values())


def _is_milestone(word: str) -> bool:
    return word in (*_WORK, "step", "ready", "deleted", "retained")


def _advance(lane: Lane, word: str, event: Event) -> None:
    lane.close(event.at)
    if word == "step":
        phase = lane.spans[-1].phase if lane.spans else "configuring"
        lane.spans.append(Span(phase, event.text, event.at, event.at))
    elif word in _WORK:
        lane.spans.append(Span(word, word, event.at, event.at))
    lane.outcome = None if word in (*_WORK, "step") else word


def _masked(events: list[Event], secrets: Sequence[str]) -> list[Event]:
    return [replace(e, text=mask_text(e.text, secrets)) for e in events] if secrets else events
