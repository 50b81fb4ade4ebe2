"""Each case arranges something and returns the one call that AWS would refuse."""

from functools import partial as call

import pytest

from tests.standins.world import OTHER_ZONE, ZONE, refusal, ssh_from, tagged, where

pytestmark = pytest.mark.sweep_only

MISSING = "0123456789abcdef0"


def after(*steps):
    """The last argument; the others are evaluated first, for their effects."""
    return steps[-1]


def again(step):
    step()
    return step


def delete_group(w):
    return call(w.ec2.delete_security_group, GroupId=w.group)


def delete_vpc(w):
    return call(w.ec2.delete_vpc, VpcId=w.vpc)


def detach_gateway(w):
    return call(w.ec2.detach_internet_gateway, InternetGatewayId=w.gateway, VpcId=w.vpc)


def attach_gateway(w, gateway):
    return call(w.ec2.attach_internet_gateway, InternetGatewayId=gateway, VpcId=w.vpc)


def tag_vpc(w, **tags):
    return call(w.new_vpc, TagSpecifications=tagged("vpc", **tags))


def root_volume(w):
    return w.read_instance()["BlockDeviceMappings"][0]["Ebs"]["VolumeId"]


def primary_attachment(w):
    return w.read_instance()["NetworkInterfaces"][0]["Attachment"]["AttachmentId"]


def default_of_vpc(w, describe, listed_as, id_field):
    return describe(Filters=where("vpc-id", w.vpc))[listed_as][0][id_field]


def grow(w, size):
    return w.ec2.modify_volume(VolumeId=w.volume, Size=size)


ON = {"Value": True}

