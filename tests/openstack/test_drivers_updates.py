"""Updates in place, judged by what the lab holds afterwards."""

import base64
import json

import pytest
from cryptography.hazmat.primitives import serialization

from tests.openstack.stack import addresses_of, port, ref, resource, server, succeeds
from trueup.app.reading import status
from trueup.app.settings import Settings, surroundings

REBUILD = "POST /servers/{id}/action rebuild"


def apply(stack, outputs=None, **resources):
    values = {name: {"value": {"get_attr": path}} for name, path in (outputs or {}).items()}
    document = {"heat_template_version": "2018-08-31", "resources": resources, "outputs": values}
    stack.write_document(document)
    return succeeds(stack.apply()).outputs


def only(project, kind):
    (found,) = getattr(project.census(kind), kind)
    return found


def test_a_server_changes_in_place_and_a_lost_answer_does_not_rebuild_it_twice(openstack, stack):
    network = openstack.private_network(routed=False)
    policies = {"flavor_update_policy": "RESIZE", "user_data_update_policy": "REBUILD"}
    first = server("nic", **policies, user_data="one", metadata={"a": 1}, tags=["a"])
    paths = {
        "networks": ["vm", "networks"],
        "first": ["vm", "first_address"],
        "tags": ["vm", "tags"],
    }
    outputs = apply(stack, paths, nic=port("10.200.1.5"), vm=first)
    both = {"private": ["10.200.1.5"], network["id"]: ["10.200.1.5"]}
    assert outputs == {"networks": both, "first": "10.200.1.5", "tags": ["a"]}
    id = only(openstack, "servers")["id"]
    openstack.api("PUT", "compute", f"/servers/{id}/tags/theirs")
    openstack.api("POST", "compute", f"/servers/{id}/metadata", {"metadata": {"theirs": "x"}})

    openstack.proxy.drop_reply(REBUILD)
    changes = {"name": "web", "flavor": "m1.small", "metadata": {"b": True}, "tags": ["b"]}
    apply(stack, nic=port("10.200.1.5"), vm=server("nic", **policies, **changes, user_data="two"))

    now = openstack.admin("GET", "compute", f"/servers/{id}")["server"]
    assert (now["name"], now["status"]) == ("web", "ACTIVE")
    assert now["flavor"]["original_name"] == "m1.small"
    assert base64.b64decode(now["OS-EXT-SRV-ATTR:user_data"]) == b"two"
    assert {k for k in now["metadata"] if not k.startswith("trueup:")} == {"b", "theirs"}
    assert {tag for tag in now["tags"] if not tag.startswith("trueup:")} == {"b", "theirs"}
    assert openstack.proxy.count(REBUILD) == 1
    stack.assert_settled()


@pytest.mark.sweep_only
def test_a_resize_that_cannot_be_scheduled_fails_and_leaves_the_server(openstack, stack):
    openstack.private_network(routed=False)
    apply(stack, vm=server(flavor_update_policy="RESIZE"))
    stack.write(vm=server(flavor_update_policy="RESIZE", flavor=openstack.unschedulable_flavor()))

    (failure,) = stack.apply().failures

    assert "did not resize" in failure.cause
    assert only(openstack, "servers")["status"] == "ACTIVE"


@pytest.mark.sweep_only
def test_a_server_with_no_networks_has_its_own_groups_changed(openstack, stack):
    openstack.private_network(routed=False)
    groups = {name: resource("Neutron::SecurityGroup", name=name) for name in ("web", "db")}

    for name in groups:
        apply(stack, **groups, vm=server(networks=None, security_groups=[ref(name)]))
        assert [g["name"] for g in only(openstack, "servers")["security_groups"]] == [name]

    assert openstack.proxy.count("POST /servers") == 1
    stack.assert_destroys(openstack)


