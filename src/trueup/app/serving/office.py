"""What a server adds to the use cases: uploads, and runs that outlive the request for them."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StrictBool
from pydantic_core import to_json

from trueup.app import operations
from trueup.app.addresses import check_stack_name
from trueup.app.background.journal import Journal
from trueup.app.changes import Destroy, Draft, Replace, Retry, Rollback, Scale, Strict
from trueup.app.local_backend import LocalBackend
from trueup.app.local_service import LocalService
from trueup.app.planning import FileRequest
from trueup.app.reading import listing
from trueup.app.reading.history import History
from trueup.app.reading.service_status import OrchestrationStatus
from trueup.app.running import Audience, Follower, RunOptions, refuse_data_loss
from trueup.app.services import why_unwatched
from trueup.app.serving.folders import StackFolder
from trueup.app.serving.once import Asking, earlier_reply, once
from trueup.app.serving.replies import Done, Planned, Started
from trueup.app.serving.uploads import Unpacked, Upload
from trueup.controllers.proposals import Proposal
from trueup.controllers.stack import StalePlan, submit
from trueup.engine.leases import reserve
from trueup.engine.surroundings import Surroundings
from trueup.model.copying import replace
from trueup.model.errors import InputError
from trueup.store.luggage import UPLOADS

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


@dataclass(frozen=True, kw_only=True)
class ServiceOrder(Strict):
    """With `attended` it is carried out even on a stack that is paused."""

    kind: Literal["provision", "unprovision", "start", "stop", "restart", "switch", "giveback"]
    to: str | None = None
    attended: StrictBool = False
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
        self._uploads = (uploads or around.store.folder / UPLOADS).absolute()
        self._drafts: OrderedDict[tuple[str, str], Draft] = OrderedDict()
        self._attended: dict[tuple[str, str | None], _Attendance] = {}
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
                history = History(around, stack, pools=False)
                history.read(last=1)
                run = submit(
                    around, proposal, unattended=order.yes, allow_data_loss=order.allow_data_loss
                )
                attend = bool(order.parallel or why_unwatched(around, transaction, stack))
                if not attend:
                    reserve(transaction, stack, around.process, around.clock())
                # Last before the commit, so that no worker finds the run without its scripts.
                install()
            return Started(stack, run, proposal.plan.changes, history.cursor)

        with self._folder(stack).installing(files) as install:
            started = once(self._around, asking, Started, commit)

        def work(attendance: Audience) -> None:
            around = replace(self._around, parallel=order.parallel or self._around.parallel)
            Follower(around, proposal, started.run, 0, attendance).follow(math.inf)

        if attend:
            self._attend(stack, None, work)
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

    def orchestrate(
        self, asking: Asking, stack: str, name: str, order: ServiceOrder
    ) -> OrchestrationStatus:
        def ask(around: Surroundings) -> OrchestrationStatus:
            return LocalService(around, stack, name).ask(
                order.kind, order.to, attended=order.attended, allow_data_loss=order.allow_data_loss
            )

        def work(attendance: Audience) -> None:
            with closing(LocalService(self._around, stack, name)) as service:
                while not (attendance.interrupted() or service.advance(asked.number).ending):
                    pass

        asked = once(self._around, asking, OrchestrationStatus, ask)
        with self._around.store.read() as transaction:
            if order.attended and why_unwatched(self._around, transaction, stack):
                self._attend(stack, name, work)
        return asked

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
                objects = (f"{each.type} {each.id or each.uid}" for each in forgotten.left_behind)
                left = ", ".join(forgotten.left_on_node or objects)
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

    def _attend(self, stack: str, service: str | None, work: Callable[[Audience], None]) -> None:
        """Work as a command would, where no daemon's worker will, or not within `parallel`."""
        attendance = _Attendance()

        def attend() -> None:
            try:
                work(attendance)
            except Exception as error:
                self._journal.failure("a caller's request", error, "leaving it to daemons", stack)

        with self._lock:
            if earlier := self._attended.get((stack, service)):
                earlier.over = True
            self._attended[stack, service] = attendance
        threading.Thread(target=attend, name="trueup request", daemon=True).start()


def _id(draft: Draft) -> str:
    """From nothing that the caller is not shown."""
    return _digest(draft.kind, draft.basis.generation, draft.plan)


def _digest(*parts: object) -> str:
    return hashlib.sha256(to_json(parts)).hexdigest()[:32]
