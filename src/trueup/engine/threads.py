"""The threads behind a dispatcher: some to make calls, and one that waits for detached work.

All are daemon threads, so that a hung call cannot keep the process from exiting.
"""

from __future__ import annotations

import os
import queue
import resource
import selectors
import threading
from collections import deque
from collections.abc import Callable, Hashable

from trueup.model.errors import Bell

Task = Callable[[], None]

# Seconds after which a thread with nothing to do ends.
_LONGEST_IDLE = 5.0


class Crew:
    """Runs each task at once, on an idle thread or else on a new one.

    While tasks wait, one thread is on its way to them, and it calls the next before it begins. So
    no task waits for another to end, yet a burst of quick ones does not wake a thread for each.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks: deque[Task] = deque()
        self._idle: list[queue.SimpleQueue[None]] = []
        self._called = False

    def run(self, task: Task) -> None:
        with self._lock:
            self._tasks.append(task)
        self._call_one()

    def _call_one(self) -> None:
        with self._lock:
            if self._called or not self._tasks:
                return
            self._called = True
            if self._idle:
                self._idle.pop().put(None)
                return
        try:
            threading.Thread(target=self._serve, daemon=True).start()
        except RuntimeError:
            # The system has no more to give. A busy one will get to it, or the call times out.
            self._called = False

    def _serve(self) -> None:
        bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        while True:
            self._called = False
            while (task := self._take(bell)) is not None:
                self._call_one()
                task()
            try:
                bell.get(timeout=_LONGEST_IDLE)
            except queue.Empty:
                with self._lock:
                    if bell in self._idle:
                        self._idle.remove(bell)
                        return
                # It has just been called.
                bell.get()

    def _take(self, bell: queue.SimpleQueue[None]) -> Task | None:
        with self._lock:
            if self._tasks:
                return self._tasks.popleft()
            self._idle.append(bell)
            return None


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
