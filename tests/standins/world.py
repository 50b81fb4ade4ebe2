"""Shorthand for arranging things in the stand-in."""

from functools import cached_property

from botocore.exceptions import ClientError

ZONE = "us-east-1a"
OTHER_ZONE = "us-east-1b"


def refusal(call, *args, **params):
    """The error code that a call gives, or None if it succeeds."""
    try:
        call(*args, **params)
    except ClientError as error:
        return error.response["Error"]["Code"]
    return None


def tagged(resource_type, **tags):
    return [
        {"ResourceType": resource_type, "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
    ]


def where(name, *values):
    return [{"Name": name, "Values": list(values)}]


def ssh_from(**source):
    return [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, **source}]


class World:
    """Makes objects through `ec2`. Each property is made on first use, with what it needs."""

    def __init__(self, ec2, image):
        self.ec2 = ec2
        self.image = image

    @cached_property
    def vpc(self):
        return self.new_vpc()

    @cached_property
    def subnet(self):
        return self.new_subnet("10.0.0.0/24")

    @cached_property
    def far_subnet(self):
        return self.new_subnet("10.0.1.0/24", OTHER_ZONE)

    @cached_property
    def loose_gateway(self):
        return self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]

    @cached_property
    def gateway(self):
        gateway = self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        self.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.vpc)
        return gateway

    @cached_property
    def table(self):
        return self.ec2.create_route_table(VpcId=self.vpc)["RouteTable"]["RouteTableId"]

    @cached_property
    def group(self):
        return self.new_group("web")

    @cached_property
    def nic(self):
        return self.new_nic()

    @cached_property
    def instance(self):
        return self.launch()

    @cached_property
    def volume(self):
        return self.new_volume()

    @cached_property
    def address(self):
        return self.ec2.allocate_address()["AllocationId"]

    def new_vpc(self, **params):
        return self.ec2.create_vpc(CidrBlock="10.0.0.0/16", **params)["Vpc"]["VpcId"]

    def new_subnet(self, cidr, zone=ZONE):
        reply = self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=cidr, AvailabilityZone=zone)
        return reply["Subnet"]["SubnetId"]

    def new_group(self, name, vpc=None):
        reply = self.ec2.create_security_group(
            GroupName=name, Description=name, VpcId=vpc or self.vpc
        )
        return reply["GroupId"]

    def new_nic(self, subnet=None, **params):
        reply = self.ec2.create_network_interface(SubnetId=subnet or self.subnet, **params)
        return reply["NetworkInterface"]["NetworkInterfaceId"]

    def new_volume(self, zone=ZONE, **params):
        return self.ec2.create_volume(AvailabilityZone=zone, **{"Size": 2} | params)["VolumeId"]

    def launch(self, **params):
        if not params.keys() & {"NetworkInterfaces", "SubnetId"}:
            params["SubnetId"] = self.subnet
        params = {"ImageId": self.image, "MinCount": 1, "MaxCount": 1} | params
        return self.ec2.run_instances(**params)["Instances"][0]["InstanceId"]

    def launch_on(self, nic, **spec):
        return self.launch(NetworkInterfaces=[{"NetworkInterfaceId": nic, "DeviceIndex": 0} | spec])

    def launch_public(self):
        spec = {"SubnetId": self.subnet, "DeviceIndex": 0, "AssociatePublicIpAddress": True}
        return self.launch(NetworkInterfaces=[spec])

    def attach_volume(self, volume=None, instance=None, device="/dev/sdf"):
        self.ec2.attach_volume(
            VolumeId=volume or self.volume, InstanceId=instance or self.instance, Device=device
        )

    def attach_nic(self, nic=None, index=1):
        reply = self.ec2.attach_network_interface(
            NetworkInterfaceId=nic or self.nic, InstanceId=self.instance, DeviceIndex=index
        )
        return reply["AttachmentId"]

    def associate_address(self, nic=None, **params):
        _ = self.gateway
        reply = self.ec2.associate_address(
            AllocationId=self.address, NetworkInterfaceId=nic or self.nic, **params
        )
        return reply["AssociationId"]

    def associate_table(self):
        reply = self.ec2.associate_route_table(RouteTableId=self.table, SubnetId=self.subnet)
        return reply["AssociationId"]

    def route(self, **target):
        target = target or {"GatewayId": self.gateway}
        self.ec2.create_route(RouteTableId=self.table, DestinationCidrBlock="0.0.0.0/0", **target)

    def allow(self, peer=None, **params):
        source = {"IpRanges": [{"CidrIp": "10.0.0.0/8"}]}
        if peer:
            source = {"UserIdGroupPairs": [{"GroupId": peer}]}
        reply = self.ec2.authorize_security_group_ingress(
            GroupId=self.group, IpPermissions=ssh_from(**source), **params
        )
        return reply["SecurityGroupRules"][0]["SecurityGroupRuleId"]

    def modify(self, **attributes):
        values = {name: {"Value": value} for name, value in attributes.items()}
        self.ec2.modify_instance_attribute(InstanceId=self.instance, **values)

    def stop(self):
        self.ec2.stop_instances(InstanceIds=[self.instance])

    def terminate(self, instance=None):
        self.ec2.terminate_instances(InstanceIds=[instance or self.instance])

    def read_instance(self, instance=None):
        reply = self.ec2.describe_instances(InstanceIds=[instance or self.instance])
        return reply["Reservations"][0]["Instances"][0]

    def read_nic(self):
        reply = self.ec2.describe_network_interfaces(NetworkInterfaceIds=[self.nic])
        return reply["NetworkInterfaces"][0]

    def read_volume(self):
        return self.ec2.describe_volumes(VolumeIds=[self.volume])["Volumes"][0]

    def read_table(self):
        return self.ec2.describe_route_tables(RouteTableIds=[self.table])["RouteTables"][0]
