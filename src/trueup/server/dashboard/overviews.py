"""The pages that span all stacks."""

from collections import Counter
from collections.abc import Iterable

from fastapi import APIRouter, Request, Response

from trueup.app.monitoring.board import Standing
from trueup.app.monitoring.overview import Kind, overview
from trueup.app.reading.group_status import GroupStatus
from trueup.app.reading.service_status import ServiceStatus
from trueup.app.reading.status import StackStatus
from trueup.server.dashboard import rendering
from trueup.server.dashboard.listing import mentions, paged
from trueup.server.dashboard.rendering import PageRoute, TheBoard
from trueup.server.dashboard.signing import SIGNED_IN

_FEW, _TROUBLES = 10, 25
_STATES = ("failed", "interrupted", "running", "cancelled", "superseded", "new", "succeeded")

router = APIRouter(route_class=PageRoute, dependencies=[SIGNED_IN])


@router.get("/")
def first(request: Request, board: TheBoard, kind: Kind | None = None, page: int = 1) -> Response:
    found = overview(board)
    counts = Counter(dict.fromkeys(Kind, 0))
    for each in found.troubles:
        counts[each.kind] += each.count
    stacks = [each for each in _statuses(found.stacks) if each.state != "destroyed"]
    pools = [(stack.name, pool) for stack in stacks for pool in stack.pools]
    return rendering.page(
        request,
        "overview.html",
        total=len(found.troubles),
        worst=found.troubles[0].kind if found.troubles else None,
        counts=counts,
        kind=kind,
        troubles=paged([t for t in found.troubles if kind in (None, t.kind)], page, _TROUBLES),
        stacks=paged(stacks, 1, _FEW),
        resources=sum(sum(each.phases.values()) for each in stacks),
        daemons=len({daemon for each in stacks for daemon in each.daemons}),
        rollouts=paged([each for each in _groups(stacks) if each[1].members], 1, _FEW),
        pools=paged(sorted(pools, key=lambda p: (not p[1].in_trouble, -p[1].waiting)), 1, _FEW),
    )


@router.get("/stacks")
def stacks(request: Request, board: TheBoard, text: str = "", page: int = 1) -> Response:
    found = [s for s in _statuses(board.stacks()[0]) if mentions(text, s.name)]
    return rendering.page(request, "stacks.html", stacks=paged(found, page), text=text)


@router.get("/rollouts")
def rollouts(request: Request, board: TheBoard, page: int = 1) -> Response:
    groups = sorted(_groups(_statuses(board.stacks()[0])), key=lambda each: not each[1].members)
    return rendering.page(request, "rollouts.html", groups=paged(groups, page))


@router.get("/services")
def services(request: Request, board: TheBoard, text: str = "", page: int = 1) -> Response:
    found = [
        each
        for stack in _statuses(board.stacks()[0])
        for each in stack.services
        if mentions(text, f"{each.stack}/{each.name}", *(node.name for node in each.nodes))
    ]
    shown = paged(sorted(found, key=lambda each: each.trouble is None), page)
    # Services on other nodes get a table of their own, or it would be mostly empty.
    tables: dict[tuple[str, ...], list[ServiceStatus]] = {}
    for each in shown.items:
        tables.setdefault(tuple(sorted(node.name for node in each.nodes)), []).append(each)
    return rendering.page(request, "services.html", services=shown, tables=tables, text=text)


def _statuses(stacks: Iterable[Standing]) -> list[StackStatus]:
    """Those that may need a look come first."""
    order = {state: place for place, state in enumerate(_STATES)}
    found = (each.status for each in stacks)
    return sorted(found, key=lambda each: order.get(each.state, len(order)))


def _groups(stacks: Iterable[StackStatus]) -> list[tuple[str, GroupStatus]]:
    return [(stack.name, group) for stack in stacks for group in stack.groups]
