"""The marker of a process: a variable in its environment, which its children inherit."""

from __future__ import annotations

import os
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
    processes = [
        each.info for each in psutil.process_iter(["pid", "uids", "create_time", "environ"])
    ]
    for process in sorted(processes, key=lambda each: (each["create_time"] or 0, each["pid"])):
        variables = process["environ"] or {}
        text = variables.get(_VARIABLE, "")
        if text.count(":") < 2 or not process["uids"] or process["uids"].real != os.getuid():
            continue
        owner, uid, workdir = text.split(":", 2)
        if store in (None, owner) and text not in found:
            address = f"{variables.get('TRUEUP_STACK')}/{variables.get('TRUEUP_RESOURCE')}"
            name = f"pid {process['pid']}"
            owned = Owned(uid, uid, address, owner, name, process["create_time"])
            found[text] = Running(owned, Path(workdir), process["pid"])
    return [each for each in found.values() if _belongs(each)]


def _belongs(program: Running) -> bool:
    # What has left the session, such as an agent that the program started, is no part of it.
    run = Attempt.lasting(program.workdir)
    return not run.is_claimed() or bool(run.processes())
