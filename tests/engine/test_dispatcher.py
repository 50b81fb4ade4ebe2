"""The dispatcher alone, with a clock and an executor that the test works by hand."""

import math
import os
import queue
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from tests.runner.support import eventually
from trueup.engine import threads
from trueup.engine.dispatcher import Dispatcher, Threads
from trueup.engine.orders import Accepted
from trueup.model.errors import StillRunning
from trueup.model.records import Verb


@dataclass(eq=False)
class Call:
    key: str
    verb: Verb = Verb.CREATE
    record = SimpleNamespace(type="Script", scope={}, timeout=600, phase=None)
    driver = SimpleNamespace(observe_batch=10, delete_batch=1, provider="local")
    detached = True
    hooked = planning = False


class Bench:
    def __init__(self, **options):
        self.now, self.waited = 100.0, None
        self.jobs, self.answers = {}, []
        self.dispatcher = Dispatcher(self, lambda: self.now, 2, patient=True, **options)

    def start(self, job, work):
        self.jobs[job.calls[0].key] = job

    def finished(self, timeout):
        self.waited = timeout
        answers, self.answers = self.answers, []
        return answers

    def submit(self, keys, verb=Verb.CREATE):
        for key in keys:
            self.dispatcher.submit(Call(key, verb))

    def round(self, after=0.0):
        self.now += after
        self.dispatcher.pump()
        return [call.key for call, _ in self.dispatcher.wait(60)]


def test_slow_jobs_keep_their_places_unless_they_may_be_overtaken():
    bench = Bench()
    bench.submit("abc")
    bench.round()
    bench.round(after=500)
    assert (list(bench.jobs), bench.dispatcher.room) == (["a", "b"], -1)


@pytest.mark.parametrize("polled", [False, True])
def test_an_overtaken_job_gives_up_its_place_once_and_is_still_answered(polled):
    bench = Bench(overtake=5)
    bench.submit("abcde")
    bench.round()
    assert bench.waited == 5
    if polled:
        bench.answers.append((bench.jobs["a"], None))
    bench.round(after=2)
    bench.round(after=2)
    assert list(bench.jobs) == ["a", "b"]
    bench.round(after=1)
    assert (list(bench.jobs), bench.dispatcher.room, bench.waited) == (list("abcd"), -1, 0)
    bench.answers.append((bench.jobs["a"], [Accepted()]))
    bench.dispatcher.withdraw("b")
    assert bench.round() == ["a"]
    bench.round()
    assert (list(bench.jobs), bench.dispatcher.room) == (list("abcd"), -1)


def test_a_batch_does_not_gather_behind_an_overtaken_one():
    bench = Bench(overtake=5)
    bench.submit("a", Verb.LOOK)
    bench.round()
    bench.submit("b", Verb.LOOK)
    bench.round(after=1)
    assert list(bench.jobs) == ["a"]
    bench.round(after=4)
    assert (list(bench.jobs), bench.dispatcher.room) == (["a", "b"], 2)


class Detached:
    """Work on real threads that ends when its pipe is written to. The clock stands still."""

    def __init__(self, monkeypatch):
        self.now, self.asked, self.opened = 100.0, Counter(), []
        self.pipes = {key: os.pipe() for key in "ab"}
        self.ended, self.within = set(), 30
        self.dispatcher = Dispatcher(Threads(), lambda: self.now, 2, patient=True)
        monkeypatch.setattr("trueup.engine.dispatcher.perform", self.perform)
        for key in self.pipes:
            self.dispatcher.submit(Call(key))

    def perform(self, calls):
        key = calls[0].key
        self.asked[key] += 1
        if key in self.ended:
            return [Accepted()]
        raise StillRunning(lambda: self.bell(key), self.within)

    def bell(self, key):
        self.opened.append(os.dup(self.pipes[key][0]))
        return self.opened[-1]

    def end(self, key):
        self.ended.add(key)
        os.write(self.pipes[key][1], b".")

    def round(self):
        self.dispatcher.pump()
        return [call.key for call, _ in self.dispatcher.wait(0.01)]

    def until_opened(self, count):
        eventually(lambda: self.round() or len(self.opened) == count)

    def is_listening(self, key):
        pipe = os.fstat(self.pipes[key][0])
        for descriptor in self.opened:
            with suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), pipe):
                    return True
        return False


@pytest.fixture
def detached(monkeypatch):
    work = Detached(monkeypatch)
    yield work
    # No call may outlast the stand-in for `perform`.
    work.ended.update(work.pipes)

    def drained():
        work.now += 1
        work.round()
        return not work.dispatcher.open

    eventually(drained)
    for pipe in work.pipes.values():
        for end in pipe:
            os.close(end)


def test_work_with_a_bell_is_asked_after_only_when_that_rings(detached):
    detached.until_opened(2)
    detached.now += 29
    detached.end("b")
    assert eventually(detached.round) == ["b"]
    assert detached.asked == {"a": 1, "b": 2}
    assert (detached.is_listening("a"), detached.is_listening("b")) == (True, False)


@pytest.mark.parametrize(("within", "after"), [(30, 30), (math.inf, 60)])
def test_a_bell_that_never_rings_is_not_relied_on(detached, within, after):
    detached.within = within
    detached.until_opened(2)
    detached.ended.add("a")
    detached.now += after
    assert eventually(detached.round) == ["a"]
    assert not detached.is_listening("a")


def test_withdrawn_work_is_not_listened_for(detached):
    detached.until_opened(2)
    detached.dispatcher.withdraw("a")
    detached.round()
    assert (detached.is_listening("a"), detached.is_listening("b")) == (False, True)


@pytest.mark.parametrize("lack", ["bell", "descriptors"])
def test_work_whose_bell_cannot_be_heard_is_polled(detached, monkeypatch, lack):
    if lack == "bell":
        detached.bell = lambda key: None
    else:
        monkeypatch.setattr("resource.getrlimit", lambda _: (1, 1))

    def asked_again():
        detached.now += 0.005
        detached.round()
        return detached.asked["a"] > 1

    eventually(asked_again)
    assert detached.now < 130
    assert not detached.opened


def test_a_hung_task_delays_no_other_and_idle_threads_end(monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_IDLE", 0.001)
    crew, release, used = threads.Crew(), threading.Event(), queue.SimpleQueue()
    crew.run(release.wait)
    seen = set()
    for turn in range(100):
        crew.run(lambda: used.put(threading.current_thread()))
        seen.add(used.get(timeout=30))
        time.sleep(turn / 50_000)
    release.set()
    assert eventually(lambda: not any(thread.is_alive() for thread in seen))


def test_every_task_of_a_burst_runs_at_the_same_time():
    crew, together = threads.Crew(), threading.Barrier(41)
    for _ in range(3):
        for _ in range(40):
            crew.run(together.wait)
        together.wait(timeout=60)
    assert not together.broken
