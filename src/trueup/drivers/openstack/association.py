"""The two FloatingIPAssociation types. The id of each is `FLOATING_IP:PORT`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from pydantic import Field

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, BadName, NoSuchName, given
from trueup.drivers.openstack.base import Ends, LinkDriver, claim, link_id, mend
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.fields import Address, HeatSpec, Ref
from trueup.model.driver import Claim, Found, S, Scope, Step, Target


class _AssociationDriver(LinkDriver[S]):
    def links(self, api: Api, wanted: Collection[Ends]) -> Mapping[Ends, Found]:
        addresses = api.by_id(kinds.FLOATING_IPS, (address for address, _ in wanted))
        pairs = {(id, raw["port_id"]): raw for id, raw in addresses.items() if raw["port_id"]}
        return {ends: Found(link_id(ends), raw=raw) for ends, raw in pairs.items()}

    def associate(self, api: Api, ends: Ends, fixed_address: str | None) -> Found:
        fields = given(port_id=ends[1], fixed_ip_address=fixed_address)
        api.update(kinds.FLOATING_IPS, ends[0], fields)
        return Found(link_id(ends))

    def delete(self, target: Target[S]) -> None:
        api = self.api(target.scope)
        ends = self.ends_of(api, target)
        # If the address leads elsewhere by now, that is somebody else's doing.
        if ends in self.links(api, [ends]):
            api.update(kinds.FLOATING_IPS, ends[0], {"port_id": None})


class PortAssociationSpec(HeatSpec):
    floatingip_id: Ref = Field(description="The id of the floating IP, or its address.")
    port_id: Ref = Field(description="The name or id of the port.")
    fixed_ip_address: Address | None = Field(None, description="Which address of the port.")


class PortAssociationDriver(_AssociationDriver[PortAssociationSpec]):
    """Points a floating IP at a port. Its id is `FLOATING_IP:PORT`."""

    spec_type = PortAssociationSpec
    in_place = ("fixed_ip_address",)

    def ends(self, api: Api, spec: PortAssociationSpec) -> Ends:
        return floating_ip_id(api, spec.floatingip_id), api.id_of(kinds.PORTS, spec.port_id)

    def create(self, target: Target[PortAssociationSpec]) -> Found:
        api = self.api(target.scope)
        return self.associate(api, self.ends(api, target.spec), target.spec.fixed_ip_address)

    def steps(self, target: Target[PortAssociationSpec]) -> Sequence[Step]:
        api, address = self.api(target.scope), target.spec.fixed_ip_address

        def point(raw: Raw, _: object) -> None:
            self.associate(api, (raw["id"], raw["port_id"]), address)

        return [mend("point", lambda raw: address and raw["fixed_ip_address"] != address, point)]

    def claims(self, spec: PortAssociationSpec, scope: Scope) -> Sequence[Claim]:
        return [
            claim(scope, "association", spec.floatingip_id),
            claim(scope, "associated", spec.port_id, spec.fixed_ip_address or "any"),
        ]


class ServerAssociationSpec(HeatSpec):
    floating_ip: Ref = Field(description="The id of the floating IP, or its address.")
    server_id: Ref = Field(description="The name or id of the server.")


class ServerAssociationDriver(_AssociationDriver[ServerAssociationSpec]):
    """Points a floating IP at a server's oldest port with an IPv4 address."""

    spec_type = ServerAssociationSpec

    def ends(self, api: Api, spec: ServerAssociationSpec) -> Ends:
        return floating_ip_id(api, spec.floating_ip), _first_address(api, spec.server_id)[0]

    def create(self, target: Target[ServerAssociationSpec]) -> Found:
        api, spec = self.api(target.scope), target.spec
        port, address = _first_address(api, spec.server_id)
        return self.associate(api, (floating_ip_id(api, spec.floating_ip), port), address)

    def claims(self, spec: ServerAssociationSpec, scope: Scope) -> Sequence[Claim]:
        return [
            claim(scope, "association", spec.floating_ip),
            claim(scope, "associated", spec.server_id),
        ]


def floating_ip_id(api: Api, id_or_address: str) -> str:
    if "." not in id_or_address:
        return id_or_address
    matches = api.having(kinds.FLOATING_IPS, "floating_ip_address", [id_or_address])
    if len(matches) != 1:
        kind = BadName if matches else NoSuchName
        raise kind(f"{len(matches) or 'no'} floating IPs have the address {id_or_address}")
    return str(matches[0]["id"])


def _first_address(api: Api, server: str) -> tuple[str, str]:
    ports = api.having(kinds.PORTS, "device_id", [api.id_of(kinds.SERVERS, server)])
    for port in sorted(ports, key=lambda port: (port.get("created_at", ""), port["id"])):
        for entry in port["fixed_ips"]:
            if "." in entry["ip_address"]:
                return port["id"], entry["ip_address"]
    raise NoSuchName(f"server {server} has no port with an IPv4 address")
