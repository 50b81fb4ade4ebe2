"""A small HTTP/1.1 server on loopback, for stand-ins and the fault proxy.

Unlike `http.server` it lets a handler hang up without answering, and it can close the
connections that clients keep alive.
"""

import contextlib
import socket
import threading
from dataclasses import dataclass, field

BACKLOG = 1024
# These describe one connection, so whoever writes to the next one sets its own.
HOP_HEADERS = {"connection", "content-length", "expect", "keep-alive", "transfer-encoding"}


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]  # names in lower case
    body: bytes


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Server:
    """Calls `handle(request)` on one thread per connection; a result of None hangs up."""

    def __init__(self, handle):
        self._handle = handle
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=BACKLOG)
        self._clients = set()
        self._address = self._listener.getsockname()
        self._closing = False
        self.url = f"http://127.0.0.1:{self._address[1]}"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self):
        self._closing = True
        # Closing a listener does not wake accept() on every system; a connection does.
        socket.create_connection(self._address).close()
        self._acceptor.join()
        self._listener.close()
        for client in self._clients.copy():
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while not self._closing:
            with contextlib.suppress(ConnectionError):
                client, _ = self._listener.accept()
                self._clients.add(client)
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        # Clients are killed on purpose here, so resets and half-sent requests are routine.
        with contextlib.suppress(OSError, EOFError), client, client.makefile("rb") as stream:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                request = _read_request(stream)
                reply = self._handle(request)
                if reply is None:
                    break
                client.sendall(_encode(reply))
                if request.headers.get("connection", "").lower() == "close":
                    break
        self._clients.discard(client)


def _read_request(stream):
    method, path, _ = _line(stream).split(" ", 2)
    headers = {}
    while line := _line(stream):
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    if headers.get("transfer-encoding") != "chunked":
        body = _exactly(stream, int(headers.get("content-length", 0)))
        return Request(method, path, headers, body)
    body = b""
    while size := int(_line(stream), 16):
        body += _exactly(stream, size)
        _line(stream)
    _line(stream)
    return Request(method, path, headers, body)


def _line(stream):
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return line.decode("latin-1").rstrip("\r\n")


def _exactly(stream, size):
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _encode(reply):
    lines = [f"HTTP/1.1 {reply.status} -", f"Content-Length: {len(reply.body)}"]
    lines += [f"{k}: {v}" for k, v in reply.headers.items() if k.lower() not in HOP_HEADERS]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + reply.body
