"""All that is stored of a service, beside its instances' records."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from msgspec import Struct

from trueup.drivers.services.duties import Act, Answer, Sight, Task
from trueup.drivers.services.spec import Part, ServiceNode, ServiceSpec
from trueup.model.copying import replace
from trueup.model.records import Failure
from trueup.model.runs import Ending, Verdict


class Kind(StrEnum):
    PROVISION = "provision"
    UNPROVISION = "unprovision"
    START = "start"
    STOP = "stop"
    RESTART = "restart"
    SWITCH = "switch"
    GIVEBACK = "giveback"


class Wish(StrEnum):
    """What a daemon keeps up between orchestrations."""

    UP = "up"
    DOWN = "down"
    # It is new, or the last orchestration left it neither.
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Setback:
    """An act that failed. It is final for an orchestration; a daemon tries again `until` on."""

    step: str
    cause: str
    at: float
    until: float


class PartState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is known of one resource on one node."""

    # It may be running. That is so before its start is sent or once it is seen up, and ends only by
    # a confirmed stop or a fence. Nothing else keeps a service off two nodes.
    live: bool = False
    # Whether its provision, or unprovision, is known to have finished. None if there is no trace.
    made: bool | None = None
    # It was whole once, and so may hold data, whatever a check has said since.
    had: bool = False
    # It is shared, and this node has begun to provision it as the leader.
    leading: bool = False
    # It is optional, and would not stop.
    excused: bool = False
    # The present start has started it; and it is left to undo, since that start has failed.
    raised: bool = False
    undo: bool = False
    # Its start has been tried. With no `status`, an optional one gets no second try unasked.
    begun: bool = False
    # It has fallen and is being stopped, to be restarted; and when it lately was.
    restarting: bool = False
    restarts: tuple[float, ...] = ()

    @property
    def may_exist(self) -> bool:
        return self.made is not None or self.had


_UNTOUCHED = PartState()


@dataclass(slots=True, kw_only=True)
class Instance:
    # As in force on the node. They follow the spec only once what they started is stopped.
    node: ServiceNode
    resources: tuple[Part, ...]
    env: dict[str, str]
    service_name: str

    # Its duty.
    serial: int = 1
    task: Task | None = None
    thorough: bool = True
    # The duty's result has yet to be taken in.
    awaited: bool = True
    ordered_at: float = 0.0
    # Its script has succeeded, and `status` has until then to agree.
    confirm_by: float | None = None
    # A thorough look is to follow the present duty.
    recheck: bool = False

    sight: Sight = field(default_factory=Sight)
    answered: bool = False
    # By the resource's name. See `of` and `mark`.
    parts: dict[str, PartState] = field(default_factory=dict)
    last_start: float = 0.0
    # It has been whole, so a resource that is down has fallen.
    armed: bool = False
    fenced: bool = False
    # The times of failures within the restart window.
    strikes: list[float] = field(default_factory=list)
    setbacks: dict[Act, Setback] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def reachable(self) -> bool:
        return self.answered and self.sight.trouble is None

    @property
    def engaged(self) -> bool:
        """The service may be running here."""
        return any(self.of(part).live for part in self.core)

    @property
    def runs_any(self) -> bool:
        """Like `engaged`, but a standby or optional resource counts too."""
        return any(each.live for each in self.parts.values())

    @property
    def leading(self) -> bool:
        return any(each.leading for each in self.parts.values())

    @property
    def core(self) -> list[Part]:
        """The resources that must never run on too many nodes."""
        active = [part for part in self.resources if part.start and not part.standby]
        return [part for part in active if not part.optional] or active

    @property
    def whole(self) -> bool:
        needed = (part for part in self.resources if part.start and not part.optional)
        return self.reachable and all(self.is_up(part) is Answer.YES for part in needed)

    @property
    def provisioned(self) -> bool:
        return all(map(self.has, self.resources))

    def part(self, name: str) -> Part:
        return next(part for part in self.resources if part.name == name)

    def of(self, part: Part) -> PartState:
        return self.parts.get(part.name, _UNTOUCHED)

    def mark(self, part: Part, **changes: Any) -> None:
        self._put(part.name, replace(self.of(part), **changes))

    def mark_all(self, **changes: Any) -> None:
        for name, state in list(self.parts.items()):
            self._put(name, replace(state, **changes))

    def _put(self, name: str, state: PartState) -> None:
        """One way to say that nothing is known, so that instances compare by what they mean."""
        self.parts[name] = state
        if state == _UNTOUCHED:
            del self.parts[name]

    def must_stop(self, part: Part) -> bool:
        """Whether nothing but a confirmed stop will do."""
        return not part.optional or part in self.core

    def has(self, part: Part) -> bool:
        return part.provision is None or bool(self.of(part).made)

    def is_up(self, part: Part) -> Answer:
        if part.status is not None:
            return self.sight.up.get(part.name, Answer.UNKNOWN)
        # Without a check, one whose start has not succeeded is as good as down.
        started = self.of(part).live and not self.of(part).undo
        return Answer.YES if started else Answer.NO


