"""A group on the lab, each of whose members is a port, a server and a volume."""

import json

import pytest

from tests.openstack.stack import SETTLE, Stack, port, ref, resource, server, succeeds
from tests.support.openstack.client import eventually
from tests.support.sweep import Command

pytestmark = pytest.mark.sweep_only

NODE = {
    "heat_template_version": "2018-08-31",
    "parameters": {"flavor": {"type": "string"}, "name": {"type": "string"}},
    "resources": {
        "port": port(),
        "server": server("port", flavor={"get_param": "flavor"}, name={"get_param": "name"}),
        "volume": resource("Cinder::Volume", size=1),
        "mount": resource(
            "Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("volume")
        ),
    },
}


@pytest.fixture
def stack(openstack, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_SETTLE", SETTLE)
    openstack.private_network(routed=False)
    (tmp_path / "node.yaml").write_text(json.dumps(NODE))
    return Stack(tmp_path)


def applied(stack, flavor):
    member = {"type": "node.yaml", "properties": {"flavor": flavor, "name": "node-%index%"}}
    stack.write(nodes={"type": "Trueup::Group", "properties": {"size": 2, "member": member}})
    succeeds(stack.apply())


def members(cloud):
    """By name: the server, and the ids of its port and its volume."""
    census = cloud.census()
    assert census.counts() == dict.fromkeys(("servers", "ports", "volumes", "attachments"), 2)
    ports = {each["device_id"]: each["id"] for each in census.ports}
    volumes = {each["attachments"][0]["server_id"]: each["id"] for each in census.volumes}
    assert {each["status"] for each in census.servers} == {"ACTIVE"}
    return {s["name"]: (s["id"], ports[s["id"]], volumes[s["id"]]) for s in census.servers}


def test_a_server_that_is_deleted_comes_back_with_its_port_and_volume(openstack, stack):
    applied(stack, "m1.tiny")
    before = members(openstack)
    lost = before["node-1"][0]

    def is_back():
        status = stack.status()
        whole = all(each.phase == "ready" and each.id != lost for each in status.resources)
        return whole and status.groups[0].ready == 2

    with Command("worker", "--period", "1s", "--state", stack.state):
        openstack.api.discard("compute", f"/servers/{lost}")
        eventually("the member to come back", is_back)

    after = members(openstack)
    assert after["node-0"] == before["node-0"]
    assert after["node-1"][0] != lost
    assert after["node-1"][1:] == before["node-1"][1:]
    stack.assert_settled()
    stack.assert_destroys(openstack)


def test_a_rollout_moves_ports_and_volumes_one_member_at_a_time(openstack, stack):
    applied(stack, "m1.tiny")
    before, in_service = members(openstack), []

    def count():
        census = openstack.census("servers", "ports", "volumes")
        running = {each["id"] for each in census.servers if each["status"] == "ACTIVE"}
        running &= {each["device_id"] for each in census.ports}
        running &= {a["server_id"] for each in census.volumes for a in each["attachments"]}
        in_service.append(len(running))

    rule = openstack.proxy.watch(times=None, then=count)
    applied(stack, "m1.small")
    rule.lift()

    after = members(openstack)
    assert min(in_service) == 1
    assert {name: ids[1:] for name, ids in after.items()} == {n: i[1:] for n, i in before.items()}
    flavors = {each["flavor"]["original_name"] for each in openstack.census("servers").servers}
    assert flavors == {"m1.small"}
    stack.assert_destroys(openstack)
