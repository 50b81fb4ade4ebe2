"""The provider behind Trueup::Service: whatever carries out orchestrations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from trueup.drivers.services.spec import ServiceSpec
    from trueup.model.driver import Target

PROVISION = "provision"


class Conductor(Protocol):
    """Like a detached driver's, its calls raise StillRunning until they are through."""

    def is_provisioned(self, target: Target[ServiceSpec]) -> bool: ...

    def provision(self, target: Target[ServiceSpec]) -> None: ...

    def unprovision(self, target: Target[ServiceSpec]) -> None: ...


class Connection:
    """Filled in by whoever opens the store, which no driver knows."""

    conductor: Callable[[], Conductor]
