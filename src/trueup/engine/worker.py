"""The loop: catch up with the store, take in answers, decide, commit, and only then act.

Any number of workers may share a stack. Each round of the loop is one transaction under the
stack's lock, on a view that was brought up to date inside it, so decisions never race.
"""

from __future__ import annotations

import functools
import math
from collections import OrderedDict
from dataclasses import replace
from typing import NamedTuple

from trueup.engine.absorb import absorb, usable
from trueup.engine.arrange import Arranger
from trueup.engine.brakes import charge
from trueup.engine.calls import Call
from trueup.engine.decide import decide
from trueup.engine.elsewhere import Elsewhere
from trueup.engine.ending import conclude, outputs_of
from trueup.engine.history import tell
from trueup.engine.leases import Leases, reserve
from trueup.engine.moves import Moves
from trueup.engine.orders import (
    Aim,
    Created,
    Decision,
    Orders,
    Outcome,
    Ran,
    Seen,
    Unanswered,
    Unsent,
)
from trueup.engine.stewards import Steward
from trueup.engine.surroundings import Surroundings as Surroundings
from trueup.engine.view import View
from trueup.model.driver import Found
from trueup.model.errors import ErrorClass
from trueup.model.masking import mask_text
from trueup.model.records import Record, Verb
from trueup.model.runs import Event, Run, Stack
from trueup.store import GONE_KEPT, Transaction

# How often a worker with nothing to do checks for other writers.
_IDLE = 0.1
# How often a daemon's checks on a process that it waits for. A death rings no bell.
_VIGIL = 0.5


class _Scope(NamedTuple):
    round: int
    upkeep: bool
    only: tuple[str, ...] | None


