"""Makes resources of the ports and associations that a server's `networks` asks for.

A port that Nova makes carries no marker and dies with its server. One with a record of its own
is found again after a crash, and keeps its addresses when the server is replaced.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from trueup.template.expressions import REFERENCE, references
from trueup.template.terms import INDEX, Call, Term, encode

SERVER_TYPE = "OS::Nova::Server"

_PORT_KEYS = ("network", "uuid", "subnet", "fixed_ip", "port_extra_properties")
_MAX_LABEL = 48


@dataclass(frozen=True, slots=True)
class Part:
    """A resource that a server needs."""

    # The last part of its name, now and before any renaming of its network.
    name: str
    former: str
    type: str
    properties: dict[str, Term]
    # The item of `networks` that asks for it.
    index: int

    @property
    def references(self) -> set[str]:
        return references(encode(self.properties))


@dataclass(slots=True)
class Split:
    properties: dict[str, Term]
    parts: list[Part] = field(default_factory=list)


def split_server(server: str, properties: dict[str, Term], former: Callable[[str], str]) -> Split:
    """`former` gives the name that a resource had before."""
    networks = properties.get("networks")
    if not isinstance(networks, list) or not networks:
        return Split(properties)
    split = Split({**properties, "networks": []})
    names, former_names = _Namer(str), _Namer(former)
    made = 0
    for index, item in enumerate(networks):
        if isinstance(item, dict):
            # Templates pass an optional parameter that was left out as empty text.
            item = {key: value for key, value in item.items() if value not in (None, "")}
            address = item.get("fixed_ip")
            if (port := _port(item, properties.get("security_groups"))) is not None:
                place = item.get("network") or item.get("uuid") or item["subnet"]
                name, before = names.name("port", place), former_names.name("port", place)
                split.parts.append(Part(name, before, "OS::Neutron::Port", port, index))
                item = {key: value for key, value in item.items() if key not in _PORT_KEYS}
                item["port"] = Call(REFERENCE, [f"{server}.{name}"])
                made += 1
            if "floating_ip" in item and "port" in item:
                floating = item.pop("floating_ip")
                binding = {"floatingip_id": floating, "port_id": item["port"]}
                binding |= {} if address is None else {"fixed_ip_address": address}
                name = names.name("floating-ip", floating)
                before = former_names.name("floating-ip", floating)
                kind = "OS::Neutron::FloatingIPAssociation"
                split.parts.append(Part(name, before, kind, binding, index))
        split.properties["networks"].append(item)
    if made == len(networks):
        split.properties.pop("security_groups", None)
    return split


def _port(item: Mapping[str, Term], groups: Term) -> dict[str, Term] | None:
    """None if the item is to be left to the server, which also refuses one that is mistaken."""
    extra = item.get("port_extra_properties", {})
    if "port" in item or "allocate_network" in item or not isinstance(extra, dict):
        return None
    if {"network", "uuid"} <= item.keys() or not item.keys() & {"network", "uuid", "subnet"}:
        return None
    spelt = {"subnet": "subnet", "ip_address": "fixed_ip"}
    address = {key: item[given] for key, given in spelt.items() if given in item}
    own = {
        "network": item.get("network", item.get("uuid")),
        "fixed_ips": [address] if address else None,
        # To a server an empty list means the default group, and to a port it means none.
        "security_groups": groups or None,
    }
    return extra | {key: value for key, value in own.items() if value is not None}


class _Namer:
    """Names by network and not by position, so that removing one item leaves the others be."""

    def __init__(self, resource_name: Callable[[str], str]) -> None:
        self._resource_name = resource_name
        self._taken: set[str] = set()

    def name(self, kind: str, term: Term) -> str:
        name = stem = "-".join(filter(None, [kind, self._label(term)]))
        count = 1
        while name in self._taken:
            count += 1
            name = f"{stem}-{count}"
        self._taken.add(name)
        return name

    def _label(self, term: Term) -> str:
        if isinstance(term, Call):
            text = "-".join(sorted(map(self._resource_name, references(encode(term)))))
            text = text.replace(INDEX, "N")
        else:
            text = term if isinstance(term, str) else ""
        label = re.sub(r"[^A-Za-z0-9_-]", "-", text)
        if len(label) <= _MAX_LABEL:
            return label
        return f"{label[: _MAX_LABEL - 9]}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
