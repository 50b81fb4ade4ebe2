"""What a sweep reads and writes: traces, sightings, and its intent to delete."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from trueup.model.copying import replace
from trueup.model.driver import Scope
from trueup.model.errors import TrueupError
from trueup.model.orphans import Fate, Ledger, Listing, Marked, Trace
from trueup.store import schema as t
from trueup.store.inserts import insert_new
from trueup.store.traces import id_digest, scope_key
from trueup.store.transaction import Transaction

# For objects in a place that is no longer listed.
_SIGHTINGS_KEPT = 90 * 86400.0
_CHUNK = 500
FILES_BEFORE_RESTORE = "files before restore"


def used_scopes(transaction: Transaction) -> list[tuple[str, Scope]]:
    query = sa.select(t.scopes.c.type, t.scopes.c.scope).order_by(t.scopes.c.since)
    return [(type, json.loads(scope)) for type, scope in transaction.connection.execute(query)]


def scopes_within(transaction: Transaction, folder: Path) -> list[tuple[str, Scope]]:
    """Those that name it, or a folder in it. Each type's oldest is left out, to say it was used."""
    seen, found = set(), []
    for type, scope in used_scopes(transaction):
        if type in seen and any(Path(each).is_relative_to(folder) for each in scope.values()):
            found.append((type, scope))
        seen.add(type)
    return found


def drop_scopes(transaction: Transaction, scopes: Sequence[tuple[str, Scope]]) -> None:
    for type, scope in scopes:
        row = sa.and_(t.scopes.c.type == type, t.scopes.c.scope == scope_key(scope))
        transaction.connection.execute(sa.delete(t.scopes).where(row))


def stack_files(transaction: Transaction) -> dict[str, str]:
    """Where each stack was last applied from, also those that a restore has dropped."""
    files: dict[str, str] = json.loads(transaction.meta(FILES_BEFORE_RESTORE) or "{}")
    for name in transaction.stack_names():
        # Only a hint, which a lost key must not turn into a failed restore.
        with suppress(TrueupError):
            stack = transaction.stack(name)
            revision = transaction.revision(name, stack.revision) if stack else None
            if revision and revision.file:
                files[name] = revision.file
    return files


def read_ledger(transaction: Transaction, objects: Sequence[Marked]) -> Ledger:
    """All but what the records say."""
    restored = transaction.meta("restored")
    ledger = Ledger(
        store=transaction.meta("id") or "",
        seqs={name: transaction.seq(name) for name in transaction.stack_names()},
        restored=None if restored is None else float(restored),
        trusted=restored is not None and transaction.meta("trusted") == restored,
    )
    markers = {each.key: each.owned.uid for each in objects}
    digests = {each.key: id_digest(each.owned.id) for each in objects}
    return replace(
        ledger,
        by_marker=_traces(transaction, t.endings.c.marker, markers),
        by_id=_traces(transaction, t.endings.c.digest, digests),
    )


def trust(transaction: Transaction, restored: float) -> None:
    transaction.set_meta("trusted", repr(restored))


def note_sightings(
    transaction: Transaction, listing: Listing, orphans: Sequence[Marked], now: float
) -> dict[str, tuple[float, int]]:
    """By key: when each was first seen, and how often. One that was missed starts afresh."""
    transaction.lock_store()
    table, execute = t.sightings.c, transaction.connection.execute
    seen = {id_digest(each.key): each for each in orphans}
    shown = {id_digest(each.key) for each in listing.objects}
    listed = {place.key for place in listing.listed}
    for row in execute(sa.select(t.sightings)).all():
        this = table.object == row.object
        missed = row.object in shown or row.place in listed or row.last < now - _SIGHTINGS_KEPT
        if row.object in seen:
            # Two sweeps that overlap are one sighting.
            if row.last <= listing.began:
                execute(sa.update(t.sightings).where(this).values(last=now, count=table.count + 1))
        elif missed and row.doomed < now:
            execute(sa.delete(t.sightings).where(this))
    _add_sightings(transaction, orphans, now)
    counted = execute(sa.select(table.object, table.first, table.count))
    return {seen[key].key: (first, count) for key, first, count in counted if key in seen}


def has_sightings(transaction: Transaction) -> bool:
    return bool(transaction.connection.scalar(sa.select(sa.exists().select_from(t.sightings))))


def doom(transaction: Transaction, objects: Collection[Marked], now: float, until: float) -> None:
    """The intent to delete. It lapses by itself, so a kill leaves nothing to unlock."""
    # Another sweep may have missed one, and dropped its row.
    _add_sightings(transaction, objects, now)
    for each in objects:
        this = t.sightings.c.object == id_digest(each.key)
        transaction.connection.execute(sa.update(t.sightings).where(this).values(doomed=until))
    # Once the object has gone, only this tells a copy of it from another orphan.
    endings = [
        {
            "uid": id_digest(each.key),
            "marker": each.owned.uid,
            "digest": id_digest(each.owned.id),
            "address": each.owned.address or "",
            "fate": Fate.SWEPT.value,
            "born": each.owned.created or now,
            "ended": now,
        }
        for each in objects
    ]
    insert_new(transaction.connection, t.endings, endings)


def reprieve(transaction: Transaction, marked: Marked, until: float) -> None:
    """Take back one `doom`, whose delete was refused."""
    table = t.sightings.c
    this = sa.and_(table.object == id_digest(marked.key), table.doomed == until)
    transaction.connection.execute(sa.update(t.sightings).where(this).values(doomed=0.0))


def doomed_until(transaction: Transaction, id: str) -> float:
    """For an import, in the transaction that writes its record."""
    transaction.lock_store()
    table = t.sightings.c
    latest = sa.select(sa.func.max(table.doomed)).where(table.digest == id_digest(id))
    return transaction.connection.scalar(latest) or 0.0


def _add_sightings(transaction: Transaction, objects: Collection[Marked], now: float) -> None:
    fresh = {"first": now, "last": now, "count": 1, "doomed": 0.0}
    rows = [
        {"object": id_digest(e.key), "place": e.place.key, "digest": id_digest(e.owned.id), **fresh}
        for e in objects
    ]
    insert_new(transaction.connection, t.sightings, rows)


def _traces(
    transaction: Transaction, column: sa.Column[str], values: Mapping[str, str]
) -> dict[str, list[Trace]]:
    found: dict[str, list[Trace]] = defaultdict(list)
    wanted = sorted(set(values.values()))
    for start in range(0, len(wanted), _CHUNK):
        query = sa.select(t.endings).where(column.in_(wanted[start : start + _CHUNK]))
        for row in transaction.connection.execute(query.order_by(t.endings.c.ended.desc())):
            trace = Trace(row.marker, row.digest, row.address, Fate(row.fate), row.born, row.ended)
            found[getattr(row, column.name)].append(trace)
    return {key: found[value] for key, value in values.items() if value in found}
