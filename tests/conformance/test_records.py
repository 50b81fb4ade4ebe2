"""The OS::Heat types, which exist only as their records, keep the rules."""

import pytest

from tests.conformance.test_local import driver_type
from trueup.testing import check_driver

CASES = {
    "OS::Heat::CloudConfig": {"cloud_config": {"packages": ["git"]}},
    "OS::Heat::MultipartMime": {"parts": [{"config": "#!/bin/sh\ntrue\n"}]},
    "OS::Heat::None": {},
    "OS::Heat::RandomString": {"length": 16},
    "OS::Heat::SoftwareConfig": {"config": "#!/bin/sh\ntrue\n"},
    "OS::Heat::Value": {"value": "one"},
}


@pytest.mark.parametrize("name", CASES)
def test_a_record_only_type_conforms(name):
    assert check_driver(driver_type(name), CASES[name])
