"""Three workers under load, and all that can befall them. The provider does the counting."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from tests.stacks.conftest import until
from tests.workers.team import PATIENCE
from tests.workers.yard import crate
from trueup.app.pools import tickets
from trueup.app.pools.waiting import text_of
from trueup.store.errors import Unreachable

pytestmark = pytest.mark.sweep_only
SIZE, POOL = 8, 3
STACKS = {
    "one": {f"c{n}": crate(0.2) for n in range(SIZE)},
    "chain": {
        f"c{n}": crate(0.2) | {"depends_on": [f"c{n - 4}"] if n >= 4 else []} for n in range(SIZE)
    },
    "fleet": {"c": {"type": "Trueup::Group", "properties": {"size": SIZE, "member": crate(0.2)}}},
}
FARM = {
    "p": {
        "type": "Trueup::Pool",
        "properties": {
            "member": crate(0.2),
            "tags": ["x"],
            "max": POOL,
            "max_prealloc": POOL,
            "max_starting": POOL,
        },
    }
}


def insist(call):
    def answered():
        with suppress(Unreachable):
            return call()

    while not (answer := answered()):
        time.sleep(0.1)
    return answer


class Borrowers:
    """Each checks, at the provider, that its machine is whole and has never been another's."""

    def __init__(self, team):
        self.team, self.served, self.done = team, [], threading.Event()

    def borrow(self, name):
        while not self.done.is_set():
            self._once(f"{name}-{time.monotonic_ns()}")

    def _once(self, key):
        around, yard = self.team.around, self.team.yard
        id = insist(lambda: tickets.take(around, ["x"], key=key)).id

        def answered():
            ticket = tickets.check(around, id)
            return (ticket.state != "waiting" or self.done.is_set()) and ticket

        ticket = insist(answered)
        if ticket.state != "waiting":
            assert ticket.state == "lent", ticket
            crate_id = json.loads(text_of(ticket))["id"]
            (yard.folder / f"lent {crate_id}").touch(exist_ok=False)
            time.sleep(0.5)
            assert crate_id in yard.crates() and yard.is_sealed(crate_id)
            self.served.append(id)
        insist(lambda: tickets.close(around, id))

    def go_on(self, futures):
        """Until more tickets are served than the pool can have had machines ready for."""
        enough = len(self.served) + POOL + 1
        until(lambda: len(self.served) >= enough or any(f.done() for f in futures), PATIENCE)


@contextmanager
def kill(postgres, worker, release):
    worker.kill()
    release()
    yield


@contextmanager
def freeze(postgres, worker, release):
    """Its creates land only at the thaw, when others have long made their own."""
    worker.freeze()
    release()
    yield
    worker.thaw()


@contextmanager
def cut_off(postgres, worker, release):
    worker.wire.cut()
    release()
    yield
    worker.wire.mend()


@contextmanager
def restart(postgres, worker, release):
    with postgres.down():
        release()
        worker.expect("cannot use the store")
    yield


def expected(stack):
    return sorted(f"{stack}.c.{n}" if stack == "fleet" else f"{stack}.c{n}" for n in range(SIZE))


@pytest.mark.parametrize("fault", [kill, freeze, cut_off, restart])
def test_nothing_is_lost_doubled_or_lent_twice(fault, team, yard, postgres):
    options = ("--parallel", 2, "--period", "2s")
    victim, *others = team.gather(
        team.start("a", *options, wired=True),
        team.start("b", *options, skew=3600),
        team.start("c", *options, skew=-3600),
    )
    team.order("farm", FARM)
    borrowers = Borrowers(team)
    with ThreadPoolExecutor() as threads:
        futures = [threads.submit(borrowers.borrow, name) for name in "xy"]
        try:
            borrowers.go_on(futures)
            yard.set("hold")
            for name, resources in STACKS.items():
                team.order(name, resources)
            # The others have no room for more, so it gets its share.
            until(lambda: {r.about[:3] for r in yard.requests("create", "a")} >= {"one", "fle"})
            with fault(postgres, victim, lambda: yard.set("hold", False)):
                insist(lambda: team.finish(*STACKS) is None)
                borrowers.go_on(futures)
            borrowers.go_on(futures)
        finally:
            borrowers.done.set()
    for future in futures:
        future.result()

    living = team.gather(*others, *([] if fault is kill else [victim]))
    wanted = sorted(name for stack in STACKS for name in expected(stack))
    until(lambda: [name for name in yard.names() if not name.startswith("farm")] == wanted)
    for stack in STACKS:
        ids = {each.id for each in team.resources(stack).values() if each.phase == "ready"}
        made = [id for id in yard.crates() if id.startswith(stack)]
        assert ids >= set(made) and all(map(yard.is_sealed, made))
    if fault in (cut_off, restart):
        # Every request got through, so none was sent twice.
        sent = [r.about for r in yard.requests("create") if not r.about.startswith("farm")]
        assert sorted(sent) == wanted

    before = len(yard.requests("delete"))
    for stack in *STACKS, "farm":
        team.order(stack, None)
    team.finish(*STACKS, "farm")
    until(lambda: yard.crates() == [])
    assert {r.caller for r in yard.requests("delete")[before:]} == {each.name for each in living}
    for each in living:
        each.stop()
