"""VPCs, subnets, internet gateways, route tables and routes."""

import ipaddress

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import rows
from tests.support.aws.strict.cloud import handles


def canonical(cidr):
    """AWS clears the host bits of any block it is given."""
    try:
        if "/" in cidr:
            return str(ipaddress.ip_network(cidr, strict=False))
    except ValueError:
        pass
    raise AwsError("InvalidParameterValue", f"Value ({cidr}) is not a valid CIDR block.")


def one_attribute(params, *subjects):
    """The name of the only attribute that a Modify call sets."""
    names = [name for name in params if name not in (*subjects, "DryRun")]
    if len(names) != 1:
        raise AwsError(
            "InvalidParameterCombination",
            f"Exactly one attribute must be specified, not: {', '.join(names) or 'none'}",
        )
    return names[0]


def gateway_of(cloud, vpc_id):
    return next((g for g in cloud.all("igw").values() if g.vpc and g.vpc.id == vpc_id), None)


def _refuse_delete(object_id):
    return AwsError("DependencyViolation", f"'{object_id}' has dependencies and cannot be deleted.")


@handles("CreateVpc")
def create_vpc(cloud, params):
    cloud.check_quota("vpc")
    reply = cloud.forward(params | {"CidrBlock": canonical(params.get("CidrBlock", ""))})
    cloud.hide(reply["Vpc"]["VpcId"])
    cloud.begin(reply["Vpc"]["VpcId"], "pending")
    return {"Vpc": reply["Vpc"] | {"State": "pending"}}


@handles("ModifyVpcAttribute")
def modify_vpc(cloud, params):
    name = one_attribute(params, "VpcId")
    vpc = cloud.get("vpc", params["VpcId"])
    if name == "EnableDnsHostnames" and params[name]["Value"] and not vpc.enable_dns_support:
        raise AwsError("InvalidParameterValue", "DNS hostnames need DNS support to be enabled.")
    return cloud.forward(params)


@handles("DeleteVpc")
def delete_vpc(cloud, params):
    vpc_id = params["VpcId"]
    # moto already refuses for subnets and route tables.
    groups = cloud.backend.groups[vpc_id].values()
    if gateway_of(cloud, vpc_id) or any(not group.is_default for group in groups):
        raise _refuse_delete(vpc_id)
    return cloud.forward(params)


@handles("CreateSubnet")
def create_subnet(cloud, params):
    cloud.check_quota("subnet")
    if "CidrBlock" in params:
        params = params | {"CidrBlock": canonical(params["CidrBlock"])}
        if not 16 <= ipaddress.ip_network(params["CidrBlock"]).prefixlen <= 28:
            raise AwsError("InvalidSubnet.Range", f"The CIDR '{params['CidrBlock']}' is invalid.")
    subnet = cloud.backend.get_subnet(cloud.forward(params)["Subnet"]["SubnetId"])
    # moto takes the first subnet that names its zone by id for a default one.
    subnet.default_for_az = subnet.map_public_ip_on_launch = False
    cloud.hide(subnet.id)
    cloud.begin(subnet.id, "pending")
    return {"Subnet": rows.subnet(cloud, subnet)}


@handles("ModifySubnetAttribute")
def modify_subnet(cloud, params):
    one_attribute(params, "SubnetId")
    return cloud.forward(params)


@handles("DeleteSubnet")
def delete_subnet(cloud, params):
    subnet_id = params["SubnetId"]
    if any(nic.subnet.id == subnet_id for nic in cloud.all("eni").values()):
        raise _refuse_delete(subnet_id)
    for table in cloud.all("rtb").values():
        table._associations = {k: v for k, v in table._associations.items() if v != subnet_id}
    return cloud.forward(params)


@handles("CreateInternetGateway")
def create_gateway(cloud, params):
    cloud.check_quota("igw")
    reply = cloud.forward(params)
    cloud.hide(reply["InternetGateway"]["InternetGatewayId"])
    return reply


@handles("AttachInternetGateway")
def attach_gateway(cloud, params):
    gateway = cloud.get("igw", params["InternetGatewayId"])
    if not gateway.vpc and gateway_of(cloud, params["VpcId"]):
        raise AwsError(
            "InvalidParameterValue",
            f"Network {params['VpcId']} already has an internet gateway attached",
        )
    reply = cloud.forward(params)
    cloud.hide(rows.link_key(gateway), "attachment")
    return reply


@handles("DetachInternetGateway")
def detach_gateway(cloud, params):
    vpc_id = params["VpcId"]
    attached = cloud.get("igw", params["InternetGatewayId"]) is gateway_of(cloud, vpc_id)
    if attached and any(n.public_ip and n.vpc_id == vpc_id for n in cloud.all("eni").values()):
        raise AwsError(
            "DependencyViolation",
            f"Network {vpc_id} has some mapped public address(es). "
            "Please unmap those public address(es) before detaching the gateway.",
        )
    return cloud.forward(params)


@handles("CreateRouteTable")
def create_route_table(cloud, params):
    cloud.check_quota("rtb")
    reply = cloud.forward(params)
    cloud.hide(reply["RouteTable"]["RouteTableId"])
    return reply | {"ClientToken": params.get("ClientToken")}


