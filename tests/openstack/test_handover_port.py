"""A server is replaced while the port that its successor needs is still on it."""

import pytest

from tests.openstack.handover import FLAVORS, Handover, Scenario
from tests.openstack.stack import addresses_of, floating_ip, port, server, succeeds

ADDRESS = "10.200.3.50"
DETACH = "DELETE /servers/{id}/os-interface/{id}"


def assert_serving(was, now, flavor):
    """One server, with every fixed address and the floating one as they were. Returns it."""
    assert now.counts() == was.counts(), now
    (machine,) = now.servers
    assert (machine["status"], machine["flavor"]["original_name"]) == ("ACTIVE", flavor)
    assert sorted(map(addresses_of, now.ports)) == sorted(map(addresses_of, was.ports))
    assert {each["device_id"] for each in now.ports} == {machine["id"]}
    (before,), (after,) = was.floating_ips, now.floating_ips
    for kept in ("id", "floating_ip_address", "fixed_ip_address"):
        assert after[kept] == before[kept]
    assert after["port_id"] in ids(now.ports)
    return machine


def ids(objects):
    return {each["id"] for each in objects}


class NewFlavor(Scenario):
    faults = ("before", "after", "late")
    sample = (("after", "POST /servers"),)

    def write(self):
        self.stack.write(
            port=port(ADDRESS),
            address=floating_ip("port"),
            server=server("port", flavor=FLAVORS[self.side]),
        )

    def check(self, result, was, now):
        succeeds(result)
        assert assert_serving(was, now, FLAVORS[self.side])["id"] not in ids(was.servers)
        assert ids(now.ports) == ids(was.ports)
        assert addresses_of(now.ports[0]) == [ADDRESS]
        self.stack.assert_settled()


class TestNewFlavor(Handover):
    scenario_type = NewFlavor

    def test_both_addresses_are_kept_with_no_conflict(self, scenario):
        assert [entry.action for entry in scenario.log if entry.reply.status == 409] == []
        (action,) = scenario.result.plan.actions
        assert (action.resource, action.order, action.downtime) == ("server", "hand-over", True)


class NewFlavorInJson(NewFlavor):
    suffix = ".json"
    faults = Scenario.faults
    sample = ()

    def write(self):
        resources = {
            "Port": ("Neutron::Port", port(ADDRESS)["properties"]),
            "Address": (
                "Neutron::FloatingIP",
                {"floating_network": "public", "port_id": {"Ref": "Port"}},
            ),
            "Server": (
                "Nova::Server",
                server(
                    name={"Fn::Join": ["-", [{"Ref": "AWS::StackName"}, "server"]]},
                    flavor={"Ref": "Flavor"},
                    networks=[{"port": {"Ref": "Port"}}],
                )["properties"],
            ),
        }
        self.stack.write_document(
            {
                "AWSTemplateFormatVersion": "2010-09-09",
                "Parameters": {"Flavor": {"Type": "String", "Default": FLAVORS[self.side]}},
                "Resources": {
                    name: {"Type": f"OS::{kind}", "Properties": properties}
                    for name, (kind, properties) in resources.items()
                },
            }
        )

    def check(self, result, was, now):
        super().check(result, was, now)
        assert now.servers[0]["name"] == f"{self.stack.name}-server"


@pytest.mark.sweep_only
class TestNewFlavorInCloudFormationJson(Handover):
    scenario_type = NewFlavorInJson

    def test_both_addresses_are_kept_with_no_conflict(self, scenario):
        assert [entry.action for entry in scenario.log if entry.reply.status == 409] == []


class Unschedulable(Scenario):
    sample = (("before", "DELETE /servers/{id}"), ("before", "POST /servers/{id}/os-interface"))

    def build(self):
        self.flavor = FLAVORS[0]
        super().build()
        self.flavor = self.cloud.unschedulable_flavor()

    def write(self):
        self.stack.write(
            port=port(ADDRESS),
            address=floating_ip("port"),
            server=server("port", flavor=self.flavor),
        )

    def check(self, result, was, now):
        assert result.ending == "failed", result.verdict
        assert "failed on server" in result.verdict
        assert "No valid host" in result.verdict
        assert_serving(was, now, FLAVORS[0])
        assert now.ids() == was.ids()


class TestUnschedulableReplacement(Handover):
    scenario_type = Unschedulable

    def test_the_old_server_gets_its_port_back_once_the_new_one_is_gone(self, scenario):
        assert [point.action for point in scenario.points] == [
            DETACH,
            "POST /servers",
            "DELETE /servers/{id}",
            "POST /servers/{id}/os-interface",
        ]


class PortDeletedOnDetach(Scenario):
    def build(self):
        super().build()
        self.cloud.delete_ports_on_detach()

    def write(self):
        # The second port's address is Neutron's choice, so only the record knows it.
        self.stack.write(
            declared=port(ADDRESS),
            allotted=port(),
            address=floating_ip("allotted"),
            server=server("declared", "allotted", flavor=FLAVORS[self.side]),
        )

    def check(self, result, was, now):
        succeeds(result)
        assert assert_serving(was, now, FLAVORS[self.side])["id"] not in ids(was.servers)
        assert ids(now.ports).isdisjoint(ids(was.ports))
        self.stack.assert_settled()


class TestCloudThatDeletesPortsOnDetach(Handover):
    scenario_type = PortDeletedOnDetach

    def test_ports_are_remade_and_the_floating_ip_follows(self, scenario):
        actions = [point.action for point in scenario.points]
        assert (actions.count("POST /ports"), actions.count("POST /servers")) == (2, 1)
        assert "PUT /floatingips/{id}" in actions


class PortReplaced(Scenario):
    def write(self, **more):
        self.stack.write(
            port=port(ADDRESS, mac_address=f"fa:16:3e:00:00:0{self.side}", **more),
            address=floating_ip("port"),
            server=server("port"),
        )

    def check(self, result, was, now):
        succeeds(result)
        assert assert_serving(was, now, FLAVORS[0])["id"] in ids(was.servers)
        assert ids(now.ports).isdisjoint(ids(was.ports))


class TestPortReplaced(Handover):
    scenario_type = PortReplaced

    def test_the_fixed_ip_is_free_before_it_is_asked_for(self, scenario):
        creates = [entry for entry in scenario.log if entry.action == "POST /ports"]
        assert [entry.reply.status for entry in creates] == [201]

    @pytest.mark.sweep_only
    def test_so_it_is_with_replace_always(self, scenario):
        scenario.write(replacement_policy="REPLACE_ALWAYS")
        result = scenario.finish()
        assert ("port", "replace") in {(a.resource, a.action) for a in result.plan.actions}


class FloatingIpMoved(Scenario):
    sample = (("after", "PUT /floatingips/{id}"),)
    addresses = (ADDRESS, "10.200.3.51")

    def write(self):
        ports = {f"port{side}": port(address) for side, address in enumerate(self.addresses)}
        self.stack.write(**ports, address=floating_ip(f"port{self.side}"))

    def check(self, result, was, now):
        succeeds(result)
        assert now.ids() == was.ids()
        assert now.floating_ips[0]["fixed_ip_address"] == self.addresses[self.side]
        self.stack.assert_settled()


class TestFloatingIpMoved(Handover):
    scenario_type = FloatingIpMoved

    def test_it_moves_in_place(self, scenario):
        assert {point.action for point in scenario.points} == {"PUT /floatingips/{id}"}
        assert [(a.resource, a.action) for a in scenario.result.plan.actions] == [
            ("address", "update")
        ]
