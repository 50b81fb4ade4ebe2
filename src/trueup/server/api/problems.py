"""Every error as application/problem+json (RFC 9457), quoting none of the request's values."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match

from trueup.app.addresses import NoSuchStack
from trueup.app.missing import NotFound
from trueup.app.pools.tickets import NoSuchTicket
from trueup.app.serving.once import KeyReused
from trueup.controllers.stack import StalePlan
from trueup.model.errors import DriverError, InputError, Mistake, StoreError, TrueupError

MEDIA_TYPE = "application/problem+json"
_MOST_MISTAKES = 20
# The first that fits.
_KINDS: Sequence[tuple[type[Exception], int, str]] = (
    (NoSuchStack, 404, "no-such-stack"),
    (NoSuchTicket, 404, "not-found"),
    (NotFound, 404, "not-found"),
    (KeyReused, 422, "idempotency-key-reused"),
    (InputError, 400, "bad-input"),
    (StalePlan, 409, "stale-plan"),
    (StoreError, 503, "store-unavailable"),
    (DriverError, 502, "failed"),
    (TrueupError, 409, "failed"),
    (OSError, 500, "failed"),
)


@dataclass(frozen=True, slots=True)
class Problem:
    type: str
    title: str
    status: int
    detail: str
    # For programs to tell problems of one status apart.
    code: str
    errors: tuple[Mistake, ...]


def problem(
    status: int,
    detail: str,
    code: str | None = None,
    errors: Sequence[Mistake] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    title = HTTPStatus(status).phrase
    code = code or title.lower().replace(" ", "-")
    body = Problem("about:blank", title, status, detail, code, tuple(errors))
    return Response(json.dumps(asdict(body)), status, headers, MEDIA_TYPE)


async def of_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405:
        # Starlette names only the methods of the first route that has the path.
        allowed = ", ".join(each for each in ("GET", "POST") if _is_routed(request, each))
        return problem(405, f"this takes {allowed}", headers={"Allow": allowed})
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        mistakes = [_mistake(each) for each in error.errors()[:_MOST_MISTAKES]]
        return problem(422, "; ".join(map(str, mistakes)), "bad-input", mistakes)
    status, code = next((s, c) for kind, s, c in _KINDS if isinstance(error, kind))
    return problem(status, str(error), code, getattr(error, "mistakes", ()))


HANDLED = (HTTPException, RequestValidationError, TrueupError, OSError)


def _is_routed(request: Request, method: str) -> bool:
    scope = {**request.scope, "method": method}
    return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)


def _mistake(error: Mapping[str, Any]) -> Mistake:
    message = error["msg"]
    if error["type"] == "union_tag_invalid":
        message = f"`kind` should be one of {error['ctx']['expected_tags']}"
    return Mistake(f"{'.'.join(str(part)[:100] for part in error['loc'])}: {message}")
