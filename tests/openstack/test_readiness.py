"""A server is ready only with its ports and security groups, and one in ERROR fails at once."""

import pytest

from tests.openstack.handover import Handover, Scenario
from tests.openstack.kills import Assassin, Point
from tests.openstack.stack import SETTLE, Stack, ref, resource, server, succeeds
from tests.support.openstack.client import eventually
from tests.support.sampling import sampled

GUARDED = {
    "group": resource("Neutron::SecurityGroup"),
    "server": server(security_groups=[ref("group")]),
}


def assert_as_wanted(census):
    (machine,), (port,), (group,) = census.servers, census.ports, census.security_groups
    assert machine["status"] == "ACTIVE"
    assert (port["device_id"], port["security_groups"]) == (machine["id"], [group["id"]])


class FirstBoot(Scenario):
    """Each turn starts from nothing."""

    routed = False

    def build(self):
        self.cloud.private_network(self.routed)
        self.census = None

    def turn(self):
        if self.stack.file.exists():
            self.stack.assert_destroys(self.cloud)
        self.write()


class GuardedBoot(FirstBoot):
    def write(self):
        self.stack.write(**GUARDED)

    def check(self, result, was, now):
        succeeds(result)
        assert_as_wanted(now)
        self.stack.assert_settled()

    def check_after_kill(self):
        if "ready" in self.stack.phases("server"):
            assert_as_wanted(self.cloud.census())


@pytest.mark.sweep_only
class TestBootWithSecurityGroups(Handover):
    scenario_type = GuardedBoot

    def test_the_server_ends_up_ready(self, scenario):
        assert scenario.stack.phases("server") == ["ready"]


def detach_the_port(api, port):
    """As a boot that lost a race for its port ends: ACTIVE, with no network."""
    api("DELETE", "compute", f"/servers/{port['device_id']}/os-interface/{port['id']}")
    path = f"/ports/{port['id']}"
    eventually("the detach", lambda: not api("GET", "network", path)["port"]["device_id"])


def lose_the_port(api, port):
    api("DELETE", "network", f"/ports/{port['id']}")


def lose_the_groups(api, port):
    api("PUT", "network", f"/ports/{port['id']}", {"port": {"security_groups": []}})


@pytest.mark.parametrize(
    "mishap", sampled([detach_the_port, lose_the_port, lose_the_groups], [lose_the_groups])
)
def test_a_server_found_after_a_kill_is_not_ready_until_it_is_as_wanted(
    openstack, tmp_path, monkeypatch, mishap
):
    monkeypatch.setenv("TRUEUP_SETTLE", SETTLE)
    openstack.private_network(routed=False)
    stack, proxy = Stack(tmp_path), openstack.proxy
    stack.write(**GUARDED)
    Assassin(proxy, "after", [Point("POST /servers", 1)]).strike(stack.arguments("apply"))
    assert "ready" not in stack.phases("server")
    eventually("the boot", lambda: openstack.census("servers").servers[0]["status"] == "ACTIVE")
    booted = openstack.census("servers", "ports")
    mishap(openstack.api, *booted.ports)

    phases = []
    proxy.precede(times=None, then=lambda: phases.extend(stack.phases("server")))
    succeeds(stack.apply())

    assert phases, "nothing was mended"
    assert "ready" not in phases
    census = openstack.census()
    assert_as_wanted(census)
    # A create that was never confirmed is not carried over to other arguments: here, a new port.
    assert (census.servers[0]["id"] == booted.servers[0]["id"]) == (mishap is not lose_the_port)


class FailedBoot(FirstBoot):
    # The rerun finds the server in a listing, which lacks its fault.
    sample = (("after", "POST /servers"),)

    def build(self):
        super().build()
        self.flavor = self.cloud.unschedulable_flavor()

    def write(self):
        self.stack.write(server=server(flavor=self.flavor))

    def check(self, result, was, now):
        assert result.ending == "failed", result.verdict
        assert now.counts() == {"servers": 1, "ports": 1}, now
        assert now.servers[0]["status"] == "ERROR"
        shown = self.cloud.api("GET", "compute", f"/servers/{now.servers[0]['id']}")["server"]
        assert shown["fault"]["message"].strip() in result.verdict
        assert self.stack.phases("server") == ["failed"]

    def check_after_kill(self):
        assert "ready" not in self.stack.phases("server")


class TestServerInError(Handover):
    scenario_type = FailedBoot

    def test_it_fails_at_the_first_sight_of_it(self, scenario):
        sightings = [e for e in scenario.log if b'"status": "ERROR"' in e.reply.body]
        # A listing may lack the fault, which then takes a second request.
        assert 1 <= len(sightings) <= 2
        assert [e.action for e in scenario.log].count("POST /servers") == 1
