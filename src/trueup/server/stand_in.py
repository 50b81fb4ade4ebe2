"""What `serve --resalloc` adds to the daemon: resalloc's pools, and a server on its address."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trueup.app.background.journal import Entry, Journal
from trueup.app.background.keepers import Keeper
from trueup.app.resalloc.service import Service
from trueup.app.settings import Settings
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.server import listening
from trueup.server.process import Server


class StandIn:
    def __init__(
        self, folder: Path, listen: str | None, settings: Settings, *, take_over: bool
    ) -> None:
        if not all(map(importlib.util.find_spec, ("httptools", "uvloop"))):
            raise InputError("--resalloc needs the 'server' extra: pip install 'trueup[server]'")
        self._folder = folder
        self._address = None if listen is None else listening.parse_address(listen)
        self._settings = settings
        self._take_over = take_over

    @contextmanager
    def running(
        self, around: Surroundings, journal: Journal, log: Callable[[Entry], None]
    ) -> Iterator[list[Keeper]]:
        """Enter it before the daemon starts. It gives the chores for the daemon to add."""
        service = Service(around, self._folder, journal, take_over=self._take_over)
        address = self._address or (service.server.hostname, service.server.port)
        # A taken port is found before anything is changed. It is let go again, because the import
        # tries the port to see whether resalloc still runs.
        listening.listen(*address).close()
        service.start()
        with listening.listen(*address) as listener:
            if not listening.is_loopback(listener.getsockname()[0]):
                journal.say(
                    "warning",
                    f"{listening.url_of(listener)} is not loopback, and resalloc's protocol has no"
                    " authentication: whoever reaches it can take, read and close any ticket",
                )
            server = Server(listener, self._settings, journal, log)
            server.thread.start()
            try:
                yield [service.chore()]
            finally:
                server.stop()
