"""What CloudFormation's functions compute. It treats every scalar as text."""

import base64
import ipaddress
import itertools
from typing import Any

from trueup.template import heat_functions
from trueup.template.values import BadValue, to_integer, to_text

_MAX_CIDR_COUNT = 256


def join(delimiter: str, items: list[Any] | None) -> str:
    parts = ["" if item is None else to_text(item) for item in items or ()]
    return heat_functions.join(delimiter, parts)


def substitute(*parts: Any) -> str:
    return join("", list(parts))


def select(index: Any, items: list[Any]) -> Any:
    if not 0 <= to_integer(index) < len(items):
        raise BadValue("index {} is out of range for a list of {} items", index, len(items))
    return items[to_integer(index)]


def encode_base64(text: Any) -> str:
    return base64.b64encode(to_text(text).encode(errors="replace")).decode()


def cidr(block: str, count: Any, host_bits: Any) -> list[str]:
    try:
        network = ipaddress.ip_network(block, strict=False)
    except ValueError:
        raise BadValue("{} is not an address block such as 10.0.0.0/16", block) from None
    wanted, bits = to_integer(count), to_integer(host_bits)
    if not 1 <= wanted <= _MAX_CIDR_COUNT:
        raise BadValue(f"the count must be between 1 and {_MAX_CIDR_COUNT}")
    room = network.max_prefixlen - network.prefixlen
    if not 0 <= bits <= room or wanted > 1 << (room - bits):
        raise BadValue("{} has no room for {} blocks of {} bits", block, count, host_bits)
    subnets = network.subnets(new_prefix=network.max_prefixlen - bits)
    return [str(subnet) for subnet in itertools.islice(subnets, wanted)]


def equals(left: Any, right: Any) -> bool:
    return bool(scalars_as_text(left) == scalars_as_text(right))


def contains(items: list[Any], value: Any) -> bool:
    return scalars_as_text(value) in scalars_as_text(items)


def each_member_equals(items: list[Any], value: Any) -> bool:
    return all(equals(item, value) for item in items)


def each_member_in(items: list[Any], allowed: list[Any]) -> bool:
    return set(map(to_text, items)) <= set(map(to_text, allowed))


def scalars_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: scalars_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [scalars_as_text(item) for item in value]
    return None if value is None else to_text(value)
