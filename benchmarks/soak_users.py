"""The soak's users. Each has a thread, and reaches the daemon as a command with TRUEUP_SERVER does.

A request may fail, since faults are injected. One that raises, or gets no verdict, ends the soak.
"""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from soak_site import group, pool, service

from trueup.app.changes import Destroy, Scale
from trueup.app.planning import FileRequest
from trueup.app.running import Audience, RunOptions, conduct
from trueup.model.errors import TrueupError

PATIENCE = 180.0
LASTING = ("farm", "web", "shop")
SERVICES = ("app", "db")


class Broken(Exception):
    """Trueup has not kept a promise."""


class Users:
    def __init__(self, backend, site, seed):
        self.done = Counter()
        self._backend, self._site, self._seed = backend, site, seed
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._held = set()
        self._versions, self._edits = itertools.count(1), itertools.count(1)
        self._running = []

    def start(self, revisions):
        self._insist(lambda: self._apply("farm", builders=pool("builder", 8)))
        # History is bounded by count. Until it is full, its growth would pass for a leak.
        for _ in range(revisions):
            self._insist(lambda: self._apply("web", servers=group(4)))
            self.start_services()
        # What each does, and the mean pause after it.
        habits = [(self._borrow, 1.5)] * 3
        habits += [
            (self._change_group, 6),
            (self._move, 4),
            (self._come_and_go, 6),
            (self._read, 4),
        ]
        threads = ThreadPoolExecutor(len(habits))
        self._running = [threads.submit(self._live, n, *each) for n, each in enumerate(habits)]
        threads.shutdown(wait=False)

    def check(self):
        for each in self._running:
            if each.done():
                each.result()

    def stop(self):
        self._stopping.set()

    def join(self):
        for each in self._running:
            each.result()

    def destroy(self, stack):
        self._insist(lambda: self._run(stack, Destroy()))

    def _live(self, number, act, pause):
        dice = random.Random(f"{self._seed} {number}")
        while True:
            act(dice)
            if self._stopping.wait(dice.uniform(0, 2 * pause)):
                return

    def _count(self, what, ok):
        with self._lock:
            self.done[what, bool(ok)] += 1

    def _borrow(self, dice, tag="builder"):
        backend = self._backend
        ticket = backend.take_ticket([tag], dice.choice([None, "ann", "bob"]), PATIENCE, None)
        ticket = backend.ticket(ticket.id, wait=10)
        lent = {ticket.data} if ticket.state == "lent" else set()
        with self._lock:
            if lent & self._held:
                raise Broken(f"{ticket.machine} is lent twice")
            self._held |= lent
        time.sleep(dice.uniform(0, 2))
        with self._lock:
            self._held -= lent
        if dice.random() < 0.05 and ticket.ending is None and self._walks_away(ticket):
            return
        backend.close_ticket(ticket.id)
        self._count("tickets", lent)

    def _walks_away(self, ticket):
        """Its ticket is left to expire. It cannot be renewed if its machine has just been lost."""
        try:
            self._backend.renew_ticket(ticket.id, 3)
        except TrueupError:
            return False
        return True

    def _change_group(self, dice):
        if dice.random() < 0.4:
            self._count("rollouts", self._apply("web", servers=group(4, next(self._versions))))
        else:
            self._count("scalings", self._run("web", Scale("servers", dice.randint(3, 6))))

    def _move(self, dice):
        if dice.random() < 0.15:
            changed = dict.fromkeys(SERVICES, service(next(self._versions)))
            self._count("changes of services", self._apply("shop", **changed))
            return
        kind, give_up = dice.choice(["switch", "switch", "restart", "giveback"]), _deadline()
        with self._backend.service("shop", dice.choice(SERVICES)) as one:
            asked = one.ask(kind, None, attended=False, allow_data_loss=False)
            while not asked.ending:
                if time.monotonic() > give_up:
                    raise Broken(f"a {kind} has no verdict")
                asked = one.advance(asked.number)
        self._count("orchestrations", asked.ending == "succeeded")

    def _come_and_go(self, dice):
        """Under a name never used before, as a CI job's stack is."""
        name = f"job{next(self._versions)}"
        ok = self._apply(name, "job", builders=pool(name, 2), servers=group(1), app=service())
        self._borrow(dice, name)
        self.destroy(name)
        self._count("stacks made and destroyed", ok)

    def _read(self, dice):
        stack = dice.choice(LASTING)
        self._backend.stack(stack)
        self._backend.why(stack, None)
        self._backend.events(stack, 0).read(last=20)

    def start_services(self):
        """A change that failed may have left them marked stopped, as it is meant to."""
        self._insist(lambda: self._apply("shop", **dict.fromkeys(SERVICES, service())))

    def _apply(self, stack, kind=None, /, **resources):
        outputs = {"edit": {"value": next(self._edits)}}
        file = self._site.stack_file(kind or stack, outputs, **resources)
        return self._run(stack, FileRequest(file, stack))

    def _run(self, stack, change):
        options = RunOptions(yes=True, allow_data_loss=True, timeout=PATIENCE)
        backend = self._backend
        result = conduct(backend, lambda: backend.plan(stack, change), options, Audience())
        if result.ending == "timed out":
            raise Broken(f"{stack}: {result.verdict}: {result.unfinished}")
        return result.ok

    def _insist(self, request):
        give_up = _deadline()
        while not request():
            if time.monotonic() > give_up:
                raise Broken("a request fails, however often it is repeated")
            time.sleep(1)


def _deadline():
    return time.monotonic() + PATIENCE
