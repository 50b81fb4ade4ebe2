"""What every request passes before any of it is parsed: its key, its rate and its size."""

from __future__ import annotations

import asyncio
import math
import time
import traceback
from collections import OrderedDict

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueup.app.serving import keys
from trueup.model.keys import Key, Role
from trueup.server.api import problems
from trueup.server.api.context import Served

LIVENESS = "/healthz"
# The dashboard signs its users in by itself.
_DASHBOARD = "/ui"
# Room for the largest upload in base64.
LARGEST_BODY, LARGEST_SMALL_BODY = 48 << 20, 256 << 10
_LONGEST_SILENCE = 30.0
_BURST_SECONDS = 5
_MOST_BUCKETS = 10_000
_HEADERS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))


class Rates:
    """A token bucket for each caller."""

    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def delay(self, who: str, now: float) -> float:
        """0 if this request may pass, or else the seconds until one may."""
        full = self._rate * _BURST_SECONDS
        tokens, then = self._buckets.pop(who, (full, now))
        tokens = min(tokens + (now - then) * self._rate, full)
        self._buckets[who] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > _MOST_BUCKETS:
            self._buckets.popitem(last=False)
        return max(1 - tokens, 0) / self._rate


class Gate:
    """A route is behind a key unless it is named here, so none can be left open by mistake."""

    def __init__(self, app: ASGIApp, served: Served) -> None:
        self._app = app
        self._served = served
        self._rates = Rates(served.rate_limit)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, status = Request(scope), 0

        async def telling(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, given = message["status"], dict(message["headers"])
                message["headers"] += [each for each in _HEADERS if each[0] not in given]
            await send(message)

        try:
            largest = await self._admit(request)
            await self._app(scope, _bounded(receive, largest), telling)
        except Exception as error:
            refusal = await self._refusal(request, error)
            if not status:
                await refusal(scope, receive, telling)
        self._log(request, status)

    async def _admit(self, request: Request) -> int:
        """Returns how large its body may be."""
        path, key = request.scope["path"], None
        if path == LIVENESS:
            return 0
        needs_key = not (path in ("/", _DASHBOARD) or path.startswith(f"{_DASHBOARD}/"))
        if needs_key:
            key = request.state.key = await self._identify(request)
        # By address only without a key, so that nobody behind a proxy can use up another's rate.
        who = key.name if key else f"{needs_key} {request.client.host if request.client else ''}"
        if delay := self._rates.delay(who, time.monotonic()):
            detail = f"more than {self._served.rate_limit} requests a second; slow down"
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(delay))})
        if needs_key and key is None:
            detail = "the API key is missing, wrong or revoked"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if "\0" in path or b"%00" in request.scope["query_string"]:
            raise HTTPException(400, "the address holds a NUL")
        largest = LARGEST_BODY if key and key.role is Role.OPERATOR else LARGEST_SMALL_BODY
        if int(request.headers.get("content-length", 0)) > largest:
            raise _too_large(largest)
        return largest

    async def _identify(self, request: Request) -> Key | None:
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        request.state.digest = keys.digest(text.strip())
        return await run_in_threadpool(keys.identify, self._served.around, request.state.digest)

    async def _refusal(self, request: Request, error: Exception) -> Response:
        if isinstance(error, problems.HANDLED):
            if not isinstance(error, HTTPException) and not getattr(request.state, "key", None):
                # Where the store is, and what ails it, is not for just anybody.
                self._served.journal.say("error", f"cannot check an API key: {error}")
                return problems.problem(503, "the store cannot be used", "store-unavailable")
            return await problems.of_error(request, error)
        # Without its message, which may quote a secret that nothing has been told to mask yet.
        frames = "".join(traceback.format_tb(error.__traceback__))
        cause = f"internal error: {type(error).__name__}"
        self._served.journal.say("error", f"{_named(request)} failed: {cause}\n{frames}")
        return problems.problem(500, f"{cause}; see the server's log", "failed")

    def _log(self, request: Request, status: int) -> None:
        key = getattr(request.state, "key", None)
        level = "info" if key and request.method != "GET" else "debug"
        by = f" by {key.name}" if key else ""
        self._served.journal.say(level, f"{_named(request)}{by}: {status}")


def _named(request: Request) -> str:
    """A path that no route knows may be anything, even a key that was pasted by mistake."""
    return f"{request.method} {request.scope['path'] if 'route' in request.scope else '-'}"


def _bounded(receive: Receive, largest: int) -> Receive:
    size, more = 0, True

    async def bounded() -> Message:
        nonlocal size, more
        try:
            async with asyncio.timeout(_LONGEST_SILENCE if more else None):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "the rest of the request did not come") from None
        size, more = size + len(message.get("body", b"")), message.get("more_body", False)
        if size > largest:
            raise _too_large(largest)
        return message

    return bounded


def _too_large(largest: int) -> HTTPException:
    return HTTPException(413, f"the request is larger than the limit of {largest:,} bytes")
