"""The Python API. Bad input raises InputError; a run that fails is a Result, not an exception."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from trueup.app.backend import open_backend
from trueup.app.changes import Change, Destroy
from trueup.app.planning import FileRequest
from trueup.app.reading.status import StackStatus
from trueup.app.running import Audience, Result, RunOptions, conduct
from trueup.app.settings import Settings
from trueup.model.plans import Plan

PathLike = str | os.PathLike[str]


def plan(
    file: PathLike,
    *,
    stack: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    environments: Sequence[PathLike] = (),
    only: Collection[str] = (),
    state: PathLike | None = None,
) -> Plan:
    """What `apply` would do, and why. Changes nothing."""
    request = _request(file, stack, parameters, environments, only)
    with open_backend(Settings(state)) as backend:
        return backend.plan(request.name, request).plan


def apply(
    file: PathLike,
    *,
    stack: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    environments: Sequence[PathLike] = (),
    only: Collection[str] = (),
    yes: bool = False,
    allow_data_loss: bool = False,
    rollback_on_failure: bool = False,
    timeout: float | None = None,
    parallel: int | None = None,
    state: PathLike | None = None,
) -> Result:
    """Install, resume, update and repair. Deleting or replacing anything needs `yes`."""
    request = _request(file, stack, parameters, environments, only)
    options = RunOptions(yes, allow_data_loss, timeout, rollback_on_failure)
    return _carry_out(Settings(state, parallel=parallel), request.name, request, options)


def destroy(
    stack: str,
    *,
    allow_data_loss: bool = False,
    timeout: float | None = None,
    parallel: int | None = None,
    state: PathLike | None = None,
) -> Result:
    """Delete everything of the stack, half-made things too."""
    options = RunOptions(True, allow_data_loss, timeout)
    return _carry_out(Settings(state, parallel=parallel), stack, Destroy(), options)


def status(stack: str, *, state: PathLike | None = None) -> StackStatus:
    """The stack as it is on record. No provider is asked."""
    with open_backend(Settings(state)) as backend:
        return backend.stack(stack)


def _carry_out(settings: Settings, stack: str, change: Change, options: RunOptions) -> Result:
    with open_backend(settings) as backend:
        backend.check_writable()
        return conduct(backend, lambda: backend.plan(stack, change), options, Audience())


def _request(
    file: PathLike,
    stack: str | None,
    parameters: Mapping[str, Any] | None,
    environments: Sequence[PathLike],
    only: Collection[str],
) -> FileRequest:
    names = [only] if isinstance(only, str) else only
    return FileRequest(
        Path(file), stack, parameters or {}, list(map(Path, environments)), only=names
    )
