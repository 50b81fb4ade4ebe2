"""AWS::EC2::NetworkInterface."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import ObjectDriver, claim, state_is, wanted, was_changed
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import meaning
from trueup.drivers.ec2.fields import Address, Id, PrivateAddress, TaggedSpec, Text, pick
from trueup.drivers.ec2.membership import DEFAULT_GROUPS, group_ids, in_exactly
from trueup.model.driver import Claim, Found, Scope, Spec, Step, Target
from trueup.model.errors import ErrorClass


class InterfaceSettings(Spec):
    """What an interface is made from, alone or as part of a launch."""

    Description: Text | None = Field(None, max_length=255, description="What it is for.")
    GroupSet: list[Id] = Field([], description="Security group ids. Left out, the VPC's default.")
    PrivateIpAddress: Address | None = Field(None, description="A fixed primary address.")
    PrivateIpAddresses: list[PrivateAddress] = Field([], description="Fixed addresses.")
    SecondaryPrivateIpAddressCount: int | None = Field(
        None, ge=0, description="How many further addresses AWS chooses."
    )
    Ipv6AddressCount: int | None = Field(None, ge=0, description="How many IPv6 addresses.")

    def fixed_addresses(self) -> list[str]:
        listed = (each.PrivateIpAddress for each in self.PrivateIpAddresses)
        return sorted(filter(None, {self.PrivateIpAddress, *listed}))

    def request(self) -> Raw:
        request = pick(self, *InterfaceSettings.model_fields)
        if self.GroupSet:
            request["Groups"] = request.pop("GroupSet")
        return request


class InterfaceSpec(InterfaceSettings, TaggedSpec):
    SubnetId: Id = Field(description="The subnet.")
    SourceDestCheck: bool | None = Field(
        None, description="False lets it forward others' traffic. AWS starts with true."
    )


class InterfaceDriver(ObjectDriver[InterfaceSpec]):
    """A network interface that outlives the instances it is attached to."""

    spec_type = InterfaceSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "Id": "The interface's id.",
        "PrimaryPrivateIpAddress": "Its primary address.",
        "SecondaryPrivateIpAddresses": "Its other IPv4 addresses.",
        "VpcId": "Its VPC.",
    }
    in_place = ("Description", "GroupSet", "SourceDestCheck", "Tags")
    pinning = ("GroupSet",)
    idempotent = True
    listing = listings.INTERFACES
    id_key = "NetworkInterfaceId"
    tag_type = "network-interface"
    sources: ClassVar[Mapping[str, str]] = {
        "Id": "NetworkInterfaceId",
        "PrimaryPrivateIpAddress": "PrivateIpAddress",
    }
    fixed: ClassVar[Mapping[str, str]] = {"SubnetId": "SubnetId"}

    def create(self, target: Target[InterfaceSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "create_network_interface",
            **target.spec.request(),
            SubnetId=target.spec.SubnetId,
            ClientToken=target.uid,
            TagSpecifications=self.marker(target),
        )
        return self.found(reply["NetworkInterface"])

    def found(self, raw: Raw) -> Found:
        listed = (each["PrivateIpAddress"] for each in raw.get("PrivateIpAddresses", ()))
        secondary = sorted(address for address in listed if address != raw["PrivateIpAddress"])
        return super().found(raw | {"SecondaryPrivateIpAddresses": secondary})

    def configure(self, ec2: Ec2, target: Target[InterfaceSpec]) -> Sequence[Step]:
        def modify(found: Found, **change: Any) -> None:
            ec2.do("modify_network_interface_attribute", NetworkInterfaceId=found.id, **change)

        def setting(name: str, value: object) -> Step:
            return Step(
                f"set {name}",
                lambda found: found.raw.get(name, "") == value,
                lambda found: modify(found, **{name: {"Value": value}}),
            )

        steps = [state_is("Status", "available", "in-use", "associated")]
        for name, default in (("SourceDestCheck", True), ("Description", "")):
            if (value := wanted(target, name, default)) is not None:
                steps.append(setting(name, value))
        if target.spec.GroupSet or was_changed(target, "GroupSet"):
            groups = target.spec.GroupSet or DEFAULT_GROUPS
            steps.append(
                Step(
                    "set security groups",
                    lambda found: in_exactly(groups, found.raw["Groups"]),
                    lambda found: modify(found, Groups=group_ids(ec2, found.raw["VpcId"], groups)),
                )
            )
        return steps

    def delete(self, target: Target[InterfaceSpec]) -> None:
        with meaning(ErrorClass.CONFLICT, "InvalidParameterValue", saying="in use"):
            self.ec2(target.scope).do("delete_network_interface", NetworkInterfaceId=target.id)

    def claims(self, spec: InterfaceSpec, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "ip", spec.SubnetId, each) for each in spec.fixed_addresses()]

    def mismatches(self, target: Target[InterfaceSpec], found: Found) -> Sequence[str]:
        held = {found.raw["PrivateIpAddress"], *found.attributes["SecondaryPrivateIpAddresses"]}
        lacking = [each for each in target.spec.fixed_addresses() if each not in held]
        return [*super().mismatches(target, found), *(f"it does not have {a}" for a in lacking)]
