"""OS::Neutron::Port."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, create_model, model_validator

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.addresses import FixedIp, allot, as_requests
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.base import SHOW, affecting, claim, was_changed
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import Refusal
from trueup.drivers.openstack.fields import HeatSpec, Mac, Ref, Texts
from trueup.drivers.openstack.neutron import COMMON, EXTRA, NAME, STATE, NamedSpec, NeutronDriver
from trueup.model.driver import Claim, Found, Scope, Target

VNIC_TYPE = "binding:vnic_type"


class AddressPair(HeatSpec):
    ip_address: str = Field(description="An address or a range.")
    mac_address: Mac | None = Field(None, description="By default, the port's own.")


if TYPE_CHECKING:
    _BoundSpec = NamedSpec
else:
    # A class body cannot declare a name with a colon in it.
    _vnic_type = Field(None, description="How it is plugged in: `normal`, `direct` and so on.")
    _BoundSpec = create_model(
        "_BoundSpec", __base__=NamedSpec, **{VNIC_TYPE: (str | None, _vnic_type)}
    )


class PortSpec(_BoundSpec):
    network: Ref | None = Field(
        None, description="The name or id of its network; by default that of its subnet."
    )
    fixed_ips: list[FixedIp] | None = Field(None, description="Its addresses, or their subnets.")
    no_fixed_ips: bool = Field(False, description="Whether it is to have no address.")
    security_groups: Texts | None = Field(
        None, description="Names or ids. By default the project's `default` group; `[]` is none."
    )
    port_security_enabled: bool | None = Field(None, description="Whether traffic is filtered.")
    allowed_address_pairs: list[AddressPair] | None = Field(
        None, description="Further addresses that it may send from."
    )
    mac_address: Mac | None = Field(None, description="Its MAC address.")
    admin_state_up: bool = Field(True, description="Whether it is switched on.")
    device_id: str | None = Field(None, description="The id of the device that uses it.")
    device_owner: str | None = Field(None, description="The kind of device that uses it.")
    dns_name: str | None = Field(None, description="Its name in DNS.")
    qos_policy: Ref | None = Field(None, description="The name or id of a QoS policy.")
    propagate_uplink_status: bool | None = Field(
        None, description="Whether an SR-IOV port follows the state of its uplink."
    )
    replacement_policy: Literal["AUTO", "REPLACE_ALWAYS"] = Field(
        "AUTO", description="`REPLACE_ALWAYS` makes it anew at every apply."
    )

    @model_validator(mode="after")
    def _addresses_agree(self) -> Self:
        if self.no_fixed_ips and self.fixed_ips:
            raise ValueError("give fixed_ips or no_fixed_ips, not both")
        if not (self.network or self.subnet):
            raise ValueError("give network, or a subnet in fixed_ips")
        return self

    @property
    def subnet(self) -> str:
        return next((entry.subnet for entry in self.fixed_ips or () if entry.subnet), "")


class PortDriver(NeutronDriver[PortSpec]):
    """A port. One that is remade after vanishing asks for the addresses that it had."""

    spec_type = PortSpec
    kind = kinds.PORTS
    aliases: ClassVar[Mapping[str, str]] = {"network_id": "network"}
    attributes: ClassVar[Mapping[str, str]] = {
        **NAME,
        **STATE,
        "network_id": "The id of its network.",
        "network": "Its network, in full.",
        "subnets": "The subnet of each address, in full.",
        "fixed_ips": "Its addresses, each with `ip_address` and `subnet_id`.",
        "mac_address": "Its MAC address.",
        "security_groups": "The ids of its security groups.",
        "allowed_address_pairs": "Further addresses that it may send from.",
        "port_security_enabled": "Whether traffic is filtered.",
        "device_id": "The id of the device that uses it.",
        "device_owner": "The kind of device that uses it.",
        "dns_assignment": "Its names in DNS.",
        "qos_policy_id": "The id of its QoS policy.",
        "propagate_uplink_status": "Whether it follows the state of its uplink.",
        **SHOW,
    }
    plain: ClassVar[Mapping[str, Any]] = {
        "admin_state_up": True,
        "port_security_enabled": True,
        "device_id": "",
        "device_owner": "",
        "dns_name": "",
        "propagate_uplink_status": False,
        VNIC_TYPE: "normal",
    }
    in_place = (
        *COMMON,
        *plain,
        "fixed_ips",
        "no_fixed_ips",
        "security_groups",
        "allowed_address_pairs",
        "qos_policy",
        "replacement_policy",
    )
    disruptive = ("fixed_ips", "no_fixed_ips")
    pinning = ("fixed_ips", "security_groups", "qos_policy")
    affects = affecting(
        in_place,
        attributes,
        fixed_ips=["subnets", "dns_assignment"],
        no_fixed_ips=["fixed_ips", "subnets", "dns_assignment"],
        port_security_enabled=["security_groups"],
        admin_state_up=["status"],
        dns_name=["dns_assignment"],
        qos_policy=["qos_policy_id"],
    )

    def fixed(self, api: Api, spec: PortSpec) -> Raw:
        network = api.optional_id(kinds.NETWORKS, spec.network)
        network = network or api.one(kinds.SUBNETS, spec.subnet)["network_id"]
        return {"network_id": network, "mac_address": spec.mac_address}

    def initial(self, api: Api, target: Target[PortSpec]) -> Raw:
        spec = target.spec
        fields = spec.model_dump(include={"allowed_address_pairs"}, exclude_none=True)
        if spec.security_groups is not None:
            ids = (api.id_of(kinds.SECURITY_GROUPS, name) for name in spec.security_groups)
            fields["security_groups"] = sorted(set(ids))
        if spec.fixed_ips or spec.no_fixed_ips:
            fields["fixed_ips"] = as_requests(api, spec.fixed_ips)
        return fields

    def create(self, target: Target[PortSpec]) -> Found:
        api = self.api(target.scope)
        request = self.request(api, target)
        if kept := _inherited_addresses(api, target, request):
            try:
                return self.found(api.create(self.kind, {**request, "fixed_ips": kept}))
            except Refusal as error:
                # After a create in doubt, the address may be with this port's own latecomer.
                if target.doubted or error.name not in (
                    "IpAddressAlreadyAllocated",
                    "IpAddressInUse",
                ):
                    raise
        return self.found(api.create(self.kind, request))

    def changes(self, api: Api, target: Target[PortSpec], raw: Raw) -> Raw:
        # One request, since Neutron checks groups and pairs against port security.
        fields = super().changes(api, target, raw)
        secured = fields.get("port_security_enabled", raw.get("port_security_enabled", True))
        groups = [spec.security_groups for spec in (target.spec, *target.earlier)]
        if fields.get("port_security_enabled"):
            # It has had no group, and would now let nothing through.
            groups.append([])
        new_groups: list[str] | None
        if not secured and not target.spec.security_groups:
            new_groups = [] if raw.get("security_groups") else None
        else:
            new_groups = regroup(api, raw, groups[0], groups[1:])
        more = given(
            security_groups=new_groups,
            fixed_ips=_new_addresses(api, target, raw),
            allowed_address_pairs=_new_pairs(target, raw),
        )
        return fields | {k: v for k, v in more.items() if k not in target.spec.value_specs}

    def enrich(self, api: Api, seen: Sequence[tuple[Target[PortSpec], Raw]]) -> None:
        raws = [raw for _, raw in seen]
        for raw, extra in zip(raws, surroundings(api, raws), strict=True):
            raw[EXTRA] = extra

    def claims(self, spec: PortSpec, scope: Scope) -> Sequence[Claim]:
        held = [*(entry.ip_address for entry in spec.fixed_ips or ()), spec.mac_address]
        place = spec.network or spec.subnet
        return [claim(scope, "address", place, address) for address in held if address]

    def changeable(self, spec: PortSpec) -> Collection[str]:
        # With no network named, another subnet may mean another network.
        return [name for name in self.in_place if spec.network or name != "fixed_ips"]

    def replaced_always(self, spec: PortSpec) -> bool:
        return spec.replacement_policy == "REPLACE_ALWAYS"


def surroundings(api: Api, ports: Sequence[Raw]) -> list[Raw]:
    """The `network` and `subnets` of each port, in full."""
    networks = api.described(kinds.NETWORKS, (port["network_id"] for port in ports))
    subnets = api.described(kinds.SUBNETS, (a["subnet_id"] for p in ports for a in p["fixed_ips"]))

    def shown(raw: Raw | None) -> Raw | None:
        return raw and {**raw, "description": marker.strip(raw.get("description"))}

    return [
        {
            "network": shown(networks.get(port["network_id"])),
            "subnets": [shown(subnets.get(entry["subnet_id"])) for entry in port["fixed_ips"]],
        }
        for port in ports
    ]


def regroup(
    api: Api, port: Raw, names: list[str] | None, earlier: Sequence[list[str] | None]
) -> list[str] | None:
    """The groups that a port should have, if they differ. No list at all means `default`."""
    if names is None and all(each is None for each in earlier):
        return None
    now, *before = (["default"] if each is None else each for each in (names, *earlier))
    needed = {api.id_of(kinds.SECURITY_GROUPS, name) for name in now}
    stale = api.ids_left(kinds.SECURITY_GROUPS, {n for each in before for n in each} - set(now))
    has = set(port.get("security_groups", ()))
    groups = (has - stale) | needed
    return None if groups == has else sorted(groups)


def _inherited_addresses(api: Api, target: Target[PortSpec], request: Raw) -> list[Raw] | None:
    had = target.inherited.get("fixed_ips")
    if not had or target.inherited.get("network_id") != request["network_id"]:
        return None
    subnets = api.by_id(kinds.SUBNETS, (entry["subnet_id"] for entry in had))
    # Neutron works out a SLAAC address from the MAC address, and refuses to be told one.
    choosable = [
        entry
        for entry in had
        if (subnet := subnets.get(entry["subnet_id"]))
        and subnet.get("ipv6_address_mode") not in ("slaac", "dhcpv6-stateless")
    ]
    if "fixed_ips" not in request:
        return choosable
    kept = allot(request["fixed_ips"], choosable).filled
    return None if kept == request["fixed_ips"] else kept


def _new_addresses(api: Api, target: Target[PortSpec], raw: Raw) -> list[Raw] | None:
    spec, has = target.spec, raw["fixed_ips"]
    if spec.no_fixed_ips:
        return [] if has else None
    if not spec.fixed_ips:
        # One that was made before its network had a subnet got no address, and never would.
        unasked = raw.get("ip_allocation") in ("deferred", "none")
        if has or (unasked and not was_changed(target, "no_fixed_ips")):
            return None
        subnets = api.having(kinds.SUBNETS, "network_id", [raw["network_id"]])
        first_of_each = {subnet["ip_version"]: subnet["id"] for subnet in reversed(subnets)}
        return [{"subnet_id": id} for id in first_of_each.values()] or None
    earlier = [entry for old in target.earlier for entry in old.fixed_ips or ()]
    named = {entry.ip_address for entry in earlier}
    # A request for any address keeps the one that Neutron chose, in whatever order it lists them.
    chosen_first = sorted(has, key=lambda entry: entry["ip_address"] in named)
    allotment = allot(as_requests(api, spec.fixed_ips), chosen_first)
    subnets_had = api.ids_left(
        kinds.SUBNETS, (e.subnet for e in earlier if e.subnet and not e.ip_address)
    )
    stale = [
        entry
        for entry in allotment.spare
        if entry["subnet_id"] in subnets_had or entry["ip_address"] in named
    ]
    if allotment.complete and not stale:
        return None
    # With no list before, the address that Neutron chose is the one being replaced.
    listed = all(old.fixed_ips for old in target.earlier)
    return allotment.filled + [entry for entry in allotment.spare if listed and entry not in stale]


def _new_pairs(target: Target[PortSpec], raw: Raw) -> list[Raw] | None:
    def key(address: str, mac: str | None) -> tuple[str, str]:
        # Neutron will say what is wrong with one that does not parse.
        with suppress(ValueError):
            address = str(ipaddress.ip_interface(address))
        return address, mac or raw["mac_address"]

    def pairs(spec: PortSpec) -> dict[tuple[str, str], Raw]:
        listed = spec.allowed_address_pairs or ()
        return {key(p.ip_address, p.mac_address): p.model_dump(exclude_none=True) for p in listed}

    has = {key(p["ip_address"], p["mac_address"]): p for p in raw.get("allowed_address_pairs", ())}
    stale = {pair for spec in target.earlier for pair in pairs(spec)}
    new = {pair: entry for pair, entry in has.items() if pair not in stale} | pairs(target.spec)
    return None if new.keys() == has.keys() else list(new.values())
