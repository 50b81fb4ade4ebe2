"""Failures reported against other controllers. Those that take hours run in virtual time."""

import itertools

import pytest

import trueup as api
from tests.groups.stacks import group, health, machine, noted, objects, sicken
from tests.simulator.fleet_checker import part_of
from tests.simulator.hooks import BAD_SIZE
from tests.simulator.scenes import Scene
from tests.stacks.conftest import OBJECT, gate, until
from trueup.drivers.local.command import CommandSpec

HOUR = 3600


@pytest.mark.sweep_only
def test_a_machine_that_does_not_fit_holds_one_port_however_long_it_is_tried(tmp_path):
    """https://github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1404"""
    scene = Scene(tmp_path, nested=True, health=None, reader=False)
    scene.cloud.is_full = lambda target: part_of(target) == "server" and len(scene.living()) >= 10
    assert "quota exceeded" in scene.apply(count=11)
    scene.start_daemon()
    scene.wait(HOUR)

    assert (len(scene.made("base")), len(scene.made("server"))) == (11, 10)
    scene.destroy()
    assert scene.cloud.living() == []


def test_a_broken_health_path_deletes_nothing_and_is_forgotten(site, daemon, trueup):
    """https://github.com/gardener/machine-controller-manager/issues/679"""
    counted = f"{noted('check')}; {health()['run']}"
    member = machine(health=health(run=counted, grace=0, repair=noted("repair")))
    site.write({"g": group(3, member)}).applied()
    before = objects(site)
    running = daemon()
    site.touch("blind")
    for index in range(3):
        running.expect("most health checks of g fail together", resource=f"g.{index}")
    assert "most health checks of g fail together" in trueup("status", "app").out

    (site.folder / "blind").unlink()
    for index in range(3):
        running.expect("healthy again", resource=f"g.{index}")
    assert objects(site) == before
    assert {line.split()[0] for line in site.journal()} == {"create", "check"}
    assert api.status("app").unhealthy == 0


@pytest.mark.sweep_only
def test_one_that_is_really_ill_gets_a_whole_grace_after_the_checks_recover(tmp_path):
    """The same report: ten minutes of failed probes must not count against anybody."""
    scene = Scene(tmp_path)
    scene.apply(count=5)
    scene.start_daemon()
    scene.hooks.blind_until = recovery = scene.clock.now + 600
    scene.wait(300)
    scene.sicken(2)

    assert scene.wait(HOUR, until=scene.is_as_wanted)
    (deleted,) = set(scene.made()) - set(scene.living())
    assert deleted.resource == "g.2"
    assert deleted.deleted_at >= recovery + 30 - 10


def test_a_release_that_adds_a_defaulted_field_rolls_no_member(site, monkeypatch):
    """https://github.com/kubernetes-sigs/karpenter/issues/957"""

    class Later(CommandSpec):
        flavour: str = "plain"

    member = machine()
    site.write({"g": group(2, member)}).applied()
    site.journal()
    monkeypatch.setattr("trueup.drivers.local.command.CommandDriver.spec_type", Later)
    assert site.actions() == {}
    member["properties"]["flavour"] = "plain"
    assert site.write({"g": group(2, member)}).actions() == {}
    site.applied(yes=False)
    assert site.journal() == []


@pytest.mark.sweep_only
def test_a_hypervisor_that_cannot_be_asked_starts_no_recovery(site, daemon):
    """https://github.com/ClusterLabs/resource-agents/issues/1613"""
    member = machine(health=health(grace=0))
    member["properties"]["check"] = f"test -e outage && exit 1; test -e {OBJECT} || exit 3"
    site.write({"g": group(1, member)}).applied()
    site.journal()
    site.touch("outage")
    # Its health check fails too, as it may well go through the same hypervisor.
    path = sicken(site, "g.0")
    running = daemon()
    running.expect("its check cannot tell how it stands", resource="g.0")

    path.write_text("1")
    (site.folder / "outage").unlink()
    until(lambda: not api.status("app").healing_held)
    assert site.journal() == []


def test_a_member_that_never_joined_is_not_drained(site):
    """https://github.com/gardener/machine-controller-manager/issues/465"""
    member = machine("broken", health=health(), timeout="500ms", retries=0)
    drain = {"run": f"{noted('drain')}; {gate('never')}", "timeout": "1h"}
    assert not site.write({"g": group(1, member, drain=drain)}).apply().ok
    site.destroyed()
    assert site.journal() == ["create g.0", "delete g.0"]


@pytest.mark.sweep_only
def test_machines_that_never_get_ready_are_launched_ever_more_slowly(tmp_path):
    """https://github.com/aws/karpenter-provider-aws/issues/1905"""
    scene = Scene(tmp_path, timeout=5, reader=False)
    assert "waiting for its health check to pass" in scene.apply(count=1, size=BAD_SIZE)
    scene.start_daemon()
    scene.wait(12 * HOUR)

    launches = [thing.born for thing in scene.made()]
    pauses = [later - earlier for earlier, later in itertools.pairwise(launches)]
    # The run's three, nine while the pause doubles, and then one in a quarter of an hour.
    assert len(launches) <= 3 + 9 + 4 * 12
    assert 900 <= pauses[-1] < 930
    assert len(scene.living()) == 1
    assert "it does not answer" in scene.row("g.0")["failure"]["cause"]


def test_a_capacity_shortage_shows_at_once_and_holds_up_no_other_member(tmp_path):
    """https://github.com/hashicorp/terraform-provider-aws/issues/43193"""
    scene = Scene(tmp_path, health=None)
    scene.apply(count=3)
    scene.start_daemon()
    launches = []
    scene.cloud.is_full = lambda target: not launches.append(scene.clock.now)
    lost, drifting, _ = scene.living()
    scene.cloud.end(lost)

    assert scene.wait(60, until=lambda: scene.row("g.0").get("error"))
    assert (len(launches), scene.row("g.0")["waiting_for"]) == (1, "capacity or quota")
    scene.cloud.set(drifting, label="tampered")
    assert scene.wait(62, until=lambda: scene.row("g.0")["failure"])
    assert scene.row("g.0")["failure"]["cause"] == "quota exceeded (gave up after 1m)"
    assert drifting.settings["label"] == "plain"

    scene.wait(HOUR)
    assert len(launches) < 100
    scene.cloud.is_full = lambda target: False
    assert scene.wait(1000, until=scene.is_as_wanted)
