"""What a sweep of orphans has to know of an object: its age, and its ties to others."""

from __future__ import annotations

from trueup.drivers.ec2 import tags
from trueup.drivers.paths import gather
from trueup.model.driver import Found, Owned

# By the key of the object's own id.
_USES = {
    "InstanceId": (
        "VpcId",
        "NetworkInterfaces.NetworkInterfaceId",
        "NetworkInterfaces.SubnetId",
        "NetworkInterfaces.Groups.GroupId",
        "BlockDeviceMappings.Ebs.VolumeId",
    ),
    "NetworkInterfaceId": ("VpcId", "SubnetId", "Groups.GroupId"),
    "SubnetId": ("VpcId",),
    "GroupId": (
        "VpcId",
        "IpPermissions.UserIdGroupPairs.GroupId",
        "IpPermissionsEgress.UserIdGroupPairs.GroupId",
    ),
    "SecurityGroupRuleId": ("GroupId", "ReferencedGroupInfo.GroupId"),
    "RouteTableId": ("VpcId", "Routes.GatewayId"),
    "InternetGatewayId": ("Attachments.VpcId",),
}
_SERVES = {
    "NetworkInterfaceId": ("Attachment.InstanceId",),
    "VolumeId": ("Attachments.InstanceId",),
    "AllocationId": ("InstanceId", "NetworkInterfaceId"),
    "SecurityGroupRuleId": ("GroupId",),
    "RouteTableId": ("Associations.SubnetId",),
    "InternetGatewayId": ("Attachments.VpcId",),
}
_NAMES = {"KeyPairId": "KeyName", "GroupId": "GroupName", "AllocationId": "PublicIp"}
# LaunchTime is that of the latest start; the first interface has been there all along.
_TIMES = ("CreateTime", "LaunchTime", "NetworkInterfaces.Attachment.AttachTime")


def as_owned(id_key: str, found: Found) -> Owned:
    raw, marker = found.raw, tags.tags_of(found.raw)
    serves = gather(raw, _SERVES.get(id_key, ()))
    return Owned(
        found.id,
        marker[tags.UID],
        marker.get(tags.ADDRESS),
        store=marker.get(tags.STORE),
        name=raw.get(_NAMES.get(id_key)),
        created=min((each.timestamp() for each in gather(raw, _TIMES)), default=None),
        going=found.going,
        uses=gather(raw, _USES.get(id_key, ())),
        # An address on an instance is also on an interface, which has no marker of its own.
        serves=serves[:1] if id_key == "AllocationId" else serves,
    )
