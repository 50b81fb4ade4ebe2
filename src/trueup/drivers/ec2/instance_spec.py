"""The properties of AWS::EC2::Instance."""

from __future__ import annotations

import base64
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from trueup.drivers.ec2.fields import (
    Address,
    Blankable,
    Id,
    OptIn,
    TaggedSpec,
    at_most_one,
    distinct,
    exactly_one,
    pick,
)
from trueup.drivers.ec2.interface import InterfaceSettings
from trueup.drivers.ec2.volume import VolumeKind
from trueup.drivers.ec2.volume_attachment import device_name
from trueup.model.driver import Spec

MOST_USER_DATA = 16 * 1024
Switch = Literal["enabled", "disabled"]


class EbsSettings(Spec):
    """A volume that the launch makes."""

    VolumeSize: int | None = Field(None, ge=1, description="GiB. Left out, the snapshot's size.")
    VolumeType: VolumeKind | None = Field(None, description="The type.")
    Iops: int | None = Field(None, ge=1, description="Operations a second, for gp3, io1 and io2.")
    Throughput: int | None = Field(None, ge=1, description="MiB a second, for gp3.")
    SnapshotId: Blankable = Field(None, description="The snapshot to start from.")
    Encrypted: OptIn = Field(None, description="Unless true, the account's default decides.")
    KmsKeyId: Blankable = Field(None, description="The key to encrypt it with.")
    DeleteOnTermination: bool = Field(True, description="False leaves it behind, unmanaged.")


class BlockDevice(Spec):
    """A disk that the instance is launched with."""

    DeviceName: Id = Field(description="The device name, such as `/dev/xvda`.")
    Ebs: EbsSettings | None = Field(None, description="An EBS volume.")
    VirtualName: Id | None = Field(None, description="An instance store, such as `ephemeral0`.")
    NoDevice: bool = Field(False, description="Leaves out a disk that the image maps.")

    @field_validator("NoDevice", mode="before")
    @classmethod
    def _empty_means_yes(cls, value: object) -> object:
        # CloudFormation spells it `NoDevice: {}`.
        return True if value in ({}, "") else value


class LaunchInterface(InterfaceSettings):
    """An interface that the launch makes, or an existing one that it attaches."""

    DeviceIndex: int = Field(ge=0, description="Its position; 0 is the primary interface.")
    NetworkInterfaceId: Id | None = Field(None, description="An existing interface.")
    SubnetId: Id | None = Field(None, description="The subnet of a new interface.")
    AssociatePublicIpAddress: bool | None = Field(
        None, description="Whether it gets a public address. Left out, the subnet decides."
    )
    DeleteOnTermination: bool | None = Field(
        None, description="Left out, true for a new interface. An existing one is always kept."
    )

    @model_validator(mode="after")
    def _new_or_existing(self) -> Self:
        for name in ("SubnetId", "GroupSet", "PrivateIpAddress", "PrivateIpAddresses"):
            at_most_one(self, "NetworkInterfaceId", name)
        if self.NetworkInterfaceId and (self.DeleteOnTermination or self.AssociatePublicIpAddress):
            raise ValueError(
                "an existing interface cannot have DeleteOnTermination or AssociatePublicIpAddress"
            )
        return self


class AttachedVolume(Spec):
    """An existing volume that is attached once the instance runs."""

    VolumeId: Id = Field(description="The volume.")
    Device: Id = Field(description="The device name, such as `/dev/sdf`.")


class Metadata(Spec):
    """Settings of the instance metadata service. One that is left out stays as it is."""

    HttpEndpoint: Switch | None = Field(None, description="Whether the service answers.")
    HttpTokens: Literal["optional", "required"] | None = Field(
        None, description="`required` allows IMDSv2 only."
    )
    HttpPutResponseHopLimit: int | None = Field(
        None, ge=1, le=64, description="How many hops a token may travel."
    )
    HttpProtocolIpv6: Switch | None = Field(None, description="Whether it answers over IPv6.")
    InstanceMetadataTags: Switch | None = Field(None, description="Whether it shows the tags.")


class Template(Spec):
    """A launch template. The instance's own properties override it."""

    LaunchTemplateId: Id | None = Field(None, description="The template, by id.")
    LaunchTemplateName: Id | None = Field(None, description="The template, by name.")
    Version: Id = Field(description="Its version.")

    @model_validator(mode="after")
    def _one_template(self) -> Self:
        exactly_one(self, "LaunchTemplateId", "LaunchTemplateName")
        return self


class Credits(Spec):
    """How a burstable instance pays for CPU."""

    CPUCredits: Literal["standard", "unlimited"] = Field(description="The credit option.")


class Cpu(Spec):
    """Fewer cores or threads than the instance type has."""

    CoreCount: int | None = Field(None, ge=1, description="The number of cores.")
    ThreadsPerCore: int | None = Field(None, ge=1, description="1 turns multithreading off.")


