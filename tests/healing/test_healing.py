"""A real daemon, and real scripts whose health checks fail."""

import json

import pytest

import trueup as api
from tests.groups.stacks import (
    CHECK,
    at_rest,
    backends,
    gate_for,
    group,
    health,
    listing,
    machine,
    noted,
    objects,
    sicken,
    status_of,
    versions,
)
from tests.stacks.conftest import OBJECT, command, gate, is_running, until

CURE = f"echo 1 > {OBJECT}"


def applied(site, resources):
    site.write(resources).applied()
    site.journal()
    return objects(site)


@pytest.mark.sweep_only
def test_a_repair_outlives_a_killed_daemon_and_runs_once(site, daemon):
    repair = f"{noted('repair')}; {gate('repair')}; {CURE}"
    before = applied(site, {"vm": machine(health=health(repair=repair))})
    running = daemon()
    sicken(site, "vm")
    script = site.reached("repair")
    running.kill()
    assert is_running(script)
    assert status_of("vm").illness.cause == "exit 1"

    running = daemon()
    running.expect("re-attached to repair")
    site.touch("repair.open")
    running.expect("healthy again", resource="vm")
    assert site.journal() == ["repair vm"]
    assert objects(site) == before


def test_a_host_is_replaced_with_its_contents_and_its_links_are_rerun(site, daemon):
    """The daemon is killed when the new host exists and nothing is in it yet."""
    relink = f'{noted("update")}; echo "$TO" > {OBJECT}'
    held = f"test ! -e armed || {{ {gate('host')}; }}"
    applied(
        site,
        {
            "network": machine(),
            "host": machine(then=held, depends_on="network", health=health(repair=noted("repair"))),
            "server": machine(contained_in="host"),
            "war": machine(contained_in="server"),
            "link": command(update=relink, env={"TO": {"get_resource": "war"}}),
            "neighbour": machine(depends_on="network", health=health()),
        },
    )
    kept = objects(site, "n") + objects(site, "link")
    running = daemon()
    site.touch("armed")
    sicken(site, "host")
    site.reached("host")
    running.kill()
    site.touch("host.open")
    daemon()
    until(lambda: objects(site, "link")[0].read_text() and at_rest())

    inside_out = ["war", "server", "host"]
    assert site.journal() == [
        "repair host",
        *(f"delete {name}" for name in inside_out),
        *(f"create {name}" for name in reversed(inside_out)),
        "update link",
    ]
    assert objects(site, "n") + objects(site, "link") == kept
    assert objects(site, "link")[0].read_text() == f"{status_of('war').id}\n"
    assert site.actions() == {}


def test_an_apply_heals_with_no_daemon(site):
    applied(site, {"vm": machine(health=health())})
    sicken(site, "vm")
    assert "unhealthy" in site.plan().actions[0].reason
    site.applied(yes=False)
    assert site.journal() == ["delete vm", "create vm"]


@pytest.mark.sweep_only
def test_members_are_healed_one_at_a_time_until_the_budget_is_spent(site, daemon):
    held = f"test ! -e armed || {{ {gate('new')}; }}"
    member = machine(then=held, health=health())
    fleet = group(4, member, drain=noted("drain"), max_heals_per_hour=1)
    applied(site, {"g": fleet, "list": listing()})
    site.touch("armed")
    running = daemon()
    first = sicken(site, "g.1")
    site.reached("new")
    second = sicken(site, "g.2")
    running.expect("the budget of 1 replacement(s) at a time is in use", resource="g.2")
    running.kill()

    site.touch("new.open")
    daemon().expect("the budget of 1 replacement(s) an hour is spent", resource="g.2")
    assert site.journal() == ["drain g.1", "delete g.1", "create g.1"]
    assert (first.exists(), second.exists()) == (False, True)
    until(lambda: objects(site, "g.1")[0] in backends(site))
    assert api.status("app").groups[0].ready == 3


@pytest.mark.sweep_only
def test_a_daemon_remakes_neither_data_nor_what_has_no_health_check(site, daemon):
    resources = {
        "plain": machine(),
        "host": machine(health=health()),
        "database": machine(contained_in="host", protect=True),
    }
    applied(site, resources)
    running = daemon()
    objects(site, "plain")[0].unlink()
    sicken(site, "host")
    running.expect("it has no `health`, so only an apply makes it anew", resource="plain")
    running.expect("database would lose its data, so it is not replaced unasked", resource="host")
    assert site.journal() == []


@pytest.mark.sweep_only
def test_a_hung_check_delays_no_other(site, daemon):
    hangs = f"test ! -e armed || {{ {gate_for('g.0', 'hung')}; }}; {CHECK}"
    applied(site, {"g": group(3, machine(health=health(run=hangs, timeout="1h", grace="2h")))})
    running = daemon()
    site.touch("armed")
    script = site.reached("hung")
    sicken(site, "g.1")
    running.expect("unhealthy", resource="g.1")
    assert is_running(script)
    site.touch("hung.open")


@pytest.mark.sweep_only
def test_a_check_that_hangs_fails_at_its_own_deadline(site, daemon):
    hangs = f"{CHECK} || {{ {gate('hung')}; }}"
    applied(site, {"vm": machine(health=health(run=hangs, timeout="1s"))})
    running = daemon()
    sicken(site, "vm")
    running.expect("unhealthy: timed out after 1s")
    running.expect("deleted", resource="vm")
    until(at_rest)
    assert versions(site) == ["1"]
    assert not is_running(site.reached("hung"))


@pytest.mark.sweep_only
def test_a_nested_member_is_made_anew_but_for_its_data(site, daemon):
    parts = {"vm": machine(), "disk": machine(protect=True)}
    template = {"resources": parts, "outputs": {"vm": {"value": {"get_resource": "vm"}}}}
    (site.folder / "node.yaml").write_text(json.dumps(template))
    check = health(run="grep -q 1 world/*.$TRUEUP_ATTR_VM")
    applied(site, {"g": group(2, {"type": "node.yaml", "health": check}, drain=noted("drain"))})
    running = daemon()
    sicken(site, "g.1.vm")
    running.expect("deleted", resource="g.1.vm")
    until(at_rest)
    assert site.journal() == ["drain g.1", "delete g.1.vm", "create g.1.vm"]
