"""Security group rules, and when Neutron takes two of them for the same."""

from __future__ import annotations

import ipaddress
from typing import Literal, NamedTuple

from pydantic import Field

from trueup.drivers.openstack.api import given
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.fields import Cidr, HeatSpec

_PROTOCOL_NUMBERS = {
    "icmp": 1,
    "igmp": 2,
    "ipip": 4,
    "tcp": 6,
    "egp": 8,
    "udp": 17,
    "dccp": 33,
    "ipv6-encap": 41,
    "ipv6-route": 43,
    "ipv6-frag": 44,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmpv6": 58,
    "ipv6-icmp": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ospf": 89,
    "vrrp": 112,
    "pgm": 113,
    "sctp": 132,
    "udplite": 136,
}
_ALL_PORTS = (1, 65535)


class Traffic(HeatSpec):
    direction: Literal["ingress", "egress"] = Field("ingress", description="Inwards or outwards.")
    ethertype: Literal["IPv4", "IPv6"] = Field("IPv4", description="The IP version.")
    port_range_min: int | None = Field(
        None, ge=0, le=65535, description="The first port, or the ICMP type."
    )
    port_range_max: int | None = Field(
        None, ge=0, le=65535, description="The last port, or the ICMP code."
    )
    remote_ip_prefix: Cidr | None = Field(None, description="The range at the other end.")

    def request(self, protocol: str | None, remote_group: str | None) -> Raw:
        fields = self.model_dump(include=set(Traffic.model_fields))
        protocol = None if protocol == "any" else protocol
        return given(**fields, protocol=protocol, remote_group_id=remote_group)


class Identity(NamedTuple):
    direction: str
    ethertype: str
    protocol: str = "any"
    ports: tuple[int | None, int | None] = (None, None)
    remote: str = "any"


def identity(rule: Raw) -> Identity:
    """The same for a request and for the rule that it makes, however either spells it."""
    name = str(rule.get("protocol") or "any").lower()
    if rule["ethertype"] == "IPv6" and name in ("icmp", "1"):
        name = "ipv6-icmp"
    ports = (rule.get("port_range_min"), rule.get("port_range_max"))
    remote = rule.get("remote_group_id") or rule.get("remote_address_group_id") or "any"
    if prefix := rule.get("remote_ip_prefix"):
        network = ipaddress.ip_network(prefix, strict=False)
        remote = str(network) if network.prefixlen else remote
    return Identity(
        rule["direction"],
        rule["ethertype"],
        str(_PROTOCOL_NUMBERS.get(name, name)),
        (None, None) if ports == _ALL_PORTS else ports,
        remote,
    )
