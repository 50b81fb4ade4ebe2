"""The dispatcher alone, with a clock and an executor that the test works by hand."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from trueup.engine.dispatcher import Dispatcher
from trueup.engine.orders import Accepted
from trueup.model.records import Verb


@dataclass(eq=False)
class Call:
    key: str
    verb: Verb = Verb.CREATE
    record = SimpleNamespace(type="Script", scope={}, timeout=600)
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
