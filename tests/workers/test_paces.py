"""What one worker learns of a provider holds for all. Time is made up here."""

from contextlib import closing

import pytest

from trueup.engine.paces import Paces
from trueup.store import Store

PLACE = "cloud {}"


class Caller:
    def __init__(self, store, name, *, patient=True):
        self.store, self.name, self.paces = store, name, Paces(patient=patient)

    @property
    def pace(self):
        return self.paces.of(PLACE)

    def round(self, now):
        with self.store.write() as transaction:
            self.paces.hear(transaction, now, self.name)
            self.paces.tell(transaction, now, self.name)

    def call(self, now, *, throttled=False, refused=False):
        self.pace.take_turn(now)
        self.pace.note(now, throttled, now + 0.01)
        self.pace.note_locked(refused, now + 0.01)
        self.round(now + 0.01)


@pytest.fixture
def store(tmp_path):
    with closing(Store.open(tmp_path)) as store:
        yield store


def requests_in_a_minute(store, count, **answer):
    callers, made = [Caller(store, str(n)) for n in range(count)], 0
    for tick in range(1200):
        now = 1000 + tick / 10
        for each in callers:
            if now >= each.pace.next_start:
                made += tick >= 600
                each.call(now, **answer)
            elif tick % 50 == 0:
                # It renews its lease.
                each.round(now)
    return made


@pytest.mark.parametrize("answer", ["throttled", "refused"])
def test_four_workers_ask_a_provider_that_says_no_about_as_often_as_one(answer, store):
    assert (
        requests_in_a_minute(store, 4, **{answer: True})
        <= 1
        + {
            "throttled": 60 / 10,
            "refused": 60 / 2,
        }[answer]
        * 1.25
    )


def test_a_worker_slows_down_before_it_is_throttled_itself_but_not_for_ever(store):
    first, second = Caller(store, "first"), Caller(store, "second")
    first.call(1000, throttled=True)
    second.round(1000.02)
    assert second.pace.spacing == 2 * first.pace.gap > 0
    assert second.paces.of("another {}").spacing == 0
    second.round(1100)
    assert second.pace.spacing == 0


def test_credentials_that_work_are_paused_once_by_those_that_do_not(store):
    bad, good = Caller(store, "bad"), Caller(store, "good")
    command = Caller(store, "command", patient=False)
    bad.call(1000, refused=True)
    for each in good, command:
        each.round(1001)
    assert good.pace.next_start > 1001 and not command.pace.spacing
    good.call(1003)
    bad.call(1004, refused=True)
    good.round(1005)
    assert not good.pace.spacing
