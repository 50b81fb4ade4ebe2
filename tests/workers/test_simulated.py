"""The simulator's stories, with commits that fail or go unconfirmed, and on PostgreSQL."""

from contextlib import closing, contextmanager, suppress

import psycopg
import pytest

from tests.simulator import processes, world
from tests.simulator.checker import Broken
from tests.simulator.farm import Farm
from tests.simulator.fleet import Fleet
from tests.simulator.test_simulator import play
from tests.support.sampling import sampled
from trueup.engine.worker import Worker
from trueup.store import Store
from trueup.store.errors import Unreachable

STORIES = {"stack": world.World, "group": Fleet, "pool": Farm}


def cases(seeds, sample):
    return sampled([f"{story}-{seed}" for story in STORIES for seed in range(seeds)], sample)


def play_case(case, folder):
    story, seed = case.split("-")
    return play(int(seed), folder, STORIES[story])


@pytest.fixture
def failed(monkeypatch):
    """A worker's commit now fails one time in eight, before or after it takes effect."""
    failed, write, tick, ticking = [], processes.MortalStore.write, Worker.tick, []

    def maybe_fail(store, when):
        if ticking and store.process.random.random() < 1 / 16:
            failed.append(when)
            raise Unreachable(when)

    @contextmanager
    def unreliable(store):
        with write(store) as transaction:
            yield transaction
            maybe_fail(store, "before")
        maybe_fail(store, "after")

    def enduring(worker):
        ticking.append(worker)
        try:
            while True:
                with suppress(Unreachable):
                    return tick(worker)
        finally:
            ticking.pop()

    monkeypatch.setattr(processes.MortalStore, "write", unreliable)
    monkeypatch.setattr(Worker, "tick", enduring)
    return failed


@pytest.mark.parametrize("case", cases(25, ["stack-1", "stack-2", "stack-3"]))
def test_the_promises_hold_when_commits_fail_or_go_unconfirmed(case, failed, tmp_path):
    assert play_case(case, tmp_path).checker.ours() == []
    assert failed


def test_a_worker_that_drops_an_unconfirmed_intent_is_caught(failed, tmp_path, monkeypatch):
    monkeypatch.setattr(Worker, "_resume", lambda *_: [])
    with pytest.raises(Broken):
        for seed in range(10):
            play(seed, tmp_path)


class Questions:
    """What the checkers ask of SQLite, put to PostgreSQL."""

    def __init__(self, connection):
        self._connection = connection

    def execute(self, query, values=None):
        return self._connection.execute(query.replace("?", "%s"), values)


@pytest.mark.parametrize("case", cases(2, ["stack-1"]))
def test_the_promises_hold_on_postgresql(case, url, tmp_path, monkeypatch):
    with (
        closing(Store.open(tmp_path, url)) as store,
        psycopg.connect(url, autocommit=True) as connection,
    ):
        monkeypatch.setattr(world, "_ENGINE", store.engine)
        monkeypatch.setattr(world, "_CONNECTION", Questions(connection))
        assert play_case(case, tmp_path).checker.ours() == []
        assert connection.execute("SELECT count(*) FROM endings").fetchone()[0]
