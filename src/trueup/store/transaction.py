"""Everything that can be read from or written to the store, inside one transaction."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from trueup.model.definition import Resource
from trueup.model.errors import StoreError
from trueup.model.phases import Phase
from trueup.model.pools import owner_of
from trueup.model.records import Record
from trueup.model.runs import Event, Lease, Revision, Run, Stack
from trueup.store import schema as t
from trueup.store.codec import Codec
from trueup.store.inserts import insert_new, upsert
from trueup.store.prepared import Prepared, among
from trueup.store.traces import leave_traces

T = TypeVar("T")
# A worker that has been away for less than this can still learn what went while it was.
GONE_KEPT = 3600.0
_ALL = 2**31 - 1

# A worker runs these several times a second, so they are built once.
_OF_STACK = t.stacks.c.name == sa.bindparam("stack")
_SEQ = Prepared(sa.select(t.stacks.c.seq).where(_OF_STACK))
_LOCKED_SEQ = Prepared(sa.select(t.stacks.c.seq).where(_OF_STACK).with_for_update())
_SET_SEQ = Prepared(sa.update(t.stacks).where(_OF_STACK))
_STACK = Prepared(sa.select(t.stacks.c.body).where(_OF_STACK))
_LEASES = Prepared(sa.select(t.leases).where(t.leases.c.stack == sa.bindparam("stack")))
_LINEAGE = Prepared(sa.select(t.meta).where((t.meta.c.key == "id") | (t.meta.c.key == "restored")))
_META = Prepared(sa.select(t.meta.c.value).where(t.meta.c.key == sa.bindparam("key")))
_I, _E = t.incarnations.c, t.events.c
_RECORD = Prepared(sa.select(_I.body).where(_I.uid == sa.bindparam("uid")))
IS_LIVE = among(_I.phase, (each for each in Phase if each is not Phase.GONE))
_RECORDS = sa.select(_I.body).where(_I.stack == sa.bindparam("stack"))
_CHANGED_RECORDS = Prepared(_RECORDS.where(_I.seq > sa.bindparam("seq")))
_TOMBSTONES = _RECORDS.where(among(_I.phase, [Phase.GONE]), _I.notable == sa.true())
_FIRST_RECORDS = Prepared(sa.union_all(_RECORDS.where(IS_LIVE), _TOMBSTONES))
_NAMED_RECORDS = Prepared(
    sa.select(_I.body).where(_I.stack == sa.bindparam("stack"), _I.name == sa.bindparam("name"))
)
_EVENTS = Prepared(
    sa.select(_E.at, _E.run, _E.resource, _E.level, _E.text, _E.id, _E.actor)
    .where(_E.stack == sa.bindparam("stack"), _E.id > sa.bindparam("after"))
    .order_by(_E.id.desc())
    .limit(sa.bindparam("last", type_=sa.Integer))
)
_WANTED = Prepared(
    sa.select(t.resources.c.name, t.resources.c.body).where(
        t.resources.c.stack == sa.bindparam("stack"), t.resources.c.seq > sa.bindparam("seq")
    )
)
_NUMBERED = {
    table: Prepared(
        sa.select(table.c.body).where(
            table.c.stack == sa.bindparam("stack"), table.c.number == sa.bindparam("number")
        )
    )
    for table in (t.runs, t.revisions)
}
_ADD_EVENT = Prepared(sa.insert(t.events))
_DROP_CLAIMS = Prepared(sa.delete(t.claims).where(t.claims.c.holder == sa.bindparam("uid")))
_ADD_CLAIM = Prepared(sa.insert(t.claims))


class Transaction:
    """Changes to a stack follow `lock`, which makes them take turns with every other writer's."""

    def __init__(self, connection: sa.Connection, codec: Codec) -> None:
        self.connection = connection
        self.codec = codec
        self._locked: dict[str, int] = {}
        self._stamps: dict[str, int] = {}
        self._key_checked = False
        # The name of the API key on whose behalf it runs, for its events.
        self.actor: str | None = None
        # The stacks that daemons are to hear of, once it is committed.
        self.changed: set[str] = set()

    def meta(self, key: str) -> str | None:
        value: str | None = _META.scalar(self.connection, key=key)
        return value

    def set_meta(self, key: str, value: str) -> None:
        self.upsert(t.meta, [{"key": key, "value": value}])

    def lineage(self) -> dict[str, str]:
        """Differs between stores, and after a restore."""
        return {row[0]: row[1] for row in _LINEAGE.rows(self.connection)}

    def seq(self, stack: str) -> int:
        """The number of the last transaction that changed the stack; 0 for no such stack."""
        return self._stamps.get(stack) or _SEQ.scalar(self.connection, stack=stack) or 0

    def lock(self, stack: str, *, create: bool = False) -> int:
        """Returns `seq`."""
        if create:
            body = self.encode(Stack(name=stack), secret=False)
            insert_new(self.connection, t.stacks, [{"name": stack, "seq": 1, "body": body}])
        self._locked[stack] = _LOCKED_SEQ.scalar(self.connection, stack=stack) or 0
        return self._locked[stack]

    def lock_store(self) -> None:
        """For what belongs to no one stack. SQLite has only one writer anyway."""
        if self.connection.dialect.name != "sqlite":
            self.connection.execute(sa.select(t.meta).where(t.meta.c.key == "id").with_for_update())

    def agree_on_key(self) -> None:
        """Make this process's key the store's, or refuse it: each would read only half."""
        if (known := self.meta("key")) is None:
            self.codec.make_key()
            # Two machines may be first at once, each with a key of its own.
            insert_new(self.connection, t.meta, [{"key": "key", "value": self.codec.fingerprint()}])
            known = self.meta("key")
        if known != self.codec.fingerprint():
            raise self.codec.wrong_key()
        self._key_checked = True

    def stack_names(self) -> list[str]:
        return sorted(self.connection.scalars(sa.select(t.stacks.c.name)))

    def stack(self, name: str) -> Stack | None:
        body = _STACK.scalar(self.connection, stack=name)
        return None if body is None else self.codec.decode(Stack, body)

    def save_stack(self, stack: Stack) -> None:
        body = self.encode(stack, secret=bool(stack.secrets))
        self.upsert(t.stacks, [{"name": stack.name, "seq": self.stamp(stack.name), "body": body}])
        if stack.run is not None:
            self.save_run(stack.name, stack.run)

    def run(self, stack: str, number: int) -> Run | None:
        return self._numbered(Run, t.runs, stack, number)

    def save_run(self, stack: str, run: Run) -> None:
        body = self.encode(run, secret=False)
        self.upsert(t.runs, [{"stack": stack, "number": run.number, "body": body}])

    def revision(self, stack: str, number: int) -> Revision | None:
        return self._numbered(Revision, t.revisions, stack, number)

    def save_revision(self, stack: str, number: int, revision: Revision) -> None:
        body = self.encode(revision, secret=bool(revision.secrets))
        self.upsert(t.revisions, [{"stack": stack, "number": number, "body": body}])

    def wanted(self, stack: str, since: int = 0) -> dict[str, Resource | None]:
        """What changed after transaction `since`. None stands for a removed resource."""
        rows = sorted(map(tuple, _WANTED.rows(self.connection, stack=stack, seq=since)))
        return {name: self.codec.decode(Resource, body) if body else None for name, body in rows}

    def save_wanted(
        self, stack: str, changes: Mapping[str, Resource | None], *, secret: bool
    ) -> None:
        rows = [
            {
                "stack": stack,
                "name": name,
                "seq": self.stamp(stack),
                "body": None if resource is None else self.encode(resource, secret=secret),
            }
            for name, resource in changes.items()
        ]
        self.upsert(t.resources, rows)

    def records(self, stack: str, since: int = 0) -> list[Record]:
        """Oldest first. From the start, only those that still matter: live ones and tombstones."""
        return self._records(_CHANGED_RECORDS if since else _FIRST_RECORDS, stack=stack, seq=since)

    def record(self, uid: str) -> Record | None:
        body = _RECORD.scalar(self.connection, uid=uid)
        return None if body is None else self.codec.decode(Record, body)

    def records_of(self, stack: str, name: str) -> list[Record]:
        """Every incarnation of a resource that is still stored, the gone ones too."""
        return self._records(_NAMED_RECORDS, stack=stack, name=name)

    def save_records(self, stack: str, records: Collection[Record]) -> None:
        rows = [
            {
                "uid": record.uid,
                "stack": stack,
                "name": record.name,
                "phase": record.phase.value,
                "notable": record.notable,
                "since": record.since,
                "seq": self.stamp(stack),
                "body": self.encode(record, secret=bool(record.secrets)),
            }
            for record in records
        ]
        self.upsert(t.incarnations, rows)
        leave_traces(self.connection, stack, records)

    def save_claims(self, records: Collection[Record]) -> None:
        """Make the claim rows of these records say what they hold."""
        _DROP_CLAIMS.write(self.connection, [{"uid": record.uid} for record in records])
        rows = [
            {
                "digest": _digest(claim.key),
                "holder": record.uid,
                "successor": record.successor if claim.key in record.yielding else None,
            }
            for record in records
            for claim in record.holds
        ]
        _ADD_CLAIM.write(self.connection, rows)

    def holder_elsewhere(self, stack: str, key: str) -> str | None:
        """`STACK/RESOURCE`, if another stack holds the claim."""
        if stack in self._locked:
            # Stacks lock separately, so those that are about to take a claim queue on one row.
            self.lock_store()
        row = self.connection.execute(
            sa.select(t.incarnations.c.stack, t.incarnations.c.name)
            .join(t.claims, t.claims.c.holder == t.incarnations.c.uid)
            .where(t.claims.c.digest == _digest(key), t.incarnations.c.stack != stack)
        ).first()
        return f"{owner_of(row.stack)}/{row.name}" if row else None

    def events(self, stack: str, after: int = 0, last: int | None = None) -> list[Event]:
        most = _ALL if last is None else last
        rows = _EVENTS.rows(self.connection, stack=stack, after=after, last=most)
        return [Event(*row) for row in rows][::-1]

    def add_events(self, stack: str, events: Iterable[Event]) -> None:
        rows = [
            {
                "stack": stack,
                "actor": self.actor,
                "at": event.at,
                "run": event.run,
                "resource": event.resource,
                "level": event.level,
                "text": event.text,
            }
            for event in events
        ]
        if rows:
            self.stamp(stack)
            _ADD_EVENT.write(self.connection, rows)

    def leases(self, stack: str) -> list[Lease]:
        return [Lease(*row) for row in _LEASES.rows(self.connection, stack=stack)]

    def save_lease(self, lease: Lease) -> None:
        self.upsert(t.leases, [{c.name: getattr(lease, c.name) for c in t.leases.columns}])
        # It may have been given up, and a daemon may be standing by for that.
        self.changed.add(lease.stack)

    def stamp(self, stack: str) -> int:
        if stack not in self._stamps:
            self.changed.add(stack)
            self._stamps[stack] = self._locked[stack] + 1
            _SET_SEQ.write(self.connection, [{"stack": stack, "seq": self._stamps[stack]}])
        return self._stamps[stack]

    def encode(self, value: object, *, secret: bool) -> str:
        if secret and not self._key_checked:
            self.agree_on_key()
        try:
            return self.codec.encode(value, secret=secret)
        except (TypeError, ValueError, RecursionError) as error:
            raise StoreError(f"cannot store a {type(value).__name__.lower()}: {error}") from None

    def _records(self, query: Prepared, **given: Any) -> list[Record]:
        rows = query.rows(self.connection, **given)
        records = [self.codec.decode(Record, row[0]) for row in rows]
        return sorted(records, key=lambda record: (record.born, record.uid))

    def _numbered(self, kind: type[T], table: sa.Table, stack: str, number: int) -> T | None:
        body = _NUMBERED[table].scalar(self.connection, stack=stack, number=number)
        return None if body is None else self.codec.decode(kind, body)

    def upsert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        upsert(self.connection, table, rows)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
