"""The rules that AWS enforces and moto does not.

Every EC2 request goes through `serve`: its token is looked up, its tags and the ids it names are
checked, and then a handler from one of the modules below runs, or moto's own if there is none.
A handler makes all its checks before it changes anything. moto's objects hold the state.

The error codes come from AWS's documentation and from public reports, not from trials on AWS.
"""

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import (  # noqa: F401  (they register handlers)
    addresses,
    instances,
    interfaces,
    launch,
    networks,
    reads,
    security,
    settings,
    tags,
    tokens,
    volumes,
)
from tests.support.aws.strict.cloud import HANDLERS, Cloud
from tests.support.aws.strict.kinds import KINDS, prefix_of

__all__ = ["Cloud", "serve"]

REFERENCES = {
    "AllocationId": "eipalloc",
    "GroupId": "sg",
    "Groups": "sg",
    "InstanceId": "i",
    "InstanceIds": "i",
    "InternetGatewayId": "igw",
    "NetworkInterfaceId": "eni",
    "ReferencedGroupId": "sg",
    "RouteTableId": "rtb",
    "SecurityGroupIds": "sg",
    "SubnetId": "subnet",
    "VolumeId": "vol",
    "VpcId": "vpc",
}
NOT_YET = ("DependencyViolation", "InUse", "State", "InvalidInstanceID")


def serve(cloud, action, params, backstage):
    cloud.start_request(action, backstage)
    time_passes = False
    try:
        return tokens.once(cloud, params, _perform)
    except AwsError as error:
        time_passes = error.code.endswith(NOT_YET)
        raise
    finally:
        cloud.end_request(time_passes)


def _perform(cloud, params):
    if params.get("DryRun"):
        raise AwsError(
            "DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412
        )
    tags.check_specifications(cloud.action, params)
    if cloud.action != "ReleaseAddress":  # It has an answer of its own for what is gone.
        _check_references(cloud, params)
    return HANDLERS.get(cloud.action, Cloud.forward)(cloud, params)


def _check_references(cloud, params):
    for name, value in params.items():
        values = value if isinstance(value, list) else [value]
        if values and isinstance(values[0], dict):
            for nested in values:
                _check_references(cloud, nested)
        elif name in REFERENCES:
            cloud.get_many(REFERENCES[name], values)
            if cloud.action == "DescribeInstanceStatus":
                cloud.seen.update(values)
        elif name in ("GatewayId", "Resources"):
            for object_id in values:
                if prefix_of(object_id) in KINDS:
                    cloud.get(prefix_of(object_id), object_id)
