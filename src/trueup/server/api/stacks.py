"""Routes that read stacks, and their resources, groups and pools."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Query

from trueup.app.addresses import stack_names, stored_stack
from trueup.app.pools import machines, pool_notes, pool_status
from trueup.app.reading import graphs, listing, status, why
from trueup.app.reading.group_status import GroupStatus
from trueup.app.serving.replies import Graph, Outputs, Page, PoolsNote
from trueup.engine.surroundings import Surroundings
from trueup.server.api import shapes
from trueup.server.api.context import VIEWERS, Around
from trueup.server.api.shapes import Name, Paging, Stack

router = shapes.router("stacks", VIEWERS)


@dataclass(frozen=True, slots=True)
class StackPool:
    stack: str
    pool: pool_status.PoolStatus


@router.get("/stacks")
def list_stacks(around: Around, paging: Paging) -> Page[status.StackStatus]:
    """Without their resources."""
    with around.store.read() as transaction:
        names = paging.of(stack_names(transaction), str)
    return Page([get_stack(around, name) for name in names.items], names.next)


@router.get("/stacks/{stack}")
def get_stack(around: Around, stack: Stack, resources: bool = False) -> status.StackStatus:
    """With `resources`, all of them as of one moment, and its pools' machines."""
    found = status.stack_status(around, stack, whole=resources)
    return found if resources else replace(found, resources=())


@router.get("/stacks/{stack}/outputs")
def get_outputs(around: Around, stack: Stack) -> Outputs:
    """Hidden values are masked."""
    return Outputs(dict(status.outputs(around, stack)))


@router.get("/stacks/{stack}/why")
def explain(
    around: Around, stack: Stack, resource: Annotated[str | None, Query(max_length=1000)] = None
) -> why.Explanation:
    found = why.why(around, stack, resource)
    return replace(found, stack=replace(found.stack, resources=()))


@router.get("/stacks/{stack}/graph")
def get_graph(around: Around, stack: Stack) -> Graph:
    return Graph(graphs.nodes(around, stack))


@router.get("/stacks/{stack}/resources")
def list_resources(around: Around, stack: Stack, paging: Paging) -> Page[status.ResourceStatus]:
    """By name. `limit` counts names, and a name that is being replaced has two entries."""
    return Page(*listing.resources(around, stack, paging.after, paging.limit))


@router.get("/stacks/{stack}/resources/{resource}")
def get_resource(around: Around, stack: Stack, resource: Name) -> listing.Addressed:
    return listing.addressed(around, stack, resource)


@router.get("/stacks/{stack}/groups")
def list_groups(around: Around, stack: Stack, paging: Paging) -> Page[GroupStatus]:
    return paging.of(
        status.stack_status(around, stack, whole=False).groups, lambda group: group.name
    )


@router.get("/stacks/{stack}/machines")
def list_machines(around: Around, stack: Stack, paging: Paging) -> Page[listing.PoolMachine]:
    """Those of its pools."""
    _require(around, stack)
    found = [listing.PoolMachine.of(each) for each in machines.list_machines(around, stack)]
    return paging.of(found, lambda machine: machine.name)


@router.get("/stacks/{stack}/pools-note")
def get_pools_note(around: Around, stack: Stack) -> PoolsNote:
    """Why its pools do nothing for now, if so."""
    _require(around, stack)
    return PoolsNote(pool_notes.unattended(around, stack))


@router.get("/pools")
def list_pools(around: Around, paging: Paging) -> Page[StackPool]:
    found = [StackPool(*each) for each in listing.pools(around)]
    return paging.of(found, lambda each: f"{each.stack}/{each.pool.name}")


def _require(around: Surroundings, stack: str) -> None:
    with around.store.read() as transaction:
        stored_stack(transaction, stack)
