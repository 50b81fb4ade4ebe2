"""The OpenStack types keep the driver rules, on the lab."""

import functools

import pytest

from tests.support.openstack.client import eventually
from tests.support.openstack.project import Project
from tests.support.proxy import MUTATING
from tests.support.sampling import sampled
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.openstack import TYPES
from trueup.testing import check_driver

ALWAYS = {"create twice", "delete twice", "import", "lost create", "lost delete", "lost step"}
# One that has a description for its marker, and one that has none; `--sweep` checks them all.
SAMPLE = {"OS::Neutron::Port", "OS::Nova::KeyPair"}


class Ground:
    """What the cases stand on, made when first needed and shared by all of them."""

    def __init__(self, project):
        self.project = project
        self.api = project.api
        self.create = functools.partial(project.api.create, "network")

    @functools.cached_property
    def private(self):
        return self.project.private_network(routed=False)

    @functools.cached_property
    def routed(self):
        self.project.route(self.private)
        return self.private

    @functools.cached_property
    def bare_network(self):
        return self.create("network")["id"]

    @functools.cached_property
    def bare_router(self):
        return self.create("router")["id"]

    @functools.cached_property
    def public(self):
        return self.api("GET", "network", "/networks?name=public")["networks"][0]["id"]

    @functools.cached_property
    def server(self):
        (image,) = self.api("GET", "image", "/images?name=lab-image-1")["images"]
        flavors = self.api("GET", "compute", "/flavors")["flavors"]
        flavor = next(each["id"] for each in flavors if each["name"] == "m1.tiny")
        networks = [{"uuid": self.private["id"]}]
        made = self.api.create(
            "compute",
            "server",
            name="host",
            imageRef=image["id"],
            flavorRef=flavor,
            networks=networks,
        )
        self.await_status("compute", "server", made["id"], "ACTIVE")
        return made["id"]

    def port(self):
        return self.create("port", network_id=self.private["id"])["id"]

    def floating_ip(self):
        return self.create("floatingip", floating_network_id=self.public)["id"]

    def volume(self):
        made = self.api.create("volumev3", "volume", size=1)
        self.await_status("volumev3", "volume", made["id"], "available")
        return made["id"]

    def await_status(self, service, kind, id, status):
        path = f"/{kind}s/{id}"
        eventually(status, lambda: self.api("GET", service, path)[kind]["status"] == status)

    def alter(self, service, kind, **fields):
        path = f"/{kind.replace('_', '-')}s"
        return lambda target: self.api("PUT", service, f"{path}/{target.id}", {kind: fields})

    def remove(self, service, path):
        return lambda target: self.api("DELETE", service, f"/{path}/{target.id}")

    def unpoint(self, address):
        body = {"floatingip": {"port_id": None}}
        return lambda _: self.api("PUT", "network", f"/floatingips/{address}", body)


def net(ground):
    return {
        "properties": {"name": "one", "tags": ["a"], "value_specs": {"description": "Mine"}},
        "changed": {"name": "two", "tags": ["b"], "port_security_enabled": "false"},
        "another": {},
        "drift": ground.alter("network", "network", admin_state_up=False),
        "vanish": ground.remove("network", "networks"),
    }


def subnet(ground):
    return {
        "properties": {"network": ground.bare_network, "cidr": "10.1.0.0/24"},
        "changed": {
            "dns_nameservers": ["10.1.0.3", "10.1.0.2"],
            "host_routes": [{"destination": "10.9.0.0/16", "nexthop": "10.1.0.9"}],
            "allocation_pools": [{"start": "10.1.0.10", "end": "10.1.0.20"}],
            "gateway_ip": "",
        },
        "another": {"cidr": "10.2.0.0/24"},
        "drift": ground.alter("network", "subnet", enable_dhcp=False),
        "vanish": ground.remove("network", "subnets"),
    }


def port(ground):
    return {
        "properties": {"network": ground.private["name"]},
        "changed": {
            "fixed_ips": [{"subnet_id": "private-subnet", "ip_address": "10.200.3.7"}],
            "security_groups": [ground.create("security_group", name="web")["name"]],
            "allowed_address_pairs": [{"ip_address": "10.200.3.0/28"}],
        },
        "another": {},
        "drift": ground.alter("network", "port", admin_state_up=False),
        "vanish": ground.remove("network", "ports"),
    }


def router(ground):
    return {
        "properties": {},
        "changed": {"external_gateway_info": {"network": "public"}, "name": "edge"},
        "another": {},
        "drift": ground.alter("network", "router", admin_state_up=False),
        "vanish": ground.remove("network", "routers"),
    }


def router_interface(ground):
    router, network = ground.bare_router, ground.bare_network
    subnet = ground.create("subnet", network_id=network, ip_version=4, cidr="10.3.0.0/24")["id"]
    path = f"/routers/{router}/remove_router_interface"
    return {
        "properties": {"router": router, "subnet": subnet},
        "vanish": lambda _: ground.api("PUT", "network", path, {"subnet_id": subnet}),
    }


def router_gateway(ground):
    router = ground.bare_router
    body = {"router": {"external_gateway_info": {}}}
    return {
        "properties": {"router_id": router, "network": "public"},
        "vanish": lambda _: ground.api("PUT", "network", f"/routers/{router}", body),
    }


