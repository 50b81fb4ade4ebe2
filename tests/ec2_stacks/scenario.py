"""The stack that the crash sweep runs, and what the account must look like afterwards.

It has creates with no token (VPC, gateway, address), with one (route table, volume, instance), with
a unique name or range (subnet, group), links that take no marker, and second calls. Version 2
replaces the group and the instance, and moves the volume and the address over.
"""

from contextlib import contextmanager

from tests.ec2_stacks.stack import (
    NEW_IMAGE,
    OLD_IMAGE,
    Stack,
    instance,
    machines,
    network,
    ref,
    resource,
    volume,
    vpc,
)

IMAGES = {1: OLD_IMAGE, 2: NEW_IMAGE}
HTTPS = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "192.0.2.0/24"}
# What describes the subject of an action, by the first of these words that its name contains.
LISTED_IN = {
    "Route": "RouteTables",
    "InternetGateway": "InternetGateways",
    "SecurityGroup": "SecurityGroups",
    "Address": "Addresses",
    "Volume": "Volumes",
    "Instance": "Instances",
    "Subnet": "Subnets",
    "Vpc": "Vpcs",
}


def resources(version):
    return network() | {
        "Vpc": vpc(EnableDnsHostnames=True),
        "Gateway": resource("InternetGateway"),
        "Uplink": resource(
            "VPCGatewayAttachment", VpcId=ref("Vpc"), InternetGatewayId=ref("Gateway")
        ),
        "Table": resource("RouteTable", VpcId=ref("Vpc")),
        "Default": resource(
            "Route",
            after="Uplink",
            RouteTableId=ref("Table"),
            DestinationCidrBlock="0.0.0.0/0",
            GatewayId=ref("Gateway"),
        ),
        "Routing": resource(
            "SubnetRouteTableAssociation", RouteTableId=ref("Table"), SubnetId=ref("Subnet")
        ),
        "Firewall": resource(
            "SecurityGroup",
            VpcId=ref("Vpc"),
            GroupDescription=f"version {version}",
            SecurityGroupIngress=[HTTPS],
        ),
        "Server": instance(
            IMAGES[version],
            SubnetId=ref("Subnet"),
            SecurityGroupIds=[ref("Firewall")],
            SourceDestCheck=False,
        ),
        "Data": volume(),
        "Mount": resource(
            "VolumeAttachment", VolumeId=ref("Data"), InstanceId=ref("Server"), Device="/dev/sdf"
        ),
        "Address": resource("EIP", after="Uplink", InstanceId=ref("Server")),
    }


class WebScenario:
    """See `tests.support.sweep.Scenario`."""

    stack = Stack.name

    def __init__(self, aws, folder):
        self.proxy = aws.proxy
        self._aws = aws
        self._stack = Stack(folder)
        aws.knobs(mounted_volumes=True)

    def write(self, version):
        return self._stack.write(**resources(version)).file

    def look_for(self, action):
        return next(f"Describe{listed}" for word, listed in LISTED_IN.items() if word in action)

    @contextmanager
    def hurried(self):
        self._aws.knobs(busy_reads=0)
        yield
        self._aws.knobs(busy_reads=1)

    def check(self, version):
        census = self._aws.census()
        if version is None:
            assert census == {}
            return
        declared = (each["Type"].removeprefix("AWS::EC2::") for each in resources(version).values())
        implied = ("SecurityGroupIngress", "EIPAssociation")
        assert census.counts() == dict.fromkeys((*declared, *implied), 1) | machines(1)

        server, group = census.one("Instance"), census.one("SecurityGroup")
        assert (server["ImageId"], server["State"]["Name"]) == (IMAGES[version], "running")
        assert server["SourceDestCheck"] is False
        assert [each["GroupId"] for each in server["SecurityGroups"]] == [group["GroupId"]]
        assert group["Description"] == f"version {version}"
        assert census.one("SecurityGroupIngress")["FromPort"] == 443
        assert census.one("EIP")["InstanceId"] == server["InstanceId"]
        mount = census.one("VolumeAttachment")
        assert (mount["InstanceId"], mount["State"]) == (server["InstanceId"], "attached")
        assert census.one("Route")["GatewayId"] in census["InternetGateway"]
        names = self._aws.ec2.describe_vpc_attribute(
            VpcId=server["VpcId"], Attribute="enableDnsHostnames"
        )
        assert names["EnableDnsHostnames"]["Value"] is True
        # The data may not be swapped for an empty volume on the way.
        assert self.proxy.count("DeleteVolume") == 0
        assert self._stack["Address"].id in census["EIP"]
        assert self._stack["Server"].id == server["InstanceId"]
