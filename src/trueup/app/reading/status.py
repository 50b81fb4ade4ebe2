"""Reads the store for people. It calls no provider, and all it returns is masked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trueup.app.addresses import stack_names, stored_stack
from trueup.app.pools.pool_status import MachineStatus, PoolStatus, pool_statuses
from trueup.app.reading import reaching
from trueup.app.reading.group_status import GroupStatus, count_members
from trueup.app.reading.service_status import ServiceStatus, service_statuses
from trueup.engine.leases import is_live
from trueup.engine.surroundings import Surroundings
from trueup.model import waits
from trueup.model.copying import replace
from trueup.model.definition import Resource
from trueup.model.groups import Member
from trueup.model.masking import HIDDEN, mask
from trueup.model.phases import Phase
from trueup.model.pools import Machine, annex_of
from trueup.model.records import Failure, Record
from trueup.model.runs import Stack
from trueup.store import Transaction, daemons, pages
from trueup.store.ledger import Ledger


@dataclass(frozen=True, slots=True)
class Finding:
    """Drift, or a failing health check."""

    cause: str
    since: float
    # Drift has been undone. An illness has had its `repair`, and goes on.
    mended: bool = False


@dataclass(frozen=True, slots=True)
class ResourceStatus:
    """One incarnation, or a resource that has none yet. Times are seconds since the epoch."""

    name: str
    type: str
    phase: str
    id: str | None = None
    waiting_for: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # An earlier incarnation, or a removed resource, that has yet to be deleted.
    retired: bool = False
    # The call in flight: create, check, delete or a step's name.
    step: str | None = None
    since: float | None = None
    deadline: float | None = None
    next_attempt: float | None = None
    # The last thing that went wrong, as `STEP failed: CAUSE`.
    error: str | None = None
    # The latest drift since an operator's last run.
    drift: Finding | None = None
    illness: Finding | None = None
    # It is being replaced, unasked.
    healing: bool = False
    # A member that is out of service for a change.
    cordoned: bool = False
    # When `min_ready` will have gone by, and when a drain is given up on.
    steady_until: float | None = None
    drain_until: float | None = None
    # For a member, or a part of one.
    group: str | None = None
    index: int | None = None
    group_size: int | None = None
    # For a group: how many members are wanted.
    size: int | None = None
    # For a pool's machine, or a part of one. Its pool is its `group`, and its slot its `index`.
    machine: MachineStatus | None = None
    # Why none of the daemons that run can work on it.
    unreachable: str | None = None


@dataclass(frozen=True, slots=True)
class DaemonStatus:
    host: str
    pid: int
    started: float


@dataclass(frozen=True, slots=True)
class StackStatus:
    name: str
    # running, interrupted (open, with nobody working on it), succeeded, failed, superseded,
    # cancelled, destroyed, or new (only imported into).
    state: str
    # The latest run: its number, kind and verdict, and when it started or, if it has, ended.
    run: int | None = None
    kind: str | None = None
    verdict: str | None = None
    since: float | None = None
    failures: tuple[Failure, ...] = ()
    revision: int = 0
    # How many incarnations are in each phase.
    phases: Mapping[str, int] = field(default_factory=dict)
    resources: tuple[ResourceStatus, ...] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)
    groups: tuple[GroupStatus, ...] = ()
    pools: tuple[PoolStatus, ...] = ()
    services: tuple[ServiceStatus, ...] = ()
    paused: bool = False
    # Those that run now, and are not limited to other stacks.
    daemons: tuple[DaemonStatus, ...] = ()
    # How many resources fail their health check, and have drift that is not mended.
    unhealthy: int = 0
    drifted: int = 0
    # Each reason for which healing is held, and the resources that it holds.
    healing_held: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def tended(self) -> bool:
        """A daemon looks after it."""
        return bool(self.daemons) and not self.paused and self.state != "cancelled"

    @property
    def attended(self) -> bool:
        """Something will make the next attempts."""
        return self.state == "running" or self.tended


def list_stacks(around: Surroundings) -> list[StackStatus]:
    """Without their resources."""
    with around.store.read() as transaction:
        found = (_status(around, transaction, n, whole=False) for n in stack_names(transaction))
        return [replace(each, resources=()) for each in found]


def stack_status(around: Surroundings, name: str, *, whole: bool = True) -> StackStatus:
    """Unless it is `whole`, resources that are simply ready may be counted without being read."""
    with around.store.read() as transaction:
        return _status(around, transaction, name, whole=whole)


def named(
    around: Surroundings, transaction: Transaction, stack: str, names: Sequence[str]
) -> tuple[list[ResourceStatus], list[Record]]:
    """Some of a stack's resources, and their live records, read without the rest."""
    wanted = pages.wanted(transaction, stack, names)
    own = pages.live_records(transaction, stack, names)
    # What `describe` asks of the others: a member's group, and what an unmade one waits for.
    made = {record.name for record in own if not record.retired}
    members = [*(each.member for each in wanted.values()), *(each.member for each in own)]
    awaited = {name for r in wanted.values() if r.name not in made for name in r.depends_on}
    awaited |= {member.group for member in members if member}
    others = pages.live_records(transaction, stack, awaited.difference(names))
    return _resources(around, transaction, stack, wanted, [*own, *others], names), own


