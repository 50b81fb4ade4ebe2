"""What can be asked of a stack, short of a new file, and a plan as its asker is shown it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from trueup.app import planning, scaling
from trueup.controllers.proposals import Proposal
from trueup.engine.surroundings import Surroundings
from trueup.model.plans import Plan


def _require_kind(schema: dict[str, Any]) -> None:
    if "kind" in schema["properties"]:
        schema["required"] = sorted({"kind", *schema.get("required", ())})


class Strict:
    """For what a request's body holds: a misspelt key is refused, never ignored."""

    __pydantic_config__ = ConfigDict(extra="forbid", json_schema_extra=_require_kind)


@dataclass(frozen=True)
class Destroy(Strict):
    kind: Literal["destroy"] = "destroy"


@dataclass(frozen=True)
class Rollback(Strict):
    to: Annotated[int, Field(ge=1, le=2**31 - 1, strict=True)] | None = None
    kind: Literal["rollback"] = "rollback"


@dataclass(frozen=True)
class Retry(Strict):
    resource: str
    kind: Literal["retry"] = "retry"


@dataclass(frozen=True)
class Replace(Strict):
    resource: str
    kind: Literal["replace"] = "replace"


@dataclass(frozen=True)
class Scale(Strict):
    group: str
    size: Annotated[int, Field(strict=True)]
    remove: tuple[str, ...] = ()
    kind: Literal["scale"] = "scale"


Change = planning.FileRequest | Destroy | Rollback | Retry | Replace | Scale


@dataclass(frozen=True, slots=True)
class Draft:
    """A plan that can be committed, by the backend that made it."""

    kind: str
    plan: Plan
    guarded: tuple[str, ...]
    notes: tuple[str, ...]
    # What that backend needs for it.
    basis: Any


def propose(around: Surroundings, stack: str, change: Change) -> Proposal:
    match change:
        case Destroy():
            return planning.plan_destroy(around, stack)
        case Rollback(to):
            return planning.plan_rollback(around, stack, to)
        case Retry(resource):
            return planning.plan_retry(around, stack, resource)
        case Replace(resource):
            return planning.plan_replace(around, stack, resource)
        case Scale(group, size, remove):
            return scaling.plan_scale(around, stack, group, size, remove)
        case _:
            return planning.plan_file(around, change)


def kept_note(change: Change, proposal: Proposal) -> list[str]:
    """A value from an earlier `-P` is nowhere in the file, and may be why the apply fails."""
    if not isinstance(change, planning.FileRequest):
        return []
    kept = ", ".join(name for name in proposal.revision.parameters if name not in change.parameters)
    return (
        [f"parameters kept from an earlier -P: {kept} (--reset-parameters drops them)"]
        if kept
        else []
    )
