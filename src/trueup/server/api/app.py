"""Puts the routes together, behind the gate."""

from __future__ import annotations

from typing import Any

from fastapi import FastAPI

from trueup.server import dashboard
from trueup.server.api import actions, history, keys, orphans, problems, services, stacks, tickets
from trueup.server.api.context import Served
from trueup.server.api.gate import LIVENESS, Gate


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        # FastAPI files every model under the media type of the route's success.
        for operation in (each for path in document["paths"].values() for each in path.values()):
            for status in {"4XX", "5XX"}.intersection(operation["responses"]):
                schema = {"$ref": "#/components/schemas/Problem"}
                operation["responses"][status]["content"] = {
                    problems.MEDIA_TYPE: {"schema": schema}
                }
        return document


def build(served: Served) -> FastAPI:
    app = _App(
        title="Trueup",
        version="1",
        openapi_url="/v1/openapi.json",
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(problems.HANDLED, problems.of_error),
    )
    app.state.served, app.state.slow = served, 0
    app.add_middleware(Gate, served=served)

    @app.get(LIVENESS, tags=["server"])
    async def liveness() -> dict[str, bool]:
        """Needs no key, and does not ask the store."""
        return {"alive": True}

    for routes in stacks, history, actions, services, tickets, orphans, keys:
        app.include_router(routes.router)
    dashboard.mount(app, served.around)
    return app
