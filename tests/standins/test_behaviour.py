"""Where moto accepts a call but does something other than AWS would."""

import base64

import pytest

from tests.standins.world import ZONE, refusal, ssh_from, tagged, where

pytestmark = pytest.mark.sweep_only


def test_termination_frees_or_deletes_what_the_instance_held(aws, world):
    world.instance = world.launch(
        NetworkInterfaces=[
            {"NetworkInterfaceId": world.nic, "DeviceIndex": 0},
            {"SubnetId": world.subnet, "DeviceIndex": 1},
        ],
        BlockDeviceMappings=[
            {"DeviceName": "/dev/sdg", "Ebs": {"VolumeSize": 5, "DeleteOnTermination": True}},
            {"DeviceName": "/dev/sdh", "Ebs": {"VolumeSize": 6, "DeleteOnTermination": False}},
        ],
    )
    world.attach_volume()
    assert len(aws.census()["InstanceVolume"]) == 2
    world.terminate()
    census = aws.census()
    assert census.counts() == {"VPC": 1, "Subnet": 1, "NetworkInterface": 1, "Volume": 2}
    assert {(v["Size"], v["State"]) for v in census["Volume"].values()} == {
        (2, "available"),
        (6, "available"),
    }
    assert world.read_nic()["Status"] == "available"
    assert "PrivateIpAddress" not in world.read_instance()
    successor = world.read_instance(world.launch_on(world.nic))
    assert successor["PrivateIpAddress"] == world.read_nic()["PrivateIpAddress"]


def test_a_private_address_is_free_again_after_termination(world):
    world.terminate(world.launch(PrivateIpAddress="10.0.0.9"))
    successor = world.launch(PrivateIpAddress="10.0.0.9")
    assert world.read_instance(successor)["PrivateIpAddress"] == "10.0.0.9"


def test_a_launch_tags_each_type_separately(aws, world):
    kinds = {"instance": "i", "volume": "v", "network-interface": "n"}
    world.launch(TagSpecifications=[tagged(kind, k=value)[0] for kind, value in kinds.items()])
    census = aws.census()
    assert census.one("Instance")["Tags"] == [{"Key": "k", "Value": "i"}]
    assert census.one("InstanceVolume")["Tags"] == [{"Key": "k", "Value": "v"}]
    assert census.one("InstanceInterface")["TagSet"] == [{"Key": "k", "Value": "n"}]


def test_an_instance_shares_its_settings_with_its_primary_interface(world):
    world.instance = world.launch_on(world.nic)
    world.modify(SourceDestCheck=False)
    assert world.read_nic()["SourceDestCheck"] is False
    asked = {"InstanceId": world.instance, "Attribute": "sourceDestCheck"}
    assert world.ec2.describe_instance_attribute(**asked)["SourceDestCheck"] == {"Value": False}
    modify = world.ec2.modify_network_interface_attribute
    modify(NetworkInterfaceId=world.nic, SourceDestCheck={"Value": True})
    modify(NetworkInterfaceId=world.nic, Groups=[world.group])
    instance = world.read_instance()
    assert instance["SourceDestCheck"] is True
    assert instance["SecurityGroups"] == [{"GroupId": world.group, "GroupName": "web"}]


def test_a_stopped_instance_can_change_and_restarts_with_another_address(world):
    world.instance = world.launch_public()
    first = world.read_instance()["PublicIpAddress"]
    world.stop()
    assert "PublicIpAddress" not in world.read_instance()
    world.modify(InstanceType="t3.large")
    world.modify(UserData=b"#!/bin/sh")
    world.ec2.start_instances(InstanceIds=[world.instance])
    assert world.read_instance()["PublicIpAddress"] != first
    assert world.read_instance()["InstanceType"] == "t3.large"
    reply = world.ec2.describe_instance_attribute(InstanceId=world.instance, Attribute="userData")
    assert base64.b64decode(reply["UserData"]["Value"]) == b"#!/bin/sh"


def test_an_address_is_taken_from_its_holder_by_default(aws, world):
    assert world.associate_address() == world.associate_address()
    world.ec2.associate_address(AllocationId=world.address, InstanceId=world.instance)
    address = aws.census().one("EIP")
    assert address["InstanceId"] == world.instance
    assert world.read_instance()["PublicIpAddress"] == address["PublicIp"]
    assert "Association" not in world.read_nic()
    world.terminate()
    assert aws.census().one("EIP").keys() == {"AllocationId", "Domain", "PublicIp"}


def test_a_route_becomes_a_blackhole_when_its_target_goes(aws, world):
    world.route(InstanceId=world.instance)
    assert aws.census().one("Route")["State"] == "active"
    world.terminate()
    assert aws.census().one("Route")["State"] == "blackhole"
    world.ec2.replace_route(
        RouteTableId=world.table, DestinationCidrBlock="0.0.0.0/0", GatewayId=world.gateway
    )
    assert aws.census().one("Route")["State"] == "active"


