"""Attaching volumes to a server and detaching them."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from trueup.drivers.openstack import kinds, server_power
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import mend
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.server_spec import ServerSpec
from trueup.model.driver import Found, Step

MAPPED = "os-extended-volumes:volumes_attached"
# The key under which a look leaves Cinder's descriptions of the server's data volumes.
VOLUMES = "trueup:volumes"


def is_mapped(server: Raw, volume_id: str) -> bool:
    """Nova lists a volume from the request to attach it until the end of its detaching."""
    return any(entry["id"] == volume_id for entry in server.get(MAPPED, ()))


def is_attached(volume: Raw | None, server_id: str) -> bool:
    return any(entry["server_id"] == server_id for entry in (volume or {}).get("attachments", ()))


def attach(api: Api, server_id: str, volume_id: str, device: str | None) -> None:
    path = device and f"/dev/{device.removeprefix('/dev/')}"
    body = {"volumeAttachment": given(volumeId=volume_id, device=path)}
    api.call("POST", kinds.SERVERS, server_id, "os-volume_attachments", body=body)


def detach(api: Api, server_id: str, volume_id: str) -> None:
    api.delete(kinds.SERVERS, server_id, "os-volume_attachments", volume_id)


def holding_steps(api: Api, spec: ServerSpec) -> list[Step]:
    """They take back what `release_steps` gave up."""

    def unmapped(name: str, server: Raw) -> str:
        id = api.id_of(kinds.VOLUMES, name)
        return "" if is_mapped(server, id) else id

    def take(name: str, server: Raw, id: str) -> None:
        attach(api, server["id"], id, spec.data_volumes[name].device_name)

    def in_use(name: str, found: Found) -> bool:
        volume = found.raw[VOLUMES].get(api.id_of(kinds.VOLUMES, name))
        return is_attached(volume, found.id) and volume["status"] != "detaching"

    return [
        step
        for name in spec.data_volumes
        for step in (
            mend(f"attach volume {name}", partial(unmapped, name), partial(take, name)),
            Step(f"wait for volume {name}", partial(in_use, name)),
        )
    ]


def release_steps(api: Api, names: Collection[str]) -> list[Step]:
    def volumes() -> list[Raw]:
        return list(api.by_id(kinds.VOLUMES, api.ids_left(kinds.VOLUMES, names)).values())

    def held(server: Raw) -> list[str]:
        return [
            volume["id"]
            for volume in volumes()
            if is_mapped(server, volume["id"]) and volume["status"] != "detaching"
        ]

    def give_up(server: Raw, ids: list[str]) -> None:
        for id in ids:
            with unless_gone():
                detach(api, server["id"], id)

    def free(found: Found) -> bool:
        return not any(is_mapped(found.raw, v["id"]) or is_attached(v, found.id) for v in volumes())

    return [
        # A mounted volume detaches, with its writes flushed, only once the guest has shut down.
        server_power.stop(api),
        mend("release volumes", held, give_up),
        Step("wait for its volumes to be free", free),
    ]
