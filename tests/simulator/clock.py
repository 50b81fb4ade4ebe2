"""Virtual time: a queue of things to happen."""

import heapq
import itertools


class Clock:
    def __init__(self):
        self.now = 1_000_000.0
        self._queue = []
        self._order = itertools.count()

    def __call__(self):
        return self.now

    def after(self, delay, action):
        heapq.heappush(self._queue, (self.now + delay, next(self._order), action))

    def run(self, seconds, until=lambda: False):
        """Returns whether `until` came true."""
        end = self.now + seconds
        while not until():
            if not self._queue or self._queue[0][0] > end:
                self.now = end
                return False
            self.now, _, action = heapq.heappop(self._queue)
            action()
        return True
