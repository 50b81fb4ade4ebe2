"""The Describe call of each kind of object."""

from trueup.drivers.ec2.connection import Listing

ADDRESSES = Listing("describe_addresses", "Addresses", "allocation-id", page_size=None)
GATEWAYS = Listing("describe_internet_gateways", "InternetGateways", "internet-gateway-id")
GROUPS = Listing("describe_security_groups", "SecurityGroups", "group-id")
INSTANCES = Listing("describe_instances", "Reservations", "instance-id", nested="Instances")
INTERFACES = Listing("describe_network_interfaces", "NetworkInterfaces", "network-interface-id")
KEY_PAIRS = Listing("describe_key_pairs", "KeyPairs", "key-pair-id", page_size=None)
NETWORK_ACLS = Listing("describe_network_acls", "NetworkAcls", "network-acl-id")
PROFILE_ASSOCIATIONS = Listing(
    "describe_iam_instance_profile_associations", "IamInstanceProfileAssociations", "instance-id"
)
ROUTE_TABLES = Listing("describe_route_tables", "RouteTables", "route-table-id", page_size=100)
RULES = Listing("describe_security_group_rules", "SecurityGroupRules", "security-group-rule-id")
SUBNETS = Listing("describe_subnets", "Subnets", "subnet-id")
VOLUME_MODIFICATIONS = Listing(
    "describe_volumes_modifications", "VolumesModifications", "volume-id", page_size=500
)
VOLUMES = Listing("describe_volumes", "Volumes", "volume-id", page_size=500)
VPCS = Listing("describe_vpcs", "Vpcs", "vpc-id")