def security_group(ground):
    def drop_ingress(target):
        query = f"?security_group_id={target.id}&direction=ingress"
        rules = ground.api("GET", "network", f"/security-group-rules{query}")
        first = rules["security_group_rules"][0]["id"]
        ground.api("DELETE", "network", f"/security-group-rules/{first}")

    ssh = {"protocol": "tcp", "port_range_min": "22", "port_range_max": 22}
    every_port = {"protocol": 17, "port_range_min": 1, "port_range_max": 65535}
    return {
        "properties": {"description": "Web", "rules": [ssh | {"remote_ip_prefix": "0.0.0.0/0"}]},
        "changed": {
            "description": "x" * 255,
            "rules": [
                every_port | {"remote_ip_prefix": "10.0.0.5/8"},
                {"protocol": "icmp", "ethertype": "IPv6"},
                {"remote_mode": "remote_group_id"},
                ssh | {"direction": "egress"},
            ],
        },
        "another": {},
        "drift": drop_ingress,
        "vanish": ground.remove("network", "security-groups"),
    }


def security_group_rule(ground):
    group = ground.create("security_group", name="ruled")["id"]
    return {
        "properties": {"security_group": group, "port_range_min": 80, "port_range_max": 80},
        "another": {"protocol": "udp", "description": "Mine"},
        "vanish": ground.remove("network", "security-group-rules"),
    }


def floating_ip(ground):
    assert ground.routed
    return {
        "properties": {"floating_network": "public", "port_id": ground.port()},
        "changed": {"port_id": ground.port()},
        "another": {"port_id": None},
        "drift": ground.alter("network", "floatingip", port_id=None),
        "vanish": ground.remove("network", "floatingips"),
    }


def port_association(ground):
    assert ground.routed
    address = ground.floating_ip()
    return {
        "properties": {"floatingip_id": address, "port_id": ground.port()},
        "vanish": ground.unpoint(address),
    }


def nova_floating_ip(ground):
    return {
        "properties": {},
        "another": {"pool": "public"},
        "vanish": ground.remove("network", "floatingips"),
    }


def server_association(ground):
    assert ground.routed
    address = ground.floating_ip()
    return {
        "properties": {"floating_ip": address, "server_id": ground.server},
        "vanish": ground.unpoint(address),
    }


def key_pair(ground):
    return {
        "properties": {"name": "first key", "save_private_key": "true"},
        "another": {"name": "second", "save_private_key": False},
        "vanish": lambda _: ground.api("DELETE", "compute", "/os-keypairs/first%20key"),
    }


def server_group(ground):
    return {
        "properties": {"name": "apart", "rules": {"max_server_per_host": "2"}},
        "another": {"policies": ["soft-affinity"], "rules": None},
        "vanish": ground.remove("compute", "os-server-groups"),
    }


def server(ground):
    def stop(target):
        ground.api("POST", "compute", f"/servers/{target.id}/action", {"os-stop": None})

    # No resize: the suite rolls each change back, and Nova shrinks no disk after a rebuild.
    usual = {"image": "lab-image-1", "flavor": "m1.tiny", "metadata": {"a": 1}, "tags": ["a"]}
    return {
        "properties": usual | {"networks": [{"port": ground.port()}]},
        "changed": {
            "name": "renamed",
            "image": "lab-image-2",
            "metadata": {"b": [2]},
            "tags": ["b"],
            "networks": [{"port": ground.port()}, {"uuid": "private"}],
        },
        "another": {"networks": [{"allocate_network": "none"}]},
        "drift": stop,
        "vanish": ground.remove("compute", "servers"),
    }


def volume(ground):
    return {
        "properties": {"size": "1", "name": "data", "metadata": {"a": "1"}},
        "changed": {"size": 2, "description": "Mine", "metadata": {"b": 2}, "read_only": True},
        "another": {},
        "drift": ground.alter("volumev3", "volume", name="other"),
        "vanish": ground.remove("volumev3", "volumes"),
    }


def volume_attachment(ground):
    server, volume = ground.server, ground.volume()
    path = f"/servers/{server}/os-volume_attachments/{volume}"
    return {
        "properties": {"instance_uuid": server, "volume_id": volume},
        "another": {"volume_id": ground.volume()},
        "vanish": lambda _: ground.api("DELETE", "compute", path),
    }


CASES = {
    "OS::Neutron::Net": net,
    "OS::Neutron::Subnet": subnet,
    "OS::Neutron::Port": port,
    "OS::Neutron::Router": router,
    "OS::Neutron::RouterInterface": router_interface,
    "OS::Neutron::RouterGateway": router_gateway,
    "OS::Neutron::SecurityGroup": security_group,
    "OS::Neutron::SecurityGroupRule": security_group_rule,
    "OS::Neutron::FloatingIP": floating_ip,
    "OS::Neutron::FloatingIPAssociation": port_association,
    "OS::Nova::FloatingIP": nova_floating_ip,
    "OS::Nova::FloatingIPAssociation": server_association,
    "OS::Nova::KeyPair": key_pair,
    "OS::Nova::ServerGroup": server_group,
    "OS::Nova::Server": server,
    "OS::Cinder::Volume": volume,
    "OS::Cinder::VolumeAttachment": volume_attachment,
}


@pytest.fixture(scope="module")
def ground(lab):
    with Project(lab) as project, pytest.MonkeyPatch.context() as patch:
        for name, value in project.environment.items():
            patch.setenv(name, value)
        yield Ground(project)


def test_every_type_has_a_case():
    assert CASES.keys() == TYPES.keys()


@pytest.mark.parametrize("name", sampled(CASES, SAMPLE))
def test_a_type_conforms(name, ground):
    driver_type, project = type(DriverCatalog().driver(name)), ground.project
    sample = CASES[name](ground)
    before = project.census().ids()

    checked = check_driver(
        driver_type, **sample, lose_reply=lambda: project.proxy.drop_reply(MUTATING), timeout=120
    )

    assert checked >= ALWAYS
    assert ("list_owned" in checked) == driver_type.marked
    assert project.census().ids() == before
