"""What a Heat template can ask of the cloud. Every plan imports this, so it imports late."""

from __future__ import annotations

from trueup.model.driver import Shared


class Facts:
    """Implements `OpenStackFacts` over the drivers' own connection."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared

    def project_id(self) -> str:
        from trueup.drivers.openstack.connection import Cloud

        return self._shared.get(Cloud).scope()["project"]

    def constraint(self, name: str, value: str) -> str | None:
        from trueup.drivers.openstack.connection import Cloud
        from trueup.drivers.openstack.constraints import objection

        return objection(self._shared.get(Cloud), name, value)
