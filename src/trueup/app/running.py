"""Commits a proposal and works its run in the foreground, to the verdict."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

from trueup.app.deputies import Deputy, PoolDeputy
from trueup.app.outages import Outages
from trueup.app.planning import plan_rollback
from trueup.app.reading.status import ResourceStatus, describe, shown_outputs
from trueup.controllers.proposals import Proposal
from trueup.controllers.pruning import prune
from trueup.controllers.stack import StalePlan, submit
from trueup.engine.surroundings import Surroundings
from trueup.engine.view import View
from trueup.engine.worker import Worker
from trueup.model.copying import replace
from trueup.model.durations import format_duration
from trueup.model.errors import InputError, StoreError, TrueupError
from trueup.model.plans import Plan
from trueup.model.pools import annex_of
from trueup.model.records import Failure
from trueup.model.runs import Event
from trueup.model.services import SERVICE_TYPE, services_of
from trueup.model.waits import on_dependency

# On the way out, answers to requests in flight are waited for this long. One that is missed is
# safe, but makes the next run look for its object.
_DRAIN = 3.0
_REPLANS = 10
# How long the worker may sleep: less while it takes turns with one of an annex.
_LONG_TURN, _TURN = 0.1, 0.02

How = Literal["succeeded", "failed", "superseded", "cancelled", "timed out", "interrupted"]


@dataclass(frozen=True, slots=True)
class Result:
    """How a run ended. `plan` is what it set out to do."""

    plan: Plan
    ending: How
    verdict: str
    failures: tuple[Failure, ...] = ()
    warnings: tuple[str, ...] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)
    unfinished: tuple[ResourceStatus, ...] = ()
    # With `rollback_on_failure`: how the rollback went, if there was a revision to go back to.
    rollback: Result | None = None

    @property
    def ok(self) -> bool:
        return self.ending == "succeeded"


class Progress:
    """A run as it stands. Valid only inside `Audience.progress`; cheap unless asked."""

    def __init__(self, view: View, events: list[Event]) -> None:
        self._view = view
        # What has happened since the last time.
        self.events = events

    def has_groups(self) -> bool:
        return self._view.census.has_groups

    def unfinished(self) -> list[ResourceStatus]:
        view = self._view
        return [
            self._explained(status)
            for name in view.names()
            if name not in view.settled or len(view.of(name)) > 1
            for status in describe(name, view.wanted.get(name), view.of(name), view.current)
            if status.retired or name not in view.settled
        ]

    def _explained(self, status: ResourceStatus) -> ResourceStatus:
        """One that is ready is still unfinished while what it depends on may change."""
        wanted = self._view.wanted.get(status.name)
        if wanted is None or status.retired or status.phase != "ready" or status.waiting_for:
            return status
        behind = (on_dependency(n) for n in wanted.depends_on if n not in self._view.settled)
        return replace(status, waiting_for=next(behind, None))


class Audience:
    """Whoever asked. The default says nothing, never interrupts, and agrees to nothing."""

    def show(self, plan: Plan) -> None:
        """Called with each plan, before anything is done about it."""

    def confirm(self, plan: Plan) -> None:
        """Asked about a plan that deletes or replaces. Refuses by raising."""
        raise InputError("this deletes or replaces resources; pass yes=True to go ahead")

    def progress(self, progress: Progress) -> None:
        """Called at least ten times a second."""

    def interrupted(self) -> bool:
        return False


@dataclass(frozen=True, slots=True)
class RunOptions:
    yes: bool = False
    allow_data_loss: bool = False
    timeout: float | None = None
    rollback_on_failure: bool = False


class Offer(Protocol):
    """What an audience gets to know of a proposal."""

    @property
    def kind(self) -> str: ...

    @property
    def plan(self) -> Plan: ...

    @property
    def guarded(self) -> tuple[str, ...]: ...


P = TypeVar("P", bound=Offer)


class Venue(Protocol[P]):
    """Where a run is carried out: in this process, or by a server."""

    def clock(self) -> float: ...

    def plan_rollback(self, stack: str) -> P: ...

    def run(self, proposal: P, options: RunOptions, audience: Audience, deadline: float) -> Result:
        """Commit it, or raise StalePlan, and follow the run."""


@dataclass(frozen=True, slots=True)
class Here:
    around: Surroundings

    def clock(self) -> float:
        return self.around.clock()

    def plan_rollback(self, stack: str) -> Proposal:
        return plan_rollback(self.around, stack)

    def run(
        self, proposal: Proposal, options: RunOptions, audience: Audience, deadline: float
    ) -> Result:
        around = self.around
        with around.store.read() as transaction:
            told = transaction.events(proposal.plan.stack, last=1)
        run = submit(
            around, proposal, unattended=options.yes, allow_data_loss=options.allow_data_loss
        )
        # Where no daemon runs, nothing else does this.
        prune(around, proposal.plan.stack)
        return Follower(around, proposal, run, told[0].id if told else 0, audience).follow(deadline)


def conduct(
    venue: Venue[P], planned: Callable[[], P], options: RunOptions, audience: Audience
) -> Result:
    """Plan, ask if need be, commit, and follow the run to its end."""
    started = venue.clock()
    for replans_left in reversed(range(_REPLANS)):
        proposal = planned()
        audience.show(proposal.plan)
        refuse_data_loss(proposal, options)
        if proposal.plan.destructive and not options.yes:
            audience.confirm(proposal.plan)
            # The time a person takes to answer is not the run's.
            started = venue.clock()
        deadline = math.inf if options.timeout is None else started + options.timeout
        try:
            result = venue.run(proposal, options, audience, deadline)
            break
        except StalePlan:
            if not replans_left:
                raise
    if result.ending == "timed out" and options.timeout is not None:
        verdict = f"{proposal.kind} timed out after {format_duration(options.timeout)}"
        return replace(result, verdict=f"{verdict}; rerun it to continue")
    if result.ending == "failed" and options.rollback_on_failure:
        return _roll_back(venue, result, options, audience)
    return result


def refuse_data_loss(proposal: Offer, options: RunOptions) -> None:
    if proposal.guarded and not options.allow_data_loss:
        raise InputError(
            f"this would lose the data of {', '.join(proposal.guarded)};"
            " pass --allow-data-loss if that is meant"
        )


def _roll_back(venue: Venue[P], failed: Result, options: RunOptions, audience: Audience) -> Result:
    # Asking for a rollback on failure is leave to undo what the failed run did.
    options = replace(options, yes=True, rollback_on_failure=False)
    stack = failed.plan.stack
    try:
        rollback = conduct(venue, lambda: venue.plan_rollback(stack), options, audience)
    except TrueupError as error:
        return replace(failed, warnings=(*failed.warnings, f"not rolled back: {error}"))
    return replace(failed, rollback=rollback, outputs=rollback.outputs)


class Follower:
    def __init__(
        self, around: Surroundings, proposal: Proposal, run: int, told: int, audience: Audience
    ) -> None:
        self._around = around
        self._proposal = proposal
        self._run = run
        self._told = told
        self._audience = audience
        self._warnings: list[str] = []
        self._worker = Worker(around, proposal.plan.stack, run)
        self._pool_deputy = PoolDeputy(around, annex_of(proposal.plan.stack))
        types = {each.type for each in proposal.revision.definition.resources.values()}
        self._has_services = SERVICE_TYPE in types | {each.type for each in proposal.plan.actions}
        self._deputy = Deputy(around, services_of(proposal.plan.stack))
        # The services that the run has waited for, and the last event told of any service.
        self._services: set[str] = set()
        with around.store.read() as transaction:
            last = transaction.events(services_of(proposal.plan.stack), last=1)
        self._services_told = last[0].id if last else 0

    def follow(self, deadline: float) -> Result:
        try:
            cut_short = self._work(deadline)
        finally:
            # If the store has failed, the lease ends with the process, or by itself.
            with contextlib.suppress(StoreError):
                self._worker.close()
            self._pool_deputy.close()
            self._deputy.close()
        view, run = self._worker.view, self._worker.ended
        result = Result(
            plan=self._proposal.plan,
            ending=cut_short,
            verdict=f"{self._proposal.kind} {cut_short}; rerun it to continue",
            warnings=tuple(self._warnings),
            unfinished=tuple(Progress(view, []).unfinished()),
        )
        if run is None or run.verdict is None:
            return result
        return replace(
            result,
            ending=run.verdict.ending.value,
            verdict=run.verdict.text,
            failures=run.verdict.failures,
            outputs=shown_outputs(view.stack) if view.stack.run == run else {},
            unfinished=result.unfinished if run.verdict.failures else (),
        )

    def _work(self, deadline: float) -> How:
        worker, clock = self._worker, self._around.clock
        cut_short: How = "timed out"
        leave_by = math.inf
        outages = Outages(tell=self._tell_of_outage)
        while True:
            serving = self._awaits_a_service()
            with outages.endured():
                worker.tick()
                self._pool_deputy.follow(worker.view)
                if serving:
                    self._deputy.work(0)
                self._report()
            interrupted = self._audience.interrupted()
            if leave_by == math.inf and (worker.ended or interrupted or clock() >= deadline):
                cut_short = "interrupted" if interrupted else cut_short
                leave_by = clock() + _DRAIN
                worker.stop()
                worker.wait(0)
            if worker.done or clock() >= leave_by:
                return cut_short
            worker.wait(_TURN if self._pool_deputy.has_begun or serving else _LONG_TURN)

    def _awaits_a_service(self) -> bool:
        view = self._worker.view
        active = (view.records[uid] for uid in view.active) if self._has_services else ()
        names = {record.name for record in active if record.type == SERVICE_TYPE}
        self._services |= names
        return bool(names)

    def _tell_of_outage(self, error: StoreError | None) -> None:
        text = f"{error}; waiting for it" if error else "the store answers again"
        event = Event(self._around.clock(), self._run, None, "warning" if error else "info", text)
        self._audience.progress(Progress(self._worker.view, [event]))

    def _report(self) -> None:
        stack, told = self._proposal.plan.stack, self._services_told
        with self._around.store.read() as transaction:
            events = transaction.events(stack, after=self._told)
            inner = transaction.events(services_of(stack), after=told) if self._services else []
        self._services_told = inner[-1].id if inner else told
        self._told = events[-1].id if events else self._told
        events = [event for event in events if event.run == self._run]
        events = sorted(
            [*events, *(each for each in inner if each.resource in self._services)],
            key=lambda event: event.id,
        )
        self._warnings += [f"{e.resource}: {e.text}" for e in events if e.level == "warning"]
        self._audience.progress(Progress(self._worker.view, events))
