"""What a store on PostgreSQL does about clocks, silence, and holders that have frozen."""

import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

import trueup
from tests.stacks.conftest import until
from tests.workers.wire import Wire
from tests.workers.yard import crate
from trueup.model.runs import Event
from trueup.store import Store, clock, sessions
from trueup.store.errors import Unreachable


@pytest.fixture
def wire(url):
    with closing(Wire(url)) as wire:
        yield wire


def note(store, stack):
    with store.write() as transaction:
        transaction.lock(stack, create=True)
        transaction.add_events(stack, [Event(0.0, 0, None, "info", "something")])


def test_the_time_is_the_databases_whatever_this_machine_says(url, tmp_path, monkeypatch):
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - 86400)
    with closing(Store.open(tmp_path, url)) as store:
        assert abs(store.clock() - true_time()) < 3600


def test_a_slow_reading_does_not_set_the_clock_back(monkeypatch):
    elapsed = [0.0]
    monkeypatch.setattr(clock, "_elapsed", lambda: elapsed[0])
    ours = clock.Clock()
    ours.set_by(lambda: 1000.0)

    def read_and_freeze():
        elapsed[0] += 60
        return 1000.0

    ours.set_by(read_and_freeze)
    assert ours() == 1060.0


def test_a_commit_rings_on_other_machines_also_after_a_restart(store, url, postgres, tmp_path):
    def is_heard(stack):
        note(store, stack)
        return stack in (heard := bell.wait(0.1)) and "undone" not in heard

    with closing(Store.open(tmp_path / "there", url)) as other, closing(other.bell()) as bell:
        until(lambda: is_heard("app"))
        with postgres.down(), pytest.raises(Unreachable, match="cannot use the store"):
            note(store, "undone")
        until(lambda: is_heard("again"))


def test_sessions_that_a_restart_ended_are_replaced_unnoticed(store, postgres):
    note(store, "app")
    with postgres.down():
        pass
    note(store, "app")
    with store.read() as transaction:
        assert len(transaction.events("app")) == 2


def test_a_server_that_says_nothing_is_given_up_on(wire, tmp_path, monkeypatch):
    with closing(Store.open(tmp_path, wire.url)) as store:
        with monkeypatch.context() as patch, pytest.raises(Unreachable), store.write() as writing:
            writing.lock("app", create=True)
            wire.cut()
            patch.setattr(sessions, "NO_ANSWER", 0.2)
            writing.set_meta("anything", "")
        wire.mend()
        note(store, "app")


def test_a_commit_whose_answer_is_lost_says_that_it_may_stand(wire, tmp_path):
    with closing(Store.open(tmp_path, wire.url)) as store:
        wire.lose_answer_to = lambda sent: b"COMMIT\0" in sent
        with pytest.raises(Unreachable, match="may have been stored"):
            note(store, "app")
        with store.write() as transaction:
            assert transaction.lock("app") and len(transaction.events("app")) == 1


@pytest.mark.parametrize("lost", ["creating", "configuring"], ids=["intent", "answer"])
def test_an_apply_whose_commit_goes_unconfirmed_creates_once(lost, team, yard, wire):
    sent = []

    def is_the_commit(data):
        sent.append(data)
        return b"COMMIT\0" in data and any(f'"phase":"{lost}"'.encode() in each for each in sent)

    wire.lose_answer_to = is_the_commit
    assert trueup.apply(team.write("app", {"c": crate()}), state=wire.url, timeout=60).ok
    assert wire.lose_answer_to is None
    assert (yard.names(), len(yard.requests("create"))) == (["app.c"], 1)


FREEZES_WITH_THE_LOCK = """
import os, pathlib, signal, sys
from trueup.store import Store

def freeze():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)

with Store.open(pathlib.Path(sys.argv[1]), sys.argv[2]).write() as transaction:
    transaction.lock("app")
    transaction.set_meta("late", "yes")
    if sys.argv[3] == "in a batch":
        session = transaction.connection.connection.dbapi_connection
        with session.pipeline():
            session.execute("SELECT 1").fetchall()
            freeze()
    else:
        freeze()
"""


@contextmanager
def frozen_holder(*arguments):
    command = [sys.executable, "-c", FREEZES_WITH_THE_LOCK, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()


@pytest.mark.sweep_only
@pytest.mark.parametrize("when", ["between statements", "in a batch"])
def test_a_process_frozen_in_a_transaction_loses_its_lock_and_its_writes(when, store, url):
    note(store, "app")
    with frozen_holder(store.folder, url, when) as holder:
        note(store, "app")
        holder.send_signal(signal.SIGCONT)
        assert holder.wait(60) == 1
    with store.read() as transaction:
        assert transaction.meta("late") is None


@pytest.mark.sweep_only
def test_a_process_that_is_only_busy_keeps_its_transaction(store):
    with store.write() as transaction:
        transaction.set_meta("slow", "yes")
        time.sleep(sessions.FROZEN + 1)
    with store.read() as transaction:
        assert transaction.meta("slow") == "yes"
