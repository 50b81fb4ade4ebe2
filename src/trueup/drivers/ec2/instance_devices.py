"""Steps that attach existing volumes and interfaces to an instance, and take them off."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.drivers.ec2.base import dig
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import meaning, tolerating
from trueup.drivers.ec2.instance_power import Check
from trueup.drivers.ec2.instance_spec import AttachedVolume, InstanceSpec
from trueup.drivers.ec2.volume_attachment import DETACHING, device_name
from trueup.model.driver import Found, Step, Target
from trueup.model.errors import ErrorClass


def device_steps(ec2: Ec2, target: Target[InstanceSpec]) -> Iterator[Step]:
    spec = target.spec
    # Dropped volumes go first, since a new one may want the same device name.
    for volume in dict.fromkeys(each for old in target.earlier for each in old.Volumes):
        if _place(volume) not in map(_place, spec.Volumes):
            yield from detach_volume(ec2, volume)
    # The launch attached these; the steps take them back after a replacement that failed.
    for interface, index in spec.movable_interfaces.items():
        yield from _attach_interface(ec2, interface, index)
    for volume in spec.Volumes:
        yield from _attach_volume(ec2, volume)


def _place(volume: AttachedVolume) -> tuple[str, str]:
    return volume.VolumeId, device_name(volume.Device)


def volume_status(found: Found, volume: AttachedVolume) -> str:
    for mapping in found.raw.get("BlockDeviceMappings", ()):
        if (dig(mapping, "Ebs.VolumeId"), device_name(mapping["DeviceName"])) == _place(volume):
            return str(mapping["Ebs"]["Status"])
    return "detached"


def _attach_volume(ec2: Ec2, volume: AttachedVolume) -> Iterator[Step]:
    def attach(found: Found) -> None:
        # An earlier attempt may have taken the device name since this observation.
        with meaning(ErrorClass.CONFLICT, "InvalidParameterValue", saying="already in use"):
            ec2.do("attach_volume", InstanceId=found.id, **volume.model_dump())

    name = volume.Device
    yield Step(f"attach {name}", lambda f: volume_status(f, volume) != "detached", attach)
    yield Step(f"wait until {name} is attached", lambda f: volume_status(f, volume) == "attached")


def detach_volume(ec2: Ec2, volume: AttachedVolume) -> Iterator[Step]:
    name = volume.VolumeId
    yield Step(
        f"detach {name}",
        lambda found: volume_status(found, volume) in (*DETACHING, "detached"),
        lambda found: ec2.do("detach_volume", VolumeId=name, InstanceId=found.id),
    )
    yield Step(f"wait until {name} is detached", lambda f: volume_status(f, volume) == "detached")


def _attachment(found: Found, interface: str) -> Raw:
    for each in found.raw.get("NetworkInterfaces", ()):
        if each["NetworkInterfaceId"] == interface:
            return dict(each["Attachment"])
    return {"Status": "detached"}


def _interface_is(interface: str, *statuses: str) -> Check:
    return lambda found: _attachment(found, interface)["Status"] in statuses


def _attach_interface(ec2: Ec2, interface: str, index: int) -> Iterator[Step]:
    def attach(found: Found) -> None:
        with meaning(ErrorClass.CONFLICT, "InvalidParameterValue", saying="already has"):
            ec2.do(
                "attach_network_interface",
                InstanceId=found.id,
                NetworkInterfaceId=interface,
                DeviceIndex=index,
            )

    yield Step(f"attach {interface}", _interface_is(interface, "attaching", "attached"), attach)
    yield Step(f"wait until {interface} is attached", _interface_is(interface, "attached"))


def detach_interface(ec2: Ec2, interface: str) -> Iterator[Step]:
    def detach(found: Found) -> None:
        attachment = _attachment(found, interface)["AttachmentId"]
        with tolerating("InvalidAttachmentID.NotFound"):
            ec2.do("detach_network_interface", AttachmentId=attachment)

    yield Step(f"detach {interface}", _interface_is(interface, "detaching", "detached"), detach)
    yield Step(f"wait until {interface} is detached", _interface_is(interface, "detached"))
