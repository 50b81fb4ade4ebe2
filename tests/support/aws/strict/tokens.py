"""Client tokens: a repeat gives the same object, and a changed repeat is refused."""

import copy
from dataclasses import dataclass

from tests.support.aws.errors import NO_CAPACITY, AwsError
from tests.support.aws.strict import launch, rows

ACTIONS = {"RunInstances", "CreateRouteTable", "CreateNetworkInterface", "CreateVolume"}


@dataclass
class Use:
    params: dict
    zone: str | None
    reply: dict | None  # None after a capacity failure


def once(cloud, params, perform):
    token = params.get("ClientToken")
    if not token or cloud.action not in ACTIONS:
        return perform(cloud, params)
    if len(token) > 64 or not token.isascii():
        raise AwsError("InvalidParameterValue", "A client token is up to 64 ASCII characters.")
    uses = cloud.tokens.setdefault((cloud.action, token), [])
    use = next((use for use in uses if use.params == params), None)
    if use and use.reply:
        return _replay(cloud, use.reply)
    if not use:
        zone = launch.named_zone(cloud, params) if cloud.action == "RunInstances" else None
        if any(other.zone == zone for other in uses):
            raise AwsError(
                "IdempotentParameterMismatch",
                "Arguments on this idempotent request are inconsistent with arguments used in "
                "previous request(s).",
            )
        use = Use(copy.deepcopy(params), zone, None)
    try:
        use.reply = perform(cloud, params)
    except AwsError as error:
        if error.code == NO_CAPACITY.code:
            uses.append(use)
        raise
    uses.append(use)
    return use.reply


def _replay(cloud, reply):
    """The first reply, brought up to date if its object still exists."""
    if cloud.action == "RunInstances":
        return _replay_launch(cloud, reply)
    if cloud.action == "CreateVolume":
        volume = cloud.all("vol").get(reply["VolumeId"])
        return rows.volume(cloud, volume) if volume else reply
    return reply


def _replay_launch(cloud, reply):
    listed = cloud.all("i")
    current = [
        rows.instance(cloud, listed[row["InstanceId"]])
        if row["InstanceId"] in listed
        else row | {"State": {"Name": "terminated", "Code": 48}}
        for row in reply["Instances"]
    ]
    if cloud.knobs.refuse_dead_replay and any(r["State"]["Name"] == "terminated" for r in current):
        raise AwsError(
            "IdempotentInstanceTerminated",
            "The client token you have provided is associated with a terminated instance. "
            "Please use a different client token.",
        )
    cloud.seen.update(row["InstanceId"] for row in current)
    return reply | {"Instances": current}
