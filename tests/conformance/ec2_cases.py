"""A sample of each EC2 type. What it stands on, and all meddling, goes by the backstage client."""

from functools import cached_property

ZONE = "us-east-1a"
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g test"
WEB = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "CidrIp": "192.0.2.0/24"}
CASES = {}


class Ground:
    """Makes the objects that a sample refers to."""

    def __init__(self, aws):
        self.ec2 = aws.ec2
        self.image = aws.image

    @cached_property
    def vpc(self):
        return self.new_vpc()

    def new_vpc(self):
        return self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]

    def subnet(self, number=1):
        place = {"CidrBlock": f"10.0.{number}.0/24", "AvailabilityZone": ZONE}
        return self.ec2.create_subnet(VpcId=self.vpc, **place)["Subnet"]["SubnetId"]

    def gateway(self):
        return self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]

    def attached_gateway(self):
        gateway = self.gateway()
        self.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.vpc)
        return gateway

    def table(self):
        return self.ec2.create_route_table(VpcId=self.vpc)["RouteTable"]["RouteTableId"]

    def group(self, name="web"):
        made = self.ec2.create_security_group(GroupName=name, Description=name, VpcId=self.vpc)
        return made["GroupId"]

    def interface(self, subnet):
        made = self.ec2.create_network_interface(SubnetId=subnet)
        return made["NetworkInterface"]["NetworkInterfaceId"]

    def instance(self, subnet):
        launch = {"ImageId": self.image, "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1}
        return self.ec2.run_instances(SubnetId=subnet, **launch)["Instances"][0]["InstanceId"]

    def volume(self):
        return self.ec2.create_volume(AvailabilityZone=ZONE, Size=8)["VolumeId"]

    def address(self):
        return self.ec2.allocate_address(Domain="vpc")["AllocationId"]

    def tagged(self, properties, changed=None, **rest):
        """A case in which the tags change too, and drift unless something else does."""
        meddled = [{"Key": "Name", "Value": "meddled"}]
        return {
            "properties": {**properties, "Tags": [{"Key": "Name", "Value": "one"}]},
            "changed": {**(changed or {}), "Tags": [{"Key": "Name", "Value": "two"}]},
            "drift": lambda t: self.ec2.create_tags(Resources=[t.id], Tags=meddled),
            **rest,
        }


def case(kind):
    return lambda build: CASES.setdefault(f"AWS::EC2::{kind}", build)


@case("VPC")
def vpc(ground, ec2):
    return ground.tagged(
        {"CidrBlock": "10.1.0.0/16", "EnableDnsHostnames": True},
        {"EnableDnsHostnames": False},
        another={},
        vanish=lambda t: ec2.delete_vpc(VpcId=t.id),
    )


@case("Subnet")
def subnet(ground, ec2):
    return ground.tagged(
        {"VpcId": ground.vpc, "CidrBlock": "10.0.1.0/24", "AvailabilityZone": ZONE},
        {"MapPublicIpOnLaunch": True},
        another={"CidrBlock": "10.0.2.0/24"},
        vanish=lambda t: ec2.delete_subnet(SubnetId=t.id),
    )


@case("InternetGateway")
def gateway(ground, ec2):
    return ground.tagged(
        {}, another={}, vanish=lambda t: ec2.delete_internet_gateway(InternetGatewayId=t.id)
    )


@case("VPCGatewayAttachment")
def gateway_attachment(ground, ec2):
    ends = {"VpcId": ground.vpc, "InternetGatewayId": ground.gateway()}
    return {
        "properties": ends,
        "another": {"VpcId": ground.new_vpc(), "InternetGatewayId": ground.gateway()},
        "vanish": lambda _: ec2.detach_internet_gateway(**ends),
    }


@case("RouteTable")
def route_table(ground, ec2):
    return ground.tagged(
        {"VpcId": ground.vpc},
        another={},
        vanish=lambda t: ec2.delete_route_table(RouteTableId=t.id),
    )


@case("Route")
def route(ground, ec2):
    route = {"RouteTableId": ground.table(), "DestinationCidrBlock": "0.0.0.0/0"}
    interface = ground.interface(ground.subnet())
    return {
        "properties": {**route, "GatewayId": ground.attached_gateway()},
        "changed": {"GatewayId": None, "NetworkInterfaceId": interface},
        "another": {"DestinationCidrBlock": "192.0.2.0/24"},
        "drift": lambda _: ec2.replace_route(**route, NetworkInterfaceId=interface),
        "vanish": lambda _: ec2.delete_route(**route),
    }


@case("SubnetRouteTableAssociation")
def subnet_association(ground, ec2):
    return {
        "properties": {"RouteTableId": ground.table(), "SubnetId": ground.subnet()},
        "another": {"SubnetId": ground.subnet(2)},
        "vanish": lambda t: ec2.disassociate_route_table(AssociationId=t.id),
    }


@case("SecurityGroup")
def security_group(ground, ec2):
    web = {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80}
    permission = {**web, "IpRanges": [{"CidrIp": WEB["CidrIp"]}]}
    return ground.tagged(
        {"GroupDescription": "web", "VpcId": ground.vpc, "SecurityGroupIngress": [WEB]},
        {"SecurityGroupIngress": [{**WEB, "ToPort": 81}], "SecurityGroupEgress": [WEB]},
        another={},
        drift=lambda t: ec2.revoke_security_group_ingress(GroupId=t.id, IpPermissions=[permission]),
        vanish=lambda t: ec2.delete_security_group(GroupId=t.id),
    )


def rule(ground, ec2, revoke):
    group = ground.group()

    def widen(target):
        edit = {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 99, "CidrIpv4": WEB["CidrIp"]}
        edits = [{"SecurityGroupRuleId": target.id, "SecurityGroupRule": edit}]
        ec2.modify_security_group_rules(GroupId=group, SecurityGroupRules=edits)

    return {
        "properties": {"GroupId": group, **WEB, "Description": "one"},
        "changed": {"Description": "two"},
        "another": {"ToPort": 81},
        "drift": widen,
        "vanish": lambda t: revoke(GroupId=group, SecurityGroupRuleIds=[t.id]),
    }


@case("SecurityGroupIngress")
def ingress(ground, ec2):
    return rule(ground, ec2, ec2.revoke_security_group_ingress)


@case("SecurityGroupEgress")
def egress(ground, ec2):
    return rule(ground, ec2, ec2.revoke_security_group_egress)


@case("KeyPair")
def key_pair(ground, ec2):
    return ground.tagged(
        {"KeyName": "deploy", "PublicKeyMaterial": PUBLIC_KEY},
        another={"KeyName": "spare"},
        vanish=lambda _: ec2.delete_key_pair(KeyName="deploy"),
    )


@case("NetworkInterface")
def interface(ground, ec2):
    return ground.tagged(
        {"SubnetId": ground.subnet(), "SourceDestCheck": False, "GroupSet": [ground.group()]},
        {"Description": "spare", "GroupSet": [ground.group("other")], "SourceDestCheck": True},
        another={},
        vanish=lambda t: ec2.delete_network_interface(NetworkInterfaceId=t.id),
    )


@case("Instance")
def instance(ground, ec2):
    properties = {
        "ImageId": ground.image,
        "InstanceType": "t3.micro",
        "SubnetId": ground.subnet(),
        "SourceDestCheck": False,
        "Volumes": [{"VolumeId": ground.volume(), "Device": "/dev/sdf"}],
    }
    checking = {"SourceDestCheck": {"Value": True}}
    return ground.tagged(
        properties,
        {"InstanceType": "t3.small", "SecurityGroupIds": [ground.group()]},
        another={"Volumes": []},
        drift=lambda t: ec2.modify_instance_attribute(InstanceId=t.id, **checking),
        vanish=lambda t: ec2.terminate_instances(InstanceIds=[t.id]),
    )


@case("EIP")
def address(ground, ec2):
    ground.attached_gateway()
    return ground.tagged(
        {},
        {"InstanceId": ground.instance(ground.subnet())},
        another={},
        vanish=lambda t: ec2.release_address(AllocationId=t.id),
    )


@case("EIPAssociation")
def address_association(ground, ec2):
    ground.attached_gateway()
    subnet = ground.subnet()

    def ends():
        return {"AllocationId": ground.address(), "NetworkInterfaceId": ground.interface(subnet)}

    return {
        "properties": ends(),
        "another": ends(),
        "vanish": lambda t: ec2.disassociate_address(AssociationId=t.id),
    }


@case("Volume")
def volume(ground, ec2):
    return ground.tagged(
        {"AvailabilityZone": ZONE, "Size": 8},
        {"Size": 16, "VolumeType": "gp3"},
        another={},
        vanish=lambda t: ec2.delete_volume(VolumeId=t.id),
    )


@case("VolumeAttachment")
def volume_attachment(ground, ec2):
    ends = {"VolumeId": ground.volume(), "InstanceId": ground.instance(ground.subnet())}
    return {
        "properties": {**ends, "Device": "/dev/sdf"},
        "another": {"VolumeId": ground.volume(), "Device": "/dev/sdg"},
        "vanish": lambda _: ec2.detach_volume(**ends),
    }
