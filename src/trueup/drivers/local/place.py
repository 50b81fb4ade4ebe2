"""The scope of local types: a machine, a user, a folder and the cloud that scripts talk to."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import re
import socket
import sys
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from trueup.model.driver import Driver, S, Scope, Sighting, Target
from trueup.model.errors import DriverError, ErrorClass

# They say where to look, never who is asking: a scope is stored in the clear.
CLOUD_VARIABLES = (
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_EC2",
    "OS_CLOUD",
    "OS_AUTH_URL",
    "OS_REGION_NAME",
    "OS_PROJECT_ID",
    "OS_PROJECT_NAME",
    "OS_PROJECT_DOMAIN_ID",
    "OS_PROJECT_DOMAIN_NAME",
    "OS_TENANT_ID",
    "OS_TENANT_NAME",
    "CLOUDSDK_ACTIVE_CONFIG_NAME",
    "CLOUDSDK_CORE_PROJECT",
    "CLOUDSDK_COMPUTE_REGION",
    "CLOUDSDK_COMPUTE_ZONE",
    "GOOGLE_CLOUD_PROJECT",
    "AZURE_SUBSCRIPTION_ID",
    "ARM_SUBSCRIPTION_ID",
    "HCLOUD_CONTEXT",
    "LIBVIRT_DEFAULT_URI",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
    "KUBECONFIG",
)
_LABEL = "label "


class LocalDriver(Driver[S]):
    """What the local types have in common. They look at one target at a time."""

    provider: ClassVar[str] = "local"
    # Its objects are somewhere else, so any machine with the same label can run its scripts.
    portable: ClassVar[bool] = False

    def scope(self, folder: Path) -> Scope:
        label = _label() if self.portable else None
        return {
            "machine": label or machine_id(),
            "user": "" if label else str(os.geteuid()),
            "folder": str(folder.resolve()),
            **{
                name: _without_password(os.environ[name])
                for name in CLOUD_VARIABLES
                if name in os.environ
            },
        }

    def rescope(self, spec: S, old: Scope, new: Scope) -> Scope | None:
        if (old["machine"], old["user"]) != (new["machine"], new["user"]):
            # Only where it is at home can it be given a label.
            require_here(old)
        return {**old, **{key: new[key] for key in ("machine", "user", "folder")}}

    def out_of_reach(self, scope: Scope) -> str | None:
        reason = _elsewhere(scope)
        if reason is None and scope["machine"] == _label() and not os.path.isdir(scope["folder"]):
            return f"it has no folder {scope['folder']}"
        return reason

    def observe(self, targets: Sequence[Target[S]]) -> Sequence[Sighting]:
        sightings: list[Sighting] = []
        for target in targets:
            require_here(target.scope)
            try:
                sightings.append(self.look(target))
            except DriverError as error:
                sightings.append(error)
        return sightings

    @abstractmethod
    def look(self, target: Target[S]) -> Sighting:
        """`observe` for one target."""


def require_here(scope: Scope) -> None:
    """From another machine or user, a thing that exists would look absent."""
    if (reason := _elsewhere(scope)) is not None:
        raise DriverError(ErrorClass.CREDENTIALS, reason)


def resolve(scope: Scope, path: str) -> Path:
    """The absolute form of a path in a stack file. Does not touch the disk."""
    return Path(os.path.normpath(os.path.join(scope["folder"], path)))


def cloud_variables(scope: Scope) -> dict[str, str]:
    """As recorded. A URL gets its password back from the worker, if that has the same URL."""
    recorded = {name: scope[name] for name in CLOUD_VARIABLES if name in scope}
    return {
        name: os.environ.get(name, "")
        if _without_password(os.environ.get(name, "")) == value
        else value
        for name, value in recorded.items()
    }


def _without_password(value: str) -> str:
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", value)


def _label() -> str | None:
    name = os.environ.get("TRUEUP_LABEL")
    return _LABEL + name if name else None


def _elsewhere(scope: Scope) -> str | None:
    made, machine, user = scope["machine"], machine_id(), str(os.geteuid())
    if made.startswith(_LABEL):
        name = made.removeprefix(_LABEL)
        return None if made == _label() else f"it was made with TRUEUP_LABEL={name}, so set that"
    if made != machine:
        return f"it was made on another machine ({made}; this is {machine}), so run this there"
    if scope["user"] != user:
        return (
            f"it was made by another user (uid {scope['user']}; this is uid {user}), "
            "so run this as that user"
        )
    return None


@functools.cache
def machine_id() -> str:
    """Survives a restart and, unless the system has no id of its own, a change of host name."""
    # Hashed, since the system's id is not meant to be shown around.
    return hashlib.sha256(b"trueup:" + _system_id()).hexdigest()[:12]


def _system_id() -> bytes:
    for name in ("/etc/machine-id", "/var/lib/dbus/machine-id", "/etc/hostid"):
        with suppress(OSError):
            content = Path(name).read_bytes().strip()
            if content not in (b"", b"uninitialized"):
                return content
    if sys.platform == "darwin":
        uuid, patience = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(5, 0)
        if ctypes.CDLL(None).gethostuuid(uuid, patience) == 0:
            return uuid.raw
    return socket.gethostname().encode()
