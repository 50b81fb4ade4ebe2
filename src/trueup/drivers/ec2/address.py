"""AWS::EC2::EIP and AWS::EC2::EIPAssociation."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import LinkDriver, ObjectDriver, claim
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import meaning, tolerating
from trueup.drivers.ec2.fields import Address, Blankable, Id, TaggedSpec, exactly_one, pick
from trueup.model.driver import Claim, Found, Scope, Spec, Step, Target
from trueup.model.errors import DriverError, ErrorClass

_POOL = ("NetworkBorderGroup", "PublicIpv4Pool")


class AddressSpec(TaggedSpec):
    Domain: Literal["vpc", "standard"] = Field("vpc", description="Either gives a VPC address.")
    InstanceId: Blankable = Field(None, description="The instance that it points at.")
    NetworkBorderGroup: Id | None = Field(None, description="The zones it is advertised from.")
    PublicIpv4Pool: Id | None = Field(None, description="A pool of your own to take it from.")


class AddressDriver(ObjectDriver[AddressSpec]):
    """An Elastic IP address. It stays the same when its instance is replaced."""

    spec_type = AddressSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "PublicIp": "The address.",
        "AllocationId": "Its allocation id.",
    }
    reference = "PublicIp"
    in_place = ("Domain", "InstanceId", "Tags")
    listing = listings.ADDRESSES
    id_key = "AllocationId"
    tag_type = "elastic-ip"
    fixed: ClassVar[Mapping[str, str]] = {name: name for name in _POOL}

    def create(self, target: Target[AddressSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "allocate_address",
            Domain="vpc",
            **pick(target.spec, *_POOL),
            TagSpecifications=self.marker(target),
        )
        return self.found(reply)

    def configure(self, ec2: Ec2, target: Target[AddressSpec]) -> Sequence[Step]:
        if instance := target.spec.InstanceId:

            def associate(found: Found) -> None:
                # The address is this resource's own, so it may be taken from where it is.
                _associate(ec2, AllocationId=found.id, InstanceId=instance, AllowReassociation=True)

            return [Step("associate", lambda f: f.raw.get("InstanceId") == instance, associate)]
        # An association with any other instance is an EIPAssociation's, or somebody else's.
        if former := {spec.InstanceId for spec in target.earlier if spec.InstanceId}:
            return [
                Step(
                    "disassociate",
                    lambda found: found.raw.get("InstanceId") not in former,
                    lambda found: _disassociate(ec2, found.raw),
                )
            ]
        return ()

    def delete(self, target: Target[AddressSpec]) -> None:
        ec2 = self.ec2(target.scope)
        listed = ec2.find(self.listing, [str(target.id)])
        # The credentials have just worked. AuthFailure now means that a service such as a NAT
        # gateway holds the address, or that it was released and is another account's.
        with meaning(ErrorClass.CONFLICT if listed else ErrorClass.GONE, "AuthFailure"):
            if listed and listed[0].get("AssociationId"):
                _disassociate(ec2, listed[0])
            # A Local Zone's address needs its border group. Some regions refuse the parameter.
            border = listed[0].get("NetworkBorderGroup") if listed else None
            if border in ("", target.scope["region"]):
                border = None
            ec2.do("release_address", AllocationId=target.id, NetworkBorderGroup=border)


class AddressAssociationSpec(Spec):
    AllocationId: Id | None = Field(None, description="The address, by allocation id.")
    EIP: Address | None = Field(None, description="The address itself, as `Ref` gives it.")
    InstanceId: Id | None = Field(None, description="An instance with one interface.")
    NetworkInterfaceId: Id | None = Field(None, description="An interface.")
    PrivateIpAddress: Address | None = Field(
        None, description="Which of its addresses. Left out, the primary one."
    )

    @model_validator(mode="after")
    def _both_ends(self) -> Self:
        exactly_one(self, "AllocationId", "EIP")
        exactly_one(self, "InstanceId", "NetworkInterfaceId")
        return self

    def private_end(self) -> Raw:
        return pick(self, "InstanceId", "NetworkInterfaceId", "PrivateIpAddress")


class AddressAssociationDriver(LinkDriver[AddressAssociationSpec]):
    """Points an Elastic IP address at an instance or interface. It never takes one in use."""

    spec_type = AddressAssociationSpec
    attributes: ClassVar[Mapping[str, str]] = {"Id": "The association's id."}
    listing = listings.ADDRESSES
    holder_key = "AllocationId"

    def holder(self, spec: AddressAssociationSpec) -> str:
        return str(spec.AllocationId or spec.EIP)

    def holders(self, ec2: Ec2, ids: Collection[str]) -> dict[str, Raw]:
        public = {each for each in ids if "." in each}
        by_address = {raw["PublicIp"]: raw for raw in ec2.find(self.listing, public, "public-ip")}
        return super().holders(ec2, set(ids) - public) | by_address

    def link_in(self, holder: Raw, spec: AddressAssociationSpec) -> Found | None:
        if holder.get("AssociationId") and spec.private_end().items() <= holder.items():
            return _association(holder)
        return None

    def create(self, target: Target[AddressAssociationSpec]) -> Found:
        ec2, spec = self.ec2(target.scope), target.spec
        allocation = spec.AllocationId
        if allocation is None:
            # In a VPC, AWS takes only the allocation id.
            address = self.holders(ec2, [self.holder(spec)]).get(self.holder(spec))
            if address is None:
                raise DriverError(ErrorClass.GONE, f"the account has no address {spec.EIP}")
            allocation = address["AllocationId"]
        return _association(
            _associate(ec2, AllocationId=allocation, **spec.private_end(), AllowReassociation=False)
        )

    def delete(self, target: Target[AddressAssociationSpec]) -> None:
        self.ec2(target.scope).do("disassociate_address", AssociationId=self.current_id(target))

    def claims(self, spec: AddressAssociationSpec, scope: Scope) -> Sequence[Claim]:
        # A second address on the same private one would silently displace the first.
        return [
            claim(scope, "address", self.holder(spec)),
            claim(scope, "address-of", *spec.private_end().values()),
        ]


def _association(raw: Raw) -> Found:
    return Found(raw["AssociationId"], {"Id": raw["AssociationId"]}, raw=raw)


def _associate(ec2: Ec2, **arguments: object) -> Raw:
    # This is how AWS speaks of an instance that is still pending.
    with meaning(ErrorClass.CONFLICT, "InvalidInstanceID", saying="valid state"):
        return ec2.call("associate_address", **arguments)


def _disassociate(ec2: Ec2, address: Raw) -> None:
    with tolerating("InvalidAssociationID.NotFound"):
        ec2.do("disassociate_address", AssociationId=address["AssociationId"])
