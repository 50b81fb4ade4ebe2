"""What becomes of a machine that is given back."""

import pytest

from tests.pools.conftest import logged, pool, wait_for
from tests.stacks.conftest import until

pytestmark = pytest.mark.sweep_only


def used_once(farm, sandbox):
    name = farm.lent(id := farm.take(sandbox=sandbox))
    farm.close(id)
    return name


def test_only_its_sandbox_gets_it_again_and_only_so_often(farm, daemon):
    farm.apply(p=pool(reuse_opportunity_time="1h", reuse_max_count=1))
    running = daemon()
    name = used_once(farm, "ann")
    farm.holds(free=2)
    assert farm.lent(farm.take(sandbox="bob")) != name
    unbound = used_once(farm, None)
    assert unbound != name
    farm.goes(unbound)
    assert used_once(farm, "ann") == name
    farm.goes(name)
    running.stop()


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"reuse_opportunity_time": "300ms"},
        {"reuse_opportunity_time": "1h", "reuse_max_time": "300ms"},
    ],
    ids=["no reuse", "idle", "old"],
)
def test_it_goes_when_its_time_is_up(farm, daemon, limits):
    farm.apply(p=pool(max_prealloc=0, **limits))
    running = daemon()
    name = used_once(farm, "ann")
    farm.holds()
    assert (farm.ran("delete"), farm.site.objects()) == ([name], [])
    running.stop()


def test_it_is_not_lent_until_release_has_passed_nor_ever_if_that_fails(farm, daemon):
    release = {"run": f"{logged('release')}; {wait_for('clean')}; test ! -e dirty"}
    farm.apply(p=pool(max=1, reuse_opportunity_time="1h", release=release))
    running = daemon()
    name = used_once(farm, "ann")
    farm.waits(id := farm.take(sandbox="ann"), "1 releasing")
    until(lambda: farm.ran("release"))
    running.kill()
    running = daemon()
    farm.site.touch("clean")
    assert (farm.lent(id), farm.ran("release")) == (name, [name])
    farm.site.touch("dirty")
    farm.close(id)
    assert farm.lent(farm.take(sandbox="ann")) != name
    assert name not in farm.site.objects()
    running.stop()


def test_a_ticket_that_expires_gives_it_back(farm, daemon, trueup):
    farm.apply(p=pool(max=1))
    running = daemon()
    name = farm.lent(id := farm.take(ttl=3600))
    following = farm.take()
    trueup("ticket", "renew", id, "--ttl", "100ms")
    assert farm.lent(following) != name
    assert "time to live ran out" in trueup("ticket", "renew", id, code=1).last_line
    running.stop()
