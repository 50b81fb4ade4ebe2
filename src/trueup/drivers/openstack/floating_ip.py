"""OS::Neutron::FloatingIP, and the older OS::Nova::FloatingIP. Neutron serves both."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from http import HTTPStatus
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import SHOW, affecting, claim, mend, refused, was_changed
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import Refusal
from trueup.drivers.openstack.fields import Address, HeatSpec, Ref
from trueup.drivers.openstack.neutron import EXTRA, NeutronDriver
from trueup.model.driver import Claim, Found, S, Scope, Step, Target
from trueup.model.errors import ErrorClass

_ADDRESS = "floating_ip_address"


class _AddressDriver(NeutronDriver[S]):
    kind = kinds.FLOATING_IPS

    def create(self, target: Target[S]) -> Found:
        api = self.api(target.scope)
        request, had = self.request(api, target), target.inherited.get("show") or {}
        same_network = had.get("floating_network_id") == request["floating_network_id"]
        if same_network and _ADDRESS not in request:
            try:
                return self.found(api.create(self.kind, {**request, _ADDRESS: had[_ADDRESS]}))
            except Refusal as error:
                # By default only administrators may choose, and the address may be another's now.
                ours = target.doubted and error.status == HTTPStatus.CONFLICT
                if ours or error.kind is not ErrorClass.PERMANENT:
                    raise
        return self.found(api.create(self.kind, request))


class FloatingIpSpec(HeatSpec):
    floating_network: Ref = Field(description="The name or id of the external network.")
    floating_subnet: Ref | None = Field(None, description="The subnet to take the address from.")
    floating_ip_address: Address | None = Field(None, description="The address to ask for.")
    port_id: Ref | None = Field(None, description="The port that it leads to.")
    fixed_ip_address: Address | None = Field(None, description="Which address of the port.")
    dns_name: str | None = Field(None, description="Its name in external DNS.")
    dns_domain: str | None = Field(None, description="The domain of that name.")
    value_specs: dict[str, Any] = Field({}, description="Further fields, passed on to Neutron.")

    @model_validator(mode="after")
    def _address_needs_port(self) -> Self:
        if self.fixed_ip_address and not self.port_id:
            raise ValueError("fixed_ip_address needs port_id")
        return self


class FloatingIpDriver(_AddressDriver[FloatingIpSpec]):
    """An external address. It moves between ports in place."""

    spec_type = FloatingIpSpec
    aliases: ClassVar[Mapping[str, str]] = {"floating_network_id": "floating_network"}
    attributes: ClassVar[Mapping[str, str]] = {
        _ADDRESS: "The address.",
        "floating_network_id": "The id of the external network.",
        "port_id": "The id of the port that it leads to.",
        "fixed_ip_address": "The address that it leads to.",
        "router_id": "The id of the router that it goes through.",
        "tenant_id": "The id of the project that owns it.",
        **SHOW,
    }
    in_place = ("port_id", "fixed_ip_address")
    affects = affecting(in_place, attributes, port_id=["fixed_ip_address", "router_id"])

    def fixed(self, api: Api, spec: FloatingIpSpec) -> Raw:
        return {
            **spec.model_dump(include={_ADDRESS, "dns_name", "dns_domain"}),
            "floating_network_id": api.id_of(kinds.NETWORKS, spec.floating_network),
            "subnet_id": api.optional_id(kinds.SUBNETS, spec.floating_subnet),
        }

    def initial(self, api: Api, target: Target[FloatingIpSpec]) -> Raw:
        port = api.optional_id(kinds.PORTS, target.spec.port_id)
        return given(port_id=port, fixed_ip_address=target.spec.fixed_ip_address)

    def changes(self, api: Api, target: Target[FloatingIpSpec], raw: Raw) -> Raw:
        if fields := self.initial(api, target):
            return {} if fields.items() <= raw.items() else fields
        # With no port of its own it may be an association's, which is not to be undone.
        if raw["port_id"] and was_changed(target, "port_id"):
            had = api.ids_left(kinds.PORTS, (old.port_id for old in target.earlier if old.port_id))
            return {"port_id": None} if raw["port_id"] in had else {}
        return {}

    def claims(self, spec: FloatingIpSpec, scope: Scope) -> Sequence[Claim]:
        claims = []
        if spec.floating_ip_address:
            claims.append(claim(scope, "address", spec.floating_network, spec.floating_ip_address))
        if spec.port_id:
            # A fixed address takes one floating address from each external network.
            place = (spec.floating_network, spec.port_id, spec.fixed_ip_address or "any")
            claims.append(claim(scope, "floating-to", *place, movable=True))
        return claims

    def release(self, target: Target[FloatingIpSpec], keys: Collection[str]) -> Sequence[Step]:
        api = self.api(target.scope)

        def disassociate(raw: Raw, port: str) -> None:
            api.update(self.kind, raw["id"], {"port_id": None})

        return [mend("disassociate", lambda raw: raw["port_id"], disassociate)]

    def foresee(self, spec: FloatingIpSpec, scope: Scope) -> Mapping[str, Any]:
        return given(floating_ip_address=spec.floating_ip_address)


class NovaFloatingIpSpec(HeatSpec):
    pool: Ref | None = Field(None, description="The external network; by default the only one.")


class NovaFloatingIpDriver(_AddressDriver[NovaFloatingIpSpec]):
    """An external address, as older templates ask for it."""

    spec_type = NovaFloatingIpSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "ip": "The address.",
        "pool": "The id of the external network.",
        **SHOW,
    }

    def fixed(self, api: Api, spec: NovaFloatingIpSpec) -> Raw:
        return {"floating_network_id": api.optional_id(kinds.NETWORKS, spec.pool)}

    def initial(self, api: Api, target: Target[NovaFloatingIpSpec]) -> Raw:
        if target.spec.pool:
            return {}
        listed = api.all(kinds.NETWORKS, **{"router:external": True})
        external = [raw["id"] for raw in listed if raw.get("router:external")]
        if len(external) != 1:
            raise refused(f"give pool: the cloud has {len(external)} external networks")
        return {"floating_network_id": external[0]}

    def found(self, raw: Raw) -> Found:
        extra = {"ip": raw[_ADDRESS], "pool": raw["floating_network_id"]}
        return super().found({**raw, EXTRA: extra})
