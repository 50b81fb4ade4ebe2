"""Runs a resource's health check, repair and drain, whatever its type."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any

from trueup.drivers.local.nodes import Node
from trueup.drivers.local.scripts import passable
from trueup.model.care import Hook
from trueup.model.driver import Target
from trueup.runner import Attempt


class ScriptHooks:
    def run(self, hook: Hook, target: Target[Any]) -> str | None:
        target = replace(target, scope=hook.place)
        # Beside the resource's own scripts, since one fence must keep them all apart.
        node = own if isinstance(own := getattr(target.spec, "node", None), Node) else Node()
        outcome = replace(node, enduring=not hook.reads).run(
            target,
            f"hook-{hook.name}",
            hook.text,
            env=_attributes(target),
            timeout=hook.timeout,
            heading="" if hook.reads else hook.name,
        )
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
