"""Scopes, credentials, error classes and what templates can ask of the account."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from botocore.utils import parse_timestamp

from tests.support.aws import errors
from tests.support.aws.errors import AwsError, signed_for
from tests.support.proxy import FaultProxy
from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.ec2.facts import Facts
from trueup.drivers.ec2.sdk import new_session, timestamp
from trueup.drivers.ec2.volume import VolumeKind
from trueup.model.driver import Shared
from trueup.model.errors import DriverError, ErrorClass, InputError


def failure(call, *arguments):
    with pytest.raises(DriverError) as raised:
        call(*arguments)
    return raised.value


def test_errors_get_their_class_and_are_never_retried(aws, bench):
    gateway = bench.plan("InternetGateway")
    cases = [
        (errors.THROTTLED, ErrorClass.THROTTLED, False),
        (errors.NO_CAPACITY, ErrorClass.CAPACITY, False),
        (AwsError("VpcLimitExceeded", "Too many."), ErrorClass.CAPACITY, False),
        (AwsError("TagLimitExceeded", "Too many."), ErrorClass.PERMANENT, False),
        (errors.INTERNAL, ErrorClass.TRANSIENT, True),
        (AwsError("Unheard", "Of.", 502), ErrorClass.TRANSIENT, True),
        (AwsError("DependencyViolation", "In\nuse."), ErrorClass.CONFLICT, False),
        (AwsError("InvalidVpcID.NotFound", "Not yet."), ErrorClass.GONE, False),
        (AwsError("InvalidAMIID.NotFound", "Never."), ErrorClass.PERMANENT, False),
        (AwsError("InvalidParameterValue", "Invalid IAM Instance Profile"), ErrorClass.GONE, False),
        (AwsError("PriorRequestNotComplete", "Later."), ErrorClass.THROTTLED, False),
        (errors.EXPIRED, ErrorClass.CREDENTIALS, False),
    ]
    for error, kind, in_doubt in cases:
        aws.proxy.fail(error, "CreateInternetGateway", times=1)
        raised = failure(gateway.driver.create, gateway.target)
        assert (raised.kind, raised.in_doubt) == (kind, in_doubt), error
        assert error.code in str(raised)
        assert "\n" not in str(raised)
    assert aws.proxy.count("CreateInternetGateway") == len(cases)


def test_a_failed_look_is_an_error_and_not_absence(aws, bench):
    gateway = bench.make("InternetGateway")
    aws.proxy.fail(errors.UNAVAILABLE, times=1)
    assert failure(gateway.look).kind is ErrorClass.TRANSIENT
    # Parses as a successful reply with nothing in it.
    aws.proxy.fail(AwsError("Portal", "Please sign in.", 200), times=1)
    assert failure(gateway.look).kind is ErrorClass.TRANSIENT


def test_an_empty_reply_is_neither_an_object_nor_a_value(aws, bench):
    gateway, portal = bench.plan("InternetGateway"), AwsError("Portal", "Please sign in.", 200)
    instance = bench.instance(DisableApiTermination=True)
    (found,) = instance.look()
    aws.proxy.fail(portal)
    raised = failure(gateway.driver.create, gateway.target)
    assert (raised.kind, raised.in_doubt) == (ErrorClass.TRANSIENT, True)
    assert failure(instance.next_step, found).kind is ErrorClass.TRANSIENT
    facts = Facts(Shared())
    for question in facts.account, lambda: facts.zones(""), lambda: facts.ssm_parameter("/a"):
        assert failure(question).kind is ErrorClass.TRANSIENT


@pytest.mark.parametrize(
    ("kind", "state", "ending"),
    [("Subnet", "failed-insufficient-capacity", "broken"), ("VPC", "deleting", "going")],
)
def test_a_state_that_leads_nowhere_is_not_waited_out(kind, state, ending):
    driver = DriverCatalog().driver(f"AWS::EC2::{kind}")
    for each in state, "pending":
        found = driver.found({driver.id_key: "id", "State": each})
        assert bool(getattr(found, ending)) == (each == state)


def test_a_route_that_was_learnt_is_not_the_declared_one():
    route = DriverCatalog().driver("AWS::EC2::Route")
    wanted = {"DestinationCidrBlock": "10.1.0.0/16", "GatewayId": "vgw-1"}
    spec = route.spec_type(RouteTableId="rtb-1", **wanted)
    origins = "CreateRoute", "EnableVgwRoutePropagation", "Advertisement"
    found = [route.link_in({"Routes": [wanted | {"Origin": each}]}, spec) for each in origins]
    assert list(map(bool, found)) == [True, False, False]


def test_every_volume_type_of_the_sdk_can_be_asked_for():
    known = new_session().get_service_model("ec2").shape_for("VolumeType").enum
    assert set(get_args(VolumeKind)) == set(known)


def test_a_connection_that_was_never_made_leaves_no_doubt(bench, moto_server, monkeypatch):
    with FaultProxy(moto_server.url, errors.AwsDialect) as short_lived:
        monkeypatch.setenv("AWS_ENDPOINT_URL", short_lived.url)
        gateway = bench.plan("InternetGateway")
    raised = failure(gateway.driver.create, gateway.target)
    assert (raised.kind, raised.in_doubt) == (ErrorClass.TRANSIENT, False)


@pytest.mark.parametrize("moved", [{"account": "999999999999"}, {"endpoint": "aws"}])
def test_only_the_recorded_scope_may_call_an_object_absent(aws, bench, moved):
    gateway = bench.make("InternetGateway")
    gateway.note(scope={**gateway.target.scope, **moved})
    aws.proxy.log.clear()
    assert failure(gateway.look).kind is ErrorClass.CREDENTIALS
    assert failure(gateway.driver.delete, gateway.target).kind is ErrorClass.CREDENTIALS
    assert set(aws.proxy.actions()) <= {"GetCallerIdentity"}


def test_calls_go_to_the_recorded_region(aws, bench):
    gateway = bench.plan("InternetGateway")
    assert gateway.target.scope == {
        "endpoint": aws.url,
        "account": aws.account,
        "region": aws.region,
    }
    gateway.note(scope={**gateway.target.scope, "region": "eu-west-1"}).create()
    assert signed_for(aws.proxy.log[-1].request)[1] == "eu-west-1"
    assert aws.proxy.count("GetCallerIdentity") == 1


def test_renewed_credentials_are_picked_up_and_their_account_is_checked(aws, bench, monkeypatch):
    gateway = bench.make("InternetGateway")
    aws.proxy.fail(errors.EXPIRED, times=1)
    assert failure(gateway.look).kind is ErrorClass.CREDENTIALS
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "999999999999")
    assert "the account is now 999999999999" in str(failure(gateway.look))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "renewed")
    assert gateway.look()


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("AWS_DEFAULT_REGION", None, "no AWS region"),
        ("AWS_ACCESS_KEY_ID", None, "no AWS credentials"),
        ("AWS_PROFILE", "missing", "missing"),
        ("AWS_REGION", "not a region", "not a region"),
    ],
)
def test_bad_configuration_is_named(bench, monkeypatch, name, value, hint):
    monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name)
    raised = failure(bench.catalog.driver("AWS::EC2::VPC").scope, Path())
    assert raised.kind is ErrorClass.CREDENTIALS
    assert hint in str(raised)


def test_a_missing_sdk_names_the_extra(bench, monkeypatch):
    monkeypatch.delitem(sys.modules, "trueup.drivers.ec2.sdk")
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(InputError, match=r"trueup\[aws\]"):
        bench.plan("InternetGateway")


def test_loading_the_drivers_imports_no_sdk():
    program = (
        "import sys; from trueup.drivers import catalog, ec2; from trueup.drivers.ec2 import facts;"
        "[catalog.DriverCatalog().driver(name) for name in ec2.TYPES];"
        "sys.exit('botocore' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_the_sdk_is_botocore_alone():
    program = "import sys, trueup.drivers.ec2.sdk; sys.exit('boto3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_facts(aws, bench):
    facts = Facts(bench.catalog.shared)
    assert (facts.region(), facts.account()) == (aws.region, aws.account)
    assert facts.zones("")[:2] == ["us-east-1a", "us-east-1b"]
    ssm = aws.client("ssm")
    ssm.put_parameter(Name="/shop/image", Value=aws.image, Type="String")
    ssm.put_parameter(Name="/shop/password", Value="secret", Type="SecureString")
    assert facts.ssm_parameter("/shop/image") == aws.image
    assert "SecureString" in str(failure(facts.ssm_parameter, "/shop/password"))
    assert "/shop/none" in str(failure(facts.ssm_parameter, "/shop/none"))


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-01T10:20:30.000Z",
        "2026-03-01T10:20:30+02:00",
        "Sun, 01 Mar 2026 10:20:30 GMT",
        "20260301",
        1772360430.5,
    ],
)
def test_times_are_read_as_the_sdk_reads_them(value):
    assert timestamp(value) == parse_timestamp(value)
