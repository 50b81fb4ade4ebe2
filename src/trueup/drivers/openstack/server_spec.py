"""The properties of OS::Nova::Server."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.openstack.fields import Address, HeatSpec, Metadata, Ref, Tags, Texts


class Network(HeatSpec):
    renamed: ClassVar[Mapping[str, str]] = {"uuid": "network"}

    port: Ref | None = Field(None, description="The name or id of a port to attach.")
    network: Ref | None = Field(None, description="A network to make a port on.")
    subnet: Ref | None = Field(None, description="A subnet to make a port on.")
    fixed_ip: Address | None = Field(None, description="The address of the port that is made.")
    port_extra_properties: dict[str, Any] | None = Field(
        None, description="Properties of OS::Neutron::Port for the port that is made."
    )
    floating_ip: Ref | None = Field(None, description="The id of a floating IP to point at it.")
    allocate_network: Literal["none", "auto"] | None = Field(
        None, description="No network at all, or Nova's choice. It must be the only item."
    )
    tag: str | None = Field(None, description="A label by which the guest can tell the device.")

    @model_validator(mode="after")
    def _names_a_place(self) -> Self:
        if bool(self.port or self.network or self.subnet) == bool(self.allocate_network):
            raise ValueError("give port, network or subnet, or else allocate_network")
        if self.port and self.fixed_ip:
            raise ValueError("fixed_ip cannot go with port; give it in the port's fixed_ips")
        return self


class _Disk(HeatSpec):
    volume_id: Ref | None = Field(
        None, description="A volume to attach. It is never deleted with the server."
    )
    snapshot_id: Ref | None = Field(None, description="A snapshot to make a volume from.")
    volume_size: int | None = Field(None, description="The size in GiB of a volume that is made.")
    delete_on_termination: bool | None = Field(
        None, description="Whether a volume that is made here is deleted with the server."
    )


class LegacyDisk(_Disk):
    device_name: str = Field(description="The device, such as `vdb`. The server boots from `vda`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.volume_id) == bool(self.snapshot_id):
            raise ValueError("give either volume_id or snapshot_id")
        return self


class Disk(_Disk):
    renamed: ClassVar[Mapping[str, str]] = {"image_id": "image"}

    image: Ref | None = Field(None, description="An image to make a volume from.")
    swap_size: int | None = Field(None, description="The size in MiB of a swap disk.")
    ephemeral_size: int | None = Field(None, ge=1, description="The size in GiB of a local disk.")
    ephemeral_format: Literal["ext2", "ext3", "ext4", "xfs", "ntfs"] | None = Field(
        None, description="The file system of the local disk."
    )
    device_name: str | None = Field(None, description="The device, such as `vdb`.")
    device_type: Literal["cdrom", "disk"] | None = Field(None, description="What the guest sees.")
    disk_bus: str | None = Field(None, description="The bus, such as `virtio` or `scsi`.")
    boot_index: int | None = Field(
        None, description="0, the default for a volume, boots from it; -1 is for data."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        local = self.ephemeral_size or self.ephemeral_format
        sources = (self.volume_id, self.snapshot_id, self.image, self.swap_size, local)
        if sum(map(bool, sources)) != 1:
            raise ValueError(
                "give one of volume_id, snapshot_id, image, swap_size and ephemeral_size"
            )
        return self

    @property
    def is_volume(self) -> bool:
        return bool(self.volume_id or self.snapshot_id or self.image)

    @property
    def boots(self) -> bool:
        return self.is_volume and self.boot_index in (None, 0)


class ServerSpec(HeatSpec):
    name: str | None = Field(None, description="By default, made from the stack and resource.")
    flavor: Ref = Field(description="The name or id of its flavor.")
    flavor_update_policy: Literal["RESIZE", "REPLACE"] = Field(
        "RESIZE", description="What a new flavor does."
    )
    image: Ref | None = Field(None, description="The name or id of the image to boot.")
    image_update_policy: Literal["REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL"] = Field(
        "REBUILD", description="What a new image does. A rebuild wipes the root disk."
    )
    user_data: str = Field("", description="A script or configuration for cloud-init.")
    user_data_format: Literal["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"] = Field(
        "HEAT_CFNTOOLS",
        description="`HEAT_CFNTOOLS` gives a bare script a `#!` line; the others change nothing.",
    )
    user_data_update_policy: Literal["REPLACE", "IGNORE", "REBUILD"] = Field(
        "REPLACE", description="What new user data does."
    )
    software_config_transport: str | None = Field(
        None, description="Accepted and ignored: there is no agent to serve."
    )
    key_name: Ref | None = Field(None, description="The key pair that it trusts.")
    admin_pass: str | None = Field(None, description="The administrator's password.")
    networks: list[Network] = Field([], description="Its interfaces; by default Nova's choice.")
    security_groups: Texts = Field([], description="Groups for the ports that are made for it.")
    block_device_mapping: list[LegacyDisk] = Field([], description="Volumes, in the older form.")
    block_device_mapping_v2: list[Disk] = Field([], description="Volumes and local disks.")
    metadata: Metadata = Field({}, description="Keys and values; other than text, as JSON.")
    tags: Tags = Field([], description="Tags. Those that others add are left alone.")
    availability_zone: str | None = Field(None, description="The zone to put it in.")
    scheduler_hints: dict[str, Any] = Field({}, description="Hints, such as `group`.")
    config_drive: bool | None = Field(None, description="Whether metadata comes on a drive too.")
    diskConfig: Literal["AUTO", "MANUAL"] | None = Field(
        None, description="Whether the root partition is grown to fill the disk."
    )
    personality: dict[str, str] = Field({}, description="Files to inject: path and content.")
    reservation_id: str | None = Field(None, description="Accepted and ignored, as by Nova.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.block_device_mapping and self.block_device_mapping_v2:
            raise ValueError("give block_device_mapping or block_device_mapping_v2, not both")
        if not (self.image or self.boots_from_volume):
            raise ValueError("give image, or a volume to boot from")
        if sum(disk.boots for disk in self.disks) > 1:
            raise ValueError("several volumes would boot; give the others boot_index: -1")
        if len(self.networks) > 1 and any(item.allocate_network for item in self.networks):
            raise ValueError("allocate_network must be the only item of networks")
        return self

    @property
    def disks(self) -> list[Disk]:
        """Either mapping, in the newer form."""
        return self.block_device_mapping_v2 or [
            Disk(
                **disk.model_dump(),
                boot_index=0 if re.fullmatch(r"(/dev/)?(x?v|s|h)da", disk.device_name) else -1,
            )
            for disk in self.block_device_mapping
        ]

    @property
    def boots_from_volume(self) -> bool:
        return any(disk.boots for disk in self.disks)

    @property
    def data_volumes(self) -> dict[str, Disk]:
        """The volumes that it was lent and can give back, by the name or id in the spec."""
        return {disk.volume_id: disk for disk in self.disks if disk.volume_id and not disk.boots}

    @property
    def interfaces(self) -> list[Network]:
        return [item for item in self.networks if not item.allocate_network]

    @property
    def allocation(self) -> str | None:
        """`auto` or `none`, unless interfaces are listed."""
        return self.networks[0].allocate_network if self.networks else "auto"
