"""AWS::EC2::InternetGateway and AWS::EC2::VPCGatewayAttachment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import Field

from trueup.drivers.ec2 import listings
from trueup.drivers.ec2.base import LinkDriver, ObjectDriver, claim, state_is
from trueup.drivers.ec2.connection import Raw
from trueup.drivers.ec2.errors import tolerating
from trueup.drivers.ec2.fields import Id, TaggedSpec
from trueup.model.driver import Claim, Found, Scope, Spec, Step, Target


class GatewaySpec(TaggedSpec):
    pass


class GatewayDriver(ObjectDriver[GatewaySpec]):
    """An internet gateway."""

    spec_type = GatewaySpec
    attributes: ClassVar[Mapping[str, str]] = {"InternetGatewayId": "The gateway's id."}
    listing = listings.GATEWAYS
    id_key = "InternetGatewayId"
    tag_type = "internet-gateway"

    def create(self, target: Target[GatewaySpec]) -> Found:
        ec2 = self.ec2(target.scope)
        reply = ec2.call("create_internet_gateway", TagSpecifications=self.marker(target))
        return self.found(reply["InternetGateway"])

    def delete(self, target: Target[GatewaySpec]) -> None:
        self.ec2(target.scope).do("delete_internet_gateway", InternetGatewayId=target.id)

    def delete_orphan(self, target: Target[GatewaySpec]) -> None:
        ec2 = self.ec2(target.scope)
        for gateway in ec2.find(self.listing, [str(target.id)]):
            for link in gateway.get("Attachments", ()):
                with tolerating("Gateway.NotAttached"):
                    ec2.do(
                        "detach_internet_gateway", InternetGatewayId=target.id, VpcId=link["VpcId"]
                    )
        self.delete(target)


class GatewayAttachmentSpec(Spec):
    InternetGatewayId: Id = Field(description="The gateway.")
    VpcId: Id = Field(description="The VPC.")


class GatewayAttachmentDriver(LinkDriver[GatewayAttachmentSpec]):
    """Attaches an internet gateway to a VPC. Its id is `GATEWAY|VPC`."""

    spec_type = GatewayAttachmentSpec
    listing = listings.GATEWAYS
    holder_key = "InternetGatewayId"

    def holder(self, spec: GatewayAttachmentSpec) -> str:
        return spec.InternetGatewayId

    def link_in(self, holder: Raw, spec: GatewayAttachmentSpec) -> Found | None:
        for link in holder.get("Attachments", ()):
            if link["VpcId"] == spec.VpcId and link["State"] != "detached":
                return Found(_link_id(spec), going=link["State"] == "detaching", raw=link)
        return None

    def create(self, target: Target[GatewayAttachmentSpec]) -> Found:
        self.ec2(target.scope).do("attach_internet_gateway", **target.spec.model_dump())
        return Found(_link_id(target.spec), raw={})

    def steps(self, target: Target[GatewayAttachmentSpec]) -> Sequence[Step]:
        return [state_is("State", "attached", "available")]

    def delete(self, target: Target[GatewayAttachmentSpec]) -> None:
        self.ec2(target.scope).do("detach_internet_gateway", **target.spec.model_dump())

    def claims(self, spec: GatewayAttachmentSpec, scope: Scope) -> Sequence[Claim]:
        return [
            claim(scope, "gateway", spec.InternetGatewayId),
            claim(scope, "gateway-of", spec.VpcId),
        ]


def _link_id(spec: GatewayAttachmentSpec) -> str:
    return f"{spec.InternetGatewayId}|{spec.VpcId}"
