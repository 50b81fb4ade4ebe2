"""Opens the store, refuses one that cannot be trusted, and hands out transactions."""

from __future__ import annotations

import fcntl
import os
import shutil
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from trueup.model.errors import DamagedStore, InputError, StoreError
from trueup.store import bells, schema
from trueup.store.codec import Codec
from trueup.store.errors import ForeignDatabase, ReplacedStore, Unreachable
from trueup.store.prepared import sqlite_driver
from trueup.store.transaction import Transaction

if TYPE_CHECKING:
    from trueup.store.postgres import Postgres

DATABASE_FILE = "trueup.db"
# Says that this folder has had a store. Without it, a lost or emptied database would pass for a
# new one, and the next apply would make everything a second time.
WITNESS_FILE = "store-id"
# What `state migrate` leaves: a table in the old store; and in the new one's `meta`, a token until
# the move is complete, and the old one's folder.
FORWARDING, ARRIVING, HOME = "forwarding", "arriving", "home"
_LOCK_WAIT = 30.0
_ROOM_NEEDED = 256 * 1024
# A larger database is checked only as far as it is read, so that opening stays quick.
_CHECKED_WHOLE = 16 * 1024 * 1024


class Store:
    """`folder` holds what is local to this machine: logs, the key and, by default, SQLite."""

    def __init__(
        self,
        engine: sa.Engine,
        folder: Path,
        key_file: Path | None = None,
        postgres: Postgres | None = None,
    ) -> None:
        self.engine = engine
        self._postgres = postgres
        # Every time in the store is by this clock, since those of machines differ.
        self.clock: Callable[[], float] = postgres.clock if postgres else time.time
        self.folder = folder
        self.codec = Codec(key_file or folder / "key")
        self.id = ""
        self._pinned: tuple[object, ...] | None = None

    @classmethod
    def open(
        cls,
        folder: Path,
        url: str | None = None,
        key_file: Path | None = None,
        *,
        arriving: bool = False,
    ) -> Store:
        """Only `state migrate` may open a store that is still `arriving`."""
        postgres = _postgres(url) if url else None
        engine = postgres.engine if postgres else sqlite_engine(folder / DATABASE_FILE)
        store = cls(engine, folder, key_file, postgres)
        try:
            if any(path.is_file() for path in (folder, *folder.parents)):
                raise StoreError(f"cannot use the state folder {folder}: it is not a folder")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if url:
                store._open_database(key_file, arriving=arriving)
            else:
                store._open_folder()
        except BaseException as error:
            store.close()
            if isinstance(error, OSError):
                raise StoreError(
                    f"cannot use the state folder {folder}: {error.strerror}"
                ) from None
            raise
        return store

    def close(self) -> None:
        self.engine.dispose()
        if self._postgres is not None:
            self._postgres.close()

    def bell(self) -> bells.Bell:
        """Rung by every commit that changes a stack. Raises OSError."""
        return self._postgres.bell(self.folder) if self._postgres else bells.Bell(self.folder)

    @property
    def is_local(self) -> bool:
        """It is SQLite, so every writer is on this machine."""
        return self.engine.dialect.name == "sqlite"

    @property
    def place(self) -> str:
        url = self.engine.url
        if self.is_local:
            return str(url.database)
        url = url.difference_update_query(["password", "sslpassword"])
        return url.set(drivername="postgresql").render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view. It blocks nobody."""
        with self.connect(write=False) as connection:
            yield Transaction(connection, self.codec)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Durable once the block has ended."""
        with self._checked(write=True) as transaction:
            yield transaction
            if transaction.changed and self._postgres is not None:
                self._postgres.notify(transaction.connection, transaction.changed)
        if transaction.changed and self._postgres is None:
            bells.ring(self.folder, transaction.changed)

    def pin(self) -> None:
        """From now on, refuse to write to a store that was restored, moved or deleted meanwhile."""
        with self.read() as transaction:
            self._pinned = (self._inode(), transaction.lineage())

    def check_same(self) -> None:
        """Raises ReplacedStore if a write would."""
        with self._checked(write=False):
            pass

    @contextmanager
    def _checked(self, *, write: bool) -> Iterator[Transaction]:
        # The file comes first: connecting would leave an empty database in a lost one's place.
        if self._pinned and self._pinned[0] != self._inode():
            raise ReplacedStore(f"the store {self.place} was moved, deleted or replaced")
        with self.connect(write=write) as connection:
            transaction = Transaction(connection, self.codec)
            if self._pinned and self._pinned[1] != transaction.lineage():
                raise ReplacedStore(f"the store {self.place} was restored from a backup")
            yield transaction

    def _inode(self) -> int | None:
        try:
            return (self.folder / DATABASE_FILE).stat().st_ino if self.is_local else None
        except (FileNotFoundError, NotADirectoryError):
            return None

    @contextmanager
    def connect(self, *, write: bool) -> Iterator[sa.Connection]:
        committing = False
        try:
            with self.engine.connect() as connection:
                if (direct := sqlite_driver(connection)) is not None and write:
                    # Taking the write lock first means that a transaction never fails half-way.
                    _begin_writing(direct)
                elif direct is not None:
                    direct.execute("BEGIN")
                elif not write:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                # Or SQLAlchemy would commit nothing, if every statement went past it.
                connection.begin()
                yield connection
                committing = write
                connection.commit()
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error) as error:
            raise self._explain(getattr(error, "orig", error), committing=committing) from None

    def check_writable(self) -> None:
        """Fail now, before any provider is called, if results could not be recorded."""
        if shutil.disk_usage(self.folder).free < _ROOM_NEEDED:
            raise StoreError(f"the disk that holds {self.folder} is full; make room and rerun")
        with self.write() as transaction:
            transaction.set_meta("written", repr(self.clock()))

    def check_key(self) -> None:
        """Fail now, not at the first secret, if this machine has another key than the others."""
        if self.is_local:
            return
        with self.write() as transaction:
            # One that was named is meant to be shared, so it must win over one made by default.
            named = self.codec.key_file != self.folder / "key"
            if named or transaction.meta("key") is not None:
                transaction.agree_on_key()

    def version(self) -> str | None:
        with self.connect(write=False) as connection:
            tables = sa.inspect(connection).get_table_names()
            if schema.version.name not in tables:
                return None
            if not {"meta", "stacks", "incarnations"}.intersection(tables):
                raise self._moved() or ForeignDatabase(
                    f"{self.place} is another program's database"
                )
            found: str | None = connection.scalar(sa.select(schema.version))
        if found is not None and found not in schema.VERSIONS:
            raise StoreError(
                f"the store {self.place} was written by a newer release of Trueup"
                f" (format {found}; this one reads up to {schema.VERSIONS[-1]}); upgrade Trueup"
            )
        return found

    def upgrade(self) -> None:
        if self.version() != schema.VERSIONS[-1]:
            self._migrate()
        with self.read() as transaction:
            self.id = transaction.meta("id") or ""
            self.codec.known_key = transaction.meta("key")
        if not self.id:
            raise self._damaged("it has no id")

    def check_whole(self) -> None:
        with self.connect(write=False) as connection:
            finding = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        if finding != "ok":
            raise self._damaged(" ".join(str(finding).split()))

    def write_witness(self) -> None:
        if self.is_local:
            (self.folder / WITNESS_FILE).write_text(self.id + "\n")

    def _open_database(self, key_file: Path | None, *, arriving: bool) -> None:
        self.upgrade()
        with self.read() as transaction:
            home, unfinished = transaction.meta(HOME), transaction.meta(ARRIVING)
        if unfinished and not arriving:
            raise StoreError(
                f"the move of the store in {home} to {self.place} is not complete;"
                " rerun `trueup state migrate` on that folder"
            )
        # Where it came from, its logs, key and running scripts are still in the old folder.
        with suppress(OSError, ValueError):
            if home and (Path(home) / WITNESS_FILE).read_text().strip() == self.id:
                self.folder = Path(home)
                self.codec.key_file = key_file or self.folder / "key"

    def _open_folder(self) -> None:
        database, witness = self.folder / DATABASE_FILE, self.folder / WITNESS_FILE
        if witness.exists():
            size = database.stat().st_size if database.exists() else 0
            if size == 0 or self.version() is None:
                raise self._damaged("it is missing or empty, though this folder has had a store")
            if size <= _CHECKED_WHOLE:
                self.check_whole()
            self.upgrade()
            return
        # SQLite does not wait for a lock while it switches a new file to WAL, so first opens queue.
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            if not database.exists():
                database.touch(mode=0o600)
            self.upgrade()
            self.write_witness()
        finally:
            os.close(handle)

    def _migrate(self) -> None:
        # One transaction, so a kill leaves the old format or the new and nothing between.
        with self.connect(write=True) as connection:
            if not self.is_local:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(0x7472756575)))
            if sa.inspect(connection).has_table(schema.version.name):
                migrate(connection)
                return
            # A new store starts at today's format, which spares a first run Alembic's import.
            schema.metadata.create_all(connection, checkfirst=False)
            schema.version.create(connection)
            connection.execute(sa.insert(schema.version), {"version_num": schema.VERSIONS[-1]})
            Transaction(connection, self.codec).set_meta("id", uuid.uuid4().hex[:16])

    def _damaged(self, detail: str) -> StoreError:
        return DamagedStore(
            f"the store {self.place} is damaged ({detail}); run `trueup state restore` on a backup"
        )

    def _moved(self) -> StoreError | None:
        if not self.is_local or (found := forwarding(Path(self.place))) is None:
            return None
        return ReplacedStore(
            f"the store in {self.folder} has moved to {found[0]}; set TRUEUP_STATE to that"
        )

    def _explain(self, error: BaseException, *, committing: bool) -> StoreError:
        detail = " ".join(str(error).split())
        if self._postgres is not None and self._postgres.is_passing(error):
            doubt = "; the last change may have been stored all the same" if committing else ""
            return Unreachable(f"cannot use the store {self.place}: {detail}{doubt}")
        if "no such table" in detail and (moved := self._moved()):
            return moved
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such table" in detail:
            return self._damaged(detail)
        if detail.startswith("Could not decode"):
            return self._damaged("a row is not text")
        if code.startswith("SQLITE_BUSY"):
            return StoreError(
                f"another process has held the store {self.place} for {_LOCK_WAIT:.0f}s; if it"
                " is a suspended trueup, resume or end it, and rerun"
            )
        full = self.is_local and shutil.disk_usage(self.folder).free < _ROOM_NEEDED
        if code.startswith("SQLITE_FULL") or full:
            return StoreError(f"the disk that holds {self.place} is full; make room and rerun")
        return StoreError(f"cannot use the store {self.place}: {detail}")