def describe(
    name: str,
    wanted: Resource | None,
    records: Sequence[Record],
    current: Callable[[str], Record | None],
    unreachable: Mapping[str, str] | None = None,
) -> list[ResourceStatus]:
    """The incarnation that stands for the resource comes first."""
    live = sorted((r for r in records if r.live), key=lambda r: r.retired)
    statuses = [_of_record(each, wanted, (unreachable or {}).get(each.uid)) for each in live]
    if wanted is not None and current(name) is None:
        unready = (
            waits.on_dependency(each)
            for each in wanted.depends_on
            if (record := current(each)) is None or record.phase is not Phase.READY
        )
        pending = ResourceStatus(
            name,
            wanted.type,
            Phase.PENDING.value,
            waiting_for=next(unready, None),
            size=wanted.policy.size if wanted.policy else None,
            **_membership(wanted.member),
        )
        statuses.insert(0, pending)
    if statuses and statuses[0].group and (group := current(statuses[0].group)):
        return [replace(each, group_size=group.spec.get("size")) for each in statuses]
    return statuses


def outputs(around: Surroundings, name: str, *, reveal: bool = False) -> Mapping[str, Any]:
    with around.store.read() as transaction:
        stack = stored_stack(transaction, name)
    return stack.outputs if reveal else shown_outputs(stack)


def shown_outputs(stack: Stack) -> dict[str, Any]:
    return {
        name: HIDDEN if name in stack.hidden_outputs else mask(value, stack.secrets)
        for name, value in stack.outputs.items()
    }


def _status(
    around: Surroundings, transaction: Transaction, name: str, *, whole: bool
) -> StackStatus:
    stack, now = stored_stack(transaction, name), around.clock()
    # Even a ready one may be out of every daemon's reach.
    if whole or reaching.limited_daemons(around, transaction, name):
        revision, records = transaction.revision(name, stack.revision), transaction.records(name)
        wanted = revision.definition.resources if revision else {}
        own, unread = _resources(around, transaction, name, wanted, records), 0
    else:
        failures = stack.run.verdict.failures if stack.run and stack.run.verdict else ()
        names = pages.notable_names(transaction, name).union(each.resource for each in failures)
        own, records = named(around, transaction, name, sorted(names))
        unread = pages.count_ready(transaction, name) - sum(r.phase is Phase.READY for r in records)
    resources, ledger = tuple(own), Ledger(transaction)
    machines = ledger.machines(annex_of(name)) if transaction.seq(annex_of(name)) else []
    if machines:
        resources += tuple(_of_machines(around, transaction, annex_of(name), machines))
    phases = dict(Counter(each.phase for each in resources) + Counter(ready=unread))
    held: dict[str, list[str]] = {}
    for each in resources:
        if reason := waits.hold(each.waiting_for):
            held.setdefault(reason, []).append(each.name)
    current = [each for each in resources if not each.retired]
    status = StackStatus(
        name=name,
        state="new",
        phases=phases,
        resources=resources,
        groups=count_members(resources),
        pools=pool_statuses(ledger, name, records, machines),
        services=tuple(service_statuses(transaction, records, around)),
        paused=stack.paused,
        daemons=tuple(
            DaemonStatus(each.host, each.pid, each.started)
            for each in daemons.running(transaction, around.has_died, now)
            if each.covers(name)
        ),
        unhealthy=sum(each.illness is not None for each in current),
        drifted=sum(each.drift is not None and not each.drift.mended for each in current),
        healing_held={reason: tuple(names) for reason, names in held.items()},
    )
    if (run := stack.run) is None:
        return status
    if run.verdict is None:
        # A daemon may still hold a lease on a paused stack, but starts nothing.
        leases = (each for each in transaction.leases(name) if each.foreground or not stack.paused)
        leased = any(is_live(each, around.has_died, now) for each in leases)
        state = "running" if leased or status.tended else "interrupted"
    else:
        state = "destroyed" if run.kind == "destroy" and not phases else run.verdict.ending.value
    return replace(
        status,
        state=state,
        run=run.number,
        kind=run.kind,
        verdict=run.verdict.text if run.verdict else None,
        since=run.ended or run.started,
        failures=run.verdict.failures if run.verdict else (),
        revision=stack.revision,
        outputs=shown_outputs(stack),
    )


