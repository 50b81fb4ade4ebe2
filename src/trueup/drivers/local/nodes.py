"""Runs a target's scripts on this machine or over SSH, through one interface."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from trueup.drivers.local.place import require_here
from trueup.drivers.local.scripts import attempt_of, environment
from trueup.model.driver import Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Attempt, Outcome, Script, run_once
from trueup.runner.hosts import PATIENCE, Host, Unreachable, public_keys

__all__ = ["Address", "HostKey", "Node", "Unreachable"]


def _address(text: str) -> str:
    Host.parse(text)
    return text


def _host_key(text: str) -> str:
    public_keys(text)
    return text


Address = Annotated[str, AfterValidator(_address)]
HostKey = Annotated[str, AfterValidator(_host_key)]


@dataclass(frozen=True, slots=True)
class Node:
    """Where scripts run. It holds no state, so make one for each call."""

    # None for this machine.
    host: str | None = None
    host_key: str | None = None
    # Seconds of silence after which a call raises Unreachable.
    patience: float = PATIENCE

    def enter(self, target: Target[Any]) -> None:
        """Refuse lower attempts from now on, and see their scripts dead. Raises StillRunning."""
        self._attempt(target).enter()

    def run(
        self,
        target: Target[Any],
        name: str,
        text: str,
        *,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        heading: str = "",
        capture: bool = False,
    ) -> Outcome:
        """Start the attempt's script of this name, or re-attach to it. Raises StillRunning.

        A script that acts has a `heading` for the log. One without only looks, and if the target
        has no attempt, as in a plan, it runs aside and this call waits for it.
        """
        script = self._script(target, text, env, timeout, heading, capture)
        if target.attempt is None and script.read_only:
            return run_once(script)
        return self._attempt(target).run(name, script)

    def peek(
        self,
        target: Target[Any],
        text: str,
        *,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Outcome:
        """Wait for a script that only looks. It belongs to no attempt, and leaves no log."""
        return run_once(self._script(target, text, env, timeout))

    def answers(self) -> bool:
        """Whether it answers a question asked now. One that refuses our key has answered."""
        self._refuse_host()
        return True

    def _attempt(self, target: Target[Any]) -> Attempt:
        self._refuse_host()
        return attempt_of(target)

    def _refuse_host(self) -> None:
        if self.host is not None:
            raise DriverError(ErrorClass.PERMANENT, "scripts cannot run over SSH yet")

    def _script(
        self,
        target: Target[Any],
        text: str,
        env: Mapping[str, str] | None,
        timeout: float | None,
        heading: str = "",
        capture: bool = False,
    ) -> Script:
        self._refuse_host()
        require_here(target.scope)
        return Script(
            text,
            Path(target.scope["folder"]),
            {**environment(target), **(env or {})},
            target.timeout if timeout is None else timeout,
            secrets=target.secrets,
            capture=capture,
            log=target.log,
            heading=heading and f"--- {heading} ---",
            read_only=not heading,
        )
