"""A simulated `trueup` process: it plans, commits and works a run, until it ends or is killed."""

from contextlib import contextmanager

from trueup.controllers.stack import StalePlan, submit
from trueup.engine.worker import Surroundings, Worker
from trueup.model.errors import DriverError, InputError
from trueup.store import Store


class Killed(BaseException):
    pass


class MortalStore(Store):
    """The real store, in a process that can die on either side of any commit."""

    def __init__(self, process):
        world = process.world
        super().__init__(world.engine, world.folder)
        self.id, self.process = "ours", process

    @contextmanager
    def write(self):
        process = self.process
        with super().write() as transaction:
            yield transaction
            process.maybe_die("before a commit")
        # A worker that has just found its run superseded has not touched the one that is open.
        worker = process.worker
        working = process.working and worker.ended in (None, worker.view.stack.run)
        process.world.committed(by_worker=working)
        process.maybe_die("after a commit")


class Process:
    """Also its own executor: calls run at a later virtual moment instead of on threads."""

    def __init__(self, world, name):
        self.world, self.name = world, name
        self.clock, self.random = world.clock, world.random
        self.alive, self.worker = True, None
        self.working = False
        self.frozen_until = 0.0
        self._finished = []
        self._turn = 0
        self.around = Surroundings(
            store=MortalStore(self),
            catalog=world.catalog,
            hooks=world.hooks,
            executor=lambda: self,
            clock=world.clock,
            new_uid=lambda: f"{self.random.getrandbits(32):08x}",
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
            self.working = self.worker.ended is None
            self.worker.tick()
            self.working = False
            if self.worker.done:
                self.worker.close()
                self.end("its run is over")
            else:
                self.worker.wait(2.0)
        except Killed as killed:
            self.end(f"killed {killed}")
