"""What a route can ask for: the store, the caller, and the caller's idempotency key."""

import hmac
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request
from fastapi.security import HTTPBearer

from trueup.app.background.journal import Journal
from trueup.app.serving.office import Office
from trueup.app.serving.once import Asking
from trueup.engine.surroundings import Surroundings
from trueup.model.keys import Key, Role
from trueup.server.api.pulse import Pulse

_MOST_SLOW = 16
# It only puts the scheme into the OpenAPI document: the gate has checked the key.
_BEARER = Depends(HTTPBearer(scheme_name="key", auto_error=False))


@dataclass(frozen=True, slots=True)
class Served:
    around: Surroundings
    journal: Journal
    office: Office
    pulse: Pulse
    # Requests a second, for each key.
    rate_limit: int


async def _served(request: Request) -> Served:
    served: Served = request.app.state.served
    return served


async def _around(request: Request) -> Surroundings:
    return (await _served(request)).around


def _allowing(*roles: Role) -> Callable[..., Awaitable[Key]]:
    async def caller(request: Request, _: Annotated[object, _BEARER]) -> Key:
        key: Key = request.state.key
        if key.role not in roles:
            needed = " or ".join(roles)
            raise HTTPException(403, f"this needs the role {needed}; '{key.name}' is a {key.role}")
        return key

    return caller


async def _asking(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(
            pattern=r"^[!-~]{1,200}$",
            description="The same request with the same key is done once, and answered alike.",
        ),
    ] = None,
) -> Asking:
    # Keyed with what is stored nowhere, or a hidden parameter could be guessed from the digest.
    text = request.headers["authorization"].partition(" ")[2].strip()
    asked = f"{request.method} {request.scope['path']}\n".encode() + await request.body()
    digest = hmac.new(text.encode(), asked, "sha256").hexdigest()
    return Asking(request.state.key.name, idempotency_key, digest)


async def _slow(request: Request) -> AsyncIterator[None]:
    state = request.app.state
    if state.slow >= _MOST_SLOW:
        detail = f"{_MOST_SLOW} plans or surveys are being made already"
        raise HTTPException(429, detail, {"Retry-After": "1"})
    state.slow += 1
    try:
        yield
    finally:
        state.slow -= 1


# For what waits for providers: it must leave threads for the other requests.
SLOW = Depends(_slow)
VIEWERS = Depends(_allowing(Role.VIEWER, Role.OPERATOR))
BORROWERS = Depends(_allowing(Role.BORROWER, Role.OPERATOR))
OPERATORS = Depends(_allowing(Role.OPERATOR))
ANYBODY = Depends(_allowing(*Role))

Server = Annotated[Served, Depends(_served)]
Around = Annotated[Surroundings, Depends(_around)]
Caller = Annotated[Key, ANYBODY]
Asked = Annotated[Asking, Depends(_asking)]