def _begin_writing(direct: sqlite3.Connection) -> None:
    """SQLite's own wait sleeps for up to 100 ms at a time, though the lock is held for a few."""
    began = time.monotonic()
    direct.execute("PRAGMA busy_timeout=0")
    try:
        while True:
            try:
                direct.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - began
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or waited > _LOCK_WAIT:
                    raise
            time.sleep(min(max(waited / 10, 0.0005), 0.05))
    finally:
        direct.execute(f"PRAGMA busy_timeout={round(_LOCK_WAIT * 1000)}")


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, "head")


def sqlite_engine(path: Path, *, wal: bool = True) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _LOCK_WAIT, "isolation_level": None, "cached_statements": 256},
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        if wal:
            connection.execute("PRAGMA journal_mode=WAL")
        # In KiB. A large stack's uids are spread over an index that the default cannot hold.
        connection.execute("PRAGMA cache_size=-8192")
        # Intent must survive a power cut, not only a kill.
        connection.execute("PRAGMA synchronous=FULL")

    return engine


def forwarding(database: Path) -> tuple[str, str] | None:
    """Where a SQLite store has moved to, and the token of that move; None if it has not."""
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=rw", uri=True)) as old:
            place, token = old.execute(f"SELECT place, token FROM {FORWARDING}").fetchone()
    except sqlite3.Error:
        return None
    return place, token


def _postgres(url: str) -> Postgres:
    try:
        from trueup.store.postgres import Postgres
    except ImportError:
        raise InputError(
            "a PostgreSQL store needs the 'postgres' extra: pip install 'trueup[postgres]'"
        ) from None
    return Postgres(url)
