"""Crash sweeps: cut a run at each of its mutating requests, and see that it converges.

Nothing here knows a provider. A `Scenario` supplies the stack, the proxy and the checks:

    cases = all_cases(record(Scenario()))      # one undisturbed life shows where the points are
    try_case(Scenario(), cases[0])             # each case needs a clean account and a new store

| Fault   | The request                                   | The process                |
|---------|-----------------------------------------------|----------------------------|
| before  | never arrives                                 | is killed                  |
| after   | takes effect, unanswered                      | is killed                  |
| late    | takes effect in the middle of the next run    | is killed                  |
| dropped | takes effect, unanswered                      | lives, and has to cope     |

Only the process that is killed is the real command; every other run uses the Python API.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import trueup
from tests.support.proxy import MUTATING, PATIENCE, FaultProxy

TRUEUP = str(Path(sys.executable).with_name("trueup"))
PHASES = ("create", "replace", "destroy")
KILLS = ("before", "after", "late")


class Command:
    """The real command in a process of its own, which does not outlive the `with` block."""

    def __init__(self, *arguments, program=(TRUEUP,)):
        # A file cannot fill up and block the process, as a pipe that nobody reads would.
        self._output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [*program, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._output.close()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def wait(self):
        return self._process.wait(PATIENCE)

    @property
    def output(self):
        self._output.seek(0)
        return self._output.read()


def run_until_killed(proxy, arguments, fault, on, nth=1):
    """Run the command, and SIGKILL it at a request. Returns the proxy's rule."""
    add_rule = {"before": proxy.drop_request, "after": proxy.drop_reply, "late": proxy.hold}[fault]
    # The rule comes first, so that no request can slip past it.
    rule = add_rule(on, nth=nth, then=lambda: command.kill())
    with Command(*arguments) as command:
        assert command.wait() == -signal.SIGKILL, f"it never got to {on} {nth}:\n{command.output}"
    rule.wait()
    proxy.drain()
    return rule


class Scenario(Protocol):
    """A stack in two versions, of which the second replaces something, in an account."""

    stack: str
    proxy: FaultProxy

    def write(self, version: int) -> Path:
        """Write version 1 or 2 of the stack file."""

    def check(self, version: int | None) -> None:
        """Assert that the account holds exactly that version, configured; for None, nothing."""

    def look_for(self, action: str) -> str:
        """The read that would show the effect of a mutating action."""

    def hurried(self) -> contextlib.AbstractContextManager:
        """Spares the provider's delays, for runs that only set the stage or clear it."""


@dataclass(frozen=True, order=True)
class Point:
    """A request, by action and occurrence, since concurrent work has no fixed order."""

    phase: str
    action: str
    nth: int


@dataclass(frozen=True)
class Case:
    point: Point
    fault: str
    # What follows a kill: "rerun", or "destroy" at once.
    then: str = "rerun"

    def __str__(self):
        point = self.point
        name = f"{point.phase}-{point.action}{point.nth}-{self.fault}"
        return name if self.fault == "dropped" else f"{name}-{self.then}"


def record(scenario):
    """The points of an undisturbed create, replacement and destroy."""
    points = []
    for phase in PHASES:
        start = len(scenario.proxy.log)
        _converge(scenario, phase)
        # How often a request is refused and repeated depends on timing; how often it works doesn't.
        done = Counter(
            entry.action
            for entry in scenario.proxy.log[start:]
            if MUTATING(entry) and entry.reply.status < 300
        )
        points += [
            Point(phase, a, n + 1) for a, times in sorted(done.items()) for n in range(times)
        ]
    return points


def all_cases(points):
    cases = []
    for point in points:
        sequels = ("rerun",) if point.phase == "destroy" else ("rerun", "destroy")
        cases += [Case(point, fault, then) for fault in KILLS for then in sequels]
        cases.append(Case(point, "dropped"))
    return cases


def sample(cases, phase, fault, then, position):
    """The case of one kind that lies at `position`, from 0 up to 1, among its like."""
    alike = [c for c in cases if (c.point.phase, c.fault, c.then) == (phase, fault, then)]
    return alike[int(position * len(alike))]


def try_case(scenario, case):
    point, proxy = case.point, scenario.proxy
    if point.phase != "create":
        with scenario.hurried():
            _run(scenario, "create")
    sequel = point.phase if case.then == "rerun" else "destroy"
    if case.fault == "dropped":
        rule = proxy.drop_reply(point.action, nth=point.nth)
    else:
        arguments = _arguments(scenario, point.phase)
        rule = run_until_killed(proxy, arguments, case.fault, point.action, point.nth)
    if case.fault == "late":
        _land_at_the_worst_moment(scenario, case, rule)
    _converge(scenario, sequel)
    assert rule.fired, "the fault never struck"
    assert rule.hits[0].outcome != "held", "the late request never landed"
    if sequel != "destroy":
        with scenario.hurried():
            _converge(scenario, "destroy")


def _land_at_the_worst_moment(scenario, case, held):
    if case.then == "rerun":
        # The rerun has given up on it, and its own request is a moment behind.
        scenario.proxy.precede(case.point.action, then=held.land)
    else:
        # The destroy has just been told that there is no such thing.
        scenario.proxy.watch(scenario.look_for(case.point.action), then=held.land)


def _version(phase):
    return {"create": 1, "replace": 2, "destroy": None}[phase]


def _arguments(scenario, phase):
    if phase == "destroy":
        return ["destroy", scenario.stack, "--yes", "--allow-data-loss"]
    return ["apply", scenario.write(_version(phase)), "--yes"]


def _run(scenario, phase):
    if phase == "destroy":
        result = trueup.destroy(scenario.stack, allow_data_loss=True, timeout=PATIENCE)
    else:
        result = trueup.apply(scenario.write(_version(phase)), yes=True, timeout=PATIENCE)
    assert result.ok, f"{result.verdict}\n" + "\n".join(map(str, result.unfinished))


def _converge(scenario, phase):
    _run(scenario, phase)
    scenario.check(_version(phase))
    if phase == "destroy":
        assert trueup.status(scenario.stack).resources == ()
    else:
        plan = trueup.plan(scenario.write(_version(phase)))
        assert (plan.actions, plan.failures) == ((), ())
