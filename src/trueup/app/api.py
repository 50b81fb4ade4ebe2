"""The Python API. Bad input raises InputError; a run that fails is a Result, not an exception."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from trueup.app.planning import FileRequest, plan_destroy, plan_file
from trueup.app.running import Audience, Result, RunOptions, carry_out
from trueup.app.settings import Settings, surroundings
from trueup.app.status import StackStatus, stack_status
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
    with surroundings(Settings(state)) as around:
        return plan_file(around, _request(file, stack, parameters, environments, only)).plan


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
    with surroundings(Settings(state, parallel=parallel)) as around:
        return carry_out(around, lambda: plan_file(around, request), options, Audience())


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
    with surroundings(Settings(state, parallel=parallel)) as around:
        return carry_out(around, lambda: plan_destroy(around, stack), options, Audience())


def status(stack: str, *, state: PathLike | None = None) -> StackStatus:
    """The stack as it is on record. No provider is asked."""
    with surroundings(Settings(state)) as around:
        return stack_status(around, stack)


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
