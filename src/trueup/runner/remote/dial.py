"""Logs in to a host, through whatever the ssh config puts in between."""

from __future__ import annotations

import asyncio
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection, SSHKey, SSHKeyPair

from trueup.runner.hosts import Host, Refused
from trueup.runner.remote.config import Config
from trueup.runner.remote.identities import Identities
from trueup.runner.remote.known_hosts import KnownHosts
from trueup.runner.script import last_lines

# A new try is quicker to notice that a host is back than TCP's own ever longer pauses.
_CONNECT_TIME = 2.5
_LOGIN_TIME = 30.0
# They keep an idle connection known to the routers on its way, and end one that has died.
_KEEPALIVE, _MISSED_KEEPALIVES = 15, 3
_PROBE_EVERY = 0.25
_MOST_JUMPS = 8
# What sshd says in place of its version when it is past MaxStartups or, from OpenSSH 9.8, has this
# address under a penalty.
_NOT_NOW = (b"Exceeded MaxStartups", b"Not allowed at this time")


class TurnedAway(OSError):
    """The host is alive, but its sshd takes no connection just now."""


class Route:
    """A connection, and those that it runs through."""

    def __init__(self, file: str, heard: Callable[[], None]) -> None:
        self._file = file
        self._heard = heard
        self._connections: list[SSHClientConnection] = []
        self._socket: socket.socket | None = None

    async def dial(self, host: Host) -> SSHClientConnection:
        """Raises Refused, or OSError if it is worth another try."""
        return await self._dial(host, None, self._heard, 0)

    async def probe(self) -> None:
        """Have sshd itself answer, over and over. asyncssh has no public call for a keepalive."""
        while not self._connections[-1].is_closed():
            await asyncio.sleep(_PROBE_EVERY)
            await self._connections[-1]._make_global_request(b"keepalive@openssh.com")
            if not self._connections[-1].is_closed():
                self._heard()

    def abort(self) -> None:
        for connection in self._connections:
            connection.abort()

    def close(self) -> None:
        """Take leave properly, which keeps errors out of the host's log."""
        if self._socket is not None:
            with suppress(OSError):
                _discard_unsent(self._socket, False)
        for connection in reversed(self._connections):
            connection.close()

    async def _dial(
        self, host: Host, via: SSHClientConnection | None, heard: Callable[[], None], depth: int
    ) -> SSHClientConnection:
        try:
            client = await asyncio.to_thread(_Client, host, self._file, heard)
            if depth > _MOST_JUMPS:
                raise ValueError("ProxyJump goes round in a circle")
        except (OSError, ValueError) as error:
            raise Refused(f"cannot use the ssh config for {host}: {error}") from None
        config = client.config
        for jump in client.jumps if via is None else ():
            try:
                via = await self._dial(jump, via, lambda: None, depth + 1)
            except OSError as error:
                # Whatever a jump host says, it says nothing of the host behind it.
                raise OSError(f"by way of {jump}: {cause(error)}") from None
        way: dict[str, Any] = {"tunnel": via, "proxy_command": None}
        if via is None and client.proxy_command:
            way["proxy_command"] = client.proxy_command
        elif via is None:
            way["sock"] = self._socket = await _connect(config)
        try:
            async with asyncio.timeout(max(_LOGIN_TIME, config.get("ConnectTimeout", 0))):
                connection = await asyncssh.connect(
                    config.name, config.port, **way, **client.options
                )
        except asyncssh.HostKeyNotVerifiable:
            message = f"{host} is not trusted: {client.known.objection}"
            raise Refused(message, stranger=depth == 0 and client.known.differs) from None
        except (asyncssh.Error, OSError) as error:
            raise client.explain(error) from None
        except ValueError as error:
            raise Refused(f"cannot use the ssh config for {host}: {error}") from None
        finally:
            client.identities.close()
            if client.connection is not None:
                self._connections.append(client.connection)
            elif "sock" in way:
                way["sock"].close()
        return connection


