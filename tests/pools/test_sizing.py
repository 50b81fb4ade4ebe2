"""How many machines a pool starts, which it lends, and what it tells their scripts."""

import pytest

from tests.pools.conftest import MACHINE, member, pool, wait_for
from tests.stacks.conftest import until

pytestmark = pytest.mark.sweep_only


def test_it_keeps_max_prealloc_ready_and_stays_within_max_starting_and_max(farm, daemon):
    farm.apply(p=pool(member(first=wait_for("boot")), max=4, max_prealloc=3, max_starting=2))
    running = daemon()
    farm.holds(starting=2)
    until(lambda: len(farm.ran("create")) == 2)
    farm.site.touch("boot")
    farm.holds(free=3)
    assert len(farm.site.objects()) == 3
    *served, last = (farm.take() for _ in range(5))
    names = [farm.lent(id) for id in served]
    farm.waits(last, "app/p is at its max of 4: 4 taken")
    assert sorted(names) == farm.site.objects() == sorted(farm.ran("create"))
    farm.close(served[0])
    assert farm.lent(last) not in names
    assert len(farm.site.objects()) == 4

    farm.site.destroyed()
    assert "its pool is being deleted" in farm.reaches(last, "failed").cause
    running.stop()


def test_a_ticket_gets_all_its_tags_from_the_pool_that_ranks_them_highest(farm, daemon):
    farm.apply(
        cheap=pool(tags=[{"name": "x", "priority": 5}], max=1),
        dear=pool(tags=["x", "big"], max=2, max_prealloc=2),
    )
    running = daemon()
    farm.holds("cheap", free=1)
    farm.holds("dear", free=2)
    hopeless = farm.take("x", "arm")
    wishes = (["x", "big"], ["x"], ["x"])
    assert [farm.lent(farm.take(*tags))[:4] for tags in wishes] == ["dear", "chea", "dear"]
    farm.waits(hopeless, "no pool offers arm")
    running.stop()


def test_an_on_demand_pool_has_machines_only_for_its_tickets(farm, daemon):
    farm.apply(p=pool(member(first=wait_for("boot")), tags_on_demand=["gpu"], max_prealloc=3))
    running = daemon()
    farm.waits(plain := farm.take("x"), "starts machines only for gpu")
    assert farm.ran("create") == []
    id = farm.take("gpu")
    farm.site.touch("boot")
    name = farm.lent(id)
    farm.close(id)
    farm.holds()
    assert (farm.ran("create"), farm.site.objects()) == ([name], [])

    farm.close(plain)
    farm.remove("boot")
    id = farm.take("gpu")
    until(lambda: len(farm.ran("create")) == 2)
    farm.close(id)
    farm.site.touch("boot")
    farm.holds()
    assert farm.site.objects() == []
    running.stop()


def test_start_delay_holds_back_the_next_start(farm, daemon):
    farm.apply(p=pool(max_prealloc=3, start_delay="1h"))
    running = daemon()
    name = farm.lent(farm.take())
    farm.waits(id := farm.take(), "starts its next machine in")
    assert farm.ran("create") == [name]
    farm.apply(p=pool(max_prealloc=3))
    farm.lent(id)
    farm.holds(free=2, taken=2)
    running.stop()


def test_slots_and_counters_are_the_lowest_free_and_held_until_the_machine_is_gone(farm, daemon):
    variables = "$TRUEUP_STACK $TRUEUP_POOL $TRUEUP_INDEX %index% $TRUEUP_COUNTER_ip"
    told = member(then=f'echo "{variables}" > {MACHINE}', on_delete=wait_for("drop"))
    shared = {"max_prealloc": 0, "named_counters": ["ip"]}
    farm.apply(p=pool(told, **shared), q=pool(told, tags=["y"], **shared))
    running = daemon()

    def borrow(tag):
        return (farm.site.folder / "world" / farm.lent(farm.take(tag))).read_text().strip()

    assert [borrow(tag) for tag in "xyx"] == ["app p 0 0 0", "app q 0 0 1", "app p 1 1 2"]
    farm.close(1)
    farm.holds(taken=1, leaving=1)
    assert borrow("x") == "app p 2 2 3"
    farm.site.touch("drop")
    farm.holds(taken=2)
    assert borrow("x") == "app p 0 0 0"
    running.stop()


def test_a_smaller_pool_gives_up_only_unused_machines(farm, daemon):
    farm.apply(p=pool(max_prealloc=3))
    running = daemon()
    name = farm.lent(id := farm.take())
    farm.holds(free=3, taken=1)
    farm.apply(p=pool(max=0))
    farm.holds(taken=1)
    assert farm.site.objects() == [name] == [farm.lent(id)]
    running.stop()
