"""Copies a whole store to a file and back. A backup is itself a SQLite store."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from trueup.model.definition import Resource
from trueup.model.durability import sync_folder
from trueup.model.errors import InputError, StoreError
from trueup.model.orphans import Fate
from trueup.model.pools import Machine, Pool, Ticket
from trueup.model.records import Record
from trueup.model.runs import Revision, Run, Stack
from trueup.store import luggage, schema
from trueup.store.codec import is_sealed
from trueup.store.database import DATABASE_FILE, WITNESS_FILE, Store, sqlite_engine
from trueup.store.errors import ForeignDatabase
from trueup.store.inserts import insert_new
from trueup.store.orphans import FILES_BEFORE_RESTORE, stack_files
from trueup.store.transaction import Transaction

# The witness comes last, so that a kill while they are moved cannot leave what looks like a new
# folder beside the remains of a database.
_STORE_FILES = (DATABASE_FILE + "-wal", DATABASE_FILE + "-shm", DATABASE_FILE, WITNESS_FILE)
_NOT_BACKED_UP = (schema.leases, schema.sightings, schema.paces, schema.logs)
_BODIES: dict[sa.Table, type] = {
    schema.stacks: Stack,
    schema.revisions: Revision,
    schema.runs: Run,
    schema.resources: Resource,
    schema.incarnations: Record,
    schema.pools: Pool,
    schema.machines: Machine,
    schema.tickets: Ticket,
    schema.services: dict,
}


def check_rows(store: Store) -> None:
    """Read every row, and decode all that needs no key. Raises DamagedStore."""
    with store.connect(write=False) as connection:
        for table in (each for each in schema.metadata.sorted_tables if each is not schema.logs):
            for row in connection.execute(sa.select(table)).mappings():
                body = row.get("body")
                if table in _BODIES and body is not None and not is_sealed(body):
                    store.codec.decode(_BODIES[table], body)


def back_up(store: Store, path: Path) -> None:
    """One consistent snapshot, even while workers write. The file appears whole or not at all."""
    own = [store.codec.key_file, *(store.folder / name for name in _STORE_FILES)]
    if path.resolve() in (each.resolve() for each in own):
        raise InputError(f"{path} is part of the store itself; name another file")
    check_rows(store)
    try:
        with _scratch(path.parent) as (copy, draft):
            copy.upgrade()
            with store.connect(write=False) as source, copy.connect(write=True) as target:
                copy_rows(source, target, _NOT_BACKED_UP)
                luggage.pack(store.folder, target)
            os.replace(draft, path)
        sync_folder(path.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def open_backup(path: Path) -> Iterator[Store]:
    """A checked copy in today's format. The backup itself is never changed."""
    with _scratch(None) as (copy, draft):
        try:
            shutil.copyfile(path, draft)
            if copy.version() is None:
                raise ForeignDatabase
            copy.check_whole()
            copy.upgrade()
            check_rows(copy)
        except ForeignDatabase:
            raise InputError(f"{path} is not a Trueup backup") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except StoreError as error:
            cause = (
                str(error).replace(f" {draft}", "").replace("the store", "it").split("; run ")[0]
            )
            raise InputError(f"cannot restore {path}: {cause}") from None
        yield copy


def restore(store: Store, backup: Store) -> None:
    with backup.connect(write=False) as source, store.connect(write=True) as target:
        luggage.unpack(source, store.folder)
        transaction = Transaction(target, store.codec)
        same = transaction.meta("id") == backup.id
        traces, files = (_traces(target), stack_files(transaction)) if same else ({}, {})
        copy_rows(source, target, _NOT_BACKED_UP)
        for table, rows in traces.items():
            insert_new(target, table, rows)
        # Objects made since the backup carry this store's marker and have no record.
        transaction.set_meta("restored", repr(store.clock()))
        transaction.set_meta(FILES_BEFORE_RESTORE, json.dumps(files))
    store.id = backup.id
    store.write_witness()


def set_aside(folder: Path) -> Path:
    """Move a database that no longer opens out of the way, and say where to."""
    aside = Path(tempfile.mkdtemp(prefix="damaged-", dir=folder))
    for name in _STORE_FILES:
        if (folder / name).exists():
            os.replace(folder / name, aside / name)
    return aside


@contextmanager
def _scratch(beside: Path | None) -> Iterator[tuple[Store, Path]]:
    with tempfile.TemporaryDirectory(prefix=".trueup-", dir=beside) as name:
        draft = Path(name) / DATABASE_FILE
        draft.touch(mode=0o600)
        store = Store(sqlite_engine(draft, wal=False), Path(name))
        try:
            yield store, draft
        finally:
            store.close()


def _traces(connection: sa.Connection) -> dict[sa.Table, list[dict[str, Any]]]:
    """Where the store has been since the backup, and what it has let go of, still hold."""
    # An ending in doubt permits a deletion, which the restored record may not.
    certain = schema.endings.c.fate != Fate.IN_DOUBT.value
    queries = {
        schema.scopes: sa.select(schema.scopes),
        schema.endings: sa.select(schema.endings).where(certain),
    }
    return {
        table: [dict(row) for row in connection.execute(query).mappings()]
        for table, query in queries.items()
    }


def copy_rows(source: sa.Connection, target: sa.Connection, but: Collection[sa.Table] = ()) -> None:
    for table in schema.metadata.sorted_tables:
        target.execute(sa.delete(table))
        if table in but:
            continue
        for rows in source.execute(sa.select(table)).mappings().partitions(5000):
            target.execute(sa.insert(table), [dict(row) for row in rows])
    if target.dialect.name == "postgresql":
        last = sa.select(sa.func.coalesce(sa.func.max(schema.events.c.id), 1)).scalar_subquery()
        target.execute(sa.select(sa.func.setval("events_id_seq", last)))
