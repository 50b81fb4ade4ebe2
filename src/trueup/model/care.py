"""How a resource is looked after: its health check, and what runs before it is deleted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from msgspec import Struct

from trueup.model.driver import Target


class Health(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`run` exits 0 while the resource is healthy. Times are seconds."""

    run: str
    every: float = 30.0
    # How long it may fail before `repair` runs or, after that, the resource is replaced.
    grace: float = 120.0
    # For one run of the check. `repair` gets the resource's own timeout.
    timeout: float = 30.0
    repair: str | None = None


class Drain(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`run` is tried until it exits 0 or `timeout` has passed; the delete follows either way."""

    run: str
    timeout: float = 300.0


class Care(Struct, frozen=True, kw_only=True, omit_defaults=True):
    health: Health | None = None
    drain: Drain | None = None
    # How long a new or changed one must stay in order before it is ready.
    min_ready: float = 0.0
    # How often a daemon looks at it, if more often than at the rest of its stack.
    look_every: float | None = None
    # Where the commands run, whatever the resource's type; filled in when the stack is planned.
    place: Mapping[str, str] = {}
    # For all its scripts: what its pool says about it.
    variables: Mapping[str, str] = {}

    @property
    def scripted(self) -> bool:
        return self.health is not None or self.drain is not None


# Shared, and so left out when its owner is stored.
NO_CARE = Care()


@dataclass(frozen=True, slots=True, kw_only=True)
class Illness:
    """A resource whose health check fails."""

    cause: str
    # When the grace began, and the latest failure. The grace needs an unbroken row of failures.
    since: float
    last: float
    repaired: bool = False
    # How often a delete has been tried on it, to see whether anything works, and has failed.
    trials: int = 0


@dataclass(frozen=True, slots=True)
class Hook:
    """One run of a health check, a repair, a drain or a release."""

    name: str
    text: str
    timeout: float
    place: Mapping[str, str]
    reads: bool = False


class Hooks(Protocol):
    """Like a detached driver's, these calls raise StillRunning until they are through."""

    def run(self, hook: Hook, target: Target[Any]) -> str | None:
        """How it failed; None if it succeeded. Raises DriverError if it could not be run."""

    def end(self, target: Target[Any]) -> None:
        """See the hooks of earlier attempts dead."""
