"""What a store on PostgreSQL has that one on SQLite does not: a clock, and news from afar."""

from __future__ import annotations

import math
import select
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa

from trueup.model.errors import StoreError
from trueup.store import conninfo
from trueup.store.bells import Bell
from trueup.store.clock import Clock
from trueup.store.sessions import Session, Sessions

_CHANNEL = "trueup"
_NOTIFY = sa.text(f"SELECT pg_notify('{_CHANNEL}', name) FROM unnest(CAST(:names AS text[])) name")
_TIME = "SELECT CAST(extract(epoch FROM clock_timestamp()) AS float8)"
_TIME_EVERY = 1.0
_LISTEN_FOR, _REDIAL_AFTER = 2.0, 1.0
_KEPT_OPEN, _SPARE = 8, 4
# The session was ended for its silence; the server has become a standby.
_PASSING = ("25P03", "25006")
# psycopg counts these among the operational errors, but the same statement would fail again.
_PAST_A_LIMIT = "54"
# A prepared statement is there already, or is missing.
_NOT_OUR_SESSION = ("42P05", "26000")


class Postgres:
    def __init__(self, url: str) -> None:
        parameters = conninfo.parse(url)
        self._sessions = Sessions(parameters)
        self.engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=self._sessions.open,
            pool_size=_KEPT_OPEN,
            max_overflow=_SPARE,
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        # Only to be shown. SQLAlchemy would refuse some lists of hosts that libpq takes.
        self.engine.url = conninfo.shown(parameters)
        self.clock = Clock()
        sa.event.listen(self.engine, "checkout", self._check)
        sa.event.listen(self.engine, "handle_error", _on_error)

    def close(self) -> None:
        self._sessions.close()

    def notify(self, connection: sa.Connection, stacks: Collection[str]) -> None:
        """They are heard of if, and when, the transaction is committed."""
        connection.execute(_NOTIFY, {"names": sorted(stacks)})

    def bell(self, folder: Path) -> Bell:
        return _FarBell(folder, self._sessions)

    @staticmethod
    def is_passing(error: BaseException) -> bool:
        lost = psycopg.OperationalError | psycopg.InterfaceError | sa.exc.TimeoutError
        state = getattr(error, "sqlstate", None) or ""
        return state in _PASSING or (isinstance(error, lost) and state[:2] != _PAST_A_LIMIT)

    def _check(self, session: Session, *_: Any) -> None:
        """Reading the clock also shows up a session that a restart has ended, before it is used."""
        try:
            if time.monotonic() - session.timed > _TIME_EVERY or _has_spoken(session):
                self.clock.set_by(lambda: session.aside(_TIME))
                session.timed = time.monotonic()
        except psycopg.Error as error:
            if session.timed == -math.inf:
                # It is new. After a second try, the pool would raise an error that names no cause.
                raise
            # The others are as old, and each could take as long to fail.
            raise sa.exc.InvalidatePoolError(str(error)) from None


def _has_spoken(session: Session) -> bool:
    """All that a server says unasked is goodbye."""
    poll = select.poll()
    poll.register(session.fileno(), select.POLLIN)
    return bool(poll.poll(0))


def _on_error(context: Any) -> None:
    state = getattr(context.original_exception, "sqlstate", None)
    if state in _PASSING:
        context.is_disconnect = True
    elif state in _NOT_OUR_SESSION:
        raise StoreError(
            "the database's sessions change under Trueup; put its pooler in session mode"
        )


class _FarBell(Bell):
    """Rung by the commits of every machine."""

    def __init__(self, folder: Path, sessions: Sessions) -> None:
        super().__init__(folder)
        self._sessions = sessions
        self._closed = threading.Event()
        self._lock = threading.Lock()
        threading.Thread(target=self._keep, name="trueup store news", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            super().close()

    def _keep(self) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error), self._sessions.open() as session:
                self._listen(session)
            self._closed.wait(_REDIAL_AFTER)

    def _listen(self, session: Session) -> None:
        session.autocommit = True
        session.execute(f"LISTEN {_CHANNEL}")
        # Something may have been missed meanwhile.
        self._pass_on("")
        while not self._closed.is_set():
            for news in session.notifies(timeout=_LISTEN_FOR):
                self._pass_on(news.payload)
            # Silence proves nothing; an answer does.
            session.execute("")

    def _pass_on(self, stack: str) -> None:
        with self._lock:
            if not self._closed.is_set():
                self.wake(stack)
