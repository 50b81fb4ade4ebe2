"""Runs a resource's health check, repair and drain, whatever its type."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from trueup.drivers.local.scripts import ask, environment, passable
from trueup.model.care import Hook
from trueup.model.driver import Target
from trueup.runner import Attempt, Script


class ScriptHooks:
    def run(self, hook: Hook, target: Target[Any]) -> str | None:
        target = replace(target, scope=hook.place)
        script = Script(
            hook.text,
            Path(hook.place["folder"]),
            {**environment(target), **_attributes(target)},
            hook.timeout,
            secrets=target.secrets,
            log=target.log,
            heading="" if hook.reads else f"--- {hook.name} ---",
            read_only=hook.reads,
        )
        outcome = ask(target, f"hook-{hook.name}", script)
        return None if outcome.code == 0 else outcome.cause

    def end(self, target: Target[Any]) -> None:
        if target.attempt is not None and target.workdir.is_dir():
            Attempt(target.workdir, target.attempt).enter()


def _attributes(target: Target[Any]) -> dict[str, str]:
    return {
        "TRUEUP_ATTR_" + re.sub(r"[^A-Z0-9]", "_", name.upper()): passable(
            value if isinstance(value, str) else json.dumps(value)
        )
        for name, value in target.attributes.items()
        if value is not None
    }
