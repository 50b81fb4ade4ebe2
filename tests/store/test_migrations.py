"""How a store comes to be, and to be in today's format."""

import signal
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from tests.store.support import ids_seen_by_six_at_once, python, sql
from trueup.store import Store, migrations, schema
from trueup.store.database import migrate, sqlite_engine

KILLED_WHILE_OPENING = """
import os, pathlib, signal, sys
import sqlalchemy as sa
from trueup.store import Store

folder, point = sys.argv[1:]

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

@sa.event.listens_for(sa.Engine, "connect")
def watch(connection, _):
    begun = []

    def before(statement):
        if begun and point in begun[-1]:
            die()
        begun.append(statement)

    connection.set_trace_callback(before)

if point == "witness":
    Store.write_witness = die
Store.open(pathlib.Path(folder))
"""


def differences_from_schema(store):
    with store.connect(write=False) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        return compare_metadata(context, schema.metadata)


def test_the_migrations_build_what_a_new_store_starts_with(tmp_path):
    Store.open(tmp_path / "new").close()
    with closing(Store(sqlite_engine(tmp_path / "migrated.db"), tmp_path)) as store:
        with store.connect(write=True) as connection:
            migrate(connection)
        assert differences_from_schema(store) == []
        assert store.version() == schema.VERSIONS[-1]
    # Alembic's comparison leaves out primary keys and the order of columns.
    for table in [*schema.metadata.tables, schema.version.name]:
        columns = f"PRAGMA table_info({table})"
        migrated = sql(tmp_path / "migrated.db", columns)
        assert migrated == sql(tmp_path / "new" / "trueup.db", columns)


def test_the_list_of_versions_matches_the_scripts():
    scripts = ScriptDirectory(str(Path(migrations.__file__).parent))
    assert tuple(each.revision for each in scripts.walk_revisions())[::-1] == schema.VERSIONS


def test_alembic_is_not_imported_when_no_migration_is_due(shop):
    script = "import sys, trueup; assert trueup.apply(sys.argv[1]).ok; print(*sys.modules)"
    loaded = python(script, shop.file).stdout.split()
    assert "sqlalchemy" in loaded
    assert "alembic" not in loaded


def test_processes_that_open_a_new_store_at_once_get_the_same_one(tmp_path):
    ids = ids_seen_by_six_at_once(tmp_path / "new")
    assert ids == [(tmp_path / "new" / "store-id").read_text().strip()] * 6


@pytest.mark.parametrize("point", ["CREATE TABLE incarnations", "INSERT INTO meta", "witness"])
def test_a_kill_during_the_first_migration_leaves_a_store_that_works(point, shop):
    assert python(KILLED_WHILE_OPENING, shop.state, point).returncode == -signal.SIGKILL
    tables = sql(shop.database, "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert len(tables) == (len(schema.metadata.tables) + 1 if point == "witness" else 0)
    assert shop.apply().ok


def test_a_new_store_is_private_and_survives_a_power_cut(tmp_path):
    with closing(Store.open(tmp_path / "new")) as store, store.connect(write=False) as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        for path in (store.folder, *store.folder.glob("trueup.db*")):
            assert path.stat().st_mode & 0o077 == 0, path
