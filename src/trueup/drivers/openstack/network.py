"""OS::Neutron::Net and OS::Neutron::Subnet."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import SHOW, affecting, claim
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.fields import Address, Cidr, HeatSpec, Ref, Texts
from trueup.drivers.openstack.neutron import COMMON, NAME, STATE, NamedSpec, NeutronDriver
from trueup.model.driver import Claim, Scope, Target

Ipv6Mode = Literal["dhcpv6-stateful", "dhcpv6-stateless", "slaac"]
Gateway = Annotated[str, AfterValidator(lambda text: text and str(ipaddress.ip_address(text)))]


class NetSpec(NamedSpec):
    admin_state_up: bool = Field(True, description="Whether it is switched on.")
    shared: bool = Field(False, description="Whether every project may use it.")
    tenant_id: str | None = Field(None, description="The project to own it; for administrators.")
    port_security_enabled: bool | None = Field(None, description="The default for its ports.")
    qos_policy: Ref | None = Field(None, description="The name or id of a QoS policy.")
    dns_domain: str | None = Field(None, description="The DNS domain of its ports.")
    availability_zone_hints: Texts | None = Field(None, description="Zones to prefer.")


class NetDriver(NeutronDriver[NetSpec]):
    """A network."""

    spec_type = NetSpec
    kind = kinds.NETWORKS
    attributes: ClassVar[Mapping[str, str]] = {
        **NAME,
        **STATE,
        "subnets": "The ids of its subnets.",
        "mtu": "The largest packet that it carries, in bytes.",
        "port_security_enabled": "The default for its ports.",
        "qos_policy_id": "The id of its QoS policy.",
        "l2_adjacency": "Whether all of its ports share a layer 2 domain.",
        **SHOW,
    }
    plain: ClassVar[Mapping[str, Any]] = {
        "admin_state_up": True,
        "shared": False,
        "port_security_enabled": True,
        "dns_domain": "",
    }
    in_place = (*COMMON, *plain, "qos_policy")
    affects = affecting(
        in_place,
        attributes,
        qos_policy=["qos_policy_id"],
        admin_state_up=["status"],
        value_specs=attributes.keys() - {"subnets", "tenant_id"},
    )

    def fixed(self, api: Api, spec: NetSpec) -> Raw:
        return spec.model_dump(include={"tenant_id", "availability_zone_hints"})


class Pool(HeatSpec):
    start: Address = Field(description="The first address.")
    end: Address = Field(description="The last address.")


class HostRoute(HeatSpec):
    destination: Cidr = Field(description="The range that the route leads to.")
    nexthop: Address = Field(description="The address to go through.")


class SubnetSpec(NamedSpec):
    may_be_empty = ("gateway_ip",)

    network: Ref = Field(description="The name or id of its network.")
    cidr: Cidr | None = Field(None, description="Its range of addresses.")
    subnetpool: Ref | None = Field(None, description="A pool to take the range from.")
    prefixlen: int | None = Field(
        None, ge=0, description="The size of range to take from the pool."
    )
    ip_version: int = Field(4, description="4 or 6.")
    gateway_ip: Gateway | None = Field(
        None, description='The gateway: by default the first address, and none if `""`.'
    )
    enable_dhcp: bool = Field(True, description="Whether it has DHCP.")
    dns_nameservers: Texts = Field([], description="Name servers for DHCP to announce, in order.")
    allocation_pools: list[Pool] | None = Field(None, description="The addresses that ports get.")
    host_routes: list[HostRoute] | None = Field(None, description="Routes for DHCP to announce.")
    ipv6_ra_mode: Ipv6Mode | None = Field(None, description="What router advertisements say.")
    ipv6_address_mode: Ipv6Mode | None = Field(None, description="How ports get IPv6 addresses.")
    segment: Ref | None = Field(None, description="The name or id of its network segment.")
    tenant_id: str | None = Field(None, description="The project to own it; for administrators.")

    @field_validator("ip_version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version not in (4, 6):
            raise ValueError("should be 4 or 6")
        return version

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if not (self.cidr or self.subnetpool or self.value_specs):
            raise ValueError("give cidr or subnetpool")
        if self.cidr and self.prefixlen is not None:
            raise ValueError("give cidr or prefixlen, not both")
        return self


class SubnetDriver(NeutronDriver[SubnetSpec]):
    """A range of addresses on a network."""

    spec_type = SubnetSpec
    kind = kinds.SUBNETS
    aliases: ClassVar[Mapping[str, str]] = {"network_id": "network"}
    attributes: ClassVar[Mapping[str, str]] = {
        **NAME,
        "network_id": "The id of its network.",
        "cidr": "Its range of addresses.",
        "ip_version": "4 or 6.",
        "gateway_ip": "Its gateway.",
        "enable_dhcp": "Whether it has DHCP.",
        "dns_nameservers": "The name servers that DHCP announces.",
        "allocation_pools": "The addresses that ports get.",
        "host_routes": "The routes that DHCP announces.",
        **SHOW,
    }
    plain: ClassVar[Mapping[str, Any]] = {
        "enable_dhcp": True,
        "dns_nameservers": [],
        "host_routes": [],
    }
    in_place = (*COMMON, *plain, "gateway_ip", "allocation_pools", "segment")
    affects = affecting(in_place, attributes)

    def fixed(self, api: Api, spec: SubnetSpec) -> Raw:
        same = {"cidr", "ip_version", "ipv6_ra_mode", "ipv6_address_mode", "tenant_id", "prefixlen"}
        return {
            **spec.model_dump(include=same),
            "network_id": api.id_of(kinds.NETWORKS, spec.network),
            "subnetpool_id": api.optional_id(kinds.SUBNET_POOLS, spec.subnetpool),
        }

    def settings(self, api: Api, target: Target[SubnetSpec]) -> Raw:
        # These three stay as they are when an update takes them out: ports depend on them.
        spec = target.spec
        fields = given(
            allocation_pools=[pool.model_dump() for pool in spec.allocation_pools or ()] or None,
            segment_id=api.optional_id(kinds.SEGMENTS, spec.segment),
        )
        if spec.gateway_ip is not None:
            fields["gateway_ip"] = spec.gateway_ip or None
        return super().settings(api, target) | fields

    def claims(self, spec: SubnetSpec, scope: Scope) -> Sequence[Claim]:
        # Known by its first address, so that a range that only grows makes way for itself too.
        return [claim(scope, "range", spec.network, spec.cidr.split("/")[0])] if spec.cidr else []

    def foresee(self, spec: SubnetSpec, scope: Scope) -> Mapping[str, Any]:
        return {**super().foresee(spec, scope), **given(cidr=spec.cidr)}
