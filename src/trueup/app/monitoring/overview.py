"""Answers "is anything wrong?": what, for how long, and why. All that it returns is masked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from trueup.app.monitoring.board import Board, Standing
from trueup.app.monitoring.overdue import Unfinished
from trueup.app.pools import tickets
from trueup.app.reading.status import ResourceStatus
from trueup.app.reading.why import Cause
from trueup.engine.surroundings import Surroundings
from trueup.model import waits
from trueup.model.copying import replace
from trueup.model.pools import MachineState
from trueup.store import notices, paces, reports
from trueup.store.ledger import Ledger

LONG_WAIT = 600.0
_MOST_QUEUES = 20
# Ids, addresses and indexes: what differs between two reports of the same fault.
_PARTICULARS = re.compile(r"[0-9a-f]{8,}|(?<=[.\-_])\d+")


class Kind(StrEnum):
    """The worst first."""

    FAILED = "failed"
    OVERDUE = "overdue"
    LEAKED = "possibly leaked"
    PAUSED = "paused"
    # It is unhealthy, has drifted, or is being tried again.
    AILING = "ailing"


@dataclass(frozen=True, slots=True)
class Trouble:
    kind: Kind
    # What has happened to it, in a few words, and why.
    what: str
    why: str
    since: float | None
    stack: str | None = None
    # Those that it is about: resources that are alike, or one pool. None for a whole stack.
    resources: tuple[str, ...] = ()
    pool: str | None = None
    run: int | None = None
    # What it is about, if that is no part of a stack.
    subject: str = ""
    # How many other resources wait for these.
    holds_up: int = 0
    next_attempt: float | None = None
    # For orphans and leaked machines.
    objects: int = 0
    # `retry` is the way to try it again.
    retriable: bool = True

    @property
    def count(self) -> int:
        return self.objects or len(self.resources) or 1


@dataclass(frozen=True, slots=True)
class Queue:
    """The tickets that wait for one set of tags."""

    tags: tuple[str, ...]
    count: int
    since: float
    why: str


@dataclass(frozen=True, slots=True)
class Overview:
    troubles: Sequence[Trouble]
    stacks: Sequence[Standing]


def overview(board: Board) -> Overview:
    stacks, unreadable = board.stacks()
    now = board.around.clock()
    found = [
        *(
            Trouble(Kind.FAILED, "cannot be read", why, None, name)
            for name, why in unreadable.items()
        ),
        *(each for standing in stacks for each in troubles_of(standing, now)),
        *_of_store(board.around),
    ]
    return Overview(_worst_first(found), stacks)


def troubles_of(standing: Standing, now: float) -> list[Trouble]:
    own = _folded(_of_resources(standing, now))
    own += _of_services(standing, {name for each in own for name in each.resources})
    return _worst_first([*own, *_of_stack(standing, own), *_of_pools(standing)])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _worst_first(troubles: Iterable[Trouble]) -> list[Trouble]:
    order = list(Kind)
    return sorted(troubles, key=lambda each: (order.index(each.kind), each.since or 0))


def _of_stack(standing: Standing, own: Sequence[Trouble]) -> Iterator[Trouble]:
    status = standing.status
    name, run, since = status.name, status.run, status.since
    if status.paused:
        why = "daemons neither finish its runs nor heal it until it is resumed"
        yield Trouble(Kind.PAUSED, "is paused", why, standing.paused_at, name)
    if status.state == "cancelled":
        why = f"its {status.kind} was cancelled, so daemons leave it alone until its next run"
        yield Trouble(Kind.PAUSED, "was cancelled", why, since, name, run=run)
    elif status.state == "interrupted":
        why = f"nothing is working on its {status.kind}; rerun it"
        yield Trouble(Kind.OVERDUE, "was interrupted", why, since, name, run=run)
    elif status.state == "failed" and not any(each.kind is Kind.FAILED for each in own):
        what = f"failed its last {status.kind}"
        yield Trouble(Kind.FAILED, what, status.verdict or "", since, name, run=run)
    for reason, names in status.healing_held.items():
        began = min((r.since for n in names for r in standing.by_name[n] if r.since), default=None)
        yield Trouble(Kind.PAUSED, "not being healed", reason, began, name, names)


def _of_pools(standing: Standing) -> Iterator[Trouble]:
    status = standing.status
    for pool in status.pools:
        about = Trouble(Kind.FAILED, "", "", None, status.name, pool=pool.name)
        if pool.error:
            yield replace(
                about,
                kind=Kind.FAILED if pool.failures else Kind.AILING,
                what=f"cannot start machines ({pool.failures} failed in a row)"
                if pool.failures
                else "is slow to start machines",
                why=pool.error,
                since=pool.failing_since,
                next_attempt=pool.next_attempt,
            )
        if pool.leaks:
            leaked = [r for r in status.resources if r.group == pool.name and _is_leaked(r)]
            yield replace(
                about,
                kind=Kind.LEAKED,
                what=f"cannot delete {counted(len(pool.leaks), 'machine')}",
                why=next((r.error for r in leaked if r.error), "their deletes keep failing"),
                since=min((r.machine.since for r in leaked if r.machine), default=None),
                objects=len(pool.leaks),
            )
        if not (status.daemons or pool.closing):
            why = "no daemon covers its stack, so it starts and deletes no machine"
            yield replace(about, kind=Kind.PAUSED, what="is not looked after", why=why)


def _of_services(standing: Standing, told: Collection[str]) -> Iterator[Trouble]:
    for service in (each for each in standing.status.services if each.name not in told):
        about = Trouble(Kind.PAUSED, "is frozen", "", None, service.stack, (service.name,))
        if illness := standing.by_name[service.name][0].illness:
            serves = service.up_on and not (service.waits or service.stopped)
            yield replace(
                about,
                kind=Kind.AILING if serves else Kind.FAILED,
                what=f"is up on {', '.join(service.up_on)}" if service.up_on else "is not seen up",
                why=illness.cause,
                since=illness.since or None,
                retriable=False,
                next_attempt=service.next_attempt,
            )
        elif service.frozen:
            yield replace(about, why="daemons neither restart nor move it until it is unfrozen")


def _is_leaked(each: ResourceStatus) -> bool:
    return each.machine is not None and each.machine.state == MachineState.LEAKED


def _of_resources(standing: Standing, now: float) -> Iterator[Trouble]:
    """Only causes: what merely waits for one is counted with it."""
    oldest: dict[str, Unfinished] = {}
    for each in sorted(standing.unfinished, key=lambda each: each.since):
        oldest.setdefault(each.name, each)
    status, told = standing.status, set()
    pooled = {(pool.name, pool.error) for pool in status.pools if pool.error}
    for cause in standing.explanation.causes:
        # A machine that fails to start comes and goes. Its pool tells of the fault throughout.
        if any((each.group, each.error) in pooled for each in cause.incarnations):
            continue
        if found := _of_cause(cause, oldest.get(cause.name), status.since, now):
            told.add(cause.name)
            yield replace(
                found,
                stack=status.name,
                resources=(cause.name,),
                holds_up=len(cause.holds_up),
                next_attempt=found.next_attempt if status.attended else None,
            )
    for drifted in status.resources if status.drifted else ():
        drift = drifted.drift
        if drift and not (drift.mended or drifted.retired or drifted.name in told):
            yield Trouble(
                Kind.AILING, "drifted", drift.cause, drift.since, status.name, (drifted.name,)
            )


def _of_cause(
    cause: Cause, unfinished: Unfinished | None, ended: float | None, now: float
) -> Trouble | None:
    """`ended` is when the latest run did."""
    found = cause.incarnations
    if any(map(_is_leaked, found)):
        return None
    began = unfinished.since if unfinished else None
    if failed := next((each for each in found if each.phase == "failed"), None):
        what = "could not be deleted" if failed.retired else "failed"
        why = failed.error or failed.waiting_for or ""
        return Trouble(Kind.FAILED, what, why, began, next_attempt=failed.next_attempt)
    if lost := next((each for each in found if each.unreachable), None):
        # How long a ready one has gone unwatched is not on record.
        return Trouble(Kind.OVERDUE, "out of every daemon's reach", lost.unreachable or "", began)
    if unfinished and unfinished.is_overdue(now):
        why = "; ".join(filter(None, (unfinished.lateness, unfinished.cause)))
        return Trouble(Kind.OVERDUE, f"still {unfinished.phase}", why, began)
    if cause.failures and not unfinished:
        first = cause.failures[0]
        # What the verdict names may since have been mended.
        if not found or any(each.error or each.phase == "pending" for each in found):
            return Trouble(Kind.FAILED, "failed", first.brief, ended)
    if illness := next((each.illness for each in found if each.illness), None):
        return Trouble(Kind.AILING, "unhealthy", illness.cause, illness.since)
    for each in found:
        if each.error and not waits.hold(each.waiting_for):
            what = f"waiting for {each.waiting_for}" if each.waiting_for else "being tried again"
            since = began or each.since
            return Trouble(Kind.AILING, what, each.error, since, next_attempt=each.next_attempt)
    return None


def _folded(troubles: Iterable[Trouble]) -> list[Trouble]:
    """A thousand members with one fault are one trouble."""
    alike: dict[Hashable, list[Trouble]] = {}
    for each in troubles:
        gist = _PARTICULARS.sub("", each.why.replace(each.resources[0], ""))
        alike.setdefault((each.kind, each.what, gist), []).append(each)
    return [
        replace(
            first,
            resources=tuple(each.resources[0] for each in (first, *others)),
            since=min(filter(None, (each.since for each in (first, *others))), default=None),
            holds_up=sum(each.holds_up for each in (first, *others)),
        )
        for first, *others in alike.values()
    ]


def _of_store(around: Surroundings) -> Iterator[Trouble]:
    with around.store.read() as transaction:
        orphans, backlog = reports.orphans(transaction), notices.backlog(transaction)
        refusing = [each for each in paces.current(transaction, around.clock()) if each.refused]
    for provider in sorted({each.place.partition(" ")[0] for each in refusing}):
        since = min(each.refused for each in refusing if each.place.startswith(f"{provider} "))
        why = "work there waits, and goes on by itself once they are renewed"
        yield Trouble(Kind.PAUSED, "refuses the credentials", why, since, subject=provider)
    for place, count, first, _ in orphans:
        what = f"has {counted(count, 'orphan')}"
        why = "the last search found this store's marker and no record; see `trueup orphans`"
        yield Trouble(Kind.LEAKED, what, why, first, subject=place, objects=count)
    for each in queues(around, lambda _, since: around.clock() - since > LONG_WAIT):
        subject = f"{counted(each.count, 'ticket')} for {', '.join(each.tags) or 'any machine'}"
        yield Trouble(Kind.OVERDUE, "still waiting", each.why, each.since, subject=subject)
    if backlog.error:
        what = f"has yet to take {counted(backlog.count, 'notice')}"
        yield Trouble(Kind.AILING, what, backlog.error, backlog.since, subject="The webhook")


def queues(around: Surroundings, chosen: Callable[[Sequence[str], float], bool]) -> list[Queue]:
    """Those that are `chosen` by their tags and their oldest ticket's time, longest wait first."""
    with around.store.read() as transaction:
        ledger = Ledger(transaction)
        firsts = ((ledger.waiting(tags, None, 1)[0], count) for tags, count in ledger.wishes())
        found = list(islice((f for f in firsts if chosen(f[0].tags, f[0].taken)), _MOST_QUEUES))
    return [
        Queue(first.tags, count, first.taken, "; ".join(tickets.why_waiting(around, first)))
        for first, count in found
    ]
