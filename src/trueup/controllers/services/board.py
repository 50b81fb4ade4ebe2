"""A service while its next moves are worked out, and what comes of them."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

from trueup.controllers.services.state import Instance, Kind, Service, Setback
from trueup.drivers.services.duties import Act, Task
from trueup.drivers.services.spec import ServiceNode
from trueup.model.records import Failure

_FIRST_BACK_OFF = 2.0
# What goes down again as often as it is started must not keep an orchestration open.
_MOST_TRIES = 3

# A host and its fence command. Services that share one share its result.
FenceKey = tuple[str | None, str | None]


def fence_key(node: ServiceNode) -> FenceKey:
    return node.host, node.fence


@dataclass(frozen=True, slots=True)
class Fencing:
    """A fence that has ended. `cause` is None if it succeeded."""

    key: FenceKey
    began: float
    cause: str | None


class Board:
    """`unsettled` names the nodes being looked at, and `fences` those that others are fencing."""

    def __init__(
        self,
        service: Service,
        now: float,
        unsettled: Collection[str] = (),
        fences: Collection[FenceKey] = (),
    ) -> None:
        self.service = service
        self.now = now
        self.fences = fences
        self.unsettled = set(unsettled)
        # What stands in the way, and when a daemon tries any of that again.
        self.blocks: list[Failure] = []
        self.due = math.inf
        # It waits for another service's fence.
        self.follows_a_fence = False
        # Nodes to be looked at again shortly, under the same duty.
        self.glances: list[str] = []
        self.fencings: list[Fencing] = []
        # Level and text of each event.
        self.notes: list[tuple[str, str]] = []

    @property
    def instances(self) -> list[Instance]:
        return list(self.service.instances.values())

    @property
    def is_provisioning(self) -> bool:
        return self.service.open is not None and self.service.open.kind is Kind.PROVISION

    def others(self, instance: Instance) -> list[Instance]:
        return [each for each in self.instances if each is not instance]

    def is_busy(self, instance: Instance) -> bool:
        return instance.awaited or instance.recheck or instance.name in self.unsettled

    def assign(self, instance: Instance, task: Task | None, *, thorough: bool = False) -> None:
        instance.serial += 1
        instance.task, instance.thorough, instance.awaited = task, thorough, True
        instance.ordered_at, instance.confirm_by = self.now, None

    def order(self, instance: Instance, task: Task) -> bool:
        """False if it may not be tried, or not yet."""
        act, orchestration = task.act, self.service.open
        entry = f"{instance.name} {act} {task.part}"
        if orchestration and orchestration.tried.count(entry) >= _MOST_TRIES:
            self.set_back(instance, act, f"{task.part}: it does not stay so".lstrip(": "))
        if not self.may(instance, act):
            return False
        if orchestration:
            orchestration.tried.append(entry)
        instance.setbacks.pop(act, None)
        # Whether a resource is provisioned may show only once those before it are up.
        starting = act is Act.START and self.is_provisioning
        self.assign(instance, task, thorough=starting or act in (Act.PROVISION, Act.UNPROVISION))
        what = f"{act} {task.part} on" if task.part else act
        self.notes.append(("info", f"{what} {instance.name}"))
        return True

    def may(self, instance: Instance, act: Act) -> bool:
        if (setback := self.holding_back(instance, act)) is not None:
            self.block(instance, setback.step, setback.cause)
            self.wake_at(setback.until)
        return setback is None

    def holding_back(self, instance: Instance, act: Act) -> Setback | None:
        setback = instance.setbacks.get(act)
        return setback if setback and (self.service.open or self.now < setback.until) else None

    def set_back(self, instance: Instance, act: Act, cause: str, step: str = "") -> None:
        """`step` names what failed, where that is not the act which is held back for it."""
        if self.holding_back(instance, act):
            return
        instance.strikes = [*self.recent(instance.strikes), self.now]
        pause = _FIRST_BACK_OFF * 2 ** min(len(instance.strikes) - 1, 16)
        until = self.now + min(pause, max(self.service.spec.restart_window / 4, _FIRST_BACK_OFF))
        instance.setbacks[act] = Setback(step or act.value, cause, self.now, until)
        self.notes.append(("error", str(self.failure(instance, step or act, cause))))

    def recent(self, times: Collection[float]) -> list[float]:
        return [at for at in times if self.now < at + self.service.spec.restart_window]

    def failure(self, instance: Instance, step: str, cause: str) -> Failure:
        return Failure(self.service.name, step, cause, instance.name)

    def block(self, instance: Instance, step: str, cause: str) -> None:
        if (failure := self.failure(instance, step, cause)) not in self.blocks:
            self.blocks.append(failure)

    def warn(self, text: str) -> None:
        orchestration = self.service.open
        if orchestration is None or text not in orchestration.warnings:
            self.notes.append(("warning", text))
            if orchestration is not None:
                orchestration.warnings.append(text)

    def wake_at(self, due: float) -> None:
        self.due = min(self.due, due)
