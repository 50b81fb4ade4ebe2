"""The pages of one stack, one of its resources, and one of its runs."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from trueup.app.monitoring.overview import troubles_of
from trueup.app.reading import timeline
from trueup.app.reading.log_tails import log_tail
from trueup.model.errors import InputError, did_you_mean
from trueup.server.dashboard import charts, graph, listing, rendering
from trueup.server.dashboard.listing import mentions, paged
from trueup.server.dashboard.rendering import PageRoute, TheBoard
from trueup.server.dashboard.signing import SIGNED_IN

_FEW, _MOST_EVENTS = 10, 1000
_ORDERS: Mapping[str, Callable[[timeline.Lane], Any]] = {
    "earliest": lambda lane: lane.start,
    "slowest": lambda lane: lane.start - lane.end,
    "failed": lambda lane: (lane.outcome != "failed", lane.outcome is not None),
}

router = APIRouter(route_class=PageRoute, dependencies=[SIGNED_IN])


@router.get("/stack")
def of_stack(
    request: Request,
    board: TheBoard,
    stack: str,
    text: str = "",
    state: str = "",
    group: str = "",
    like: str = "",
    page: int = 1,
    troubles: int = 1,
    runs: int = 1,
) -> Response:
    standing = board.stack(stack)
    wrong = troubles_of(standing, board.around.clock())
    found = listing.matching(standing, text, state, group)
    if like:
        alike = {name for each in wrong if like in each.resources for name in each.resources}
        found = [each for each in found if each.name in alike]
    filtered = bool(text or state or group or like)
    return rendering.page(
        request,
        "stack.html",
        status=standing.status,
        explanation=standing.explanation,
        troubles=paged(wrong, troubles, _FEW),
        graph=graph.of_stack(standing, found),
        rollouts=[(stack, each) for each in standing.status.groups if each.members][:_FEW],
        rows=paged(listing.rows(found, fold=not filtered), page),
        runs=paged(timeline.list_runs(board.around, stack), runs, _FEW),
        conditions=listing.CONDITIONS,
        filtered=filtered,
        text=text,
        state=state,
        group=group,
        like=like,
    )


@router.get("/resource")
def of_resource(
    request: Request, board: TheBoard, stack: str, name: str, page: int = 1
) -> Response:
    standing = board.stack(stack)
    status, found = standing.status, standing.by_name.get(name, ())
    events = timeline.resource_events(board.around, stack, name, _MOST_EVENTS)
    if not (found or events):
        raise InputError(f"no resource '{name}' in '{stack}'{did_you_mean(name, standing.by_name)}")
    return rendering.page(
        request,
        "resource.html",
        stack=stack,
        name=name,
        found=found,
        attended=status.attended,
        explanation=standing.explain(name) if found else None,
        groups=[(stack, each) for each in status.groups if each.name == name],
        pools=[(stack, each) for each in status.pools if each.name == name],
        services=[each for each in status.services if each.name == name],
        graph=graph.around(standing, name),
        log=log_tail(board.around, stack, name),
        events=paged(events, page, 2 * _FEW),
    )


@router.get("/run")
def of_run(
    request: Request,
    board: TheBoard,
    stack: str,
    number: int,
    text: str = "",
    order: Literal["earliest", "slowest", "failed"] | None = None,
    page: int = 1,
    events: int = 1,
) -> Response:
    found = timeline.timeline(board.around, stack, number)
    run = found.run
    lanes = [each for each in found.lanes if mentions(text, each.resource)]
    # What failed must not be lost on the ninetieth page.
    buried = any(each.outcome == "failed" for each in lanes[listing.PAGE :])
    order = order or ("failed" if buried else "earliest")
    told = [each for each in found.events if mentions(text, each.resource)]
    return rendering.page(
        request,
        "run.html",
        stack=stack,
        timeline=found,
        state=run.verdict.ending if run.verdict else board.stack(stack, whole=False).status.state,
        ticks=charts.ticks(found.until - run.started),
        lanes=paged(sorted(lanes, key=_ORDERS[order]), page),
        events=paged(told[::-1], events, 2 * _FEW),
        text=text,
        order=order,
        orders=_ORDERS,
    )
