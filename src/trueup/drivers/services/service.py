"""Trueup::Service as its stack sees it. Getting ready is a provision, and a delete undoes it."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from trueup.drivers.local.place import LocalDriver, machine_id
from trueup.drivers.services.conducting import PROVISION, Conductor, Connection
from trueup.drivers.services.spec import ServiceSpec
from trueup.model.driver import Found, Scope, Sighting, Step, Target
from trueup.model.errors import DriverError, ErrorClass


class ServiceDriver(LocalDriver[ServiceSpec]):
    """A workload that runs on one of several nodes, or on some of them, and moves if need be."""

    spec_type = ServiceSpec
    in_place = tuple(ServiceSpec.model_fields)
    disruptive = ("resources", "env")
    refreshed = ("resources",)
    verbatim = ("nodes", "resources", "env")
    detached = True
    holds_data = True
    solitary = True
    portable = True

    def rescope(self, spec: ServiceSpec, old: Scope, new: Scope) -> Scope | None:
        # With no node on this machine, the scope only says where fences run.
        return new if all(node.host for node in spec.nodes) else super().rescope(spec, old, new)

    def observe(self, targets: Sequence[Target[ServiceSpec]]) -> Sequence[Sighting]:
        return list(map(self.look, targets))

    def look(self, target: Target[ServiceSpec]) -> Sighting:
        return None

    def create(self, target: Target[ServiceSpec]) -> Found:
        return Found(str(uuid.UUID(target.uid)))

    def steps(self, target: Target[ServiceSpec]) -> Sequence[Step]:
        return [
            Step(
                PROVISION,
                done=lambda _: self._conductor().is_provisioned(target),
                run=lambda _: self._provision(target),
            )
        ]

    def delete(self, target: Target[ServiceSpec]) -> None:
        self._conductor().unprovision(target)

    def discards(self, old: ServiceSpec, new: ServiceSpec) -> bool:
        erasable = {part.name for part in old.resources if part.unprovision}
        if not erasable <= {part.name for part in new.resources}:
            return True
        hosts = {each.host for each in new.nodes} - {None}
        if erasable and any(not new.node(e.name) and e.host not in hosts for e in old.nodes):
            return True
        # Under a new name or address, with no check to find it, it is provisioned over again.
        unchecked = any(p.provision and not (p.provisioned or p.shared) for p in new.resources)
        same = {(each.name, each.host) for each in new.nodes}
        moved = (e for e in old.nodes if new.node(e.name) or e.host in hosts)
        return unchecked and any((each.name, each.host) not in same for each in moved)

    def mismatches(self, target: Target[ServiceSpec], found: Found) -> Sequence[str]:
        return ["a service needs no import: `apply` takes over what its checks find"]

    def _provision(self, target: Target[ServiceSpec]) -> None:
        local = next((node.name for node in target.spec.nodes if node.host is None), None)
        if local is not None and target.scope["machine"] != machine_id():
            cause = f"with TRUEUP_LABEL any worker will do, so node {local} needs a `host`"
            raise DriverError(ErrorClass.PERMANENT, cause)
        self._conductor().provision(target)

    def _conductor(self) -> Conductor:
        return self.shared.get(Connection).conductor()
