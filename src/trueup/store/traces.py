"""What outlives a record: where objects were made, and how each incarnation ended.

Records are pruned, but markers stay on objects that were kept and on clones. Only these rows tell
such objects from orphans, so they are written in the transaction that writes the record.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from trueup.model.orphans import Fate
from trueup.model.phases import Phase
from trueup.model.pools import owner_of
from trueup.model.records import Record
from trueup.store import schema as t
from trueup.store.inserts import insert_new


def leave_traces(connection: sa.Connection, stack: str, records: Collection[Record]) -> None:
    ours = [record for record in records if not record.external]
    # An import starts at UPDATING.
    begun = (r for r in ours if r.phase in (Phase.CREATING, Phase.UPDATING))
    places = {(r.type, tuple(r.scope.items())): r.born for r in begun}
    rows = sorted((type, scope_key(dict(scope)), since) for (type, scope), since in places.items())
    scopes = [{"type": type, "scope": scope, "since": since} for type, scope, since in rows]
    insert_new(connection, t.scopes, scopes)
    ended = (r for r in ours if not r.live and (r.id is not None or r.sent_at is not None))
    insert_new(connection, t.endings, [_ending(stack, record, _fate(record)) for record in ended])


def note_forgotten(connection: sa.Connection, stack: str, records: Collection[Record]) -> None:
    """Whatever else was known of their end, their objects are now the operator's."""
    for record in records:
        if not record.external:
            connection.execute(sa.delete(t.endings).where(t.endings.c.uid == record.uid))
            insert_new(connection, t.endings, [_ending(stack, record, Fate.FORGOTTEN)])


def scope_key(scope: Mapping[str, str]) -> str:
    return json.dumps(dict(scope), sort_keys=True)


def id_digest(id: str) -> str:
    """An id is not stored as it is, since a script may have put a secret in it."""
    return hashlib.sha256(id.encode()).hexdigest()[:32]


def _fate(record: Record) -> Fate:
    if record.id is not None and not record.dying:
        return Fate.RETAINED
    return Fate.IN_DOUBT if record.id is None or record.doubted else Fate.DELETED


def _ending(stack: str, record: Record, fate: Fate) -> dict[str, Any]:
    return {
        "uid": record.uid,
        "marker": record.marker,
        "digest": None if record.id is None else id_digest(record.id),
        "address": f"{owner_of(stack)}/{record.name}",
        "fate": fate.value,
        "born": record.born,
        "ended": record.since,
    }
