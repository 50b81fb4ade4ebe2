"""One seed's story of a group and its daemons: a storm, fair weather, an apply and a destroy."""

from tests.simulator.fleet_checker import FleetChecker, part_of, slot_of
from tests.simulator.fleet_stacks import FleetAuthor
from tests.simulator.hooks import BAD_SIZE, Hooks
from tests.simulator.processes import Loop
from tests.simulator.world import World
from trueup.app import planning, scaling
from trueup.engine.watch import Watch
from trueup.engine.worker import Worker

PERIOD = 30.0
LOOPS = (lambda around: Worker(around, "sim", None), lambda around: Watch(around, "sim", PERIOD))
# Twice the longest back-off.
_LONG_ENOUGH = 2 * 900


class Fleet(World):
    checker_type, author_type = FleetChecker, FleetAuthor

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        self.hooks = Hooks(self.cloud, self.checker)
        self.checker.author = self.author
        self.beat = self.random.choice([0.05, 0.25, 0.25, 0.5])
        self._loops = []

    def new_uid(self):
        # A group's own driver reads it as a UUID.
        return super().new_uid().ljust(32, "0")

    def committed(self, *, by_worker):
        super().committed(by_worker=by_worker)
        for loop, _ in self._loops:
            loop.nudge()

    def start_daemon(self):
        self._loops += [(self._spawn(Loop).keep(make), make) for make in LOOPS]

    def _supervise(self):
        self._loops = [
            (loop if loop.alive else self._spawn(Loop).keep(make), make)
            for loop, make in self._loops
        ]
        self.clock.after(self.random.choice([1, 5, 25]), self._supervise)

    def _storm(self):
        pick = self.random.choice
        if self.random.random() < 0.8:
            self._finish(self._apply, self._wanted)
        else:
            self._apply()
        self._spoil_the_weather()
        self.mortality /= 3
        self.hooks.drains_fail = self.random.random() < 0.15
        for _ in range(pick([1, 1, 1, 2])):
            self.start_daemon()
        self._supervise()
        harmless = [self._blind, self._blind, self._outage_alone, self._lock_out, self._apply]
        harmless += [self._kill_alone, self._freeze_alone]
        harmful = [self._sicken, self._sicken, self._sicken, self._vanish, self._drift, self._full]
        asked = [self._edit] * 6 + [self._rollback, self._replace, self._scale, self._scale]
        blows = harmless + pick([[], harmful * 2, asked, asked + harmful, asked + harmful])
        for _ in range(self.random.randint(3, 9)):
            self._run(pick([0.5, 2, 5, 15, 60]))
            blow = pick(blows)
            self.log(f"operator or fate: {blow.__name__}")
            blow()
        self._run(pick([1, 20, 100]))

    def _calm(self):
        self.hooks.blind_until, self.cloud.is_full = 0.0, lambda target: False
        # With more than one ill, a brake may rightly hold for ever.
        for thing in [each for each in self.checker.ours() if each.sickness][1:]:
            thing.sickness = None
        super()._calm()
        self.author.mend()
        for _ in range(_LONG_ENOUGH // 10):
            amiss = next(self.checker.differences(self._wanted()), None)
            if amiss is None:
                return
            if self._needs_an_operator():
                # It fails if it takes back a member that is ill. The one after heals that.
                self._await(self._apply())
                return
            if any("an hour" in (row["waiting_for"] or "") for row in self.checker.rows.values()):
                # Checking on it all the while would show nothing new.
                for loop, _ in self._loops:
                    loop.frozen_until = self.clock.now + 3400
                self._run(3600)
            self._run(10)
        self.checker.require(False, "heals", f"with a daemon alone, {amiss[1]}")
        self._run(0)

    def _needs_an_operator(self):
        """For a bad revision, a replacement that was handed back, or a non-member's bad create."""
        rows = [row for row in self.checker.rows.values() if row["phase"] != "gone"]
        given_up = (r for r in rows if r["failure"] and not (r["member"] or r["was_ready"]))
        spoilt = self.checker.wishes["size"] == BAD_SIZE
        return spoilt or any(row["setback"] for row in rows) or any(given_up)

    def _wanted(self):
        return self.author.expected(self.checker.wishes, self.checker.roster)

    def _request(self, **options):
        (self.folder / "node.yaml").write_text(self.author.member_text())
        return super()._request(**options)

    def _apply(self):
        self.log(f"apply {self.author.shape} {self.author.wishes}")
        return self._begin(lambda around: planning.plan_file(around, self._request()))

    def _edit(self):
        self.checker.undisturbed = False
        self.author.edit()
        self._apply()

    def _any_name(self):
        return self.random.choice(["g", *(f"g.{index}" for index in self.checker.roster)])

    def _replace(self):
        # It would ask for new disks too.
        if not self.author.shape["nested"]:
            super()._replace()

    def _scale(self):
        size = self.random.randint(0, 6)
        self._disturb(lambda around: scaling.plan_scale(around, "sim", "g", size))

    def _kill_alone(self):
        for process in self._workers():
            process.end("killed")

    def _freeze_alone(self):
        for process in self._workers():
            if self.random.random() < 0.7:
                process.frozen_until = self.clock.now + self.random.choice([5, 20, 50])

    def _outage_alone(self):
        self.cloud.down_until = self.clock.now + self.random.choice([5, 120])

    def _full(self):
        until = self.clock.now + self.random.choice([10, 100])
        self.cloud.is_full = lambda target: self.clock.now < until

    def _blind(self):
        self.hooks.blind_until = self.clock.now + self.random.choice([8, 40, 150])
        if (
            self.author.wishes["count"] < 2
            or len(self.checker.served) < self.author.wishes["count"]
        ):
            # A member that is alone, or has yet to pass its first check, is made anew.
            self.checker.undisturbed = False

    def _victim(self, *parts):
        def fit(thing):
            return slot_of(thing.resource) is not None and part_of(thing) in parts

        if thing := self._some_thing(fit):
            self.checker.undisturbed = False
            self.checker.strike(thing)
        return thing

    def _sicken(self):
        for _ in range(self.random.choice([1, 1, 2]) if self.author.shape["health"] else 0):
            if thing := self._victim("server"):
                thing.sickness = self.random.choice(["passing", "lasting", "lasting"])
                self.log(f"cloud: {thing.id} has a {thing.sickness} sickness")

    def _drift(self):
        if thing := self._victim("server"):
            self.cloud.set(thing, label="tampered")

    def _vanish(self):
        if thing := self._victim("server", "mount"):
            for each in self.cloud.living():
                if thing.id in (each.id, each.parent):
                    self.cloud.end(each)
