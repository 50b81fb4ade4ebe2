"""OS::Nova::Server."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from trueup.drivers.openstack import kinds, marker, server_power, server_volumes
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import ObjectDriver, affecting, claim, is_lost
from trueup.drivers.openstack.connection import NOVA, Raw
from trueup.drivers.openstack.marker import Marker
from trueup.drivers.openstack.neutron import EXTRA
from trueup.drivers.openstack.port import surroundings
from trueup.drivers.openstack.server_attributes import ATTRIBUTES, attributes
from trueup.drivers.openstack.server_boot import TAGS_AT_BOOT, boot
from trueup.drivers.openstack.server_changes import Changes, has_flavor
from trueup.drivers.openstack.server_ports import PORTS, Interfaces
from trueup.drivers.openstack.server_spec import ServerSpec
from trueup.drivers.openstack.server_volumes import MAPPED, VOLUMES
from trueup.model.driver import Claim, Found, Scope, Shared, Step, Target

_GOVERNED = {
    "flavor": "flavor_update_policy",
    "image": "image_update_policy",
    "user_data": "user_data_update_policy",
}


class ServerDriver(ObjectDriver[ServerSpec]):
    """A server. It is ready when it is ACTIVE with its ports, groups and volumes in place.

    A replacement takes over the old server's ports and data volumes, and hands them back if it
    fails. A boot volume cannot be detached, so a server that has one is deleted first.
    """

    spec_type = ServerSpec
    kind = kinds.SERVERS
    attributes = ATTRIBUTES
    settle = 60.0
    timeout = 1800.0
    in_place = (
        *_GOVERNED,
        *_GOVERNED.values(),
        "name",
        "metadata",
        "tags",
        "networks",
        "security_groups",
        "admin_pass",
        "software_config_transport",
    )
    disruptive = ("flavor", "image", "networks")
    pinning = ("security_groups",)
    affects = affecting(in_place, attributes, networks=["addresses", "first_address"])

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        # These only save requests and time: a new process gets by without them.
        self._resizing: set[str] = set()
        self._deleted: set[str] = set()
        # Whether the cloud keeps deleted servers for a while, with their ports and volumes.
        self._keeps_deleted: bool | None = None

    def create(self, target: Target[ServerSpec]) -> Found:
        return Found(boot(self.api(target.scope), target))

    def candidates(self, api: Api, targets: Sequence[Target[ServerSpec]]) -> Iterable[Raw]:
        listed: dict[str, Raw] = {}
        complete = False
        if len(targets) > 1 or is_lost(targets[0]):
            # One that is being deleted may have lost its tags, and must still be seen.
            narrow = api.supports(NOVA, TAGS_AT_BOOT) and not any(
                target.deleting or target.external or target.store != targets[0].store
                for target in targets
            )
            filters = {"tags": Marker.of(targets[0]).tags[0]} if narrow else {}
            listed = {raw["id"]: raw for raw in api.all(self.kind, **filters)}
            complete = not narrow
        for target in targets:
            id = target.id
            if id is None or id in listed:
                continue
            # A list leaves out servers in a cell that is down, and those kept after deletion. It
            # proves absence only after an accepted delete, on a cloud known to keep none.
            trusted = complete and id in self._deleted and self._keeps_deleted is False
            if not trusted and (raw := api.get(self.kind, id)):
                listed[id] = raw
            elif id in self._deleted:
                self._deleted.discard(id)
                self._keeps_deleted = bool(self._keeps_deleted)
        if any(raw["status"] == "SOFT_DELETED" for raw in listed.values()):
            self._keeps_deleted = True
        return listed.values()

    def enrich(self, api: Api, seen: Sequence[tuple[Target[ServerSpec], Raw]]) -> None:
        for target, raw in seen:
            # A list can leave out the fault of a server that never reached a host.
            if raw["status"] == "ERROR" and "fault" not in raw and not target.deleting:
                raw["fault"] = (api.get(self.kind, raw["id"]) or {}).get("fault")
        # No step reads further while a task is under way, so that costs no more requests.
        idle = [(target, raw) for target, raw in seen if server_power.is_idle(raw)]
        ports = api.having(kinds.PORTS, "device_id", (raw["id"] for _, raw in idle))
        by_server = defaultdict(list)
        for port, extra in zip(ports, surroundings(api, ports), strict=True):
            by_server[port["device_id"]].append({**port, EXTRA: extra})
        lent = (raw for target, raw in idle if not target.external and target.spec.data_volumes)
        volumes = api.by_id(kinds.VOLUMES, (entry["id"] for raw in lent for entry in raw[MAPPED]))
        for _, raw in idle:
            raw[PORTS], raw[VOLUMES] = by_server[raw["id"]], volumes

    def marker_of(self, raw: Raw) -> Marker | None:
        return marker.in_tags(raw.get("tags")) or marker.in_metadata(raw.get("metadata"))

    def found(self, raw: Raw) -> Found:
        status, fault = raw["status"], (raw.get("fault") or {}).get("message")
        broken = {
            "ERROR": f"the server is in ERROR: {fault or 'Nova gave no reason'}",
            "SOFT_DELETED": "it was deleted",
        }
        return Found(
            raw["id"],
            # With its ports unknown, the addresses on record are better than none.
            attributes(raw) if PORTS in raw else {},
            broken=broken.get(status),
            going=raw.get(server_power.TASK) in ("deleting", "soft-deleting"),
            gone=status == "DELETED",
            raw=raw,
        )

    def steps(self, target: Target[ServerSpec]) -> Sequence[Step]:
        api = self.api(target.scope)
        changes = Changes(api, target, self._resizing)
        return [
            server_power.IDLE,
            server_power.wake(api),
            *changes.machine_steps(),
            *Interfaces(api, target).steps(),
            # Before it starts, so that the guest finds what it has to mount.
            *server_volumes.holding_steps(api, target.spec),
            server_power.start(api),
            server_power.ACTIVE,
            *changes.password_steps(),
            *changes.label_steps(),
        ]

    def delete(self, target: Target[ServerSpec]) -> None:
        assert target.id is not None
        if self._keeps_deleted:
            self.api(target.scope).act(self.kind, target.id, "forceDelete")
        else:
            super().delete(target)
        self._deleted.add(target.id)

    def claims(self, spec: ServerSpec, scope: Scope) -> Sequence[Claim]:
        claims = []
        for item in spec.interfaces:
            if item.port:
                claims.append(claim(scope, "port", item.port, movable=True))
            elif item.fixed_ip:
                claims.append(claim(scope, "address", item.network or item.subnet, item.fixed_ip))
        disks = (disk for disk in spec.disks if disk.volume_id)
        return claims + [claim(scope, "volume", d.volume_id, movable=not d.boots) for d in disks]

    def release(self, target: Target[ServerSpec], keys: Collection[str]) -> Sequence[Step]:
        api, scope, specs = self.api(target.scope), target.scope, (target.spec, *target.earlier)
        ports = {item.port for spec in specs for item in spec.interfaces if item.port}
        volumes = [v for v in target.spec.data_volumes if claim(scope, "volume", v).key in keys]
        return [
            server_power.IDLE,
            server_power.wake(api),
            *(server_volumes.release_steps(api, volumes) if volumes else ()),
            Interfaces(api, target).release(
                [p for p in ports if claim(scope, "port", p).key in keys]
            ),
        ]

    def changeable(self, spec: ServerSpec) -> Collection[str]:
        fixed = {name for name, policy in _GOVERNED.items() if getattr(spec, policy) == "REPLACE"}
        return [name for name in self.in_place if name not in fixed]

    def foresee(self, spec: ServerSpec, scope: Scope) -> Mapping[str, Any]:
        return given(name=spec.name)

    def fixed(self, api: Api, spec: ServerSpec) -> Raw:
        # `zone:host` asks for a host, but only the zone is shown.
        zone = (spec.availability_zone or "").partition(":")[0] or None
        return {"key_name": spec.key_name, "OS-EXT-AZ:availability_zone": zone}

    def mismatches(self, target: Target[ServerSpec], found: Found) -> Sequence[str]:
        api, spec, raw = self.api(target.scope), target.spec, found.raw
        problems = list(super().mismatches(target, found))
        if spec.flavor_update_policy == "REPLACE" and not has_flavor(api, raw, spec.flavor):
            problems.append(f"its flavor is not {spec.flavor}")
        image = (raw["image"] or {}).get("id")
        if spec.image and image and image != api.id_of(kinds.IMAGES, spec.image):
            problems.append(f"its image is {image}, not {spec.image}")
        lent = api.ids_left(kinds.VOLUMES, (d.volume_id for d in spec.disks if d.volume_id))
        return problems + [
            f"volume {entry['id']} would be deleted with it; turn off delete_on_termination"
            for entry in raw.get(MAPPED, ())
            if entry["id"] in lent and entry.get("delete_on_termination")
        ]
