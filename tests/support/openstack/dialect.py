"""What the fault proxy needs to know of OpenStack's APIs.

A request is named by its method and its path, without service, version, project, ids or query:

    POST /servers        GET /servers/detail        DELETE /servers/{id}/os-interface/{id}
    PUT /ports/{id}      POST /auth/tokens          POST /servers/{id}/action os-stop
    GET /compute         (version discovery has the name of its service)
"""

import json
import re
from dataclasses import dataclass

from tests.support.wire import Reply

_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_VERSION = re.compile(r"v\d(\.\d+)?")
# What follows these is a name that the client chose.
_NAMED = {"os-keypairs", "tags", "metadata"}


@dataclass(frozen=True)
class Refusal:
    """An error for `proxy.fail`. `kind` is Neutron's `type`, such as `OverQuota`."""

    status: int
    message: str
    kind: str = "Error"


THROTTLED = Refusal(429, "Too many requests.")
UNAVAILABLE = Refusal(503, "The service is unavailable.")
UNAUTHORIZED = Refusal(401, "The request you have made requires authentication.")


def service_of(request):
    return request.path.partition("?")[0].split("/")[1]


class Dialect:
    throttled = THROTTLED

    def classify(self, request):
        service, *parts = request.path.partition("?")[0].strip("/").split("/")
        if parts and _VERSION.fullmatch(parts[0]):
            del parts[0]
        if parts and _ID.fullmatch(parts[0]):
            del parts[0]
        words = [
            "{id}" if _ID.fullmatch(part) or before in _NAMED else part.removesuffix(".json")
            for before, part in zip(["", *parts], parts, strict=False)
        ]
        action = f"{request.method} /{'/'.join(words) or service}"
        if words[-1:] == ["action"]:
            action += " " + next(iter(json.loads(request.body)))
        return action, request.method not in ("GET", "HEAD") and words != ["auth", "tokens"]

    def refuse(self, request, error):
        service = service_of(request)
        if service == "network":
            body = {"NeutronError": {"type": error.kind, "message": error.message, "detail": ""}}
        else:
            wrapper = "error" if service == "identity" else "computeFault"
            body = {wrapper: {"code": error.status, "message": error.message}}
        return Reply(error.status, json.dumps(body).encode(), {"Content-Type": "application/json"})
