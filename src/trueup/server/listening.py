"""The address to serve on, and its socket."""

from __future__ import annotations

import errno
import ipaddress
import re
import socket
import time

from trueup.model.errors import InputError, TrueupError

_ADDRESS = re.compile(r"(?:\[(?P<six>[^\]]+)\]|(?P<host>[^:\[\]]+)):(?P<port>[0-9]{1,5})")
# Enough for a whole farm to connect at once after a restart. The kernel may cap it.
BACKLOG = 4096
# A server that was killed a moment ago may not have let go yet.
_HANDOVER = 1.5


def parse_address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text)
    if found is None or int(found["port"]) > 65535:
        raise InputError(f"--listen takes HOST:PORT, such as localhost:49100, not {text!r}")
    return found["six"] or found["host"], int(found["port"])


def _resolve(host: str, port: int) -> tuple[int, tuple[object, ...]]:
    try:
        choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not a host name")
        raise InputError(f"cannot listen on {_joined(host, port)}: {cause}") from None
    # Where a name has both kinds of address, resalloc takes IPv4.
    family, *_, address = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
    return family, address


def names_loopback(host: str, port: int) -> bool:
    return is_loopback(str(_resolve(host, port)[1][0]))


def listen(host: str, port: int, handover: float = _HANDOVER) -> socket.socket:
    family, address = _resolve(host, port)
    give_up = time.monotonic() + handover
    while True:
        try:
            return _bound(family, address)
        except OSError as error:
            cause = error.strerror
            if error.errno == errno.EADDRINUSE:
                cause = "the port is taken; stop resalloc or the other server, or give --listen"
            if error.errno != errno.EADDRINUSE or time.monotonic() > give_up:
                raise TrueupError(f"cannot listen on {_joined(host, port)}: {cause}") from None
        time.sleep(0.05)


def url_of(listener: socket.socket, scheme: str = "http") -> str:
    return f"{scheme}://{_joined(*listener.getsockname()[:2])}"


def is_loopback(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback


def _bound(family: int, address: tuple[object, ...]) -> socket.socket:
    listener = socket.socket(family)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Connections inherit it, so a waiting client whose host has died is dropped in the end.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        listener.bind(address)
        listener.listen(BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
