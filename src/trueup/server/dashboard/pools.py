"""The pages of all pools, and of one."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from trueup.app.monitoring.overview import queues, troubles_of
from trueup.model.errors import InputError
from trueup.server.dashboard import rendering
from trueup.server.dashboard.charts import SPANS, pool_chart
from trueup.server.dashboard.listing import mentions, paged
from trueup.server.dashboard.rendering import PageRoute, TheBoard
from trueup.server.dashboard.signing import SIGNED_IN

Span = Literal["15m", "1h", "6h", "24h", "7d"]
_CHARTED = 12

router = APIRouter(route_class=PageRoute, dependencies=[SIGNED_IN])


@router.get("/pools")
def all_pools(
    request: Request, board: TheBoard, span: Span = "1h", text: str = "", page: int = 1
) -> Response:
    found = [
        (standing.status.name, pool)
        for standing in board.stacks()[0]
        for pool in standing.status.pools
        if mentions(text, f"{standing.status.name}/{pool.name}", *pool.tags)
    ]
    shown = paged(sorted(found, key=lambda each: not each[1].in_trouble), page, _CHARTED)
    charts = [pool_chart(board.around, stack, p.name, SPANS[span]) for stack, p in shown.items]
    return rendering.page(
        request, "pools.html", pools=shown, charts=charts, spans=SPANS, span=span, text=text
    )


@router.get("/pool")
def one_pool(
    request: Request, board: TheBoard, stack: str, name: str, span: Span = "1h", page: int = 1
) -> Response:
    standing, around = board.stack(stack, whole=False), board.around
    if (pool := next((each for each in standing.status.pools if each.name == name), None)) is None:
        raise InputError(f"no pool '{name}' in '{stack}'")
    heads = [
        each
        for each in standing.status.resources
        if each.machine and each.name == f"{name}.{each.index}"
    ]
    machines = list({each.name: each for each in reversed(heads)}.values())[::-1]
    return rendering.page(
        request,
        "pool.html",
        stack=stack,
        pool=pool,
        troubles=[each for each in troubles_of(standing, around.clock()) if each.pool == name],
        chart=pool_chart(around, stack, name, SPANS[span]),
        queues=queues(around, lambda tags, _: pool.tags.keys() >= set(tags)),
        machines=paged(sorted(machines, key=lambda each: each.error is None), page),
        spans=SPANS,
        span=span,
    )
