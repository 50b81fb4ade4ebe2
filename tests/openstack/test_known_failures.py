"""Failures that were reported against other orchestrators, provoked on the lab."""

import pytest

from tests.openstack.kills import await_exit
from tests.openstack.stack import Stack, ref, resource, server, succeeds
from tests.support.openstack.client import eventually
from tests.support.sweep import Command


@pytest.fixture
def network(openstack):
    return openstack.private_network(routed=False)


@pytest.fixture
def stack(network, tmp_path):
    return Stack(tmp_path)


def statuses(cloud):
    return sorted(each["status"] for each in cloud.census("servers").servers)


def test_servers_that_do_not_fit_leave_no_ports_behind(openstack, stack):
    """github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1404"""
    # The lab has one host, so one member of this group fits.
    member = server(scheduler_hints={"group": ref("apart")})
    stack.write(
        apart=resource("Nova::ServerGroup", policies=["anti-affinity"]),
        fits=member,
        excess=member | {"depends_on": "fits"},
    )
    for _ in range(3):
        assert "No valid host" in stack.apply().verdict
        assert openstack.census().counts() == {"server_groups": 1, "servers": 2, "ports": 2}
    assert openstack.proxy.count("POST /servers") == 4
    stack.assert_destroys(openstack)


def test_a_failed_association_does_not_allocate_another_address(openstack, network, stack):
    """github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/1632"""
    port = openstack.api.create("network", "port", network_id=network["id"])["id"]
    stack.write(address=resource("Neutron::FloatingIP", floating_network="public", port_id=port))
    allocated = set()
    for _ in range(2):
        assert "not reachable" in stack.apply().verdict
        allocated |= openstack.census("floating_ips").ids()
    # Where one request both allocates and associates, a refusal leaves no address at all.
    (address,) = stack.status().resources
    assert allocated == {address.id} - {None}
    assert "not reachable" in address.error

    openstack.route(network)
    succeeds(stack.apply())
    census = openstack.census()
    assert [each["port_id"] for each in census.floating_ips] == [port]
    assert allocated <= census.ids()


def test_a_server_in_error_does_not_count_as_created(openstack, stack):
    """github.com/hashicorp/terraform/issues/7581"""
    dependent = resource("Neutron::Net") | {"depends_on": "server"}
    stack.write(server=server(flavor=openstack.unschedulable_flavor()), dependent=dependent)
    assert stack.apply().ending == "failed"
    assert (statuses(openstack), stack.phases("server")) == (["ERROR"], ["failed"])
    assert openstack.census("networks").networks == []
    planned = {(action.resource, action.action) for action in stack.plan().actions}
    assert {("server", "replace"), ("dependent", "create")} <= planned

    stack.write(server=server(), dependent=dependent)
    succeeds(stack.apply())
    census = openstack.census()
    assert census.counts() == {"servers": 1, "ports": 1, "networks": 1}

    # Nor does one that falls into ERROR after it was ready.
    path = f"/servers/{census.servers[0]['id']}/action"
    openstack.admin("POST", "compute", path, {"os-resetState": {"state": "error"}})
    assert ("server", "replace") in {(a.resource, a.action) for a in stack.plan().actions}


def test_destroy_does_not_queue_behind_a_boot(openstack, stack):
    """github.com/kubernetes-sigs/cluster-api-provider-openstack/issues/968"""
    openstack.never_finish_booting()
    stack.write(server=server())
    with Command(*stack.arguments("apply")) as applying:
        eventually("the boot", lambda: statuses(openstack) == ["ACTIVE"])
        assert stack.status().state == "running"
        stack.assert_destroys(openstack)
        assert await_exit(applying) == 1
        assert "superseded" in applying.output


def test_destroy_does_not_wait_for_a_server_in_error(openstack, stack):
    stack.write(server=server(flavor=openstack.unschedulable_flavor()))
    assert stack.apply().ending == "failed"
    assert statuses(openstack) == ["ERROR"]
    stack.assert_destroys(openstack)
