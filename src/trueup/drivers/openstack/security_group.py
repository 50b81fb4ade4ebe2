"""OS::Neutron::SecurityGroup and OS::Neutron::SecurityGroupRule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.base import SHOW, affecting, claim, mend
from trueup.drivers.openstack.connection import Raw
from trueup.drivers.openstack.errors import unless_gone
from trueup.drivers.openstack.fields import HeatSpec, Ref
from trueup.drivers.openstack.neutron import NeutronDriver
from trueup.drivers.openstack.rules import Identity, Traffic, identity
from trueup.model.driver import Claim, Found, Scope, Step, Target

# What Neutron puts in a new group.
_ALL_EGRESS = [{"direction": "egress", "ethertype": version} for version in ("IPv4", "IPv6")]


class InlineRule(Traffic):
    protocol: str | None = Field(None, description="A name or a number; by default any.")
    remote_mode: Literal["remote_ip_prefix", "remote_group_id"] = Field(
        "remote_ip_prefix", description="Which of the two says what is at the other end."
    )
    remote_group_id: Ref | None = Field(
        None, description="The group at the other end; by default this one."
    )


class SecurityGroupSpec(HeatSpec):
    name: str | None = Field(None, description="By default, made from the stack and resource.")
    description: str | None = Field(None, description="What it is for.")
    rules: list[InlineRule] = Field(
        [], description="What it allows. Any egress rule displaces the default of allowing all."
    )

    @model_validator(mode="after")
    def _not_default(self) -> Self:
        if self.name == "default":
            raise ValueError("the name 'default' belongs to the project's own group")
        return self

    @property
    def limits_egress(self) -> bool:
        return any(rule.direction == "egress" for rule in self.rules)


class SecurityGroupDriver(NeutronDriver[SecurityGroupSpec]):
    """A security group. Rules that others add to it are left alone."""

    spec_type = SecurityGroupSpec
    kind = kinds.SECURITY_GROUPS
    in_place = ("name", "description", "rules")
    affects = affecting(in_place, SHOW)

    def configure(self, api: Api, target: Target[SecurityGroupSpec]) -> Sequence[Step]:
        spec = target.spec

        def needed(group: Raw) -> dict[Identity, Raw]:
            rules = _requests(spec, group, lambda name: [api.id_of(self.kind, name)])
            if not spec.limits_egress and any(old.limits_egress for old in target.earlier):
                rules += _ALL_EGRESS
            return {identity(rule): rule for rule in rules}

        def missing(group: Raw) -> list[Raw]:
            has = set(map(identity, group["security_group_rules"]))
            return [rule for key, rule in needed(group).items() if key not in has]

        def stale(group: Raw) -> list[str]:
            rules = list(_ALL_EGRESS) if spec.limits_egress else []
            for old in target.earlier:
                rules += _requests(old, group, lambda name: list(api.ids_left(self.kind, [name])))
            unwanted = set(map(identity, rules)) - needed(group).keys()
            return [
                rule["id"]
                for rule in group["security_group_rules"]
                # One with a marker is a resource of its own.
                if identity(rule) in unwanted and not marker.in_text(rule.get("description"))
            ]

        def add(group: Raw, rules: list[Raw]) -> None:
            bulk = [{**rule, "security_group_id": group["id"]} for rule in rules]
            api.call("POST", kinds.RULES, body={kinds.RULES.plural: bulk})

        def remove(group: Raw, ids: list[str]) -> None:
            for id in ids:
                with unless_gone():
                    api.delete(kinds.RULES, id)

        # Adding comes first, so that traffic which both specs allow is never cut.
        return [mend("add rules", missing, add), mend("remove rules", stale, remove)]


def _requests(spec: SecurityGroupSpec, group: Raw, ids: Callable[[str], list[str]]) -> list[Raw]:
    requests = []
    for rule in spec.rules:
        if rule.remote_mode == "remote_ip_prefix":
            requests.append(rule.request(rule.protocol, None))
            continue
        bare = rule.model_copy(update={"remote_ip_prefix": None})
        remotes = ids(rule.remote_group_id) if rule.remote_group_id else [group["id"]]
        requests += [bare.request(rule.protocol, remote) for remote in remotes]
    return requests


class RuleSpec(Traffic):
    security_group: Ref = Field(description="The name or id of the group that it is part of.")
    description: str | None = Field(None, description="What it is for.")
    protocol: str = Field("tcp", description="A name or a number.")
    remote_group: Ref | None = Field(None, description="The group at the other end.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.remote_group and self.remote_ip_prefix:
            raise ValueError("give remote_group or remote_ip_prefix, not both")
        return self


class RuleDriver(NeutronDriver[RuleSpec]):
    """One rule of a security group. Neutron cannot change a rule, so any change replaces it."""

    spec_type = RuleSpec
    kind = kinds.RULES

    def fixed(self, api: Api, spec: RuleSpec) -> Raw:
        remote = api.optional_id(kinds.SECURITY_GROUPS, spec.remote_group)
        group = api.id_of(kinds.SECURITY_GROUPS, spec.security_group)
        return {**spec.request(spec.protocol, remote), "security_group_id": group}

    def steps(self, target: Target[RuleSpec]) -> Sequence[Step]:
        return ()

    def claims(self, spec: RuleSpec, scope: Scope) -> Sequence[Claim]:
        key = identity(spec.request(spec.protocol, spec.remote_group))
        parts = (key.direction, key.ethertype, key.protocol, *key.ports, key.remote)
        return [claim(scope, "rule", spec.security_group, *parts)]

    def mismatches(self, target: Target[RuleSpec], found: Found) -> Sequence[str]:
        request = self.fixed(self.api(target.scope), target.spec)
        same_group = request["security_group_id"] == found.raw["security_group_id"]
        if same_group and identity(request) == identity(found.raw):
            return ()
        return super().mismatches(target, found) or ["it allows other traffic"]
