"""The loop: catch up with the store, take in answers, decide, commit, and only then act.

Any number of workers may share a stack. Each round of the loop is one transaction under the
stack's lock, on a view that was brought up to date inside it, so decisions never race.
"""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace

from trueup.engine.absorb import absorb, usable
from trueup.engine.arrange import Arranger
from trueup.engine.calls import Call, Site
from trueup.engine.decide import decide
from trueup.engine.dispatcher import Dispatcher, Executor
from trueup.engine.ending import conclude
from trueup.engine.history import tell
from trueup.engine.leases import Leases
from trueup.engine.orders import (
    Aim,
    Created,
    Decision,
    Orders,
    Outcome,
    Rules,
    Seen,
    Unanswered,
    Unsent,
)
from trueup.engine.view import View
from trueup.model.driver import Catalog
from trueup.model.errors import ErrorClass
from trueup.model.masking import mask_text
from trueup.model.records import Record, Verb
from trueup.model.runs import Event, Run, Stack
from trueup.store import GONE_KEPT, Store, Transaction

# How often a worker with nothing to do checks for other writers.
_IDLE = 0.1


@dataclass(frozen=True, slots=True)
class Surroundings:
    """All that the engine touches. The simulator hands in its own."""

    store: Store
    catalog: Catalog
    executor: Callable[[], Executor]
    clock: Callable[[], float]
    new_uid: Callable[[], str]
    # Names this process, and tells whether a process so named is known to have died.
    process: str
    has_died: Callable[[str], bool]
    parallel: int = 50
    settle: float | None = None

    def rules(self, type_name: str) -> Rules:
        return Rules.of(self.catalog.driver(type_name), self.settle)

    def site(self, stack: str) -> Site:
        return Site(self.store.id, stack, self.store.folder)

    def dispatcher(self) -> Dispatcher:
        return Dispatcher(self.executor(), self.clock, self.parallel)


