"""Runs the API under uvicorn, within what the daemon's process can spare."""

from __future__ import annotations

import asyncio
import resource
import socket
import ssl

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from trueup.server.api.app import build
from trueup.server.api.context import Served

_MOST_CONNECTIONS = 4096
_IDLE = 30
_LAST_WORDS = 1


class _Connection(H11Protocol):
    """Clients that connect and say nothing must not take the files that the engine needs."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        most = _MOST_CONNECTIONS if files < 0 else min(files // 2, _MOST_CONNECTIONS)
        self._watch = self.loop.call_later(_IDLE, self._drop_if_idle, None)
        if len(self.connections) > most:
            transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def _drop_if_idle(self, answered: object) -> None:
        # uvicorn's own timer starts only after a reply, and any byte stops it.
        if self.cycle is answered:
            self.transport.close()
            return
        answered = self.cycle if self.cycle.response_complete else None
        self._watch = self.loop.call_later(_IDLE, self._drop_if_idle, answered)


class Running:
    def __init__(self, served: Served, tls: ssl.SSLContext | None) -> None:
        config = uvicorn.Config(
            build(served),
            http=_Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_IDLE,
            timeout_graceful_shutdown=_LAST_WORDS,
        )
        config.load()
        config.ssl = tls
        self._server = uvicorn.Server(config)
        self._pulse = served.pulse

    def serve(self, listener: socket.socket) -> None:
        """Returns after `stop`."""
        asyncio.run(self._server.serve([listener]))

    def stop(self) -> None:
        self._pulse.close()
        self._server.should_exit = True
