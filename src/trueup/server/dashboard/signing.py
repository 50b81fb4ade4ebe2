"""Signing in and out, and the checks that a form was sent from one of these pages."""

import hmac
import re
import secrets
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from trueup.app.serving import sign_ins
from trueup.model.errors import InputError
from trueup.model.keys import Role
from trueup.server.api.context import Around
from trueup.server.dashboard.rendering import ROOT, NotSignedIn, PageRoute, page, url

_OWN_PAGE = re.compile(rf"{ROOT}/[a-z]*(\?[!-~]*)?")
_FORGED = "This form did not come from the dashboard, or is out of date. Reload the page."

router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str
    role: Role
    csrf: str

    @property
    def may_act(self) -> bool:
        return self.role is Role.OPERATOR


def _cookie(around: Around) -> str:
    # Browsers share cookies between ports, and one machine may serve several stores.
    return f"trueup-{around.store.id}"


def _csrf(token: str) -> str:
    return hmac.new(token.encode(), b"csrf", "sha256").hexdigest()


def _visitor(request: Request, around: Around) -> Visitor:
    token = request.cookies.get(_cookie(around), "")
    if (key := sign_ins.identify(around, token)) is None:
        raise NotSignedIn
    request.state.visitor = visitor = Visitor(key.name, key.role, _csrf(token))
    return visitor


async def _form(request: Request, around: Around) -> dict[str, str]:
    """Only with the token that goes with the cookie, which no other site can read."""
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    token = request.cookies.get(_cookie(around), "")
    matches = hmac.compare_digest(form.get("csrf", "").encode(), _csrf(token).encode())
    # Another port of this host can plant a cookie, but cannot forge this header.
    own = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (token and matches and own):
        raise HTTPException(403, _FORGED)
    if any("\0" in each for each in form.values()):
        raise HTTPException(400, "The form holds a NUL.")
    return form


SIGNED_IN = Depends(_visitor)
SignedIn = Annotated[Visitor, SIGNED_IN]
Form = Annotated[dict[str, str], Depends(_form)]


@router.get("/sign-in")
def ask_for_key(request: Request, around: Around, next: str = "") -> Response:
    # Until the sign-in, the cookie holds a token that stands for nobody.
    token = request.cookies.get(_cookie(around), "")
    if sign_ins.identify(around, token):
        return RedirectResponse(_own(next), 303)
    token = token if re.fullmatch(r"[\w-]{43}", token, re.ASCII) else secrets.token_urlsafe(32)
    reply = page(request, "sign_in.html", csrf=_csrf(token), next=next, refusal=None)
    return _with_cookie(request, around, reply, token)


@router.post("/sign-in")
def sign_in(request: Request, around: Around, form: Form) -> Response:
    next = form.get("next", "")
    try:
        token = sign_ins.begin(around, form.get("key", "").strip())
    except InputError as error:
        return page(request, "sign_in.html", 403, csrf=form["csrf"], next=next, refusal=str(error))
    return _with_cookie(request, around, RedirectResponse(_own(next), 303), token)


@router.post("/sign-out")
def sign_out(request: Request, around: Around, _: SignedIn, __: Form) -> Response:
    sign_ins.end(around, request.cookies[_cookie(around)])
    reply = RedirectResponse(url("sign-in"), 303)
    reply.delete_cookie(_cookie(around), ROOT)
    return reply


def _own(address: str) -> str:
    return address if _OWN_PAGE.fullmatch(address) else url("")


def _with_cookie(request: Request, around: Around, reply: Response, token: str) -> Response:
    # Lax, so that a link from an alert arrives signed in. No GET changes anything.
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    reply.set_cookie(
        _cookie(around), token, path=ROOT, secure=secure, httponly=True, samesite="lax"
    )
    return reply
