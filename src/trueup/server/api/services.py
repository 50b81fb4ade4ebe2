"""Routes for services."""

from contextlib import closing

from trueup.app import services
from trueup.app.local_service import LocalService
from trueup.app.reading import status
from trueup.app.reading.service_status import OrchestrationStatus, ServiceStatus
from trueup.app.serving.office import ServiceOrder
from trueup.app.serving.once import once
from trueup.app.serving.replies import Done, Page
from trueup.model.services import services_of
from trueup.server.api import shapes
from trueup.server.api.context import OPERATORS, SLOW, VIEWERS, Around, Asked, Server
from trueup.server.api.shapes import Name, Number, Paging, Stack, Wait

router = shapes.router("services", VIEWERS)
_ONE = "/stacks/{stack}/services/{service}"


@router.get("/stacks/{stack}/services")
def list_services(around: Around, stack: Stack, paging: Paging) -> Page[ServiceStatus]:
    """As last seen."""
    return paging.of(
        status.stack_status(around, stack, whole=False).services, lambda service: service.name
    )


@router.get(_ONE, dependencies=[SLOW])
def get_service(around: Around, stack: Stack, service: Name) -> ServiceStatus:
    """If no daemon watches it, its nodes are asked."""
    return services.status(around, stack, service)


@router.post(f"{_ONE}/orchestrations", status_code=202, dependencies=[OPERATORS])
def orchestrate(
    served: Server, asking: Asked, stack: Stack, service: Name, order: ServiceOrder
) -> OrchestrationStatus:
    """It joins an open one that is the same, and supersedes any other."""
    return served.office.orchestrate(asking, stack, service, order)


@router.get(f"{_ONE}/orchestrations/{{number}}")
async def get_orchestration(
    served: Server, stack: Stack, service: Name, number: Number, wait: Wait = 0
) -> OrchestrationStatus:
    """With `wait`, it returns as soon as there is a verdict."""
    return await served.pulse.until(
        lambda: services.orchestration(served.around, stack, service, number),
        lambda orchestration: orchestration.ending,
        [services_of(stack)],
        wait,
    )


@router.post(f"{_ONE}/abort", dependencies=[OPERATORS, SLOW])
def abort(around: Around, asking: Asked, stack: Stack, service: Name) -> Done:
    """End the open orchestration, and wait for its scripts to be dead."""
    done = once(around, asking, Done, lambda a: Done(services.abort(a, stack, service)))
    with closing(LocalService(around, stack, service)) as aborted:
        aborted.end_scripts()
    return done


@router.post(f"{_ONE}/freeze", dependencies=[OPERATORS])
def freeze(around: Around, asking: Asked, stack: Stack, service: Name) -> Done:
    return once(around, asking, Done, lambda a: Done(services.set_frozen(a, stack, service, True)))


@router.post(f"{_ONE}/unfreeze", dependencies=[OPERATORS])
def unfreeze(around: Around, asking: Asked, stack: Stack, service: Name) -> Done:
    return once(around, asking, Done, lambda a: Done(services.set_frozen(a, stack, service, False)))