@dataclass(slots=True, kw_only=True)
class Orchestration:
    number: int
    kind: Kind
    started: float
    # The attempt of the stack's own record that waits for it.
    attempt: int | None = None
    # It brings a changed spec into force.
    renews: bool = False
    # Where it is to end up, where it was, and the nodes that have yet to be stopped for a restart.
    to: list[str] = field(default_factory=list)
    origin: list[str] = field(default_factory=list)
    bounce: list[str] = field(default_factory=list)
    # Every node has been looked at afresh.
    surveyed: bool = False
    # Each `NODE ACT RESOURCE` that it has ordered.
    tried: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ended: float | None = None
    verdict: Verdict | None = None


@dataclass(slots=True, kw_only=True)
class Service:
    """`uid` and all up to `timeout` are of its record in its stack."""

    uid: str
    stack: str
    name: str
    spec: ServiceSpec
    scope: dict[str, str]
    variables: dict[str, str]
    secrets: tuple[str, ...]
    timeout: float

    instances: dict[str, Instance] = field(default_factory=dict)
    # The nodes on which it is to run.
    holders: list[str] = field(default_factory=list)
    wish: Wish = Wish.NONE
    frozen: bool = False
    # It has been started before, so a node that has never been seen is not running it.
    proven: bool = False
    # A provision of the present spec has succeeded.
    applied: bool = False
    # The latest few, oldest first. Only the last can be open.
    orchestrations: list[Orchestration] = field(default_factory=list)
    # What keeps it from being as wished.
    waits: list[Failure] = field(default_factory=list)
    waiting_since: float | None = None
    next_attempt: float | None = None

    @property
    def open(self) -> Orchestration | None:
        return next((each for each in self.orchestrations[-1:] if each.verdict is None), None)

    @property
    def is_deleted(self) -> bool:
        """The delete of its record has unprovisioned it."""
        return any(
            each.kind is Kind.UNPROVISION
            and each.attempt is not None
            and each.verdict is not None
            and each.verdict.ending is Ending.SUCCEEDED
            for each in self.orchestrations[-1:]
        )

    def copy(self) -> Service:
        """What is frozen is shared, which `copy.deepcopy` does not know to do."""
        copied: Service = _copied(self)
        return copied

    def ranking(self) -> list[str]:
        """Its nodes, the leaders first."""
        names = [node.name for node in self.spec.nodes]
        if self.spec.placement == "order":
            return names
        address = f"{self.stack}/{self.name}"
        return sorted(names, key=lambda name: hashlib.sha256(f"{address} {name}".encode()).digest())

    def is_outdated(self, instance: Instance) -> bool:
        spec = self.spec
        in_force = instance.node, instance.resources, instance.env, instance.service_name
        return in_force != (spec.node(instance.name), spec.resources, spec.env, self.name)

    def is_departing(self, instance: Instance) -> bool:
        """Its node has been removed, renamed or given another host."""
        node = self.spec.node(instance.name)
        return node is None or node.host != instance.node.host

    def new_instance(self, node: ServiceNode, heir_of: Instance | None = None) -> Instance:
        inherited = heir_of.parts.items() if heir_of else ()
        return Instance(
            node=node,
            resources=self.spec.resources,
            env=self.spec.env,
            service_name=self.name,
            serial=heir_of.serial + 1 if heir_of else 1,
            parts={name: PartState(had=True) for name, old in inherited if old.had or old.made},
        )


def _copied(value: Any) -> Any:
    kind = type(value)
    if kind is list:
        return list(map(_copied, value))
    if kind is dict:
        return {key: _copied(each) for key, each in value.items()}
    if kind in (Service, Instance) or (kind is Orchestration and value.verdict is None):
        return kind(**{name: _copied(getattr(value, name)) for name in kind.__slots__})
    return value
