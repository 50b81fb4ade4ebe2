"""The one session on a connection: a shell that runs `agent.sh`."""

from __future__ import annotations

import asyncio
import itertools
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import asyncssh

from trueup.runner.hosts import Host, Refused
from trueup.runner.peek import EVALUATE, shell_text
from trueup.runner.script import last_lines

PROC = "/proc"

_SWEEP_EVERY = 3600.0
_LONGEST_NOISE = 4096

Word = str | bytes | int


class Dropped(Exception):
    """The connection has ended. What was asked may or may not have been done."""


class Shell(asyncssh.SSHClientSession[bytes]):
    def __init__(self, heard: Callable[[], None]) -> None:
        self._heard = heard
        # No script knows it, so none can print it.
        self._token = secrets.token_hex(12)
        self._channel: asyncssh.SSHClientChannel[bytes] | None = None
        self._answers: deque[asyncio.Future[list[bytes]]] = deque()
        self._listeners: dict[bytes, asyncio.Queue[bytes | None]] = {}
        self._tags = itertools.count()
        self._out, self._err = bytearray(), b""
        self._noise = b""
        self._exited = False
        self._swept = -math.inf
        self.closed = asyncio.Event()

    async def open(self, connection: asyncssh.SSHClientConnection, host: Host) -> None:
        """Raises Refused or Dropped."""
        try:
            # All that the login shell has to understand, whichever it is.
            self._channel, _ = await connection.create_session(
                lambda: self, "exec /bin/sh", encoding=None, request_pty=False, send_env=[]
            )
        except asyncssh.ChannelOpenError as error:
            if connection.is_closed():
                raise Dropped from None
            raise Refused(f"{host} gives no shell: {error.reason}", login=True) from None
        settings = {
            "token": self._token,
            "proc": PROC,
            "evaluate": EVALUATE,
            "wrapper": shell_text("wrapper.sh"),
            "peeker": shell_text("peek.sh"),
        }
        # Unset first: a variable that the login has exported would reach the scripts.
        self._send(b"unset " + " ".join(settings).encode())
        self._send(b" ".join(name.encode() + b"=" + _quote(v) for name, v in settings.items()))
        self._send(shell_text("remote/agent.sh").encode())
        try:
            (state,) = await self.ask("hello")
        except Dropped:
            if not self._exited:
                raise
            state = last_lines(bytes(self._out) + self._noise + self._err).encode() or b"it exited"
        if state != b"ready":
            raise Refused(f"{host} gives no usable shell: {state.decode()}", login=True)

    def ask(self, *words: Word) -> asyncio.Future[list[bytes]]:
        """Call a function of `agent.sh` in a subshell, and give the parts of its answer."""
        # The brackets also keep a request that was cut short from being carried out.
        return self._request(b"(%b) </dev/null" % b" ".join(map(_quote, words)))

    def ping(self) -> asyncio.Future[list[bytes]]:
        return self._request(b":")

    def begin(self, *words: Word) -> None:
        """Call a function in the background."""
        # Until `jobs` has told of those that have ended, a shell remembers them all.
        self._send(b"(%b) </dev/null & jobs >/dev/null" % b" ".join(map(_quote, words)))

    @contextmanager
    def listen(self) -> Iterator[tuple[str, asyncio.Queue[bytes | None]]]:
        """A tag, and the lines that are reported with it. None says that no more will come."""
        tag = f"{secrets.token_hex(6)}{next(self._tags)}"
        lines = self._listeners[tag.encode()] = asyncio.Queue()
        if self.closed.is_set():
            lines.put_nowait(None)
        try:
            yield tag, lines
        finally:
            del self._listeners[tag.encode()]

    def tidy(self) -> None:
        if time.monotonic() - self._swept > _SWEEP_EVERY:
            self._swept = time.monotonic()
            self._send(b"(sweep) </dev/null >/dev/null 3>&- &")

    def data_received(self, data: bytes, datatype: int | None) -> None:
        self._heard()
        if datatype == asyncssh.EXTENDED_DATA_STDERR:
            self._reported(data)
        else:
            self._answered(data)

    def eof_received(self) -> bool:
        return True

    def exit_status_received(self, status: int) -> None:
        self._exited = True
        self._end_soon()

    def exit_signal_received(self, signal: str, core_dumped: bool, msg: str, lang: str) -> None:
        self._end_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        while self._answers:
            self._settle(None)
        for lines in self._listeners.values():
            lines.put_nowait(None)

    def _end_soon(self) -> None:
        # Its watchers keep the channel open, and its last words may still be on their way.
        asyncio.get_running_loop().call_later(0.2, self.connection_lost, None)

    def _request(self, command: bytes) -> asyncio.Future[list[bytes]]:
        answer: asyncio.Future[list[bytes]] = asyncio.get_running_loop().create_future()
        # Nobody waits for some.
        answer.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._answers.append(answer)
        self._send(command + b"; over")
        if self.closed.is_set():
            self._settle(None)
        return answer

    def _send(self, line: bytes) -> None:
        assert self._channel is not None
        with suppress(OSError):
            self._channel.write(line + b"\n")

    def _settle(self, parts: list[bytes] | None) -> None:
        answer = self._answers.popleft()
        if answer.cancelled():
            return
        if parts is None:
            answer.set_exception(Dropped())
        else:
            answer.set_result(parts)

    def _answered(self, data: bytes) -> None:
        between, end = f"\n{self._token}\n".encode(), f"\n{self._token}.\n".encode()
        searched = max(len(self._out) - len(end), 0)
        self._out += data
        while self._answers and (place := self._out.find(end, searched)) >= 0:
            # What comes before the first part is a login script's.
            self._settle(bytes(self._out[:place]).split(between)[1:])
            del self._out[: place + len(end)]
            searched = 0

    def _reported(self, data: bytes) -> None:
        *lines, self._err = (self._err + data).split(b"\n")
        self._err = self._err[-_LONGEST_NOISE:]
        for line in lines:
            tag, _, rest = line.partition(b" ")
            if tag in self._listeners:
                self._listeners[tag].put_nowait(rest)
            else:
                self._noise = (self._noise + line + b"\n")[-_LONGEST_NOISE:]


def _quote(word: Word) -> bytes:
    raw = word if isinstance(word, bytes) else str(word).encode()
    return b"'" + raw.replace(b"'", b"'\\''") + b"'"
