"""Requests to a server: repeated safely when it does not answer, with its errors as our own."""

from __future__ import annotations

import functools
import http.client
import json
import re
import select
import ssl
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlencode, urlsplit

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from trueup.app.addresses import NoSuchStack
from trueup.app.missing import NotFound
from trueup.app.serving.replies import MOST_ITEMS, Page
from trueup.controllers.stack import StalePlan
from trueup.model.errors import InputError, Mistake, StoreError, TrueupError

T = TypeVar("T")
_CONNECT_WITHIN = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0
# A plan waits for providers, so it may well take minutes.
_READ_WITHIN, _WORK_WITHIN = 60.0, 3600.0


class NoAnswer(StoreError):
    """The server, or its store, is away. A request that was sent may have been done."""


class _NoSuchStack(NoSuchStack):
    def __init__(self, *mistakes: Mistake | str) -> None:
        InputError.__init__(self, *mistakes)


_REFUSALS: dict[str, type[InputError]] = {"no-such-stack": _NoSuchStack, "not-found": NotFound}


def path(*parts: object) -> str:
    return "/".join(quote(str(part), safe="", errors="surrogatepass") for part in parts)


class Client:
    """It follows no redirect and uses no proxy, so the key goes only where it was told to."""

    def __init__(self, url: str, key: str, tell: Callable[[str], None], patience: float) -> None:
        try:
            parts = urlsplit(url)
            self._address = (parts.hostname or "", parts.port)
            sound = parts.scheme in ("http", "https") and parts.hostname and not parts.username
        except ValueError:
            sound = False
        if not sound or parts.query or parts.fragment or not re.fullmatch("[!-~]+", url):
            raise InputError("TRUEUP_SERVER should read https://HOST:PORT or http://HOST:PORT")
        if not re.fullmatch("[!-~]+", key):
            raise InputError("TRUEUP_SERVER needs TRUEUP_API_KEY, a key from `trueup key create`")
        self.url = url.rstrip("/")
        self._prefix = f"{parts.path.rstrip('/')}/v1/"
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._key = key
        self._tell = tell
        self.patience = patience
        self._idle: list[http.client.HTTPConnection] = []
        self._lock = threading.Lock()
        # A server that has never been reached is more likely mistyped than restarting.
        self._reached = False
        self._lost = False

    def close(self) -> None:
        for connection in self._idle:
            connection.close()

    def get(self, kind: type[T], where: str, *, patient: bool = True, **query: Any) -> T:
        given = {k: str(v).lower() if isinstance(v, bool) else v for k, v in query.items()}
        asked = urlencode({k: v for k, v in given.items() if v is not None}, errors="surrogatepass")
        return self._request(kind, "GET", f"{where}?{asked}" if asked else where, None, patient)

    def post(self, kind: type[T], where: str, body: object = None) -> T:
        try:
            data = b"" if body is None else to_json(body)
        except ValueError:
            raise InputError("what is sent to a server must be JSON, in valid UTF-8") from None
        return self._request(kind, "POST", where, data, patient=True)

    def every(self, kind: type[T], where: str, **query: Any) -> Iterator[T]:
        paged, after = cast(Any, Page)[kind], None
        while True:
            page = self.get(paged, where, after=after, limit=MOST_ITEMS, **query)
            yield from page.items
            if (after := page.next) is None:
                return

    def _request(
        self, kind: type[T], method: str, where: str, body: bytes | None, patient: bool
    ) -> T:
        headers = {"Authorization": f"Bearer {self._key}"}
        if body is not None:
            # The same for every try, so that whatever was done already is not done again.
            headers |= {"Idempotency-Key": uuid.uuid4().hex, "Content-Type": "application/json"}
        pause, give_up = _FIRST_PAUSE, None
        while True:
            try:
                status, data = self._exchange(method, self._prefix + where, body, headers)
                if status < 300:
                    self._lost = False
                    return self._decoded(kind, data)
                raise self._error(status, data)
            except NoAnswer as error:
                give_up = give_up or time.monotonic() + self.patience
                if self._reached and not self._lost and not isinstance(error, _Throttled):
                    self._lost = True
                    self._tell(f"{error}; trying again")
                if not (patient and self._reached) or time.monotonic() >= give_up:
                    raise
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def _exchange(
        self, method: str, target: str, body: bytes | None, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        connection = self._connection()
        try:
            if connection.sock is None:
                connection.connect()
            self._reached |= body is not None
            connection.sock.settimeout(_READ_WITHIN if body is None else _WORK_WITHIN)
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            answer = response.status, response.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, ssl.SSLCertVerificationError):
                cause = f"{error.verify_message}; SSL_CERT_FILE names a certificate to trust"
                raise TrueupError(f"cannot trust {self.url}: {cause}") from None
            if isinstance(error, OSError | http.client.HTTPException | UnicodeError):
                cause = getattr(error, "strerror", None) or str(error)
                raise NoAnswer(f"no answer from {self.url}: {cause}") from None
            raise
        self._reached = True
        with self._lock:
            self._idle.append(connection)
        return answer

    def _connection(self) -> http.client.HTTPConnection:
        with self._lock:
            connection = self._idle.pop() if self._idle else None
        if connection is None and self._tls is not None:
            tls = self._tls
            return http.client.HTTPSConnection(*self._address, timeout=_CONNECT_WITHIN, context=tls)
        if connection is None:
            return http.client.HTTPConnection(*self._address, timeout=_CONNECT_WITHIN)
        if connection.sock is not None:
            # Only one that the server has closed has anything to read.
            closed = select.poll()
            closed.register(connection.sock, select.POLLIN)
            if closed.poll(0):
                connection.close()
        return connection

    def _decoded(self, kind: type[T], data: bytes) -> T:
        try:
            return cast(T, _adapter(cast(Any, kind)).validate_json(data))
        except ValidationError:
            raise TrueupError(f"{self.url} does not answer as this release of Trueup") from None

    def _error(self, status: int, data: bytes) -> TrueupError:
        try:
            problem = json.loads(data)
            code, detail = problem["code"], problem["detail"]
            # By name, since a later release may add keys.
            errors = problem["errors"]
            mistakes = [Mistake(e["message"], e["file"], e["line"]) for e in errors] or [detail]
        except (KeyError, TypeError, ValueError):
            # A proxy's, perhaps, whose server is restarting.
            kind = NoAnswer if status in (502, 503, 504) else TrueupError
            return kind(f"{self.url} answered {status}, and not as Trueup does")
        if code == "store-unavailable":
            return NoAnswer(detail)
        if status == 429:
            return _Throttled(detail)
        if code == "stale-plan":
            return StalePlan(detail)
        if code == "failed":
            return TrueupError(detail)
        return _REFUSALS.get(code, InputError)(*mistakes)


class _Throttled(NoAnswer):
    pass


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
