"""Pools, their machines and tickets. Tickets belong to no stack, so these have a lock of their own.

Like a stack, the ledger counts its transactions and stamps each row that one changes.
"""

from __future__ import annotations

import bisect
import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa

from trueup.model.pools import POOL_TYPE, Machine, MachineState, Pool, Ticket, TicketState
from trueup.model.records import Record
from trueup.store import schema as t
from trueup.store.fitting import fit, is_digest
from trueup.store.inserts import insert_new
from trueup.store.pages import notable_records
from trueup.store.prepared import Prepared, among
from trueup.store.transaction import GONE_KEPT, Transaction

T = TypeVar("T")
# What bells are rung for. It is no stack's name.
LEDGER = "/ledger"
CLOSED_KEPT = 7 * 86400.0
# The upper ends, in seconds, of the ranges by which tickets' waits are counted.
WAIT_BUCKETS = (0.1, 1.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0)

_M, _T = t.machines.c, t.tickets.c
_IS_FREE = _M.state == MachineState.FREE.value
_MAY_EXIST = among(_M.state, (each for each in MachineState if each is not MachineState.GONE))
_IS_OPEN = among(_T.state, (each for each in TicketState if each is not TicketState.CLOSED))
_IS_WAITING = _T.state == TicketState.WAITING.value
# These are on a ticket's path, so they are built once, and none reads more than an index's edge.
_MACHINE = Prepared(sa.select(_M.body).where(_M.id == sa.bindparam("id")))
_TICKET = Prepared(sa.select(_T.body).where(_T.id == sa.bindparam("id")))
_KEYED = Prepared(sa.select(_T.body).where(_T.key == sa.bindparam("key")))
_FRESH = Prepared(
    sa.select(
        t.offers.c.tags,
        sa.select(sa.func.min(_M.id))
        .where(_IS_FREE, _M.sandbox == "", _M.offer == t.offers.c.tags)
        .scalar_subquery(),
    )
)
_SANDBOXED = Prepared(
    sa.select(_M.offer, _M.id).where(_IS_FREE, _M.sandbox == sa.bindparam("sandbox"))
)
_SINCE = sa.bindparam("since", type_=sa.BigInteger)
_CHANGED_MACHINES = Prepared(
    sa.select(_M.body).where(_M.stack == sa.bindparam("stack"), _M.seq > _SINCE)
)
_CHANGED_POOLS = Prepared(sa.select(t.pools.c.body).where(t.pools.c.seq > _SINCE))
_CHANGED_TICKETS = Prepared(sa.select(_T.body).where(_T.seq > _SINCE).order_by(_T.seq))
_WISHES = Prepared(
    sa.select(_T.wish, sa.func.count(), sa.func.min(_T.id)).where(_IS_WAITING).group_by(_T.wish)
)
_OLDEST = (
    sa.select(_T.body)
    .where(_IS_WAITING, _T.wish == sa.bindparam("wish"))
    .order_by(_T.id)
    .limit(sa.bindparam("most", type_=sa.Integer))
)
_QUEUE = Prepared(_OLDEST)
_SANDBOX_QUEUE = Prepared(_OLDEST.where(_T.sandbox == sa.bindparam("sandbox")))
_NEXT_EXPIRY = Prepared(sa.select(sa.func.min(_T.expires)))
_EXPIRED = Prepared(sa.select(_T.body).where(_T.expires <= sa.bindparam("now")))


def pool_records(transaction: Transaction, stack: str) -> list[Record]:
    """The live ones, without reading the stack's other records."""
    return [r for r in notable_records(transaction, stack) if r.live and r.type == POOL_TYPE]


