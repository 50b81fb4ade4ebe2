"""Signing in, scope, paging, names and custom constraints, on the lab."""

import uuid
from pathlib import Path

import pytest

from tests.support.openstack.dialect import UNAVAILABLE
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.connection import NOVA, Cloud
from trueup.drivers.openstack.facts import Facts
from trueup.model.driver import Shared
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
