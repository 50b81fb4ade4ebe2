"""Each stack's status, remembered until the store changes, for readers who ask again and again."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trueup.app.addresses import stack_names, stored_stack
from trueup.app.monitoring.overdue import Unfinished, UnfinishedRecords
from trueup.app.reading.service_status import ServiceStatus
from trueup.app.reading.status import Finding, ResourceStatus, StackStatus, stack_status
from trueup.app.reading.why import Explanation, explain
from trueup.engine.leases import is_live
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import TrueupError
from trueup.model.pools import annex_of
from trueup.model.runs import Revision
from trueup.model.services import services_of
from trueup.store import Transaction, daemons, reports
from trueup.store.ledger import Ledger

# Reading a large stack that changes all the time gets one part in this many of a core.
_LARGE, _SHARE = 1000, 5


@dataclass(frozen=True, slots=True)
class Outline:
    """What is shown of a revision."""

    number: int
    file: str | None
    # What each resource depends on, in dependency order.
    needs: Mapping[str, tuple[str, ...]]


_NO_OUTLINE = Outline(0, None, {})


@dataclass(frozen=True, slots=True)
class Standing:
    """How one stack stands. Unless it is whole, it has no outline, and only notable resources."""

    # In its resources, a service's trouble shows as an illness.
    status: StackStatus
    outline: Outline
    by_name: Mapping[str, Sequence[ResourceStatus]]
    unfinished: Sequence[Unfinished]
    explanation: Explanation
    paused_at: float | None
    can_roll_back: bool

    def explain(self, resource: str) -> Explanation:
        return explain(
            self.explanation.stack, resource, self.outline.file, can_roll_back=self.can_roll_back
        )


@dataclass(frozen=True, slots=True)
class _Kept:
    version: object
    standing: Standing
    rests_until: float


class Board:
    """Any thread may use it."""

    def __init__(self, around: Surroundings) -> None:
        self.around = around
        self._kept: dict[tuple[str, bool], _Kept] = {}
        self._unfinished = UnfinishedRecords()
        self._locks: dict[tuple[str, bool], threading.Lock] = {}

    def stack(self, name: str, *, whole: bool = True) -> Standing:
        with self.around.store.read() as transaction:
            if (name, whole) not in self._kept:
                stored_stack(transaction, name)
            version = self._versions(transaction, [name], whole)[name]
        return self._standing(name, version, whole)

    def stacks(self) -> tuple[list[Standing], dict[str, str]]:
        """Not whole. Also why each of the others cannot be read."""
        with self.around.store.read() as transaction:
            versions = self._versions(transaction, stack_names(transaction), False)
        read, unreadable = [], {}
        for name, version in versions.items():
            try:
                read.append(self._standing(name, version, False))
            except TrueupError as error:
                unreadable[name] = str(error)
        return read, unreadable

    def _versions(
        self, transaction: Transaction, names: Sequence[str], whole: bool
    ) -> dict[str, object]:
        """All that a status depends on. It is taken first, so a status is never older than it."""
        has_died, now = self.around.has_died, self.around.clock()
        seqs, ledger = daemons.seqs(transaction), Ledger(transaction).seq()
        present = [each.abilities for each in daemons.running(transaction, has_died, now)]

        def version(name: str) -> object:
            annex, kept = seqs.get(annex_of(name)), self._kept.get((name, whole))
            # Leases matter only while a run is open.
            is_open = kept is None or kept.standing.status.verdict is None
            leases = transaction.leases(name) if is_open else ()
            live = frozenset(each.worker for each in leases if is_live(each, has_died, now))
            return (
                seqs.get(name),
                annex,
                annex and ledger,
                seqs.get(services_of(name)),
                present,
                live,
            )

        return {name: version(name) for name in names}

    def _standing(self, name: str, version: object, whole: bool) -> Standing:
        with self._locks.setdefault((name, whole), threading.Lock()):
            kept, began = self._kept.get((name, whole)), time.monotonic()
            if kept is None or (kept.version != version and began >= kept.rests_until):
                standing = self._read(name, kept.standing.outline if kept else _NO_OUTLINE, whole)
                large = len(standing.status.resources) > _LARGE
                rest = (time.monotonic() - began) * _SHARE * large
                kept = self._kept[name, whole] = _Kept(version, standing, began + rest)
            return kept.standing

    def _read(self, name: str, outline: Outline, whole: bool) -> Standing:
        status = stack_status(self.around, name, whole=whole)
        with self.around.store.read() as transaction:
            if whole and outline.number != status.revision:
                revision = transaction.revision(name, status.revision) or Revision()
                needs = {n: r.depends_on for n, r in revision.definition.resources.items()}
                outline = Outline(status.revision, revision.file, needs)
            unfinished = [
                each
                for part in (name, annex_of(name))
                if (seq := transaction.seq(part))
                for each in self._unfinished.of(transaction, part, seq)
            ]
            back = stored_stack(transaction, name).good_revision not in (0, status.revision)
            paused_at = reports.paused_at(transaction, name) if status.paused else None
            ills = {s.name: _illness(transaction, s) for s in status.services if s.trouble}
        explanation = explain(status, None, outline.file, can_roll_back=back)
        if ills:
            shown = (
                replace(r, illness=ills[r.name]) if r.name in ills else r for r in status.resources
            )
            status = replace(status, resources=tuple(shown))
        by_name: dict[str, list[ResourceStatus]] = {}
        for each in status.resources:
            by_name.setdefault(each.name, []).append(each)
        return Standing(status, outline, by_name, unfinished, explanation, paused_at, back)


def _illness(transaction: Transaction, service: ServiceStatus) -> Finding:
    """Unless it waits, nothing says since when; but it has been so since its latest event."""
    latest = reports.events_of_resource(transaction, services_of(service.stack), service.name, 1)
    return Finding(service.trouble or "", service.waiting_since or sum(e.at for e in latest))
