"""A server's attributes, in Heat's forms."""

from __future__ import annotations

from collections import defaultdict

from trueup.drivers.openstack import marker
from trueup.drivers.openstack.base import SHOW
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.neutron import EXTRA
from trueup.drivers.openstack.server_ports import PORTS

ATTRIBUTES = {
    "name": "Its name.",
    "first_address": "One of its addresses.",
    "networks": "Its addresses, listed under both the name and the id of each network.",
    "addresses": "The same, each with `addr`, `version`, `port`, `subnets` and `network`.",
    "accessIPv4": "The IPv4 address that was set for reaching it.",
    "accessIPv6": "The IPv6 address that was set for reaching it.",
    "instance_name": "The hypervisor's name for it; shown to administrators only.",
    "tags": "Its tags.",
    **SHOW,
}
_MAC = "OS-EXT-IPS-MAC:mac_addr"
_TYPE = "OS-EXT-IPS:type"


def attributes(server: Raw) -> Raw:
    # Administrators are shown the user data, which may hold secrets.
    left_out = (marker.PREFIX, "OS-EXT-SRV-ATTR:user_data")
    shown = {key: value for key, value in server.items() if not key.startswith(left_out)}
    shown["metadata"] = marker.users_metadata(server.get("metadata"))
    shown["tags"] = marker.users_tags(server.get("tags"))
    by_name, by_id = _addresses(server)
    addresses = {**by_name, **by_id}
    networks = {key: [entry["addr"] for entry in entries] for key, entries in addresses.items()}
    first = (networks[name][0] for name in sorted(by_name, reverse=True))
    return {
        "name": server.get("name"),
        "first_address": next(first, ""),
        "networks": networks,
        "addresses": addresses,
        "accessIPv4": server.get("accessIPv4"),
        "accessIPv6": server.get("accessIPv6"),
        "instance_name": server.get("OS-EXT-SRV-ATTR:instance_name"),
        "tags": shown["tags"],
        "show": shown,
    }


def _addresses(server: Raw) -> tuple[dict[str, list[Raw]], dict[str, list[Raw]]]:
    """Fixed addresses are Neutron's word, since Nova's copy lags behind a change of ports."""
    cached = [entry for entries in server.get("addresses", {}).values() for entry in entries]
    order = {entry.get(_MAC): index for index, entry in enumerate(cached)}
    by_name: dict[str, list[Raw]] = defaultdict(list)
    by_id: dict[str, list[Raw]] = defaultdict(list)
    ports = server.get(PORTS, ())
    for port in sorted(ports, key=lambda p: (order.get(p["mac_address"], len(cached)), p["id"])):
        mac = port["mac_address"]
        entries = [
            {
                "addr": fixed["ip_address"],
                "version": 6 if ":" in fixed["ip_address"] else 4,
                _MAC: mac,
                _TYPE: "fixed",
                "port": port["id"],
                **port[EXTRA],
            }
            for fixed in port["fixed_ips"]
        ]
        floating = (e for e in cached if e.get(_MAC) == mac and e.get(_TYPE) == "floating")
        entries += [{**entry, "port": None} for entry in floating]
        if entries:
            by_id[port["network_id"]] += entries
            by_name[(port[EXTRA]["network"] or {}).get("name") or port["network_id"]] += entries
    return by_name, by_id
