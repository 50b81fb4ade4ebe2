"""Every type through its whole life, and the behaviour that the types share."""

import base64
from dataclasses import replace

import pytest

from tests.ec2.bench import PUBLIC_KEY, STORE
from tests.support.proxy import MUTATING
from trueup.drivers.ec2 import TYPES
from trueup.drivers.ec2.tags import tags_of
from trueup.model.errors import DriverError, ErrorClass


def build_everything(bench):
    make = bench.make
    vpc, subnet = bench.network()
    gateway = make("InternetGateway")
    make("VPCGatewayAttachment", VpcId=vpc.id, InternetGatewayId=gateway.id)
    table = make("RouteTable", VpcId=vpc.id)
    make("Route", RouteTableId=table.id, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway.id)
    make("SubnetRouteTableAssociation", RouteTableId=table.id, SubnetId=subnet.id)
    web = {"IpProtocol": "tcp", "FromPort": "80", "ToPort": 80, "CidrIp": "0.0.0.0/0"}
    group = bench.group(VpcId=vpc.id, SecurityGroupIngress=[web])
    make(
        "SecurityGroupIngress",
        GroupId=group.id,
        IpProtocol=-1,
        SourceSecurityGroupId=group.id,
        Description="itself",
    )
    make("SecurityGroupEgress", GroupId=group.id, **web)
    key = make("KeyPair", KeyName="deploy", PublicKeyMaterial=PUBLIC_KEY)
    interface = make(
        "NetworkInterface",
        SubnetId=subnet.id,
        GroupSet=[group.id],
        PrivateIpAddress="10.0.1.9",
        SourceDestCheck="false",
        Description="spare",
    )
    instance = bench.instance(
        SubnetId=subnet.id,
        SecurityGroupIds=[group.id],
        KeyName=key["KeyName"],
        SourceDestCheck=False,
        UserData=base64.b64encode(b"#!/bin/sh\n").decode(),
        BlockDeviceMappings=[{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": "10"}}],
        MetadataOptions={"HttpTokens": "required"},
        Monitoring="true",
        DisableApiTermination=True,
    )
    make("EIP", InstanceId=instance.id)
    spare = make("EIP")
    make("EIPAssociation", EIP=spare["PublicIp"], NetworkInterfaceId=interface.id)
    volume = bench.volume(VolumeType="gp3", Iops=3000, Encrypted=True)
    make("VolumeAttachment", VolumeId=volume.id, InstanceId=instance.id, Device="/dev/sdf")


@pytest.mark.parametrize(
    "knobs",
    [{"strict": False}, {"hide_reads": 2, "page_size": 1, "mounted_volumes": True}],
    ids=["plain moto", "late and paged"],
)
def test_every_type_is_made_found_again_and_deleted(aws, bench, knobs):
    aws.knobs(**knobs)
    build_everything(bench)
    aws.reveal()
    assert {f"AWS::EC2::{thing.target.resource}" for thing in bench.made} == set(TYPES)

    mutations = aws.proxy.count(MUTATING)
    for thing in bench.made:
        kind, driver = thing.target.resource, thing.driver
        assert thing.converge() == [], kind
        assert thing.target.attributes.keys() == driver.attributes.keys(), kind
        assert [found.id for found in thing.look(id=None)] == [thing.id], kind
        assert not thing.mismatches(), kind
        foreseen = driver.foresee(thing.target.spec, thing.target.scope)
        assert foreseen.items() <= thing.target.attributes.items(), kind
        owned = {each.id: each.uid for each in driver.list_owned(thing.target.scope, STORE)}
        assert owned.get(thing.id) == (thing.target.uid if driver.marked else None), kind
    assert aws.proxy.count(MUTATING) == mutations

    bench.destroy()
    left = aws.census()
    if not knobs.get("strict", True):
        # Plain moto keeps a terminated instance's own interface.
        assert left.pop("NetworkInterfaceAttachment")
        assert len(left.pop("NetworkInterface")) == 1
    assert left == {}
    for thing in bench.made:
        assert not thing.driver.list_owned(thing.target.scope, STORE)


def test_deleting_twice_finds_nothing_to_delete(aws, bench):
    aws.knobs(released_addresses_taken=True)
    build_everything(bench)
    bench.destroy()
    aws.forget_terminated()
    for thing in bench.made:
        with pytest.raises(DriverError) as refusal:
            thing.driver.delete(thing.target)
        assert refusal.value.kind is ErrorClass.GONE, refusal.value


def test_a_create_with_a_lost_reply_is_sent_once_and_found_by_its_marker(aws, bench):
    vpc = bench.plan("VPC", CidrBlock="10.0.0.0/16")
    aws.proxy.drop_reply("CreateVpc")
    with pytest.raises(DriverError) as lost:
        vpc.create()
    assert (lost.value.kind, lost.value.in_doubt) == (ErrorClass.TRANSIENT, True)
    assert [found.id for found in vpc.look()] == list(aws.census()["VPC"])
    assert aws.proxy.count("CreateVpc") == 1


def test_an_id_wins_over_the_marker_unless_a_create_was_in_doubt(bench):
    gateway = bench.make("InternetGateway")
    twin = gateway.driver.create(gateway.target)
    assert [found.id for found in gateway.look()] == [gateway.id]
    assert [found.id for found in gateway.look(doubted=True)] == [gateway.id, twin.id]
    assert gateway.look(id=None, store="6" * 32) == []


def test_idempotent_types_answer_a_repeated_create_with_the_same_object(bench):
    vpc, subnet = bench.network()
    bench.make("RouteTable", VpcId=vpc.id)
    bench.make("NetworkInterface", SubnetId=subnet.id)
    bench.volume()
    bench.instance(SubnetId=subnet.id)
    for thing in bench.made[2:]:
        assert thing.driver.idempotent
        assert thing.driver.create(replace(thing.target, id=None)).id == thing.id


def test_many_targets_take_few_requests_and_unknown_ids_are_just_absent(aws, bench):
    gateway = bench.make("InternetGateway")
    unknown = [replace(gateway.target, id=f"igw-{number:017x}") for number in range(400)]
    aws.proxy.log.clear()
    sightings = gateway.driver.observe([*unknown, gateway.target])
    assert [len(each) for each in sightings] == [0] * 400 + [1]
    assert aws.proxy.count() == 3


def test_tags_are_mended_and_only_those_once_declared_are_removed(aws, bench):
    tags = [{"Key": "Name", "Value": "gate"}, {"Key": "old", "Value": True}]
    gateway = bench.make("InternetGateway", Tags=tags)
    meddled = [{"Key": "Name", "Value": "other"}, {"Key": "billing", "Value": "7"}]
    aws.ec2.create_tags(Resources=[gateway.id], Tags=meddled)
    gateway.note(resource="Renamed").update(Tags=tags[:1])
    assert tags_of(aws.census().one("InternetGateway")) == {
        "Name": "gate",
        "billing": "7",
        "trueup:store": STORE,
        "trueup:uid": gateway.target.uid,
        "trueup:address": "shop/Renamed",
    }


def test_an_imported_object_is_compared_and_then_marked(aws, bench):
    existing = aws.ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    wrong = bench.plan("VPC", CidrBlock="10.0.0.0/16").note(id=existing)
    assert wrong.mismatches() == ["CidrBlock is 10.9.0.0/16, not 10.0.0.0/16"]
    right = bench.plan("VPC", CidrBlock="10.9.0.0/16").note(id=existing)
    assert right.converge() == ["set tags"]
    assert [found.id for found in right.look(id=None)] == [existing]
