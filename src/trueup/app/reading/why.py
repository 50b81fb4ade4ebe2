"""Explains why a stack or a resource is not as asked, and what the operator can do about it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from trueup.app.addresses import stored_stack
from trueup.app.pools.pool_status import PoolStatus
from trueup.app.reading.group_status import GroupStatus
from trueup.app.reading.service_status import ServiceStatus
from trueup.app.reading.status import ResourceStatus, StackStatus, stack_status
from trueup.engine.surroundings import Surroundings
from trueup.model import waits
from trueup.model.errors import InputError, did_you_mean
from trueup.model.records import Failure

_OPEN = ("running", "interrupted")
_SCRIPTED = ("Trueup::Command", "Trueup::Process", "Trueup::Service")
_MOST_ADVISED = 3


@dataclass(frozen=True, slots=True)
class Advice:
    text: str
    command: str | None = None


@dataclass(frozen=True, slots=True)
class Cause:
    """Something unfinished that waits for no other resource."""

    name: str
    # Empty for what has no record, such as an output.
    incarnations: tuple[ResourceStatus, ...]
    # From the latest run's verdict.
    failures: tuple[Failure, ...]
    # The resources that wait for it, directly or not.
    holds_up: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Explanation:
    stack: StackStatus
    resource: str | None
    summary: str
    # The incarnations of the resource that was asked about.
    incarnations: tuple[ResourceStatus, ...]
    # From that resource to its cause, each waiting for the next.
    chain: tuple[str, ...]
    causes: tuple[Cause, ...]
    advice: tuple[Advice, ...]
    # Those that the question is about.
    groups: tuple[GroupStatus, ...] = ()
    pools: tuple[PoolStatus, ...] = ()
    services: tuple[ServiceStatus, ...] = ()


def why(around: Surroundings, stack: str, resource: str | None = None) -> Explanation:
    status = stack_status(around, stack)
    with around.store.read() as transaction:
        revision = transaction.revision(stack, status.revision)
        good = stored_stack(transaction, stack).good_revision
    file = revision.file if revision else None
    return explain(status, resource, file, can_roll_back=good not in (0, status.revision))


def explain(
    status: StackStatus, resource: str | None, file: str | None, *, can_roll_back: bool = False
) -> Explanation:
    """`file` is the one that the stack was last applied from."""
    by_name: dict[str, list[ResourceStatus]] = {}
    for each in status.resources:
        by_name.setdefault(each.name, []).append(each)
    failures: dict[str, list[Failure]] = {}
    for failure in status.failures:
        # A wait is a consequence that the records tell better, and a forgotten resource is history.
        if failure.step != "wait" and (failure.resource in by_name or failure.step == "output"):
            failures.setdefault(failure.resource, []).append(failure)
    heads = {r.machine.name: f"{r.group}.{r.index}" for r in status.resources if r.machine}
    if resource is not None and resource not in by_name:
        resource = heads.get(resource, resource)
    pools = tuple(each for each in status.pools if resource in (None, each.name))
    services = tuple(each for each in status.services if resource in (None, each.name))
    known = {*by_name, *failures, *heads.values(), *(each.name for each in pools)}
    if resource is not None and resource not in known:
        hint = did_you_mean(resource, [*by_name, *heads])
        raise InputError(f"no resource '{resource}' in '{status.name}'{hint}")

    unfinished = {name: by_name.get(name, []) for name in failures}
    unfinished |= {name: found for name, found in by_name.items() if not all(map(_in_order, found))}
    blockers = {
        name: blocker
        for name, found in unfinished.items()
        if name not in failures and (blocker := _blocker(found)) in unfinished and blocker != name
    }
    behind = _group_by_root(list(unfinished), blockers)
    asked = _within(resource, by_name)
    causes = tuple(
        Cause(root, tuple(by_name.get(root, ())), tuple(failures.get(root, ())), tuple(waiting))
        for root, waiting in behind.items()
        if resource is None or root in asked or not asked.isdisjoint(waiting)
    )
    chain = [resource] if resource in unfinished else []
    while chain and chain[-1] not in behind:
        chain.append(blockers[chain[-1]])
    advice = () if resource and not causes else _advice(status, causes, file, can_roll_back)
    special = [*_service_advice(status, services), *_pool_advice(status, pools)]
    return Explanation(
        stack=status,
        resource=resource,
        summary=_service_summary(status, services, causes)
        or _pool_summary(status, resource, pools)
        or _summary(status, resource, causes),
        incarnations=tuple(by_name.get(resource or "", ())),
        chain=tuple(chain),
        causes=causes,
        advice=_each_once([*special, *_reach_advice(status, causes), *advice]),
        pools=pools,
        services=services,
        groups=tuple(each for each in status.groups if resource in (None, each.name)),
    )


def _within(resource: str | None, by_name: Mapping[str, Sequence[ResourceStatus]]) -> set[str]:
    """A question about a group, or a member, is also about the resources that make it up."""
    parts = (
        name
        for name, found in by_name.items()
        if any(
            each.group and resource in (each.group, f"{each.group}.{each.index}") for each in found
        )
    )
    return set() if resource is None else {resource, *parts}


def _in_order(each: ResourceStatus) -> bool:
    trouble = each.waiting_for or each.error or each.illness or each.cordoned
    return each.phase == "ready" and not (each.retired or trouble)


def _blocker(incarnations: Sequence[ResourceStatus]) -> str:
    """The resource that it waits for; empty if it has work or trouble of its own."""
    if any(each.phase == "failed" or each.step or each.illness for each in incarnations):
        return ""
    return next(filter(None, (waits.awaited(each.waiting_for) for each in incarnations)), "")


def _group_by_root(names: Sequence[str], blockers: Mapping[str, str]) -> dict[str, list[str]]:
    roots: dict[str, str] = {}
    for start in names:
        path: dict[str, None] = {}
        name = start
        while name not in roots and name not in path and name in blockers:
            path[name] = None
            name = blockers[name]
        roots |= dict.fromkeys((*path, name), roots.get(name, name))
    groups: dict[str, list[str]] = {name: [] for name in names if roots[name] == name}
    for name in names:
        if roots[name] != name:
            groups[roots[name]].append(name)
    return groups


def _each_once(advice: Sequence[Advice]) -> tuple[Advice, ...]:
    first: dict[str | None, Advice] = {}
    for each in advice:
        first.setdefault(each.command, each)
    return tuple(first.values())


def _service_summary(
    status: StackStatus, services: Sequence[ServiceStatus], causes: Sequence[Cause]
) -> str:
    """A service can be down though its record is ready. Empty if none needs attention."""
    if causes or status.state in _OPEN:
        return ""
    for service in sorted(services, key=lambda each: not each.waits):
        if service.waits:
            return f"{service.name} is not as asked, and waits."
        if service.trouble:
            return f"{service.name} needs attention: {service.trouble}"
        if (last := service.orchestration) is not None and last.ending is None:
            how = "is in progress" if status.tended else "is open; rerun it with --wait if need be"
            return f"The {last.kind} of {service.name} {how}."
    return ""


def _service_advice(status: StackStatus, services: Sequence[ServiceStatus]) -> Iterator[Advice]:
    if any(not each.stopped for each in services) and not status.daemons:
        yield Advice("Start a daemon, to restart and move its services", _command("serve"))
    for service in [each for each in services if each.trouble][:_MOST_ADVISED]:
        address = f"{status.name}/{service.name}"
        yield Advice(f"See {service.name} on each node", _command("service", "status", address))
        yield Advice(f"Read the log of {service.name}", _command("logs", address))
        if service.frozen:
            yield Advice("Have daemons look after it", _command("service", "unfreeze", address))
        failures = (
            *service.waits,
            *(service.orchestration.failures if service.orchestration else ()),
        )
        lost = {each.name for each in service.nodes if each.state == "unreachable"}
        ending = (e.node for e in failures if e.step in ("stop", "fence", "unprovision"))
        for node in filter(lost.__contains__, ending):
            text = f"Only if nothing can be running on {node}, say so"
            yield Advice(text, _command("forget", f"{address}.{node}"))


def _pool_summary(status: StackStatus, resource: str | None, pools: Sequence[PoolStatus]) -> str:
    """A pool can fall short though every record is in order. Empty if none does."""
    if resource is None and status.state != "succeeded":
        return ""
    for pool in sorted(pools, key=lambda each: not each.in_trouble):
        if pool.error:
            return f"{pool.name} cannot start machines."
        if pool.leaks or pool.stuck:
            return f"{pool.name} cannot delete all that it should."
        if not status.tended and not pool.closing:
            return f"Nothing looks after {pool.name}, so it starts and deletes no machine."
        if pool.waiting:
            return f"Tickets wait for {pool.name}."
    return ""


def _pool_advice(status: StackStatus, pools: Sequence[PoolStatus]) -> Iterator[Advice]:
    if pools and status.paused:
        yield Advice("Have daemons look after it again", _command("resume", status.name))
    if pools and not status.daemons:
        yield Advice("Start a daemon, to run its pools", _command("serve"))
    for pool in [each for each in pools if each.error][:_MOST_ADVISED]:
        address = f"{status.name}/{pool.name}"
        yield Advice(f"Read the log of {pool.name}'s newest machine", _command("logs", address))
        if pool.failures:
            yield Advice(f"Have {pool.name} try again now", _command("retry", address))
    if any(each.waiting or (each.closing and "taken" in each.machines) for each in pools):
        yield Advice("See what tickets have or wait for", _command("ticket", "list"))


def _reach_advice(status: StackStatus, causes: Sequence[Cause]) -> Iterator[Advice]:
    if any(each.unreachable for cause in causes for each in cause.incarnations):
        where = "on the machine, or with the label or credentials, that it was made with"
        yield Advice(f"Start a daemon {where}", _command("worker", "--stack", status.name))


def _summary(status: StackStatus, resource: str | None, causes: Sequence[Cause]) -> str:
    if resource is not None and not causes:
        return f"{resource} is ready, and waits for nothing."
    if status.state == "running":
        return f"The {status.kind} is in progress."
    if status.state == "interrupted":
        return f"The {status.kind} was interrupted, and nothing is working on it: rerun it."
    if status.state == "destroyed":
        return "It has been destroyed; nothing is left."
    if status.state == "new":
        return "It has been imported into, but never applied."
    if status.state != "succeeded":
        ending = "failed" if status.state == "failed" else f"was {status.state}"
        alone = "" if status.tended else ", and nothing is working on it"
        return f"The {status.kind} {ending}{alone}."
    if causes:
        return f"The last {status.kind} succeeded, but not everything is in order now."
    return "Everything is ready; nothing is waiting."


def _advice(
    status: StackStatus, causes: Sequence[Cause], file: str | None, can_roll_back: bool
) -> Iterator[Advice]:
    name = status.name
    if status.state == "destroyed" or (status.state == "succeeded" and not causes):
        return
    if status.paused:
        yield Advice("Have daemons look after it again", _command("resume", name))
    elif not status.daemons and status.unhealthy:
        yield Advice("Start a daemon, to heal it", _command("serve" if status.pools else "worker"))
    if status.state == "running" or (status.state == "succeeded" and status.tended):
        yield Advice("Watch it", _command("events", name, "-f"))
        own = (cause for cause in causes if not _is_machine(cause))
        if status.state == "succeeded" and any(map(_has_failed, own)):
            yield Advice("Mend or remake it now", _rerun(status, causes, file))
    elif status.state == "interrupted":
        yield Advice("Continue where it stopped", _rerun(status, causes, file))
    elif status.state == "failed":
        yield Advice("Mend the cause, then rerun", _rerun(status, causes, file))
    elif status.state != "succeeded" or not all(map(_is_machine, causes)):
        yield Advice("Finish it", _rerun(status, causes, file))
    for cause in _samples(causes)[:_MOST_ADVISED]:
        yield from _about(status, cause)
    if status.kind == "destroy" and status.state == "failed" and file and _scripted(causes):
        yield Advice("If a delete script is at fault, mend it and apply", _apply(name, file))
    if status.state in _OPEN:
        yield Advice("End the run", _command("cancel", name))
    if status.kind != "destroy" and status.state not in ("running", "succeeded", "new"):
        if can_roll_back:
            yield Advice("Go back to the last good revision", _command("rollback", name))
        yield Advice("Delete everything, half-made things too", _command("destroy", name))


def _samples(causes: Sequence[Cause]) -> list[Cause]:
    """One member stands for its group, and the worst off are taken first."""
    samples: dict[str, Cause] = {}
    for cause in sorted(causes, key=lambda cause: not _has_failed(cause)):
        group = next((each.group for each in cause.incarnations), None)
        samples.setdefault(group or cause.name, cause)
    return list(samples.values())


def _is_machine(cause: Cause) -> bool:
    """It is its pool's business, which no rerun hastens."""
    return any(each.machine for each in cause.incarnations)


