"""SIGKILL at each mutating request, for a cloud that is too slow to rebuild a stack per kill.

One change is carried through all of its points: the command is killed at the first, run again and
killed at the next, and so on. So every point is struck, and recovered from, for the price of one
change and a process for each. The faults are those of `tests.support.sweep`.
"""

import contextlib
import signal
import subprocess
import threading
from collections import defaultdict
from typing import NamedTuple

from tests.openstack.stack import TIMEOUT
from tests.support.proxy import MUTATING, PATIENCE
from tests.support.sampling import sampled
from tests.support.sweep import Command


class Point(NamedTuple):
    """The nth different request of an action. One that is sent again is the same point."""

    action: str
    nth: int

    def __str__(self):
        return f"{self.action} #{self.nth}"


class Numbering:
    def __init__(self):
        self._requests = defaultdict(dict)

    def point(self, entry):
        alike = self._requests[entry.action]
        request = (entry.request.path, entry.request.body)
        return Point(entry.action, alike.setdefault(request, len(alike) + 1))


@contextlib.contextmanager
def recording(proxy):
    """Gives a list that afterwards holds the points of what ran meanwhile, in order."""
    points, start, numbering = [], len(proxy.log), Numbering()
    yield points
    taken = (e for e in proxy.log[start:] if e.mutating and e.reply.status < 300)
    points += dict.fromkeys(map(numbering.point, taken))


def fault_cases(faults, sample):
    """`sample` has the pairs of a fault and an action that run without --sweep."""
    return sampled(faults, {fault for fault, _ in sample})


def chosen(config, points, fault, sample):
    whole = config.getoption("--sweep")
    return [point for point in points if whole or (fault, point.action) in sample]


def await_exit(command):
    """For as long as its own --timeout lets it run."""
    for _ in range(TIMEOUT // PATIENCE):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return command.wait()
    return command.wait()


class Assassin:
    """Kills a command at each of `points` once, in whatever order they come."""

    def __init__(self, proxy, fault, points):
        self.pending = set(points)
        self._proxy = proxy
        self._fault = fault
        self._numbering = Numbering()

    def strike(self, arguments):
        """Run the command up to the next point. Returns the rule that took the request."""
        proxy, struck, dead = self._proxy, [], threading.Event()

        def is_next(entry):
            if entry.mutating and not struck and self._numbering.point(entry) in self.pending:
                struck.append(self._numbering.point(entry))
                return True
            return False

        def kill():
            command.kill()
            dead.set()

        add = {"before": proxy.drop_request, "after": proxy.drop_reply, "late": proxy.hold}
        rule = add[self._fault](is_next, then=kill)
        # Requests that race with the kill die with it, or their own points would pass unstruck.
        others = proxy.drop_request(lambda e: struck and MUTATING(e), times=None, then=dead.wait)
        try:
            with Command(*arguments) as command:
                status = await_exit(command)
                missed = ", ".join(map(str, sorted(self.pending)))
                assert status == -signal.SIGKILL, f"it never got to {missed}:\n{command.output}"
        finally:
            dead.set()
        rule.wait()
        proxy.drain()
        others.lift()
        self.pending.remove(struck[0])
        print(f"killed: {arguments[0]}, {self._fault} {struck[0]}")
        return rule


@contextlib.contextmanager
def killed_at_each(proxy, arguments, fault, points, after_each=lambda: None):
    """Kill the command at all the points. The `with` block is for the run that finishes."""
    assert points
    assassin, held = Assassin(proxy, fault, points), []
    while assassin.pending:
        rule = assassin.strike(arguments)
        if fault == "late":
            held.append(rule)
            _land_ahead_of_its_repeat(proxy, rule)
        after_each()
    yield
    assert all(rule.hits[0].outcome == "landed" for rule in held)


def _land_ahead_of_its_repeat(proxy, held):
    # The worst moment: the rerun has given up on it, and sends its own.
    late = held.hits[0]

    def is_repeat(entry):
        return (entry.action, entry.request.body) == (late.action, late.request.body)

    proxy.precede(is_repeat, then=held.land)
