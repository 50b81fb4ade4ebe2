"""Where a record's calls go, and whether this process is one to make them."""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trueup.model.driver import Driver
from trueup.model.records import Record, Verb
from trueup.model.services import INSTANCE_TYPE, SERVICE_TYPE

# Health checks and the like run wherever scripts of this type do.
_SCRIPT_TYPE, _LOCAL = "Trueup::Command", "local"
SSH = "ssh"


@dataclass(frozen=True, slots=True)
class Place:
    """A provider and a scope. `type` is any type of that provider."""

    name: str
    type: str = field(compare=False)
    scope: Mapping[str, str] = field(compare=False)

    @property
    def provider(self) -> str:
        return self.name.partition(" ")[0]


@functools.lru_cache(maxsize=4096)
def _place(provider: str, type: str, scope: tuple[tuple[str, str], ...]) -> Place:
    return Place(f"{provider} {json.dumps(dict(scope), sort_keys=True)}", type, dict(scope))


def script_place(scope: Mapping[str, str]) -> Place:
    return _place(_LOCAL, _SCRIPT_TYPE, tuple(scope.items()))


def scope_place(record: Record, driver: Driver[Any]) -> Place:
    return _place(driver.provider, record.type, tuple(record.scope.items()))


def _is_remote(record: Record) -> bool:
    """Its scripts and hooks run on a host, which keeps all that is needed to re-attach."""
    spec = record.spec
    if record.type == SERVICE_TYPE:
        return all(node.get("host") for node in spec["nodes"])
    if record.type == INSTANCE_TYPE:
        return "host" in spec["node"] and spec.get("task", {}).get("act") != "fence"
    return record.type == _SCRIPT_TYPE and bool(spec.get("host"))


def own_place(record: Record, driver: Driver[Any]) -> Place:
    """Where its driver's calls go."""
    return _place(SSH, record.type, ()) if _is_remote(record) else scope_place(record, driver)


def places_of(record: Record, driver: Driver[Any], verb: Verb) -> tuple[Place, ...]:
    """All that a worker must reach to make this call, and to act on its answer."""
    if _is_remote(record):
        return (own_place(record, driver),)
    if verb in (Verb.PROBE, Verb.HOOK):
        return (script_place(record.errand.place if record.errand else record.care.place),)
    if verb is Verb.LOOK and record.care.health and record.live and not record.retired:
        # Its health check follows on the look, in the same transaction.
        return own_place(record, driver), script_place(record.care.place)
    return (own_place(record, driver),)


def runs_here(record: Record, driver: Driver[Any], verb: Verb) -> bool:
    """The call starts a script that changes something, and that no other machine can see."""
    if verb.reads or _is_remote(record):
        return False
    return verb is Verb.HOOK or (driver.detached and driver.provider == _LOCAL)


class Reach:
    """That of a command: it tries everything, and fails if it must. Any thread may use it."""

    # Rises whenever an answer may have changed.
    version = 0

    def allows(self, stack: str, places: Sequence[Place]) -> bool:
        """Never blocks."""
        return True

    def watches(self, stack: str, places: Sequence[Place]) -> bool:
        """True for one of the processes that reach them. It may ask a provider."""
        return True

    def leads(self, chore: str) -> bool:
        """Whether to do, for all who ask, a chore that concerns the whole store."""
        return True

    def is_shared(self, stack: str) -> bool:
        """Other processes would take the work that this one leaves."""
        return False

    def note_refusal(self, place: Place) -> None:
        """The provider has refused this process's credentials."""
