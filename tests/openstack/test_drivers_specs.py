"""What the OpenStack drivers decide with no cloud: specs, markers and classes of error."""

import base64
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.openstack import marker
from trueup.drivers.openstack.errors import refusal
from trueup.drivers.openstack.port import _new_addresses
from trueup.drivers.openstack.rules import identity
from trueup.drivers.openstack.server_boot import user_data
from trueup.model.errors import ErrorClass
from trueup.model.specs import BadSpec, changed_properties, parse_spec

SCOPE = {"auth_url": "u", "project": "p", "region": "r"}
SERVER = {"image": "i", "flavor": "f"}


def driver(name):
    return DriverCatalog().driver(f"OS::{name}")


def spec(type_name, **properties):
    return parse_spec(driver(type_name).spec_type, properties)


@pytest.mark.parametrize("order", [1, -1])
def test_dropping_a_named_address_keeps_the_one_that_neutron_chose(order):
    api = SimpleNamespace(optional_id=lambda _, id: id, ids_left=lambda _, ids: set(ids))
    before = spec("Neutron::Port", fixed_ips=[{"subnet": "s"}, {"ip_address": "10.0.0.9"}])
    after = spec("Neutron::Port", fixed_ips=[{"subnet": "s"}])
    chosen, named = ({"subnet_id": "s", "ip_address": f"10.0.0.{n}"} for n in (5, 9))
    target = SimpleNamespace(spec=after, earlier=[before])
    assert _new_addresses(api, target, {"fixed_ips": [chosen, named][::order]}) == [chosen]


def test_older_names_blanks_and_numbers_as_text_mean_the_same():
    old = spec(
        "Neutron::Port",
        network="n",
        name="",
        admin_state_up="True",
        fixed_ips=[{"subnet_id": "s", "ip_address": None}],
    )
    assert old == spec("Neutron::Port", network="n", fixed_ips=[{"subnet": "s"}])


@pytest.mark.parametrize(
    ("name", "properties", "words"),
    [
        ("Nova::Server", {"flavor": "f"}, "give image, or a volume"),
        ("Nova::Server", SERVER | {"tags": ["trueup:uid=1"]}, "reserved"),
        ("Nova::Server", SERVER | {"networks": [{"uuid": "a", "network": "b"}]}, "given twice"),
        ("Nova::Server", SERVER | {"networks": [{"fixed_ip": "10.0.0.1"}]}, "give port, network"),
        (
            "Nova::Server",
            SERVER | {"block_device_mapping_v2": [{"volume_id": "a"}] * 2},
            "boot_index",
        ),
        ("Cinder::Volume", {"size": 1, "metadata": {"trueup:store": "x"}}, "reserved"),
        ("Cinder::Volume", {"image": "i"}, "give size"),
        ("Neutron::Subnet", {"network": "n", "cidr": "10.0.0/24"}, "cidr"),
        ("Neutron::Port", {}, "give network"),
        ("Neutron::RouterInterface", {"router": "r"}, "either subnet or port"),
    ],
)
def test_a_mistake_is_named(name, properties, words):
    with pytest.raises(BadSpec, match=words):
        spec(name, **properties)


@pytest.mark.parametrize(
    ("change", "replaced"),
    [
        ({"flavor": "g"}, False),
        ({"flavor": "g", "flavor_update_policy": "REPLACE"}, True),
        ({"image": "j"}, False),
        ({"image": "j", "image_update_policy": "REPLACE"}, True),
        ({"user_data": "x"}, True),
        ({"user_data": "x", "user_data_update_policy": "IGNORE"}, False),
        ({"user_data": "x", "user_data_update_policy": "REBUILD"}, False),
        ({"key_name": "k"}, True),
    ],
)
def test_the_update_policies_decide_on_replacement(change, replaced):
    old, new = spec("Nova::Server", **SERVER), spec("Nova::Server", **SERVER | change)
    forcing = driver("Nova::Server").forces_replacement(old, new, changed_properties(old, new))
    assert bool(forcing) == replaced


def test_a_volume_grows_in_place_but_does_not_shrink():
    small, large = spec("Cinder::Volume", size=1), spec("Cinder::Volume", size=2)
    assert not driver("Cinder::Volume").forces_replacement(small, large, ["size"])
    assert driver("Cinder::Volume").forces_replacement(large, small, ["size"])


