"""As much HTTP as XML-RPC needs. A request that waits costs a socket and a task, and no thread."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import cast

import httptools

# Head and body together. The largest ticket that may be taken fits.
LARGEST_REQUEST = 512 * 1024
_TOO_LARGE = f"a request may be at most {LARGEST_REQUEST // 1024} KiB"
# So many clients over the limit are given time to read why.
_MOST_TURNED_AWAY = 32
_PATHS = (b"/", b"/RPC2")


@dataclass(slots=True)
class Service:
    # From a request's body to its answer's. It is cancelled if the client hangs up.
    answer: Callable[[bytes], Awaitable[bytes]]
    most_clients: int
    on_full: Callable[[], None]
    # Seconds for a whole request to arrive, and for a connection to lie idle after an answer.
    patience: float = 30.0
    keep_alive: float = 5.0
    connections: set[Connection] = field(default_factory=set)


class Connection(asyncio.Protocol):
    """The `on_` methods are the parser's callbacks."""

    _transport: asyncio.Transport

    def __init__(self, service: Service) -> None:
        self._service = service
        self._parser = httptools.HttpRequestParser(self)
        self._timer: asyncio.TimerHandle | None = None
        self._task: asyncio.Task[None] | None = None
        # Nothing more is read, and the next answer is the last.
        self._deaf = False
        self._received = 0
        self._path = b""
        self._headers: dict[bytes, bytes] = {}
        self._body = bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._service.connections.add(self)
        self._drop_after(self._service.patience)
        if (excess := len(self._service.connections) - self._service.most_clients) > 0:
            self._service.on_full()
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "too many clients are connected")
            if excess > _MOST_TURNED_AWAY:
                self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._service.connections.discard(self)
        self._drop_after(None)
        if self._task is not None:
            self._task.cancel()

    def pause_writing(self) -> None:
        # It asks on without reading its answers.
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._deaf:
            return
        if not self._received and self._task is None:
            self._drop_after(self._service.patience)
        self._received += len(data)
        if self._received > LARGEST_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._refuse(HTTPStatus.BAD_REQUEST, "this is not a plain HTTP/1 request")

    def on_message_begin(self) -> None:
        # Requests are not pipelined. A client that tries must send the rest again, as HTTP says.
        self._deaf = self._deaf or self._task is not None
        self._path, self._headers, self._body = b"", {}, bytearray()

    def on_url(self, part: bytes) -> None:
        self._path += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.lower()] = value.strip().lower()

    def on_headers_complete(self) -> None:
        headers = self._headers
        if self._path not in _PATHS:
            self._refuse(HTTPStatus.NOT_FOUND, "XML-RPC is served at / and /RPC2")
        elif self._parser.get_method() != b"POST":
            self._refuse(HTTPStatus.METHOD_NOT_ALLOWED, "XML-RPC takes POST", "Allow: POST\r\n")
        elif b"origin" in headers:
            # Any page in the operator's browser could otherwise close tickets over loopback.
            self._refuse(HTTPStatus.FORBIDDEN, "requests from web pages are not served")
        elif headers.get(b"content-encoding", b"identity") != b"identity":
            self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send the request uncompressed")
        elif float(headers.get(b"content-length", 0)) > LARGEST_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
        elif headers.get(b"expect") == b"100-continue" and not self._deaf:
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        if self._deaf or self._parser.should_upgrade():
            return
        self._drop_after(None)
        self._deaf = (
            not self._parser.should_keep_alive() or self._parser.get_http_version() != "1.1"
        )
        self._task = asyncio.create_task(self._respond(bytes(self._body)))
        self._received, self._body = 0, bytearray()

    async def _respond(self, request: bytes) -> None:
        answer = await self._service.answer(request)
        self._task = None
        self._send(HTTPStatus.OK, "text/xml", answer)

    def _refuse(self, status: HTTPStatus, why: str, headers: str = "") -> None:
        was_deaf, self._deaf = self._deaf, True
        if not was_deaf and self._task is None:
            self._send(status, "text/plain", f"{why}\n".encode(), headers)

    def _send(self, status: HTTPStatus, kind: str, body: bytes, headers: str = "") -> None:
        headers += f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n"
        headers += "Connection: close\r\n" if self._deaf else ""
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\n{headers}\r\n"
        # An answer of any size may wait for its reader, but not a pile of them.
        self._transport.set_write_buffer_limits(len(head) + len(body))
        self._transport.write(head.encode() + body)
        self._drop_after(self._service.keep_alive)
        if self._deaf:
            # Closing on a client that is still sending would reset it before it read the answer.
            try:
                self._transport.write_eof()
            except OSError:
                self._transport.abort()

    def _drop_after(self, seconds: float | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        self._timer = None if seconds is None else loop.call_later(seconds, self._transport.abort)
