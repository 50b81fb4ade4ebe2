"""Inserts that say what to do about a row that is already there, on either database."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from trueup.store.prepared import Prepared

Rows = Sequence[Mapping[str, Any]]


def insert_new(connection: sa.Connection, table: sa.Table, rows: Rows) -> None:
    if rows:
        _insert_new(connection.dialect.name, table).write(connection, rows)


def upsert(connection: sa.Connection, table: sa.Table, rows: Rows) -> None:
    if rows:
        _upsert(connection.dialect.name, table).write(connection, rows)


@functools.cache
def _insert_new(dialect: str, table: sa.Table) -> Prepared:
    return Prepared(_insert(dialect, table).on_conflict_do_nothing())


@functools.cache
def _upsert(dialect: str, table: sa.Table) -> Prepared:
    insert = _insert(dialect, table)
    values = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
    return Prepared(
        insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
    )


def _insert(dialect: str, table: sa.Table) -> Any:
    if dialect == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)
