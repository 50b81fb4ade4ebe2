"""What a server adds to the use cases: uploads, and runs that outlive the request for them."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictBool
from pydantic_core import to_json

from trueup.app import listing, operations
from trueup.app.addresses import check_stack_name
from trueup.app.changes import Destroy, Draft, Replace, Retry, Rollback, Scale, Strict
from trueup.app.folders import StackFolder
from trueup.app.journal import Journal
from trueup.app.local_backend import LocalBackend
from trueup.app.once import Asking, earlier_reply, once
from trueup.app.planning import FileRequest
from trueup.app.replies import Done, Planned, Started
from trueup.app.running import Audience, Follower, RunOptions, refuse_data_loss
from trueup.app.uploads import Unpacked, Upload
from trueup.controllers.proposals import Proposal
from trueup.controllers.stack import StalePlan, submit
from trueup.engine.leases import reserve
from trueup.engine.surroundings import Surroundings
from trueup.model.errors import InputError
from trueup.store import daemons

# Plans that were shown, so that the run which follows need not make them again.
_MOST_DRAFTS = 8


@dataclass(frozen=True, kw_only=True)
class PlanOrder(Strict):
    change: Annotated[
        Upload | Destroy | Rollback | Retry | Replace | Scale, Field(discriminator="kind")
    ]
    parallel: Annotated[int, Field(ge=1, strict=True)] | None = None


@dataclass(frozen=True, kw_only=True)
class RunOrder(PlanOrder):
    """To delete or replace anything, it takes `yes`, or the id of a `plan` that showed as much."""

    plan: str | None = None
    yes: StrictBool = False
    allow_data_loss: StrictBool = False


class _Attendance(Audience):
    def __init__(self) -> None:
        self.over = False

    def interrupted(self) -> bool:
        return self.over


class Office:
    """Any thread may use it."""

    def __init__(self, around: Surroundings, journal: Journal, uploads: Path | None) -> None:
        self._around = around
        self._journal = journal
        self._uploads = (uploads or around.store.folder / "uploads").absolute()
        self._drafts: OrderedDict[tuple[str, str], Draft] = OrderedDict()
        self._attended: dict[str, _Attendance] = {}
        self._lock = threading.Lock()

    def plan(self, stack: str, order: PlanOrder) -> Planned:
        draft = self._draft(stack, order)
        planned = Planned(_id(draft), draft.kind, draft.plan, draft.guarded, draft.notes)
        with self._lock:
            self._drafts[planned.id, _digest(stack, order.change)] = draft
            if len(self._drafts) > _MOST_DRAFTS:
                self._drafts.popitem(last=False)
        return planned

    def start(self, asking: Asking, stack: str, order: RunOrder) -> Started:
        """Returns once the run is committed. From then on, any daemon finishes it."""
        if (earlier := earlier_reply(self._around, asking, Started)) is not None:
            return earlier
        self._around.store.check_writable()
        proposal: Proposal = self._agreed(stack, order).basis
        files = Unpacked(order.change).for_scripts() if isinstance(order.change, Upload) else None
        attend = False

        def commit(around: Surroundings) -> Started:
            nonlocal attend
            with around.store.write() as transaction:
                transaction.lock(stack, create=True)
                told = transaction.events(stack, last=1)
                run = submit(
                    around, proposal, unattended=order.yes, allow_data_loss=order.allow_data_loss
                )
                now, stored = around.clock(), transaction.stack(stack)
                present = daemons.running(transaction, around.has_died, now)
                attend = bool(stored and stored.paused) or order.parallel is not None
                attend = attend or not any(each.covers(stack) for each in present)
                if not attend:
                    reserve(transaction, stack, around.process, now)
                # Last before the commit, so that no worker finds the run without its scripts.
                install()
            return Started(stack, run, proposal.plan.changes, told[0].id if told else 0)

        with self._folder(stack).installing(files) as install:
            started = once(self._around, asking, Started, commit)
        if attend:
            self._attend(proposal, started, order.parallel)
        return started

    def import_object(
        self, asking: Asking, stack: str, resource: str, id: str, upload: Upload | None
    ) -> Done:
        def adopt(around: Surroundings) -> Done:
            with ExitStack() as opened:
                request = None
                if upload is not None:
                    # Its scripts have to stay, for a destroy that comes before any apply.
                    request = opened.enter_context(self._unpacked(stack, upload, keep=True))
                operations.import_object(around, stack, resource, id, request)
            return Done(f"imported {stack}/{resource}")

        return once(self._around, asking, Done, adopt)

    def act(self, caller: str, verb: str, stack: str, resource: str | None = None) -> str:
        """One of the operator's actions, confirmed already. Returns what to tell the operator."""
        asking = Asking(caller)
        if verb in ("retry", "replace"):
            machine = listing.addressed(self._around, stack, resource or "").machine
            if machine is None:
                change = (Retry if verb == "retry" else Replace)(resource or "")
                started = self.start(asking, stack, RunOrder(change=change, yes=True))
                return f"{verb} of {stack}/{resource} is under way, as run {started.run}"

        def do(around: Surroundings) -> str:
            backend = LocalBackend(around)
            if verb in ("retry", "replace") and machine is not None:
                return (backend.retry_machine if verb == "retry" else backend.replace_machine)(
                    machine
                )
            if verb == "forget":
                forgotten = backend.forget(stack, resource or "")
                left = ", ".join(f"{e.type} {e.id or e.uid}" for e in forgotten.left_behind)
                return f"forgot {forgotten.address}" + (left and f"; {left} may be left behind")
            if verb == "cancel":
                return operations.cancel_verdict(stack, backend.cancel(stack))
            if verb not in ("pause", "resume"):
                raise InputError(f"there is no action '{verb}'")
            backend.set_paused(stack, verb == "pause")
            return f"{verb}d {stack}"

        return once(self._around, asking, str, do)

    def stop(self) -> None:
        for each in list(self._attended.values()):
            each.over = True

    def _agreed(self, stack: str, order: RunOrder) -> Draft:
        with self._lock:
            draft = self._drafts.pop((order.plan or "", _digest(stack, order.change)), None)
        # Another server may have made the plan, or this one before a restart.
        draft = draft or self._draft(stack, order)
        if order.plan not in (None, _id(draft)):
            raise StalePlan(f"stack '{stack}' changed while this {draft.kind} was planned")
        refuse_data_loss(draft, RunOptions(allow_data_loss=order.allow_data_loss))
        if draft.plan.destructive and not order.yes and order.plan is None:
            raise InputError("this deletes or replaces resources; pass `yes`, or its `plan`")
        return draft

    def _draft(self, stack: str, order: PlanOrder) -> Draft:
        backend = LocalBackend(
            replace(self._around, parallel=order.parallel or self._around.parallel)
        )
        if not isinstance(order.change, Upload):
            return backend.plan(stack, order.change)
        with self._unpacked(stack, order.change, keep=False) as request:
            return backend.plan(stack, request)

    @contextmanager
    def _unpacked(self, stack: str, upload: Upload, *, keep: bool) -> Iterator[FileRequest]:
        unpacked, folder = Unpacked(upload), self._folder(stack)
        with self._around.store.read() as transaction:
            # The plan of a new stack runs no script.
            files = unpacked.for_scripts() if keep or transaction.seq(stack) else None
        with folder.lending(files, keep=keep), unpacked.request(stack, folder.path) as request:
            yield request

    def _folder(self, stack: str) -> StackFolder:
        return StackFolder(self._uploads, self._around.store.id, check_stack_name(stack))

    def _attend(self, proposal: Proposal, started: Started, parallel: int | None) -> None:
        """Work the run as a command would: no daemon's worker will, or not within `parallel`."""
        around = replace(self._around, parallel=parallel or self._around.parallel)
        attendance = _Attendance()

        def work() -> None:
            try:
                Follower(around, proposal, started.run, started.after, attendance).follow(math.inf)
            except Exception as error:
                self._journal.failure("the run", error, "it is left to daemons", started.stack)

        with self._lock:
            if earlier := self._attended.get(started.stack):
                earlier.over = True
            self._attended[started.stack] = attendance
        threading.Thread(target=work, name="trueup run", daemon=True).start()


def _id(draft: Draft) -> str:
    """From nothing that the caller is not shown."""
    return _digest(draft.kind, draft.basis.generation, draft.plan)


def _digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts)).hexdigest()[:32]
