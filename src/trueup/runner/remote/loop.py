"""The one thread on which all SSH is spoken, and the connections that it keeps."""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import TypeVar

from trueup.runner.hosts import Host
from trueup.runner.remote import config
from trueup.runner.remote.link import Link

T = TypeVar("T")

_LEAVE_TIME = 2.0


class _Loop:
    def __init__(self) -> None:
        self._reset()
        # A fork does not inherit the thread.
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self.hang_up)

    def _reset(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._links: dict[tuple[Host, str], Link] = {}
        self._lock = threading.Lock()

    def submit(self, host: Host, work: Callable[[Link], Awaitable[T]]) -> Future[T]:
        key = host, os.environ.get(config.VARIABLE, "")

        async def linked() -> T:
            if key not in self._links:
                # A pool's machines come and go all day.
                self._links = {k: link for k, link in self._links.items() if link.is_in_use()}
                self._links[key] = Link(*key)
            return await work(self._links[key])

        return asyncio.run_coroutine_threadsafe(linked(), self._started())

    def hang_up(self) -> None:
        """End every connection, and all waiting. Scripts go on."""

        with self._lock:
            running, self._loop = self._loop, None
            links, self._links = self._links, {}

        async def close() -> None:
            for link in links.values():
                link.close()
            await asyncio.sleep(0)
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        if running is not None:
            with suppress(TimeoutError):
                asyncio.run_coroutine_threadsafe(close(), running).result(_LEAVE_TIME)
            running.call_soon_threadsafe(running.stop)

    def _started(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                thread = threading.Thread(target=_serve, args=(self._loop,), name="trueup-ssh")
                thread.daemon = True
                thread.start()
            return self._loop


def _serve(running: asyncio.AbstractEventLoop) -> None:
    with closing(running):
        running.run_forever()


loop = _Loop()