def _of_machines(
    around: Surroundings, transaction: Transaction, annex: str, machines: Sequence[Machine]
) -> Iterator[ResourceStatus]:
    wanted = {name: each for name, each in transaction.wanted(annex).items() if each is not None}
    by_head = {each.head: MachineStatus.of(each) for each in machines}
    found = _resources(around, transaction, annex, wanted, transaction.records(annex))
    for each in sorted(found, key=lambda each: (each.group or "", each.index or 0)):
        yield replace(each, machine=by_head.get(f"{each.group}.{each.index}"))


def _resources(
    around: Surroundings,
    transaction: Transaction,
    stack: str,
    wanted: Mapping[str, Resource],
    records: Sequence[Record],
    only: Sequence[str] | None = None,
) -> list[ResourceStatus]:
    unreachable = reaching.unreachable(around, transaction, stack, records)
    by_name: dict[str, list[Record]] = {each: [] for each in wanted}
    for record in records:
        by_name.setdefault(record.name, []).append(record)

    def current(each: str) -> Record | None:
        return next((r for r in by_name.get(each, ()) if r.live and not r.retired), None)

    return [
        status
        for each in (by_name if only is None else only)
        for status in describe(each, wanted.get(each), by_name.get(each, ()), current, unreachable)
    ]


def _of_record(record: Record, wanted: Resource | None, unreachable: str | None) -> ResourceStatus:
    fault = record.failure or record.setback or record.error
    error = fault.brief if fault else record.broken
    secrets, drift, illness = record.secrets, record.drift, record.illness
    steady, waiting_for = record.steady_since, record.waiting_for
    if illness and record.proving:
        # Its check has yet to pass, which is no illness.
        waiting_for = waiting_for and f"{waiting_for} ({illness.cause})"
        illness = None
    if unreachable:
        waiting_for = f"{reaching.WAITS} ({unreachable})"
    whole = record.phase is Phase.READY and not record.broken
    # A member that a group no longer wants may have to wait for its turn to be retired.
    retired = record.retired or (wanted is None and record.member is not None)

    def finding(cause: str, since: float, mended: bool) -> Finding:
        return Finding(mask(cause, secrets), since, mended)

    return ResourceStatus(
        name=record.name,
        type=record.type,
        phase=record.phase.value,
        id=mask(record.id, secrets),
        waiting_for=mask(waiting_for, secrets),
        attributes=mask(record.attributes, secrets),
        retired=retired,
        step=record.intent.step if record.intent else None,
        since=record.since,
        deadline=None if record.phase is Phase.FAILED else record.budget.deadline,
        next_attempt=record.due,
        error=mask(error, secrets),
        drift=finding(drift.cause, drift.at, whole) if drift else None,
        illness=finding(illness.cause, illness.since, illness.repaired) if illness else None,
        healing=record.healing,
        unreachable=unreachable,
        cordoned=record.cordoned,
        steady_until=None if steady is None else steady + record.care.min_ready,
        drain_until=None if record.drained else record.drain_until,
        size=wanted.policy.size if wanted and wanted.policy and not retired else None,
        **_membership(record.member),
    )


def _membership(member: Member | None) -> dict[str, Any]:
    return {"group": member.group, "index": member.index} if member else {}