def test_only_a_boot_volume_is_an_immovable_claim():
    disks = [
        {"device_name": "vda", "volume_id": "root"},
        {"device_name": "vdb", "volume_id": "data"},
    ]
    server = spec(
        "Nova::Server", flavor="f", block_device_mapping=disks, networks=[{"port": "nic"}]
    )
    claims = driver("Nova::Server").claims(server, SCOPE)
    movable = {claim.key.rpartition(":")[2]: claim.movable for claim in claims}
    assert movable == {"root": False, "data": True, "nic": True}


@pytest.mark.parametrize(
    ("form", "text", "sent"),
    [
        ("HEAT_CFNTOOLS", "echo hi", "#!/bin/sh\necho hi"),
        ("HEAT_CFNTOOLS", "# set up\necho hi", "#!/bin/sh\n# set up\necho hi"),
        ("HEAT_CFNTOOLS", "\n#!/bin/bash\nls", "#!/bin/bash\nls"),
        ("HEAT_CFNTOOLS", "#cloud-config\n{}", "#cloud-config\n{}"),
        ("HEAT_CFNTOOLS", "Content-Type: multipart/mixed", "Content-Type: multipart/mixed"),
        ("RAW", " echo hi", " echo hi"),
        ("SOFTWARE_CONFIG", "echo hi", "echo hi"),
    ],
)
def test_user_data_is_something_cloud_init_runs(form, text, sent):
    server = spec("Nova::Server", **SERVER, user_data=text, user_data_format=form)
    assert base64.b64decode(user_data(server)).decode() == sent


@pytest.mark.parametrize("text", [None, "Mine", "x" * 255])
def test_the_marker_follows_a_description_and_fits(text):
    own = marker.Marker("store", "a" * 32)
    marked = own.after(text)
    assert len(marked) <= 255
    assert marker.in_text(marked) == own
    assert marker.strip(marked)[:100] == (text or "")[:100]


def test_two_spellings_of_a_rule_are_one_rule():
    rule = {"direction": "ingress", "ethertype": "IPv4"}
    long = {"protocol": "TCP", "port_range_min": 1, "port_range_max": 65535}
    assert identity(rule | long | {"remote_ip_prefix": "0.0.0.0/0"}) == identity(
        rule | {"protocol": 6}
    )
    assert identity(rule | {"protocol": "tcp"}) != identity(rule | {"protocol": "udp"})


@pytest.mark.parametrize(
    ("status", "name", "message", "kind"),
    [
        (409, "OverQuota", "Quota exceeded for resources: ['port'].", "capacity"),
        (403, "forbidden", "Quota exceeded for cores", "capacity"),
        (413, "overLimit", "VolumeLimitExceeded: Maximum number of volumes", "capacity"),
        (403, "forbidden", "Policy doesn't allow it", "permanent"),
        (409, "conflictingRequest", "Port 1 is still in use.", "conflict"),
        (400, "badRequest", "Invalid volume: Volume status must be available", "conflict"),
        (409, "IpAddressAlreadyAllocated", "IP address already allocated", "permanent"),
        (409, "conflictingRequest", "Key pair 'quota' already exists.", "permanent"),
        (400, "badRequest", "Invalid key_name provided.", "permanent"),
        (400, "badRequest", "Instance has not been resized.", "conflict"),
        (501, "notImplemented", "Unable to set password on instance", "permanent"),
        (404, "itemNotFound", "Instance 1 could not be found.", "gone"),
        (429, "overLimit", "Slow down", "throttled"),
        (401, "error", "Requires authentication", "credentials"),
        (500, "computeFault", "Unexpected API Error", "transient"),
    ],
)
def test_a_refusal_has_its_class(status, name, message, kind):
    error = refusal("Nova", status, json.dumps({name: {"message": message}}), mutating=True)
    assert (error.kind, error.in_doubt) == (kind, kind == "transient")
    assert message in str(error)


@pytest.mark.parametrize(
    "page", ["<h1>Not Found</h1>", '{"message": "no Route matched"}', '{"error": {"message": ""}}']
)
def test_a_proxy_s_404_page_is_not_absence(page):
    error = refusal("Nova", 404, page, mutating=False)
    assert error.kind is ErrorClass.TRANSIENT


def test_the_sdk_is_needed_only_to_connect_and_its_absence_names_the_extra():
    program = """
import sys
sys.modules["openstack"] = sys.modules["keystoneauth1"] = None
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.openstack import TYPES
drivers = [DriverCatalog().driver(name) for name in TYPES]
drivers[0].scope(".")
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "InputError: OpenStack types need the 'openstack' extra" in ran.stderr
