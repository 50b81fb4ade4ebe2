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


class LocalDriver(Driver[S]):
    """What the local types have in common. They look at one target at a time."""

    provider: ClassVar[str] = "local"

    def scope(self, folder: Path) -> Scope:
        return {
            "machine": machine_id(),
            "user": str(os.geteuid()),
            "folder": str(folder.resolve()),
            **{
                name: _without_password(os.environ[name])
                for name in CLOUD_VARIABLES
                if name in os.environ
            },
        }

    def rescope(self, spec: S, old: Scope, new: Scope) -> Scope | None:
        _refuse_elsewhere(old, new["machine"], new["user"])
        return {**old, "folder": new["folder"]}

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
    _refuse_elsewhere(scope, machine_id(), str(os.geteuid()))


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


def _refuse_elsewhere(scope: Scope, machine: str, user: str) -> None:
    if scope["machine"] != machine:
        raise DriverError(
            ErrorClass.CREDENTIALS,
            f"it was made on another machine ({scope['machine']}; this is {machine}), "
            "so run this there",
        )
    if scope["user"] != user:
        raise DriverError(
            ErrorClass.CREDENTIALS,
            f"it was made by another user (uid {scope['user']}; this is uid {user}), "
            "so run this as that user",
        )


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
