"""Filters for Describe calls, matched against the descriptions that the caller would get."""

import re
from functools import cache

from botocore import xform_name

from tests.support.aws.bridge import MODEL, operation
from tests.support.aws.errors import AwsError

# Most names spell out their path: "attachment.vpc-id" is Attachments[].VpcId. These do not.
IRREGULAR = {
    "vpc": {"cidr": "cidr-block"},
    "sg": {
        f"{prefix}ip-permission.{name}": f"{side}.{path}"
        for prefix, side in [("", "ip-permissions"), ("egress.", "ip-permissions-egress")]
        for name, path in {
            "cidr": "ip-range.cidr-ip",
            "from-port": "from-port",
            "group-id": "user-id-group-pair.group-id",
            "ipv6-cidr": "ipv6-range.cidr-ipv6",
            "prefix-list-id": "prefix-list-id.prefix-list-id",
            "protocol": "ip-protocol",
            "to-port": "to-port",
        }.items()
    },
    "key": {"fingerprint": "key-fingerprint"},
    "eni": {
        "addresses.primary": "private-ip-addresses.primary",
        "addresses.private-ip-address": "private-ip-addresses.private-ip-address",
        "group-id": "group.group-id",
    },
    "i": {
        "availability-zone": "placement.availability-zone",
        "block-device-mapping.delete-on-termination": (
            "block-device-mapping.ebs.delete-on-termination"
        ),
        "block-device-mapping.status": "block-device-mapping.ebs.status",
        "block-device-mapping.volume-id": "block-device-mapping.ebs.volume-id",
        "instance-state-code": "state.code",
        "instance-state-name": "state.name",
        "instance.group-id": "security-group.group-id",
        "instance.group-name": "security-group.group-name",
        "ip-address": "public-ip-address",
        "network-interface.group-id": "network-interface.group.group-id",
        "network-interface.addresses.private-ip-address": (
            "network-interface.private-ip-addresses.private-ip-address"
        ),
        "state-reason-code": "state-reason.code",
    },
    "vol": {"attachment.status": "attachment.state", "status": "state"},
}
OWN_ID = {
    "vpc": "vpc-id",
    "subnet": "subnet-id",
    "igw": "internet-gateway-id",
    "rtb": "route-table-id",
    "sg": "group-id",
    "sgr": "security-group-rule-id",
    "key": "key-pair-id",
    "eni": "network-interface-id",
    "i": "instance-id",
    "eipalloc": "allocation-id",
    "vol": "volume-id",
}


class Filters:
    def __init__(self, kind, filters):
        if sum(len(item.get("Values", [])) for item in filters) > 200:
            raise AwsError(
                "FilterLimitExceeded",
                "The maximum number of filter values specified on a single call is 200",
            )
        # Describing an object is the costly part, so ids and tags are matched without that.
        self._on_object = []
        self._on_row = []
        for item in filters:
            name = item.get("Name", "null")
            if not item.get("Values"):
                raise AwsError("InvalidParameterValue", f"The filter '{name}' has no values")
            pattern = re.compile("|".join(map(_regex, item["Values"])), re.DOTALL)
            if read := _shortcut(kind, name):
                self._on_object.append((read, pattern))
            else:
                self._on_row.append((_path(kind, name), pattern))

    def pass_object(self, item):
        return all(_any(pattern, read(item)) for read, pattern in self._on_object)

    def pass_row(self, row):
        return all(_any(pattern, _follow(row, path)) for path, pattern in self._on_row)


def _regex(value):
    wildcards = {"*": ".*", "?": ".?"}
    parts = re.findall(r"\\.|.", value, re.DOTALL)
    return "".join(wildcards.get(part) or re.escape(part[-1]) for part in parts)


def _any(pattern, values):
    texts = (str(v).lower() if isinstance(v, bool) else str(v) for v in values if v is not None)
    return any(map(pattern.fullmatch, texts))


def _shortcut(kind, name):
    def tags(item):
        return item.ec2_backend.tags.get(item.id, {})

    if name.startswith("tag:"):
        return lambda item: [tags(item).get(name.removeprefix("tag:"))]
    if name == "tag-key" and kind.prefix != "sgr":  # AWS does not document it for rules.
        return tags
    if name == OWN_ID[kind.prefix]:
        return lambda item: [item.id]
    if (kind.prefix, name) == ("i", "client-token"):
        return lambda item: [item.client_token]
    return None


@cache
def _path(kind, name):
    described = operation(kind.describe)
    if f"<code>{name}</code>" not in _documentation(kind.describe):
        raise AwsError("InvalidParameterValue", f"The filter '{name}' is invalid")
    shape = described.output_shape.members[kind.listed_as].member
    if kind.prefix == "i":
        shape = MODEL.shape_for("Instance")
    path = []
    for word in IRREGULAR.get(kind.prefix, {}).get(name, name).split("."):
        members = {xform_name(member, "-"): member for member in shape.members}
        member = members.get(word) or members.get(f"{word}s") or members.get(f"{word}-set")
        if not member:
            raise NotImplementedError(f"the stand-in lacks the {name} filter of {kind.describe}")
        path.append(member)
        shape = getattr(shape.members[member], "member", shape.members[member])
    return path


def _documentation(action):
    """The service model lists each call's filters only in prose."""
    return operation(action).input_shape.members["Filters"].documentation


def _follow(value, path):
    if isinstance(value, list):
        return [found for item in value for found in _follow(item, path)]
    if not path or value is None:
        return [value]
    return _follow(value.get(path[0]), path[1:])
