"""Reads what is alive in resalloc's database, and changes nothing there."""

from __future__ import annotations

import re
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trueup.model.errors import TrueupError

# resalloc's client retries for ever on a ticket that the server does not know.
_CLOSED_KEPT = 1000
_PATIENCE = 10
_TICKETS = (
    "(t.state <> 'CLOSED'"
    " OR t.id IN (SELECT ticket_id FROM resources WHERE state <> 'ENDED')"
    f" OR t.id > (SELECT max(id) FROM tickets) - {_CLOSED_KEPT})"
)
_OF_LIVE = "x JOIN resources r ON r.id = x.resource_id WHERE r.state <> 'ENDED'"
# A server on this machine is found by its process, which tells it from a web UI or a shell.
_REMOTE_CLIENTS = """
    SELECT host(client_addr) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND client_addr IS NOT NULL
    AND client_addr IS DISTINCT FROM inet_client_addr()
    AND NOT (client_addr << '127.0.0.0/8' OR client_addr = '::1')"""

Query = Callable[[str], list[Any]]


class Unusable(TrueupError):
    """The database may hold machines, and cannot be taken over now."""


@dataclass(frozen=True, slots=True)
class ResourceRow:
    id: int
    name: str | None
    pool: str
    state: str
    data: bytes | None
    failed_checks: int | None
    ticket: int | None
    sandbox: str | None
    sandboxed_since: float | None
    released_at: float | None
    releases: int | None
    slot: int | None
    tags: Mapping[str, int]
    counters: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class TicketRow:
    id: int
    state: str
    sandbox: str | None
    # The resource that it was given, which may have ended since.
    resource: int | None
    name: str | None
    data: bytes | None
    tags: Collection[str]


@dataclass(frozen=True, slots=True)
class Contents:
    resources: Collection[ResourceRow]
    tickets: Collection[TicketRow]
    last_resource: int
    last_ticket: int


def shown(url: str) -> str:
    """Without the password, wherever in it that is."""
    return re.sub(r"(://[^/:@]*):.*@", r"\1@", url, flags=re.DOTALL).partition("?")[0]


def read_database(url: str) -> Contents | None:
    """None if there is none, or resalloc has never used it. Raises Unusable."""
    scheme, separator, rest = url.partition("://")
    dialect = scheme.partition("+")[0] if separator else ""
    if dialect == "sqlite":
        return _from_sqlite(rest.partition("?")[0].removeprefix("/"))
    if dialect in ("postgresql", "postgres"):
        return _from_postgres(f"postgresql://{rest}")
    raise Unusable("only sqlite:// and postgresql:// databases can be read")


def _from_sqlite(name: str) -> Contents | None:
    if name in ("", ":memory:"):
        return None
    try:
        with (
            _at_rest(Path(name).absolute()) as uri,
            closing(sqlite3.connect(uri, _PATIENCE, uri=True, isolation_level=None)) as connection,
        ):
            connection.execute("BEGIN")

            def query(text: str) -> list[Any]:
                return connection.execute(text).fetchall()

            tables = query("SELECT name FROM sqlite_master WHERE type = 'table'")
            return _contents(query, {name for (name,) in tables}, {})
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unusable(error.strerror or str(error)) from None
    except (sqlite3.Error, ValueError) as error:
        raise Unusable(str(error)) from None


@contextmanager
def _at_rest(file: Path) -> Iterator[str]:
    """A killed writer leaves a journal, which SQLite can only settle by writing. So, on a copy."""
    file.open("rb").close()
    file = file.resolve()
    journals = [each for end in ("-journal", "-wal") if (each := Path(f"{file}{end}")).exists()]
    if not journals:
        yield f"{file.as_uri()}?mode=ro"
        return
    with tempfile.TemporaryDirectory(prefix="trueup-") as folder:
        for each in (file, *journals):
            shutil.copyfile(each, Path(folder, each.name))
        yield Path(folder, file.name).as_uri()


def _from_postgres(url: str) -> Contents | None:
    try:
        import psycopg
    except ImportError:
        raise Unusable("PostgreSQL needs the extra: pip install 'trueup[postgres]'") from None
    try:
        connection = psycopg.connect(url, connect_timeout=_PATIENCE)
    except psycopg.OperationalError as error:
        raise Unusable(" ".join(str(error).split())) from None
    except (psycopg.Error, ValueError):
        # The message would quote the URL.
        raise Unusable("`db_url` is not a valid URL") from None

    def query(text: str) -> list[Any]:
        return connection.execute(text).fetchall()

    try:
        with closing(connection):
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute(f"SET lock_timeout = '{_PATIENCE}s'")
            if clients := query(_REMOTE_CLIENTS):
                raise Unusable(f"resalloc seems to be running on {clients[0][0]}; stop it there")
            own = "WHERE schemaname = ANY (current_schemas(false))"
            tables = {name for (name,) in query(f"SELECT tablename FROM pg_tables {own}")}
            issued = dict(query(f"SELECT sequencename, last_value FROM pg_sequences {own}"))
            return _contents(query, tables, issued)
    except psycopg.Error as error:
        raise Unusable(str(error).partition("\n")[0]) from None


def _contents(
    query: Query, tables: Collection[str], issued: Mapping[str, int | None]
) -> Contents | None:
    if not set(tables) - {"alembic_version"}:
        return None

    def last(table: str) -> int:
        highest: int | None = query(f"SELECT max(id) FROM {table}")[0][0]
        return max(highest or 0, issued.get(f"{table}_id_seq") or 0)

    resources = _resources(query, has_counters="named_counters" in tables)
    return Contents(resources, _tickets(query), last("resources"), last("tickets"))


def _resources(query: Query, *, has_counters: bool) -> list[ResourceRow]:
    rows = query(
        "SELECT id, name, pool, state, data, check_failed_count, ticket_id, sandbox,"
        " sandboxed_since, released_at, releases_counter"
        " FROM resources WHERE state <> 'ENDED' ORDER BY id"
    )
    slots = dict(query(f"SELECT r.id, x.id FROM ids_within_pool {_OF_LIVE}"))
    tags = _grouped(query(f"SELECT r.id, x.id, x.priority FROM resource_tags {_OF_LIVE}"))
    held = f"SELECT r.id, x.counter_name, x.value FROM named_counters {_OF_LIVE}"
    counters = _grouped(query(held) if has_counters else [])
    found: Iterator[tuple[Any, ...]] = (
        (id, name, pool, state, _raw(data), *rest, slots.get(id), tags[id], counters[id])
        for id, name, pool, state, data, *rest in rows
    )
    return [ResourceRow(*each) for each in found]


def _tickets(query: Query) -> list[TicketRow]:
    rows = query(
        "SELECT t.id, t.state, t.sandbox, t.resource_id, r.name, r.data FROM tickets t"
        f" LEFT JOIN resources r ON r.id = t.resource_id WHERE {_TICKETS} ORDER BY t.id"
    )
    tags = _grouped(
        query(
            "SELECT t.id, x.id, 0 FROM ticket_tags x JOIN tickets t ON t.id = x.ticket_id"
            f" WHERE {_TICKETS}"
        )
    )
    return [
        TicketRow(id, state, sandbox, resource, name, _raw(data), tags[id])
        for id, state, sandbox, resource, name, data in rows
    ]


def _grouped(rows: list[Any]) -> Mapping[int, dict[str, int]]:
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for id, name, number in rows:
        found[id][name] = number or 0
    return found


def _raw(data: bytes | str | None) -> bytes | None:
    # SQLite keeps text as text, whatever the column's type.
    return data.encode() if isinstance(data, str) else data
