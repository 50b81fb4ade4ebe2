"""VPCs, subnets, routes, interfaces, addresses and key pairs."""

import pytest

from tests.ec2.bench import PUBLIC_KEY
from trueup.model.errors import DriverError, ErrorClass


def test_a_vpc_costs_one_request_a_look_until_dns_settings_are_given(aws, bench):
    vpc = bench.make("VPC", CidrBlock="10.0.0.0/16")
    assert vpc["DefaultSecurityGroup"].startswith("sg-")
    aws.proxy.log.clear()
    vpc.converge()
    assert aws.proxy.actions() == ["DescribeVpcs"]

    def hostnames():
        reply = aws.ec2.describe_vpc_attribute(VpcId=vpc.id, Attribute="enableDnsHostnames")
        return reply["EnableDnsHostnames"]["Value"]

    vpc.update(EnableDnsHostnames="true", EnableDnsSupport=True)
    assert hostnames() is True
    vpc.update(EnableDnsHostnames=None)
    assert hostnames() is False


def test_a_resized_subnet_shares_a_claim_with_the_old_one_and_a_neighbour_does_not(aws, bench):
    vpc, subnet = bench.network()
    subnet.update(MapPublicIpOnLaunch=True)
    assert aws.census().one("Subnet")["MapPublicIpOnLaunch"] is True
    wider = bench.plan("Subnet", VpcId=vpc.id, CidrBlock="10.0.0.0/23")
    neighbour = bench.plan("Subnet", VpcId=vpc.id, CidrBlock="10.0.2.0/24")
    assert subnet.claims() & wider.claims()
    assert not subnet.claims() & neighbour.claims()
    with pytest.raises(DriverError, match=r"InvalidSubnet\.Conflict") as refusal:
        wider.create()
    assert refusal.value.kind is ErrorClass.PERMANENT


def test_a_route_waits_for_its_gateway_and_changes_its_next_hop_in_place(aws, bench):
    vpc, subnet = bench.network()
    table, gateway = bench.make("RouteTable", VpcId=vpc.id), bench.make("InternetGateway")
    route = bench.plan(
        "Route", RouteTableId=table.id, DestinationCidrBlock="192.0.2.7/24", GatewayId=gateway.id
    )
    with pytest.raises(DriverError) as early:
        route.driver.create(route.target)
    assert early.value.kind is ErrorClass.GONE

    bench.make("VPCGatewayAttachment", VpcId=vpc.id, InternetGatewayId=gateway.id)
    assert route.create().converge() == []
    interface = bench.make("NetworkInterface", SubnetId=subnet.id)
    assert route.update(GatewayId=None, NetworkInterfaceId=interface.id) == ["set next hop"]
    assert aws.census()["Route"][f"{table.id}|192.0.2.0/24"]["NetworkInterfaceId"] == interface.id


def test_an_association_remade_by_hand_is_still_the_same_link(aws, bench):
    vpc, subnet = bench.network()
    ends = {"RouteTableId": bench.make("RouteTable", VpcId=vpc.id).id, "SubnetId": subnet.id}
    link = bench.make("SubnetRouteTableAssociation", **ends)
    aws.ec2.disassociate_route_table(AssociationId=link.id)
    assert link.look() == []
    remade = aws.ec2.associate_route_table(**ends)["AssociationId"]
    assert [(found.id, found.attributes["Id"]) for found in link.look()] == [(link.id, remade)]
    link.delete()
    assert not aws.census()["SubnetRouteTableAssociation"]


def test_an_interface_returns_to_defaults_when_properties_are_taken_out(aws, bench):
    vpc, subnet = bench.network()
    groups = [bench.group(VpcId=vpc.id).id]
    interface = bench.make(
        "NetworkInterface", SubnetId=subnet.id, GroupSet=groups, SourceDestCheck=False
    )
    assert aws.census().one("NetworkInterface")["SourceDestCheck"] is False
    interface.update(GroupSet=[], SourceDestCheck=None, Description="spare")
    described = aws.census().one("NetworkInterface")
    assert [group["GroupId"] for group in described["Groups"]] == [vpc["DefaultSecurityGroup"]]
    assert (described["SourceDestCheck"], described["Description"]) == (True, "spare")


def test_an_address_follows_its_instance_and_is_not_taken_by_an_association(aws, bench):
    first, second = bench.instance(), bench.instance()
    address = bench.make("EIP", InstanceId=first.id)
    address.update(InstanceId=second.id)
    thief = bench.plan("EIPAssociation", AllocationId=address.id, InstanceId=first.id)
    assert thief.look() == []
    with pytest.raises(DriverError, match="AlreadyAssociated"):
        thief.create()
    assert aws.census().one("EIP")["InstanceId"] == second.id

    assert address.update(InstanceId=None) == ["disassociate"]
    thief.create()
    assert address.converge() == []
    assert aws.census().one("EIP")["InstanceId"] == first.id


def test_a_key_that_took_over_the_name_is_not_deleted(aws, bench):
    key = bench.make("KeyPair", KeyName="deploy", PublicKeyMaterial=PUBLIC_KEY)
    aws.ec2.delete_key_pair(KeyName="deploy")
    other = PUBLIC_KEY.replace("AECAw", "AECAg").encode()
    theirs = aws.ec2.import_key_pair(KeyName="deploy", PublicKeyMaterial=other)["KeyPairId"]
    key.delete()
    assert list(aws.census()["KeyPair"]) == [theirs]
    assert key.note(id=theirs).mismatches() == ["it holds another public key"]
