"""Finds orphans, and deletes chosen ones.

Nothing here has to be resumed: each round lists the world, reads the store and decides again, so a
sweep that was killed is continued by the next.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trueup.engine import orphan_calls
from trueup.engine.orphans import deletion_order, enter, judge, named_by, still_needed
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.durations import format_duration
from trueup.model.errors import DriverError, ErrorClass, StoreError
from trueup.model.orphans import Finding, Ledger, Listing, Marked, Place
from trueup.store import Transaction
from trueup.store import orphans as rows

# Longer than a request can be on its way, so that no import takes what is about to go.
_DOOM_LASTS = 300.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_HOPELESS = (ErrorClass.PERMANENT, ErrorClass.CREDENTIALS)


@dataclass(frozen=True, slots=True)
class Search:
    listing: Listing
    ledger: Ledger
    findings: Sequence[Finding]
    # Types that the store has used, whose scripts make things that nothing can list.
    unsearched: Sequence[str] = ()


def search(around: Surroundings, *, all_stores: bool = False) -> Search:
    """Everywhere. It counts as a sighting of each orphan."""
    with around.store.read() as transaction:
        used = rows.used_scopes(transaction)
        # A lost store's successor has a new id, so what was lost has another store's marker.
        all_stores = all_stores or not transaction.stack_names()
    places, unlisted = orphan_calls.find_places(around.catalog, used, Path.cwd())
    found = _look(around, places, None if all_stores else around.store.id)
    listing = replace(found.listing, unlisted=[*unlisted, *found.listing.unlisted])
    unsearched = orphan_calls.unsearchable(around.catalog, {type for type, _ in used})
    found = replace(found, listing=listing, unsearched=unsearched)
    orphans = [each.object for each in found.findings if each.is_orphan]
    with around.store.read() as transaction:
        if not orphans and not rows.has_sightings(transaction):
            return found
    with around.store.write() as transaction:
        seen = rows.note_sightings(transaction, listing, orphans, around.clock())
    findings = [
        replace(each, first_seen=seen[key][0], sightings=seen[key][1])
        if (key := each.object.key) in seen
        else each
        for each in found.findings
    ]
    return replace(found, findings=findings)


def trust(around: Surroundings, ledger: Ledger) -> None:
    if ledger.restored is not None:
        with around.store.write() as transaction:
            rows.trust(transaction, ledger.restored)


def _look(
    around: Surroundings, places: Sequence[Place], store: str | None, gone: Collection[str] = ()
) -> Search:
    listing = orphan_calls.list_places(around.catalog, places, store, around.clock())
    # Only now: read any earlier, the store could miss a create that the listing shows.
    with around.store.read() as transaction:
        ledger = rows.read_ledger(transaction, listing.objects)
        ledger = enter(ledger, ((s, r) for s in ledger.seqs for r in transaction.records(s)))
    if ledger.store != around.store.id:
        raise StoreError("the store has been replaced by another; start again")
    findings = judge(listing, ledger, lambda type: around.rules(type).settle, gone)
    return Search(listing, ledger, findings)


@dataclass(slots=True)
class _Progress:
    object: Marked
    began: float | None = None
    # When its delete was last accepted, and since when it has been refused.
    accepted: float | None = None
    refused_since: float | None = None


@dataclass(slots=True)
class Removal:
    """What became of the chosen objects; the rest of them are unfinished."""

    deleted: list[Marked] = field(default_factory=list)
    failed: list[tuple[Marked, str]] = field(default_factory=list)
    # A reason to leave it has turned up since it was chosen.
    spared: list[tuple[Marked, str]] = field(default_factory=list)
    unfinished: list[Marked] = field(default_factory=list)


class Sweep:
    """`overruled` says that an operator has accepted the doubts about the store."""

    def __init__(
        self,
        around: Surroundings,
        found: Search,
        chosen: Sequence[Marked],
        *,
        overruled: bool = False,
        on_deleted: Callable[[Marked], None] = lambda _: None,
    ) -> None:
        self._around = around
        self._restored = found.ledger.restored
        scopes = {each.place.where for each in chosen}
        self._places = [place for place in found.listing.listed if place.where in scopes]
        self._open = {each.key: _Progress(each) for each in chosen}
        self._overruled = overruled
        self._on_deleted = on_deleted
        self._last_gone = 0.0
        self._result = Removal()

    def run(self, deadline: float | None = None) -> Removal:
        around, pause = self._around, _FIRST_PAUSE
        around.store.check_writable()
        while True:
            before = len(self._open)
            self._round()
            if not self._open or (deadline is not None and around.clock() >= deadline):
                self._result.unfinished = [each.object for each in self._open.values()]
                return self._result
            pause = _FIRST_PAUSE if len(self._open) < before else min(pause * 2, _LONGEST_PAUSE)
            time.sleep(pause)

    def _round(self) -> None:
        around = self._around
        gone = [each.owned.id for each in self._result.deleted]
        found = _look(around, self._places, around.store.id, gone)
        # What is in use, or gone, cannot be told from part of a scope.
        blind = {each.place.where: each.cause for each in found.listing.unlisted}
        self._notice_gone(found, blind)
        self._notice_needed(found, blind)
        order = deletion_order([each.object for each in self._open.values()])
        now, due = around.clock(), []
        for key, progress in list(self._open.items()):
            if cause := blind.get(progress.object.place.where):
                self._refused(progress, DriverError(ErrorClass.TRANSIENT, f"cannot list: {cause}"))
            elif not order[key] and self._is_due(progress, now):
                due.append(progress)
        if due:
            self._delete(due, found.ledger)

    def _notice_gone(self, found: Search, blind: Collection[str]) -> None:
        listed = {each.key: each for each in found.listing.objects}
        for key, progress in list(self._open.items()):
            if key in listed:
                progress.object = listed[key]
            elif progress.object.place.where not in blind:
                del self._open[key]
                self._last_gone = self._around.clock()
                self._result.deleted.append(progress.object)
                self._on_deleted(progress.object)

    def _notice_needed(self, found: Search, blind: Collection[str]) -> None:
        findings = {each.object.key: each for each in found.findings}
        for key, progress in list(self._open.items()):
            finding = findings.get(key)
            if progress.object.place.where in blind:
                continue
            if finding is None:
                self._spare(key, "it has a record now")
            elif not finding.is_orphan:
                self._spare(key, finding.reason)
            elif user := named_by(finding.object, found.ledger):
                self._spare(key, f"{user} needs it")
            elif finding.doubt and not self._overruled:
                self._spare(key, finding.doubt)
        leaving = [each.object for each in self._open.values()]
        gone = [each.owned.id for each in self._result.deleted]
        for key, user in still_needed(leaving, found.listing.objects, gone).items():
            if self._open[key].object.place.where not in blind:
                self._spare(key, f"{user} needs it")

    def _is_due(self, progress: _Progress, now: float) -> bool:
        marked = progress.object
        timeout = self._around.catalog.driver(marked.place.type).timeout
        progress.began = progress.began or now
        if now > progress.began + timeout:
            self._fail(marked.key, f"it is still there after {format_duration(timeout)}")
            return False
        if marked.owned.going:
            progress.accepted = now
        patience = self._around.rules(marked.place.type).patience
        return progress.accepted is None or now > progress.accepted + patience

    def _delete(self, due: Sequence[_Progress], ledger: Ledger) -> None:
        around = self._around
        with around.store.write() as transaction:
            news = self._news(transaction, ledger)
            # The next round says why the others are left.
            due = [each for each in due if not named_by(each.object, news)]
            now = around.clock()
            rows.doom(transaction, [each.object for each in due], now, now + _DOOM_LASTS)
        objects = [each.object for each in due]
        errors = orphan_calls.delete_all(around.catalog, around.site(""), objects, int(now * 1000))
        for progress, error in zip(due, errors, strict=True):
            if error is None or error.kind is ErrorClass.GONE:
                progress.accepted, progress.refused_since = around.clock(), None
        for progress, error in zip(due, errors, strict=True):
            if error is not None and error.kind is not ErrorClass.GONE:
                if not error.in_doubt and progress.accepted is None:
                    with around.store.write() as transaction:
                        rows.reprieve(transaction, progress.object, now + _DOOM_LASTS)
                self._refused(progress, error)

    def _news(self, transaction: Transaction, ledger: Ledger) -> Ledger:
        """What has been recorded since the ledger was read, such as an import."""
        transaction.lock_store()
        latest = rows.read_ledger(transaction, ())
        if (latest.store, latest.restored) != (ledger.store, self._restored):
            raise StoreError("the store was restored in the middle of the sweep")
        changed = (
            (stack, record)
            for stack, seq in latest.seqs.items()
            if seq != ledger.seqs.get(stack)
            for record in transaction.records(stack, ledger.seqs.get(stack, 0))
        )
        return enter(latest, changed)

    def _refused(self, progress: _Progress, error: DriverError) -> None:
        now, marked = self._around.clock(), progress.object
        progress.refused_since = progress.refused_since or now
        # What holds it may have no marker of its own, and go with another of the chosen.
        others = any(e.accepted and not e.refused_since for e in self._open.values())
        since = max(progress.refused_since, self._last_gone)
        spent = now > since + self._around.rules(marked.place.type).patience and not others
        if error.kind in _HOPELESS or spent:
            self._fail(marked.key, str(error))

    def _fail(self, key: str, cause: str) -> None:
        self._result.failed.append((self._open.pop(key).object, cause))

    def _spare(self, key: str, reason: str) -> None:
        self._result.spared.append((self._open.pop(key).object, reason))
