"""A server's state: waiting for its tasks, stopping it and starting it."""

from __future__ import annotations

from trueup.drivers.openstack import kinds
from trueup.drivers.openstack.api import Api
from trueup.drivers.openstack.base import mend
from trueup.drivers.openstack.connection import Raw
from trueup.model.driver import Step

TASK = "OS-EXT-STS:task_state"
_PASSING = ("BUILD", "REBUILD", "RESIZE", "REVERT_RESIZE", "MIGRATING", "REBOOT", "HARD_REBOOT")
_WAKE = {
    "PAUSED": "unpause",
    "SUSPENDED": "resume",
    "SHELVED": "unshelve",
    "SHELVED_OFFLOADED": "unshelve",
}


def is_idle(server: Raw) -> bool:
    return server["status"] not in (*_PASSING, "UNKNOWN") and not server.get(TASK)


# Nova refuses most requests during a task. As the first step, this follows each of the others.
IDLE = Step("wait for Nova", lambda found: is_idle(found.raw))
ACTIVE = Step("wait until active", lambda found: found.raw["status"] == "ACTIVE")


def start(api: Api) -> Step:
    return mend(
        "start",
        lambda server: server["status"] == "SHUTOFF",
        lambda server, _: api.act(kinds.SERVERS, server["id"], "os-start"),
    )


def wake(api: Api) -> Step:
    """Nova changes a server only while it is running or stopped."""
    return mend(
        "wake",
        lambda server: _WAKE.get(server["status"], ""),
        lambda server, action: api.act(kinds.SERVERS, server["id"], action),
    )


def stop(api: Api) -> Step:
    return mend(
        "stop",
        lambda server: server["status"] == "ACTIVE",
        lambda server, _: api.act(kinds.SERVERS, server["id"], "os-stop"),
    )
