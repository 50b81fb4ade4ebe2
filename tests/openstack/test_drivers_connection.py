"""Signing in, scope, paging, names and custom constraints, on the lab."""

import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from tests.openstack.stack import resource, succeeds
from tests.support.openstack.client import eventually
from tests.support.openstack.dialect import UNAUTHORIZED, UNAVAILABLE
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.association import ServerAssociationSpec
from trueup.drivers.openstack.connection import NOVA, Cloud
from trueup.drivers.openstack.facts import Facts
from trueup.model.driver import Shared, Target
from trueup.model.errors import DriverError, ErrorClass


def connect():
    cloud = Cloud()
    return Api(cloud, cloud.scope())


def failure(call, *arguments):
    with pytest.raises(DriverError) as caught:
        call(*arguments)
    return caught.value


def test_no_configuration_is_a_credentials_error(monkeypatch, tmp_path):
    (tmp_path / "clouds.yaml").write_text("clouds: {}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    error = failure(DriverCatalog().driver("OS::Neutron::Net").scope, Path())
    assert error.kind is ErrorClass.CREDENTIALS
    assert "OS_CLOUD" in str(error)


def test_the_scope_is_the_same_however_it_is_configured_and_calls_stay_in_it(
    openstack, monkeypatch
):
    scope = connect().scope
    monkeypatch.delenv("OS_CLOUD")
    for name, value in openstack.variables.items():
        monkeypatch.setenv(name, value.removesuffix("v3"))
    monkeypatch.delenv("OS_REGION_NAME")
    assert connect().scope == scope

    elsewhere = Api(Cloud(), {**scope, "project": "another"})
    assert failure(elsewhere.all, kinds.PORTS).kind is ErrorClass.CREDENTIALS
    assert openstack.proxy.count("GET /ports") == 0

    monkeypatch.setenv("OS_PASSWORD", "wrong")
    cloud = Cloud()
    assert failure(cloud.scope).kind is ErrorClass.CREDENTIALS
    monkeypatch.setenv("OS_PASSWORD", openstack.variables["OS_PASSWORD"])
    assert cloud.scope() == scope


def test_an_outage_during_discovery_is_not_taken_for_an_old_cloud(openstack):
    api = connect()
    outage = openstack.proxy.fail(UNAVAILABLE, "GET /compute")
    assert failure(api.supports, NOVA, (2, 52)).kind is ErrorClass.TRANSIENT
    outage.lift()
    assert api.supports(NOVA, (2, 52))


def test_lists_are_read_to_their_end_and_long_filters_are_split(openstack):
    made = {openstack.api.create("network", "network", name="twin")["id"] for _ in range(3)}
    api = connect()

    assert {raw["id"] for raw in api.all(kinds.NETWORKS, name="twin", limit=2)} == made
    assert len(api.all(kinds.FLAVORS, limit=1)) >= 3
    assert len(api.all(kinds.IMAGES, limit=1)) >= 2
    ids = [*made, *(str(uuid.uuid4()) for _ in range(300))]
    assert api.by_id(kinds.NETWORKS, ids).keys() == made

    error = failure(api.id_of, kinds.NETWORKS, "twin")
    assert error.kind is ErrorClass.PERMANENT
    assert all(id in str(error) for id in made)


def test_custom_constraints_ask_the_cloud(openstack):
    network = openstack.private_network(routed=False)
    facts = Facts(Shared())
    good = {
        "nova.flavor": "m1.tiny",
        "glance.image": "lab-image-1",
        "neutron.network": network["id"],
        "neutron.subnet": "private-subnet",
        "neutron.security_group": "default",
        "nova.keypair": "",
        "designate.zone": "not checked",
    }
    assert [facts.constraint(*each) for each in good.items()] == [None] * len(good)
    for name in ("nova.flavor", "glance.image", "nova.keypair", "nova.server", "cinder.volume"):
        for value in ("missing", str(uuid.uuid4())):
            assert value in facts.constraint(name, value)
    assert facts.project_id() == openstack.id


def test_only_the_same_keystone_project_and_region_are_in_reach(openstack, monkeypatch, tmp_path):
    driver = DriverCatalog().driver("OS::Nova::Server")
    scope = driver.scope(tmp_path)
    assert driver.out_of_reach(scope) is None
    for key in ("auth_url", "project", "region"):
        assert f"{key} other (now {scope[key]})" in driver.out_of_reach({**scope, key: "other"})

    fresh = DriverCatalog().driver("OS::Nova::Server")
    openstack.proxy.fail(UNAVAILABLE, "POST /auth/tokens")
    assert failure(fresh.out_of_reach, scope).kind is ErrorClass.TRANSIENT

    (tmp_path / "clouds.yaml").write_text("clouds: {}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.delenv("OS_CLOUD")
    assert fresh.out_of_reach(scope) == "no OpenStack cloud is configured"


@pytest.mark.sweep_only
def test_a_revoked_token_is_renewed_and_a_deleted_credential_is_refused(openstack, monkeypatch):
    path = f"/users/{connect().cloud.user()}/application_credentials"
    made = openstack.api("POST", "identity", path, {"application_credential": {"name": "ci"}})
    made = made["application_credential"]
    monkeypatch.delenv("OS_CLOUD")
    monkeypatch.setenv("OS_AUTH_URL", openstack.variables["OS_AUTH_URL"])
    monkeypatch.setenv("OS_AUTH_TYPE", "v3applicationcredential")
    monkeypatch.setenv("OS_APPLICATION_CREDENTIAL_ID", made["id"])
    monkeypatch.setenv("OS_APPLICATION_CREDENTIAL_SECRET", made["secret"])
    api = connect()

    openstack.proxy.fail(UNAUTHORIZED, "POST /networks", times=1)
    api.create(kinds.NETWORKS, {})
    assert openstack.census("networks").counts() == {"networks": 1}

    openstack.api("DELETE", "identity", f"{path}/{made['id']}")
    assert failure(connect).kind is ErrorClass.CREDENTIALS


@pytest.mark.sweep_only
def test_a_list_whose_place_is_lost_or_that_is_not_offered_is_not_absence(openstack):
    api = connect()
    for kind in (kinds.NETWORKS, kinds.SERVERS, kinds.VOLUMES, kinds.IMAGES):
        error = failure(lambda kind=kind: api.all(kind, limit=1, marker=str(uuid.uuid4())))
        assert error.kind is ErrorClass.TRANSIENT
    error = failure(api.all, kinds.QOS_POLICIES)
    assert error.kind is ErrorClass.PERMANENT and "does not offer qos/policies" in str(error)


@pytest.mark.sweep_only
def test_an_image_is_found_with_a_colon_in_its_name_and_when_it_is_hidden(openstack):
    image = openstack.api("POST", "image", "/images", {"name": "debian:12"})["id"]
    hidden = openstack.api("POST", "image", "/images", {"os_hidden": True})["id"]
    try:
        assert connect().id_of(kinds.IMAGES, "debian:12") == image
        assert Facts(Shared()).constraint("glance.image", hidden) is None
    finally:
        for each in (image, hidden):
            openstack.api.discard("image", f"/images/{each}")


@pytest.mark.sweep_only
def test_a_link_with_no_id_is_gone_with_its_end(openstack):
    driver = DriverCatalog().driver("OS::Nova::FloatingIPAssociation")
    spec = ServerAssociationSpec(floating_ip=str(uuid.uuid4()), server_id=str(uuid.uuid4()))
    target = Target("store", uuid.uuid4().hex, "app", "link", spec, driver.scope(Path()))
    wanted, leaving = driver.observe([target, replace(target, deleting=True)])
    assert "has no port" in str(wanted) and leaving == []


@pytest.mark.sweep_only
def test_a_key_may_be_named_like_an_address_and_a_snapshot_is_not_waited_for(openstack, stack):
    key = resource("Nova::KeyPair", name="me@example.org")
    stack.write(key=key, data=resource("Cinder::Volume", size=1))
    succeeds(stack.apply())
    (volume,) = openstack.census("volumes").volumes
    snapshot = openstack.api.create("volumev3", "snapshot", volume_id=volume["id"])["id"]
    try:
        assert f"have to be deleted first: {snapshot}" in stack.destroy().verdict
    finally:
        path = f"/snapshots/{snapshot}"
        eventually(
            "the snapshot",
            lambda: openstack.api("GET", "volumev3", path)["snapshot"]["status"] != "creating",
        )
        openstack.api.discard("volumev3", path)
    stack.assert_destroys(openstack)
