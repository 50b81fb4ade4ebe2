"""One seed's story: a storm of faults and requests, then fair weather, then a destroy."""

import random
import sqlite3
from contextlib import contextmanager
from dataclasses import fields

import sqlalchemy as sa

from tests.simulator.checker import Checker
from tests.simulator.clock import Clock
from tests.simulator.cloud import LAG, Cloud, Weather
from tests.simulator.drivers import drivers
from tests.simulator.processes import Process
from tests.simulator.stacks import Author, RashAuthor
from trueup.app import operations, planning
from trueup.drivers.catalog import DriverCatalog
from trueup.model.errors import InputError
from trueup.store import schema

# One engine for all seeds, so that SQLAlchemy compiles each statement once.
_CONNECTION = sqlite3.connect(":memory:", isolation_level=None)
_ENGINE = sa.create_engine("sqlite://", creator=lambda: _CONNECTION, poolclass=sa.StaticPool)
schema.metadata.create_all(_ENGINE)
_SHARED = _ENGINE.connect()


@contextmanager
def _transaction():
    """Nothing in a story runs at the same time, and a pool would cost a tenth of its time."""
    _CONNECTION.execute("BEGIN")
    with _CONNECTION:
        yield _SHARED


# The seeds below it keep the stories for which they are known.
RASH_FROM = 10_000


