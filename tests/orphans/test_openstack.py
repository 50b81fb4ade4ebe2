"""Sweeps on the lab."""

import shlex

import pytest

from tests.openstack.stack import Stack, floating_ip, ref, resource, server, succeeds
from tests.orphans.support import DELETE, rolled_back, standings, state
from tests.support.sweep import run_until_killed

WHOLE = (*DELETE, "--allow-data-loss", "--cap", 20)
ANCHOR = {"server_groups": 1}


@pytest.fixture
def stack(openstack, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUEUP_SETTLE", "2s")
    anchor, stack = Stack(tmp_path, "anchor"), Stack(tmp_path, "my-shop")
    anchor.state = stack.state = state()
    anchor.write(group=resource("Nova::ServerGroup"))
    succeeds(anchor.apply())
    return stack


def network():
    return {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"),
    }


@pytest.mark.sweep_only
def test_a_lost_stack_goes_whole_though_the_sweep_is_killed(openstack, stack, trueup):
    stack.write(
        **network(),
        router=resource("Neutron::Router", external_gateway_info={"network": "public"}),
        link=resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        firewall=resource("Neutron::SecurityGroup"),
        rule=resource("Neutron::SecurityGroupRule", security_group=ref("firewall"), protocol="tcp"),
        port=resource("Neutron::Port", network=ref("net"), security_groups=[ref("firewall")]),
        address=floating_ip("port") | {"depends_on": "link"},
        key=resource("Nova::KeyPair", name="lost"),
        vm=server("port", key_name=ref("key")),
        data=resource("Cinder::Volume", size=1),
        mount=resource("Cinder::VolumeAttachment", volume_id=ref("data"), instance_uuid=ref("vm")),
    )
    with rolled_back():
        succeeds(stack.apply())
    listed = trueup("orphans", "--json").json["orphans"]
    assert [each["standing"] for each in listed] == ["orphan"] * 10
    assert all(0 <= each["age"] < 3600 for each in listed)
    for part in ("servers", "remove_router_interface"):

        def changes(entry, part=part):
            return entry.mutating and part in entry.request.path

        run_until_killed(openstack.proxy, WHOLE, "after", changes)
    trueup(*WHOLE)
    assert openstack.census().counts() == ANCHOR


@pytest.mark.sweep_only
def test_a_port_on_a_strangers_server_stays_with_its_network(openstack, stack, trueup):
    stack.write(**network(), port=resource("Neutron::Port", network=ref("net")))
    with rolled_back():
        succeeds(stack.apply())
    (port,) = (each for each in openstack.census("ports").ports if each["description"])
    stranger = Stack(stack.file.parent, "stranger")
    stranger.write(vm=server(networks=[{"port": port["id"]}]))
    succeeds(stranger.apply())
    before = openstack.census().ids()
    assert [*standings(trueup(*WHOLE, "--json").json).values()] == ["in use"] * 3
    assert openstack.census().ids() == before


@pytest.mark.sweep_only
def test_the_offered_imports_bring_a_restored_store_up_to_date(openstack, stack, trueup):
    stack.write(none={"type": "OS::Heat::None"})
    succeeds(stack.apply())
    trueup("state", "backup", "old.db")
    stack.write(**network())
    succeeds(stack.apply())
    before = openstack.census().ids()
    trueup("state", "restore", "old.db", "--yes")
    offers = [line for line in trueup(*DELETE, code=2).out.splitlines() if " import " in line]
    assert [shlex.split(each)[2] for each in offers] == ["my-shop/net", "my-shop/subnet"]
    for offer in offers:
        trueup(*shlex.split(offer)[1:])
    succeeds(stack.apply())
    assert (standings(trueup("orphans", "--json").json), openstack.census().ids()) == ({}, before)