class _Client(asyncssh.SSHClient):
    """Making one reads files."""

    def __init__(self, host: Host, file: str, heard: Callable[[], None]) -> None:
        self.config = config = Config.read(host, file)
        self.known = KnownHosts(config)
        self.identities = Identities(config)
        self.jumps, self.proxy_command = config.jumps, config.proxy_command
        self.connection: SSHClientConnection | None = None
        self._heard = heard
        self._offered = False
        self._greeting = b""
        # asyncssh takes algorithms and the like from the config. It is kept from opening any file
        # by itself, since it fails on a missing one, and does not know all the places.
        own = {"config": None, "client_keys": None, "x509_trusted_certs": None}
        base = asyncssh.SSHClientConnectionOptions(**own, x509_trusted_cert_paths=None)
        base.config = config.parsed
        self.options: dict[str, Any] = {
            **own,
            "options": base,
            "client_factory": lambda: self,
            "username": config.user,
            "known_hosts": self.known.keys,
            "agent_path": config.agent,
            "agent_identities": None,
            "client_certs": [],
            "preferred_auth": ["publickey"],
            "gss_host": None,
            "canonicalize_hostname": False,
            "connect_timeout": None,
            "keepalive_interval": config.get("ServerAliveInterval") or _KEEPALIVE,
            "keepalive_count_max": config.get("ServerAliveCountMax") or _MISSED_KEEPALIVES,
        }

    def connection_made(self, conn: SSHClientConnection) -> None:
        self.connection = conn
        receive = conn.data_received

        def overhear(data: bytes, datatype: int | None = None) -> None:
            # asyncssh passes over any line that comes before the version.
            self._greeting = data[:100]
            del conn.data_received
            receive(data, datatype)

        conn.data_received = overhear  # type: ignore[method-assign]

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        return self.known.admit(key)

    async def public_key_auth_requested(self) -> list[SSHKeyPair] | None:
        self._heard()
        if self._offered:
            return None
        self._offered = True
        return await self.identities.load()

    def auth_completed(self) -> None:
        self._heard()

    def explain(self, error: asyncssh.Error | OSError) -> Exception:
        if self._greeting.startswith(_NOT_NOW):
            return TurnedAway(f"its sshd says: {last_lines(self._greeting)}")
        if isinstance(error, OSError):
            return error
        host, reason = self.config.host, error.reason
        if isinstance(error, asyncssh.PermissionDenied) or "authentication failures" in reason:
            hindrances = "".join(f"; {each}" for each in self.identities.hindrances)
            return Refused(
                f"{host} refused the login of {self.config.user}{hindrances}", login=True
            )
        if isinstance(error, asyncssh.KeyExchangeFailed | asyncssh.ProtocolNotSupported):
            if "host key" in reason and self.known.keys[0]:
                reason = "it has no host key of the type that is known for it"
            return Refused(f"{host} is not trusted: {reason}")
        if isinstance(error, asyncssh.ChannelOpenError) and "prohibited" in reason:
            return Refused(f"the jump host does not allow a connection to {host}")
        return OSError(reason)


async def _connect(config: Config) -> socket.socket:
    loop = asyncio.get_running_loop()
    family = config.get("AddressFamily", socket.AF_UNSPEC)
    places = await loop.getaddrinfo(
        config.name, config.port, family=family, type=socket.SOCK_STREAM
    )
    failure = OSError("it has no address")
    for family, kind, protocol, _, address in places:
        try:
            return await _connect_to(socket.socket(family, kind, protocol), address, config)
        except OSError as error:
            failure = error
    raise failure


async def _connect_to(sock: socket.socket, address: Any, config: Config) -> socket.socket:
    try:
        sock.setblocking(False)
        _discard_unsent(sock, True)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if config.get("BindAddress"):
            sock.bind((config.get("BindAddress"), 0))
        async with asyncio.timeout(config.get("ConnectTimeout") or _CONNECT_TIME):
            await asyncio.get_running_loop().sock_connect(sock, address)
    except BaseException:
        sock.close()
        raise
    return sock


def _discard_unsent(sock: socket.socket, discard: bool) -> None:
    """Otherwise the kernel goes on sending after a close, or after this process's death, and a
    start that was given up on during a partition would arrive when that heals."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", discard, 0))


def cause(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return str(error.strerror).lower()
    if error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or "no answer"
