"""Moves a SQLite store to PostgreSQL, so that at no instant do both take writes."""

from __future__ import annotations

import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from trueup.model.errors import InputError
from trueup.store import daemons, schema
from trueup.store.backups import check_rows, copy_rows
from trueup.store.database import ARRIVING, DATABASE_FILE, FORWARDING, HOME, Store, forwarding
from trueup.store.transaction import Transaction

# A database with a row in any of these is somebody's store.
_TELLING = (schema.stacks, schema.tickets, schema.endings)


def move(source: Store, target: Store) -> None:
    """`target` takes writes only after `finish`."""
    check_rows(source)
    token = uuid.uuid4().hex
    # Its write lock is held throughout, so nothing is written to it that is not copied.
    with source.connect(write=True) as old:
        with target.connect(write=True) as new:
            transaction = Transaction(new, target.codec)
            _refuse_if_used(target, transaction, source.id)
            copy_rows(old, new)
            daemons.withdraw_all(transaction)
            transaction.set_meta(ARRIVING, token)
            transaction.set_meta(HOME, str(source.folder))
        # Crash window: the copy is whole but refuses to open, and the source is still the store.
        # With its tables renamed, every process that has it open fails at its next read or write.
        for table in schema.metadata.sorted_tables:
            old.exec_driver_sql(f"ALTER TABLE {table.name} RENAME TO moved_{table.name}")
        old.exec_driver_sql(f"CREATE TABLE {FORWARDING} (place TEXT, token TEXT)")
        old.exec_driver_sql(f"INSERT INTO {FORWARDING} VALUES (?, ?)", (target.place, token))
    # Crash window: neither opens, and both say to rerun, which goes straight to `finish`.


def has_moved(folder: Path) -> bool:
    return forwarding(folder / DATABASE_FILE) is not None


def finish(folder: Path, target: Store) -> None:
    """Let the copy be used, if it is the one that the store in `folder` ended with."""
    place, token = forwarding(folder / DATABASE_FILE) or ("", "")
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as old:
        (id,) = old.execute("SELECT value FROM moved_meta WHERE key = 'id'").fetchone()
    with target.write() as transaction:
        if transaction.meta("id") != id or transaction.meta(ARRIVING) not in (token, None):
            raise InputError(f"the store in {folder} has already moved, to {place}")
        transaction.connection.execute(sa.delete(schema.meta).where(schema.meta.c.key == ARRIVING))


def _refuse_if_used(target: Store, transaction: Transaction, id: str) -> None:
    connection = transaction.connection
    # Nothing may slip in between this look and the copy.
    connection.exec_driver_sql(f"LOCK TABLE {', '.join(schema.metadata.tables)} IN EXCLUSIVE MODE")
    if transaction.meta(ARRIVING) is not None and transaction.meta("id") == id:
        return
    if any(connection.scalar(sa.select(sa.exists().select_from(each))) for each in _TELLING):
        raise InputError(f"{target.place} already holds a store; name an empty database")
    if present := daemons.running(transaction, lambda _: False, target.clock()):
        who = f"pid {present[0].pid} on {present[0].host}"
        raise InputError(f"a daemon ({who}) runs on {target.place}; stop it first")
