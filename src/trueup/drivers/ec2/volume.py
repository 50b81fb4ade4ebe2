"""AWS::EC2::Volume."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import ObjectDriver, state_is
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.fields import Blankable, Id, OptIn, TaggedSpec, pick
from trueup.model.driver import Found, Step, Target

VolumeKind = Literal["gp2", "gp3", "gp3a", "io1", "io2", "io2a", "sc1", "st1", "standard"]
_ELASTIC = ("Size", "VolumeType", "Iops", "Throughput")


class VolumeSpec(TaggedSpec):
    AvailabilityZone: Id = Field(description="The zone, which must be its instance's.")
    Size: int | None = Field(None, ge=1, description="GiB. It can grow in place, but not shrink.")
    SnapshotId: Blankable = Field(None, description="The snapshot to start from.")
    VolumeType: VolumeKind | None = Field(None, description="The type. AWS starts with `gp2`.")
    Iops: int | None = Field(None, ge=1, description="Operations a second, for gp3, io1 and io2.")
    Throughput: int | None = Field(None, ge=1, description="MiB a second, for gp3.")
    Encrypted: OptIn = Field(None, description="Unless true, the account's default decides.")
    KmsKeyId: Blankable = Field(None, description="The key to encrypt it with.")

    @model_validator(mode="after")
    def _has_size(self) -> Self:
        if not (self.Size or self.SnapshotId):
            raise ValueError("give Size or SnapshotId")
        return self


class VolumeDriver(ObjectDriver[VolumeSpec]):
    """An EBS volume."""

    spec_type = VolumeSpec
    attributes: ClassVar[Mapping[str, str]] = {"VolumeId": "The volume's id."}
    in_place = (*_ELASTIC, "Tags")
    idempotent = True
    holds_data = True
    copied = ("AvailabilityZone",)
    listing = listings.VOLUMES
    id_key = "VolumeId"
    tag_type = "volume"
    fixed: ClassVar[Mapping[str, str]] = {
        "AvailabilityZone": "AvailabilityZone",
        "SnapshotId": "SnapshotId",
    }

    def create(self, target: Target[VolumeSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "create_volume",
            **pick(target.spec, *_ELASTIC, *self.fixed, "Encrypted", "KmsKeyId"),
            ClientToken=target.uid,
            TagSpecifications=self.marker(target),
        )
        return self.found(reply)

    def found(self, raw: Raw) -> Found:
        state = raw["State"]
        return replace(
            super().found(raw),
            broken="the volume is in state 'error'" if state == "error" else None,
            going=state == "deleting",
            gone=state == "deleted",
        )

    def configure(self, ec2: Ec2, target: Target[VolumeSpec]) -> Sequence[Step]:
        wanted = pick(target.spec, *_ELASTIC)

        def changes(found: Found) -> Raw:
            differing = {name: v for name, v in wanted.items() if found.raw.get(name) != v}
            # One that was grown by hand cannot be shrunk back.
            if differing.get("Size", 0) < found.raw["Size"]:
                differing.pop("Size", None)
            return differing

        def asked(found: Found) -> bool:
            # AWS allows only a few modifications a day, so one under way is never asked for again.
            needed = changes(found)
            return not needed or any(
                each["ModificationState"] in ("modifying", "optimizing")
                and all(each.get(f"Target{name}") == value for name, value in needed.items())
                for each in ec2.find(listings.VOLUME_MODIFICATIONS, [found.id])
            )

        def modify(found: Found) -> None:
            # A change of type resets the performance settings that do not come with it.
            request = {name: value for name, value in wanted.items() if name != "Size"}
            ec2.do("modify_volume", VolumeId=found.id, **request | changes(found))

        return [
            state_is("State", "available", "in-use"),
            Step("modify", asked, modify),
            Step("wait until modified", lambda found: not changes(found)),
        ]

    def delete(self, target: Target[VolumeSpec]) -> None:
        self.ec2(target.scope).do("delete_volume", VolumeId=target.id)

    def forces_replacement(
        self, old: VolumeSpec, new: VolumeSpec, changed: Collection[str]
    ) -> Collection[str]:
        forcing = list(super().forces_replacement(old, new, changed))
        if "Size" in changed and old.Size and new.Size and new.Size < old.Size:
            forcing.append("Size")
        return forcing

    def mismatches(self, target: Target[VolumeSpec], found: Found) -> Sequence[str]:
        spec, differences = target.spec, list(super().mismatches(target, found))
        if spec.Encrypted and not found.raw.get("Encrypted"):
            differences.append("it is not encrypted")
        if spec.Size and spec.Size < found.raw["Size"]:
            differences.append(f"Size is {found.raw['Size']}, and cannot shrink to {spec.Size}")
        return differences
