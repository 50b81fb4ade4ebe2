"""The order that Neutron needs and templates leave unsaid, since Heat works it out for them.

A port gets no address before its network has a subnet, and a floating IP cannot be bound, nor
its route removed, unless a router joins the port's subnet to the external network.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from trueup.template.expressions import ATTRIBUTE, REFERENCE
from trueup.template.terms import Call, Term, unwrapped

_NET = "OS::Neutron::Net"
_SUBNET = "OS::Neutron::Subnet"
_PORT = "OS::Neutron::Port"
_ROUTER = "OS::Neutron::Router"
_INTERFACE = "OS::Neutron::RouterInterface"
_GATEWAY = "OS::Neutron::RouterGateway"
_SERVER = "OS::Nova::Server"


class _Object(NamedTuple):
    """What a property names. None stands for one that only the apply will tell."""

    # A resource's name if it is in the stack, and otherwise a name or an id in the cloud.
    name: str
    in_stack: bool


def implicit_needs(
    resources: Mapping[str, tuple[str, Mapping[str, Term]]],
) -> Iterator[tuple[str, set[str]]]:
    """`resources` gives each one's type and properties. The answer may hold cycles."""
    if not any(kind in (_SUBNET, _ROUTER, _INTERFACE, _GATEWAY) for kind, _ in resources.values()):
        return
    topology = _Topology(resources)
    for name in resources:
        if found := topology.needs(name) - {name}:
            yield name, found


def _get(holder: Term, *spellings: str) -> Term:
    holder = unwrapped(holder)
    if not isinstance(holder, Mapping):
        return holder if isinstance(holder, Call) else None
    return next(filter(None, (unwrapped(holder.get(key)) for key in spellings)), None)


def _items(term: Term) -> list[Term]:
    return term if isinstance(term, list) else [term] if term else []


class _Topology:
    def __init__(self, resources: Mapping[str, tuple[str, Mapping[str, Term]]]) -> None:
        self._resources = resources
        self._named = {
            (kind, label): name
            for name, (kind, properties) in resources.items()
            if isinstance(label := _get(properties, "name"), str)
        }
        # Each by the network, or for the last two the router, that it is on.
        self._subnets: dict[Any, set[str]] = defaultdict(set)
        self._exits: dict[Any, set[str]] = defaultdict(set)
        self._entries: dict[Any, set[str]] = defaultdict(set)
        self._interfaces: dict[Any, set[str]] = defaultdict(set)
        self._gateways: dict[Any, set[str]] = defaultdict(set)
        for name, (kind, properties) in resources.items():
            if kind == _SUBNET:
                self._subnets[self._network(properties)].add(name)
            elif kind == _ROUTER and (gateway := _get(properties, "external_gateway_info")):
                self._exits[self._network(gateway)].add(name)
            elif kind == _GATEWAY:
                self._exits[self._network(properties)].add(name)
                self._gateways[self._router(properties)].add(name)
            elif kind == _INTERFACE:
                self._interfaces[self._router(properties)].add(name)
                for network in self._networks(properties):
                    self._entries[_outside_as_one(network)].add(name)

    def needs(self, name: str) -> set[str]:
        kind, properties = self._resources[name]
        if kind == _PORT:
            return _on(self._subnets, self._networks(properties))
        if kind == _SERVER:
            items = _items(_get(properties, "networks"))
            # An item with a port leaves the waiting to that port.
            own = [item for item in items if isinstance(item, Call) or not _get(item, "port")]
            return _on(self._subnets, [each for item in own for each in self._networks(item)])
        if kind == _ROUTER and (gateway := _get(properties, "external_gateway_info")):
            return _on(self._subnets, [self._network(gateway)])
        if kind == _GATEWAY:
            interfaces = _on(self._interfaces, [self._router(properties)])
            return interfaces | _on(self._subnets, [self._network(properties)])
        if kind in ("OS::Neutron::FloatingIP", "OS::Nova::FloatingIP"):
            pool = _get(properties, "floating_network", "floating_network_id", "pool")
            network = self._object(pool, _NET)
            near = _on(self._exits, [network]) | _on(self._subnets, [network] if pool else [])
            return near | self._route(self._networks(properties))
        if kind == "OS::Neutron::FloatingIPAssociation":
            return self._route(self._networks(properties))
        if kind == "OS::Nova::FloatingIPAssociation":
            server = self._properties(self._object(_get(properties, "server_id"), _SERVER))
            items = _items(_get(server, "networks"))
            return self._route([each for item in items for each in self._networks(item)] or [None])
        return set()

    def _route(self, networks: Iterable[_Object | None]) -> set[str]:
        """The interfaces that lead out of these networks, and their routers' gateways."""
        interfaces = _on(self._entries, map(_outside_as_one, networks))
        routers = [self._router(self._resources[name][1]) for name in interfaces]
        return interfaces | _on(self._gateways, routers)

    def _networks(self, holder: Term, *, follow_port: bool = True) -> list[_Object | None]:
        """The network that a map names: outright, by a subnet, or by a port."""
        if _get(holder, "network", "network_id", "uuid"):
            return [self._network(holder)]
        if follow_port and (term := _get(holder, "port", "port_id")):
            port = self._object(term, _PORT)
            properties = self._properties(port)
            return self._networks(properties, follow_port=False) if properties else [None]
        networks: list[_Object | None] = []
        for item in (holder, *_items(_get(holder, "fixed_ips"))):
            if term := _get(item, "subnet", "subnet_id"):
                subnet = self._object(term, _SUBNET)
                properties = self._properties(subnet)
                outside = subnet and _Object("", in_stack=False)
                networks.append(self._network(properties) if properties else outside)
        return networks

    def _network(self, holder: Term) -> _Object | None:
        return self._object(_get(holder, "network", "network_id", "uuid"), _NET)

    def _router(self, holder: Term) -> _Object | None:
        return self._object(_get(holder, "router", "router_id"), _ROUTER)

    def _object(self, term: Term, kind: str) -> _Object | None:
        if isinstance(term, Call):
            name = term.args[0] if term.name in (REFERENCE, ATTRIBUTE) else ""
            if name in self._resources and self._resources[name][0] == kind:
                return _Object(name, in_stack=True)
        elif isinstance(term, str):
            return _Object(self._named.get((kind, term), term), (kind, term) in self._named)
        return None

    def _properties(self, found: _Object | None) -> Mapping[str, Term]:
        return self._resources[found.name][1] if found and found.in_stack else {}


def _outside_as_one(network: _Object | None) -> _Object | None:
    """Only the cloud knows which of its own subnets are on which of its networks."""
    return network if network is None or network.in_stack else _Object("", in_stack=False)


def _on(table: Mapping[Any, set[str]], places: Iterable[_Object | None]) -> set[str]:
    """What is at any of the places, or may be. To wait for too much only costs time."""
    found: set[str] = set()
    for place in places:
        for key in table if place is None else (place, None):
            found |= table.get(key, set())
    return found
