"""The fixture itself: the other tests are only as good as its census and its proxy."""

import json
import os
import subprocess
import sys

import openstack as sdk
import pytest

from tests.support.openstack.census import KINDS, empty
from tests.support.openstack.client import eventually
from tests.support.openstack.dialect import Dialect, Refusal
from tests.support.proxy import MUTATING
from tests.support.wire import Request

ID = "0b1c2d3e-0000-4000-8000-0123456789ab"


def test_the_census_sees_every_kind_and_clean_up_removes_it(openstack):
    api = openstack.api
    network = openstack.private_network()["id"]
    assert openstack.census().counts() == {}

    own = api.create("network", "network")["id"]
    api.create("network", "subnet", network_id=own, ip_version=4, cidr="10.9.0.0/24")
    api.create("network", "router")
    api.create("network", "security_group", name="web")
    (default,) = api("GET", "network", "/security-groups?name=default")["security_groups"]
    api.create(
        "network", "security_group_rule", security_group_id=default["id"], direction="ingress"
    )
    (public,) = api("GET", "network", "/networks?name=public")["networks"]
    api.create("network", "floatingip", floating_network_id=public["id"])
    api("POST", "compute", "/os-keypairs", {"keypair": {"name": "key"}})
    group = {"server_group": {"name": "group", "policy": "affinity"}}
    api("POST", "compute", "/os-server-groups", group)
    image = api("GET", "image", "/images")["images"][0]["id"]
    volume = api.create("volumev3", "volume", size=1, imageRef=image)["id"]
    eventually("a volume", lambda: openstack.census("volumes").volumes[0]["status"] == "available")
    api.create("volumev3", "backup", volume_id=volume)
    eventually("a backup", lambda: openstack.census("backups").backups[0]["status"] == "available")
    api.create(
        "compute",
        "server",
        name="server",
        flavorRef=openstack.connection.compute.find_flavor("m1.tiny").id,
        networks=[{"uuid": network}],
        block_device_mapping_v2=[
            {"uuid": volume, "source_type": "volume", "destination_type": "volume", "boot_index": 0}
        ],
    )
    eventually("the server", lambda: openstack.census("servers").servers[0]["status"] != "BUILD")
    # A new group has two rules of its own.
    assert openstack.census().counts() == dict.fromkeys(KINDS, 1) | {"rules": 3}
    assert openstack.proxy.log == []

    empty(api, openstack.admin)
    assert openstack.census().counts() == {}


def test_every_service_is_reached_through_the_proxy(openstack):
    with sdk.connect() as cloud:
        assert list(cloud.compute.servers()) == list(cloud.block_storage.volumes()) == []
        assert cloud.image.find_image("lab-image-1")
        cloud.network.create_network()
        openstack.proxy.fail(Refusal(409, "No more.", "OverQuota"), on="POST /networks")
        with pytest.raises(sdk.exceptions.ConflictException, match="No more"):
            cloud.network.create_network()

    proxy = openstack.proxy
    assert {"GET /servers/detail", "GET /volumes/detail", "GET /images"} <= set(proxy.actions())
    assert proxy.actions(MUTATING) == ["POST /networks"] * 2
    assert openstack.census().counts() == {"networks": 1}
    for endpoint in openstack.api.endpoints.values():
        origin = endpoint.split("/")[2].encode()
        assert not any(origin in entry.reply.body for entry in proxy.log)


@pytest.mark.parametrize(
    ("method", "path", "action", "mutating"),
    [
        ("POST", "/identity/v3/auth/tokens", "POST /auth/tokens", False),
        ("GET", "/compute/v2.1/", "GET /compute", False),
        ("GET", "/network/v2.0/ports?name=a/b", "GET /ports", False),
        ("DELETE", f"/volumev3/v3/{'a' * 32}/volumes/{ID}", "DELETE /volumes/{id}", True),
        ("DELETE", "/compute/v2.1/os-keypairs/mine", "DELETE /os-keypairs/{id}", True),
        ("POST", f"/compute/v2.1/servers/{ID}/action", "POST /servers/{id}/action os-stop", True),
    ],
)
def test_requests_are_named(method, path, action, mutating):
    request = Request(method, path, {}, json.dumps({"os-stop": None}).encode())
    assert Dialect().classify(request) == (action, mutating)


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
def test_a_missing_lab_skips_but_fails_in_ci(ci, status, tmp_path, request):
    test = f"{__file__}::test_every_service_is_reached_through_the_proxy"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-m", "lab", "-p", "no:cacheprovider", test],
        env=os.environ | {"CI": ci, "OPENSTACK_LAB_DIR": str(tmp_path)},
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert run.returncode == status
    assert "no OpenStack lab is up" in run.stdout
