"""Says in a line what a transaction did to a record."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.model.groups import GROUP_TYPE, SUMMARY_TYPES
from trueup.model.phases import Phase
from trueup.model.records import Record, Verb
from trueup.model.services import INSTANCE_TYPE
from trueup.model.waits import HELD


def tell(old: Record | None, new: Record) -> Iterator[tuple[str, str]]:
    """Level and text of each event."""
    if new.type == INSTANCE_TYPE:
        # Its service tells what it does.
        return
    which = " (duplicate)" if new.stray else ""
    known = f" {new.id}" if new.id and new.id != new.uid else ""
    # A new incarnation's error is its predecessor's, which has been told.
    if new.error and not new.failure and old is not None and _news(old, new):
        then = f"; waiting for {new.waiting_for}" if new.waiting_for else ""
        yield "warning", new.error.brief + then
    if new.broken and new.was_ready and not (old and old.broken):
        yield "warning", f"needs remaking: {new.broken}"
    if old is not None and new.live:
        yield from _tell_of_care(old, new)
    failure = new.failure or new.setback
    if failure and not (old and failure in (old.failure, old.setback)):
        then = "; handing back to the old one" if new.setback and not new.failure else ""
        yield "error", failure.brief + then
    if new.type in SUMMARY_TYPES:
        yield from _tell_of_summary(old, new)
    elif new.phase is Phase.GONE:
        if old is not None and old.live and (new.dying or new.id):
            yield "info", f"{'deleted' if new.dying else 'retained'}{known}{which}"
    elif new.phase not in (old and old.phase, Phase.PENDING, Phase.FAILED):
        yield "info", f"{new.phase}{known}{which}"
    yield from _tell_of_calls(old, new)


def _tell_of_calls(old: Record | None, new: Record) -> Iterator[tuple[str, str]]:
    intent = new.intent
    if intent and not intent.verb.reads:
        if old is not None and old.intent == intent:
            if old.epoch != new.epoch:
                yield "info", f"re-attached to {intent.step}"
        elif intent.verb is Verb.STEP:
            yield "info", f"step {intent.step}"
        elif intent.verb is Verb.HOOK and not new.budget.backoffs:
            yield "info", f"running its {intent.step}"
    if (
        new.doubted
        and new.id is None
        and new.live
        and new.type not in SUMMARY_TYPES
        and not (old and old.doubted)
    ):
        yield "warning", "its create went unanswered; looking for the object before going on"


def _tell_of_summary(old: Record | None, new: Record) -> Iterator[tuple[str, str]]:
    """Its incarnations come and go with no object behind them, so only their arrival is news."""
    if new.phase is Phase.READY and not (old and old.phase is Phase.READY):
        if new.type == GROUP_TYPE:
            yield "info", f"ready: {len(new.uses)} of {new.spec['size']} members serve"
        else:
            yield "info", "ready"


def _tell_of_care(old: Record, new: Record) -> Iterator[tuple[str, str]]:
    if new.drift and new.drift != old.drift and not new.broken:
        yield "warning", f"drifted: {new.drift.cause}"
    if new.illness and not (old.illness or new.proving):
        yield "warning", f"unhealthy: {new.illness.cause}"
    if old.illness and not (new.illness or old.proving) and new.verified > old.verified:
        yield "info", "healthy again"
    if new.cordoned and not old.cordoned:
        yield "info", "taken out of service"
    held = new.waiting_for and new.waiting_for.startswith(HELD) and not new.error
    if held and new.waiting_for != old.waiting_for:
        yield "warning", f"waiting for {new.waiting_for}"


def _news(old: Record, new: Record) -> bool:
    # A hundred throttled tries are one line.
    if old.error is None or new.error is None:
        return True
    return old.error != new.error and (old.error.cause != new.error.cause or new.budget.tries > 0)
