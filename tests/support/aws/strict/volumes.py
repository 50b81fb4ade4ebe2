"""Volumes and their attachments."""

from tests.support.aws.errors import AwsError
from tests.support.aws.strict import rows
from tests.support.aws.strict.cloud import handles

MODIFICATIONS_PER_DAY = 4


def check_zone(cloud, zone, code="InvalidParameterValue"):
    if not cloud.backend.get_zone_by_name(zone):
        raise AwsError(code, f"The zone '{zone}' does not exist.")


def free(cloud, volume):
    cloud.cancel(rows.link_key(volume))
    del volume.attachment.instance.block_device_mapping[volume.attachment.device]
    volume.attachment = None


def _state(cloud, volume):
    return cloud.state(volume.id, volume.status)


def _wrong_state(cloud, volume):
    if volume.attachment:
        holder = volume.attachment.instance.id
        return AwsError("VolumeInUse", f"Volume {volume.id} is currently attached to {holder}")
    return AwsError("IncorrectState", f"Volume '{volume.id}' is '{_state(cloud, volume)}'.")


@handles("CreateVolume")
def create(cloud, params):
    cloud.check_quota("vol")
    check_zone(cloud, params.get("AvailabilityZone"), "InvalidZone.NotFound")
    volume = cloud.backend.volumes[cloud.forward(params)["VolumeId"]]
    cloud.hide(volume.id)
    cloud.begin(volume.id, "creating")
    return rows.volume(cloud, volume)


@handles("DeleteVolume")
def delete(cloud, params):
    volume = cloud.get("vol", params["VolumeId"])
    if _state(cloud, volume) != "available":
        raise _wrong_state(cloud, volume)
    cloud.begin(volume.id, "deleting", lambda: cloud.backend.delete_volume(volume.id))
    return {}


@handles("AttachVolume")
def attach(cloud, params):
    volume = cloud.get("vol", params["VolumeId"])
    instance = cloud.get("i", params["InstanceId"])
    if _state(cloud, volume) != "available":
        raise _wrong_state(cloud, volume)
    if instance.state not in ("running", "stopped"):
        raise AwsError("IncorrectState", f"Instance '{instance.id}' is not 'running'.")
    if volume.availability_zone != instance.availability_zone:
        raise AwsError(
            "InvalidVolume.ZoneMismatch",
            f"The volume '{volume.id}' is not in the same availability zone as '{instance.id}'",
        )
    if _slot(params["Device"]) in map(_slot, instance.block_device_mapping):
        raise AwsError(
            "InvalidParameterValue", f"Attachment point {params['Device']} is already in use"
        )
    reply = cloud.forward(params)
    cloud.hide(rows.link_key(volume), "attachment")
    cloud.begin(rows.link_key(volume), "attaching", shown_by=[volume.id, instance.id])
    return reply


def _slot(device):
    """/dev/sdf and /dev/xvdf are one attachment point."""
    return device.removeprefix("/dev/").replace("xvd", "sd")


@handles("DetachVolume")
def detach(cloud, params):
    volume = cloud.get("vol", params["VolumeId"])
    link = volume.attachment
    if not link:
        raise _wrong_state(cloud, volume)
    instance, key = link.instance, rows.link_key(volume)
    actual = {"InstanceId": instance.id, "Device": link.device}
    if any(params.get(name, value) != value for name, value in actual.items()):
        raise AwsError("InvalidAttachment.NotFound", f"'{volume.id}' is not attached there")
    if link.device == instance.root_device_name and instance.state != "stopped":
        raise AwsError(
            "IncorrectState",
            f"Unable to detach root volume '{volume.id}' from instance '{instance.id}'",
        )

    def mounted():
        in_guest = instance.state != "stopped" and not params.get("Force")
        return cloud.knobs.mounted_volumes and in_guest

    if cloud.state(key) != "detaching" or params.get("Force"):
        shown_by = [volume.id, instance.id]
        cloud.begin(key, "detaching", lambda: free(cloud, volume), shown_by, stuck=mounted)
    return actual | {"VolumeId": volume.id, "State": "detaching", "AttachTime": link.attach_time}


@handles("ModifyVolume")
def modify(cloud, params):
    volume = cloud.get("vol", params["VolumeId"])
    key = f"{volume.id}/modification"
    if cloud.state(volume.id):
        raise _wrong_state(cloud, volume)
    if cloud.state(key):
        raise AwsError("IncorrectModificationState", f"'{volume.id}' is already being modified")
    if len(volume.modifications) >= MODIFICATIONS_PER_DAY:
        raise AwsError(
            "VolumeModificationRateExceeded",
            "You've reached the maximum modification rate per volume limit.",
        )
    if params.get("Size", volume.size) < volume.size:
        raise AwsError("InvalidParameterValue", "New size cannot be smaller than existing size")
    reply = cloud.forward(params)
    cloud.begin(key, "modifying", shown_by=[volume.id])
    reply["VolumeModification"] |= {"ModificationState": "modifying", "Progress": 0}
    return reply


@handles("DescribeVolumesModifications")
def describe_modifications(cloud, params):
    latest = {row["VolumeId"]: row for row in cloud.forward(params)["VolumesModifications"]}
    for volume_id in params.get("VolumeIds", []):
        if volume_id not in latest:
            raise AwsError(
                "InvalidVolumeModification.NotFound", f"'{volume_id}' has not been modified."
            )
    for volume_id, row in latest.items():
        row["ModificationState"] = cloud.state(f"{volume_id}/modification", "completed")
    cloud.seen.update(latest)
    return {"VolumesModifications": list(latest.values())}
