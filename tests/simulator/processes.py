"""Simulated `trueup` processes: commands, which work one run, and the loops of a daemon."""

from contextlib import contextmanager

from trueup.controllers.stack import StalePlan, submit
from trueup.engine.surroundings import Surroundings
from trueup.engine.worker import Worker
from trueup.model.errors import DriverError, InputError
from trueup.store import Store, Transaction


class Killed(BaseException):
    pass


class MortalStore(Store):
    """The real store, in a process that can die on either side of any commit."""

    def __init__(self, process):
        world = process.world
        super().__init__(world.engine, world.folder)
        self.id, self.process = "ours", process

    def connect(self, *, write):
        return self.process.world.connect() or super().connect(write=write)

    @contextmanager
    def write(self):
        process = self.process
        with self.connect(write=True) as connection:
            transaction = Transaction(connection, self.codec)
            yield transaction
            process.maybe_die("before a commit")
        process.world.committed(by_worker=process.has_advanced())
        process.maybe_die("after a commit")


class Process:
    """Also its own executor: calls run at a later virtual moment instead of on threads."""

    def __init__(self, world, name):
        self.world, self.name = world, name
        self.clock, self.random = world.clock, world.random
        self.alive, self.worker = True, None
        self.working = False
        self.frozen_until = 0.0
        # A slow machine gets round to it only this often, and finds more to do each time.
        self.beat = world.beat
        self._finished = []
        self._turn = 0
        self.around = Surroundings(
            store=MortalStore(self),
            catalog=world.catalog,
            hooks=world.hooks,
            executor=lambda: self,
            clock=world.clock,
            new_uid=world.new_uid,
            process=name,
            has_died=world.has_died,
            parallel=self.random.choice([1, 3, 50, 50]),
        )

    def begin(self, planned, *, allow_data_loss):
        try:
            proposal = planned(self.around)
            self.world.log(
                f"{self.name}: {[(a.resource, a.action) for a in proposal.plan.actions]}"
            )
            # The plan's own refusal is skipped, to try the guard in the run.
            unattended = not self.world.stormy or self.random.random() < 0.7
            run = submit(
                self.around, proposal, unattended=unattended, allow_data_loss=allow_data_loss
            )
        except (DriverError, InputError, StalePlan, Killed) as error:
            self.end(repr(error))
        else:
            self.worker = Worker(self.around, "sim", run)
            self._wake(0)

    def has_advanced(self):
        # A worker that has just found its run superseded has not touched the one that is open.
        return self.working and self.worker.ended in (None, self.worker.view.stack.run)

    def end(self, why):
        self.world.log(f"{self.name} ends: {why}")
        self.alive = False

    def maybe_die(self, when):
        if self.random.random() < self.world.mortality:
            raise Killed(when)

    def start(self, job, work):
        def send():
            # A request may have left before its sender died or froze. One that is caught just
            # before it leaves goes at the thaw, however late that is.
            if self.alive and self.clock.now < self.frozen_until and job.calls[0].driver.marked:
                self.clock.after(self.frozen_until - self.clock.now, send)
            elif self.alive or self.random.random() < 0.5:
                outcomes = work()
                self.clock.after(self.random.uniform(0, 0.1), lambda: answer(outcomes))

        def answer(outcomes):
            self._finished.append((job, outcomes))
            self._wake(0)

        self.clock.after(self.random.uniform(0.001, 0.1), send)

    def finished(self, timeout):
        if self.worker is None:
            # A plan blocks, and the world goes on meanwhile.
            self.clock.run(timeout, until=lambda: self._finished)
        elif timeout or self._finished:
            self._wake(0 if self._finished else timeout)
        finished, self._finished = self._finished, []
        return finished

    def _wake(self, delay):
        if self.worker is not None:
            self._turn = turn = self._turn + 1
            delay = max(delay, self.frozen_until - self.clock.now, 0.0005)
            if self.beat:
                delay += -(self.clock.now + delay) % self.beat
            self.clock.after(delay, lambda: self._step(turn))

    def _step(self, turn):
        if not self.alive or turn != self._turn:
            return
        self._wake(0)
        if self.clock.now < self.frozen_until:
            return
        try:
            self.maybe_die("while waiting")
            self.worker.wait(0)
            self._work()
        except Killed as killed:
            self.end(f"killed {killed}")

    def _work(self):
        self.working = self.worker.ended is None
        self.worker.tick()
        self.working = False
        if self.worker.done:
            self.worker.close()
            self.end("its run is over")
        else:
            self.worker.wait(2.0)


class Loop(Process):
    """A daemon's worker or watch. Like the real one it polls for nothing, and a commit wakes it."""

    def keep(self, make):
        self.worker, self._rung = make(self.around), False
        self._wake(0)
        return self

    def nudge(self):
        if not self._rung:
            self._rung = True
            self.clock.after(self.random.uniform(0, 2), lambda: self._rung and self._wake(0))

    def has_advanced(self):
        """While a run is open, it may only be standing by."""
        return isinstance(self.worker, Worker) and not self.worker.view.stack.open_run

    def _work(self):
        self._rung = False
        self.worker.tick()
        self.worker.wait(60.0)
