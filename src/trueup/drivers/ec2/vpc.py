"""AWS::EC2::VPC."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import Field

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import ObjectDriver, dig, state_is, wanted
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.fields import Cidr, TaggedSpec
from trueup.model.driver import Found, Step, Target

_DEFAULTS = ("DefaultSecurityGroup", "DefaultNetworkAcl")


class VpcSpec(TaggedSpec):
    CidrBlock: Cidr = Field(description="The primary IPv4 range, from /16 to /28.")
    EnableDnsSupport: bool | None = Field(
        None, description="Whether Amazon's resolver answers. AWS starts with true."
    )
    EnableDnsHostnames: bool | None = Field(
        None, description="Whether instances get public DNS names. AWS starts with false."
    )
    InstanceTenancy: Literal["default", "dedicated"] = Field(
        "default", description="`dedicated` puts every instance on single-tenant hardware."
    )


class VpcDriver(ObjectDriver[VpcSpec]):
    """A virtual private cloud."""

    spec_type = VpcSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "VpcId": "The VPC's id.",
        "CidrBlock": "Its primary IPv4 range.",
        "CidrBlockAssociations": "The association ids of its IPv4 ranges.",
        "Ipv6CidrBlocks": "Its IPv6 ranges.",
        "DefaultSecurityGroup": "The id of its default security group.",
        "DefaultNetworkAcl": "The id of its default network ACL.",
    }
    in_place = ("EnableDnsSupport", "EnableDnsHostnames", "Tags")
    listing = listings.VPCS
    id_key = "VpcId"
    tag_type = "vpc"
    fixed: ClassVar[Mapping[str, str]] = {
        "CidrBlock": "CidrBlock",
        "InstanceTenancy": "InstanceTenancy",
    }

    def create(self, target: Target[VpcSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "create_vpc",
            CidrBlock=target.spec.CidrBlock,
            InstanceTenancy=target.spec.InstanceTenancy,
            TagSpecifications=self.marker(target),
        )
        return self.found(reply["Vpc"])

    def found(self, raw: Raw) -> Found:
        associations = [each["AssociationId"] for each in raw.get("CidrBlockAssociationSet", ())]
        ranges = {"CidrBlockAssociations": associations, "Ipv6CidrBlocks": ipv6_ranges(raw)}
        return replace(super().found(raw | ranges), going=raw["State"] == "deleting")

    def enrich(self, ec2: Ec2, seen: Sequence[tuple[Target[VpcSpec], Raw]]) -> None:
        # A VPC keeps its defaults for life, so they are asked for only until they are recorded.
        unknown = {}
        for target, raw in seen:
            if raw["VpcId"] == target.id and all(map(target.attributes.get, _DEFAULTS)):
                raw.update({name: target.attributes[name] for name in _DEFAULTS})
            else:
                unknown[raw["VpcId"]] = raw
        for group in ec2.find(listings.GROUPS, unknown, by="vpc-id"):
            if group["GroupName"] == "default":
                unknown[group["VpcId"]]["DefaultSecurityGroup"] = group["GroupId"]
        for acl in ec2.find(listings.NETWORK_ACLS, unknown, by="vpc-id"):
            if acl["IsDefault"]:
                unknown[acl["VpcId"]]["DefaultNetworkAcl"] = acl["NetworkAclId"]

    def configure(self, ec2: Ec2, target: Target[VpcSpec]) -> Sequence[Step]:
        settings = [
            (name, value)
            for name, default in (("EnableDnsSupport", True), ("EnableDnsHostnames", False))
            if (value := wanted(target, name, default)) is not None
        ]
        # Host names rest on DNS support: they go on after it, and off before it.
        if target.spec.EnableDnsSupport is False:
            settings.reverse()
        return [
            state_is("State", "available"),
            Step("wait for its defaults", lambda found: all(map(found.attributes.get, _DEFAULTS))),
            *(_dns_step(ec2, name, value) for name, value in settings),
        ]

    def delete(self, target: Target[VpcSpec]) -> None:
        self.ec2(target.scope).do("delete_vpc", VpcId=target.id)


def _dns_step(ec2: Ec2, name: str, value: bool) -> Step:
    def done(found: Found) -> bool:
        attribute = name[0].lower() + name[1:]
        reply = ec2.call("describe_vpc_attribute", VpcId=found.id, Attribute=attribute)
        return bool(reply[name]["Value"] == value)

    def run(found: Found) -> None:
        ec2.do("modify_vpc_attribute", VpcId=found.id, **{name: {"Value": value}})

    return Step(f"set {name}", done, run)


def ipv6_ranges(raw: Raw) -> list[str]:
    """Those of a VPC or a subnet."""
    return [
        each["Ipv6CidrBlock"]
        for each in raw.get("Ipv6CidrBlockAssociationSet", ())
        if dig(each, "Ipv6CidrBlockState.State") in ("associating", "associated")
    ]