class Ledger:
    """Changes follow `lock`, which comes after any stack's."""

    def __init__(self, transaction: Transaction) -> None:
        self.transaction = transaction
        self._connection = transaction.connection
        self._counts: dict[str, int] | None = None
        self._stamped = False
        # The counts have changed, and are stored with the next row.
        self._recounted = False

    def lock(self) -> int:
        """Returns `seq`."""
        if self._counts is None:
            self.transaction.lock_store()
            self._counts = self._stored_counts()
        return self._counts["seq"]

    def seq(self) -> int:
        return (self._counts or self._stored_counts())["seq"]

    def last_id(self, kind: str) -> int:
        return (self._counts or self._stored_counts())[kind]

    def next_id(self, kind: str) -> int:
        """`kind` is "machine" or "ticket". Once its row is saved, no id is given again."""
        return self._add(kind, 1)

    def skip_ids(self, kind: str, last: int) -> None:
        """Give only higher ones from now on."""
        self._add(kind, max(last - self.last_id(kind), 0))
        self._stamp()

    def count_wait(self, seconds: float) -> None:
        """Call it before the ticket that has waited so long for its machine is saved."""
        self._add(f"waits {bisect.bisect_left(WAIT_BUCKETS, seconds)}", 1)
        self._add("waited ms", max(round(seconds * 1000), 0))

    def waits(self) -> tuple[list[int], float]:
        """How many fell in each of `WAIT_BUCKETS`, and beyond; and their seconds in all."""
        counts = self._counts or self._stored_counts()
        buckets = [counts.get(f"waits {n}", 0) for n in range(len(WAIT_BUCKETS) + 1)]
        return buckets, counts.get("waited ms", 0) / 1000

    def has_history(self, *kinds: str) -> bool:
        """Whether an id was ever given: of these kinds, or else of any."""
        counts = self._counts or self._stored_counts()
        return any(counts[kind] for kind in kinds or ("machine", "ticket"))

    def pools(self, since: int = 0) -> list[Pool]:
        return self._all(Pool, _CHANGED_POOLS, since=since)

    def save_pools(self, pools: Iterable[Pool]) -> None:
        rows = [{"stack": p.stack, "name": p.name, **self._row(p)} for p in pools]
        self.transaction.upsert(t.pools, rows)

    def machine(self, id: int) -> Machine | None:
        return next(iter(self._all(Machine, _MACHINE, id=id)), None)

    def machines(self, stack: str | None = None) -> list[Machine]:
        """All that may exist, oldest first."""
        query = sa.select(_M.body).where(_MAY_EXIST)
        found = self._all(Machine, query if stack is None else query.where(_M.stack == stack))
        return sorted(found, key=lambda machine: machine.id)

    def latest_machine(self, stack: str, name: str) -> Machine | None:
        """The newest of that name or of that pool, though it be gone."""
        query = sa.select(_M.body).where(_M.stack == stack).order_by(_M.id.desc())
        with self._connection.scalars(query) as bodies:
            found = (self.transaction.codec.decode(Machine, body) for body in bodies)
            return next((each for each in found if name in (each.name, each.pool)), None)

    def records_of(self, machine: Machine) -> list[Record]:
        """Of all its parts, the gone ones too. Its slot has had other machines."""
        table = t.incarnations.c
        part = table.name.startswith(f"{machine.head}.", autoescape=True)
        query = sa.select(table.body).where(
            table.stack == machine.stack, sa.or_(table.name == machine.head, part)
        )
        found = sorted(self._all(Record, query), key=lambda record: record.born)
        return [r for r in found if r.care.variables.get("TRUEUP_MACHINE_ID") == str(machine.id)]

    def changed_machines(self, stack: str, since: int) -> list[Machine]:
        return self._all(Machine, _CHANGED_MACHINES, stack=stack, since=since)

    def machines_left(self, source: str) -> tuple[int, Machine | None]:
        """How many machines a pool's record has, and one: if it is stuck, they all are."""
        self.lock()
        left = sa.and_(_M.source == source, _MAY_EXIST)
        count = self._connection.scalar(sa.select(sa.func.count()).where(left)) or 0
        query = sa.select(_M.body).where(left).order_by(_M.stuck_in, _M.id).limit(1)
        return count, next(iter(self._all(Machine, query)), None)

    def save_machines(self, machines: Collection[Machine]) -> None:
        rows = [
            {
                "id": each.id,
                "stack": each.stack,
                "source": each.source,
                "state": each.state.value,
                "sandbox": fit(each.sandbox or ""),
                "offer": fit(json.dumps(dict(each.tags), sort_keys=True)),
                "stuck_in": each.stuck_in or 0,
                "since": each.since,
                **self._row(each),
            }
            for each in machines
        ]
        self.transaction.upsert(t.machines, rows)
        offers = {row["offer"] for row in rows if row["state"] == MachineState.FREE}
        insert_new(self._connection, t.offers, [{"tags": each} for each in sorted(offers)])
        if ended := [m.id for m in machines if m.state is MachineState.GONE and m.counters]:
            self._connection.execute(sa.delete(t.counters).where(t.counters.c.machine.in_(ended)))

    def free_machines(self, sandbox: str | None) -> list[tuple[dict[str, int], int]]:
        """Tags and id of a sandbox's free machines; with None, of the oldest of each kind."""
        rows = (_SANDBOXED if sandbox else _FRESH).rows(
            self._connection, sandbox=fit(sandbox or "")
        )
        return [
            (dict(self._tags(tags, self.machine, id)), id) for tags, id in rows if id is not None
        ]

    def take_counter(self, name: str, machine: int, value: int | None = None) -> int:
        """The lowest free number, unless `value` says which."""
        name = fit(name)
        if value is None:
            held = sa.select(t.counters.c.value).where(t.counters.c.name == name)
            taken = set(self._connection.scalars(held))
            value = next(n for n in range(len(taken) + 1) if n not in taken)
        insert_new(
            self._connection, t.counters, [{"name": name, "value": value, "machine": machine}]
        )
        return value

    def ticket(self, id: int) -> Ticket | None:
        return next(iter(self._all(Ticket, _TICKET, id=id)), None) if 0 < id < 2**63 else None

    def ticket_by_key(self, key: str) -> Ticket | None:
        return next(iter(self._all(Ticket, _KEYED, key=fit(key))), None)

    def tickets(
        self,
        *,
        closed: bool = False,
        now: float | None = None,
        owner: str | None = None,
        after: int = 0,
        limit: int | None = None,
    ) -> list[Ticket]:
        """By id. Those that have expired by `now` count as closed."""
        # Given the bare columns, the database would walk their indexes past every closed ticket.
        id, by = (_T.id, _T.owner) if closed else (_T.id + 0, _T.owner + "")
        query = sa.select(_T.body).where(id > after).order_by(id).limit(limit)
        if not closed:
            query = query.where(_IS_OPEN)
        if not closed and now is not None:
            query = query.where(sa.or_(_T.expires.is_(None), _T.expires > now))
        return self._all(Ticket, query if owner is None else query.where(by == owner))

    def changed_tickets(self, since: int) -> list[Ticket]:
        return self._all(Ticket, _CHANGED_TICKETS, since=since)

    def wishes(self) -> list[tuple[tuple[str, ...], int]]:
        """Each set of tags that tickets wait for, and how many do; the longest wait first."""
        rows = sorted(_WISHES.rows(self._connection), key=lambda row: row[2])
        return [(tuple(self._tags(wish, self.ticket, id)), count) for wish, count, id in rows]

    def waiting(self, tags: tuple[str, ...], sandbox: str | None, limit: int) -> list[Ticket]:
        """The oldest that wait for these tags; with a sandbox, only its own."""
        query = _QUEUE if sandbox is None else _SANDBOX_QUEUE
        wish = fit(json.dumps(tags))
        return self._all(Ticket, query, wish=wish, sandbox=fit(sandbox or ""), most=limit)

    def ahead_of(self, ticket: Ticket) -> int:
        same = sa.and_(_IS_WAITING, _T.wish == fit(json.dumps(ticket.tags)), _T.id < ticket.id)
        return self._connection.scalar(sa.select(sa.func.count()).where(same)) or 0

    def next_expiry(self) -> float | None:
        at: float | None = _NEXT_EXPIRY.scalar(self._connection)
        return at

    def expired(self, now: float) -> list[Ticket]:
        return self._all(Ticket, _EXPIRED, now=now)

    def save_tickets(self, tickets: Iterable[Ticket]) -> None:
        rows = [
            {
                "id": each.id,
                "state": each.state.value,
                "wish": fit(json.dumps(each.tags)),
                "sandbox": fit(each.sandbox or ""),
                "key": each.key and fit(each.key),
                "owner": each.owner,
                "expires": None if each.state is TicketState.CLOSED else each.expires,
                "since": each.since,
                **self._row(each),
            }
            for each in tickets
        ]
        self.transaction.upsert(t.tickets, rows)

    def prune(self, now: float, keep: float = math.inf) -> None:
        old = _T.since < now - min(CLOSED_KEPT, keep)
        closed = sa.and_(_T.state == TicketState.CLOSED.value, old)
        gone = sa.and_(_M.state == MachineState.GONE.value, _M.since < now - min(GONE_KEPT, keep))
        self._connection.execute(sa.delete(t.tickets).where(closed))
        self._connection.execute(sa.delete(t.machines).where(gone))
        self._connection.execute(
            sa.delete(t.offers).where(t.offers.c.tags.not_in(sa.select(_M.offer)))
        )

    def _tags(self, stored: str, read: Callable[[int], Any], id: int) -> Any:
        """Those that are too long for an index are only in the body."""
        return read(id).tags if is_digest(stored) else json.loads(stored)

    def _stored_counts(self) -> dict[str, int]:
        stored = self.transaction.meta(LEDGER)
        return json.loads(stored) if stored else {"seq": 0, "machine": 0, "ticket": 0}

    def _add(self, name: str, amount: int) -> int:
        assert self._counts is not None
        self._counts[name] = self._counts.get(name, 0) + amount
        self._recounted = True
        return self._counts[name]

    def _stamp(self) -> int:
        assert self._counts is not None
        if not self._stamped:
            self._add("seq", 1)
            self.transaction.changed.add(LEDGER)
        if self._recounted:
            self.transaction.set_meta(LEDGER, json.dumps(self._counts))
        self._stamped, self._recounted = True, False
        return self._counts["seq"]

    def _row(self, value: object) -> Mapping[str, Any]:
        return {"seq": self._stamp(), "body": self.transaction.codec.encode(value, secret=False)}

    def _all(self, kind: type[T], query: sa.Select[Any] | Prepared, **given: Any) -> list[T]:
        rows = (
            query.rows(self._connection, **given)
            if isinstance(query, Prepared)
            else self._connection.execute(query).all()
        )
        return [self.transaction.codec.decode(kind, row[0]) for row in rows]
