from tests.standins.world import ssh_from, tagged


def test_every_kind_is_counted_and_the_right_order_removes_all(aws, world):
    ec2 = world.ec2
    world.route()
    table_link = world.associate_table()
    world.allow(TagSpecifications=tagged("security-group-rule", owner="me"))
    ec2.authorize_security_group_egress(
        GroupId=world.group, IpPermissions=ssh_from(UserIdGroupPairs=[{"GroupId": world.group}])
    )
    key = ec2.create_key_pair(KeyName="key", KeyType="ed25519")["KeyPairId"]
    world.instance = world.launch(KeyName="key", SecurityGroupIds=[world.group])
    world.attach_volume()
    world.attach_nic()
    address_link = world.associate_address()

    kinds = """VPC Subnet InternetGateway VPCGatewayAttachment RouteTable Route KeyPair
        SubnetRouteTableAssociation SecurityGroup SecurityGroupIngress SecurityGroupEgress
        NetworkInterface NetworkInterfaceAttachment Instance InstanceInterface InstanceVolume
        EIP EIPAssociation Volume VolumeAttachment"""
    assert aws.census().counts() == dict.fromkeys(kinds.split(), 1)

    world.terminate()
    ec2.disassociate_address(AssociationId=address_link)
    ec2.release_address(AllocationId=world.address)
    ec2.delete_network_interface(NetworkInterfaceId=world.nic)
    ec2.delete_volume(VolumeId=world.volume)
    ec2.delete_key_pair(KeyPairId=key)
    ec2.delete_security_group(GroupId=world.group)
    ec2.disassociate_route_table(AssociationId=table_link)
    ec2.delete_route(RouteTableId=world.table, DestinationCidrBlock="0.0.0.0/0")
    ec2.delete_route_table(RouteTableId=world.table)
    ec2.detach_internet_gateway(InternetGatewayId=world.gateway, VpcId=world.vpc)
    ec2.delete_internet_gateway(InternetGatewayId=world.gateway)
    ec2.delete_subnet(SubnetId=world.subnet)
    ec2.delete_vpc(VpcId=world.vpc)
    assert aws.census() == {}


def test_it_sees_hidden_objects_and_uses_up_no_reads(aws, world):
    aws.knobs(hide_reads=1, busy_reads=1)
    vpc = world.vpc
    assert aws.census().ids() == aws.census().ids() == {"VPC": {vpc}}
    assert aws.census().one("VPC")["State"] == "pending"
    assert len(world.ec2.describe_vpcs()["Vpcs"]) == 1