# fmt: off
CASES = {
    "DependencyViolation": {
        "group of an instance": lambda w: after(
            w.launch(SecurityGroupIds=[w.group]), delete_group(w)),
        "group of an interface": lambda w: after(w.new_nic(Groups=[w.group]), delete_group(w)),
        "referenced group": lambda w: after(
            w.allow(peer := w.new_group("peer")), call(w.ec2.delete_security_group, GroupId=peer)),
        "occupied subnet": lambda w: after(
            w.instance, call(w.ec2.delete_subnet, SubnetId=w.subnet)),
        "vpc with a subnet": lambda w: after(w.subnet, delete_vpc(w)),
        "vpc with a group": lambda w: after(w.group, delete_vpc(w)),
        "vpc with a gateway": lambda w: after(w.gateway, delete_vpc(w)),
        "vpc with a route table": lambda w: after(w.table, delete_vpc(w)),
        "attached gateway": lambda w: call(
            w.ec2.delete_internet_gateway, InternetGatewayId=w.gateway),
        "gateway with an elastic address": lambda w: after(
            w.associate_address(), detach_gateway(w)),
        "gateway with an automatic address": lambda w: after(w.launch_public(), detach_gateway(w)),
        "associated route table": lambda w: after(
            w.associate_table(), call(w.ec2.delete_route_table, RouteTableId=w.table)),
        "main route table": lambda w: call(w.ec2.delete_route_table, RouteTableId=default_of_vpc(
            w, w.ec2.describe_route_tables, "RouteTables", "RouteTableId")),
    },
    "CannotDelete": {
        "default group": lambda w: call(w.ec2.delete_security_group, GroupId=default_of_vpc(
            w, w.ec2.describe_security_groups, "SecurityGroups", "GroupId")),
    },
    "InvalidNetworkInterface.InUse": {
        "delete while attached": lambda w: after(
            w.attach_nic(), call(w.ec2.delete_network_interface, NetworkInterfaceId=w.nic)),
        "second instance": lambda w: again(call(w.launch_on, w.nic)),
        "attach twice": lambda w: again(w.attach_nic),
    },
    "InvalidIPAddress.InUse": {
        "release while associated": lambda w: after(
            w.associate_address(), call(w.ec2.release_address, AllocationId=w.address)),
        "two interfaces": lambda w: again(call(w.new_nic, PrivateIpAddress="10.0.0.9")),
        "instance and interface": lambda w: after(
            w.new_nic(PrivateIpAddress="10.0.0.9"), call(w.launch, PrivateIpAddress="10.0.0.9")),
    },
    "InsufficientFreeAddressesInSubnet": {
        "full subnet": lambda w: after(
            w.new_nic(small := w.new_subnet("10.0.9.0/28"), SecondaryPrivateIpAddressCount=10),
            call(w.launch, SubnetId=small)),
    },
    "VolumeInUse": {
        "delete while attached": lambda w: after(
            w.attach_volume(), call(w.ec2.delete_volume, VolumeId=w.volume)),
        "attach twice": lambda w: again(w.attach_volume),
        "second instance": lambda w: after(
            w.attach_volume(), call(w.attach_volume, instance=w.launch())),
    },
    "InvalidVolume.ZoneMismatch": {
        "other zone": lambda w: call(w.attach_volume, w.new_volume(OTHER_ZONE), w.instance),
    },
    "IncorrectState": {
        "root volume of a running instance": lambda w: call(
            w.ec2.detach_volume, VolumeId=root_volume(w)),
        "detach a free volume": lambda w: call(w.ec2.detach_volume, VolumeId=w.volume),
    },
    "InvalidAttachment.NotFound": {
        "volume of another instance": lambda w: after(
            w.attach_volume(), call(w.ec2.detach_volume, VolumeId=w.volume, InstanceId=w.launch())),
    },
    "InvalidAttachmentID.NotFound": {
        "detach twice": lambda w: again(
            call(w.ec2.detach_network_interface, AttachmentId=w.attach_nic())),
    },
    "VolumeModificationRateExceeded": {
        "fifth change": lambda w: after([grow(w, n) for n in (3, 4, 5, 6)], call(grow, w, 7)),
    },
    "OperationNotPermitted": {
        "primary interface": lambda w: after(w.attach_nic(), call(
            w.ec2.detach_network_interface, AttachmentId=primary_attachment(w))),
        "protected instance": lambda w: call(w.terminate, w.launch(DisableApiTermination=True)),
    },
    "IncorrectInstanceState": {
        "type while running": lambda w: after(w.instance, call(w.modify, InstanceType="t3.large")),
        "user data while running": lambda w: after(w.instance, call(w.modify, UserData=b"x")),
        "optimisation while running": lambda w: after(
            w.instance, call(w.modify, EbsOptimized=True)),
        "start when terminated": lambda w: after(
            w.terminate(), call(w.ec2.start_instances, InstanceIds=[w.instance])),
    },
    "InvalidInstanceID": {
        "source check with two interfaces": lambda w: after(
            w.attach_nic(), call(w.modify, SourceDestCheck=False)),
    },
    "Gateway.NotAttached": {
        "address without a gateway": lambda w: call(
            w.ec2.associate_address, AllocationId=w.address, InstanceId=w.instance),
        "detach twice": lambda w: again(detach_gateway(w)),
    },
    "Resource.AlreadyAssociated": {
        "gateway": lambda w: attach_gateway(w, w.gateway),
        "route table": lambda w: again(w.associate_table),
        "address": lambda w: after(
            w.associate_address(),
            call(w.associate_address, w.new_nic(), AllowReassociation=False)),
    },
    "RouteAlreadyExists": {
        "to a gateway": lambda w: again(w.route),
        "to an interface": lambda w: again(call(w.route, NetworkInterfaceId=w.nic)),
    },
    "InvalidSubnet.Conflict": {"repeat": lambda w: again(call(w.new_subnet, "10.0.5.0/24"))},
    "InvalidGroup.Duplicate": {"repeat": lambda w: again(call(w.new_group, "twin"))},
    "InvalidPermission.Duplicate": {"repeat": lambda w: again(w.allow)},
    "InvalidKeyPair.Duplicate": {
        "repeat": lambda w: again(call(w.ec2.create_key_pair, KeyName="k", KeyType="ed25519")),
    },
    "InvalidPermission.NotFound": {
        "revoke": lambda w: call(w.ec2.revoke_security_group_ingress, GroupId=w.group,
                                 IpPermissions=ssh_from(IpRanges=[{"CidrIp": "10.0.0.0/8"}])),
    },
    "InvalidAMIID.NotFound": {
        "launch": lambda w: after(w.subnet, call(w.launch, ImageId=f"ami-{MISSING}")),
    },
    "InvalidKeyPair.NotFound": {"launch": lambda w: after(w.subnet, call(w.launch, KeyName="k"))},
    "InvalidGroup.NotFound": {
        "interface": lambda w: call(w.new_nic, w.subnet, Groups=[f"sg-{MISSING}"]),
        "launch": lambda w: call(w.launch, NetworkInterfaces=[
            {"SubnetId": w.subnet, "DeviceIndex": 0, "Groups": [f"sg-{MISSING}"]}]),
    },
    "InvalidVpcID.NotFound": {"group": lambda w: call(w.new_group, "web", f"vpc-{MISSING}")},
    "InvalidInstanceID.NotFound": {
        "one bad id in a terminate": lambda w: call(
            w.ec2.terminate_instances, InstanceIds=[w.instance, f"i-{MISSING}"]),
    },
    "InvalidParameter": {
        "group of another vpc": lambda w: call(
            w.new_nic, w.subnet, Groups=[w.new_group("far", w.new_vpc())]),
    },
    "InvalidParameterValue": {
        "route to an unattached gateway": lambda w: after(
            w.table, call(w.route, GatewayId=w.loose_gateway)),
        "second gateway": lambda w: after(w.gateway, attach_gateway(w, w.loose_gateway)),
        "device in use": lambda w: after(
            w.attach_volume(), call(w.attach_volume, w.new_volume(), device="/dev/xvdf")),
        "device index in use": lambda w: after(w.attach_nic(), call(w.attach_nic, w.new_nic())),
        "reserved address": lambda w: call(w.new_nic, w.subnet, PrivateIpAddress="10.0.0.1"),
        "start without a root volume": lambda w: after(
            w.stop(), w.ec2.detach_volume(VolumeId=root_volume(w)),
            call(w.ec2.start_instances, InstanceIds=[w.instance])),
        "smaller volume": lambda w: after(w.volume, call(grow, w, 1)),
        "long tag key": lambda w: tag_vpc(w, **{"k" * 129: ""}),
        "long tag value": lambda w: tag_vpc(w, k="v" * 257),
        "reserved tag": lambda w: tag_vpc(w, **{"aws:x": ""}),
        "tags for a subnet": lambda w: call(w.new_vpc, TagSpecifications=tagged("subnet", k="")),
        "tags for an existing interface": lambda w: call(
            w.launch, TagSpecifications=tagged("network-interface", k=""),
            NetworkInterfaces=[{"NetworkInterfaceId": w.nic, "DeviceIndex": 0}]),
        "long token": lambda w: call(w.new_volume, ClientToken="t" * 65),
        "unknown filter": lambda w: call(w.ec2.describe_vpcs, Filters=where("colour", "red")),
        "tiny page": lambda w: call(w.ec2.describe_volumes, MaxResults=4),
        "big page of route tables": lambda w: call(w.ec2.describe_route_tables, MaxResults=101),
        "unknown instance type": lambda w: after(w.subnet, call(w.launch, InstanceType="t0.huge")),
        "zone of another subnet": lambda w: call(
            w.launch, SubnetId=w.far_subnet, Placement={"AvailabilityZone": ZONE}),
        "hostnames without dns": lambda w: after(
            w.ec2.modify_vpc_attribute(VpcId=w.vpc, EnableDnsSupport={"Value": False}),
            call(w.ec2.modify_vpc_attribute, VpcId=w.vpc, EnableDnsHostnames=ON)),
    },
    "TagLimitExceeded": {"51 tags": lambda w: tag_vpc(w, **{f"k{n}": "" for n in range(51)})},
    "FilterLimitExceeded": {
        "201 values": lambda w: call(
            w.ec2.describe_instances, Filters=where("instance-id", *map(str, range(201)))),
    },
    "InvalidParameterCombination": {
        "page size with ids": lambda w: call(
            w.ec2.describe_network_interfaces, NetworkInterfaceIds=[w.nic], MaxResults=5),
        "two vpc attributes": lambda w: call(
            w.ec2.modify_vpc_attribute, VpcId=w.vpc, EnableDnsSupport=ON, EnableDnsHostnames=ON),
        "two subnet attributes": lambda w: call(
            w.ec2.modify_subnet_attribute, SubnetId=w.subnet,
            MapPublicIpOnLaunch=ON, AssignIpv6AddressOnCreation=ON),
        "two instance attributes": lambda w: after(
            w.instance, call(w.modify, SourceDestCheck=False, DisableApiTermination=True)),
        "existing interface deleted on termination": lambda w: call(
            w.launch_on, w.nic, DeleteOnTermination=True),
        "groups beside interfaces": lambda w: call(
            w.launch, SecurityGroupIds=[w.group],
            NetworkInterfaces=[{"SubnetId": w.subnet, "DeviceIndex": 0}]),
    },
}
# fmt: on


