"""How a service stands, for people. All it returns is masked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trueup.app.reading import reaching
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.masking import mask_text
from trueup.model.records import Failure, Record
from trueup.model.services import SERVICE_TYPE, services_of
from trueup.store import Transaction, services

if TYPE_CHECKING:
    from trueup.controllers.services.state import Instance, Orchestration, Service
    from trueup.drivers.services.spec import Part

_STATES = {"yes": "up", "no": "down", "unknown": "unknown"}


@dataclass(frozen=True, slots=True)
class PartStatus:
    """One resource on one node."""

    # up, down, unknown, or n/a if it has nothing to start.
    state: str
    # true, false, mixed (a script failed or was cut short), or n/a.
    provisioned: str
    # Recent ones, since the last orchestration.
    restarts: int = 0


@dataclass(frozen=True, slots=True)
class NodeStatus:
    name: str
    host: str | None
    # up, warn (partly up), down, unknown, unreachable, fenced, or n/a.
    state: str
    provisioned: str
    resources: Mapping[str, PartStatus]
    # The service is meant to run here.
    holder: bool
    # The script that runs there, as `start web`.
    task: str | None = None
    errors: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class OrchestrationStatus:
    number: int
    kind: str
    started: float
    ended: float | None = None
    # succeeded, failed, superseded or cancelled; None while it is open.
    ending: str | None = None
    verdict: str | None = None
    failures: tuple[Failure, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ServiceStatus:
    stack: str
    name: str
    topology: str
    target: int
    # up, warn (on too few or too many nodes, or partly up), down, unknown, or n/a.
    state: str
    provisioned: str
    # Marked stopped: no daemon starts it, restarts it or moves it.
    stopped: bool
    frozen: bool
    up_on: tuple[str, ...]
    # Each resource's name and its traits: shared, optional, standby.
    resources: Mapping[str, tuple[str, ...]]
    nodes: tuple[NodeStatus, ...]
    orchestration: OrchestrationStatus | None
    # What keeps a daemon from having it as it was asked for.
    waits: tuple[Failure, ...] = ()
    waiting_since: float | None = None
    next_attempt: float | None = None
    # A daemon looks after its stack. Set only where one service is asked about.
    watched: bool = False

    @property
    def trouble(self) -> str | None:
        """In a few words, why it needs attention."""
        if self.waits:
            return f"it waits, since {self.waits[0]}"
        last = self.orchestration
        if last is not None and last.ending is None:
            return None
        if self.stopped:
            return last.verdict if last and last.ending == "failed" else None
        if self.state not in ("up", "n/a"):
            return f"it is {self.state}" + (", and frozen" if self.frozen else "")
        lost = [each.name for each in self.nodes if each.state in ("unreachable", "fenced")]
        return f"{', '.join(lost)} cannot be reached" if lost else None


def service_statuses(
    transaction: Transaction, records: Iterable[Record], around: Surroundings
) -> list[ServiceStatus]:
    """Of those among a stack's records that are services."""
    found = []
    for record in records:
        if record.type == SERVICE_TYPE and record.live:
            from trueup.controllers.services.state import Service

            if (service := services.read(transaction, Service, record.uid)) is not None:
                note_stranded(around, transaction, service)
                found.append(replace(describe(service), name=record.name))
    return found


def note_stranded(around: Surroundings, transaction: Transaction, service: Service) -> None:
    """Add to its waits the duties that no daemon can carry out, and so none will tell of."""
    from trueup.controllers.services.instances import resource_of

    annex = services_of(service.stack)
    for instance in (each for each in service.instances.values() if each.awaited):
        wanted = resource_of(service, instance)
        records = (
            replace(each, spec=wanted.properties)
            for each in transaction.records_of(annex, wanted.name)
        )
        step = instance.task.act.value if instance.task else "check"
        for reason in reaching.unreachable(around, transaction, annex, records).values():
            cause = f"it needs {reaching.WAITS} ({reason})"
            service.waits = [Failure(service.name, step, cause, instance.name), *service.waits]


