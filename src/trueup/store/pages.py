"""Reads a part of a long list, at a cost that does not grow with the rest."""

from __future__ import annotations

from collections.abc import Collection

import sqlalchemy as sa

from trueup.model.definition import Resource
from trueup.model.phases import Phase
from trueup.model.records import Record
from trueup.model.runs import Event, Run
from trueup.store import schema as t
from trueup.store.transaction import Transaction

_MOST_BOUND = 5000
_LIVE = t.incarnations.c.phase != Phase.GONE.value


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


def wanted(transaction: Transaction, stack: str, names: Collection[str]) -> dict[str, Resource]:
    bodies = _bodies(transaction, t.resources, stack, names, t.resources.c.body.is_not(None))
    return {r.name: r for r in (transaction.codec.decode(Resource, body) for body in bodies)}


def live_records(transaction: Transaction, stack: str, names: Collection[str]) -> list[Record]:
    bodies = _bodies(transaction, t.incarnations, stack, names, _LIVE)
    records = (transaction.codec.decode(Record, body) for body in bodies)
    return sorted(records, key=lambda record: (record.born, record.uid))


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


def _bodies(
    transaction: Transaction,
    table: sa.Table,
    stack: str,
    names: Collection[str],
    matters: sa.ColumnElement[bool],
) -> list[str]:
    query, listed = sa.select(table.c.body).where(table.c.stack == stack, matters), list(names)
    return [
        body
        for start in range(0, len(listed), _MOST_BOUND)
        for body in transaction.connection.scalars(
            query.where(table.c.name.in_(listed[start : start + _MOST_BOUND]))
        )
    ]
