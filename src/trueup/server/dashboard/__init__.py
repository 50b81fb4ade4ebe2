"""The dashboard: pages made on the server, under /ui, that a little script keeps current."""

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import RedirectResponse

from trueup.app.monitoring.board import Board
from trueup.engine.surroundings import Surroundings
from trueup.server import metrics
from trueup.server.dashboard import actions, overviews, pools, rendering, signing, stacks


def mount(app: FastAPI, around: Surroundings) -> None:
    app.state.board = Board(around)
    router = APIRouter(include_in_schema=False)
    for module in (signing, overviews, stacks, pools, actions, rendering):
        router.include_router(module.router, prefix=rendering.ROOT)

    @router.get("/")
    @router.get(rendering.ROOT)
    async def home() -> Response:
        return RedirectResponse(rendering.url(""))

    app.include_router(router)
    # They share what is remembered of each stack.
    app.include_router(metrics.router)
