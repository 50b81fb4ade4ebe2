"""The three orders of replacement, and the guard on data."""

import pytest

import trueup
from tests.ec2_stacks.stack import (
    NEW_IMAGE,
    OLD_IMAGE,
    UNKNOWN_IMAGE,
    changes,
    instance,
    machines,
    network,
    ref,
    resource,
    volume,
)
from tests.support.aws.errors import form
from tests.support.proxy import MUTATING


def change(aws, stack, **resources):
    """Apply an edit. Returns its result, and the mutating requests that AWS took."""
    start = len(aws.proxy.log)
    result = stack.write(**resources).try_apply()
    taken = [e.action for e in aws.proxy.log[start:] if MUTATING(e) and e.reply.status == 200]
    return result, taken


def order_of(result, name):
    (action,) = (each for each in result.plan.actions if each.resource == name)
    return action.order, action.downtime


def with_address(image):
    return {"Server": instance(image), "Address": resource("EIP", InstanceId=ref("Server"))}


def with_volume(image):
    mount = {"VolumeId": ref("Data"), "Device": "/dev/sdf"}
    return {"Data": volume(), "Server": instance(image, Volumes=[mount])}


def with_attachment(image):
    mount = resource(
        "VolumeAttachment", VolumeId=ref("Data"), InstanceId=ref("Server"), Device="/dev/sdf"
    )
    return {"Data": volume(), "Server": instance(image), "Mount": mount}


def with_fixed_address(image):
    server = instance(image, SubnetId=ref("Subnet"), PrivateIpAddress="10.0.1.10")
    return network() | {"Server": server}


def test_with_no_claim_the_new_one_takes_over_before_the_old_one_goes(aws, stack):
    stack.write(**with_address(OLD_IMAGE)).apply()
    result, sent = change(aws, stack, **with_address(NEW_IMAGE))
    assert result.ok
    assert order_of(result, "Server") == ("create-first", False)
    assert sent == ["RunInstances", "AssociateAddress", "TerminateInstances"]
    census = aws.census()
    assert census.one("EIP")["InstanceId"] == census.one("Instance")["InstanceId"]


def test_with_no_claim_a_failed_successor_leaves_the_old_one_serving(aws, stack):
    stack.write(**with_address(OLD_IMAGE)).apply()
    before = aws.census()
    result, sent = change(aws, stack, **with_address(UNKNOWN_IMAGE))
    assert "InvalidAMIID" in result.verdict
    assert sent == []

    assert change(aws, stack, **with_address(OLD_IMAGE))[0].ok
    assert aws.census().ids() == before.ids()


def test_a_movable_claim_is_released_and_handed_over(aws, stack):
    aws.knobs(mounted_volumes=True)
    stack.write(**with_volume(OLD_IMAGE)).apply()
    data = stack["Data"].id
    result, sent = change(aws, stack, **with_volume(NEW_IMAGE))
    assert result.ok
    assert order_of(result, "Server") == ("hand-over", True)
    assert sent == [
        "StopInstances",
        "DetachVolume",
        "RunInstances",
        "AttachVolume",
        "TerminateInstances",
    ]
    census = aws.census()
    assert census.one("Instance")["ImageId"] == NEW_IMAGE
    assert set(census["VolumeAttachment"]) == {f"{data}|{stack['Server'].id}"}


@pytest.mark.parametrize(
    ("image", "doomed", "cause"),
    [(UNKNOWN_IMAGE, 0, "InvalidAMIID"), (NEW_IMAGE, 1, "VolumeLimitExceeded")],
    ids=["refused", "dies after launch"],
)
def test_a_movable_claim_is_handed_back_when_the_successor_fails(aws, stack, image, doomed, cause):
    stack.write(**with_volume(OLD_IMAGE)).apply()
    before = aws.census()
    aws.knobs(mounted_volumes=True, doomed_launches=doomed)
    result, sent = change(aws, stack, **with_volume(image))
    assert result.verdict.startswith("apply failed: create failed on Server: ")
    assert cause in result.verdict
    assert "DetachVolume" in sent
    after = aws.census()
    assert after.ids() == before.ids()
    assert after.one("Instance")["State"]["Name"] == "running"
    assert after.one("VolumeAttachment")["State"] == "attached"


def test_an_immovable_claim_has_the_old_one_deleted_first(aws, stack):
    stack.write(**with_fixed_address(OLD_IMAGE)).apply()
    result, sent = change(aws, stack, **with_fixed_address(NEW_IMAGE))
    assert result.ok
    assert order_of(result, "Server") == ("delete-first", True)
    assert sent == ["TerminateInstances", "RunInstances"]
    # It saw the address free, instead of trying until it was.
    assert aws.proxy.count("RunInstances") == 2
    server = aws.census().one("Instance")
    assert (server["ImageId"], server["PrivateIpAddress"]) == (NEW_IMAGE, "10.0.1.10")