class Worker:
    """Works on one run of one stack. With no `run` it is a daemon's, and never ends.

    That one continues whichever run is open, and between runs keeps things as they were asked for.
    """

    def __init__(
        self, around: Surroundings, stack: str, run: int | None, steward: Steward | None = None
    ) -> None:
        self._steward = steward
        self.id = around.new_uid()
        self.view = View(Stack(name=stack))
        # The run, once it has its verdict.
        self.ended: Run | None = None
        self._around = around
        self._stack = stack
        self._run = run
        self._site = around.site(stack)
        self._rules = functools.cache(around.rules)
        self._daemon = daemon = run is None
        self._leases = Leases(
            self.id, stack, around.process, around.has_died, foreground=not daemon
        )
        self._dispatcher = around.dispatcher(patient=daemon)
        # A daemon leaves the stack to a command, whose environment it may lack, or to nobody.
        self._yielding = self._resting = False
        self._scope: _Scope | None = None
        self._seq = 0
        self._last_round = around.clock()
        self._stopping = False
        # Whether it has changed anything since it last looked at what the outputs name.
        self._changed = False
        self._answers: list[tuple[Call, Outcome]] = []
        # Resources whose create is held back until it can leave at once.
        self._held: OrderedDict[str, None] = OrderedDict()
        # These last for one transaction.
        self._looks: dict[str, tuple[int, Seen | Ran]] = {}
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

    def nudge(self) -> None:
        """Cut `wait` short. Safe on any thread."""
        self._dispatcher.nudge()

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
        if self._leases.is_held(self._around.clock()) or not self._dispatcher.open:
            self._dispatcher.pump()

    def wait(self, longest: float = _IDLE) -> None:
        """Sleep until an answer comes, a record falls due or `longest` has passed."""
        if self._is_working:
            longest = min(longest, self._next_due() - self._around.clock())
        if self._daemon and not self._stopping and self._scope != self._wanted_scope():
            longest = 0
        if self._daemon and (self._yielding or self._dispatcher.open or self._leases.awaits_any):
            longest = min(longest, _VIGIL)
        self._answers += self._dispatcher.wait(longest)

    @property
    def _is_working(self) -> bool:
        return not (self._stopping or self.ended or self._yielding or self._resting)

    def _next_due(self) -> float:
        due = self.view.next_due()
        return min(
            math.inf if due is None else due,
            self._steward.next_due() if self._steward else math.inf,
        )

    def _has_work(self) -> bool:
        now = self._around.clock()
        # A daemon's lease only vouches for its calls, so an idle one writes nothing.
        vouching = not self._daemon or self._dispatcher.open
        if self._answers or (vouching and self._leases.needs_renewal(now)):
            return True
        if self._stopping:
            return False
        if self._scope != self._wanted_scope():
            return True
        is_due = self._next_due() <= now or self._leases.awaited_has_lapsed(now)
        if self._is_working and (is_due or (self._held and self._room() > 0)):
            return True
        with self._around.store.read() as transaction:
            if self._is_working and self._steward and self._steward.has_news(transaction):
                return True
            if not self._yielding:
                return transaction.seq(self._stack) != self._seq
            if self._dispatcher.open and transaction.seq(self._stack) != self._seq:
                return True
            return not self._leases.command_is_running(transaction, now)

    def _transact(self, transaction: Transaction) -> None:
        seq = transaction.lock(self._stack)
        now = self._around.clock()
        if now - self._last_round > GONE_KEPT / 2:
            self._forget()
        self._last_round = now
        if seq != self._seq:
            self._catch_up(transaction)
        self._leases.renew(transaction, now)
        stored = self.view.stack
        if self._daemon:
            self._take_stance(transaction, now)
        elif self._scope is None:
            reserve(transaction, self._stack, self._around.process, now)
        self._follow_scope()
        arranger = self._arranger(transaction, now)
        answers, self._answers = self._answers, []
        for call, outcome in answers:
            self._take_answer(arranger, call, outcome)
        if self._is_working and self._steward is not None:
            self._steward.begin(transaction)
            self._advance_all(arranger, transaction)
            self._steward.end(now)
        elif self._is_working:
            self._advance_all(arranger, transaction)
        self._looks.clear()
        self._save(transaction, now, stored)

    def _arranger(self, transaction: Transaction, now: float) -> Arranger:
        moves = Moves(self.view, self._around.catalog, now, self._steward)
        elsewhere = Elsewhere(transaction, self._stack)
        return Arranger(moves, self._rules, self._around.new_uid, elsewhere, daemon=self._daemon)

    def _take_stance(self, transaction: Transaction, now: float) -> None:
        self._yielding = self._leases.command_is_running(transaction, now)
        commanded = self._steward is not None and self._steward.commanded
        self._resting = self.view.stack.left_alone and not commanded

    def _follow_scope(self) -> None:
        """Start afresh for a new round, and when a daemon goes from a run to the upkeep."""
        if (scope := self._wanted_scope()) != self._scope:
            self._scope = scope
            self.view.begin_round(scope.only)

    def _wanted_scope(self) -> _Scope:
        stack = self.view.stack
        run = stack.open_run if self._daemon else stack.run
        return _Scope(stack.round, run is None, run.only if run else None)

    def _forget(self) -> None:
        """After a long absence, rows may have been pruned unseen, so read everything again."""
        self.view, self._seq, self._scope = View(Stack(name=self._stack)), 0, None
        self._held.clear()
        if self._steward is not None:
            self._steward.forget()

    def _catch_up(self, transaction: Transaction) -> None:
        view, stack = self.view, transaction.stack(self._stack)
        assert stack is not None
        view.stack = stack
        for name, resource in transaction.wanted(self._stack, self._seq).items():
            view.want(name, resource)
        for record in transaction.records(self._stack, self._seq):
            view.load(record)
        for uid, call in list(self._dispatcher.open.items()):
            if not self._still_mine(call):
                self._dispatcher.withdraw(uid)
        if self._run is not None and (stack.open_run and stack.open_run.number) != self._run:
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
            self._changed |= not call.verb.reads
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
        tended = False
        while True:
            while (name := view.next_awake()) is not None:
                self._advance(arranger, name)
            if self._held and self._room() > 0:
                view.wake([self._held.popitem(last=False)[0]])
            elif self._steward is not None and (view.touched or not tended):
                self._steward.tend(arranger.moves)
                tended = True
            elif self._changed and not (view.active or self._held):
                self._changed = False
                arranger.look_again_for_outputs()
            else:
                break
        if arranger.moves.upkeep:
            # While a resource is made anew, an output keeps its last value.
            outputs = {**view.stack.outputs, **outputs_of(view, self._around.catalog, [])}
            if outputs != view.stack.outputs:
                view.stack = replace(view.stack, outputs=outputs)
            return
        locked_out = any(
            new.failure and new.error and new.error.kind is ErrorClass.CREDENTIALS
            for _, new in view.unsaved.values()
        )
        if locked_out or not (view.active or self._held):
            view.stack = conclude(view, self._around.catalog, arranger.now)
            self.ended = None if self._daemon else view.stack.run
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
            decision = self._decide(record, orders, seen, arranger.now)
            creating = decision.call is not None and decision.call.verb is Verb.CREATE
            if creating and seen is None and self._room() <= 0:
                # A create that was only queued when the worker died would be in doubt for nothing.
                self._held[name] = None
            elif decision.record is not record or decision.strays:
                self._carry_out(arranger, record, decision, orders)

    def _decide(
        self, record: Record, orders: Orders, seen: Seen | Ran | None, now: float
    ) -> Decision:
        decision = decide(record, orders, seen, now)
        looks = decision.call is not None and decision.call.verb is Verb.LOOK
        if looks and self._around.catalog.driver(record.type).blind:
            return decide(
                record, orders, Seen(now, None, Found(record.id) if record.id else None), now
            )
        return decision

    def _mind_call(self, record: Record, orders: Orders, now: float) -> None:
        """A call is in flight: leave it, take it over from a dead owner, or cut it short."""
        intent = record.intent
        assert intent is not None
        outdated = (
            record.retired if intent.verb is Verb.CREATE else intent.edition != record.edition
        )
        # A request in flight is waited for, since its answer matters; a script can be ended.
        detached = orders.rules.detached or intent.verb is Verb.HOOK
        cut_short = outdated and (detached or intent.verb.reads)
        lapsed = self._leases.lapsed(record.owner, record.name, now)
        if lapsed is None and not cut_short:
            return
        if detached and not outdated and not intent.verb.reads:
            self._lease(Decision(record, intent), orders, now)
            return
        self._dispatcher.withdraw(record.uid)
        self._calls.pop(record.uid, None)
        self.view.put(absorb(record, Unanswered(lapsed or now), orders, now))

    def _carry_out(
        self, arranger: Arranger, record: Record, decision: Decision, orders: Orders
    ) -> None:
        decision = replace(decision, record=arranger.guard_secrets(decision.record))
        if decision.record.healing and not record.healing:
            charge(arranger.moves, record)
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
        stack = self.view.stack
        run = self._run or (stack.run.number if stack.run else 0)
        self._events.append(Event(now, run, name, level, mask_text(text, stack.secrets)))

    def _save(self, transaction: Transaction, now: float, stored: Stack) -> None:
        stack = self.view.stack
        if stack is not stored:
            transaction.save_stack(stack)
        transaction.save_wanted(self._stack, self.view.ordered, secret=bool(stack.secrets))
        self.view.ordered.clear()
        for note in self.view.notes:
            self._note(*note, now)
        self.view.notes.clear()
        changes = list(self.view.unsaved.values())
        self.view.unsaved.clear()
        for old, new in changes:
            for level, text in tell(old, new):
                self._note(new.name, level, text, now)
        if stored.open_run and stack.run and (verdict := stack.run.verdict):
            level = "error" if verdict.failures else "info"
            self._events.append(Event(now, stack.run.number, None, level, verdict.text))
        transaction.save_records(self._stack, [new for _, new in changes])
        transaction.save_claims([new for old, new in changes if _claims_changed(old, new)])
        transaction.add_events(self._stack, self._events)
        self._events.clear()
        self._seq = transaction.seq(self._stack)


def _claims_changed(old: Record | None, new: Record) -> bool:
    if old is None:
        return bool(new.holds)
    return (old.holds, old.yielding, old.successor) != (new.holds, new.yielding, new.successor)
