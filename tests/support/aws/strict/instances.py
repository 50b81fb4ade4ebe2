"""An instance's life after its launch: stop, start, modify, terminate."""

import base64
from datetime import timedelta

from botocore import xform_name
from moto.core.utils import utcnow
from moto.ec2.models.instance_types import INSTANCE_TYPES
from moto.ec2.models.instances import InstanceState, StateReason
from moto.ec2.utils import parse_user_data

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import addresses, interfaces, rows, volumes
from tests.support.aws.strict.cloud import handles
from tests.support.aws.strict.networks import one_attribute, only_interface

CODES = {
    "pending": 0,
    "running": 16,
    "shutting-down": 32,
    "terminated": 48,
    "stopping": 64,
    "stopped": 80,
}
BY_USER = "Client.UserInitiatedShutdown: User initiated shutdown"
ALIVE = ("pending", "running", "stopping", "stopped")
ONLY_WHEN_STOPPED = {"InstanceType", "UserData", "EbsOptimized", "Kernel", "Ramdisk"}


def move(cloud, instance, through, to, reason=""):
    """Show the instance in state `through` for a while, then put it in state `to`."""

    def arrive():
        instance._state = InstanceState(to, CODES[to])
        instance.state_reason = StateReason(reason, reason.partition(":")[0])
        for nic in instance.nics.values():
            addresses.refresh_public_ip(cloud, nic)
        if to == "terminated":
            _let_go(cloud, instance)

    instance._state = InstanceState(through, CODES[through])
    held = [nic.id for nic in instance.nics.values()]
    held += [mapping.volume_id for mapping in instance.block_device_mapping.values()]
    cloud.begin(instance.id, through, arrive, shown_by=held)


def _let_go(cloud, instance):
    instance.iam_instance_profile = None
    nics = dict(instance.nics)
    for nic in nics.values():
        doomed = nic.delete_on_termination
        interfaces.free(cloud, nic)
        if doomed:
            interfaces.destroy(cloud, nic)
    # moto cannot describe an instance without interfaces; `rows` leaves them out instead.
    instance.nics = nics
    for mapping in list(instance.block_device_mapping.values()):
        volumes.free(cloud, cloud.backend.volumes[mapping.volume_id])
        if mapping.delete_on_termination:
            cloud.backend.delete_volume(mapping.volume_id)


def _wrong_state(instance):
    return AwsError(
        "IncorrectInstanceState",
        f"The instance '{instance.id}' is in the '{instance.state}' state.",
    )


def _change_all(cloud, params, allowed, through, to, reason="", guard=None):
    """One instance that cannot change fails the whole call."""
    if not params.get("InstanceIds"):
        raise AwsError("InvalidParameterCombination", "No instances specified")
    instances = cloud.get_many("i", params["InstanceIds"])
    for instance in instances:
        if instance.state not in (*allowed, through, to):
            raise _wrong_state(instance)
        if guard and getattr(instance, guard):
            raise AwsError(
                "OperationNotPermitted", f"The instance '{instance.id}' has {guard} set."
            )
    changes = []
    for instance in instances:
        before = {"Name": instance.state, "Code": instance.state_code}
        if instance.state in allowed:
            move(cloud, instance, through, to, reason)
        after = {"Name": instance.state, "Code": instance.state_code}
        changes.append({"InstanceId": instance.id, "PreviousState": before, "CurrentState": after})
    return changes


@handles("TerminateInstances")
def terminate(cloud, params):
    guard = "disable_api_termination"
    changes = _change_all(cloud, params, ALIVE, "shutting-down", "terminated", BY_USER, guard)
    return {"TerminatingInstances": changes}


@handles("StopInstances")
def stop(cloud, params):
    guard = "disable_api_stop"
    changes = _change_all(cloud, params, ["running"], "stopping", "stopped", BY_USER, guard)
    return {"StoppingInstances": changes}


@handles("StartInstances")
def start(cloud, params):
    for instance in cloud.get_many("i", params["InstanceIds"]):
        root = instance.root_device_name
        if instance.state == "stopped" and root not in instance.block_device_mapping:
            raise AwsError("InvalidParameterValue", f"'{instance.id}' has no volume at {root}")
        if instance.state == "stopped":
            # The stand-in's times are whole seconds, and no real restart takes less than one.
            instance.launch_time = max(utcnow(), instance.launch_time + timedelta(seconds=2))
    return {"StartingInstances": _change_all(cloud, params, ["stopped"], "pending", "running")}


@handles("RebootInstances")
def reboot(cloud, params):
    for instance in cloud.get_many("i", params["InstanceIds"]):
        if not instance.is_running():
            raise _wrong_state(instance)
    return {}


def check_type(name):
    if name not in INSTANCE_TYPES:
        raise AwsError("InvalidParameterValue", f"Invalid value '{name}' for InstanceType.")


def checked_user_data(value):
    # Modify takes a blob, which arrives decoded; moto wrongly expects a second layer of base64.
    user_data = parse_user_data(base64.b64encode(value) if isinstance(value, bytes) else value)
    if user_data and len(base64.b64decode(str(user_data))) > 16384:
        raise AwsError("InvalidParameterValue", "User data is limited to 16384 bytes")
    return user_data


@handles("ModifyInstanceAttribute")
def modify(cloud, params):
    instance = cloud.get("i", params["InstanceId"])
    name, value = _attribute(params)
    if instance.state not in (["stopped"] if name in ONLY_WHEN_STOPPED else ALIVE):
        raise _wrong_state(instance)
    if name == "SourceDestCheck":
        only_interface(cloud, instance.id, ALIVE).source_dest_check = value
    elif name == "Groups":
        nic = only_interface(cloud, instance.id, ALIVE)
        nic._group_set = interfaces.groups_for(cloud, nic.subnet, value)
    elif name == "BlockDeviceMappings":
        if any(entry["DeviceName"] not in instance.block_device_mapping for entry in value):
            raise AwsError("InvalidInstanceAttributeValue", "No device is currently mapped there")
        cloud.forward(params)
    elif name == "UserData":
        instance.user_data = checked_user_data(value)
    else:
        if name == "InstanceType":
            check_type(value)
        setattr(instance, xform_name(name), value)
    return {}


def _attribute(params):
    """The attribute and its value, from either of the call's two spellings."""
    name = one_attribute(params, "InstanceId", "Value")
    if name == "Attribute":
        value = params.get("Value")
        name = params[name][0].upper() + params[name][1:]
        return name, {"true": True, "false": False}.get(value, value)
    value = params[name]
    return name, value.get("Value") if isinstance(value, dict) else value


@handles("DescribeInstanceAttribute")
def describe_attribute(cloud, params):
    primary = cloud.get("i", params["InstanceId"]).nics[0]
    reply = cloud.forward(params)
    if params["Attribute"] == "sourceDestCheck":
        reply["SourceDestCheck"] = {"Value": primary.source_dest_check}
    elif params["Attribute"] == "groupSet":
        reply["Groups"] = rows.groups_of(primary)
    return reply