@pytest.mark.parametrize(
    ("code", "case"), [(code, case) for code, cases in CASES.items() for case in cases]
)
def test_it_is_refused_and_changes_nothing(aws, world, code, case):
    attempt = CASES[code][case](world)
    before = aws.census()
    assert refusal(attempt) == code
    assert aws.census() == before


@pytest.mark.parametrize(
    ("prefix", "code", "create"),
    [
        ("vpc", "VpcLimitExceeded", lambda w: w.new_vpc()),
        ("i", "InstanceLimitExceeded", lambda w: w.launch()),
        ("vol", "VolumeLimitExceeded", lambda w: w.new_volume()),
        ("eni", "NetworkInterfaceLimitExceeded", lambda w: w.new_nic()),
        ("eipalloc", "AddressLimitExceeded", lambda w: w.ec2.allocate_address()),
    ],
)
def test_quotas(aws, world, prefix, code, create):
    aws.knobs(quotas={prefix: 2})
    assert [refusal(create, world) for _ in range(3)] == [None, None, code]


def test_a_terminated_instance_frees_its_quota(aws, world):
    aws.knobs(quotas={"i": 1})
    world.terminate()
    assert refusal(world.launch) is None


@pytest.mark.parametrize(
    ("taken", "code"), [(False, "InvalidAllocationID.NotFound"), (True, "AuthFailure")]
)
def test_releasing_an_address_again(aws, world, taken, code):
    aws.knobs(released_addresses_taken=taken)
    assert refusal(again(call(world.ec2.release_address, AllocationId=world.address))) == code


def test_plain_moto_is_kinder(aws, world):
    aws.knobs(strict=False)
    assert world.launch(ClientToken="t") != world.launch(ClientToken="t")
    assert refusal(world.ec2.delete_subnet, SubnetId=world.subnet) is None
