"""The kinds of object that the strict layer knows, and AWS's words for each."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    prefix: str
    describe: str
    listed_as: str
    ids_param: str
    not_found: str
    over_quota: str
    objects: Callable  # moto's backend -> {id: object}


def _by_id(objects):
    return {item.id: item for item in objects}


def _subnets(backend):
    return _by_id(subnet for zone in backend.subnets.values() for subnet in zone.values())


def _groups(backend):
    return _by_id(group for vpc in backend.groups.values() for group in vpc.values())


def _rules(backend):
    groups = _groups(backend).values()
    return _by_id(rule for group in groups for rule in group.ingress_rules + group.egress_rules)


def _instances(backend):
    return _by_id(i for reservation in backend.reservations.values() for i in reservation.instances)


# fmt: off
KINDS = {kind.prefix: kind for kind in [
    Kind("vpc", "DescribeVpcs", "Vpcs", "VpcIds",
         "InvalidVpcID.NotFound", "VpcLimitExceeded", lambda b: b.vpcs),
    Kind("subnet", "DescribeSubnets", "Subnets", "SubnetIds",
         "InvalidSubnetID.NotFound", "SubnetLimitExceeded", _subnets),
    Kind("igw", "DescribeInternetGateways", "InternetGateways", "InternetGatewayIds",
         "InvalidInternetGatewayID.NotFound", "InternetGatewayLimitExceeded",
         lambda b: b.internet_gateways),
    Kind("rtb", "DescribeRouteTables", "RouteTables", "RouteTableIds",
         "InvalidRouteTableID.NotFound", "RouteTableLimitExceeded", lambda b: b.route_tables),
    Kind("sg", "DescribeSecurityGroups", "SecurityGroups", "GroupIds",
         "InvalidGroup.NotFound", "SecurityGroupLimitExceeded", _groups),
    Kind("sgr", "DescribeSecurityGroupRules", "SecurityGroupRules", "SecurityGroupRuleIds",
         "InvalidSecurityGroupRuleId.NotFound", "RulesPerSecurityGroupLimitExceeded", _rules),
    Kind("key", "DescribeKeyPairs", "KeyPairs", "KeyPairIds",
         "InvalidKeyPair.NotFound", "KeyPairLimitExceeded", lambda b: _by_id(b.key_pairs.values())),
    Kind("eni", "DescribeNetworkInterfaces", "NetworkInterfaces", "NetworkInterfaceIds",
         "InvalidNetworkInterfaceID.NotFound", "NetworkInterfaceLimitExceeded", lambda b: b.enis),
    Kind("i", "DescribeInstances", "Reservations", "InstanceIds",
         "InvalidInstanceID.NotFound", "InstanceLimitExceeded", _instances),
    Kind("eipalloc", "DescribeAddresses", "Addresses", "AllocationIds",
         "InvalidAllocationID.NotFound", "AddressLimitExceeded", lambda b: _by_id(b.addresses)),
    Kind("vol", "DescribeVolumes", "Volumes", "VolumeIds",
         "InvalidVolume.NotFound", "VolumeLimitExceeded", lambda b: b.volumes),
]}
# fmt: on


def prefix_of(object_id):
    return object_id.rpartition("-")[0]
