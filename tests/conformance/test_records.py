"""The types that exist only as their records keep the rules."""

import pytest

from tests.conformance.test_local import driver_type
from trueup.drivers.heat.values import ValueDriver
from trueup.testing import ConformanceError, check_driver

CASES = {
    "OS::Heat::CloudConfig": {"cloud_config": {"packages": ["git"]}},
    "OS::Heat::MultipartMime": {"parts": [{"config": "#!/bin/sh\ntrue\n"}]},
    "OS::Heat::None": {},
    "OS::Heat::RandomString": {"length": 16},
    "OS::Heat::SoftwareConfig": {"config": "#!/bin/sh\ntrue\n"},
    "OS::Heat::Value": {"value": "one"},
    "Trueup::Group": {"size": 1, "members": [{"index": 0, "name": "g.0", "ref": "a"}]},
    "Trueup::Member": {"outputs": {"address": "a", "OS::stack_id": "b"}},
    "Trueup::Pool": {"member": {"type": "OS::Heat::None"}},
}


@pytest.mark.parametrize("name", CASES)
def test_a_record_only_type_conforms(name):
    assert check_driver(driver_type(name), CASES[name])


def test_a_value_follows_its_update():
    assert "lost step" in check_driver(ValueDriver, {"value": "one"}, changed={"value": "two"})


def test_a_value_that_kept_its_old_attribute_would_be_caught():
    class Stale(ValueDriver):
        def observe(self, targets):
            return [None] * len(targets)

    with pytest.raises(ConformanceError, match="foreseen as 'two', but is 'one'"):
        check_driver(Stale, {"value": "one"}, changed={"value": "two"})


def test_a_driver_that_looks_only_by_id_has_to_be_idempotent():
    class Forgetful(ValueDriver):
        idempotent = False

    with pytest.raises(ConformanceError, match="a lost create would be made twice"):
        check_driver(Forgetful, {"value": "one"})
