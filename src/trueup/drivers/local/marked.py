"""The marker of a process: a variable in its environment, which its children inherit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from trueup.model.driver import Owned, Target
from trueup.runner import Attempt

_VARIABLE = "TRUEUP_MARKER"


@dataclass(frozen=True, slots=True)
class Running:
    owned: Owned
    workdir: Path
    pid: int


def marker(target: Target[Any]) -> dict[str, str]:
    return {_VARIABLE: f"{target.store}:{target.uid}:{target.workdir.absolute()}"}


def running(store: str | None) -> list[Running]:
    """This user's marked programs, each by its oldest process."""
    found: dict[str, Running] = {}
    for began, pid, variables in sorted(_marked_processes(), key=lambda each: each[:2]):
        text = variables[_VARIABLE]
        owner, uid, workdir = text.split(":", 2)
        if store in (None, owner) and text not in found:
            address = f"{variables.get('TRUEUP_STACK')}/{variables.get('TRUEUP_RESOURCE')}"
            owned = Owned(uid, uid, address, store=owner, name=f"pid {pid}", created=began)
            found[text] = Running(owned, Path(workdir), pid)
    return [each for each in found.values() if _belongs(each)]


def _marked_processes() -> Iterator[tuple[float, int, dict[str, str]]]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            variables = process.environ()
            if variables.get(_VARIABLE, "").count(":") >= 2 and process.uids().real == os.getuid():
                yield process.create_time(), pid, variables


def _belongs(program: Running) -> bool:
    # What has left the session, such as an agent that the program started, is no part of it.
    run = Attempt.lasting(program.workdir)
    return not run.is_claimed() or bool(run.processes())
