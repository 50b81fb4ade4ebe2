"""Retry, replace and forget: first what would happen, and then, once confirmed, the deed."""

from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from trueup.app.serving.previews import VERBS, confirm, preview
from trueup.controllers.stack import StalePlan
from trueup.server.api.context import Server
from trueup.server.dashboard.rendering import PageRoute, message, page, url
from trueup.server.dashboard.signing import Form, SignedIn

router = APIRouter(route_class=PageRoute)


@router.post("/act")
def act(request: Request, served: Server, visitor: SignedIn, form: Form) -> Response:
    if not visitor.may_act:
        raise HTTPException(
            403, f"This needs an operator's key; '{visitor.name}' is a {visitor.role}."
        )
    verb, stack, name = (form.get(field, "") for field in ("verb", "stack", "name"))
    if verb not in VERBS or not name:
        raise HTTPException(400, f"The form should name a resource and one of {', '.join(VERBS)}.")
    office, around, back = served.office, served.around, url("resource", stack=stack, name=name)
    if agreed := form.get("agreed"):
        with suppress(StalePlan):
            done = confirm(office, around, visitor.name, verb, stack, name, agreed)
            if isinstance(done, int):
                return RedirectResponse(url("run", stack=stack, number=done), 303)
            return message(request, 200, "Done", done, back)
    found = preview(office, around, verb, stack, name)
    values = {"verb": verb, "stack": stack, "name": name, "changed": bool(agreed)}
    return page(request, "confirm.html", preview=found, back=back, **values)
