"""OS::Cinder::VolumeAttachment."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from pydantic import Field

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.base import Ends, LinkDriver, busy, claim, link_id
from trueup.drivers.openstack.fields import HeatSpec, Ref
from trueup.drivers.openstack.server_power import is_idle
from trueup.drivers.openstack.server_volumes import attach, detach, is_attached, is_mapped
from trueup.model.driver import Claim, Found, Scope, Step, Target


class VolumeAttachmentSpec(HeatSpec):
    instance_uuid: Ref = Field(description="The name or id of the server.")
    volume_id: Ref = Field(description="The name or id of the volume.")
    mountpoint: str | None = Field(
        None, description="The device to ask for, such as `/dev/vdb`. Most hypervisors ignore it."
    )


class VolumeAttachmentDriver(LinkDriver[VolumeAttachmentSpec]):
    """Attaches a volume to a server. Its id is `SERVER:VOLUME`.

    A server that is to be deleted as well is stopped first. Detaching is never forced.
    """

    spec_type = VolumeAttachmentSpec

    def ends(self, api: Api, spec: VolumeAttachmentSpec) -> Ends:
        server = api.id_of(kinds.SERVERS, spec.instance_uuid)
        return server, api.id_of(kinds.VOLUMES, spec.volume_id)

    def links(self, api: Api, wanted: Collection[Ends]) -> Mapping[Ends, Found]:
        # Nova knows of it first and Cinder forgets it first, so neither is enough by itself.
        servers = api.by_id(kinds.SERVERS, (server for server, _ in wanted))
        volumes = api.by_id(kinds.VOLUMES, (volume for _, volume in wanted))
        links = {}
        for ends in wanted:
            server, volume = servers.get(ends[0]), volumes.get(ends[1])
            if server is None or volume is None:
                continue
            sides = (is_mapped(server, volume["id"]), is_attached(volume, server["id"]))
            if any(sides):
                going = volume["status"] == "detaching"
                links[ends] = Found(link_id(ends), going=going, raw={"attached": all(sides)})
        return links

    def create(self, target: Target[VolumeAttachmentSpec]) -> Found:
        api = self.api(target.scope)
        ends = self.ends(api, target.spec)
        attach(api, *ends, target.spec.mountpoint)
        return Found(link_id(ends))

    def steps(self, target: Target[VolumeAttachmentSpec]) -> Sequence[Step]:
        return [Step("wait until attached", lambda found: found.raw["attached"])]

    def delete(self, target: Target[VolumeAttachmentSpec]) -> None:
        api = self.api(target.scope)
        server, volume = self.ends_of(api, target)
        if server in target.leaving:
            _require_stopped(api, server)
        detach(api, server, volume)

    def claims(self, spec: VolumeAttachmentSpec, scope: Scope) -> Sequence[Claim]:
        claims = [claim(scope, "volume", spec.volume_id)]
        if spec.mountpoint:
            device = spec.mountpoint.removeprefix("/dev/")
            claims.append(claim(scope, "device", spec.instance_uuid, device))
        return claims


def _require_stopped(api: Api, id: str) -> None:
    """A mounted volume detaches, with its writes flushed, only once the guest has shut down."""
    server = api.get(kinds.SERVERS, id)
    if server is not None and server["status"] == "ACTIVE":
        if is_idle(server):
            api.act(kinds.SERVERS, id, "os-stop")
        raise busy(f"waiting for server {id} to stop before detaching")
