"""Stale reads, and states that take time to pass."""

import pytest

from tests.standins.world import refusal
from tests.support.aws.knobs import FOREVER

pytestmark = pytest.mark.sweep_only


def states(world, count):
    return [world.read_instance()["State"]["Name"] for _ in range(count)]


def volume_link(world):
    return next((link["State"] for link in world.read_volume()["Attachments"]), None)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("vpc", "InvalidVpcID"),
        ("subnet", "InvalidSubnetID"),
        ("loose_gateway", "InvalidInternetGatewayID"),
        ("table", "InvalidRouteTableID"),
        ("group", "InvalidGroup"),
        ("nic", "InvalidNetworkInterfaceID"),
        ("instance", "InvalidInstanceID"),
        ("address", "InvalidAllocationID"),
        ("volume", "InvalidVolume"),
    ],
)
def test_a_new_object_is_unknown_to_calls_that_name_it(aws, world, name, code):
    if name not in ("vpc", "subnet"):
        _ = world.subnet
    elif name == "subnet":
        _ = world.vpc
    aws.knobs(hide_reads=2)
    tagging = {"Resources": [getattr(world, name)], "Tags": [{"Key": "k", "Value": "v"}]}
    codes = [refusal(world.ec2.create_tags, **tagging) for _ in range(3)]
    assert codes == [f"{code}.NotFound", f"{code}.NotFound", None]


@pytest.mark.parametrize("knob", ["hide_reads", "hide_seconds"])
def test_an_object_stays_hidden_until_revealed(aws, world, knob):
    aws.knobs(**{knob: FOREVER})
    assert refusal(world.read_volume) == "InvalidVolume.NotFound"
    assert world.ec2.describe_volumes()["Volumes"] == []
    aws.reveal()
    assert world.read_volume()["VolumeId"] == world.volume


def test_new_links_are_hidden_but_still_conflict(aws, world):
    aws.knobs(hide_reads=FOREVER, hide_only=["route", "rtbassoc", "sgr", "attachment", "eipassoc"])
    world.route()
    link = world.associate_table()
    world.allow()
    world.associate_address()
    ec2 = world.ec2
    assert [route["GatewayId"] for route in world.read_table()["Routes"]] == ["local"]
    assert world.read_table()["Associations"] == []
    (group,) = ec2.describe_security_groups(GroupIds=[world.group])["SecurityGroups"]
    assert group["IpPermissions"] == []
    gateways = ec2.describe_internet_gateways(InternetGatewayIds=[world.gateway])
    assert gateways["InternetGateways"][0]["Attachments"] == []
    assert "AssociationId" not in ec2.describe_addresses()["Addresses"][0]
    assert refusal(world.route) == "RouteAlreadyExists"
    assert refusal(world.allow) == "InvalidPermission.Duplicate"
    code = refusal(ec2.disassociate_route_table, AssociationId=link)
    assert code == "InvalidAssociationID.NotFound"


def test_not_found_from_terminate_can_leave_the_instance_running(aws, world):
    aws.knobs(hide_reads=1, hide_only=["i"])
    assert refusal(world.terminate) == "InvalidInstanceID.NotFound"
    assert states(world, 1) == ["running"]


def test_an_instance_passes_through_every_state(aws, world):
    aws.knobs(busy_reads=2)
    assert states(world, 3) == ["pending", "pending", "running"]
    world.stop()
    assert states(world, 3) == ["stopping", "stopping", "stopped"]
    world.terminate()
    assert states(world, 3) == ["shutting-down", "shutting-down", "terminated"]


def test_a_volume_passes_through_every_state(aws, world):
    _ = world.instance
    aws.knobs(busy_reads=1)
    assert [world.read_volume()["State"] for _ in range(2)] == ["creating", "available"]
    world.attach_volume()
    assert [volume_link(world) for _ in range(2)] == ["attaching", "attached"]
    world.ec2.detach_volume(VolumeId=world.volume)
    assert [volume_link(world) for _ in range(2)] == ["detaching", None]
    world.ec2.delete_volume(VolumeId=world.volume)
    assert world.read_volume()["State"] == "deleting"
    assert refusal(world.read_volume) == "InvalidVolume.NotFound"


def test_an_interface_takes_time_to_attach_and_detach(aws, world):
    _ = world.instance
    aws.knobs(busy_reads=1)
    link = world.attach_nic()
    assert [world.read_nic()["Attachment"]["Status"] for _ in range(2)] == ["attaching", "attached"]
    world.ec2.detach_network_interface(AttachmentId=link)
    assert [world.read_nic()["Status"] for _ in range(2)] == ["in-use", "available"]


def test_what_is_busy_refuses_work_until_settled(aws, world):
    _ = world.volume
    aws.knobs(busy_reads=FOREVER)
    assert refusal(world.attach_volume) == "IncorrectState"
    assert refusal(world.attach_nic) == "IncorrectState"
    assert refusal(world.stop) == "IncorrectInstanceState"
    linking = {"AllocationId": world.address, "InstanceId": world.instance}
    assert refusal(world.ec2.associate_address, **linking) == "InvalidInstanceID"
    aws.settle()
    assert refusal(world.attach_volume) is None
    world.ec2.modify_volume(VolumeId=world.volume, Size=3)
    code = refusal(world.ec2.modify_volume, VolumeId=world.volume, Size=4)
    assert code == "IncorrectModificationState"


def test_retrying_a_refused_delete_lets_time_pass(aws, world):
    aws.knobs(busy_reads=1)
    world.terminate()
    codes = [refusal(world.ec2.delete_subnet, SubnetId=world.subnet) for _ in range(2)]
    assert codes == ["DependencyViolation", None]


def test_a_mounted_volume_detaches_only_once_its_instance_stops(aws, world):
    aws.knobs(mounted_volumes=True)
    world.attach_volume()
    world.ec2.detach_volume(VolumeId=world.volume)
    aws.settle()
    assert volume_link(world) == "detaching"
    world.stop()
    assert volume_link(world) is None


@pytest.mark.parametrize("knobs", [{"doomed_launches": 1}, {"quotas": {"vol": 0}}])
def test_a_launch_can_succeed_and_then_terminate(aws, world, knobs):
    aws.knobs(busy_reads=1, **knobs)
    assert states(world, 2) == ["pending", "terminated"]
    assert world.read_instance()["StateReason"]["Code"] == "Client.VolumeLimitExceeded"
    assert aws.census().counts() == {"VPC": 1, "Subnet": 1}


def test_backstage_changes_are_settled_and_visible_at_once(aws, world):
    aws.knobs(busy_reads=FOREVER, hide_reads=FOREVER)
    reply = aws.ec2.run_instances(ImageId=aws.image, MinCount=1, MaxCount=1)
    world.instance = reply["Instances"][0]["InstanceId"]
    assert states(world, 1) == ["running"]
