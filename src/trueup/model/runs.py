"""Stacks, their revisions, the runs that apply them, and the history that those leave."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from trueup.model.definition import Definition, Expression
from trueup.model.records import Failure


class Ending(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUPERSEDED = "superseded"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Verdict:
    ending: Ending
    # One line: `apply failed: STEP failed on RESOURCE: CAUSE`.
    text: str
    failures: tuple[Failure, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """A request, and in time its verdict."""

    number: int
    kind: str
    revision: int
    started: float
    # The resources it may touch; None for all.
    only: tuple[str, ...] | None = None
    # The resources whose replacement the operator saw in the plan; None if any will do.
    consent: tuple[str, ...] | None = None
    allow_data_loss: bool = False
    ended: float | None = None
    verdict: Verdict | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """One version of what is wanted, whole, so that it can be applied again without its file."""

    definition: Definition = field(default_factory=Definition)
    file: str | None = None
    source: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def secrets(self) -> tuple[str, ...]:
        return self.definition.secrets


@dataclass(frozen=True, slots=True, kw_only=True)
class Stack:
    name: str
    revision: int = 0
    # The last revision that succeeded; 0 if none has since the stack was made.
    good_revision: int = 0
    # The latest run. Only it can be open.
    run: Run | None = None
    # Rises with every apply, joined or not, and with every retry. Budgets and looks date from it.
    round: int = 0
    # Rises whenever an operator changes what is wanted or recorded. A plan is tied to it.
    generation: int = 0
    secrets: tuple[str, ...] = ()
    output_expressions: Mapping[str, Expression] = field(default_factory=dict)
    outputs: Mapping[str, Any] = field(default_factory=dict)
    hidden_outputs: tuple[str, ...] = ()
    # The resources forgotten since the last request. Only the next one makes them anew.
    forgotten: tuple[str, ...] = ()
    # Daemons leave it alone.
    paused: bool = False
    # When the past hour's health replacements began, by group; "" for resources in none.
    heals: Mapping[str, tuple[float, ...]] = field(default_factory=dict)

    @property
    def left_alone(self) -> bool:
        """By daemons. One that went on after `cancel` would finish what was cancelled."""
        verdict = self.run.verdict if self.run else None
        return self.paused or (verdict is not None and verdict.ending is Ending.CANCELLED)

    @property
    def open_run(self) -> Run | None:
        return self.run if self.run is not None and self.run.verdict is None else None


@dataclass(frozen=True, slots=True)
class Event:
    at: float
    run: int
    resource: str | None
    # info, warning or error.
    level: str
    text: str
    id: int = 0
    # The name of the API key that asked for it.
    actor: str | None = None


@dataclass(frozen=True, slots=True)
class Lease:
    """A worker's sign of life. It covers every record that names the worker as its owner."""

    worker: str
    stack: str
    # Enough to tell, on the same machine, that the process has died.
    process: str
    expires: float
    # It belongs to a command that somebody ran, whose environment a daemon may lack.
    foreground: bool = True
