"""The request that makes a server."""

from __future__ import annotations

import base64
import re

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import default_name, refused
from trueup.drivers.openstack.connection import NOVA, Raw
from trueup.drivers.openstack.marker import Marker
from trueup.drivers.openstack.server_spec import Disk, Network, ServerSpec
from trueup.model.driver import Target

# The microversions that brought, or last had, each thing.
NAMED_ALLOCATION = (2, 37)
TAGS_AT_BOOT = (2, 52)
_PERSONALITY = (2, 56)

# It becomes the host name, to which a domain is added.
LONGEST_NAME = 53
# How the formats that cloud-init and Cloudbase-Init know by themselves begin.
_SELF_DESCRIBING = re.compile(
    r"#(!|cloud-|include|part-handler|upstart-job|ps1|# *template:)"
    r"|content-type:|mime-version:|from |rem cmd|<(powershell|script)>|\{",
    re.I,
)


def boot(api: Api, target: Target[ServerSpec]) -> str:
    spec, marker = target.spec, Marker.of(target)
    tagged = api.supports(NOVA, TAGS_AT_BOOT)
    image = None if spec.boots_from_volume else api.optional_id(kinds.IMAGES, spec.image)
    groups = [{"name": api.id_of(kinds.SECURITY_GROUPS, name)} for name in spec.security_groups]
    files = [{"path": path, "contents": encode(text)} for path, text in spec.personality.items()]
    fields = given(
        name=spec.name or default_name(target, LONGEST_NAME),
        flavorRef=api.id_of(kinds.FLAVORS, spec.flavor),
        imageRef=image or "",
        tags=[*dict.fromkeys(spec.tags), *marker.tags] if tagged else None,
        metadata=spec.metadata if tagged else {**spec.metadata, **marker.metadata},
        user_data=user_data(spec),
        key_name=spec.key_name,
        adminPass=spec.admin_pass,
        networks=_networks(api, spec),
        security_groups=groups or None,
        block_device_mapping_v2=_disks(api, spec, image) or None,
        availability_zone=spec.availability_zone,
        config_drive=spec.config_drive,
        personality=files or None,
        **{"OS-DCF:diskConfig": spec.diskConfig},
    )
    hints = dict(spec.scheduler_hints)
    if isinstance(hints.get("group"), str):
        hints["group"] = api.id_of(kinds.SERVER_GROUPS, hints["group"])
    beside = {"os:scheduler_hints": hints} if hints else {}
    return str(api.create(kinds.SERVERS, fields, _PERSONALITY if files else None, **beside)["id"])


def user_data(spec: ServerSpec) -> str | None:
    text = spec.user_data
    if not text:
        return None
    if spec.user_data_format == "HEAT_CFNTOOLS":
        text = text.lstrip()
        if not _SELF_DESCRIBING.match(text):
            text = f"#!/bin/sh\n{text}"
    return encode(text)


def encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def network_of(api: Api, item: Network) -> str:
    """For an item whose port Nova is to make."""
    if item.network:
        return api.id_of(kinds.NETWORKS, item.network)
    return str(api.one(kinds.SUBNETS, item.subnet or "")["network_id"])


def check_nova_can_make(api: Api, item: Network) -> None:
    """Nova takes a network and an address. Whatever else was asked must not be dropped quietly."""
    advice = "declare an OS::Neutron::Port, or give networks a value that is known before the run"
    if item.port_extra_properties:
        raise refused(f"Nova cannot make a port with port_extra_properties; {advice}")
    if item.subnet and not item.fixed_ip:
        subnet = api.one(kinds.SUBNETS, item.subnet)
        siblings = api.having(kinds.SUBNETS, "network_id", [subnet["network_id"]])
        if sum(each["ip_version"] == subnet["ip_version"] for each in siblings) > 1:
            raise refused(f"Nova cannot be told to use subnet {item.subnet}; {advice}")


def _networks(api: Api, spec: ServerSpec) -> list[Raw] | str | None:
    if spec.allocation:
        if api.supports(NOVA, NAMED_ALLOCATION):
            return spec.allocation
        if spec.allocation == "none":
            raise refused("allocate_network: none needs Nova's microversion 2.37 (Newton)")
        return None
    requests = []
    for item in spec.interfaces:
        if item.port:
            requests.append(given(port=api.id_of(kinds.PORTS, item.port), tag=item.tag))
        else:
            check_nova_can_make(api, item)
            requests.append(given(uuid=network_of(api, item), fixed_ip=item.fixed_ip, tag=item.tag))
    return requests


def _disks(api: Api, spec: ServerSpec, image: str | None) -> list[Raw]:
    disks = [_disk(api, disk) for disk in spec.disks]
    if disks and image:
        # Once there is a mapping, Nova wants the root disk in it.
        root = {"source_type": "image", "destination_type": "local", "uuid": image}
        disks.insert(0, {**root, "boot_index": 0, "delete_on_termination": True})
    return disks


def _disk(api: Api, disk: Disk) -> Raw:
    same = {"device_name", "device_type", "disk_bus", "boot_index", "volume_size"}
    stated = disk.model_dump(include=same, exclude_none=True)
    if not disk.is_volume:
        local = given(
            guest_format="swap" if disk.swap_size else disk.ephemeral_format,
            volume_size=disk.swap_size or disk.ephemeral_size,
        )
        blank = {"source_type": "blank", "destination_type": "local", "boot_index": -1}
        return {**blank, "delete_on_termination": True, **local, **stated}
    sources = {
        kinds.VOLUMES: disk.volume_id,
        kinds.SNAPSHOTS: disk.snapshot_id,
        kinds.IMAGES: disk.image,
    }
    kind, name = next((kind, name) for kind, name in sources.items() if name)
    return {
        "source_type": kind.key,
        "uuid": api.id_of(kind, name),
        "destination_type": "volume",
        "boot_index": 0,
        # A volume that was there before has to outlive the server, or a replacement would lose it.
        "delete_on_termination": bool(disk.delete_on_termination) and not disk.volume_id,
        **stated,
    }
