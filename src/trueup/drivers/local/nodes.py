"""Runs a target's scripts on this machine or over SSH, through one interface."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from trueup.drivers.local.place import require_here
from trueup.drivers.local.scripts import attempt_number, attempt_of, environment, own_variables
from trueup.model.driver import Target
from trueup.runner import Attempt, Outcome, Script, run_once
from trueup.runner.hosts import PATIENCE, Host, Patience, Unreachable, public_keys
from trueup.runner.peek import peek

if TYPE_CHECKING:
    from trueup.runner.remote import RemoteAttempt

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
    # See `Patience`.
    booting: bool = False
    enduring: bool = False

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
        if target.attempt is not None or not script.read_only:
            return self._attempt(target).run(name, script)
        if self.host is None:
            return run_once(script)
        from trueup.runner import remote

        return remote.run_once(self._host, script, self._patience)

    def peek(
        self,
        target: Target[Any],
        text: str,
        *,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Outcome:
        """Wait for a script that only looks. It belongs to no attempt, and leaves no log."""
        return self.peek_all(target, [(text, env)], timeout=timeout)[0]

    def peek_all(
        self,
        target: Target[Any],
        questions: Sequence[tuple[str, Mapping[str, str] | None]],
        *,
        timeout: float | None = None,
    ) -> list[Outcome]:
        """`peek` for several scripts, each with its `env`, side by side."""
        scripts = [self._script(target, text, env, timeout) for text, env in questions]
        if self.host is None:
            return peek(scripts)
        from trueup.runner import remote

        return remote.peek(self._host, scripts, self.patience)

    def answers(self) -> bool:
        """Whether it answers a question asked now. One that refuses our key has answered."""
        if self.host is None:
            return True
        from trueup.runner import remote

        return remote.answers(self._host, self.patience)

    @property
    def _host(self) -> Host:
        assert self.host is not None
        return Host.parse(self.host, self.host_key)

    @property
    def _patience(self) -> Patience:
        return Patience(self.patience, self.booting, self.enduring)

    def _attempt(self, target: Target[Any]) -> Attempt | RemoteAttempt:
        if self.host is None:
            return attempt_of(target)
        from trueup.runner import remote

        # Two hosts may share a home folder, and two records a marker.
        digest = hashlib.sha256(f"{self._host} {target.workdir.name}".encode()).hexdigest()
        place = remote.Place(f"{target.uid}-{digest[:8]}", attempt_number(target), target.deleting)
        return remote.RemoteAttempt(self._host, place, self._patience)

    def _script(
        self,
        target: Target[Any],
        text: str,
        env: Mapping[str, str] | None,
        timeout: float | None,
        heading: str = "",
        capture: bool = False,
    ) -> Script:
        if self.host is None:
            require_here(target.scope)
            folder, variables = Path(target.scope["folder"]), environment(target)
        else:
            folder, variables = Path(), own_variables(target)
        return Script(
            text,
            folder,
            {**variables, **(env or {})},
            target.timeout if timeout is None else timeout,
            secrets=target.secrets,
            capture=capture,
            log=target.log,
            heading=heading and f"--- {heading} ---",
            read_only=not heading,
        )
