"""A security group rule: as it is written, as AWS describes it, and what makes two the same."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from pydantic import Field, field_validator, model_validator

from trueup.drivers.ec2 import tags
from trueup.drivers.ec2.base import dig
from trueup.drivers.ec2.connection import Ec2, Raw, given
from trueup.drivers.ec2.errors import tolerating
from trueup.drivers.ec2.fields import Cidr, Cidr6, Id, Text, exactly_one
from trueup.model.driver import Spec

# On an allow-all egress rule that a group declares inline, to tell it from the one AWS adds.
DECLARED = "trueup:declared"

_PROTOCOLS = {"all": "-1", "1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
_WITH_PORTS = ("tcp", "udp", "icmp", "icmpv6")


class PeerKind(StrEnum):
    """What is at a rule's other end. The values are the keys of ModifySecurityGroupRules."""

    IPV4 = "CidrIpv4"
    IPV6 = "CidrIpv6"
    PREFIX_LIST = "PrefixListId"
    GROUP = "ReferencedGroupId"


@dataclass(frozen=True, slots=True)
class Rule:
    """Two are equal when AWS would call the second a duplicate."""

    egress: bool
    protocol: str
    ports: tuple[int, int]
    kind: PeerKind
    peer: str
    owner: str | None = field(default=None, compare=False)
    description: str = field(default="", compare=False)

    @classmethod
    def described(cls, raw: Raw) -> Rule:
        written: str = raw["IpProtocol"]
        protocol = _PROTOCOLS.get(written, written)
        kind = next((kind for kind in PeerKind if raw.get(kind)), PeerKind.GROUP)
        return cls(
            raw["IsEgress"],
            protocol,
            _ports(protocol, raw.get("FromPort"), raw.get("ToPort")),
            kind,
            raw.get(kind) or dig(raw, "ReferencedGroupInfo.GroupId", ""),
            description=raw.get("Description", ""),
        )

    @property
    def names_a_group(self) -> bool:
        return self.kind is PeerKind.GROUP and not is_group_id(self.peer)

    @property
    def allows_all_egress(self) -> bool:
        return self.egress and self.protocol == "-1" and self.peer in ("0.0.0.0/0", "::/0")

    def __str__(self) -> str:
        protocol = "all" if self.protocol == "-1" else self.protocol
        ports = "" if self.ports == (-1, -1) else " {}-{}".format(*self.ports)
        return f"{protocol}{ports} {'to' if self.egress else 'from'} {self.peer}"

    def permission(self) -> Raw:
        """An entry of IpPermissions."""
        listed, key = {
            PeerKind.IPV4: ("IpRanges", "CidrIp"),
            PeerKind.IPV6: ("Ipv6Ranges", "CidrIpv6"),
            PeerKind.PREFIX_LIST: ("PrefixListIds", "PrefixListId"),
            PeerKind.GROUP: ("UserIdGroupPairs", "GroupName" if self.names_a_group else "GroupId"),
        }[self.kind]
        peer = {key: self.peer} | given(UserId=self.owner, Description=self.description or None)
        return self._traffic() | {listed: [peer]}

    def write_over(self, ec2: Ec2, raw: Raw) -> None:
        """Make an existing rule this one. It keeps its id and tags."""
        rule = self._traffic() | {self.kind.value: self.peer, "Description": self.description}
        ec2.do(
            "modify_security_group_rules",
            GroupId=raw["GroupId"],
            SecurityGroupRules=[
                {"SecurityGroupRuleId": raw["SecurityGroupRuleId"], "SecurityGroupRule": rule}
            ],
        )

    def _traffic(self) -> Raw:
        return {"IpProtocol": self.protocol, "FromPort": self.ports[0], "ToPort": self.ports[1]}