@pytest.mark.sweep_only
def test_a_server_is_made_with_all_that_it_names(openstack, stack):
    openstack.private_network()
    disks = [
        {"image_id": "lab-image-1", "volume_size": "1", "delete_on_termination": True},
        {"volume_id": ref("data"), "boot_index": -1, "delete_on_termination": True},
    ]
    vm = server(
        image=None,
        networks=[{"port": ref("nic"), "floating_ip": ref("address")}],
        block_device_mapping_v2=disks,
        key_name=ref("key"),
        scheduler_hints={"group": ref("group")},
        availability_zone="nova",
        config_drive="true",
        personality={"/etc/motd": "Hello"},
    )
    rest = {
        "nic": port(),
        "data": resource("Cinder::Volume", size=1),
        "key": resource("Nova::KeyPair", name="key"),
        "group": resource("Nova::ServerGroup", policies=["affinity"]),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
    }
    apply(stack, **rest, vm=vm)

    made = only(openstack, "servers")
    assert (made["key_name"], made["config_drive"], made["image"]) == ("key", "True", "")
    assert only(openstack, "server_groups")["members"] == [made["id"]]
    assert only(openstack, "floating_ips")["port_id"] == only(openstack, "ports")["id"]
    assert len(made["os-extended-volumes:volumes_attached"]) == 2
    stack.assert_settled()

    apply(stack, **rest)
    assert "data" in [
        volume["name"].split("-")[1] for volume in openstack.census().volumes if volume["name"]
    ]


@pytest.mark.sweep_only
def test_a_nova_of_2016_gets_the_marker_as_metadata(openstack, stack):
    def offer_less():
        reply = openstack.proxy.entries("GET /compute")[-1].reply
        document = json.loads(reply.body)
        document["version"]["version"] = "2.25"
        reply.body = json.dumps(document).encode()

    openstack.private_network(routed=False)
    openstack.proxy.watch("GET /compute", times=None, then=offer_less)
    openstack.proxy.drop_reply("POST /servers")
    group = resource("Nova::ServerGroup")
    for flavor in ("m1.tiny", "m1.small"):
        apply(
            stack,
            group=group,
            vm=server(networks=None, flavor_update_policy="RESIZE", flavor=flavor),
        )

    made = only(openstack, "servers")
    assert (made["tags"], made["flavor"]["original_name"]) == ([], "m1.small")
    assert "trueup:uid" in made["metadata"]
    stack.assert_settled()
    stack.assert_destroys(openstack)


def test_a_group_loses_only_the_rules_that_it_declared(openstack, stack):
    def rules():
        found = openstack.census("security_groups", "rules").rules
        return sorted((rule["direction"], rule["port_range_min"] or 0) for rule in found)

    def tcp(number, **more):
        return {"protocol": "tcp", "port_range_min": number, "port_range_max": number, **more}

    def declare(*inline):
        group = resource("Neutron::SecurityGroup", description="Web", rules=inline)
        own = resource("Neutron::SecurityGroupRule", security_group=ref("group"), **tcp(443))
        apply(stack, group=group, own=own)

    declare(tcp(22), tcp(53, direction="egress"))
    assert rules() == [("egress", 53), ("ingress", 22), ("ingress", 443)]
    group = only(openstack, "security_groups")
    assert group["description"].startswith("Web [trueup:")
    theirs = tcp(8080, direction="ingress", security_group_id=group["id"])
    openstack.api.create("network", "security_group_rule", **theirs)

    declare(tcp(80))

    assert rules() == [("egress", 0)] * 2 + [("ingress", number) for number in (80, 443, 8080)]


@pytest.mark.sweep_only
def test_a_port_returns_to_its_defaults(openstack, stack):
    openstack.private_network(routed=False)
    group = resource("Neutron::SecurityGroup")
    pairs = [{"ip_address": "10.200.2.1"}]
    two = [{"subnet": "private-subnet"}, {"ip_address": "10.200.1.9"}]
    more = {"security_groups": [ref("group")], "allowed_address_pairs": pairs, "tags": ["a"]}
    apply(stack, group=group, nic=port(fixed_ips=two, name="mine", **more))
    first = only(openstack, "ports")
    (chosen,) = set(addresses_of(first)) - {"10.200.1.9"}

    apply(stack, group=group, nic=port(fixed_ips=two[:1], port_security_enabled=False))
    now = only(openstack, "ports")
    assert (now["id"], addresses_of(now)) == (first["id"], [chosen])
    assert (now["security_groups"], now["allowed_address_pairs"], now["tags"]) == ([], [], [])
    assert now["name"].startswith("demo-nic-")

    apply(stack, group=group, nic=port(fixed_ips=two[:1]))
    now = only(openstack, "ports")
    (default,) = openstack.api("GET", "network", "/security-groups?name=default")["security_groups"]
    assert (now["port_security_enabled"], now["security_groups"]) == (True, [default["id"]])


