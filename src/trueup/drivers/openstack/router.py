"""OS::Neutron::Router, and its links to subnets and to an external network."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.addresses import FixedIp, allot, as_requests
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import (
    SHOW,
    Ends,
    LinkDriver,
    affecting,
    claim,
    link_id,
    refused,
    was_changed,
)
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.fields import HeatSpec, Ref, Texts
from trueup.drivers.openstack.neutron import COMMON, NAME, STATE, NamedSpec, NeutronDriver
from trueup.model.driver import Claim, Found, Owned, Scope, Target

GATEWAY = "external_gateway_info"
_INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)


class GatewayInfo(HeatSpec):
    network: Ref = Field(description="The name or id of the external network.")
    enable_snat: bool | None = Field(None, description="Whether outgoing traffic is translated.")
    external_fixed_ips: list[FixedIp] | None = Field(None, description="The gateway's addresses.")


class RouterSpec(NamedSpec):
    external_gateway_info: GatewayInfo | None = Field(None, description="Its way out.")
    admin_state_up: bool = Field(True, description="Whether it is switched on.")
    distributed: bool | None = Field(None, description="Whether it runs on every compute host.")
    ha: bool | None = Field(None, description="Whether it has a standby.")
    availability_zone_hints: Texts | None = Field(None, description="Zones to prefer.")


class RouterDriver(NeutronDriver[RouterSpec]):
    """A router."""

    spec_type = RouterSpec
    kind = kinds.ROUTERS
    attributes: ClassVar[Mapping[str, str]] = {
        **NAME,
        **STATE,
        GATEWAY: "Its gateway: `network_id`, `enable_snat` and `external_fixed_ips`.",
        **SHOW,
    }
    plain: ClassVar[Mapping[str, Any]] = {"admin_state_up": True}
    in_place = (*COMMON, *plain, GATEWAY)
    disruptive = pinning = (GATEWAY,)
    affects = affecting(in_place, attributes, admin_state_up=["status"])

    def fixed(self, api: Api, spec: RouterSpec) -> Raw:
        return spec.model_dump(include={"distributed", "ha", "availability_zone_hints"})

    def initial(self, api: Api, target: Target[RouterSpec]) -> Raw:
        info = target.spec.external_gateway_info
        return {GATEWAY: _gateway(api, info)} if info else {}

    def changes(self, api: Api, target: Target[RouterSpec], raw: Raw) -> Raw:
        fields = super().changes(api, target, raw)
        info, has = target.spec.external_gateway_info, raw.get(GATEWAY) or {}
        if info is None:
            return fields | ({GATEWAY: {}} if has and was_changed(target, GATEWAY) else {})
        request = _gateway(api, info)
        earlier = [old for spec in target.earlier if (old := spec.external_gateway_info)]
        if any(old.enable_snat is False for old in earlier):
            request.setdefault("enable_snat", True)
        addresses = allot(request.get("external_fixed_ips", ()), has.get("external_fixed_ips", ()))
        differs = any(has.get(k) != v for k, v in request.items() if k != "external_fixed_ips")
        return fields | ({GATEWAY: request} if differs or not addresses.complete else {})

    def list_owned(self, scope: Scope, store: str | None) -> Sequence[Owned]:
        routers = super().list_owned(scope, store)
        ports = _interfaces(self.api(scope), [each.id for each in routers])
        owned = []
        for router in routers:
            own = [port for port in ports if port["device_id"] == router.id]
            joined = [entry["subnet_id"] for port in own for entry in port["fixed_ips"]]
            # A port that was made beforehand goes with the interface.
            joined += [port["id"] for port in own if self.marker_of(port)]
            owned.append(replace(router, uses=(*router.uses, *joined), serves=joined))
        return owned

    def delete_orphan(self, target: Target[RouterSpec]) -> None:
        api, router = self.api(target.scope), str(target.id)
        for port in _interfaces(api, [router]):
            with unless_gone():
                body = {"port_id": port["id"]}
                api.call("PUT", self.kind, router, "remove_router_interface", body=body)
        self.delete(target)

    def claims(self, spec: RouterSpec, scope: Scope) -> Sequence[Claim]:
        info = spec.external_gateway_info
        return [
            claim(scope, "address", info.network, entry.ip_address)
            for entry in (info.external_fixed_ips or () if info else ())
            if info and entry.ip_address
        ]


def _interfaces(api: Api, routers: Iterable[str]) -> list[Raw]:
    ports = api.having(kinds.PORTS, "device_id", routers)
    return [port for port in ports if port["device_owner"] in _INTERFACE_OWNERS]


def _gateway(api: Api, info: GatewayInfo) -> Raw:
    return given(
        network_id=api.id_of(kinds.NETWORKS, info.network),
        enable_snat=info.enable_snat,
        external_fixed_ips=as_requests(api, info.external_fixed_ips) or None,
    )


class InterfaceSpec(HeatSpec):
    router: Ref = Field(description="The name or id of the router.")
    subnet: Ref | None = Field(None, description="A subnet, whose gateway address it takes.")
    port: Ref | None = Field(None, description="A port to use instead.")

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if (self.subnet is None) == (self.port is None):
            raise ValueError("give either subnet or port")
        return self


class InterfaceDriver(LinkDriver[InterfaceSpec]):
    """Joins a router to a subnet. Its id is `ROUTER:subnet_id=ID` or `ROUTER:port_id=ID`.

    Neutron deletes the port when the interface is removed, even one that was made beforehand.
    """

    spec_type = InterfaceSpec
    aliases: ClassVar[Mapping[str, str]] = {
        "router_id": "router",
        "subnet_id": "subnet",
        "port_id": "port",
    }

    def ends(self, api: Api, spec: InterfaceSpec) -> Ends:
        router = api.id_of(kinds.ROUTERS, spec.router)
        if spec.subnet:
            return router, f"subnet_id={api.id_of(kinds.SUBNETS, spec.subnet)}"
        return router, f"port_id={api.optional_id(kinds.PORTS, spec.port)}"

    def links(self, api: Api, wanted: Collection[Ends]) -> Mapping[Ends, Found]:
        links = {}
        for port in _interfaces(api, (router for router, _ in wanted)):
            subnets = [f"subnet_id={entry['subnet_id']}" for entry in port["fixed_ips"]]
            for end in (f"port_id={port['id']}", *subnets):
                ends = (port["device_id"], end)
                links[ends] = Found(link_id(ends), raw=port)
        return links

    def create(self, target: Target[InterfaceSpec]) -> Found:
        return Found(link_id(self._send("add_router_interface", target)))

    def delete(self, target: Target[InterfaceSpec]) -> None:
        self._send("remove_router_interface", target)

    def claims(self, spec: InterfaceSpec, scope: Scope) -> Sequence[Claim]:
        if spec.subnet:
            return [claim(scope, "subnet-gateway", spec.subnet)]
        return [claim(scope, "port", spec.port)]

    def _send(self, action: str, target: Target[InterfaceSpec]) -> Ends:
        api = self.api(target.scope)
        router, end = self.ends_of(api, target)
        key, _, id = end.partition("=")
        api.call("PUT", kinds.ROUTERS, router, action, body={key: id})
        return router, end


class GatewaySpec(HeatSpec):
    router_id: Ref = Field(description="The name or id of the router.")
    network: Ref = Field(description="The name or id of the external network.")


class GatewayDriver(LinkDriver[GatewaySpec]):
    """Gives a router its way out, as `external_gateway_info` does. Its id is `ROUTER:NETWORK`."""

    spec_type = GatewaySpec
    aliases: ClassVar[Mapping[str, str]] = {"network_id": "network"}

    def ends(self, api: Api, spec: GatewaySpec) -> Ends:
        return api.id_of(kinds.ROUTERS, spec.router_id), api.id_of(kinds.NETWORKS, spec.network)

    def links(self, api: Api, wanted: Collection[Ends]) -> Mapping[Ends, Found]:
        routers = api.by_id(kinds.ROUTERS, (router for router, _ in wanted))
        pairs = [(id, raw[GATEWAY]["network_id"]) for id, raw in routers.items() if raw[GATEWAY]]
        return {ends: Found(link_id(ends)) for ends in pairs}

    def create(self, target: Target[GatewaySpec]) -> Found:
        api = self.api(target.scope)
        router, network = ends = self.ends(api, target.spec)
        for _, other in self.links(api, [ends]).keys() - {ends}:
            raise refused(f"router {router} already has a gateway, on network {other}")
        api.update(kinds.ROUTERS, router, {GATEWAY: {"network_id": network}})
        return Found(link_id(ends))

    def delete(self, target: Target[GatewaySpec]) -> None:
        api = self.api(target.scope)
        ends = self.ends_of(api, target)
        if ends in self.links(api, [ends]):
            api.update(kinds.ROUTERS, ends[0], {GATEWAY: {}})

    def claims(self, spec: GatewaySpec, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "router-gateway", spec.router_id)]
