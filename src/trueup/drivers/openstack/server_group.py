"""OS::Nova::ServerGroup. The marker is at the end of the name: there is no other room."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from trueup.drivers.openstack import kinds, marker
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.base import ObjectDriver, default_name, refused
from trueup.drivers.openstack.connection import NOVA, Raw
from trueup.drivers.openstack.fields import HeatSpec
from trueup.drivers.openstack.marker import Marker
from trueup.model.driver import Found, Target

Policy = Literal["affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"]
_RULES = (2, 64)


class GroupRules(HeatSpec):
    max_server_per_host: int | None = Field(
        None, ge=1, description="For `anti-affinity`: how many members may share a host."
    )


class ServerGroupSpec(HeatSpec):
    name: str | None = Field(None, description="By default, made from the stack and resource.")
    policies: list[Policy] = Field(
        ["anti-affinity"], min_length=1, description="How members are placed. The first counts."
    )
    rules: GroupRules | None = Field(None, description="Refinements of the policy.")


class ServerGroupDriver(ObjectDriver[ServerGroupSpec]):
    """Keeps servers together or apart. A server joins through `scheduler_hints: {group: ...}`."""

    spec_type = ServerGroupSpec
    kind = kinds.SERVER_GROUPS

    def create(self, target: Target[ServerGroupSpec]) -> Found:
        api, spec = self.api(target.scope), target.spec
        fields: Raw = {"name": Marker.of(target).after(spec.name or default_name(target))}
        if rules := spec.rules and spec.rules.model_dump(exclude_none=True):
            if not api.supports(NOVA, _RULES):
                raise refused("rules need Nova's microversion 2.64 (Rocky)")
            fields["rules"] = rules
        return self.found(api.create(self.kind, fields | self.fixed(api, spec)))

    def fixed(self, api: Api, spec: ServerGroupSpec) -> Raw:
        first = spec.policies[0]
        return {"policy": first} if api.supports(NOVA, _RULES) else {"policies": [first]}

    def candidates(self, api: Api, targets: Sequence[Target[ServerGroupSpec]]) -> Iterable[Raw]:
        # The list stops at the cloud's page size, and gives no link to the rest.
        listed = {raw["id"]: raw for raw in api.all(self.kind)}
        missing = {target.id for target in targets if target.id} - listed.keys()
        return [*listed.values(), *filter(None, (api.get(self.kind, id) for id in missing))]

    def marker_of(self, raw: Raw) -> Marker | None:
        return marker.in_text(raw["name"])

    def found(self, raw: Raw) -> Found:
        return Found(raw["id"], {"show": {**raw, "name": marker.strip(raw["name"])}}, raw=raw)
