"""The shipped EC2 example, through its whole life."""

from pathlib import Path

import pytest

import trueup
from tests.ec2_stacks.stack import NEW_IMAGE, OLD_IMAGE, changes, tags_of
from tests.support.proxy import MUTATING, PATIENCE

EXAMPLE = Path(__file__).parents[2] / "examples" / "aws" / "ec2-web.yaml"


def apply(**parameters):
    result = trueup.apply(EXAMPLE, parameters=parameters, yes=True, timeout=PATIENCE)
    assert result.ok, result.verdict
    assert changes(trueup.plan(EXAMPLE)) == {}
    return result


@pytest.fixture
def first(aws):
    return apply(ImageId=OLD_IMAGE)


def test_it_applies_replans_empty_and_destroys_to_nothing(aws, first):
    census = aws.census()
    assert set(census.counts().values()) == {1}
    assert first.plan.changes["create"] == 12
    assert first.outputs == {
        "Url": f"http://{census.one('EIP')['PublicIp']}/",
        "InstanceId": census.one("Instance")["InstanceId"],
        "VolumeId": census.one("Volume")["VolumeId"],
    }
    assert census.one("Instance")["SourceDestCheck"] is False

    made = aws.proxy.count(MUTATING)
    apply()
    assert aws.proxy.count(MUTATING) == made

    aws.knobs(mounted_volumes=True)
    assert trueup.destroy("ec2-web", allow_data_loss=True, timeout=PATIENCE).ok
    assert aws.census() == {}


@pytest.mark.sweep_only
def test_it_grows_in_place_and_keeps_address_and_data_over_a_new_image(aws, first):
    grown = apply(Size="large", WebClients="192.0.2.0/24")
    assert changes(grown.plan) == dict.fromkeys(("Web", "WebGroup", "Data"), "update")
    assert grown.outputs == first.outputs
    census = aws.census()
    server = census.one("Instance")
    assert (server["InstanceType"], server["State"]["Name"]) == ("t3.large", "running")
    assert census.one("Volume")["Size"] == 32
    assert census.one("SecurityGroupIngress")["CidrIpv4"] == "192.0.2.0/24"

    renewed = apply(ImageId=NEW_IMAGE).outputs
    census = aws.census()
    assert renewed == first.outputs | {"InstanceId": census.one("Instance")["InstanceId"]}
    assert renewed["InstanceId"] != server["InstanceId"]
    assert census.one("EIP")["InstanceId"] == renewed["InstanceId"]
    assert census.one("VolumeAttachment")["InstanceId"] == renewed["InstanceId"]


def test_it_mends_drift_without_replacing_anything(aws, first):
    before, ec2 = aws.census(), aws.ec2
    server, rule = first.outputs["InstanceId"], before.one("SecurityGroupIngress")
    ec2.modify_instance_attribute(InstanceId=server, SourceDestCheck={"Value": True})
    ec2.create_tags(Resources=[server], Tags=[{"Key": "Name", "Value": "scribbled"}])
    ec2.stop_instances(InstanceIds=[server])
    ec2.disassociate_address(AssociationId=before.one("EIP")["AssociationId"])
    ec2.revoke_security_group_ingress(
        GroupId=rule["GroupId"], SecurityGroupRuleIds=[rule["SecurityGroupRuleId"]]
    )
    table = before.one("RouteTable")["RouteTableId"]
    ec2.delete_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0")

    mended = apply()

    drifted = dict.fromkeys(("Web", "WebGroup", "Address"), "update")
    assert changes(mended.plan) == drifted | {"DefaultRoute": "create"}
    assert mended.outputs == first.outputs
    after = aws.census()
    assert after.counts() == before.counts()
    server = after.one("Instance")
    assert (server["SourceDestCheck"], server["State"]["Name"]) == (False, "running")
    assert tags_of(server)["Name"] == "ec2-web-web"
