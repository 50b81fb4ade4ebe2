"""AWS::EC2::SecurityGroupIngress and AWS::EC2::SecurityGroupEgress: a rule as a resource."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Self, TypeVar

from pydantic import Field, model_validator

from trueup.drivers.ec2 import listings, rules, tags
from trueup.drivers.ec2.base import ObjectDriver, claim, was_changed
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.fields import Id, exactly_one
from trueup.drivers.ec2.rules import Egress, Ingress, Rule
from trueup.model.driver import Claim, Found, Scope, Step, Target
from trueup.model.errors import DriverError, ErrorClass


class IngressSpec(Ingress):
    GroupId: Id | None = Field(None, description="The group that gets the rule.")
    GroupName: Id | None = Field(None, description="That group by name, in the default VPC.")

    @model_validator(mode="after")
    def _one_group(self) -> Self:
        exactly_one(self, "GroupId", "GroupName")
        return self

    @property
    def group(self) -> str:
        return str(self.GroupId or self.GroupName)


class EgressSpec(Egress):
    GroupId: Id = Field(description="The group that gets the rule.")

    @property
    def group(self) -> str:
        return self.GroupId


R = TypeVar("R", IngressSpec, EgressSpec)


class _RuleDriver(ObjectDriver[R]):
    attributes: ClassVar[Mapping[str, str]] = {"Id": "The rule's id."}
    in_place = ("Description",)
    listing = listings.RULES
    id_key = "SecurityGroupRuleId"
    tag_type = "security-group-rule"
    sources: ClassVar[Mapping[str, str]] = {"Id": "SecurityGroupRuleId"}
    egress: ClassVar[bool]

    def is_of_type(self, raw: Raw) -> bool:
        return bool(raw["IsEgress"] == self.egress)

    def create(self, target: Target[R]) -> Found:
        group = target.spec.group
        reply = self.ec2(target.scope).call(
            f"authorize_security_group_{rules.direction(self.egress)}",
            **{"GroupId" if rules.is_group_id(group) else "GroupName": group},
            IpPermissions=[target.spec.rule().permission()],
            TagSpecifications=self.marker(target),
        )
        return self.found(reply["SecurityGroupRules"][0])

    def configure(self, ec2: Ec2, target: Target[R]) -> Sequence[Step]:
        reworded = was_changed(target, "Description")

        # A rule keeps its id when its ports or peer are edited by hand.
        def done(found: Found) -> bool:
            wanted, actual = self._compared(target, found)
            return wanted == actual and not (reworded and wanted.description != actual.description)

        def run(found: Found) -> None:
            self._compared(target, found)[0].write_over(ec2, found.raw)

        return [Step("set rule", done, run)]

    def delete(self, target: Target[R]) -> None:
        ec2 = self.ec2(target.scope)
        # Revoking takes the group's id as well, and the spec may have only its name.
        listed = ec2.find(self.listing, [str(target.id)])
        if not listed:
            raise DriverError(ErrorClass.GONE, f"there is no security group rule {target.id}")
        rules.revoke_one(ec2, listed[0])

    def claims(self, spec: R, scope: Scope) -> Sequence[Claim]:
        return [claim(scope, "rule", spec.group, spec.rule())]

    def mismatches(self, target: Target[R], found: Found) -> Sequence[str]:
        wanted, actual = self._compared(target, found)
        group = target.spec.group
        if rules.is_group_id(group) and group != found.raw["GroupId"]:
            return [f"GroupId is {found.raw['GroupId']}, not {group}"]
        return [] if wanted.kind is actual.kind else [f"it is '{actual}', not '{wanted}'"]

    def _compared(self, target: Target[R], found: Found) -> tuple[Rule, Rule]:
        wanted, actual = target.spec.rule(), Rule.described(found.raw)
        # AWS describes a peer group only by id.
        return replace(wanted, peer=actual.peer) if wanted.names_a_group else wanted, actual


class IngressDriver(_RuleDriver[IngressSpec]):
    """An inbound rule on its own, for groups that refer to themselves or to each other."""

    spec_type = IngressSpec
    egress = False


class EgressDriver(_RuleDriver[EgressSpec]):
    """An outbound rule on its own. It revokes the allow-all rule that AWS gave the group."""

    spec_type = EgressSpec
    egress = True

    def create(self, target: Target[EgressSpec]) -> Found:
        rule = target.spec.rule()
        if rule.allows_all_egress:
            # AWS would refuse it as a duplicate of its own default, so that one is taken over.
            ec2 = self.ec2(target.scope)
            for raw in _default_egress(ec2, [target.spec.GroupId]):
                if Rule.described(raw) == rule:
                    marker = tags.as_list(tags.wanted_tags(target))
                    ec2.do("create_tags", Resources=[raw[self.id_key]], Tags=marker)
                    return self.found(raw)
        return super().create(target)

    def enrich(self, ec2: Ec2, seen: Sequence[tuple[Target[EgressSpec], Raw]]) -> None:
        defaults = _default_egress(ec2, [raw["GroupId"] for _, raw in seen])
        for _, raw in seen:
            raw["Defaults"] = [
                other
                for other in defaults
                if other["GroupId"] == raw["GroupId"] and other[self.id_key] != raw[self.id_key]
            ]

    def configure(self, ec2: Ec2, target: Target[EgressSpec]) -> Sequence[Step]:
        return [
            *super().configure(ec2, target),
            Step(
                "revoke default egress",
                lambda found: not found.raw.get("Defaults"),
                lambda found: rules.revoke(ec2, found.raw["Defaults"]),
            ),
        ]


def _default_egress(ec2: Ec2, groups: list[str]) -> list[Raw]:
    return list(filter(rules.is_default_egress, ec2.find(listings.RULES, groups, by="group-id")))
