"""The threads behind a dispatcher: some to make calls, and one that waits for detached work.

All are daemon threads, so that a hung call cannot keep the process from exiting.
"""

from __future__ import annotations

import os
import queue
import resource
import selectors
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress

from trueup.model.errors import Bell

Task = Callable[[], None]

# Seconds after which a thread with nothing to do ends.
_LONGEST_IDLE = 5.0


class Crew:
    """Runs each task at once, on an idle thread or else on a new one."""

    def __init__(self) -> None:
        self._idle: list[queue.SimpleQueue[Task]] = []

    def run(self, task: Task) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), daemon=True).start()
        inbox.put(task)

    def _serve(self, inbox: queue.SimpleQueue[Task]) -> None:
        while True:
            try:
                task = inbox.get(timeout=_LONGEST_IDLE)
            except queue.Empty:
                # If it is not listed, it has just been given a task.
                with suppress(ValueError):
                    self._idle.remove(inbox)
                    return
            else:
                task()
                self._idle.append(inbox)


class _Listener:
    """Waits for all the bells of the process."""

    def __init__(self) -> None:
        self._reset()
        # A fork does not inherit the thread, and must not share its selector.
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._selector: selectors.BaseSelector | None = None
        self._descriptors: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def listen(self, key: Hashable, bell: Bell, rung: Task) -> bool:
        """Call `rung` once when it rings. False if it cannot be listened for."""
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # Polling is only slower, while the store and the server cannot do without descriptors.
        if 0 <= limit // 2 <= len(self._descriptors) or (descriptor := bell()) is None:
            return False
        with self._lock:
            try:
                self._started().register(descriptor, selectors.EVENT_READ, (key, rung))
            except OSError:
                os.close(descriptor)
                return False
            self._descriptors[key] = descriptor
        return True

    def forget(self, key: Hashable) -> bool:
        """Stop listening, and say whether it still was."""
        with self._lock:
            if (descriptor := self._descriptors.pop(key, None)) is None:
                return False
            self._started().unregister(descriptor)
            os.close(descriptor)
            return True

    def _started(self) -> selectors.BaseSelector:
        if self._selector is None:
            # Both epoll and kqueue take a new descriptor while they are being waited on.
            self._selector = selectors.DefaultSelector()
            threading.Thread(target=self._hear, args=(self._selector,), daemon=True).start()
        return self._selector

    def _hear(self, selector: selectors.BaseSelector) -> None:
        while True:
            for ready, _ in selector.select():
                key, rung = ready.data
                if self.forget(key):
                    rung()


listener = _Listener()
