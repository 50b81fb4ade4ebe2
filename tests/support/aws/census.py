"""Everything alive in an account beyond its defaults, read through the API.

Kinds are named as in CloudFormation, without `AWS::EC2::`. There are three more:
NetworkInterfaceAttachment, and InstanceInterface and InstanceVolume for what will be deleted
with its instance. If one of those outlives the instance, it counts as a NetworkInterface or Volume.

Not counted: the default VPC with its subnets and gateway; a VPC's main route table, local
routes and default group; a group's untagged allow-all egress rule; terminated instances.
An instance that is shutting down, or a volume being deleted, still counts.
"""

from tests.support.aws.knobs import DEFAULT_GATEWAY


class Census(dict):
    """{kind: {id: the provider's description}}, without empty kinds: a clean account is `{}`."""

    def __missing__(self, kind):
        return {}

    def counts(self):
        return {kind: len(found) for kind, found in self.items()}

    def ids(self):
        return {kind: set(found) for kind, found in self.items()}

    def one(self, kind):
        """The description of the only object of this kind."""
        assert len(self[kind]) == 1, f"expected one {kind}, found {sorted(self[kind])}"
        return next(iter(self[kind].values()))

    def __repr__(self):
        return f"Census({ {kind: sorted(found) for kind, found in self.items()} })"


def take_census(ec2):
    census = Census()
    for survey in (_networks, _routing, _security, _machines, _storage):
        for kind, identity, description in survey(ec2):
            census.setdefault(kind, {})[identity] = description
    return census


def _all(describe, key):
    page = describe()
    yield from page[key]
    while page.get("NextToken"):
        page = describe(NextToken=page["NextToken"])
        yield from page[key]


def _networks(ec2):
    default_vpc = None
    for vpc in _all(ec2.describe_vpcs, "Vpcs"):
        if vpc["IsDefault"]:
            default_vpc = vpc["VpcId"]
        else:
            yield "VPC", vpc["VpcId"], vpc
    for subnet in _all(ec2.describe_subnets, "Subnets"):
        if not (subnet["DefaultForAz"] and subnet["VpcId"] == default_vpc):
            yield "Subnet", subnet["SubnetId"], subnet
    for gateway in _all(ec2.describe_internet_gateways, "InternetGateways"):
        gateway_id = gateway["InternetGatewayId"]
        if gateway_id != DEFAULT_GATEWAY:
            yield "InternetGateway", gateway_id, gateway
            for link in gateway.get("Attachments", []):
                yield "VPCGatewayAttachment", f"{gateway_id}|{link['VpcId']}", link


def _routing(ec2):
    for table in _all(ec2.describe_route_tables, "RouteTables"):
        table_id = table["RouteTableId"]
        main = any(link["Main"] for link in table["Associations"])
        if not main:
            yield "RouteTable", table_id, table
        for link in table["Associations"]:
            if not link["Main"]:
                yield "SubnetRouteTableAssociation", link["RouteTableAssociationId"], link
        for route in table["Routes"]:
            target = route.get("GatewayId")
            if target != "local" and not (main and target == DEFAULT_GATEWAY):
                destination = next((v for k, v in route.items() if k.startswith("Destination")), "")
                yield "Route", f"{table_id}|{destination}", route


def _security(ec2):
    for group in _all(ec2.describe_security_groups, "SecurityGroups"):
        if group["GroupName"] != "default":
            yield "SecurityGroup", group["GroupId"], group
    for rule in _all(ec2.describe_security_group_rules, "SecurityGroupRules"):
        anywhere = rule.get("CidrIpv4") == "0.0.0.0/0" or rule.get("CidrIpv6") == "::/0"
        if not rule["IsEgress"]:
            yield "SecurityGroupIngress", rule["SecurityGroupRuleId"], rule
        elif rule.get("Tags") or rule["IpProtocol"] != "-1" or not anywhere:
            yield "SecurityGroupEgress", rule["SecurityGroupRuleId"], rule
    for pair in ec2.describe_key_pairs()["KeyPairs"]:
        yield "KeyPair", pair["KeyPairId"], pair


def _machines(ec2):
    for reservation in _all(ec2.describe_instances, "Reservations"):
        for instance in reservation["Instances"]:
            if instance["State"]["Name"] != "terminated":
                yield "Instance", instance["InstanceId"], instance
    for interface in _all(ec2.describe_network_interfaces, "NetworkInterfaces"):
        link = interface.get("Attachment")
        if link and link["DeleteOnTermination"]:
            yield "InstanceInterface", interface["NetworkInterfaceId"], interface
            continue
        yield "NetworkInterface", interface["NetworkInterfaceId"], interface
        if link:
            yield "NetworkInterfaceAttachment", link["AttachmentId"], link
    for address in ec2.describe_addresses()["Addresses"]:
        yield "EIP", address.get("AllocationId", address["PublicIp"]), address
        if address.get("AssociationId"):
            yield "EIPAssociation", address["AssociationId"], address


def _storage(ec2):
    for volume in _all(ec2.describe_volumes, "Volumes"):
        links = volume.get("Attachments", [])
        if any(link.get("DeleteOnTermination") for link in links):
            yield "InstanceVolume", volume["VolumeId"], volume
            continue
        yield "Volume", volume["VolumeId"], volume
        for link in links:
            yield "VolumeAttachment", f"{volume['VolumeId']}|{link['InstanceId']}", link
