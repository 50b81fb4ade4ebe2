"""How each kind of object is described: moto's description, corrected and made stale."""

from tests.support.aws.bridge import MODEL, plain

GONE_WITH_INSTANCE = (
    "PrivateIpAddress",
    "PublicIpAddress",
    "SourceDestCheck",
    "SubnetId",
    "VpcId",
)


def link_key(item):
    """The key under which the state of a volume's or an interface's attachment is kept."""
    return f"{item.id}/attachment"


def route_key(table_id, route):
    """Takes a route's description, or the parameters of a call about it."""
    return f"{table_id}|{next((v for k, v in route.items() if k.startswith('Destination')), '')}"


def _described(item, shape_name):
    row = plain(item, MODEL.shape_for(shape_name), shape_name)
    return {k: v for k, v in row.items() if v != {} and (v or k != "Tags")}


def vpc(cloud, item):
    return _described(item, "Vpc") | {"State": cloud.state(item.id, "available")}


def subnet(cloud, item):
    return _described(item, "Subnet") | {"State": cloud.state(item.id, "available")}


def gateway(cloud, item):
    row = _described(item, "InternetGateway")
    if item.vpc and cloud.hidden(link_key(item)):
        row["Attachments"] = []
    return row


def route_table(cloud, item):
    row = _described(item, "RouteTable")
    for route, described in zip(item.routes, row["Routes"], strict=True):
        if not _leads_somewhere(cloud, route):
            described["State"] = "blackhole"
        if route.interface:
            holder = route.interface.instance
            described["InstanceId"] = holder.id if holder else None
    row["Routes"] = [r for r in row["Routes"] if not cloud.hidden(route_key(item.id, r))]
    row["Associations"] = [
        link for link in row["Associations"] if not cloud.hidden(link["RouteTableAssociationId"])
    ]
    return row


def _leads_somewhere(cloud, route):
    if route.interface:
        return bool(route.interface.instance and route.interface.instance.is_running())
    if route.gateway and route.gateway.id.startswith("igw-"):
        return bool(route.gateway.vpc and route.gateway.vpc.id == route.route_table.vpc_id)
    return True


def rule(cloud, item):
    peer = item.source_group.get("GroupId")
    return {
        "SecurityGroupRuleId": item.id,
        "GroupId": item.group_id,
        "GroupOwnerId": item.owner_id,
        "IsEgress": item.is_egress,
        "IpProtocol": item.ip_protocol,
        "FromPort": -1 if item.from_port is None else item.from_port,
        "ToPort": -1 if item.to_port is None else item.to_port,
        "CidrIpv4": item.ip_range.get("CidrIp"),
        "CidrIpv6": item.ip_range.get("CidrIpv6"),
        "PrefixListId": item.prefix_list_id,
        "ReferencedGroupInfo": {"GroupId": peer, "UserId": item.owner_id} if peer else None,
        "Description": item.description,
        "Tags": [{"Key": tag["key"], "Value": tag["value"]} for tag in item.get_tags()],
    }


def group(cloud, item):
    return _described(item, "SecurityGroup") | {
        "IpPermissions": _permissions(cloud, item.ingress_rules),
        "IpPermissionsEgress": _permissions(cloud, item.egress_rules),
    }


def _permissions(cloud, rules):
    merged = {}
    for item in rules:
        if cloud.hidden(item.id):
            continue
        key = {"IpProtocol": item.ip_protocol, "FromPort": item.from_port, "ToPort": item.to_port}
        empty = {"IpRanges": [], "Ipv6Ranges": [], "PrefixListIds": [], "UserIdGroupPairs": []}
        permission = merged.setdefault(tuple(key.values()), key | empty)
        note = {"Description": item.description}
        if item.source_group:
            peer = {"GroupId": item.source_group["GroupId"], "UserId": item.owner_id}
            permission["UserIdGroupPairs"].append(peer | note)
        elif item.prefix_list_id:
            permission["PrefixListIds"].append({"PrefixListId": item.prefix_list_id} | note)
        else:
            permission["IpRanges" if item.cidr_ipv4 else "Ipv6Ranges"].append(item.ip_range)
    return list(merged.values())


def key_pair(cloud, item):
    return _described(item, "KeyPairInfo") | {"PublicKey": item.public_key}


def interface(cloud, item, shape_name="NetworkInterface"):
    row = _described(item, shape_name)
    if item.instance:
        row["Attachment"]["Status"] = cloud.state(link_key(item), "attached")
    return row


def groups_of(item):
    return [{"GroupId": group.id, "GroupName": group.name} for group in item.group_set]


def instance(cloud, item):
    row = _described(item, "Instance")
    if not item.state_reason.code:
        row.pop("StateReason", None)
    if item.state == "terminated":
        kept = {name: value for name, value in row.items() if name not in GONE_WITH_INSTANCE}
        emptied = {"NetworkInterfaces": [], "SecurityGroups": [], "BlockDeviceMappings": []}
        return kept | emptied | {"PrivateDnsName": "", "PublicDnsName": ""}
    row["SecurityGroups"] = groups_of(item.nics[0])
    row["SourceDestCheck"] = item.nics[0].source_dest_check
    row.setdefault("PublicDnsName", "")
    for nic, described in zip(item.nics.values(), row["NetworkInterfaces"], strict=True):
        described["Attachment"]["Status"] = cloud.state(link_key(nic), "attached")
        if not described.get("Association"):
            described["Association"] = None
    for mapping in row["BlockDeviceMappings"]:
        disk = cloud.backend.volumes[mapping["Ebs"]["VolumeId"]]
        mapping["Ebs"]["Status"] = cloud.state(link_key(disk), "attached")
    return row


def address(cloud, item):
    row = {name: value for name, value in _described(item, "Address").items() if value != ""}
    row.pop("InstanceId", None)
    if item.eni and cloud.hidden(item.association_id):
        unlinked = ("AllocationId", "Domain", "PublicIp", "Tags")
        return {name: value for name, value in row.items() if name in unlinked}
    if item.eni and item.eni.instance:
        row["InstanceId"] = item.eni.instance.id
    return row


def volume(cloud, item):
    row = _described(item, "Volume") | {"State": cloud.state(item.id, item.status)}
    row.setdefault("SnapshotId", "")
    if item.volume_type == "gp3":
        row = {"Iops": 3000, "Throughput": 125} | row
    elif item.volume_type == "gp2":
        row |= {"Iops": min(max(100, 3 * item.size), 16000), "Throughput": None}
    for link in row["Attachments"]:
        mapping = item.attachment.instance.block_device_mapping[link["Device"]]
        link["DeleteOnTermination"] = mapping.delete_on_termination
        link["State"] = cloud.state(link_key(item), "attached")
    if item.attachment and cloud.hidden(link_key(item)):
        row |= {"State": "available", "Attachments": []}
    return row


BY_PREFIX = {
    "vpc": vpc,
    "subnet": subnet,
    "igw": gateway,
    "rtb": route_table,
    "sg": group,
    "sgr": rule,
    "key": key_pair,
    "eni": interface,
    "i": instance,
    "eipalloc": address,
    "vol": volume,
}
