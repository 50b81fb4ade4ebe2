"""A pool's trial delete, and a daemon that dies around it."""

from tests.simulator.processes import Killed
from tests.simulator.test_farm import farm_of, take
from trueup.engine.care import TRIAL
from trueup.engine.dispatcher import Dispatcher


def killed_before_its_trial(folder, patch):
    farm = farm_of(folder, max=1, max_prealloc=1)
    farm.author.pools["a"]["member"]["type"] = "Sim::Script"
    farm.open()
    farm._run(20)
    take(farm)
    submit, killed = Dispatcher.submit, []

    def die_once(dispatcher, call):
        if call.intent and call.intent.step == TRIAL and not killed:
            killed.append(call)
            raise Killed("with the intent stored")
        submit(dispatcher, call)

    patch.setattr(Dispatcher, "submit", die_once)
    farm.hooks.blind_until = farm.clock.now + 1000
    assert farm._run(300, until=lambda: killed)
    return farm, farm.checker.ours()


def test_credentials_that_are_renewed_meanwhile_cost_no_machine(tmp_path, monkeypatch):
    farm, things = killed_before_its_trial(tmp_path, monkeypatch)
    farm.hooks.blind_until = 0
    farm._run(120)
    assert (farm.checker.ours(), len(farm.checker.tickets("lent"))) == (things, 1)
    assert [each["trouble"] for each in farm.checker.machines()] == [None]


def test_a_machine_that_still_fails_gets_another_trial(tmp_path, monkeypatch):
    farm, (thing,) = killed_before_its_trial(tmp_path, monkeypatch)
    thing.sickness, farm.hooks.blind_until = "lasting", 0
    farm._run(200)
    (successor,) = farm.checker.ours()
    assert (successor is not thing, len(farm.checker.tickets("failed"))) == (True, 1)
