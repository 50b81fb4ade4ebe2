"""AWS::EC2::Subnet."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Self

from pydantic import Field, model_validator

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import ObjectDriver, claim, state_is, wanted
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.fields import Blankable, Cidr, Cidr6, Id, TaggedSpec, at_most_one, pick
from trueup.drivers.ec2.vpc import ipv6_ranges
from trueup.model.driver import Claim, Found, Scope, Step, Target

_SWITCHES = ("MapPublicIpOnLaunch", "AssignIpv6AddressOnCreation")
_PLACE = ("VpcId", "CidrBlock", "AvailabilityZone", "AvailabilityZoneId")


class SubnetSpec(TaggedSpec):
    VpcId: Id = Field(description="The VPC.")
    CidrBlock: Cidr = Field(description="An IPv4 range within the VPC's.")
    Ipv6CidrBlock: Cidr6 | None = Field(None, description="An IPv6 range within the VPC's.")
    AvailabilityZone: Blankable = Field(None, description="The zone. Left out, AWS chooses.")
    AvailabilityZoneId: Blankable = Field(None, description="The zone, by id.")
    MapPublicIpOnLaunch: bool | None = Field(
        None, description="Whether instances get a public IPv4 address. AWS starts with false."
    )
    AssignIpv6AddressOnCreation: bool | None = Field(
        None, description="Whether interfaces get an IPv6 address. AWS starts with false."
    )

    @model_validator(mode="after")
    def _one_zone(self) -> Self:
        at_most_one(self, "AvailabilityZone", "AvailabilityZoneId")
        return self


class SubnetDriver(ObjectDriver[SubnetSpec]):
    """A range of a VPC's addresses, in one availability zone."""

    spec_type = SubnetSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "SubnetId": "The subnet's id.",
        "VpcId": "Its VPC.",
        "CidrBlock": "Its IPv4 range.",
        "Ipv6CidrBlocks": "Its IPv6 ranges.",
        "AvailabilityZone": "Its zone.",
        "AvailabilityZoneId": "Its zone's id.",
    }
    in_place = (*_SWITCHES, "Tags")
    listing = listings.SUBNETS
    id_key = "SubnetId"
    tag_type = "subnet"
    fixed: ClassVar[Mapping[str, str]] = {name: name for name in _PLACE}

    def create(self, target: Target[SubnetSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "create_subnet",
            **pick(target.spec, *_PLACE, "Ipv6CidrBlock"),
            TagSpecifications=self.marker(target),
        )
        return self.found(reply["Subnet"])

    def found(self, raw: Raw) -> Found:
        found, state = super().found(raw | {"Ipv6CidrBlocks": ipv6_ranges(raw)}), raw["State"]
        failed = state.startswith("failed")
        return replace(found, broken=f"the subnet is in state '{state}'" if failed else None)

    def configure(self, ec2: Ec2, target: Target[SubnetSpec]) -> Sequence[Step]:
        return [
            state_is("State", "available"),
            *(
                _switch_step(ec2, name, value)
                for name in _SWITCHES
                if (value := wanted(target, name, False)) is not None
            ),
        ]

    def delete(self, target: Target[SubnetSpec]) -> None:
        self.ec2(target.scope).do("delete_subnet", SubnetId=target.id)

    def claims(self, spec: SubnetSpec, scope: Scope) -> Sequence[Claim]:
        # Claims match by key, and a range cannot overlap another. Claiming both of its ends also
        # catches the usual resizing, in which one end stays where it was.
        ranges = [ipaddress.ip_network(c) for c in (spec.CidrBlock, spec.Ipv6CidrBlock) if c]
        return [
            claim(scope, side, spec.VpcId, address)
            for each in ranges
            for side, address in (("subnet-from", each[0]), ("subnet-to", each[-1]))
        ]

    def mismatches(self, target: Target[SubnetSpec], found: Found) -> Sequence[str]:
        differences = list(super().mismatches(target, found))
        if (cidr := target.spec.Ipv6CidrBlock) and cidr not in ipv6_ranges(found.raw):
            differences.append(f"it does not have the IPv6 range {cidr}")
        return differences


def _switch_step(ec2: Ec2, name: str, value: bool) -> Step:
    def run(found: Found) -> None:
        ec2.do("modify_subnet_attribute", SubnetId=found.id, **{name: {"Value": value}})

    return Step(f"set {name}", lambda found: found.raw.get(name, False) == value, run)
