"""Pools and machines that fail."""

import pytest

from tests.pools.conftest import checked, member, pool
from tests.stacks.conftest import until

pytestmark = pytest.mark.sweep_only


@pytest.mark.parametrize("kind", ["tags", "tags_on_demand"])
def test_a_failing_pool_s_tickets_fall_back_to_the_next(farm, daemon, kind):
    def offering(priority):
        return {"tags": [], "max_prealloc": 0, kind: [{"name": "x", "priority": priority}]}

    broken = member(then="echo no capacity >&2; exit 1")
    farm.apply(p=pool(broken, **offering(9)), spare=pool(**offering(0)))
    running = daemon()
    name = farm.lent(farm.take())
    assert (farm.ran("create")[0][:2], name[:6]) == ("p-", "spare-")
    assert "no capacity" in farm.pool().error
    until(lambda: farm.site.objects() == [name])
    running.stop()


def test_a_machine_that_fails_its_check_is_not_lent_until_it_passes_again(farm, daemon):
    farm.apply(p=pool(checked(grace="1h"), max=1))
    running = daemon()
    farm.holds(free=1)
    (name,) = farm.site.objects()
    farm.remove(f"world/{name}")
    farm.holds(ailing=1)
    farm.waits(id := farm.take(), "1 ailing")
    farm.site.touch(f"world/{name}")
    assert farm.lent(id) == name
    running.stop()


def test_a_dead_machine_is_replaced_and_its_ticket_gets_no_other(farm, daemon, trueup):
    farm.apply(p=pool(checked()))
    running = daemon()
    name = farm.lent(id := farm.take())
    farm.holds(free=1, taken=1)
    farm.remove(f"world/{name}")
    farm.reaches(id, "failed")
    farm.holds(free=1)
    assert farm.ran("delete") == [name]
    assert "health" in trueup("ticket", "check", id, code=1).last_line
    running.stop()


def test_a_machine_that_has_vanished_is_never_lent(farm, daemon):
    farm.apply(p=pool(member(check="test -e world/$TRUEUP_MACHINE_NAME || exit 3")))
    running = daemon()
    farm.holds(free=1)
    (name,) = farm.site.objects()
    farm.remove(f"world/{name}")
    running.expect(f"{name} goes")
    assert farm.lent(farm.take()) != name
    running.stop()