class InstanceSpec(TaggedSpec):
    ImageId: Id | None = Field(None, description="The image. Required without LaunchTemplate.")
    InstanceType: Id | None = Field(None, description="The type. A change restarts the instance.")
    LaunchTemplate: Template | None = Field(None, description="A template to launch from.")
    KeyName: Blankable = Field(None, description="The key pair to log in with.")
    UserData: str | None = Field(
        None, description="Base64, as from `Fn::Base64`. A change restarts the instance."
    )
    IamInstanceProfile: Blankable = Field(None, description="An instance profile's name or ARN.")
    SubnetId: Id | None = Field(None, description="The subnet. Left out, one in the default VPC.")
    PrivateIpAddress: Address | None = Field(None, description="A fixed primary address.")
    SecurityGroupIds: list[Id] = Field([], description="Security groups, by id.")
    SecurityGroups: list[Id] = Field(
        [], description="Security groups, by id or, in the default VPC, by name."
    )
    NetworkInterfaces: list[LaunchInterface] = Field(
        [], description="Interfaces, in place of SubnetId, PrivateIpAddress and the groups."
    )
    SourceDestCheck: bool | None = Field(
        None, description="False lets it forward others' traffic. It is not ready until set."
    )
    Ipv6AddressCount: int | None = Field(None, ge=0, description="How many IPv6 addresses.")
    BlockDeviceMappings: list[BlockDevice] = Field([], description="Disks made at launch.")
    Volumes: list[AttachedVolume] = Field(
        [], description="Existing volumes to attach. They move to a replacement."
    )
    PropagateTagsToVolumeOnCreation: bool = Field(
        False, description="Whether disks made at launch get the instance's Tags."
    )
    EbsOptimized: bool | None = Field(
        None, description="Dedicated bandwidth to EBS. A change restarts the instance."
    )
    AvailabilityZone: Blankable = Field(None, description="The zone. Left out, the subnet's.")
    PlacementGroupName: Blankable = Field(None, description="A placement group.")
    Tenancy: Literal["default", "dedicated", "host"] | None = Field(
        None, description="Whether it shares hardware with other accounts."
    )
    CpuOptions: Cpu | None = Field(None, description="Cores and threads.")
    CreditSpecification: Credits | None = Field(None, description="For burstable types.")
    MetadataOptions: Metadata | None = Field(None, description="The instance metadata service.")
    Monitoring: bool | None = Field(None, description="Detailed CloudWatch monitoring.")
    DisableApiTermination: bool | None = Field(
        None, description="Guards against termination by anything but Trueup. See `protect`."
    )
    InstanceInitiatedShutdownBehavior: Literal["stop", "terminate"] | None = Field(
        None, description="What a shutdown from within does. AWS starts with `stop`."
    )

    @field_validator("UserData")
    @classmethod
    def _base64(cls, text: str | None) -> str | None:
        try:
            data = base64.b64decode("".join((text or "").split()), validate=True)
        except ValueError:
            raise ValueError("should be base64: wrap it in Fn::Base64") from None
        if len(data) > MOST_USER_DATA:
            raise ValueError(f"is {len(data)} bytes, and AWS allows {MOST_USER_DATA}")
        return base64.b64encode(data).decode() or None

    @field_validator("Tenancy")
    @classmethod
    def _default_is_no_change(cls, tenancy: str | None) -> str | None:
        return None if tenancy == "default" else tenancy

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.ImageId or self.LaunchTemplate):
            raise ValueError("give ImageId or LaunchTemplate")
        network = ("SubnetId", "PrivateIpAddress", "SecurityGroupIds", "SecurityGroups")
        if self.NetworkInterfaces and (clash := pick(self, *network, "Ipv6AddressCount")):
            raise ValueError(f"with NetworkInterfaces, set {', '.join(clash)} on an interface")
        indexes = [each.DeviceIndex for each in self.NetworkInterfaces]
        distinct("DeviceIndex", indexes)
        if indexes and 0 not in indexes and not self.LaunchTemplate:
            raise ValueError("one of NetworkInterfaces must have DeviceIndex 0")
        distinct("volume", (each.VolumeId for each in self.Volumes))
        devices = [each.Device for each in self.Volumes]
        devices += [each.DeviceName for each in self.BlockDeviceMappings if not each.NoDevice]
        distinct("device", map(device_name, devices))
        return self

    @property
    def groups(self) -> list[str]:
        return [*self.SecurityGroupIds, *self.SecurityGroups]

    @property
    def user_data(self) -> bytes:
        return base64.b64decode(self.UserData or "")

    @property
    def movable_interfaces(self) -> dict[str, int]:
        """Existing interfaces that can be detached, and the index of each."""
        return {
            each.NetworkInterfaceId: each.DeviceIndex
            for each in self.NetworkInterfaces
            if each.NetworkInterfaceId and each.DeviceIndex > 0
        }
