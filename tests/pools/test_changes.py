"""A pool that is changed, paused, removed or destroyed."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.pools.conftest import member, pool, wait_for
from tests.stacks.conftest import command, until

pytestmark = pytest.mark.sweep_only


def test_a_changed_member_replaces_idle_machines_and_spares_lent_ones(farm, daemon):
    settings = {"max_prealloc": 2, "max": 6, "reuse_opportunity_time": "1h"}
    farm.apply(p=pool(**settings))
    running = daemon()
    name = farm.lent(id := farm.take(sandbox="ann"))
    farm.holds(free=2, taken=1)
    old = set(farm.site.objects())
    farm.apply(p=pool(member(env={"IMAGE": "2"}), **settings))
    until(lambda: old.intersection(farm.site.objects()) == {name})
    farm.holds(free=2, taken=1)
    assert (len(farm.site.objects()), farm.lent(id)) == (3, name)
    farm.close(id)
    farm.goes(name)
    running.stop()


def test_a_changed_member_that_fails_leaves_the_old_machines_to_lend(farm, daemon):
    farm.apply(p=pool())
    running = daemon()
    farm.holds(free=1)
    (name,) = farm.site.objects()
    farm.apply(p=pool(member(first="exit 1")))
    until(lambda: farm.pool().failures)
    assert farm.lent(farm.take()) == name
    running.stop()


def test_a_removed_pool_drains(farm, daemon, trueup):
    farm.apply(p=pool(), other=command())
    running = daemon()
    name = farm.lent(id := farm.take())
    farm.holds(free=1, taken=1)
    farm.site.write({"other": command()})
    ran = trueup("apply", farm.site.file, "--yes", "--timeout", "2s", code=3)
    assert "1 lent: this waits until their tickets are closed" in ran.err
    farm.holds(taken=1)
    farm.waits(farm.take(), "no pool suits it")
    assert farm.lent(id) == name
    assert "closing: 1 taken" in trueup("status", "app").out
    with ThreadPoolExecutor(1) as threads:
        rerun = threads.submit(farm.site.applied)
        farm.close(id)
        rerun.result()
    assert farm.site.names() == ["other"]
    running.stop()


def test_destroy_needs_no_daemon_for_machines_in_any_state(farm, daemon, trueup):
    slow = member(then=f"[ $TRUEUP_INDEX -lt 2 ] || {wait_for('never')}")
    farm.apply(p=pool(slow, max_prealloc=2))
    running = daemon()
    farm.holds(free=2)
    id = farm.take()
    until(lambda: len(farm.site.objects()) == 3)
    running.kill()
    ran = trueup("destroy", "app", "--yes")
    assert "p goes with its 3 machine(s), 1 lent: those too are deleted now" in ran.err
    assert (farm.site.objects(), farm.ticket(id).state) == ([], "failed")
    assert trueup("status", "app", "--json").json["state"] == "destroyed"


def test_a_paused_pool_lends_what_it_has_and_starts_nothing(farm, daemon, trueup):
    farm.apply(p=pool())
    running = daemon()
    farm.holds(free=1)
    trueup("pause", "app")
    running.expect("paused")
    name = farm.lent(farm.take())
    id = farm.take()
    assert "stack app is paused" in trueup("ticket", "wait", id, "--timeout", 1, code=3).last_line
    assert farm.ran("create") == [name]
    trueup("resume", "app")
    farm.lent(id)
    running.stop()


def test_a_replaced_pool_has_only_new_machines(farm, daemon, trueup):
    farm.apply(p=pool())
    running = daemon()
    farm.holds(free=1)
    (name,) = farm.site.objects()
    trueup("replace", "app/p", "--yes", "--timeout", 60)
    assert name not in farm.site.objects()
    farm.lent(farm.take())
    running.stop()
