"""What `serve` adds to the daemon: the HTTP API and the dashboard, on a thread of their own."""

from __future__ import annotations

import importlib.util
import select
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.app.background.journal import Journal
from trueup.app.background.keepers import Keeper
from trueup.app.serving import keys
from trueup.app.settings import Settings
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError, TrueupError
from trueup.server import listening

if TYPE_CHECKING:
    from trueup.server.api.serving import Running

_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 7480
_NEEDED = ("fastapi", "uvicorn", "jinja2", "prometheus_client")
_LAST_WORDS = 2.0


@dataclass(frozen=True, slots=True)
class WebOptions:
    listen: str | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_plain_http: bool = False
    rate_limit: int = 100
    # Where uploaded stacks' folders are. None for the state folder.
    uploads: Path | None = None


class Web:
    """Making it checks the options, and changes nothing."""

    def __init__(self, options: WebOptions, settings: Settings) -> None:
        if not all(map(importlib.util.find_spec, _NEEDED)):
            raise InputError(
                "serve needs the 'server' extra: pip install 'trueup[server]';"
                " `trueup worker` is the daemon without HTTP"
            )
        self._options = options
        self._settings = settings
        self._address = None if options.listen is None else listening.parse_address(options.listen)
        self._tls = _tls(options.tls_cert, options.tls_key)
        self._exposed = self._address is not None and not listening.names_loopback(*self._address)
        if self._exposed and self._tls is None and not options.allow_plain_http:
            raise InputError(
                f"{options.listen} is not loopback, so API keys would cross the network in the"
                " clear; pass --tls-cert and --tls-key, or --allow-plain-http"
            )

    @contextmanager
    def running(self, around: Surroundings, journal: Journal) -> Iterator[None]:
        """Enter it before the daemon starts."""
        with self._listen(journal) as listener:
            url = listening.url_of(listener, "https" if self._tls else "http")
            if first := keys.make_first(around):
                journal.say("info", f"made the operator's key '{keys.FIRST_NAME}': see {first}")
            if self._exposed and self._tls is None:
                journal.say("warning", f"{url} is not loopback, and has no TLS")
            server = _Server(listener, self._tls, self._options, self._settings, around, journal)
            server.thread.start()
            journal.say("info", f"serving the API and the dashboard on {url}")
            try:
                yield
            finally:
                server.stop()
                server.thread.join(_LAST_WORDS)
                server.close()

    def _listen(self, journal: Journal) -> socket.socket:
        if self._address is not None:
            return listening.listen(*self._address)
        try:
            return listening.listen(_DEFAULT_HOST, _DEFAULT_PORT, handover=0)
        except TrueupError:
            # Nobody asked for this port, so it is no reason to leave the stacks untended.
            journal.say("info", f"port {_DEFAULT_PORT} is taken, so another is used; see --listen")
            return listening.listen(_DEFAULT_HOST, 0)


class _Server(Keeper):
    def __init__(
        self,
        listener: socket.socket,
        tls: ssl.SSLContext | None,
        options: WebOptions,
        settings: Settings,
        around: Surroundings,
        journal: Journal,
    ) -> None:
        super().__init__(journal, "the HTTP server")
        self._listener = listener
        self._tls = tls
        self._options = options
        self._settings = settings
        self._around = around
        self._woken, self._waker = socket.socketpair()
        self._running: Running | None = None

    def stop(self) -> None:
        super().stop()
        with suppress(OSError):
            self._waker.close()
        if (running := self._running) is not None:
            running.stop()

    def close(self) -> None:
        self._woken.close()

    def _work(self) -> None:
        # Loading FastAPI takes a second and many megabytes, so it waits for the first client.
        waiting = select.poll()
        for each in (self._listener, self._woken):
            waiting.register(each, select.POLLIN)
        waiting.poll()
        if self._stopping.is_set():
            return
        from trueup.app.serving.office import Office
        from trueup.server.api.context import Served
        from trueup.server.api.pulse import Pulse
        from trueup.server.api.serving import Running

        with ExitStack() as opened:
            # With connections of its own, so that no flood of requests keeps a worker waiting.
            self._around.store.check_same()
            store = opened.enter_context(closing(self._settings.open_store()))
            store.pin()
            around = replace(self._around, store=store)
            office = Office(around, self._journal, self._options.uploads)
            opened.callback(office.stop)
            pulse = opened.enter_context(closing(Pulse(store)))
            served = Served(around, self._journal, office, pulse, self._options.rate_limit)
            self._running = Running(served, self._tls)
            if not self._stopping.is_set():
                self._running.serve(opened.enter_context(self._listener.dup()))


def _tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key is not None:
            raise InputError("--tls-key needs --tls-cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With no password, OpenSSL would ask on the terminal for an encrypted key's.
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        files = " and ".join(str(each) for each in (certificate, key) if each)
        cause = error.strerror
        if isinstance(error, ssl.SSLError):
            cause = "expected a certificate and its unencrypted key, in PEM"
        raise InputError(f"cannot use {files} for TLS: {cause}") from None
    return context