def describe(service: Service) -> ServiceStatus:
    spec = service.spec
    nodes = tuple(_of_instance(service, each) for each in service.instances.values())
    states = [each.state for each in nodes]
    up = states.count("up")
    if not any(part.essential for part in spec.resources):
        state = "n/a"
    elif "warn" in states or up not in (0, spec.copies):
        state = "warn"
    elif not up and any(each.engaged for each in service.instances.values()):
        lost = (e for e in nodes if service.instances[e.name].engaged and e.state != "down")
        state = "unknown" if any(lost) else "down"
    else:
        state = "up" if up else "down"
    parts = [*spec.resources, *(p for each in service.instances.values() for p in each.resources)]
    traits = ("shared", "optional", "standby")
    return ServiceStatus(
        stack=service.stack,
        name=service.name,
        topology=spec.topology,
        target=spec.copies,
        state=state,
        provisioned=_combined(each.provisioned for each in nodes),
        stopped=service.wish != "up",
        frozen=service.frozen,
        up_on=tuple(each.name for each in nodes if each.state == "up"),
        resources={part.name: tuple(t for t in traits if getattr(part, t)) for part in parts},
        nodes=nodes,
        orchestration=next(
            (of_orchestration(service, o) for o in service.orchestrations[-1:]), None
        ),
        waits=_masked(service, service.waits),
        waiting_since=service.waiting_since,
        next_attempt=service.next_attempt,
    )


def of_orchestration(service: Service, orchestration: Orchestration) -> OrchestrationStatus:
    verdict = orchestration.verdict
    return OrchestrationStatus(
        number=orchestration.number,
        kind=orchestration.kind.value,
        started=orchestration.started,
        ended=orchestration.ended,
        ending=verdict.ending.value if verdict else None,
        verdict=mask_text(verdict.text, service.secrets) if verdict else None,
        failures=_masked(service, verdict.failures if verdict else ()),
        warnings=tuple(mask_text(each, service.secrets) for each in orchestration.warnings),
    )


def _masked(service: Service, failures: Iterable[Failure]) -> tuple[Failure, ...]:
    return tuple(replace(each, cause=mask_text(each.cause, service.secrets)) for each in failures)


def _of_instance(service: Service, instance: Instance) -> NodeStatus:
    sight, task = instance.sight, instance.task if instance.awaited else None
    parts = {part.name: _of_part(instance, part) for part in instance.resources}
    states = {parts[part.name].state for part in instance.resources if part.essential}
    if sight.trouble is not None:
        state = "fenced" if instance.fenced else "unreachable"
    elif "unknown" in states or len(states) > 1:
        state = "unknown" if "unknown" in states else "warn"
    else:
        state = next(iter(states), "n/a")
    errors = [sight.trouble] if sight.trouble else []
    errors += [f"status of {name}: {cause}" for name, cause in sight.up_doubts.items()]
    errors += [f"{each.step} failed: {each.cause}" for each in instance.setbacks.values()]
    host = instance.node.host
    return NodeStatus(
        name=instance.name,
        host=host and mask_text(host, service.secrets),
        state="warn" if state == "up" and not instance.whole else state,
        provisioned=_combined(each.provisioned for each in parts.values()),
        resources=parts,
        holder=instance.name in service.holders and service.wish != "down",
        task=f"{task.act} {task.part}".strip() if task else None,
        errors=tuple(mask_text(each, service.secrets) for each in errors),
    )


def _of_part(instance: Instance, part: Part) -> PartStatus:
    made = {True: "true", False: "mixed", None: "false"}[instance.of(part).made]
    state = _STATES[instance.is_up(part)] if instance.reachable else "unknown"
    return PartStatus(
        state if part.start else "n/a",
        made if part.provision else "n/a",
        len(instance.of(part).restarts),
    )


def _combined(values: Iterable[str]) -> str:
    distinct = set(values) - {"n/a"}
    return "mixed" if len(distinct) > 1 else next(iter(distinct), "n/a")
