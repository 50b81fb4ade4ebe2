"""Keeps the server running in a process of its own, which ends with the daemon however that ends.

There its answers do not queue for the interpreter behind the daemon's work, and its raised limit
on open files does not pass to users' scripts. The daemon holds the socket, so clients that connect
while the process is being restarted only wait.
"""

from __future__ import annotations

import json
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from trueup.app.background.journal import Entry, Journal
from trueup.app.background.keepers import Keeper
from trueup.app.settings import Settings
from trueup.model.errors import TrueupError

_LAST_WORDS = 2.0


class Server(Keeper):
    def __init__(
        self,
        listener: socket.socket,
        settings: Settings,
        journal: Journal,
        log: Callable[[Entry], None],
    ) -> None:
        super().__init__(journal, "the server")
        self._listener = listener
        self._settings = settings
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None

    def stop(self) -> None:
        super().stop()
        if (process := self._process) is not None and process.stdin is not None:
            process.stdin.close()
            self.thread.join(_LAST_WORDS)
            process.kill()

    def _work(self) -> None:
        descriptor = self._listener.fileno()
        # Through a pipe, since the store's URL may hold a password.
        orders = json.dumps({"socket": descriptor, "settings": asdict(self._settings)}, default=str)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "trueup.server"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[descriptor],
            process_group=0,
        ) as process:
            assert process.stdin is not None and process.stdout is not None
            with suppress(BrokenPipeError):
                process.stdin.write(orders.encode() + b"\n")
            self._process = process
            if self._stopping.is_set():
                return
            with open(process.stdout.fileno(), "rb", closefd=False) as lines:
                for line in lines:
                    self._relay(line)
        if not self._stopping.is_set():
            code = process.returncode
            raise TrueupError(f"it was ended by signal {-code}" if code < 0 else f"exit {code}")

    def _relay(self, line: bytes) -> None:
        try:
            self._log(Entry(**json.loads(line)))
        except (TypeError, ValueError):
            self._journal.say("error", f"the server: {line.decode(errors='replace').rstrip()}")