def _has_failed(cause: Cause) -> bool:
    return any(each.phase == "failed" for each in cause.incarnations)


def _about(status: StackStatus, cause: Cause) -> Iterator[Advice]:
    address, found = f"{status.name}/{cause.name}", cause.incarnations
    failed = [each for each in found if each.phase == "failed"]
    ill = any(each.illness and not each.retired for each in found)
    if ill or (_scripted([cause]) and any(each.phase != "pending" for each in found)):
        yield Advice(f"Read the log of {cause.name}", _command("logs", address))
    backing_off = status.attended and any(e.error and e.next_attempt for e in found)
    if failed or backing_off:
        yield Advice(f"Try {cause.name} again now", _command("retry", address))
    if any(each.retired for each in failed):
        yield Advice(f"Drop {cause.name} from the record, undeleted", _command("forget", address))
    elif any(waits.hold(each.waiting_for) for each in found):
        yield Advice(f"Make {cause.name} anew, despite the hold", _command("replace", address))
    elif ill or any(each.id for each in failed):
        yield Advice(f"Make {cause.name} anew", _command("replace", address))


def _scripted(causes: Sequence[Cause]) -> bool:
    return any(each.type in _SCRIPTED for cause in causes for each in cause.incarnations)


def _rerun(status: StackStatus, causes: Sequence[Cause], file: str | None) -> str:
    if status.kind == "destroy":
        return _command("destroy", status.name)
    # A retry joins the open run, whatever began it, and needs no file.
    if status.state == "interrupted" and status.kind != "apply" and causes:
        return _command("retry", f"{status.name}/{causes[0].name}")
    if status.kind == "rollback":
        return _command("rollback", status.name, "--to", str(status.revision))
    return _apply(status.name, file or "FILE")


def _apply(stack: str, file: str) -> str:
    return _command("apply", file, *(() if Path(file).stem == stack else ("--stack", stack)))


def _command(*words: str) -> str:
    return shlex.join(("trueup", *words))
