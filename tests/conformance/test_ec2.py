"""The EC2 types keep the rules, under the strict layer."""

import pytest

from tests.conformance import test_local, test_records
from tests.conformance.ec2_cases import CASES, Ground
from tests.openstack.test_conformance import CASES as OPENSTACK_CASES
from tests.support.proxy import MUTATING
from tests.support.sampling import sampled
from trueup.drivers.catalog import BUILT_IN
from trueup.testing import check_driver

# One with a client token, one that is sought by its tags, and one with no room for a marker.
SAMPLE = ("AWS::EC2::Instance", "AWS::EC2::EIP", "AWS::EC2::Route")


def test_every_built_in_type_has_a_case():
    cases = {*CASES, *test_local.CASES, *test_records.CASES, *OPENSTACK_CASES}
    # That one is checked in tests/resalloc/test_driver.py.
    # A service's provider is the store itself, so the simulator tests it instead.
    assert cases | {"Trueup::ResallocMachine", "Trueup::Service"} == set(BUILT_IN)


@pytest.mark.parametrize("name", sampled(CASES, SAMPLE))
def test_an_ec2_type_conforms(name, aws):
    driver_type = test_local.driver_type(name)
    sample = CASES[name](Ground(aws), aws.ec2)
    before = aws.census().ids()
    aws.knobs(hide_reads=1)

    checked = check_driver(
        driver_type, **sample, lose_reply=lambda: aws.proxy.drop_reply(MUTATING), timeout=30
    )

    assert checked >= test_local.ALWAYS | {"batch", "create twice", "import"}
    assert ("list_owned" in checked) == driver_type.marked
    assert {"update", "drift"} <= checked or not driver_type.in_place
    assert aws.census().ids() == before
