"""The lab's Heat, as a yardstick."""

import contextlib
import time
import uuid
from pathlib import Path

import yaml

from tests.support.openstack.client import ApiError

SERVICE = "orchestration"
PATIENCE = 1800


def why_absent(api):
    """None if Heat answers."""
    try:
        api("GET", SERVICE, "/stacks")
    except (KeyError, OSError, ApiError) as error:
        return f"the lab has no Heat ({error}); start it with `lab/openstack-lab up --heat`"
    return None


def included(path):
    """The files that a template names, by the names that it uses. Heat's client uploads them."""
    files = {}

    def visit(value):
        if isinstance(value, list):
            for item in value:
                visit(item)
        for key, item in value.items() if isinstance(value, dict) else ():
            nested = key == "type" and isinstance(item, str) and item.endswith(".yaml")
            if key == "get_file" or nested:
                files[item] = (path.parent / item).read_text()
            if nested:
                files.update(included(path.parent / item))
            visit(item)

    visit(yaml.safe_load(path.read_text()))
    return files


class HeatStack:
    """A context manager that deletes the stack on the way out."""

    def __init__(self, api, path: Path, parameters=None, *, name=None, poll=0.5):
        self._api = api
        self._name = name or f"heat-{uuid.uuid4().hex[:8]}"
        self._poll = poll
        self._url = None
        self._body = {
            "template": path.read_text(),
            "files": included(path),
            "parameters": parameters or {},
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.delete()

    def create(self):
        made = self._api("POST", SERVICE, "/stacks", self._body | {"stack_name": self._name})
        self._url = f"/stacks/{self._name}/{made['stack']['id']}"
        self._wait("CREATE")
        return self

    def update(self):
        self._api("PUT", SERVICE, self._url, self._body)
        self._wait("UPDATE")

    def delete(self):
        if self._url:
            self._api.discard(SERVICE, self._url)
            with contextlib.suppress(_Gone):
                self._wait("DELETE")
            self._url = None

    def outputs(self):
        """An output that Heat cannot work out is a HeatError."""
        return {
            each["output_key"]: HeatError(each["output_error"])
            if each.get("output_error")
            else each["output_value"]
            for each in self._api("GET", SERVICE, self._url)["stack"]["outputs"]
        }

    def _wait(self, action):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                # Resolving outputs would make Heat call the other services.
                stack = self._api("GET", SERVICE, f"{self._url}?resolve_outputs=false")["stack"]
            except ApiError as error:
                if error.status == 404:
                    raise _Gone(f"stack {self._name} is gone") from None
                raise
            if stack["stack_status"] == f"{action}_COMPLETE":
                return
            if stack["stack_status"] == f"{action}_FAILED":
                raise HeatError(stack["stack_status_reason"])
            time.sleep(self._poll)
        raise TimeoutError(f"Heat did not finish its {action}")


class HeatError(Exception):
    pass


class _Gone(HeatError):
    pass
