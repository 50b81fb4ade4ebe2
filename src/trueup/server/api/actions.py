"""The operator's routes: plans, runs, and direct actions on records."""

from collections.abc import Callable
from dataclasses import dataclass

from fastapi import Response

from trueup.app import operations, pausing
from trueup.app.changes import Strict
from trueup.app.operations import Forgotten
from trueup.app.remote.client import path
from trueup.app.serving.office import PlanOrder, RunOrder
from trueup.app.serving.once import Asking, once
from trueup.app.serving.replies import Cancelled, Done, Paused, Planned, Started
from trueup.app.serving.uploads import Upload
from trueup.engine.surroundings import Surroundings
from trueup.server.api import shapes
from trueup.server.api.context import OPERATORS, SLOW, Around, Asked, Server
from trueup.server.api.shapes import Name, Stack

router = shapes.router("actions", OPERATORS)


@dataclass(frozen=True)
class ImportOrder(Strict):
    id: str
    # For a resource that has not been applied yet.
    upload: Upload | None = None


@router.post("/stacks/{stack}/plans", dependencies=[SLOW])
def plan(served: Server, stack: Stack, order: PlanOrder) -> Planned:
    """What the change would do, and why. It changes nothing, though it runs `check` scripts."""
    return served.office.plan(stack, order)


@router.post("/stacks/{stack}/runs", status_code=202, dependencies=[SLOW])
def start_run(
    served: Server, asking: Asked, stack: Stack, order: RunOrder, response: Response
) -> Started:
    """Apply, destroy, roll back, retry, replace or scale. The run is on record when it returns."""
    started = served.office.start(asking, stack, order)
    response.headers["Location"] = f"/v1/{path('stacks', stack, 'runs', started.run)}"
    return started


@router.post("/stacks/{stack}/cancel")
def cancel(around: Around, asking: Asked, stack: Stack) -> Cancelled:
    return once(around, asking, Cancelled, lambda a: Cancelled(operations.cancel(a, stack)))


@router.post("/stacks/{stack}/pause")
def pause(around: Around, asking: Asked, stack: Stack) -> Paused:
    return once(around, asking, Paused, lambda a: Paused(True, pausing.set_paused(a, stack, True)))


@router.post("/stacks/{stack}/resume")
def resume(around: Around, asking: Asked, stack: Stack) -> Paused:
    return once(
        around, asking, Paused, lambda a: Paused(False, pausing.set_paused(a, stack, False))
    )


@router.post("/stacks/{stack}/resources/{resource}/forget")
def forget(around: Around, asking: Asked, stack: Stack, resource: Name) -> Forgotten:
    """Drop the record, and delete nothing."""
    return once(around, asking, Forgotten, lambda a: operations.forget_address(a, stack, resource))


@router.post("/stacks/{stack}/resources/{resource}/import", dependencies=[SLOW])
def import_object(
    served: Server, asking: Asked, stack: Stack, resource: Name, order: ImportOrder
) -> Done:
    return served.office.import_object(asking, stack, resource, order.id, order.upload)


@router.post("/stacks/{stack}/machines/{machine}/retry")
def retry_machine(around: Around, asking: Asked, stack: Stack, machine: Name) -> Done:
    return _done(around, asking, lambda a: operations.retry_machine(a, stack, machine))


@router.post("/stacks/{stack}/machines/{machine}/replace")
def replace_machine(around: Around, asking: Asked, stack: Stack, machine: Name) -> Done:
    """Have it deleted, and its ticket failed."""
    return _done(around, asking, lambda a: operations.replace_machine(a, stack, machine))


def _done(around: Surroundings, asking: Asking, do: Callable[[Surroundings], str]) -> Done:
    return once(around, asking, Done, lambda a: Done(do(a)))
