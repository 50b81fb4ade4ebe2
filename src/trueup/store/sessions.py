"""Connections to PostgreSQL, none of which waits for ever or is waited for for ever."""

from __future__ import annotations

import math
import os
import socket
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import pq
from psycopg.abc import Buffer
from psycopg.adapt import Dumper

# A process that says nothing for this long inside a transaction loses it, and so its locks. It is
# less than what is left of a lease, so those that waited for a lock keep theirs.
FROZEN = 8.0
LOCK_WAIT = 20.0
# A server answers within LOCK_WAIT, if only to say no.
NO_ANSWER = 30.0
_PULSE_AFTER = 2.0
# A thread that hangs inside a transaction is no better than a frozen process.
_LONGEST_THOUGHT = 120.0
_ROUND = 0.5

# For libpq, unless the URL says otherwise. They find a peer that has vanished in about 10 s.
DEFAULTS: dict[str, Any] = {
    "application_name": "trueup",
    "connect_timeout": 5,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# SQL_ASCII stores the bytes that it is given.
_ENCODINGS = ("UTF8", "SQL_ASCII")
_SET_UP = f"""
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = {FROZEN * 1000:.0f};
    SET lock_timeout = {LOCK_WAIT * 1000:.0f};
    SET tcp_keepalives_idle = 30;
    SET tcp_keepalives_interval = 10;
    SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
# The server's own timeout runs only between statements, and a process can freeze half-way through
# sending a batch or reading a result.
_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = current_setting('application_name')
    AND backend_xid IS NOT NULL AND wait_event_type = 'Client'
    AND state_change < clock_timestamp() - interval '{FROZEN} seconds'
"""


class _Text(Dumper):
    """PostgreSQL's text cannot hold a NUL, and one in an event must not fail its transaction."""

    def dump(self, obj: str) -> Buffer:
        return obj.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace")


class Session(psycopg.Connection[Any]):
    # On the monotonic clock: since when it waits for the server, when that last answered, when it
    # was last told that this process lives, and when it last told the time.
    asked: float | None = None
    answered = pulsed = timed = -math.inf

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._pulsing = threading.Lock()
        super().__init__(*arguments, **options)

    def close(self) -> None:
        # psycopg frees the connection without taking its lock, and a pulse may be inside libpq.
        if not self._pulsing.acquire(blocking=False):
            self.cut()
            self._pulsing.acquire()
        try:
            super().close()
        finally:
            self._pulsing.release()

    def wait(self, *arguments: Any, **options: Any) -> Any:
        self.asked = time.monotonic()
        try:
            return super().wait(*arguments, **options)
        finally:
            self.answered, self.asked = time.monotonic(), None

    def aside(self, query: str) -> Any:
        """The first value that a query gives, outside any transaction."""
        before, self.autocommit = self.autocommit, True
        cursor = self.execute(query.encode())
        row = cursor.fetchone() if cursor.description else None
        self.autocommit = before
        return row and row[0]

    def pulse(self) -> None:
        """Tell the server that the process is only busy. Safe on any thread."""
        with self.lock, self._pulsing, suppress(psycopg.Error):
            if self.is_holding and self.pgconn.pipeline_status == pq.PipelineStatus.OFF:
                self.asked = time.monotonic()
                try:
                    # It cannot fail, so it cannot spoil the transaction behind its owner's back.
                    self.pgconn.exec_(b"")
                finally:
                    self.asked = None

    @property
    def is_holding(self) -> bool:
        return self.pgconn.transaction_status == pq.TransactionStatus.INTRANS

    def cut(self) -> None:
        """Fail the call that waits on it. Safe on any thread."""
        with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(self.fileno())) as ours:
            ours.shutdown(socket.SHUT_RDWR)


class Sessions:
    """Opens them, and watches over them from a thread."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters: dict[str, Any] = DEFAULTS | parameters | {"client_encoding": "utf8"}
        if "," in parameters.get("host", os.environ.get("PGHOST", "")):
            # Otherwise libpq settles for the first that answers, though it be a standby.
            self._parameters.setdefault("target_session_attrs", "read-write")
        self._open: weakref.WeakSet[Session] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._evicting = False
        _in_background(self._mind)

    def open(self) -> Session:
        session = Session.connect(**self._parameters)
        with self._lock:
            self._open.add(session)
        try:
            if (encoding := session.info.parameter_status("server_encoding")) not in _ENCODINGS:
                raise psycopg.NotSupportedError(
                    f"its encoding is {encoding}, which cannot hold all text;"
                    " make the database with `createdb -E UTF8 -T template0`"
                )
            session.adapters.register_dumper(str, _Text)
            session.aside(_SET_UP)
        except BaseException:
            session.close()
            raise
        return session

    def close(self) -> None:
        self._closed.set()

    def _mind(self) -> None:
        while not self._closed.wait(_ROUND):
            with self._lock:
                sessions = [each for each in self._open if not each.closed]
            for session in sessions:
                self._tend(session, time.monotonic())

    def _tend(self, session: Session, now: float) -> None:
        if (asked := session.asked) is None:
            thinking = _PULSE_AFTER < now - session.answered < _LONGEST_THOUGHT
            if thinking and session.is_holding and now - session.pulsed > _PULSE_AFTER:
                session.pulsed = now
                _in_background(session.pulse)
        elif now - asked > NO_ANSWER:
            # Keepalives miss a frozen server, and a proxy that has lost its other side.
            session.cut()
        elif now - asked > FROZEN and not self._evicting:
            self._evicting = True
            _in_background(self._evict)

    def _evict(self) -> None:
        try:
            with suppress(psycopg.Error), self.open() as session:
                session.aside(_EVICT)
        finally:
            self._evicting = False


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name="trueup store sessions", daemon=True).start()