def test_rules_are_added_all_or_none_and_found_by_tag(aws, world):
    ec2 = world.ec2
    peer = ssh_from(UserIdGroupPairs=[{"GroupId": world.group, "Description": "peers"}])
    wide = ssh_from(IpRanges=[{"CidrIp": "10.1.2.3/8"}])
    reply = ec2.authorize_security_group_ingress(
        GroupId=world.group,
        IpPermissions=peer + wide,
        TagSpecifications=tagged("security-group-rule", owner="me"),
    )
    found = ec2.describe_security_group_rules(Filters=where("tag:owner", "me"))
    first, second = reply["SecurityGroupRules"]
    assert found["SecurityGroupRules"] in ([first, second], [second, first])
    assert (first["Description"], second["CidrIpv4"]) == ("peers", "10.0.0.0/8")

    fresh = ssh_from(Ipv6Ranges=[{"CidrIpv6": "::/0"}])
    code = refusal(
        ec2.authorize_security_group_ingress, GroupId=world.group, IpPermissions=fresh + wide
    )
    assert code == "InvalidPermission.Duplicate"
    ec2.revoke_security_group_ingress(GroupId=world.group, IpPermissions=wide)
    change = {"IpProtocol": "-1", "ReferencedGroupId": world.group}
    ec2.modify_security_group_rules(
        GroupId=world.group,
        SecurityGroupRules=[
            {"SecurityGroupRuleId": first["SecurityGroupRuleId"], "SecurityGroupRule": change}
        ],
    )
    ec2.update_security_group_rule_descriptions_ingress(
        GroupId=world.group,
        SecurityGroupRuleDescriptions=[
            {"SecurityGroupRuleId": first["SecurityGroupRuleId"], "Description": "all"}
        ],
    )
    changed = {"IpProtocol": "-1", "FromPort": -1, "ToPort": -1, "Description": "all"}
    assert aws.census().one("SecurityGroupIngress") == first | changed


def test_a_new_group_allows_all_egress_until_revoked(aws, world):
    egress = world.group and aws.census().one("SecurityGroup")["IpPermissionsEgress"]
    assert [rule["IpRanges"] for rule in egress] == [[{"CidrIp": "0.0.0.0/0"}]]
    world.ec2.revoke_security_group_egress(GroupId=world.group, IpPermissions=egress)
    assert aws.census().one("SecurityGroup")["IpPermissionsEgress"] == []


def test_small_pages_hold_everything_once(aws, world):
    aws.knobs(page_size=2)
    volumes = [world.new_volume() for _ in range(5)]
    pages = list(world.ec2.get_paginator("describe_volumes").paginate())
    assert [len(page["Volumes"]) for page in pages] == [2, 2, 1]
    assert {v["VolumeId"] for page in pages for v in page["Volumes"]} == set(volumes)


@pytest.mark.parametrize(
    ("describe", "name", "value"),
    [
        ("describe_vpcs", "cidr", lambda w: "10.0.0.0/16"),
        ("describe_subnets", "cidr-block", lambda w: "10.0.0.*"),
        ("describe_internet_gateways", "attachment.vpc-id", lambda w: w.vpc),
        ("describe_route_tables", "association.subnet-id", lambda w: w.subnet),
        ("describe_security_groups", "ip-permission.group-id", lambda w: w.group),
        ("describe_network_interfaces", "group-id", lambda w: w.group),
        ("describe_instances", "network-interface.network-interface-id", lambda w: w.nic),
        ("describe_instances", "availability-zone", lambda w: ZONE),
        ("describe_instances", "instance-state-name", lambda w: "running"),
        ("describe_addresses", "instance-id", lambda w: w.instance),
        ("describe_volumes", "attachment.device", lambda w: "/dev/sdf"),
    ],
)
def test_filters(world, describe, name, value):
    world.allow(world.group)
    world.nic = world.new_nic(Groups=[world.group])
    world.instance = world.launch_on(world.nic)
    world.associate_table()
    world.associate_address()
    world.attach_volume()

    def count(wanted):
        reply = getattr(world.ec2, describe)(Filters=where(name, wanted))
        return sum(len(item) for item in reply.values() if isinstance(item, list))

    assert (count(value(world)), count("something else")) == (1, 0)


def test_regions_and_accounts_are_separate(aws, world):
    for elsewhere in (aws.client(region="eu-west-1"), aws.client(key="210987654321")):
        assert refusal(elsewhere.describe_vpcs, VpcIds=[world.vpc]) == "InvalidVpcID.NotFound"


def test_settings_that_moto_drops_are_kept_and_can_change(world):
    ec2 = world.ec2
    world.instance = instance = world.launch(
        Placement={"Tenancy": "dedicated"},
        IamInstanceProfile={"Name": "old"},
        CreditSpecification={"CpuCredits": "unlimited"},
    )
    ec2.monitor_instances(InstanceIds=[instance])
    ec2.modify_instance_metadata_options(InstanceId=instance, HttpTokens="required")
    links = ec2.describe_iam_instance_profile_associations(Filters=where("instance-id", instance))
    ec2.replace_iam_instance_profile_association(
        AssociationId=links["IamInstanceProfileAssociations"][0]["AssociationId"],
        IamInstanceProfile={"Name": "new"},
    )
    row = world.read_instance()
    assert row["Placement"]["Tenancy"] == "dedicated"
    assert row["Monitoring"] == {"State": "enabled"}
    assert row["MetadataOptions"]["HttpTokens"] == "required"
    assert row["MetadataOptions"]["HttpEndpoint"] == "enabled"
    assert row["IamInstanceProfile"]["Arn"].endswith("/new")
    credits = ec2.describe_instance_credit_specifications(InstanceIds=[instance])
    assert credits["InstanceCreditSpecifications"][0]["CpuCredits"] == "unlimited"
