"""GET /metrics, for Prometheus."""

from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest

from trueup.app.monitoring.metrics import Figures
from trueup.server.api.context import VIEWERS

router = APIRouter(include_in_schema=False)


@router.get("/metrics", dependencies=[VIEWERS])
def metrics(request: Request) -> Response:
    text = generate_latest(Figures(request.app.state.board))
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
