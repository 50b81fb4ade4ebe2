"""Budgets and brakes, over hours of virtual time."""

import pytest

from tests.simulator.hooks import BAD_SIZE
from tests.simulator.scenes import HEALTH, Scene


def watched(folder, count, **shape):
    scene = Scene(folder, **shape)
    assert scene.apply(count=count) == "apply succeeded"
    scene.start_daemon()
    return scene


@pytest.mark.sweep_only
def test_the_hourly_budget_comes_back_by_itself(tmp_path):
    health = HEALTH | {"every": 200, "grace": 0}
    scene = watched(tmp_path, 4, health=health, budget={"max_heals_per_hour": 1})
    scene.sicken(0, 1)
    assert scene.wait(5000, until=scene.is_as_wanted)
    first, second = scene.made()[4:]
    assert 3590 < second.born - first.born < 3850


def test_nothing_is_replaced_while_the_provider_is_away_and_grace_starts_again(tmp_path):
    scene = watched(tmp_path, 3)
    scene.sicken(1)
    scene.wait(20)
    scene.cloud.down_until = recovery = scene.clock.now + 300
    scene.wait(200)
    assert scene.row("g.1")["waiting_for"] == "healing to resume: the provider cannot be reached"

    assert scene.wait(300, until=scene.is_as_wanted)
    (deleted,) = set(scene.made()) - set(scene.living())
    assert deleted.deleted_at >= recovery + HEALTH["grace"]


@pytest.mark.sweep_only
def test_the_last_member_is_kept_while_no_other_passes_its_check(tmp_path):
    scene = watched(tmp_path, 2, budget={"max_healing": 2})
    lost, last = scene.living()
    scene.hooks.blind_until = scene.clock.now + 300
    scene.cloud.end(lost)
    scene.wait(200)
    assert "no member of g passes its check" in scene.row("g.1")["waiting_for"]
    assert scene.wait(1000, until=scene.is_as_wanted)
    assert last in scene.living()


@pytest.mark.parametrize("healer", ["daemon", "apply"])
@pytest.mark.sweep_only
def test_a_member_that_stays_ill_after_a_change_in_place_is_replaced(tmp_path, healer):
    scene = Scene(tmp_path, kind="Rebooting", timeout=15)
    scene.apply(count=3)
    scene.cloud.on_change = lambda thing, settings: thing is unlucky and scene.sicken(0)
    unlucky = scene.living()[0]
    assert "health failed on g.0" in scene.apply(label="red")
    if healer == "daemon":
        scene.start_daemon()
    else:
        assert scene.apply() == "apply succeeded"
    assert scene.wait(600, until=scene.is_as_wanted)
    assert set(scene.made()) - set(scene.living()) == {unlucky}


@pytest.mark.sweep_only
def test_a_daemon_that_retries_a_bad_rollout_leaves_the_old_members_serving(tmp_path):
    """The new incarnation of a nested member shares its unchanged parts with the old one."""
    scene = watched(tmp_path, 2, nested=True, timeout=10)
    old = scene.living() + scene.living("base") + scene.living("mount")
    assert "health failed on g.0" in scene.apply(size=BAD_SIZE)
    scene.wait(100)
    assert set(old) <= set(scene.cloud.living())
    assert scene.apply(size=1) == "apply succeeded"
    assert scene.living() + scene.living("base") + scene.living("mount") == old


def test_a_rollout_takes_no_sound_member_down_while_another_is_lost(tmp_path):
    scene = Scene(tmp_path, claim="name", health=None)
    scene.apply(count=3)
    *sound, lost = scene.living()
    scene.wait(60)
    scene.cloud.end(lost)
    scene.cloud.is_full = lambda target: True
    assert "quota exceeded" in scene.apply(size=2)
    assert scene.living() == sound


@pytest.mark.parametrize("claim", [None, "name"])
@pytest.mark.sweep_only
def test_an_operator_can_replace_members_that_a_brake_holds(tmp_path, claim):
    scene = watched(tmp_path, 3, claim=claim)
    scene.sicken(0, 1, 2)
    scene.wait(25)
    assert "fail together" in scene.row("g.0")["waiting_for"]
    assert "health failed on g.1" in scene.replace("g.0")
    assert [thing.sickness for thing in scene.living()] == [None, "lasting", "lasting"]
    assert scene.replace("g") == "replace succeeded"
    assert scene.wait(30, until=scene.is_as_wanted)