@pytest.mark.sweep_only
def test_a_vanished_port_and_floating_ip_are_remade(openstack, stack):
    openstack.private_network(routed=False)
    resources = {
        "nic": port(),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
    }
    apply(stack, **resources)
    old = only(openstack, "ports")
    openstack.api("DELETE", "network", f"/ports/{old['id']}")
    openstack.api("DELETE", "network", f"/floatingips/{only(openstack, 'floating_ips')['id']}")

    apply(stack, **resources)

    assert addresses_of(only(openstack, "ports")) == addresses_of(old)
    assert len(openstack.census("floating_ips").floating_ips) == 1


def test_a_private_key_lost_with_an_answer_is_made_again(openstack, stack):
    openstack.proxy.drop_reply("POST /os-keypairs")
    key = resource("Nova::KeyPair", name="key", save_private_key=True)

    def revealed():
        shown = apply(stack, {"private": ["key", "private_key"]}, key=key)
        assert "PRIVATE KEY" not in shown["private"]
        with surroundings(Settings(stack.state)) as around:
            return status.outputs(around, stack.name, reveal=True)

    outputs = revealed()

    private = serialization.load_pem_private_key(outputs["private"].encode(), None)
    registered = only(openstack, "key_pairs")["public_key"].encode()
    assert private.public_key() == serialization.load_ssh_public_key(registered)
    assert revealed() == outputs


def test_somebody_else_s_key_of_the_same_name_is_left_alone(openstack, stack):
    theirs = openstack.api("POST", "compute", "/os-keypairs", {"keypair": {"name": "key"}})[
        "keypair"
    ]
    stack.write(key=resource("Nova::KeyPair", name="key"))

    (failure,) = stack.apply().failures
    succeeds(stack.destroy())

    assert "already exists" in failure.cause
    assert only(openstack, "key_pairs")["fingerprint"] == theirs["fingerprint"]


@pytest.mark.sweep_only
def test_an_attached_volume_grows(openstack, stack):
    openstack.private_network(routed=False)
    mount = resource("Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("data"))

    for size in (1, 2):
        volume = resource("Cinder::Volume", size=size)
        outputs = apply(stack, {"size": ["data", "size"]}, vm=server(), data=volume, mount=mount)

    grown = only(openstack, "volumes")
    assert (grown["size"], grown["status"], outputs["size"]) == (2, "in-use", "2")


def test_external_objects_are_only_looked_at(openstack, stack):
    network = openstack.private_network(routed=False)
    external = {"type": "OS::Neutron::Subnet", "external_id": network["subnets"][0]}

    outputs = apply(stack, {"cidr": ["subnet", "cidr"]}, subnet=external)
    succeeds(stack.destroy())

    assert outputs == {"cidr": "10.200.0.0/22"}
    assert [entry.action for entry in openstack.proxy.log if entry.mutating] == []


@pytest.mark.sweep_only
def test_a_port_gets_an_address_once_its_network_has_a_subnet(openstack, stack):
    def on(network):
        return {
            "net": resource("Neutron::Net"),
            "subnet": resource("Neutron::Subnet", network=network, cidr="10.9.0.0/24"),
            "nic": resource("Neutron::Port", network=ref("net")),
        }

    stack.write(**on("net"))
    assert "write {get_resource: net}" in stack.apply().verdict
    assert addresses_of(only(openstack, "ports")) == []

    outputs = apply(stack, {"ips": ["nic", "fixed_ips"]}, **on(ref("net")))
    assert len(outputs["ips"]) == 1
    assert only(openstack, "ports")["fixed_ips"] == outputs["ips"]
    stack.assert_settled()
