"""What the specs accept and refuse, offline."""

import pytest
from botocore.validate import validate_parameters

from trueup.drivers.catalog import DriverCatalog
from trueup.drivers.ec2 import TYPES
from trueup.drivers.ec2.instance_launch import launch_request
from trueup.drivers.ec2.sdk import new_session
from trueup.model.specs import BadSpec, models_in, parse_spec

CATALOG = DriverCatalog()
IMAGE = {"ImageId": "ami-1"}
RULE = {"GroupId": "sg-1", "IpProtocol": "tcp", "FromPort": 1, "ToPort": 2}


def spec(kind, properties):
    return parse_spec(CATALOG.driver(f"AWS::EC2::{kind}").spec_type, properties)


def undescribed(model):
    for name, field in model.model_fields.items():
        if not field.description:
            yield name
        for nested in models_in(field.annotation):
            yield from undescribed(nested)


@pytest.mark.parametrize("name", TYPES)
def test_declarations_name_real_properties_and_attributes(name):
    driver = CATALOG.driver(name)
    assert driver.__doc__
    assert not list(undescribed(driver.spec_type))
    assert {*driver.in_place, *getattr(driver, "fixed", ())} <= driver.spec_type.model_fields.keys()
    assert {*driver.disruptive, *driver.pinning, *driver.affects} <= {*driver.in_place}
    assert driver.reference in (None, *driver.attributes)


@pytest.mark.parametrize(
    ("kind", "properties", "complaint"),
    [
        ("InternetGateway", {"Tags": [{"Key": "trueup:uid"}]}, "reserved"),
        ("InternetGateway", {"Tags": [{"Key": "AWS:x"}]}, "reserved"),
        ("InternetGateway", {"Tags": [{"Key": "a"}, {"Key": "a"}]}, "given twice"),
        ("InternetGateway", {"Tags": [{"Key": n} for n in range(48)]}, "at most 47"),
        ("VPC", {"CidrBlock": "10.0.0.0"}, "should look like 10.0.0.0/16"),
        ("Route", {"RouteTableId": "rtb-1", "GatewayId": "igw-1"}, "exactly one of Destination"),
        ("SecurityGroupIngress", RULE, "exactly one of CidrIp"),
        ("SecurityGroupIngress", RULE | {"ToPort": None}, "needs FromPort and ToPort"),
        ("SecurityGroupIngress", RULE | {"IpProtocol": "http"}, "should be tcp"),
        ("SecurityGroupIngress", RULE | {"IpProtocol": "icmp", "FromPort": -1}, "an ICMP type"),
        ("KeyPair", {"KeyName": "a"}, "'PublicKeyMaterial' is required"),
        ("KeyPair", {"KeyName": "a", "PublicKeyMaterial": "BEGIN PRIVATE KEY"}, "a private key"),
        ("Volume", {"AvailabilityZone": "us-east-1a"}, "Size or SnapshotId"),
        ("Instance", {}, "ImageId or LaunchTemplate"),
        ("Instance", IMAGE | {"UserData": "#!/bin/sh"}, "Fn::Base64"),
        ("Instance", IMAGE | {"UserData": "A" * 24000}, "AWS allows 16384"),
        ("Instance", IMAGE | {"NetworkInterfaces": [{"DeviceIndex": 1}]}, "DeviceIndex 0"),
        (
            "Instance",
            IMAGE | {"SubnetId": "subnet-1", "NetworkInterfaces": [{"DeviceIndex": 0}]},
            "set SubnetId on an interface",
        ),
    ],
)
def test_mistakes_are_refused_before_any_call(kind, properties, complaint):
    with pytest.raises(BadSpec, match=complaint):
        spec(kind, properties)


def test_spelling_is_no_change():
    tags = [{"Key": "a", "Value": True}, {"Key": "b", "Value": 1}]
    spelled = [{"Key": "b", "Value": "1"}, {"Key": "a", "Value": "true"}]
    assert spec("Instance", IMAGE | {"Monitoring": True, "Tags": tags}) == spec(
        "Instance", IMAGE | {"Monitoring": "true", "Tags": spelled, "UserData": ""}
    )
    assert spec("Instance", IMAGE) == spec(
        "Instance", IMAGE | {"KeyName": "", "Tenancy": "default"}
    )
    volume = {"AvailabilityZone": "us-east-1a", "Size": 1}
    assert spec("Volume", volume) == spec("Volume", volume | {"Encrypted": False, "SnapshotId": ""})


def test_a_full_launch_fits_the_service_model_and_leaves_nothing_behind():
    full = spec(
        "Instance",
        {
            "LaunchTemplate": {"LaunchTemplateName": "base", "Version": 3},
            "KeyName": "",
            "IamInstanceProfile": "web",
            "NetworkInterfaces": [
                {
                    "DeviceIndex": "0",
                    "GroupSet": ["sg-1"],
                    "AssociatePublicIpAddress": "false",
                    "PrivateIpAddresses": [{"PrivateIpAddress": "10.0.0.5", "Primary": "true"}],
                },
                {"DeviceIndex": 1, "NetworkInterfaceId": "eni-1"},
            ],
            "BlockDeviceMappings": [
                {"DeviceName": "/dev/sdf", "Ebs": {"VolumeSize": "9", "Throughput": 200}},
                {"DeviceName": "/dev/sdg", "NoDevice": {}},
                {"DeviceName": "/dev/sdh", "VirtualName": "ephemeral0"},
            ],
            "Tags": [{"Key": "Name", "Value": "web"}],
            "PropagateTagsToVolumeOnCreation": True,
            "PlacementGroupName": "close",
            "Tenancy": "dedicated",
            "CpuOptions": {"CoreCount": 1},
            "CreditSpecification": {"CPUCredits": "unlimited"},
            "Monitoring": False,
        },
    )
    assert parse_spec(type(full), full.model_dump(mode="json")) == full
    request = launch_request(full, "token", [])
    session = new_session()
    launch = session.get_service_model("ec2").operation_model("RunInstances")
    validate_parameters(request, launch.input_shape)
    assert "KeyName" not in request
    assert request["BlockDeviceMappings"][0]["Ebs"]["DeleteOnTermination"] is True
    assert [each.get("DeleteOnTermination") for each in request["NetworkInterfaces"]] == [
        True,
        None,
    ]
    assert request["NetworkInterfaces"][0]["AssociatePublicIpAddress"] is False
