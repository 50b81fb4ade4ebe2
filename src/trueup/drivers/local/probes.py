"""Asks once whether something answers on a port."""

from __future__ import annotations

import http.client
import re
import socket
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

_PATIENCE = 2.0
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str
    port: int

    @classmethod
    def of_address(cls, address: str) -> Endpoint:
        """From `PORT`, `HOST:PORT` or `[IPV6]:PORT`. Raises ValueError."""
        match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]:|([\w.-]+):)?([0-9]{1,5})", address)
        if not match or not 0 < int(match[3]) < 65536:
            raise ValueError("should be PORT or HOST:PORT, with a port from 1 to 65535")
        return cls(match[1] or match[2] or "localhost", int(match[3]))

    @classmethod
    def of_url(cls, url: str) -> Endpoint:
        """Raises ValueError."""
        with suppress(ValueError):
            parts = urlsplit(url)
            default = {"http": 80, "https": 443}.get(parts.scheme)
            if default and parts.hostname and parts.port != 0 and parts.username is None:
                return cls(parts.hostname, parts.port or default)
        raise ValueError("should be a URL like http://localhost:8000/health, with no user in it")

    def __str__(self) -> str:
        """The same for every spelling of this machine."""
        return str(self.port) if self.host in _THIS_MACHINE else f"{self.host}:{self.port}"

    def accepts(self) -> bool:
        hosts = ("127.0.0.1", "::1") if self.host == "localhost" else (self.host,)
        for host in hosts:
            with (
                suppress(OSError, UnicodeError),
                socket.create_connection((host, self.port), _PATIENCE) as connection,
            ):
                # A free local port can be given to the client, which then reaches itself.
                if connection.getsockname() != connection.getpeername():
                    return True
        return False


def answers_http(url: str) -> bool:
    """Whether a GET gives 2xx or 3xx. `http.client` knows no proxies and follows no redirects."""
    parts, endpoint = urlsplit(url), Endpoint.of_url(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        with closing(kind(endpoint.host, endpoint.port, timeout=_PATIENCE)) as connection:
            connection.request("GET", quote(path, safe="%/?&=:@!$'()*+,;"))
            # The timeout is for each read, so a server that dribbles could hold us for ever.
            limit = threading.Timer(2 * _PATIENCE, _hang_up, [connection.sock])
            limit.start()
            try:
                with connection.getresponse() as response:
                    return 200 <= response.status < 400
            finally:
                limit.cancel()
    except (OSError, UnicodeError, http.client.HTTPException):
        return False


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