class RuleSpec(Spec):
    IpProtocol: str = Field(description="`tcp`, `udp`, `icmp`, `icmpv6`, a number, or -1 for all.")
    FromPort: int | None = Field(None, ge=-1, le=65535, description="First port, or ICMP type.")
    ToPort: int | None = Field(None, ge=-1, le=65535, description="Last port, or ICMP code.")
    CidrIp: Cidr | None = Field(None, description="The other end: an IPv4 range.")
    CidrIpv6: Cidr6 | None = Field(None, description="The other end: an IPv6 range.")
    Description: Text = Field("", max_length=255, description="What the rule is for.")

    @field_validator("IpProtocol")
    @classmethod
    def _known_protocol(cls, written: str) -> str:
        protocol = _PROTOCOLS.get(written.lower(), written.lower())
        if protocol in ("-1", *_WITH_PORTS) or (protocol.isdecimal() and int(protocol) < 256):
            return protocol
        raise ValueError("should be tcp, udp, icmp, icmpv6, a protocol number, or -1")

    @model_validator(mode="after")
    def _has_ports(self) -> Self:
        if self.IpProtocol in ("tcp", "udp"):
            if self.FromPort is None or self.ToPort is None:
                raise ValueError(f"a {self.IpProtocol} rule needs FromPort and ToPort")
            if self.FromPort > self.ToPort:
                raise ValueError("FromPort is above ToPort")
        elif self.IpProtocol in _WITH_PORTS:
            kind, code = _ports(self.IpProtocol, self.FromPort, self.ToPort)
            if kind == -1 != code:
                raise ValueError("an ICMP code in ToPort needs an ICMP type in FromPort")
        return self

    @abstractmethod
    def rule(self) -> Rule: ...

    def _rule(
        self, egress: bool, prefix_list: str | None, group: str | None, owner: str | None = None
    ) -> Rule:
        peers = zip(PeerKind, (self.CidrIp, self.CidrIpv6, prefix_list, group), strict=True)
        kind, peer = next((kind, peer) for kind, peer in peers if peer)
        ports = _ports(self.IpProtocol, self.FromPort, self.ToPort)
        owner = owner if kind is PeerKind.GROUP else None
        return Rule(egress, self.IpProtocol, ports, kind, peer, owner, self.Description)


class Ingress(RuleSpec):
    """Traffic that may come in, from exactly one source."""

    SourcePrefixListId: Id | None = Field(None, description="The other end: a prefix list.")
    SourceSecurityGroupId: Id | None = Field(None, description="The other end: a group.")
    SourceSecurityGroupName: Id | None = Field(None, description="The other end: a group, by name.")
    SourceSecurityGroupOwnerId: Id | None = Field(None, description="That group's account.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        groups = ("SourceSecurityGroupId", "SourceSecurityGroupName")
        exactly_one(self, "CidrIp", "CidrIpv6", "SourcePrefixListId", *groups)
        return self

    def rule(self) -> Rule:
        group = self.SourceSecurityGroupId or self.SourceSecurityGroupName
        return self._rule(False, self.SourcePrefixListId, group, self.SourceSecurityGroupOwnerId)


class Egress(RuleSpec):
    """Traffic that may go out, to exactly one destination."""

    DestinationPrefixListId: Id | None = Field(None, description="The other end: a prefix list.")
    DestinationSecurityGroupId: Id | None = Field(None, description="The other end: a group.")

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        others = ("DestinationPrefixListId", "DestinationSecurityGroupId")
        exactly_one(self, "CidrIp", "CidrIpv6", *others)
        return self

    def rule(self) -> Rule:
        return self._rule(True, self.DestinationPrefixListId, self.DestinationSecurityGroupId)


def is_group_id(group: str) -> bool:
    """AWS lets no group's name begin like an id."""
    return group.startswith("sg-")


def is_default_egress(raw: Raw) -> bool:
    """Whether a rule is one that AWS gives every new group, and that nothing has declared."""
    declared = tags.tags_of(raw).keys() & {tags.UID, DECLARED}
    return Rule.described(raw).allows_all_egress and not declared


def direction(egress: bool) -> str:
    return "egress" if egress else "ingress"


def revoke(ec2: Ec2, raws: list[Raw]) -> None:
    """One at a time, since a rule that is gone already would fail a request for several."""
    for raw in raws:
        with tolerating("InvalidSecurityGroupRuleId.NotFound", "InvalidPermission.NotFound"):
            revoke_one(ec2, raw)


def revoke_one(ec2: Ec2, raw: Raw) -> None:
    ec2.do(
        f"revoke_security_group_{direction(raw['IsEgress'])}",
        GroupId=raw["GroupId"],
        SecurityGroupRuleIds=[raw["SecurityGroupRuleId"]],
    )


def _ports(protocol: str, first: int | None, last: int | None) -> tuple[int, int]:
    # AWS ignores the ports of any other protocol.
    if protocol not in _WITH_PORTS:
        return (-1, -1)
    return (-1 if first is None else first, -1 if last is None else last)
