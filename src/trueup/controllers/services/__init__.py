"""Says what each node of a service is to do next.

`steward`, `conductor` and `requests` do the I/O. The rest is pure, and works on a `Board`.
"""

from __future__ import annotations

from trueup.drivers.services.conducting import Conductor, Connection
from trueup.engine.surroundings import Surroundings
from trueup.engine.worker import Worker


def connect(around: Surroundings) -> None:
    """Let the catalog's Trueup::Service work on this store."""

    def conductor() -> Conductor:
        from trueup.controllers.services.conductor import StoreConductor

        return StoreConductor(around)

    around.catalog.shared.get(Connection).conductor = conductor


def services_worker(around: Surroundings, annex: str, *, commanded: bool = False) -> Worker:
    from trueup.controllers.annexes import unhurried
    from trueup.controllers.services.steward import ServiceSteward

    return Worker(unhurried(around), annex, None, ServiceSteward(annex, commanded=commanded))