def test_a_group_in_use_is_replaced_by_moving_its_users(aws, stack):
    """Replacing a security group began by deleting it while an instance still used it.

    https://github.com/hashicorp/terraform-provider-aws/issues/27476
    """

    def guarded(description):
        group = resource("SecurityGroup", GroupDescription=description)
        return {"Group": group, "Server": instance(SecurityGroupIds=[ref("Group")])}

    stack.write(**guarded("old")).apply()
    before = aws.census()
    result, sent = change(aws, stack, **guarded("new"))
    assert result.ok
    assert sent == ["CreateSecurityGroup", "ModifyInstanceAttribute", "DeleteSecurityGroup"]
    assert aws.proxy.count("DeleteSecurityGroup") == 1
    after = aws.census()
    assert after["Instance"].keys() == before["Instance"].keys()
    group = after.one("SecurityGroup")
    assert group["GroupName"] != before.one("SecurityGroup")["GroupName"]
    assert [each["GroupId"] for each in after.one("Instance")["SecurityGroups"]] == [
        group["GroupId"]
    ]


def test_a_mounted_volume_moves_once_its_instance_has_stopped(aws, stack):
    """Replacing an instance timed out waiting for its mounted data volume to detach.

    https://github.com/hashicorp/terraform/issues/2957
    """
    aws.knobs(mounted_volumes=True)
    stack.write(**with_attachment(OLD_IMAGE)).apply()
    data = stack["Data"].id
    result, sent = change(aws, stack, **with_attachment(NEW_IMAGE))
    assert result.ok
    assert sent.index("StopInstances") < sent.index("DetachVolume") < sent.index("AttachVolume")
    assert all("Force" not in form(entry.request) for entry in aws.proxy.log)
    census = aws.census()
    assert census.one("Instance")["ImageId"] == NEW_IMAGE
    assert set(census["VolumeAttachment"]) == {f"{data}|{stack['Server'].id}"}

    stack.destroy()
    assert aws.census() == {}


def test_reverting_a_failed_delete_first_replacement_makes_the_resource_again(aws, stack):
    """After the edit was taken back, the resource that was gone was reported unchanged.

    https://github.com/pulumi/pulumi/issues/16629
    """
    stack.write(**with_fixed_address(OLD_IMAGE)).apply()
    assert stack.write(**with_fixed_address(UNKNOWN_IMAGE)).try_apply().ending == "failed"
    assert aws.census()["Instance"] == {}

    assert changes(stack.write(**with_fixed_address(OLD_IMAGE)).plan()) == {"Server": "create"}
    stack.apply()
    assert aws.census().counts() == {"VPC": 1, "Subnet": 1} | machines(1)


def test_a_volume_is_not_replaced_without_leave_to_lose_its_data(aws, stack):
    stack.write(Data=volume(Size=10)).apply()
    stack.write(Data=volume(Size=5))
    with pytest.raises(trueup.InputError, match=r"data of Data.*--allow-data-loss"):
        stack.apply()
    assert aws.proxy.actions(MUTATING) == ["CreateVolume"]

    stack.apply(allow_data_loss=True)
    assert aws.census().one("Volume")["Size"] == 5


def test_a_volume_that_vanished_is_not_quietly_remade_empty(aws, stack):
    stack.write(Data=volume()).apply()
    aws.ec2.delete_volume(VolumeId=stack["Data"].id)
    with pytest.raises(trueup.InputError, match="--allow-data-loss"):
        stack.apply()
    assert aws.census() == {}

    stack.apply(allow_data_loss=True)
    assert aws.census().ids() == {"Volume": {stack["Data"].id}}


def test_a_volume_is_not_replaced_by_cascade(aws, stack):
    def in_zone(zone):
        subnet = resource(
            "Subnet", VpcId=ref("Vpc"), CidrBlock="10.0.1.0/24", AvailabilityZone=zone
        )
        data = volume(AvailabilityZone={"Fn::GetAtt": ["Subnet", "AvailabilityZone"]})
        return network() | {"Subnet": subnet, "Data": data}

    stack.write(**in_zone("us-east-1a")).apply()
    before = aws.census()
    with pytest.raises(trueup.InputError, match=r"data of Data"):
        stack.write(**in_zone("us-east-1b")).apply()
    assert aws.census().ids() == before.ids()


def beside(resources):
    """They, and a volume in whichever zone their `Server` is."""
    zone = {"Fn::GetAtt": ["Server", "AvailabilityZone"]}
    return resources | {"Data": volume(AvailabilityZone=zone)}


def test_a_volume_in_its_instance_s_zone_outlives_that_instance(aws, stack):
    stack.write(**beside(with_fixed_address(OLD_IMAGE))).apply()
    data = stack["Data"].id
    result = stack.write(**beside(with_fixed_address(NEW_IMAGE))).apply()
    assert changes(result.plan) == {"Server": "replace"}
    assert aws.census().one("Volume")["VolumeId"] == data
    assert aws.census().one("Instance")["ImageId"] == NEW_IMAGE


def test_a_volume_is_kept_if_its_instance_turns_out_to_be_in_another_zone(aws, stack):
    def in_zone(zone):
        subnet = resource(
            "Subnet",
            VpcId=ref("Vpc"),
            CidrBlock=f"10.0.{ord(zone[-1])}.0/24",
            AvailabilityZone=zone,
        )
        return beside(network() | {"Subnet": subnet, "Server": instance(SubnetId=ref("Subnet"))})

    stack.write(**in_zone("us-east-1a")).apply()
    data = stack["Data"].id
    assert "--allow-data-loss" in stack.write(**in_zone("us-east-1b")).try_apply().verdict
    assert aws.census().one("Volume")["VolumeId"] == data
    stack.apply(allow_data_loss=True)
    assert aws.census().one("Volume")["AvailabilityZone"] == "us-east-1b"
