"""One seed's story of pools, their daemons and their borrowers."""

import json

from tests.simulator.farm_checker import FarmChecker
from tests.simulator.fleet import PERIOD, Fleet
from tests.simulator.hooks import BAD_SIZE, Hooks
from tests.simulator.processes import Killed, Loop
from trueup.app import planning
from trueup.app.pools import machines, tickets
from trueup.controllers.pools.annex import annex_worker
from trueup.engine.watch import Watch

ANNEX = "sim/pools"
LOOPS = (lambda around: annex_worker(around, ANNEX), lambda around: Watch(around, ANNEX, PERIOD))
# The time between two trials, and twice the longest back-off.
_LONG_ENOUGH = 3600 + 1800


class FarmAuthor:
    def __init__(self, random):
        self.random = random
        self.pools = {name: self._pool() for name in "ab"[: random.randint(1, 2)]}

    def text(self):
        resources = {n: {"type": "Trueup::Pool", "properties": p} for n, p in self.pools.items()}
        return json.dumps({"resources": resources}, indent=1)

    def edit(self):
        pool = self.pools[self.random.choice(list(self.pools))]
        pool["member"]["properties"]["size"] = self.random.choice([1, 2, 3, BAD_SIZE])
        pool["max_prealloc"] = self.random.randint(0, 3)
        if self.random.random() < 0.3:
            self.pools.pop("b") if "b" in self.pools else self.pools.update(b=self._pool())

    def mend(self):
        for pool in self.pools.values():
            pool["member"]["properties"]["size"] %= BAD_SIZE

    def _pool(self):
        pick = self.random.choice
        member = {
            "type": pick(["Sim::Token", "Sim::Tokenless", "Sim::Script"]),
            "properties": {"size": 1},
            "timeout": 60,
            "health": {"run": "probe", "every": 20, "grace": 40},
        }
        tags = [{"name": "any", "priority": pick([0, 1])}]
        pool = {"member": member, "max": 4, "max_prealloc": pick([0, 2, 3])}
        pool |= {"max_starting": pick([1, 3]), "reuse_opportunity_time": pick([0, 30])}
        pool |= {"release": {"run": "wipe"}} if self.random.random() < 0.5 else {}
        return pool | {"tags": tags}


class FarmHooks(Hooks):
    def run(self, hook, target):
        if hook.name != "release":
            return super().run(hook, target)
        self._scripts.act(target, lambda: self.checker.released.add(target.id))
        return None


class Farm(Fleet):
    checker_type, author_type = FarmChecker, FarmAuthor

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        self.hooks = FarmHooks(self.cloud, self.checker)

    def play(self):
        self.open()
        self._storm()
        self._calm()
        self._settle(self._apply)
        self._serve_all()
        self.checker.undisturbed = False
        self._borrow()
        self.checker.destroying = True
        self._settle(self._destroy)
        self._await(lambda: not self.checker.ours(), "no leak", "machines outlive their pools")

    def open(self):
        self._settle(self._apply)
        self.start_daemon()
        for _ in range(self.random.choice([1, 1, 2])):
            self._loops += [(self._spawn(Loop).keep(make), make) for make in LOOPS]
        self._supervise()

    def _storm(self):
        pick = self.random.choice
        self._spoil_the_weather()
        self.mortality /= 3
        blows = [self._borrow] * 6 + [self._give_back] * 3 + [self._blind, self._outage_alone]
        blows += [self._lock_out, self._kill_alone, self._freeze_alone, self._full]
        blows += pick(
            [[], [self._sicken, self._plague, self._vanish, self._condemn, self._edit, self._edit]]
        )
        for _ in range(self.random.randint(6, 16)):
            self._run(pick([0.1, 1, 5, 15, 50]))
            blow = pick(blows)
            self.log(f"operator or fate: {blow.__name__}")
            blow()
        self._run(pick([1, 60]))

    def _calm(self):
        self.hooks.blind_until, self.cloud.is_full = 0.0, lambda target: False
        super(Fleet, self)._calm()
        self.author.mend()
        for ticket in self.checker.tickets("lent", "failed"):
            self._as_a_client(tickets.close, ticket["id"])

    def _serve_all(self):
        """Every ticket gets its machine as others give theirs back, and the pools come to rest."""

        def all_served():
            for ticket in self.checker.tickets("lent", "failed"):
                self._as_a_client(tickets.close, ticket["id"])
            return not self.checker.tickets("waiting")

        self._await(all_served, "no stuck state", "a ticket is never served")
        self._await(self.checker.is_at_rest, "converges", "the pools are not as their settings say")

    def _await(self, holds, promise, detail):
        for _ in range(_LONG_ENOUGH // 5):
            if holds():
                return
            self._run(5)
        self.checker.require(False, promise, f"{detail}: {self.checker.summary()}")
        self._run(0)

    def _settle(self, request):
        process = request()

        def has_ended():
            # A pool that was removed waits for its tickets.
            for ticket in () if self.checker.destroying else self.checker.tickets("lent"):
                self._as_a_client(tickets.close, ticket["id"])
            return not process.alive

        self._await(has_ended, "no stuck state", "a run does not end")
        run = process.worker and process.worker.ended
        self._check(run and not run.verdict.failures, f"in fair weather: {run and run.verdict}")

    def _request(self):
        (self.folder / "sim.json").write_text(self.author.text())
        return planning.FileRequest(self.folder / "sim.json", allow_mass_delete=True)

    def _apply(self):
        self.log(f"apply {self.author.pools}")
        return self._begin(lambda around: planning.plan_file(around, self._request()))

    def _as_a_client(self, act, *arguments, **options):
        try:
            act(self._spawn().around, *arguments, **options)
        except Killed as killed:
            self.log(f"a client is killed {killed}")

    def _borrow(self):
        pick = self.random.choice
        for _ in range(pick([1, 1, 3, 6])):
            sandbox, ttl = pick([None, "red", "red", "blue"]), pick([None, None, 40])
            self._as_a_client(tickets.take, ["any"], sandbox, ttl=ttl)

    def _give_back(self):
        for ticket in self.checker.tickets("waiting", "lent", "failed"):
            if self.random.random() < 0.6:
                self._as_a_client(tickets.close, ticket["id"])

    def _blind(self):
        self.checker.blindings += 1
        self.hooks.blind_until = self.clock.now + self.random.choice([8, 100, 200])

    def _sicken(self):
        if thing := self._some_thing():
            thing.sickness = "lasting"

    def _plague(self):
        for thing in self.checker.ours():
            thing.sickness = "lasting"

    def _condemn(self):
        if known := self.checker.machines():
            machine = self.random.choice(known)
            self.checker.condemned.add(machine["id"])
            self._as_a_client(machines.condemn, [machine["id"]])
