"""The crash sweep of lab/templates/small.yaml. `--sweep` strikes every point; otherwise a few."""

import shutil
from pathlib import Path

import pytest

from tests.openstack.kills import Assassin, chosen, fault_cases, killed_at_each, recording
from tests.openstack.stack import SETTLE, Stack, succeeds
from tests.support.openstack.project import Project

TEMPLATE = Path(__file__).parents[2] / "lab/templates/small.yaml"
FAULTS = ("before", "after", "late")
WHOLE = {
    "servers": 1,
    "networks": 1,
    "subnets": 1,
    "ports": 2,  # one is the router's
    "routers": 1,
    "security_groups": 1,
    "rules": 3,  # two come with the group
    "floating_ips": 1,
    "volumes": 1,
    "attachments": 1,
}
# What runs without --sweep.
RERUN_SAMPLE = [("after", "POST /floatingips"), ("after", "DELETE /servers/{id}")]
DESTROY_SAMPLE = [("late", "POST /networks")]


def small_stack(folder, name="small"):
    stack = Stack(folder, name)
    shutil.copy(TEMPLATE, stack.file)
    return stack


def assert_applies(stack, cloud):
    succeeds(stack.apply())
    census = cloud.census()
    assert census.counts() == WHOLE, census
    (machine,), (group,), (address,) = census.servers, census.security_groups, census.floating_ips
    (port,) = (each for each in census.ports if each["device_id"] == machine["id"])
    assert machine["status"] == "ACTIVE"
    assert port["security_groups"] == [group["id"]]
    assert address["port_id"] == port["id"]
    assert census.volumes[0]["status"] == "in-use"
    assert census.attachments[0]["instance"] == machine["id"]
    stack.assert_settled()


@pytest.fixture(scope="module")
def recorded(lab, tmp_path_factory):
    """The points of an undisturbed apply and destroy."""
    stack = small_stack(tmp_path_factory.mktemp("recording"))
    with Project(lab) as cloud, pytest.MonkeyPatch.context() as patch:
        for name, value in cloud.environment.items():
            patch.setenv(name, value)
        with recording(cloud.proxy) as creating:
            assert_applies(stack, cloud)
        with recording(cloud.proxy) as destroying:
            stack.assert_destroys(cloud)
    return {"apply": creating, "destroy": destroying}


@pytest.fixture
def choose(request, recorded, fault, monkeypatch):
    monkeypatch.setenv("TRUEUP_SETTLE", SETTLE)

    return lambda verb, sample: chosen(request.config, recorded[verb], fault, sample)


@pytest.mark.parametrize("fault", fault_cases(FAULTS, RERUN_SAMPLE))
def test_killed_and_rerun(choose, openstack, tmp_path, fault):
    stack, proxy = small_stack(tmp_path), openstack.proxy
    with killed_at_each(proxy, stack.arguments("apply"), fault, choose("apply", RERUN_SAMPLE)):
        assert_applies(stack, openstack)
    with killed_at_each(proxy, stack.arguments("destroy"), fault, choose("destroy", RERUN_SAMPLE)):
        stack.assert_destroys(openstack)


@pytest.mark.parametrize("fault", fault_cases(FAULTS, DESTROY_SAMPLE))
def test_killed_and_destroyed_at_once(choose, openstack, tmp_path, fault):
    points, proxy = choose("apply", DESTROY_SAMPLE), openstack.proxy
    assert points
    for number, point in enumerate(points):
        stack = small_stack(tmp_path, f"small{number}")
        rule = Assassin(proxy, fault, [point]).strike(stack.arguments("apply"))
        if fault == "late":
            # The worst moment: the destroy has just been told that it did not happen.
            proxy.watch(look_for(point.action), then=rule.land)
        stack.assert_destroys(openstack)
        assert rule.hits[0].outcome != "held", f"{point} never landed"


def look_for(action):
    """Matches the reads that would show the effect of an action."""
    collection = action.split("/")[1]
    shown_by = {
        "security-group-rules": ("security-group-rules", "security-groups"),
        "routers": ("ports",) if action.endswith("add_router_interface") else ("routers",),
        "servers": ("servers", "volumes") if "volume" in action else ("servers",),
    }.get(collection, (collection,))
    return lambda entry: not entry.mutating and entry.action.split("/")[1] in shown_by