class Worker:
    """Works on one run of one stack."""

    def __init__(self, around: Surroundings, stack: str, run: int) -> None:
        self.id = around.new_uid()
        self.view = View(Stack(name=stack))
        # The run, once it has its verdict.
        self.ended: Run | None = None
        self._around = around
        self._stack = stack
        self._run = run
        self._site = around.site(stack)
        self._rules = functools.cache(around.rules)
        self._leases = Leases(self.id, stack, around.process, around.has_died)
        self._dispatcher = around.dispatcher()
        self._seq = 0
        self._last_round = around.clock()
        self._stopping = False
        # Whether it has changed anything since it last looked at what the outputs name.
        self._changed = False
        self._answers: list[tuple[Call, Outcome]] = []
        # Resources whose create is held back until it can leave at once.
        self._held: OrderedDict[str, None] = OrderedDict()
        # These last for one transaction.
        self._looks: dict[str, tuple[int, Seen]] = {}
        self._calls: dict[str, Call] = {}
        self._events: list[Event] = []

    @property
    def done(self) -> bool:
        """It has stopped, and every answer that was on its way is stored."""
        return self._stopping and not self._dispatcher.open and not self._answers

    def stop(self) -> None:
        """Start nothing more."""
        self._stopping = True
        self._dispatcher.wind_down()

    def close(self) -> None:
        """Let others take over at once whatever is still in flight."""
        with self._around.store.write() as transaction:
            transaction.lock(self._stack)
            self._leases.resign(transaction, self._around.clock())

    def tick(self) -> None:
        """One round of the loop, if there is anything for it."""
        if self._has_work():
            with self._around.store.write() as transaction:
                self._transact(transaction)
            # Crash window: the intents are durable and none of their calls has left. That looks
            # exactly like calls that left and were never answered, and is handled as such.
            for call in self._calls.values():
                self._dispatcher.submit(call)
            self._calls.clear()
            if self.ended is not None:
                self.stop()
        # A worker that was frozen past its lease may have been succeeded: it checks before it acts.
        if self._leases.is_held(self._around.clock()):
            self._dispatcher.pump()

    def wait(self, longest: float = _IDLE) -> None:
        """Sleep until an answer comes, a record falls due or `longest` has passed."""
        due = None if self._stopping else self.view.next_due()
        if due is not None:
            longest = min(longest, due - self._around.clock())
        self._answers += self._dispatcher.wait(longest)

    def _has_work(self) -> bool:
        now, due = self._around.clock(), self.view.next_due()
        if self._answers or self._leases.needs_renewal(now):
            return True
        if self._stopping:
            return False
        if (due is not None and due <= now) or self._leases.awaited_has_lapsed(now):
            return True
        with self._around.store.read() as transaction:
            return transaction.seq(self._stack) != self._seq

    def _transact(self, transaction: Transaction) -> None:
        seq = transaction.lock(self._stack)
        now = self._around.clock()
        if now - self._last_round > GONE_KEPT / 2:
            self._forget()
        self._last_round = now
        if seq != self._seq:
            self._catch_up(transaction)
        self._leases.renew(transaction, now)
        view, stored = self.view, self.view.stack
        holder_elsewhere = functools.partial(transaction.holder_elsewhere, self._stack)
        arranger = Arranger(
            view, self._around.catalog, self._rules, self._around.new_uid, holder_elsewhere, now
        )
        answers, self._answers = self._answers, []
        for call, outcome in answers:
            self._take_answer(arranger, call, outcome)
        working = not self._stopping and self.ended is None
        if working:
            self._advance_all(arranger, transaction)
        self._looks.clear()
        if view.stack is not stored:
            transaction.save_stack(view.stack)
        self._save(transaction, now, concluded=self.ended if working else None)

    def _forget(self) -> None:
        """After a long absence, rows may have been pruned unseen, so read everything again."""
        self.view, self._seq = View(Stack(name=self._stack)), 0
        self._held.clear()

    def _catch_up(self, transaction: Transaction) -> None:
        view, stack = self.view, transaction.stack(self._stack)
        assert stack is not None
        new_round, view.stack = stack.round != view.stack.round, stack
        for name, resource in transaction.wanted(self._stack, self._seq).items():
            view.want(name, resource)
        for record in transaction.records(self._stack, self._seq):
            view.load(record)
        if new_round:
            view.begin_round()
        for uid, call in list(self._dispatcher.open.items()):
            if not self._still_mine(call):
                self._dispatcher.withdraw(uid)
        if stack.open_run is None or stack.open_run.number != self._run:
            self.ended = transaction.run(self._stack, self._run)

    def _still_mine(self, call: Call) -> bool:
        record = self.view.records.get(call.record.uid)
        return record is not None and (record.owner, record.epoch) == (self.id, call.record.epoch)

    def _take_answer(self, arranger: Arranger, call: Call, outcome: Outcome) -> None:
        record = self.view.records.get(call.record.uid)
        if record is None:
            return
        if self._still_mine(call):
            if (seen := usable(outcome, record)) is not None:
                self._looks[record.uid] = (record.edition, seen)
            self._changed |= call.verb is not Verb.LOOK
            record = absorb(record, outcome, arranger.orders(record), arranger.now)
            self.view.put(arranger.guard_secrets(record))
            return
        # The record has moved on without this answer, which cannot change it now. But if it went
        # on with another object, or with none, this one must not go unrecorded.
        moved_on = record.doubted and (record.id is not None or not record.live)
        if isinstance(outcome, Created) and moved_on and record.id != outcome.found.id:
            arranger.add_stray(record, outcome.found.id)

    def _advance_all(self, arranger: Arranger, transaction: Transaction) -> None:
        view = self.view
        view.wake_due(arranger.now)
        view.wake(self._leases.take_lapsed(transaction, arranger.now))
        while True:
            while (name := view.next_awake()) is not None:
                self._advance(arranger, name)
            if self._held and self._room() > 0:
                view.wake([self._held.popitem(last=False)[0]])
            elif self._changed and not (view.active or self._held):
                self._changed = False
                arranger.look_again_for_outputs()
            else:
                break
        locked_out = any(
            new.failure and new.error and new.error.kind is ErrorClass.CREDENTIALS
            for _, new in view.unsaved.values()
        )
        if locked_out or not (view.active or self._held):
            view.stack = conclude(view, self._around.catalog, arranger.now)
            self.ended = view.stack.run
            # Its run is over, so what was decided in this round must not start.
            self._take_back_calls(arranger)

    def _take_back_calls(self, arranger: Arranger) -> None:
        for uid in self._calls:
            before = self.view.unsaved[uid][0]
            record = self.view.records[uid]
            if before is None or before.intent != record.intent:
                self.view.put(absorb(record, Unsent(), arranger.orders(record), arranger.now))
        self._calls.clear()

    def _room(self) -> int:
        return self._dispatcher.room - len(self._calls)

    def _advance(self, arranger: Arranger, name: str) -> None:
        known_problem = self.view.problems.get(name)
        blocked = arranger.arrange(name)
        if (problem := self.view.problems.get(name)) and problem != known_problem:
            self._note(name, "error", f"{problem.step} failed: {problem.cause}", arranger.now)
        for record in self.view.of(name):
            orders = arranger.orders(record, blocked)
            if record.intent is not None:
                self._mind_call(record, orders, arranger.now)
                continue
            edition, seen = self._looks.pop(record.uid, (None, None))
            seen = seen if edition == record.edition else None
            decision = decide(record, orders, seen, arranger.now)
            creating = decision.call is not None and decision.call.verb is Verb.CREATE
            if creating and seen is None and self._room() <= 0:
                # A create that was only queued when the worker died would be in doubt for nothing.
                self._held[name] = None
            elif decision.record is not record or decision.strays:
                self._carry_out(arranger, record, decision, orders)

    def _mind_call(self, record: Record, orders: Orders, now: float) -> None:
        """A call is in flight: leave it, take it over from a dead owner, or cut it short."""
        intent = record.intent
        assert intent is not None
        outdated = (
            record.retired if intent.verb is Verb.CREATE else intent.edition != record.edition
        )
        # A request in flight is waited for, since its answer matters; a script can be ended.
        cut_short = outdated and (orders.rules.detached or intent.verb is Verb.LOOK)
        lapsed = self._leases.lapsed(record.owner, record.name, now)
        if lapsed is None and not cut_short:
            return
        if orders.rules.detached and not outdated and intent.verb is not Verb.LOOK:
            self._lease(Decision(record, intent), orders, now)
            return
        self._dispatcher.withdraw(record.uid)
        self._calls.pop(record.uid, None)
        self.view.put(absorb(record, Unanswered(lapsed or now), orders, now))

    def _carry_out(
        self, arranger: Arranger, record: Record, decision: Decision, orders: Orders
    ) -> None:
        decision = replace(decision, record=arranger.guard_secrets(decision.record))
        if decision.call is None:
            self.view.put(decision.record)
        else:
            self._lease(decision, orders, arranger.now)
        for text in decision.warnings:
            self._note(record.name, "warning", text, arranger.now)
        for id in decision.strays:
            arranger.add_stray(record, id)
        arranger.follow_up(record, decision.record)

    def _lease(self, decision: Decision, orders: Orders, now: float) -> None:
        view, record = self.view, decision.record
        record = view.put(replace(record, owner=self.id, epoch=record.epoch + 1))
        used = (view.records.get(uid) for uid in record.uses) if record.dying else ()
        self._calls[record.uid] = Call(
            self._site,
            self._around.catalog.driver(record.type),
            record,
            now,
            decision.found,
            releasing=orders.aim is Aim.RELEASED,
            leaving=frozenset(each.id for each in used if each and each.id and view.leaving(each)),
        )

    def _note(self, name: str | None, level: str, text: str, now: float) -> None:
        text = mask_text(text, self.view.stack.secrets)
        self._events.append(Event(now, self._run, name, level, text))

    def _save(self, transaction: Transaction, now: float, concluded: Run | None) -> None:
        changes = list(self.view.unsaved.values())
        self.view.unsaved.clear()
        for old, new in changes:
            for level, text in tell(old, new):
                self._note(new.name, level, text, now)
        if concluded is not None and concluded.verdict is not None:
            level = "error" if concluded.verdict.failures else "info"
            self._events.append(Event(now, self._run, None, level, concluded.verdict.text))
        transaction.save_records(self._stack, [new for _, new in changes])
        transaction.save_claims([new for old, new in changes if _claims_changed(old, new)])
        transaction.add_events(self._stack, self._events)
        self._events.clear()
        self._seq = transaction.seq(self._stack)


def _claims_changed(old: Record | None, new: Record) -> bool:
    if old is None:
        return bool(new.holds)
    return (old.holds, old.yielding, old.successor) != (new.holds, new.yielding, new.successor)
