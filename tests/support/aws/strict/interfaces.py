"""Network interfaces and their private addresses."""

import ipaddress
import itertools

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import addresses, rows, tags
from tests.support.aws.strict.cloud import handles
from tests.support.aws.strict.networks import one_attribute


def choose_addresses(cloud, subnet, spec, promised):
    """A new interface's private addresses, primary first. `promised` gains them too."""
    taken = promised | {
        (nic.subnet.id, entry["PrivateIpAddress"])
        for nic in cloud.all("eni").values()
        for entry in nic.private_ip_addresses
    }
    # AWS keeps the first four addresses and the last.
    first, last = subnet.cidr.network_address + 4, subnet.cidr.broadcast_address - 1
    listed = spec.get("PrivateIpAddresses", [])
    primary = spec.get("PrivateIpAddress") or next(
        (entry["PrivateIpAddress"] for entry in listed if entry.get("Primary")), None
    )
    others = [entry["PrivateIpAddress"] for entry in listed if entry["PrivateIpAddress"] != primary]
    for address in filter(None, [primary, *others]):
        if not first <= _parsed(address) <= last:
            raise AwsError(
                "InvalidParameterValue",
                f"Address {address} is reserved or does not fall within the subnet's range",
            )
        if (subnet.id, address) in taken:
            raise AwsError("InvalidIPAddress.InUse", f"Address {address} is in use.")
        taken.add((subnet.id, address))
    usable = (str(first + n) for n in range(int(last) - int(first) + 1))
    needed = (primary is None) + spec.get("SecondaryPrivateIpAddressCount", 0)
    free = list(itertools.islice((a for a in usable if (subnet.id, a) not in taken), needed))
    if len(free) < needed:
        raise AwsError(
            "InsufficientFreeAddressesInSubnet",
            f"There are not enough free addresses in subnet '{subnet.id}'.",
        )
    chosen = [primary or free.pop(0), *others, *free]
    promised.update((subnet.id, address) for address in chosen)
    return chosen


def _parsed(address):
    try:
        return ipaddress.IPv4Address(address)
    except ValueError:
        raise AwsError("InvalidParameterValue", f"Invalid IP address '{address}'") from None


def groups_for(cloud, subnet, group_ids):
    groups = cloud.get_many("sg", group_ids)
    for group in groups:
        if group.vpc_id != subnet.vpc_id:
            raise AwsError(
                "InvalidParameter",
                f"Security group {group.id} and subnet {subnet.id} belong to different networks.",
            )
    return groups


def make(cloud, subnet, private_ips, spec, params):
    nic = cloud.backend.create_network_interface(
        subnet,
        private_ips[0],
        [{"PrivateIpAddress": ip, "Primary": ip == private_ips[0]} for ip in private_ips],
        group_ids=spec.get("Groups"),
        description=spec.get("Description"),
        tags=tags.requested(params, "network-interface"),
    )
    cloud.hide(nic.id)
    return nic


def refuse_if_in_use(nic):
    if nic.instance:
        raise AwsError("InvalidNetworkInterface.InUse", f"Interface: [{nic.id}] in use.")


def destroy(cloud, nic):
    addresses.unlink_all(cloud, nic)
    del cloud.backend.enis[nic.id]


def free(cloud, nic):
    cloud.cancel(rows.link_key(nic))
    cloud.auto_public.discard(nic.id)
    nic.instance.detach_eni(nic)
    nic.delete_on_termination = False
    addresses.refresh_public_ip(cloud, nic)


@handles("CreateNetworkInterface")
def create(cloud, params):
    cloud.check_quota("eni")
    subnet = cloud.get("subnet", params["SubnetId"])
    groups_for(cloud, subnet, params.get("Groups", []))
    nic = make(cloud, subnet, choose_addresses(cloud, subnet, params, set()), params, params)
    row = rows.interface(cloud, nic) | {"Status": "pending"}
    return {"NetworkInterface": row, "ClientToken": params.get("ClientToken")}


@handles("DeleteNetworkInterface")
def delete(cloud, params):
    nic = cloud.get("eni", params["NetworkInterfaceId"])
    refuse_if_in_use(nic)
    destroy(cloud, nic)
    return {}


@handles("AttachNetworkInterface")
def attach(cloud, params):
    nic = cloud.get("eni", params["NetworkInterfaceId"])
    instance = cloud.get("i", params["InstanceId"])
    refuse_if_in_use(nic)
    if instance.state not in ("running", "stopped"):
        raise AwsError("IncorrectState", f"Instance '{instance.id}' is not 'running' or 'stopped'.")
    if nic.availability_zone != instance.availability_zone:
        raise AwsError(
            "InvalidParameterCombination",
            "You may not attach a network interface to an instance if they are not in the same "
            "availability zone",
        )
    if params["DeviceIndex"] in instance.nics:
        raise AwsError(
            "InvalidParameterValue",
            f"Instance '{instance.id}' already has an interface attached at device index "
            f"'{params['DeviceIndex']}'.",
        )
    reply = cloud.forward(params)
    cloud.begin(rows.link_key(nic), "attaching", shown_by=[nic.id, instance.id])
    return reply


@handles("DetachNetworkInterface")
def detach(cloud, params):
    nic = _holder_of(cloud, params["AttachmentId"])
    if nic.device_index == 0:
        raise AwsError(
            "OperationNotPermitted", "The network interface at device index 0 cannot be detached."
        )
    key = rows.link_key(nic)
    if cloud.state(key) != "detaching":
        cloud.begin(key, "detaching", lambda: free(cloud, nic), [nic.id, nic.instance.id])
    return {}


def _holder_of(cloud, attachment_id):
    for nic in cloud.all("eni").values():
        if nic.instance and nic.attachment_id == attachment_id:
            return nic
    raise AwsError(
        "InvalidAttachmentID.NotFound", f"The attachment ID '{attachment_id}' does not exist"
    )


@handles("ModifyNetworkInterfaceAttribute")
def modify(cloud, params):
    nic = cloud.get("eni", params["NetworkInterfaceId"])
    name = one_attribute(params, "NetworkInterfaceId")
    value = params[name]
    if name == "Groups":
        nic._group_set = groups_for(cloud, nic.subnet, value)
    elif name == "Description":
        nic.description = value.get("Value", "")
    elif name == "Attachment":
        holder = _holder_of(cloud, value.get("AttachmentId"))
        holder.delete_on_termination = value["DeleteOnTermination"]
    else:
        return cloud.forward(params)
    return {}


@handles("AssignPrivateIpAddresses")
def assign(cloud, params):
    nic = cloud.get("eni", params["NetworkInterfaceId"])
    asked = params.get("PrivateIpAddresses", [])
    count = params.get("SecondaryPrivateIpAddressCount", 0)
    if not asked and not count:
        raise AwsError("MissingParameter", "Either addresses or a count must be specified")
    spec = {
        "PrivateIpAddresses": [{"PrivateIpAddress": a, "Primary": a == asked[0]} for a in asked],
        "SecondaryPrivateIpAddressCount": 0 if asked else count - 1,
    }
    chosen = choose_addresses(cloud, nic.subnet, spec, set())
    return cloud.forward({"NetworkInterfaceId": nic.id, "PrivateIpAddresses": chosen})
