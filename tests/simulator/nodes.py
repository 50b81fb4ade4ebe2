"""Simulated nodes. A script's text is `ACT RESOURCE`, and takes effect while it runs."""

from dataclasses import dataclass, field

from trueup.drivers.local.nodes import Unreachable
from trueup.drivers.services.instance import InstanceDriver
from trueup.model.errors import DriverError, ErrorClass, StillRunning
from trueup.runner import Ending, Outcome

# What can be wrong with a node, each for as long as it is set.
FAULTS = (
    "start fails",
    "start fails but works",
    "start hangs",
    "start lies",
    "start is late",
    "stop fails",
    "stop fails but works",
    "provision fails",
    "provision fails but works",
    "unprovision fails",
    "status is unknown",
    "dies in a script",
    "refuses the key",
    "is off",
)


def machine_of(host):
    """One machine has two addresses."""
    return host.removesuffix(".lan")


@dataclass
class Script:
    outcome: Outcome | None = None


@dataclass
class Machine:
    name: str
    on: bool = True
    fault: str | None = None
    # Service and resource.
    up: set = field(default_factory=set)
    made: set = field(default_factory=set)
    coming: set = field(default_factory=set)
    # Up because the node started it by itself when it booted.
    stale: set = field(default_factory=set)
    booted: float = 0.0
    attempts: dict = field(default_factory=dict)
    scripts: dict = field(default_factory=dict)

    def power_off(self):
        self.on = False
        self.up, self.coming, self.stale = set(), set(), set()
        for script in self.scripts.values():
            script.outcome = script.outcome or Outcome(Ending.VANISHED)


class Network:
    def __init__(self, world, names):
        self.world, self.clock, self.random = world, world.clock, world.random
        self.machines = {name: Machine(name) for name in (*names, None)}
        # Pairs of a worker's site and a node between which no packet passes.
        self.cuts = set()
        self.fences_fail = False
        # The site of the process whose call is being made, and when that was decided on.
        self.site, self.decided = 0, 0.0

    @property
    def nodes(self):
        return [machine for name, machine in self.machines.items() if name]

    def reaches(self, machine):
        return (
            machine.on and machine.fault != "is off" and (self.site, machine.name) not in self.cuts
        )


class Driver(InstanceDriver):
    def __init__(self, network):
        super().__init__(None)
        self.network = network

    def node(self, node, patience):
        return Node(self.network, self.network.machines[node and machine_of(node.host)])

    def has_begun_to_fence(self, target):
        return (target.uid, target.attempt) in self.network.machines[None].scripts


class Node:
    def __init__(self, network, machine):
        self.network, self.machine = network, machine
        self.world, self.clock, self.random = network.world, network.clock, network.random

    def answers(self):
        return self.network.reaches(self.machine)

    def peek_all(self, target, questions, *, timeout):
        self._connect()
        return [Outcome(Ending.EXITED, self._check(text, env)) for text, env in questions]

    def enter(self, target):
        self._connect()
        machine = self.machine
        if machine.attempts.get(target.uid, 0) > target.attempt:
            raise DriverError(ErrorClass.CONFLICT, "a later attempt has taken over")
        machine.attempts[target.uid] = target.attempt
        for (uid, attempt), script in machine.scripts.items():
            if uid == target.uid and attempt < target.attempt:
                script.outcome = script.outcome or Outcome(Ending.STOPPED)

    def run(self, target, name, text, *, env, timeout, heading):
        self.enter(target)
        machine, key = self.machine, (target.uid, target.attempt)
        # A stated limit: a worker frozen just as it sent a start, until after its node has been
        # fenced and has booted again, would start a stale instance.
        if key not in machine.scripts and self.network.decided >= machine.booted:
            self._begin(machine.scripts.setdefault(key, Script()), text, env, timeout)
        if (outcome := machine.scripts.get(key, Script()).outcome) is None:
            raise StillRunning
        return outcome

    def _connect(self):
        if not self.answers():
            raise Unreachable(f"{self.machine.name} does not answer")
        if self.machine.fault == "refuses the key":
            raise DriverError(ErrorClass.CREDENTIALS, "permission denied")

    def _check(self, text, env):
        act, _, part = text.partition(" ")
        if act == ":":
            return 0
        if act == "status" and self.machine.fault == "status is unknown":
            return 2
        there = self.machine.up if act == "status" else self.machine.made
        return 0 if (env["TRUEUP_RESOURCE"], part) in there else 3

    def _begin(self, script, text, env, timeout):
        machine, (act, part) = self.machine, text.split()[:2]
        self.world.log(f"{machine.name or 'worker'}: {text} of {env['TRUEUP_RESOURCE']}")
        self.world.checker.began(machine, act, part, env)
        fault = machine.fault.removeprefix(f"{act} ") if machine.fault else None
        fault = "fails" if act == "fence" and self.network.fences_fail else fault
        lasts = timeout if fault == "hangs" else self.random.choice([0.01, 0.3, 2])

        def act_on_it():
            if script.outcome is None and fault == "dies in a script":
                machine.power_off()
            elif script.outcome is None and fault not in ("fails", "hangs", "lies"):
                self._effect(act, (env["TRUEUP_RESOURCE"], part), late=fault == "is late")

        def end():
            code = int(fault in ("fails", "fails but works"))
            ended = Outcome(Ending.TIMED_OUT) if fault == "hangs" else Outcome(Ending.EXITED, code)
            script.outcome = script.outcome or ended

        self.clock.after(self.random.uniform(0, lasts), act_on_it)
        self.clock.after(lasts, end)

    def _effect(self, act, thing, *, late):
        machine = self.machine
        if act == "fence":
            self.network.machines[thing[1]].power_off()
        elif act == "start":
            machine.coming.add(thing)
            if late:
                self.clock.after(self.random.choice([1, 20]), lambda: self._come_up(thing))
            else:
                self._come_up(thing)
        elif act == "stop":
            for each in machine.up, machine.coming, machine.stale:
                each.discard(thing)
        elif act == "provision":
            machine.made.add(thing)
        else:
            machine.made.discard(thing)

    def _come_up(self, thing):
        if thing in self.machine.coming:
            self.machine.coming.remove(thing)
            self.machine.up.add(thing)
            self.world.checker.came_up(thing[0])
