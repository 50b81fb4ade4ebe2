"""Tells a URL of failed runs, overdue records and services in trouble, at least once.

What is to be told is worked out from the store and put in an outbox there, so it does not matter
which process failed the run, whether a daemon was up at the time, or how many are.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from trueup.app.background.journal import Journal
from trueup.app.monitoring.overdue import Unfinished, UnfinishedRecords
from trueup.controllers.services.state import Service
from trueup.engine.surroundings import Surroundings
from trueup.model.durations import format_duration
from trueup.model.errors import TrueupError
from trueup.model.masking import mask
from trueup.model.pools import owner_of
from trueup.model.records import Failure
from trueup.model.runs import Ending, Run
from trueup.model.services import holds_services
from trueup.store import Transaction, daemons, notices, reports, services

# Longer than a request may take, so that another daemon resends only what a dead one had.
CLAIM = 30.0
_FIRST_BACKOFF, _LONGEST_BACKOFF = 2.0, 900.0
_MOST_LISTED = 20
# A failover that is only slow is no news.
_SERVICE_PATIENCE = 60.0

# What one notice could tell of, by key, and how to word it for those that are news.
_News = tuple[Sequence[str], Callable[[Sequence[str]], Mapping[str, Any]]]


class Webhook:
    """`post` sends a body, and returns why it was not accepted, or None."""

    def __init__(
        self, around: Surroundings, journal: Journal, post: Callable[[str], str | None]
    ) -> None:
        self._around = around
        self._journal = journal
        self._post = post
        self._began: float | None = None
        self._unfinished = UnfinishedRecords()
        self._services: dict[str, tuple[int, list[Service]]] = {}
        # For each stack: its `seq`, and its last run with a verdict, as far as they are dealt with.
        self._read: dict[str, tuple[int, int]] = {}

    def tick(self, stopping: threading.Event) -> None:
        self.gather()
        while not stopping.is_set() and self.send_one():
            pass

    def gather(self) -> None:
        store, now = self._around.store, self._around.clock()
        if self._began is None:
            with store.write() as transaction:
                self._began = notices.began(transaction, now)
        # A run as old as the outbox's memory would be told again.
        since = max(self._began, now - notices.KEPT)
        news: list[_News] = []
        read = dict(self._read)
        with store.read() as transaction:
            for name, seq in daemons.seqs(transaction).items():
                # The daemon says so itself if a stack cannot be read. The others still matter.
                with suppress(TrueupError):
                    if holds_services(name):
                        news += self._of_services(transaction, name, seq, since, now)
                        continue
                    news += self._overdue(transaction, name, seq, now)
                    known, last = read.get(name, (0, 0))
                    if seq != known and owner_of(name) == name:
                        ended = [r for r in reports.runs(transaction, name, last) if r.verdict]
                        news += _failed(transaction, name, ended, since)
                        read[name] = seq, ended[-1].number if ended else last
            news = [each for each in news if notices.untold(transaction, each[0])]
        if news:
            self._enter(news, now)
        self._read = read

    def send_one(self) -> bool:
        """False if nothing is due."""
        store, clock = self._around.store, self._around.clock
        with store.read() as transaction:
            if notices.next_due(transaction, clock()) is None:
                return False
        with store.write() as transaction:
            notice = notices.claim(transaction, clock(), clock() + CLAIM)
        if notice is None:
            return False
        # Crash window: a kill from here on has it sent again, with the same id, after CLAIM.
        error = self._post(notice.body)
        pause = min(_FIRST_BACKOFF * 2 ** min(notice.tries - 1, 16), _LONGEST_BACKOFF)
        with store.write() as transaction:
            if error is None:
                notices.delivered(transaction, notice)
            else:
                notices.put_off(transaction, notice, clock() + pause, error)
        if error is not None:
            then = f"trying again in {format_duration(pause)}"
            self._journal.say("warning", f"the webhook failed: {error}; {then}")
        return True

    def _overdue(self, transaction: Transaction, name: str, seq: int, now: float) -> list[_News]:
        late = {
            f"overdue {each.uid} {each.since:.0f}": each
            for each in self._unfinished.of(transaction, name, seq)
            if each.is_overdue(now)
        }
        if not late:
            return []
        return [(list(late), lambda keys: _of_overdue(owner_of(name), [late[k] for k in keys]))]

    def _of_services(
        self, transaction: Transaction, annex: str, seq: int, since: float, now: float
    ) -> list[_News]:
        if self._services.get(annex, (0,))[0] != seq:
            found = services.changed(transaction, Service, annex).values()
            self._services[annex] = seq, [each for each in found if each is not None]
        return [n for each in self._services[annex][1] for n in _of_service(each, since, now)]

    def _enter(self, news: Sequence[_News], now: float) -> None:
        around = self._around
        with around.store.write() as transaction:
            transaction.lock_store()
            for keys, word in news:
                untold = notices.untold(transaction, keys)
                if fresh := [key for key in keys if key in untold]:
                    body = {"id": around.new_uid(), "store": around.store.id, "at": now}
                    notices.add(transaction, fresh, json.dumps({**body, **word(fresh)}), now)


def _failed(transaction: Transaction, name: str, runs: Sequence[Run], since: float) -> list[_News]:
    failed = [r for r in runs if r.verdict and r.verdict.ending is Ending.FAILED]
    failed = [each for each in failed if (each.ended or 0) >= since]
    stack = transaction.stack(name) if failed else None

    def news(run: Run) -> _News:
        assert stack is not None
        return [f"run {run.number} {name}"], lambda _: _of_run(name, run, stack.secrets)

    return [news(each) for each in failed]


def _of_service(service: Service, since: float, now: float) -> Iterator[_News]:
    address = f"{service.stack}/{service.name}"

    def news(key: str, event: str, text: str, failures: Sequence[Failure]) -> _News:
        body = {"event": event, "text": f"{address}: {mask(text, service.secrets)}"}
        about = {"stack": service.stack, "service": service.name}
        return [key], lambda _: body | about | _listed(failures, service.secrets)

    for each in service.orchestrations:
        # One that a run waited for is told with that run.
        verdict = each.verdict if each.attempt is None and (each.ended or 0) >= since else None
        if verdict is not None and verdict.ending is Ending.FAILED:
            key = f"orchestration {each.number} {service.uid}"
            yield news(key, "orchestration_failed", verdict.text, verdict.failures)
    if service.waits and (began := service.waiting_since or now) + _SERVICE_PATIENCE <= now:
        text = f"it waits, since {service.waits[0]}"
        yield news(f"wait {began:.0f} {service.uid}", "service_waits", text, service.waits)


def _listed(failures: Sequence[Failure], secrets: Sequence[str]) -> dict[str, Any]:
    shown = [
        {"resource": f.resource, "step": f.step, "node": f.node, "cause": mask(f.cause, secrets)}
        for f in failures[:_MOST_LISTED]
    ]
    return {"count": len(failures), "failures": shown}


def _of_run(stack: str, run: Run, secrets: Sequence[str]) -> dict[str, Any]:
    assert run.verdict is not None
    verdict = mask(run.verdict.text, secrets)
    return {
        "event": "run_failed",
        "text": f"{stack}: {verdict}",
        "stack": stack,
        "run": run.number,
        "kind": run.kind,
        "verdict": verdict,
        **_listed(run.verdict.failures, secrets),
    }


def _of_overdue(stack: str, late: Sequence[Unfinished]) -> dict[str, Any]:
    # One that has failed says more than those that wait for it.
    late = sorted(late, key=lambda each: (each.phase != "failed", each.since))
    first = late[0]
    others = f" (and {len(late) - 1} more)" if late[1:] else ""
    why = "; ".join(filter(None, (first.lateness, first.cause)))
    return {
        "event": "overdue",
        "text": f"{stack}/{first.name}{others} is overdue: {why}",
        "stack": stack,
        "count": len(late),
        "records": [
            {
                "resource": each.name,
                "phase": each.phase,
                "since": each.since,
                "reason": each.lateness,
                "cause": each.cause,
            }
            for each in late[:_MOST_LISTED]
        ],
    }
