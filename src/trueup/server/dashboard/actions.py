"""Retry, replace and forget: first what would happen, and then, once confirmed, the deed."""

from fastapi import APIRouter, HTTPException, Request, Response

from trueup.app.previews import VERBS, preview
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
    found, back = preview(served.around, verb, stack, name), url("resource", stack=stack, name=name)
    # It also differs once this has been done, so a form that is sent twice acts once.
    if form.get("agreed") != found.digest:
        values = {"verb": verb, "stack": stack, "name": name, "changed": "agreed" in form}
        return page(request, "confirm.html", preview=found, back=back, **values)
    outcome = served.office.act(visitor.name, verb, stack, name)
    return message(request, 200, f"{verb.capitalize()} {stack}/{name}", outcome, back)
