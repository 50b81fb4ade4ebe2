"""Puts the routes together, behind the gate."""

from __future__ import annotations

from fastapi import FastAPI

from trueup.server.api import problems
from trueup.server.api.context import Served
from trueup.server.api.gate import LIVENESS, Gate


def build(served: Served) -> FastAPI:
    app = FastAPI(
        title="Trueup",
        version="1",
        openapi_url="/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(problems.HANDLED, problems.of_error),
    )
    app.state.served = served
    app.add_middleware(Gate, served=served)

    @app.get(LIVENESS, tags=["server"])
    async def liveness() -> dict[str, bool]:
        """Needs no key, and does not ask the store."""
        return {"alive": True}

    return app
