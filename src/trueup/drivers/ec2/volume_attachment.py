"""AWS::EC2::VolumeAttachment."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import LinkDriver, claim, state_is
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import meaning, tolerating
from trueup.drivers.ec2.fields import Id
from trueup.model.driver import Claim, Found, Scope, Spec, Step, Target
from trueup.model.errors import DriverError, ErrorClass

# A volume is busy when it was asked to detach and the guest still has it mounted.
DETACHING = ("detaching", "busy")


class VolumeAttachmentSpec(Spec):
    VolumeId: Id = Field(description="The volume.")
    InstanceId: Id = Field(description="The instance.")
    Device: Id = Field(description="The device name, such as `/dev/sdf`.")


class VolumeAttachmentDriver(LinkDriver[VolumeAttachmentSpec]):
    """Attaches a volume to an instance. Its id is `VOLUME|INSTANCE`.

    An instance that is to be deleted as well is stopped first. Detaching is never forced.
    """

    spec_type = VolumeAttachmentSpec
    listing = listings.VOLUMES
    holder_key = "VolumeId"

    def holder(self, spec: VolumeAttachmentSpec) -> str:
        return spec.VolumeId

    def link_in(self, holder: Raw, spec: VolumeAttachmentSpec) -> Found | None:
        place = (spec.InstanceId, device_name(spec.Device))
        for link in holder.get("Attachments", ()):
            here = (link.get("InstanceId"), device_name(link.get("Device", ""))) == place
            if here and link["State"] != "detached":
                return Found(_link_id(spec), going=link["State"] in DETACHING, raw=link)
        return None

    def create(self, target: Target[VolumeAttachmentSpec]) -> Found:
        reply = self.ec2(target.scope).call("attach_volume", **target.spec.model_dump())
        return Found(_link_id(target.spec), raw=reply)

    def steps(self, target: Target[VolumeAttachmentSpec]) -> Sequence[Step]:
        return [state_is("State", "attached")]

    def delete(self, target: Target[VolumeAttachmentSpec]) -> None:
        ec2, spec = self.ec2(target.scope), target.spec
        if spec.InstanceId in target.leaving:
            _require_stopped(ec2, spec.InstanceId)
        with meaning(ErrorClass.GONE, "IncorrectState", saying="'available'"):
            ec2.do("detach_volume", VolumeId=spec.VolumeId, InstanceId=spec.InstanceId)

    def claims(self, spec: VolumeAttachmentSpec, scope: Scope) -> Sequence[Claim]:
        return [
            claim(scope, "volume", spec.VolumeId),
            claim(scope, "device", spec.InstanceId, device_name(spec.Device)),
        ]


def device_name(device: str) -> str:
    return device.removeprefix("/dev/")


def _link_id(spec: VolumeAttachmentSpec) -> str:
    return f"{spec.VolumeId}|{spec.InstanceId}"


def _require_stopped(ec2: Ec2, instance: str) -> None:
    """A mounted volume detaches, with its writes flushed, only once the guest has shut down."""
    states = {raw["State"]["Name"] for raw in ec2.find(listings.INSTANCES, [instance])}
    if states <= {"stopped", "terminated"}:
        return
    # An instance-store or one-time Spot instance cannot stop, so its volume is detached live.
    with tolerating("UnsupportedOperation"):
        if "running" in states:
            ec2.do("stop_instances", InstanceIds=[instance])
        raise DriverError(ErrorClass.CONFLICT, f"waiting for {instance} to stop before detaching")
