"""A server's interfaces: its ports, their groups and their floating IPs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.association import floating_ip_id
from trueup.drivers.openstack.base import mend, was_changed
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.port import regroup
from trueup.drivers.openstack.server_boot import check_nova_can_make, network_of
from trueup.drivers.openstack.server_spec import Network, ServerSpec
from trueup.model.driver import Step, Target

# The key under which a look leaves the ports that Neutron says are the server's.
PORTS = "trueup:ports"


@dataclass(frozen=True, slots=True)
class Interfaces:
    api: Api
    target: Target[ServerSpec]

    def steps(self) -> list[Step]:
        items = self.target.spec.interfaces
        return [
            # First, since a new port may want the address of an old one.
            mend("detach ports", self._stale, self._detach),
            *(
                mend(f"attach networks[{i}]", partial(self._lacks, i), partial(self._attach, item))
                for i, item in enumerate(items)
            ),
            mend("attach a network", self._lacks_any, partial(self._attach, None)),
            mend("set security groups", self._misgrouped, partial(self._put, kinds.PORTS)),
            mend("point floating IPs", self._mispointed, partial(self._put, kinds.FLOATING_IPS)),
        ]

    def release(self, names: Sequence[str]) -> Step:
        def held(server: Raw) -> list[str]:
            ids = self.api.ids_left(kinds.PORTS, names)
            return [port["id"] for port in server[PORTS] if port["id"] in ids]

        return mend("release ports", held, self._detach)

    def _match(self, server: Raw) -> tuple[list[Raw | None], list[Raw]]:
        """The port of each item, if it has one, and the ports that are left over."""
        items, spare = self.target.spec.interfaces, list(server[PORTS])
        matches: list[Raw | None] = [None] * len(items)
        lent = self._ports_named(self.target.earlier)
        # The most particular items choose first.
        for index, item in sorted(
            enumerate(items), key=lambda e: (not e[1].port, not e[1].fixed_ip)
        ):
            if item.port:
                id = self.api.id_of(kinds.PORTS, item.port)
                fits = [port for port in spare if port["id"] == id]
            else:
                network = network_of(self.api, item)
                fits = [p for p in spare if p["id"] not in lent and _is_on(p, {network}, item)]
            if fits:
                matches[index] = fits[0]
                spare.remove(fits[0])
        return matches, spare

    def _ports_named(self, specs: Sequence[ServerSpec]) -> set[str]:
        names = (item.port for spec in specs for item in spec.interfaces if item.port)
        return self.api.ids_left(kinds.PORTS, names)

    def _stale(self, server: Raw) -> list[str]:
        api, target = self.api, self.target
        if not was_changed(target, "networks"):
            return []
        spare = self._match(server)[1]
        stale = self._ports_named(target.earlier)
        if target.spec.allocation != "auto":
            # Nova's choice is not on record, but its ports are the ones with no name.
            if any(spec.allocation == "auto" for spec in target.earlier):
                stale |= {port["id"] for port in spare if not port["name"]}
            for item in (i for spec in target.earlier for i in spec.interfaces if not i.port):
                networks = api.ids_left(kinds.NETWORKS, filter(None, [item.network])) or {
                    subnet["network_id"] for subnet in api.named(kinds.SUBNETS, item.subnet or "")
                }
                stale |= {port["id"] for port in spare if _is_on(port, networks, item)}
        return [port["id"] for port in spare if port["id"] in stale]

    def _lacks(self, index: int, server: Raw) -> bool:
        return self._match(server)[0][index] is None

    def _lacks_any(self, server: Raw) -> bool:
        auto = self.target.spec.allocation == "auto"
        return auto and was_changed(self.target, "networks") and not server[PORTS]

    def _misgrouped(self, server: Raw) -> dict[str, Raw]:
        target = self.target
        names, *earlier = (spec.security_groups or None for spec in (target.spec, *target.earlier))
        matches, spare = self._match(server)
        pairs = zip(target.spec.interfaces, matches, strict=True)
        made = [port for item, port in pairs if port and not item.port]
        if target.spec.allocation == "auto":
            made += [port for port in spare if not port["name"]]
        changes = {}
        for port in made:
            # A port that is attached later starts in `default`, whatever was asked at boot.
            before = [*earlier, None] if was_changed(target, "networks") else earlier
            if port.get("port_security_enabled", True):
                groups = regroup(self.api, port, names, before)
                if groups is not None:
                    changes[port["id"]] = {"security_groups": groups}
        return changes

    def _mispointed(self, server: Raw) -> dict[str, Raw]:
        api, target = self.api, self.target
        pairs = zip(target.spec.interfaces, self._match(server)[0], strict=True)
        needed = {
            floating_ip_id(api, item.floating_ip): port["id"]
            for item, port in pairs
            if item.floating_ip and port
        }
        had = {
            floating_ip_id(api, item.floating_ip)
            for spec in target.earlier
            for item in spec.interfaces
            if item.floating_ip
        }
        now = {
            id: raw["port_id"] for id, raw in api.by_id(kinds.FLOATING_IPS, {*needed, *had}).items()
        }
        own = {port["id"] for port in server[PORTS]}
        changes = {id: None for id in had - needed.keys() if now.get(id) in own}
        changes |= {id: port for id, port in needed.items() if now.get(id) != port}
        return {id: {"port_id": port} for id, port in changes.items()}

    def _attach(self, item: Network | None, server: Raw, _: object) -> None:
        fields: Raw = given(tag=item.tag) if item else {}
        if item and item.port:
            fields["port_id"] = self.api.id_of(kinds.PORTS, item.port)
        elif item:
            check_nova_can_make(self.api, item)
            fields["net_id"] = network_of(self.api, item)
            if item.fixed_ip:
                fields["fixed_ips"] = [{"ip_address": item.fixed_ip}]
        body = {"interfaceAttachment": fields}
        self.api.call("POST", kinds.SERVERS, server["id"], "os-interface", body=body)

    def _detach(self, server: Raw, ports: list[str]) -> None:
        for port in ports:
            with unless_gone():
                self.api.delete(kinds.SERVERS, server["id"], "os-interface", port)

    def _put(self, kind: kinds.Kind, server: Raw, changes: dict[str, Raw]) -> None:
        for id, fields in changes.items():
            self.api.update(kind, id, fields)


def _is_on(port: Raw, networks: set[str], item: Network) -> bool:
    addresses = [entry["ip_address"] for entry in port["fixed_ips"]]
    return port["network_id"] in networks and item.fixed_ip in (None, *addresses)
