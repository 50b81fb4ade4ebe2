"""What one instance of a service is told to do, and what a look at it brings back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from trueup.drivers.services.spec import Part, ServiceNode
from trueup.model.driver import Spec


class Act(StrEnum):
    START = "start"
    STOP = "stop"
    PROVISION = "provision"
    UNPROVISION = "unprovision"
    FENCE = "fence"
    # Only ends the script of the task before.
    HALT = "halt"


class Task(Spec):
    """One script to run."""

    act: Act
    part: str = ""
    leader: bool = False
    # For a fence: the other nodes, the one that is to take over first.
    witnesses: tuple[ServiceNode, ...] = ()


class Duty(Spec):
    """An instance's spec. Each new `serial` is an update: a look, the task if any, and a look."""

    serial: int
    task: Task | None = None
    # Its looks run the `provisioned` scripts too.
    thorough: bool = False
    node: ServiceNode
    resources: tuple[Part, ...]
    env: dict[str, str]
    # The service's own TRUEUP_* variables.
    names: dict[str, str]
    script_timeout: float
    check_timeout: float
    lost_after: float


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True, kw_only=True)
class Sight:
    """An instance's attributes."""

    # Why nothing could be run there, and whether that is for want of any answer at all.
    trouble: str | None = None
    silent: bool = False
    # By resource, what `status` and `provisioned` say.
    up: Mapping[str, Answer] = field(default_factory=dict)
    provisioned: Mapping[str, Answer] = field(default_factory=dict)
    # Why each that is unknown is.
    up_doubts: Mapping[str, str] = field(default_factory=dict)
    provisioned_doubts: Mapping[str, str] = field(default_factory=dict)
