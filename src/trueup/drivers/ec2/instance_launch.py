"""An instance's properties as the arguments of RunInstances."""

from __future__ import annotations

from trueup.drivers.ec2 import tags
from trueup.drivers.ec2.connection import Raw, given
from trueup.drivers.ec2.fields import pick
from trueup.drivers.ec2.instance_spec import BlockDevice, EbsSettings, InstanceSpec, LaunchInterface
from trueup.drivers.ec2.rules import is_group_id

_NAMED_ALIKE = (
    "ImageId",
    "InstanceType",
    "LaunchTemplate",
    "KeyName",
    "SubnetId",
    "PrivateIpAddress",
    "Ipv6AddressCount",
    "EbsOptimized",
    "CpuOptions",
    "MetadataOptions",
    "DisableApiTermination",
    "InstanceInitiatedShutdownBehavior",
)


def launch_request(spec: InstanceSpec, token: str, marker: list[Raw]) -> Raw:
    """The same for the same inputs, since AWS refuses a token that returns with other arguments."""
    placement = pick(spec, "AvailabilityZone", "Tenancy")
    placement |= given(GroupName=spec.PlacementGroupName)
    credits = spec.CreditSpecification
    optional = {
        # The SDK encodes it.
        "UserData": spec.user_data,
        # `Ref` of a group is always its id, also where CloudFormation would give the name.
        "SecurityGroupIds": [group for group in spec.groups if is_group_id(group)],
        "SecurityGroups": [group for group in spec.groups if not is_group_id(group)],
        "NetworkInterfaces": [_interface(each) for each in spec.NetworkInterfaces],
        "BlockDeviceMappings": [_block_device(each) for each in spec.BlockDeviceMappings],
        "IamInstanceProfile": spec.IamInstanceProfile and profile(spec.IamInstanceProfile),
        "Monitoring": spec.Monitoring is not None and {"Enabled": spec.Monitoring},
        "CreditSpecification": credits and {"CpuCredits": credits.CPUCredits},
        "Placement": placement,
    }
    # The marker stays off the disks: one that is kept on termination must not pass for an orphan.
    if spec.PropagateTagsToVolumeOnCreation and spec.Tags:
        marker = [*marker, {"ResourceType": "volume", "Tags": tags.as_list(tags.user_tags(spec))}]
    return {
        **pick(spec, *_NAMED_ALIKE),
        **{name: value for name, value in optional.items() if value},
        "MinCount": 1,
        "MaxCount": 1,
        "ClientToken": token,
        "TagSpecifications": marker,
    }


def profile(name_or_arn: str) -> Raw:
    return {"Arn" if name_or_arn.startswith("arn:") else "Name": name_or_arn}


def _interface(spec: LaunchInterface) -> Raw:
    request = spec.request() | pick(spec, "DeviceIndex", "NetworkInterfaceId", "SubnetId")
    if not spec.NetworkInterfaceId:
        request |= pick(spec, "AssociatePublicIpAddress")
        request["DeleteOnTermination"] = spec.DeleteOnTermination is not False
    return request


def _block_device(spec: BlockDevice) -> Raw:
    if spec.NoDevice:
        return {"DeviceName": spec.DeviceName, "NoDevice": ""}
    request = pick(spec, "DeviceName", "VirtualName")
    if spec.Ebs:
        request["Ebs"] = pick(spec.Ebs, *EbsSettings.model_fields)
    return request
