"""Elastic addresses, and the public addresses that AWS assigns by itself."""

from moto.ec2.utils import random_eip_association_id

from tests.support.aws.errors import AwsError
from tests.support.aws.strict.cloud import handles
from tests.support.aws.strict.networks import gateway_of, only_interface


def refresh_public_ip(cloud, nic):
    """An elastic address if there is one; else a new automatic one, while the instance runs."""
    elastic = next((a for a in cloud.backend.addresses if a.eni is nic), None)
    if elastic:
        nic.public_ip = elastic.public_ip
    elif nic.id in cloud.auto_public and nic.instance.is_running():
        nic.public_ip = cloud.new_public_ip()
    else:
        nic.public_ip = None


def unlink_all(cloud, nic):
    for address in cloud.backend.addresses:
        if address.eni is nic:
            _unlink(cloud, address)


def _unlink(cloud, address):
    nic = address.eni
    address.eni = address.instance = address.association_id = None
    if nic:
        refresh_public_ip(cloud, nic)


def _address(cloud, params):
    if "PublicIp" not in params:
        return cloud.get("eipalloc", params.get("AllocationId"))
    return cloud.get("eipalloc", cloud.backend.address_by_ip([params["PublicIp"]])[0].id)


@handles("AllocateAddress")
def allocate(cloud, params):
    cloud.check_quota("eipalloc")
    reply = cloud.forward(params | {"Domain": "vpc", "Address": cloud.new_public_ip()})
    cloud.hide(reply["AllocationId"])
    return reply


@handles("AssociateAddress")
def associate(cloud, params):
    address = _address(cloud, params)
    if "InstanceId" in params and "NetworkInterfaceId" in params:
        raise AwsError(
            "InvalidParameterCombination", "You may specify an instance or an interface, not both"
        )
    if "InstanceId" in params:
        nic = only_interface(cloud, params["InstanceId"])
    else:
        nic = cloud.get("eni", params.get("NetworkInterfaceId"))
    if nic.instance and nic.instance.state not in ("running", "stopped"):
        raise AwsError(
            "IncorrectInstanceState",
            f"The instance to which '{nic.id}' is attached is not in a valid state for this "
            "operation",
        )
    if not gateway_of(cloud, nic.vpc_id):
        raise AwsError(
            "Gateway.NotAttached", f"Network {nic.vpc_id} is not attached to any internet gateway"
        )
    if address.eni is nic:
        return {"AssociationId": address.association_id}
    if address.eni and params.get("AllowReassociation") is False:
        raise AwsError(
            "Resource.AlreadyAssociated",
            f"resource {address.id} is already associated with {address.association_id}",
        )
    _unlink(cloud, address)
    unlink_all(cloud, nic)
    address.eni, address.association_id = nic, random_eip_association_id()
    refresh_public_ip(cloud, nic)
    cloud.hide(address.association_id)
    return {"AssociationId": address.association_id}


@handles("DisassociateAddress")
def disassociate(cloud, params):
    link = params.get("AssociationId")
    if not link:
        _unlink(cloud, _address(cloud, params))
        return {}
    address = next((a for a in cloud.backend.addresses if a.association_id == link), None)
    if not address or cloud.hidden(link):
        raise AwsError(
            "InvalidAssociationID.NotFound", f"The association ID '{link}' does not exist"
        )
    _unlink(cloud, address)
    return {}


@handles("ReleaseAddress")
def release(cloud, params):
    named = params.get("AllocationId") or params.get("PublicIp")
    if cloud.knobs.released_addresses_taken and named in cloud.released_addresses:
        raise AwsError("AuthFailure", f"The address '{named}' does not belong to you.")
    address = _address(cloud, params)
    if address.eni:
        raise AwsError("InvalidIPAddress.InUse", f"Address {address.public_ip} is in use.")
    cloud.released_addresses |= {address.id, address.public_ip}
    cloud.backend.addresses.remove(address)
    return {}
