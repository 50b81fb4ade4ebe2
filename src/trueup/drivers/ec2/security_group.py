"""AWS::EC2::SecurityGroup, with its inline rules."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from pydantic import Field, field_validator

from trueup.drivers.ec2 import listings, rules, tags
from trueup.drivers.ec2.base import ObjectDriver, claim
from trueup.drivers.ec2.connection import Ec2, Raw
from trueup.drivers.ec2.errors import meaning
from trueup.drivers.ec2.fields import Id, TaggedSpec, Text
from trueup.drivers.ec2.membership import ids_by_name
from trueup.drivers.ec2.rules import Egress, Ingress, Rule
from trueup.model.driver import Claim, Found, Scope, Step, Target
from trueup.model.errors import DriverError, ErrorClass


class SecurityGroupSpec(TaggedSpec):
    GroupDescription: Text = Field(min_length=1, max_length=255, description="What it is for.")
    GroupName: Id | None = Field(
        None, description="Left out, one is made up, and a replacement needs no downtime."
    )
    VpcId: Id | None = Field(None, description="The VPC. Left out, the default VPC.")
    SecurityGroupIngress: list[Ingress] = Field([], description="Traffic that may come in.")
    SecurityGroupEgress: list[Egress] = Field(
        [], description="Traffic that may go out. Giving any revokes AWS's allow-all rule."
    )

    @field_validator("GroupName")
    @classmethod
    def _not_reserved(cls, name: str | None) -> str | None:
        if name and (rules.is_group_id(name) or name.lower() == "default"):
            raise ValueError("cannot be 'default' or begin with 'sg-'")
        return name

    def inline_rules(self) -> list[Rule]:
        return [each.rule() for each in (*self.SecurityGroupIngress, *self.SecurityGroupEgress)]


class SecurityGroupDriver(ObjectDriver[SecurityGroupSpec]):
    """A security group. Rules that it does not declare are left alone."""

    spec_type = SecurityGroupSpec
    attributes: ClassVar[Mapping[str, str]] = {
        "GroupId": "The group's id.",
        "Id": "The same.",
        "GroupName": "Its name.",
        "VpcId": "Its VPC.",
    }
    in_place = ("SecurityGroupIngress", "SecurityGroupEgress", "Tags")
    pinning = ("SecurityGroupIngress", "SecurityGroupEgress")
    listing = listings.GROUPS
    id_key = "GroupId"
    tag_type = "security-group"
    sources: ClassVar[Mapping[str, str]] = {"Id": "GroupId"}
    fixed: ClassVar[Mapping[str, str]] = {
        "GroupDescription": "Description",
        "GroupName": "GroupName",
        "VpcId": "VpcId",
    }

    def create(self, target: Target[SecurityGroupSpec]) -> Found:
        spec = target.spec
        group = {
            "GroupName": spec.GroupName or _made_up_name(target),
            "Description": spec.GroupDescription,
            "VpcId": spec.VpcId,
        }
        ec2 = self.ec2(target.scope)
        reply = ec2.call("create_security_group", **group, TagSpecifications=self.marker(target))
        return self.found(group | reply | {"Rules": [], "PeerIds": {}})

    def enrich(self, ec2: Ec2, seen: Sequence[tuple[Target[SecurityGroupSpec], Raw]]) -> None:
        # A group's description has its rules, but not their tags, which say whose they are.
        declared = [(target, raw, _all_rules(target)) for target, raw in seen]
        ids = [raw["GroupId"] for _, raw, inline in declared if inline]
        listed = defaultdict(list)
        for rule in ec2.find(listings.RULES, ids, by="group-id"):
            listed[rule["GroupId"]].append(rule)
        for _, raw, inline in declared:
            names = {rule.peer for rule in inline if rule.names_a_group}
            raw["Rules"] = listed[raw["GroupId"]]
            raw["PeerIds"] = ids_by_name(ec2, raw.get("VpcId", ""), names)

    def configure(self, ec2: Ec2, target: Target[SecurityGroupSpec]) -> Sequence[Step]:
        if not _all_rules(target):
            return ()

        def mend(found: Found) -> _InlineRules:
            return _InlineRules(ec2, target, found.raw)

        # New rules come before old ones go, so that traffic both allow is never cut.
        return [
            Step("add ingress", lambda f: not mend(f).missing(False), lambda f: mend(f).add(False)),
            Step("add egress", lambda f: not mend(f).missing(True), lambda f: mend(f).add(True)),
            Step("keep egress", lambda f: not mend(f).undeclared(), lambda f: mend(f).declare()),
            Step("revoke rules", lambda f: not mend(f).unwanted(), lambda f: mend(f).revoke()),
            Step("describe rules", lambda f: not mend(f).reworded(), lambda f: mend(f).reword()),
        ]

    def delete(self, target: Target[SecurityGroupSpec]) -> None:
        self.ec2(target.scope).do("delete_security_group", GroupId=target.id)

    def claims(self, spec: SecurityGroupSpec, scope: Scope) -> Sequence[Claim]:
        if spec.GroupName is None:
            return ()
        return [claim(scope, "group-name", spec.VpcId or "default", spec.GroupName.lower())]


def _made_up_name(target: Target[SecurityGroupSpec]) -> str:
    stem = re.sub(r"[^A-Za-z0-9._-]", "-", f"{target.stack}-{target.resource}")[:200]
    prefix = "trueup-" if rules.is_group_id(stem.lower()) else ""
    return f"{prefix}{stem}-{target.uid[:12]}"


def _all_rules(target: Target[SecurityGroupSpec]) -> list[Rule]:
    return [rule for spec in (*target.earlier, target.spec) for rule in spec.inline_rules()]


@dataclass(frozen=True, slots=True)
class _InlineRules:
    """How one observed group's rules differ from its inline ones, and the calls that mend it."""

    ec2: Ec2
    target: Target[SecurityGroupSpec]
    group: Raw

    def missing(self, egress: bool) -> list[Rule]:
        present = self._present()
        return [rule for rule in self._wanted() if rule.egress == egress and rule not in present]

    def add(self, egress: bool) -> None:
        missing = self.missing(egress)
        for raw in self.group["Rules"]:
            # Counting it as present would lose it without a word when its owner is deleted.
            if (rule := Rule.described(raw)) in missing:
                owner = tags.tags_of(raw).get(tags.ADDRESS, raw["SecurityGroupRuleId"])
                raise DriverError(
                    ErrorClass.PERMANENT,
                    f"the rule '{rule}' belongs to {owner}; remove that and apply first",
                )
        # A duplicate is an earlier attempt's rule that this observation did not show yet.
        with meaning(ErrorClass.CONFLICT, "InvalidPermission.Duplicate"):
            self.ec2.do(
                f"authorize_security_group_{rules.direction(egress)}",
                GroupId=self.group["GroupId"],
                IpPermissions=[rule.permission() for rule in missing],
            )

    def undeclared(self) -> list[str]:
        """Wanted rules that a SecurityGroupEgress resource would revoke as AWS's default."""
        wanted = self._wanted()
        return [
            raw["SecurityGroupRuleId"]
            for rule, raw in self._present().items()
            if rule in wanted and rules.is_default_egress(raw)
        ]

    def declare(self) -> None:
        declared = tags.as_list({rules.DECLARED: "inline"})
        self.ec2.do("create_tags", Resources=self.undeclared(), Tags=declared)

    def unwanted(self) -> list[Raw]:
        wanted, earlier = self._wanted(), self._earlier()
        closed = bool(self.target.spec.SecurityGroupEgress)
        return [
            raw
            for rule, raw in self._present().items()
            if rule not in wanted and (rule in earlier or (closed and rule.allows_all_egress))
        ]

    def revoke(self) -> None:
        rules.revoke(self.ec2, self.unwanted())

    def reworded(self) -> list[tuple[Rule, Raw]]:
        """Rules whose description an update changes. One reworded by hand is not drift."""
        present, earlier = self._present(), self._earlier()
        return [
            (rule, present[rule])
            for rule in self._wanted()
            if rule in present
            and present[rule].get("Description", "") != rule.description
            and any(old == rule and old.description != rule.description for old in earlier)
        ]

    def reword(self) -> None:
        for rule, raw in self.reworded():
            rule.write_over(self.ec2, raw)

    def _present(self) -> dict[Rule, Raw]:
        """Its rules, apart from those that are resources of their own."""
        unowned = (raw for raw in self.group["Rules"] if tags.UID not in tags.tags_of(raw))
        return {Rule.described(raw): raw for raw in unowned}

    def _wanted(self) -> dict[Rule, None]:
        return dict.fromkeys(self._by_id(self.target.spec))

    def _earlier(self) -> list[Rule]:
        return [rule for spec in self.target.earlier for rule in self._by_id(spec)]

    def _by_id(self, spec: SecurityGroupSpec) -> list[Rule]:
        ids = self.group["PeerIds"]
        return [replace(rule, peer=ids.get(rule.peer, rule.peer)) for rule in spec.inline_rules()]
