"""A minimal OpenStack client, so that the lab needs only the standard library."""

import json
import urllib.error
import urllib.request

from .settings import PASSWORD, URL, LabError


class Api:
    """The little of an OpenStack client that filling and checking the lab needs."""

    def __init__(self, user):
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.token = ""
        named = {"name": user, "domain": {"id": "default"}}
        reply = self(
            "POST",
            "keystone",
            "/v3/auth/tokens",
            {
                "auth": {
                    "identity": {
                        "methods": ["password"],
                        "password": {"user": dict(named, password=PASSWORD)},
                    },
                    "scope": {"project": named},
                }
            },
        )
        self.project = reply["token"]["project"]["id"]

    def __call__(self, method, service, path, body=None):
        raw = isinstance(body, bytes)
        request = urllib.request.Request(
            URL[service] + path,
            body if raw or body is None else json.dumps(body).encode(),
            {
                "X-Auth-Token": self.token,
                "Accept": "application/json",
                "Content-Type": "application/octet-stream" if raw else "application/json",
            },
            method=method,
        )
        try:
            with self.opener.open(request, timeout=240) as reply:
                self.token = reply.headers.get("X-Subject-Token", self.token)
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            answer = f"{error.code} {error.read().decode()}"
            raise LabError(f"{method} {service}{path}: {answer}") from None
        except OSError as error:
            raise LabError(f"{method} {service}{path}: {error}") from None

    def ensure(self, service, prefix, kind, match=("name",), **fields):
        """The id of the object that agrees on the `match` fields, created if there is none."""
        path = f"{prefix}/{kind}s"
        for found in self("GET", service, path)[kind + "s"]:
            if all(found.get(key) == fields[key] for key in match):
                return found["id"]
        return self("POST", service, path, {kind: fields})[kind]["id"]
