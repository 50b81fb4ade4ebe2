"""Reads a part of a long list, at a cost that does not grow with the rest."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from trueup.model.definition import Resource
from trueup.model.phases import Phase
from trueup.model.records import Record
from trueup.model.runs import Event, Run
from trueup.store import schema as t
from trueup.store.prepared import Prepared, among
from trueup.store.transaction import IS_LIVE, Transaction

_MOST_BOUND = 5000
_LIVE = t.incarnations.c.phase != Phase.GONE.value

# A list of stacks runs these for each.
_I, _R, _STACK = t.incarnations.c, t.resources.c, sa.bindparam("stack", type_=sa.Text)
_READY = sa.and_(_I.stack == _STACK, among(_I.phase, [Phase.READY]))
_NOTABLE = sa.and_(_I.stack == _STACK, IS_LIVE, _I.notable == sa.true())
_UNREADY = sa.and_(_R.stack == _STACK, ~sa.exists().where(_READY, _I.name == _R.name))
_NOTABLE_NAMES = Prepared(
    sa.union_all(sa.select(_I.name).where(_NOTABLE), sa.select(_R.name).where(_UNREADY))
)
_NOTABLE_BODIES = Prepared(sa.select(_I.body).where(_NOTABLE))
_COUNT_READY = Prepared(sa.select(sa.func.count()).select_from(t.incarnations).where(_READY))


def resource_names(transaction: Transaction, stack: str, after: str, limit: int) -> list[str]:
    """Of what is wanted or has a live record, in the database's order."""
    parts = [
        sa.select(table.name)
        .where(table.stack == stack, table.name > after, matters)
        .distinct()
        .order_by(table.name)
        .limit(limit)
        .subquery()
        .select()
        for table, matters in (
            (t.resources.c, t.resources.c.body.is_not(None)),
            (t.incarnations.c, _LIVE),
        )
    ]
    return list(transaction.connection.scalars(sa.union(*parts).order_by("name").limit(limit)))


def notable_names(transaction: Transaction, stack: str) -> set[str]:
    """Of every resource but those that are simply ready."""
    return {row[0] for row in _NOTABLE_NAMES.rows(transaction.connection, stack=stack)}


def notable_records(transaction: Transaction, stack: str) -> list[Record]:
    """Live ones, oldest first. Those of groups, pools and services are always among them."""
    rows = _NOTABLE_BODIES.rows(transaction.connection, stack=stack)
    return _records(transaction, (row[0] for row in rows))


def count_ready(transaction: Transaction, stack: str) -> int:
    return _COUNT_READY.scalar(transaction.connection, stack=stack) or 0


def wanted(transaction: Transaction, stack: str, names: Collection[str]) -> dict[str, Resource]:
    bodies = _bodies(transaction, t.resources, stack, names, t.resources.c.body.is_not(None))
    return {r.name: r for r in (transaction.codec.decode(Resource, body) for body in bodies)}


def live_records(transaction: Transaction, stack: str, names: Collection[str]) -> list[Record]:
    return _records(transaction, _bodies(transaction, t.incarnations, stack, names, _LIVE))


def runs(transaction: Transaction, stack: str, before: int | None, limit: int) -> list[Run]:
    """Newest first."""
    table = t.runs.c
    query = sa.select(table.body).where(table.stack == stack).order_by(table.number.desc())
    if before is not None:
        query = query.where(table.number < before)
    bodies = transaction.connection.scalars(query.limit(limit))
    return [transaction.codec.decode(Run, body) for body in bodies]


def first_events(transaction: Transaction, stack: str, after: int, limit: int) -> list[Event]:
    table = t.events.c
    columns = (table.at, table.run, table.resource, table.level, table.text, table.id, table.actor)
    query = sa.select(*columns).where(table.stack == stack, table.id > after).order_by(table.id)
    return [Event(*row) for row in transaction.connection.execute(query.limit(limit))]


def _records(transaction: Transaction, bodies: Iterable[str]) -> list[Record]:
    records = (transaction.codec.decode(Record, body) for body in bodies)
    return sorted(records, key=lambda record: (record.born, record.uid))


def _bodies(
    transaction: Transaction,
    table: sa.Table,
    stack: str,
    names: Collection[str],
    matters: sa.ColumnElement[bool],
) -> list[str]:
    if not names:
        return []
    query, listed = sa.select(table.c.body).where(table.c.stack == stack, matters), list(names)
    return [
        body
        for start in range(0, len(listed), _MOST_BOUND)
        for body in transaction.connection.scalars(
            query.where(table.c.name.in_(listed[start : start + _MOST_BOUND]))
        )
    ]