@handles("DeleteRouteTable")
def delete_route_table(cloud, params):
    if cloud.get("rtb", params["RouteTableId"]).all_associations_ids:
        raise _refuse_delete(params["RouteTableId"])
    return cloud.forward(params)


@handles("AssociateRouteTable")
def associate_route_table(cloud, params):
    table = cloud.get("rtb", params["RouteTableId"])
    target = params.get("SubnetId") or params.get("GatewayId")
    if "SubnetId" in params and cloud.get("subnet", target).vpc_id != table.vpc_id:
        raise _different_networks(table, target)
    if any(target in other._associations.values() for other in cloud.all("rtb").values()):
        raise AwsError(
            "Resource.AlreadyAssociated",
            f"the specified association for route table {table.id} conflicts with an existing "
            "association",
        )
    reply = cloud.forward(params)
    cloud.hide(reply["AssociationId"])
    return reply


@handles("DisassociateRouteTable", "ReplaceRouteTableAssociation")
def change_association(cloud, params):
    if cloud.hidden(params["AssociationId"]):
        raise AwsError(
            "InvalidAssociationID.NotFound",
            f"The association ID '{params['AssociationId']}' does not exist",
        )
    reply = cloud.forward(params)
    if reply.get("NewAssociationId", params["AssociationId"]) != params["AssociationId"]:
        cloud.hide(reply["NewAssociationId"])
    return reply


@handles("CreateRoute")
def create_route(cloud, params):
    table, params = _route_request(cloud, params)
    params = _with_target(cloud, table, params)
    if existing := _find_route(table, params):
        code = "InvalidParameterValue" if existing.local else "RouteAlreadyExists"
        raise AwsError(code, f"The route {rows.route_key(table.id, params)} already exists.")
    reply = cloud.forward(params)
    cloud.hide(rows.route_key(table.id, params), "route")
    return reply


@handles("ReplaceRoute", "DeleteRoute")
def change_route(cloud, params):
    table, params = _route_request(cloud, params)
    key = rows.route_key(table.id, params)
    route = _find_route(table, params)
    replacing = cloud.action == "ReplaceRoute"
    if not route or cloud.hidden(key):
        code = "InvalidParameterValue" if replacing and not route else "InvalidRoute.NotFound"
        raise AwsError(code, f"There is no route {key}")
    if route.local and not replacing:
        raise AwsError("InvalidParameterValue", f"cannot remove local route {key}")
    return cloud.forward(_with_target(cloud, table, params) if replacing else params)


def _route_request(cloud, params):
    blocks = {k: canonical(v) for k, v in params.items() if k.endswith("CidrBlock")}
    if sum(name.startswith("Destination") for name in params) != 1:
        raise AwsError("MissingParameter", "The request must contain exactly one destination")
    return cloud.get("rtb", params["RouteTableId"]), params | blocks


def _find_route(table, params):
    wanted = next(value for name, value in params.items() if name.startswith("Destination"))
    for route in table.routes:
        blocks = (route.destination_cidr_block, route.destination_ipv6_cidr_block)
        if wanted in (*blocks, route.destination_prefix_list_id):
            return route
    return None


def _with_target(cloud, table, params):
    """Check the route's target. A route to an instance is a route to its only interface."""
    targets = [k for k in params if k.endswith("Id") and not k.startswith(("Route", "Destination"))]
    if len(targets) != 1:
        code = "InvalidParameterCombination" if targets else "MissingParameter"
        raise AwsError(code, "The request must contain exactly one target")
    name, target = targets[0], params[targets[0]]
    if name == "GatewayId" and target.startswith("igw-"):
        if cloud.get("igw", target) is not gateway_of(cloud, table.vpc_id):
            raise _different_networks(table, target)
    elif name in ("InstanceId", "NetworkInterfaceId"):
        nic = only_interface(cloud, target) if name == "InstanceId" else cloud.get("eni", target)
        if nic.vpc_id != table.vpc_id:
            raise _different_networks(table, target)
        return params | {"NetworkInterfaceId": nic.id}
    elif name == "NatGatewayId" and target not in cloud.backend.nat_gateways:
        raise AwsError("InvalidNatGatewayID.NotFound", f"The ID '{target}' does not exist")
    elif name == "GatewayId" and not target.startswith("vgw-"):
        raise AwsError("InvalidGatewayID.NotFound", f"The ID '{target}' does not exist")
    return params


def only_interface(cloud, instance_id, states=("running", "stopped")):
    """For calls that take an instance as shorthand for its interface."""
    instance = cloud.get("i", instance_id)
    if instance.state not in states:
        raise AwsError(
            "InvalidInstanceID",
            f"The {instance.state} instance '{instance_id}' is not in a valid state for this "
            "operation.",
        )
    if len(instance.nics) > 1:
        raise AwsError(
            "InvalidInstanceID",
            f"There are multiple interfaces attached to instance '{instance_id}'. "
            "Please specify an interface ID for the operation instead.",
        )
    return instance.nics[0]


def _different_networks(table, target):
    return AwsError(
        "InvalidParameterValue", f"route table {table.id} and {target} belong to different networks"
    )
