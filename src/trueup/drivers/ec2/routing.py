"""AWS::EC2::RouteTable, AWS::EC2::Route and AWS::EC2::SubnetRouteTableAssociation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

from pydantic import Field, model_validator

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import LinkDriver, ObjectDriver, claim, dig
from trueup.drivers.ec2.connection import Raw
from trueup.drivers.ec2.errors import meaning
from trueup.drivers.ec2.fields import Cidr, Cidr6, Id, TaggedSpec, exactly_one, pick
from trueup.model.driver import Claim, Found, Scope, Spec, Step, Target
from trueup.model.errors import ErrorClass

_DESTINATIONS = ("DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId")
# Routes of these origins may have the same destination as a static one.
_LEARNT = ("EnableVgwRoutePropagation", "Advertisement")
_NEXT_HOPS = (
    "GatewayId",
    "InstanceId",
    "NetworkInterfaceId",
    "NatGatewayId",
    "TransitGatewayId",
    "VpcPeeringConnectionId",
    "VpcEndpointId",
    "EgressOnlyInternetGatewayId",
)


class RouteTableSpec(TaggedSpec):
    VpcId: Id = Field(description="The VPC.")


class RouteTableDriver(ObjectDriver[RouteTableSpec]):
    """A route table."""

    spec_type = RouteTableSpec
    attributes: ClassVar[Mapping[str, str]] = {"RouteTableId": "The table's id."}
    idempotent = True
    listing = listings.ROUTE_TABLES
    id_key = "RouteTableId"
    tag_type = "route-table"
    fixed: ClassVar[Mapping[str, str]] = {"VpcId": "VpcId"}

    def create(self, target: Target[RouteTableSpec]) -> Found:
        reply = self.ec2(target.scope).call(
            "create_route_table",
            VpcId=target.spec.VpcId,
            ClientToken=target.uid,
            TagSpecifications=self.marker(target),
        )
        return self.found(reply["RouteTable"])

    def delete(self, target: Target[RouteTableSpec]) -> None:
        self.ec2(target.scope).do("delete_route_table", RouteTableId=target.id)


class RouteSpec(Spec):
    RouteTableId: Id = Field(description="The route table.")
    DestinationCidrBlock: Cidr | None = Field(None, description="The IPv4 range to route.")
    DestinationIpv6CidrBlock: Cidr6 | None = Field(None, description="The IPv6 range to route.")
    DestinationPrefixListId: Id | None = Field(None, description="The prefix list to route.")
    GatewayId: Id | None = Field(None, description="Next hop: an internet or VPN gateway.")
    InstanceId: Id | None = Field(None, description="Next hop: an instance with one interface.")
    NetworkInterfaceId: Id | None = Field(None, description="Next hop: a network interface.")
    NatGatewayId: Id | None = Field(None, description="Next hop: a NAT gateway.")
    TransitGatewayId: Id | None = Field(None, description="Next hop: a transit gateway.")
    VpcPeeringConnectionId: Id | None = Field(None, description="Next hop: a peering connection.")
    VpcEndpointId: Id | None = Field(None, description="Next hop: a load balancer endpoint.")
    EgressOnlyInternetGatewayId: Id | None = Field(
        None, description="Next hop: an egress-only gateway."
    )

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        exactly_one(self, *_DESTINATIONS)
        exactly_one(self, *_NEXT_HOPS)
        return self

    @property
    def destination(self) -> str:
        return str(*pick(self, *_DESTINATIONS).values())


class RouteDriver(LinkDriver[RouteSpec]):
    """A route: one destination and one next hop. Its id is `TABLE|DESTINATION`."""

    spec_type = RouteSpec
    attributes: ClassVar[Mapping[str, str]] = {"CidrBlock": "The destination."}
    in_place = _NEXT_HOPS
    listing = listings.ROUTE_TABLES
    holder_key = "RouteTableId"

    def holder(self, spec: RouteSpec) -> str:
        return spec.RouteTableId

    def link_in(self, holder: Raw, spec: RouteSpec) -> Found | None:
        destination = pick(spec, *_DESTINATIONS).items()
        for route in holder.get("Routes", ()):
            if destination <= route.items() and route.get("Origin") not in _LEARNT:
                return _route(spec, route)
        return None

    def create(self, target: Target[RouteSpec]) -> Found:
        self._point(target, "create_route")
        return _route(target.spec, {})

    def steps(self, target: Target[RouteSpec]) -> Sequence[Step]:
        (hop,) = pick(target.spec, *_NEXT_HOPS).values()
        # AWS does not always describe a hop under the key it was given by: an endpoint comes back
        # as a GatewayId.
        return [
            Step(
                "set next hop",
                lambda found: hop in found.raw.values(),
                lambda found: self._point(target, "replace_route"),
            )
        ]

    def delete(self, target: Target[RouteSpec]) -> None:
        route = pick(target.spec, "RouteTableId", *_DESTINATIONS)
        self.ec2(target.scope).do("delete_route", **route)

    def claims(self, spec: RouteSpec, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "route", spec.RouteTableId, spec.destination)]

    def _point(self, target: Target[RouteSpec], operation: str) -> None:
        # This is how AWS speaks of a gateway whose attachment it does not see yet.
        with meaning(ErrorClass.GONE, "InvalidParameterValue", saying="different networks"):
            self.ec2(target.scope).do(operation, **target.spec.model_dump())


def _route(spec: RouteSpec, raw: Raw) -> Found:
    destination = spec.destination
    return Found(f"{spec.RouteTableId}|{destination}", {"CidrBlock": destination}, raw=raw)


class SubnetAssociationSpec(Spec):
    RouteTableId: Id = Field(description="The route table.")
    SubnetId: Id = Field(description="The subnet.")


class SubnetAssociationDriver(LinkDriver[SubnetAssociationSpec]):
    """Makes a subnet use a route table."""

    spec_type = SubnetAssociationSpec
    attributes: ClassVar[Mapping[str, str]] = {"Id": "The association's id."}
    listing = listings.ROUTE_TABLES
    holder_key = "RouteTableId"

    def holder(self, spec: SubnetAssociationSpec) -> str:
        return spec.RouteTableId

    def link_in(self, holder: Raw, spec: SubnetAssociationSpec) -> Found | None:
        for link in holder.get("Associations", ()):
            state = _association_state(link)
            if link.get("SubnetId") == spec.SubnetId and state != "disassociated":
                link_id = link["RouteTableAssociationId"]
                cause = dig(link, "AssociationState.StatusMessage", "the association failed")
                return Found(
                    link_id,
                    {"Id": link_id},
                    broken=cause if state == "failed" else None,
                    going=state == "disassociating",
                    raw=link,
                )
        return None

    def create(self, target: Target[SubnetAssociationSpec]) -> Found:
        reply = self.ec2(target.scope).call("associate_route_table", **target.spec.model_dump())
        return Found(reply["AssociationId"], {"Id": reply["AssociationId"]}, raw=reply)

    def steps(self, target: Target[SubnetAssociationSpec]) -> Sequence[Step]:
        return [Step("wait until associated", lambda f: _association_state(f.raw) == "associated")]

    def delete(self, target: Target[SubnetAssociationSpec]) -> None:
        self.ec2(target.scope).do("disassociate_route_table", AssociationId=self.current_id(target))

    def claims(self, spec: SubnetAssociationSpec, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "route-table-of", spec.SubnetId)]


def _association_state(link: Raw) -> str:
    return str(dig(link, "AssociationState.State", "associated"))