class World:
    checker_type, author_type = Checker, Author
    beat = 0.0

    def __init__(self, seed, folder):
        self.random, self.clock, self.folder = random.Random(seed), Clock(), folder
        self.transcript = []
        self.engine = _ENGINE
        for table in schema.metadata.tables:
            _CONNECTION.execute(f"DELETE FROM {table}")
        self.cloud = Cloud(self.clock, self.random, self.log)
        self.catalog = DriverCatalog(drivers(self.cloud))
        self.hooks = None
        self.checker = self.checker_type(self.cloud, _CONNECTION)
        rash = self.author_type is Author and seed >= RASH_FROM
        self.author = (RashAuthor if rash else self.author_type)(self.random)
        self.processes = {}
        self.mortality, self.stormy = 0.0, True
        self._told = 0

    def play(self):
        """Raises Broken."""
        self._storm()
        self._calm()
        self._finish(self._apply, self._wanted)
        again = planning.plan_file(self._spawn().around, self._request()).plan
        self._check(not again.actions, f"a second plan is not empty: {again.actions}")
        self.checker.undisturbed = False
        self._finish(self._destroy, dict)

    def log(self, text):
        self.transcript.append(f"{self.clock.now % 100_000:9.3f} {text}")

    def connect(self):
        return _transaction() if self.engine is _SHARED.engine else None

    def new_uid(self):
        return f"{self.random.getrandbits(32):08x}"

    def has_died(self, name):
        # Odd ones are on another machine, where only the end of the lease tells.
        return not self.processes[name].alive and int(name[1:]) % 2 == 0

    def committed(self, *, by_worker):
        rows = _CONNECTION.execute(
            "SELECT id, resource, text FROM events WHERE id > ?", [self._told]
        )
        for self._told, resource, text in rows:
            self.log(f"  {resource or 'run'}: {text}")
        self.checker.committed(by_worker=by_worker)

    def _spoil_the_weather(self):
        pick = self.random.choice
        self.cloud.weather = Weather(*(pick([0, 0, 0.03, 0.15]) for _ in fields(Weather)))
        self.cloud.weather.stale *= 4
        self.mortality = pick([0, 0.005, 0.03])

    def _storm(self):
        pick = self.random.choice
        self._spoil_the_weather()
        blows = [self._apply, self._apply, self._kill, self._freeze, self._lock_out, self._outage]
        blows += [self._clone, self._drift, self._cancel]
        if self.random.random() < 0.75:
            blows += [self._edit, self._edit, self._edit, self._edit, self._vanish]
            blows += [self._rollback, self._replace, self._only, self._destroy]
        self._apply()
        for _ in range(self.random.randint(3, 10)):
            self._run(pick([0.2, 1, 3, 10, 40]))
            blow = pick(blows)
            self.log(f"operator or fate: {blow.__name__}")
            blow()

    def _calm(self):
        self.cloud.weather, self.mortality, self.stormy = Weather(), 0.0, False
        self.cloud.locked_out_until = self.cloud.down_until = 0.0
        # Long enough for every thaw, and for every latecomer to land and show.
        self._run(60 + 6 * LAG)
        self.log("the faults have stopped")

    def _wanted(self):
        return self.author.resources

    def _finish(self, request, wanted):
        process = request()
        self.checker.ended(self._await(process))
        run = process.worker and process.worker.ended
        self._check(run and not run.verdict.failures, f"in fair weather: {run and run.verdict}")
        self.checker.converged(wanted())
        self._run(0)

    def _await(self, process):
        return self._run(600, until=lambda: not process.alive)

    def _check(self, holds, detail):
        self.checker.require(holds, "converges", detail)
        self._run(0)

    def _run(self, seconds, until=lambda: False):
        reached = self.clock.run(seconds, until=lambda: self.checker.broken or until())
        if self.checker.broken:
            raise self.checker.broken
        return reached

    def _spawn(self, kind=Process):
        name = f"p{len(self.processes)}"
        self.processes[name] = kind(self, name)
        return self.processes[name]

    def _begin(self, planned):
        process = self._spawn()
        allowed = not self.stormy or self.random.random() < 0.3
        self.checker.data_loss_allowed |= allowed
        process.begin(planned, allow_data_loss=allowed)
        return process

    def _request(self, **options):
        (self.folder / "sim.json").write_text(self.author.text())
        return planning.FileRequest(self.folder / "sim.json", **options)

    def _apply(self, **options):
        self.log(f"apply {self.author.resources} {options}")
        return self._begin(lambda around: planning.plan_file(around, self._request(**options)))

    def _disturb(self, planned):
        self.checker.undisturbed = False
        return self._begin(planned)

    def _edit(self, only=False):
        self.checker.undisturbed = False
        self.author.edit()
        self._apply(only=[self._any_name()] if only else [])

    def _only(self):
        self._edit(only=True)

    def _destroy(self):
        return self._disturb(lambda around: planning.plan_destroy(around, "sim"))

    def _rollback(self):
        self._disturb(lambda around: planning.plan_rollback(around, "sim"))

    def _replace(self):
        self._disturb(lambda around: planning.plan_replace(around, "sim", self._any_name()))

    def _cancel(self):
        mortality, self.mortality = self.mortality, 0.0
        try:
            operations.cancel(self._spawn().around, "sim")
        except InputError as error:
            self.log(str(error))
        self.mortality = mortality

    def _any_name(self):
        return self.random.choice(list(self.author.resources))

    def _workers(self):
        return [each for each in self.processes.values() if each.alive and each.worker]

    def _kill(self):
        for process in self._workers():
            process.end("killed")
        self._apply()

    def _freeze(self):
        for process in self._workers():
            process.frozen_until = self.clock.now + self.random.choice([5, 20, 50])
        self._apply()

    def _lock_out(self):
        self.cloud.locked_out_until = self.clock.now + self.random.choice([2, 20])

    def _outage(self):
        self.cloud.down_until = self.clock.now + self.random.choice([5, 120])
        self._apply()

    def _some_thing(self, fit=lambda thing: True):
        things = [thing for thing in self.checker.ours() if fit(thing)]
        return self.random.choice(things) if things else None

    def _drift(self):
        if thing := self._some_thing():
            self.cloud.set(thing, label="tampered")

    def _vanish(self):
        parents = {thing.parent for thing in self.cloud.living()}
        if thing := self._some_thing(lambda thing: thing.id not in parents):
            self.checker.undisturbed = False
            self.cloud.end(thing)

    def _clone(self):
        """Somebody's copy, which inherits the tags, and a namesake from another installation."""

        def undoubted(thing):
            rows = self.checker.rows_for(thing)
            return thing.id in self.checker.was_ready and not any(r["unanswered"] for r in rows)

        thing = self._some_thing(lambda t: t.kind in ("tokenless", "token") and undoubted(t))
        for store in ("ours", "theirs") if thing else ():
            facts = {"kind": thing.kind, "uid": thing.uid, "resource": thing.resource, "size": 1}
            now = self.clock.now
            self.cloud.add(
                **facts,
                store=store,
                name=None,
                parent=None,
                visible_at=now,
                up_at=now,
                foreign=True,
            )
