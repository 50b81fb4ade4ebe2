"""Turns templates, and errors, into pages; and serves the few static files."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Coroutine
from importlib import resources
from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from trueup.app.monitoring.board import Board
from trueup.model.errors import InputError, StoreError, TrueupError
from trueup.server.dashboard import layout, wording

ROOT = "/ui"
_SECTIONS = (
    ("", "Overview"),
    ("stacks", "Stacks"),
    ("rollouts", "Rollouts"),
    ("pools", "Pools"),
    ("services", "Services"),
)
_STATIC = {"app.css": "text/css", "app.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}


class NotSignedIn(Exception):
    pass


def url(path: str, /, **query: object) -> str:
    """Names go in the query, since a browser would resolve a `..` or a `/` in a path."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return f"{ROOT}/{path}{'?' * bool(given)}{given}"


def page(request: Request, template: str, code: int = 200, /, **values: Any) -> Response:
    def here(**changes: object) -> str:
        query: dict[str, object] = {**request.query_params, **changes}
        return url(request.url.path.removeprefix(f"{ROOT}/"), **query)

    visitor = getattr(request.state, "visitor", None)
    text = (
        _templates()
        .get_template(template)
        .render(
            values,
            visitor=visitor,
            live=request.method == "GET",
            now=request.app.state.board.around.clock() if code < 400 else None,
            here=here,
        )
    )
    return HTMLResponse(text.encode(errors="replace"), code, _HEADERS)


def message(request: Request, code: int, title: str, text: str, back: str = "") -> Response:
    mood = "good" if code < 400 else "bad"
    return page(
        request, "message.html", code, title=title, text=text, mood=mood, back=back or url("")
    )


class PageRoute(APIRoute):
    """Whatever goes wrong is told as a page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handled(request: Request) -> Response:
            try:
                return await handle(request)
            except NotSignedIn:
                wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
                back = wanted if request.method == "GET" else None
                return RedirectResponse(url("sign-in", next=back), 303)
            except RequestValidationError as error:
                names = ", ".join(str(each["loc"][-1]) for each in error.errors())
                return message(request, 400, "Bad address", f"Missing or wrong: {names}.")
            except HTTPException as error:
                return message(request, error.status_code, "Refused", error.detail)
            except StoreError as error:
                # Where the store is, and what ails it, is not for just anybody.
                known = hasattr(request.state, "visitor")
                text = str(error) if known else "See the daemon's log."
                return message(request, 503, "The store cannot be used", text)
            except TrueupError as error:
                if isinstance(error, InputError) and request.method == "GET":
                    return message(request, 404, "Not found", str(error))
                return message(request, 409, "Nothing was done", str(error))

        return handled


async def _board(request: Request) -> Board:
    board: Board = request.app.state.board
    return board


TheBoard = Annotated[Board, Depends(_board)]
router = APIRouter(route_class=PageRoute)


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in _STATIC:
        raise HTTPException(404, "There is no such file.")
    # Its address changes with its content.
    headers = _HEADERS | {"Cache-Control": "max-age=31536000, immutable"}
    return Response(_file(name), headers=headers, media_type=_STATIC[name])


@functools.cache
def _file(name: str) -> bytes:
    return resources.files(__package__).joinpath("static", name).read_bytes()


@functools.cache
def _asset(name: str) -> str:
    return url(f"static/{name}", v=hashlib.sha256(_file(name)).hexdigest()[:12])


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
    )
    environment.filters.update(wording.FILTERS)
    environment.globals.update(
        url=url, asset=_asset, sections=_SECTIONS, box_width=layout.WIDTH, box_height=layout.HEIGHT
    )
    return environment
