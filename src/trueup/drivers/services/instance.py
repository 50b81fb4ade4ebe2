"""A service on one node: runs its checks, and the one script that its duty names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from trueup.drivers.local.nodes import Node, Unreachable
from trueup.drivers.local.place import LocalDriver
from trueup.drivers.local.scripts import attempt_of
from trueup.drivers.services.duties import Act, Answer, Duty, Sight, Task
from trueup.drivers.services.spec import ServiceNode
from trueup.model.driver import Found, Scope, Sighting, Step, Target
from trueup.model.errors import DriverError, ErrorClass
from trueup.runner import Outcome

_ANSWERS: Mapping[int | None, Answer] = {0: Answer.YES, 3: Answer.NO}


class InstanceDriver(LocalDriver[Duty]):
    """A node that cannot be reached is something seen, not an error: the service deals with it."""

    spec_type = Duty
    open_attributes = True
    in_place = tuple(Duty.model_fields)
    detached = True
    portable = True

    def node(self, node: ServiceNode | None, patience: float) -> Node:
        """None is the worker's machine."""
        return Node(node.host, node.host_key, patience) if node else Node()

    def has_begun_to_fence(self, target: Target[Duty]) -> bool:
        return attempt_of(target).has_begun(Act.FENCE)

    def rescope(self, spec: Duty, old: Scope, new: Scope) -> Scope | None:
        return new

    def observe(self, targets: Sequence[Target[Duty]]) -> Sequence[Sighting]:
        return list(map(self.look, targets))

    def look(self, target: Target[Duty]) -> Sighting:
        return [Found(target.uid, self._sight(target))]

    def create(self, target: Target[Duty]) -> Found:
        return Found(target.uid)

    def steps(self, target: Target[Duty]) -> Sequence[Step]:
        if (task := target.spec.task) is None:
            return ()
        return [Step(task.act, run=lambda _: self._do(target, task), key=str(target.spec.serial))]

    def delete(self, target: Target[Duty]) -> None:
        pass

    def _sight(self, target: Target[Duty]) -> dict[str, Any]:
        duty = target.spec
        # The other half of the time is for the worker that fences it to see for itself.
        node = self.node(duty.node, duty.lost_after / 2)
        checks = [("up", part.name, part.status) for part in duty.resources if part.status]
        seen = asdict(Sight())
        # A watch has no attempt. It leaves what is known of provisioning as it is.
        if duty.thorough and target.attempt is not None:
            checks += [
                ("provisioned", p.name, p.provisioned) for p in duty.resources if p.provisioned
            ]
        else:
            del seen["provisioned"], seen["provisioned_doubts"]
        scripts = [(text, _variables(duty, part)) for _, part, text in checks]
        try:
            # Even with nothing to check, whether it can be reached is news.
            outcomes = node.peek_all(target, scripts or [(":", {})], timeout=duty.check_timeout)
        except DriverError as error:
            return seen | {"trouble": str(error), "silent": isinstance(error, Unreachable)}
        for (kind, part, _), outcome in zip(checks, outcomes, strict=False):
            seen[kind][part] = _ANSWERS.get(outcome.code, Answer.UNKNOWN)
            if outcome.code not in _ANSWERS:
                seen[f"{kind}_doubts"][part] = _doubt(outcome)
        return seen

    def _do(self, target: Target[Duty], task: Task) -> None:
        try:
            outcome = self._run(target, task)
        except DriverError as error:
            # Whether and where to try again is for the service to say.
            raise DriverError(ErrorClass.PERMANENT, str(error)) from error
        if outcome is not None and outcome.code != 0:
            raise DriverError(ErrorClass.PERMANENT, outcome.cause)

    def _run(self, target: Target[Duty], task: Task) -> Outcome | None:
        duty = target.spec
        node, timeout = self.node(duty.node, duty.lost_after), duty.script_timeout
        env = _variables(duty, task.part) | {"TRUEUP_LEADER": str(int(task.leader))}
        text = None
        if task.act is Act.FENCE:
            # Once it has begun it is past stopping, and only its own exit says what it did.
            if not self.has_begun_to_fence(target):
                self._see_fit_to_fence(target, task)
            node, text = self.node(None, duty.lost_after), duty.node.fence
        elif task.act is not Act.HALT:
            (part,) = (each for each in duty.resources if each.name == task.part)
            text, timeout = getattr(part, task.act), part.timeout or timeout
        if text is None:
            node.enter(target)
            return None
        what = f"{task.act} {task.part} on" if task.part else task.act
        heading = f"{what} {duty.node.name}"
        return node.run(target, task.act, text, env=env, timeout=timeout, heading=heading)

    def _see_fit_to_fence(self, target: Target[Duty], task: Task) -> None:
        """The fault may be this worker's, whatever another saw, or this one a moment ago."""
        duty = target.spec
        patience = duty.lost_after / 2
        self._require_witnesses(task.witnesses, patience)
        if self.node(duty.node, patience).answers():
            raise DriverError(ErrorClass.PERMANENT, "it answers again, so it was not fenced")
        # Again, since its silence means nothing if the worker was cut off meanwhile.
        self._require_witnesses(task.witnesses, patience)

    def _require_witnesses(self, witnesses: Sequence[ServiceNode], patience: float) -> None:
        heir, *others = witnesses
        if not self.node(heir, patience).answers():
            cause = f"this worker cannot reach {heir.name} either, so it fences nobody"
            raise DriverError(ErrorClass.PERMANENT, cause)
        reached, nodes = 1, len(witnesses) + 1
        while 2 * reached < nodes and others:
            reached += self.node(others.pop(0), patience).answers()
        if 2 * reached < nodes:
            raise DriverError(ErrorClass.PERMANENT, too_few(reached, nodes))


def too_few(reached: int, nodes: int) -> str:
    return f"this worker reaches only {reached} of {nodes} nodes, so it fences nobody"


def _variables(duty: Duty, part: str) -> dict[str, str]:
    return {**duty.names, "TRUEUP_NODE": duty.node.name, "TRUEUP_PART": part}


def _doubt(outcome: Outcome) -> str:
    hint = " (only exit 3 means no; if that is meant, end the check with `|| exit 3`)"
    return outcome.cause + (hint if outcome.code == 1 else "")
