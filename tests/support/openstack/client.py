"""Plain requests to the lab. Tests judge by these, so they share no code with what is tested."""

import http.client
import json
import os
import time
from pathlib import Path
from urllib.parse import urlsplit

PATIENCE = 180
MICROVERSIONS = {"compute": "compute 2.79", "volumev3": "volume 3.60"}


class NoLab(Exception):
    pass


class ApiError(Exception):
    def __init__(self, request, status, body):
        super().__init__(f"{request}: {status} {body.decode(errors='replace')}")
        self.status = status


def send(method, url, body, headers):
    """The status, body and headers of the reply."""
    parts = urlsplit(url)
    if parts.hostname != "127.0.0.1":
        raise ValueError(f"the lab is on 127.0.0.1, and {url} is not")
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    try:
        connection.request(method, url.partition(parts.netloc)[2] or "/", body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read(), dict(reply.getheaders())
    finally:
        connection.close()


def eventually(what, condition):
    """The first true result of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.4)
    return result


class Client:
    """`client("GET", "compute", "/servers")`. Paths follow the service's version and project."""

    def __init__(self, auth_url, name, password):
        self.auth_url = auth_url
        named = {"name": name, "domain": {"id": "default"}}
        user = {"user": named | {"password": password}}
        identity = {"methods": ["password"], "password": user}
        login = json.dumps({"auth": {"identity": identity, "scope": {"project": named}}})
        status, body, headers = send(
            "POST", f"{auth_url}/auth/tokens", login, {"Content-Type": "application/json"}
        )
        if status != 201:
            raise ApiError("logging in", status, body)
        self._token = {k.lower(): v for k, v in headers.items()}["x-subject-token"]
        token = json.loads(body)["token"]
        self.project_id = token["project"]["id"]
        self.endpoints = {
            service["type"]: endpoint["url"].rstrip("/")
            for service in token["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == "public"
        }

    def __call__(self, method, service, path, body=None):
        headers = {"X-Auth-Token": self._token, "Accept": "application/json"}
        if service in MICROVERSIONS:
            headers["OpenStack-API-Version"] = MICROVERSIONS[service]
        if body is not None:
            headers["Content-Type"] = "application/json"
            body = json.dumps(body)
        version = {"network": "/v2.0", "image": "/v2"}.get(service, "")
        status, answer, _ = send(method, self.endpoints[service] + version + path, body, headers)
        if status >= 300:
            raise ApiError(f"{method} {service}{path}", status, answer)
        return json.loads(answer) if answer.startswith(b"{") else None

    def create(self, service, kind, **fields):
        """`create("network", "security_group", name="web")` gives the new object."""
        return self("POST", service, f"/{kind.replace('_', '-')}s", {kind: fields})[kind]

    def discard(self, service, path):
        try:
            self("DELETE", service, path)
        except ApiError as error:
            if error.status != 404:
                raise


def find_lab():
    """An administrator's client for the running lab. Raises NoLab."""
    state = Path(os.environ.get("OPENSTACK_LAB_DIR") or "/var/tmp/openstack-lab")
    try:
        auth = json.loads((state / "clouds.yaml").read_text())["clouds"]["lab-admin"]["auth"]
        return Client(auth["auth_url"], auth["username"], auth["password"])
    except (OSError, ApiError) as error:
        raise NoLab(
            f"no OpenStack lab is up ({error}); start one with `lab/openstack-lab up`"
        ) from None
