"""Statements that are run many times a second.

SQLAlchemy takes several times longer over one than SQLite does, and meanwhile the store's one write
lock is held. So on SQLite they are compiled once and handed straight to the driver.
"""

from __future__ import annotations

import functools
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import sqlalchemy as sa

_VALUES = re.compile(r"VALUES \((:\w+(?:, :\w+)*)\)")
# An old SQLite takes 999 values in a statement.
_MOST_ROWS = 64


class Prepared:
    """Its values go and come as they are, so they should be text, numbers or null."""

    def __init__(
        self,
        statement: sa.Select[*tuple[Any, ...]]
        | sa.CompoundSelect[*tuple[Any, ...]]
        | sa.UpdateBase,
    ) -> None:
        self._statement = statement
        # By the names of the values given: the SQL, and the values that are part of the statement.
        self._compiled: dict[tuple[str, ...], tuple[str, dict[str, Any]]] = {}

    def rows(self, connection: sa.Connection, /, **given: Any) -> Sequence[Sequence[Any]]:
        if (driver := sqlite_driver(connection)) is None:
            return connection.execute(self._statement, given).all()
        sql, fixed = self._for_sqlite(tuple(given))
        return driver.execute(sql, fixed | given).fetchall()

    def scalar(self, connection: sa.Connection, /, **given: Any) -> Any:
        """The first value of the first row, or None."""
        rows = self.rows(connection, **given)
        return rows[0][0] if rows else None

    def write(self, connection: sa.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """Run it for each of `rows`, which all have the same keys."""
        if not rows:
            return
        if (driver := sqlite_driver(connection)) is None:
            connection.execute(self._statement, rows)
            return
        sql, fixed = self._for_sqlite(tuple(rows[0]))
        if fixed or len(rows) == 1 or not _VALUES.search(sql):
            driver.executemany(sql, [{**fixed, **row} for row in rows] if fixed else rows)
            return
        # The driver lets go of the GIL for each statement, and a busy process is slow to hand it
        # back. So rows go many at once, in few sizes, which the driver's cache can hold.
        done = 0
        while left := len(rows) - done:
            count = min(1 << left.bit_length() - 1, _MOST_ROWS)
            many, names = _widened(sql, count)
            driver.execute(many, [row[n] for row in rows[done : done + count] for n in names])
            done += count

    def _for_sqlite(self, names: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
        if names not in self._compiled:
            from sqlalchemy.dialects import sqlite

            dialect = sqlite.dialect(paramstyle="named")
            compiled = self._statement.compile(dialect=dialect, column_keys=list(names))
            # What should have been given stays out, so that the driver complains of it.
            fixed = {name: value for name, value in compiled.params.items() if value is not None}
            self._compiled[names] = compiled.string, fixed
        return self._compiled[names]


@functools.cache
def _widened(sql: str, count: int) -> tuple[str, list[str]]:
    """An insert of one row as one of `count`, and the names of each row's values in order."""
    before, named, after = _VALUES.split(sql)
    names = named.replace(":", "").split(", ")
    row = f"({', '.join('?' * len(names))})"
    return f"{before}VALUES {', '.join([row] * count)}{after}", names


def among(column: sa.ColumnElement[str], values: Iterable[Enum]) -> sa.ColumnElement[bool]:
    """Spelt out in the statement. An index can seek each value, which it cannot for a `!=`."""
    return column.in_([sa.literal_column(f"'{each.value}'") for each in values])


def sqlite_driver(connection: sa.Connection) -> sqlite3.Connection | None:
    driver = connection.connection.dbapi_connection
    return driver if isinstance(driver, sqlite3.Connection) else None
