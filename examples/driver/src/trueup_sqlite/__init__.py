"""Example::Database: a SQLite database in the stack file's folder."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from trueup.driver import (
    Driver,
    DriverError,
    ErrorClass,
    Found,
    Owned,
    Scope,
    Sighting,
    Spec,
    Step,
    Target,
)

_MARKED = re.compile(r"\w+\.(?P<store>[^.]+)\.(?P<uid>[0-9a-f]{32})\.db")


class DatabaseSpec(Spec):
    name: str = Field(pattern=r"^\w{1,64}$", description="The first part of the file's name.")
    journal: Literal["delete", "wal"] = Field("delete", description="The journal mode.")


class DatabaseDriver(Driver[DatabaseSpec]):
    """A SQLite database. Its file name, `NAME.STORE.UID.db`, is its id and carries the marker."""

    spec_type = DatabaseSpec
    provider = "example"
    attributes: ClassVar[Mapping[str, str]] = {"path": "The database's absolute path."}
    in_place = ("journal",)
    idempotent = True
    holds_data = True

    def scope(self, folder: Path) -> Scope:
        return {"folder": str(folder.resolve())}

    def observe(self, targets: Sequence[Target[DatabaseSpec]]) -> Sequence[Sighting]:
        with _translated():
            return [[_found(path)] if path.exists() else [] for path in map(_path, targets)]

    def create(self, target: Target[DatabaseSpec]) -> Found:
        with _translated():
            # An empty file is a database, so one call makes it and marks it.
            _path(target).touch()
        return _found(_path(target))

    def steps(self, target: Target[DatabaseSpec]) -> Sequence[Step]:
        journal = target.spec.journal

        def done(found: Found) -> bool:
            return _pragma(found.raw, "journal_mode") == journal

        def run(found: Found) -> None:
            _pragma(found.raw, f"journal_mode={journal}")

        return [Step("set journal", done, run)]

    def delete(self, target: Target[DatabaseSpec]) -> None:
        with _translated():
            # The database goes last: while it is there, a delete that was cut short is repeated.
            for suffix in ("-journal", "-wal", "-shm", ""):
                Path(f"{_path(target)}{suffix}").unlink(missing_ok=True)

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        names = (_MARKED.fullmatch(path.name) for path in Path(scope["folder"]).glob("*.db"))
        marked = [name for name in names if name and store in (None, name["store"])]
        return [Owned(name[0], name["uid"], store=name["store"]) for name in marked]


def _path(target: Target[DatabaseSpec]) -> Path:
    name = target.id or f"{target.spec.name}.{target.store}.{target.uid}.db"
    return Path(target.scope["folder"], name)


def _found(path: Path) -> Found:
    return Found(path.name, {"path": str(path)}, raw=path)


def _pragma(path: Path, pragma: str) -> str:
    # Without mode=rw, connecting would make a database that has just been deleted.
    uri = f"{path.as_uri()}?mode=rw"
    with _translated(), closing(sqlite3.connect(uri, uri=True, timeout=0)) as database:
        return str(database.execute(f"PRAGMA {pragma}").fetchone()[0])


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
        kind = ErrorClass.CONFLICT if busy else ErrorClass.PERMANENT
        raise DriverError(kind, str(error)) from error
    except OSError as error:
        raise DriverError(ErrorClass.PERMANENT, f"{error.filename}: {error.strerror}") from error
