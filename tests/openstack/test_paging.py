"""Lists, and turns to write, on replies that the lab cannot be made to give."""

from types import SimpleNamespace

import pytest

from trueup.drivers.openstack import connection, kinds
from trueup.drivers.openstack.api import Api
from trueup.model.errors import DriverError, ErrorClass


def listed(kind, pages):
    def request(*_, query, **__):
        return pages[query.get("marker", [None])[0]]

    return Api(SimpleNamespace(request=request), {}).all(kind)


def link(marker):
    return [{"rel": "next", "href": f"/list?marker={marker}"}]


def test_a_page_that_a_policy_has_emptied_is_not_the_last():
    pages = {None: {"ports": [], "ports_links": link("a")}, "a": {"ports": [1]}}
    assert listed(kinds.PORTS, pages) == [1]


def test_volume_types_have_their_links_in_the_singular():
    pages = {
        None: {"volume_types": [1], "volume_type_links": link("a")},
        "a": {"volume_types": [2]},
    }
    assert listed(kinds.VOLUME_TYPES, pages) == [1, 2]


def test_a_list_that_goes_round_in_a_circle_is_an_error():
    page = {"ports": [1], "ports_links": link("a")}
    with pytest.raises(DriverError, match="does not advance"):
        listed(kinds.PORTS, {None: page, "a": page})


def test_a_change_that_gets_no_turn_is_not_sent_later(monkeypatch):
    monkeypatch.setattr(connection, "REQUEST_TIMEOUT", 0)
    cloud = connection.Cloud()
    for _ in range(connection.NEUTRON.writers):
        cloud._turns[connection.NEUTRON].acquire()
    with pytest.raises(DriverError) as error, cloud._turn(connection.NEUTRON):
        pass
    assert (error.value.kind, error.value.in_doubt) == (ErrorClass.TRANSIENT, False)
