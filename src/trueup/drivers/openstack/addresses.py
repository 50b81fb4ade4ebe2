"""Fixed addresses as they are asked for, and which of those that a port has answer to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from pydantic import Field

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api, given
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.fields import Address, HeatSpec, Ref


class FixedIp(HeatSpec):
    renamed: ClassVar[Mapping[str, str]] = {"subnet_id": "subnet"}

    subnet: Ref | None = Field(None, description="The name or id of the subnet.")
    ip_address: Address | None = Field(None, description="The address; by default any free one.")


class Allotment(NamedTuple):
    # The requests, with the address filled in wherever one is held already.
    filled: list[Raw]
    # The addresses that no request accounts for.
    spare: list[Raw]
    complete: bool


def as_requests(api: Api, entries: Sequence[FixedIp] | None) -> list[Raw]:
    return [
        given(subnet_id=api.optional_id(kinds.SUBNETS, entry.subnet), ip_address=entry.ip_address)
        for entry in entries or ()
        if entry.subnet or entry.ip_address
    ]


def allot(requests: Sequence[Raw], held: Sequence[Raw]) -> Allotment:
    filled, spare, complete = list(requests), list(held), True
    # Named addresses go first, or a request for any address could take one of them.
    for index, request in sorted(enumerate(requests), key=lambda r: "ip_address" not in r[1]):
        match = next((entry for entry in spare if request.items() <= entry.items()), None)
        if match is None:
            complete = False
        else:
            filled[index] = match
            spare.remove(match)
    return Allotment(filled, spare, complete)
