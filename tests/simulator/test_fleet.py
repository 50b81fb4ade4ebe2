import pytest

from tests.simulator.checker import Broken
from tests.simulator.fleet import Fleet
from tests.simulator.scenes import Scene
from tests.simulator.test_simulator import play, take_an_outage_for_absence
from tests.support.sampling import sampled
from trueup.engine import admission, agenda, arrange, brakes, census, decide, groups, watch
from trueup.model.groups import Policy

BATCH = 10
# Each of these once broke a promise.
KEPT_SEEDS = [2, 4, 25, 36, 73, 106, 127, 142, 150, 192, 268, 283]


@pytest.mark.parametrize("seed", sampled(KEPT_SEEDS, [36, 73, 106]))
def test_what_once_broke_a_promise_of_groups(seed, tmp_path):
    assert play(seed, tmp_path, Fleet).checker.ours() == []


@pytest.mark.sweep_only
@pytest.mark.parametrize("first", range(0, 300, BATCH))
def test_a_group_keeps_its_bounds_and_converges(first, tmp_path):
    for seed in range(first, first + BATCH):
        assert play(seed, tmp_path, Fleet).checker.ours() == []


def roll(scene):
    scene.apply(size=2)


def sicken_two(scene):
    scene.start_daemon()
    scene.sicken(0, 1)
    scene.wait(60)


def fail_every_check(scene):
    scene.start_daemon()
    scene.hooks.blind_until = scene.clock.now + 60
    scene.wait(60)


def lose_the_provider(scene):
    scene.checker.undisturbed = True
    scene.start_daemon()
    scene.cloud.down_until = scene.clock.now + 40
    scene.wait(60)


def lose_one(scene):
    scene.start_daemon()
    scene.cloud.end(scene.living()[0])
    scene.leave_to_the_daemon()


def newest_made(self, unit, records):
    return max((r for r in records if r.id), key=lambda r: r.born, default=None)


def nothing(*_):
    return None


# What is broken on purpose, the group, what then happens to it, and the promise that goes.
SABOTAGES = {
    "surge": ((admission.Turn, "_excess", lambda _: -1), {}, roll, "surge"),
    "all down": ((Policy, "unavailable", 99), {"claim": "name"}, roll, "availability"),
    "no min_ready": ((decide, "steadying", nothing), {"min_ready": 9}, roll, "readiness"),
    "listed early": ((census.Census, "_server", newest_made), {"min_ready": 9}, roll, "readiness"),
    "no drain": ((decide, "draining", nothing), {"drain": True}, roll, "drain"),
    "still listed": ((groups, "await_readers", nothing), {"drain": True}, sicken_two, "traffic"),
    "no brake": ((arrange, "brake", nothing), {}, fail_every_check, "outage"),
    "no budget": ((brakes, "_spent", nothing), {}, sicken_two, "budget"),
    "lost turn": ((agenda.Agenda, "stir", nothing), {}, roll, "no stuck state"),
    "no watch": ((watch.Watch, "_report", nothing), {"health": None}, lose_one, "heals"),
    "gullible": (None, {"health": None}, lose_the_provider, "no leak"),
}


@pytest.mark.parametrize("name", SABOTAGES)
def test_the_checker_catches_a_broken_promise_of_groups(name, monkeypatch, tmp_path):
    patch, shape, story, promise = SABOTAGES[name]
    scene = Scene(tmp_path, **shape)
    assert scene.apply(count=4) == "apply succeeded"
    if patch is None:
        take_an_outage_for_absence(monkeypatch)
    else:
        monkeypatch.setattr(*patch)
    with pytest.raises(Broken) as caught:
        story(scene)
    assert caught.value.promise == promise


@pytest.mark.sweep_only
@pytest.mark.parametrize("name", SABOTAGES)
def test_the_same_story_passes_without_the_sabotage(name, tmp_path):
    _, shape, story, _ = SABOTAGES[name]
    scene = Scene(tmp_path, **shape)
    scene.apply(count=4)
    story(scene)
    assert scene.wait(300, until=scene.is_as_wanted)
