"""The loop: catch up with the store, take in answers, decide, commit, and only then act.

Any number of workers may share a stack. Each round of the loop is one transaction under the
stack's lock, on a view that was brought up to date inside it, so decisions never race.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from trueup.engine.advancing import Advancer
from trueup.engine.arrange import Arranger
from trueup.engine.calls import Call
from trueup.engine.elsewhere import Elsewhere
from trueup.engine.history import tell
from trueup.engine.leases import Leases, reserve
from trueup.engine.moves import Moves
from trueup.engine.orders import Failed, Outcome
from trueup.engine.reach import own_place, places_of
from trueup.engine.sharing import Share
from trueup.engine.stewards import Steward
from trueup.engine.surroundings import Surroundings
from trueup.engine.view import View
from trueup.model.errors import ErrorClass
from trueup.model.masking import mask_text
from trueup.model.records import Record
from trueup.model.runs import Ending, Event, Run, Stack, Verdict
from trueup.store import Transaction
from trueup.store.errors import Unreachable
from trueup.store.pruning import may_have_missed

# How often a worker with nothing to do checks for other writers.
_IDLE = 0.1
# How often a daemon's checks on a process that it waits for. A death rings no bell.
_VIGIL = 0.5
# A worker with no room follows its peers' commits only this often: each round takes the lock.
_BUSY = 1.0
# If it waits this long for the stack's lock, so may others have, who needed it to renew a lease.
_HELD_UP = 2.0
# How far back it looks for an error that another worker has told of already.
_RECENT = 1000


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
        # The run, once it has its verdict.
        self.ended: Run | None = None
        self._around = around
        self._stack = stack
        self._run = run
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
        self._answers: list[tuple[Call, Outcome]] = []
        # After a commit that failed: the calls that are its own or not, depending on whether the
        # commit took effect all the same.
        self._unsure: list[Call] | None = None
        self._cut_off = False
        self._share = Share(around, stack, self._leases)
        self._advancer = Advancer(
            self.id, around.site(stack), around.catalog, self._dispatcher, self._leases, self._share
        )

    @property
    def view(self) -> View:
        return self._advancer.view

    @property
    def done(self) -> bool:
        """It has stopped, and every answer that was on its way is stored."""
        return self._stopping and not (self._dispatcher.open or self._answers or self._unsure)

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
        """One round of the loop, if there is anything for it.

        If it raises Unreachable nothing is lost, and it can be called again.
        """
        try:
            self._tick()
        except Unreachable:
            self._cut_off = True
            raise

    def _tick(self) -> None:
        if self._has_work():
            self._heed_refusals()
            self._commit_round()
            # Crash window: the intents are durable and none of their calls has left. That looks
            # exactly like calls that left and were never answered, and is handled as such.
            for call in self._advancer.calls.values():
                self._dispatcher.submit(call)
            self._advancer.calls.clear()
            if self.ended is not None or self._stopping:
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
        if self._unsure is not None:
            return True
        if self._stopping:
            return False
        if self._scope != self._wanted_scope():
            return True
        is_due = self._next_due() <= now or self._leases.awaited_has_lapsed(now)
        if self._is_working and (is_due or self._advancer.can_release or self._share.has_news):
            return True
        if self._dispatcher.room <= 0 and now < self._last_round + _BUSY and self._share.is_shared:
            return False
        with self._around.store.read() as transaction:
            if self._is_working and self._steward and self._steward.has_news(transaction):
                return True
            if not self._yielding:
                return transaction.seq(self._stack) != self._seq
            if self._dispatcher.open and transaction.seq(self._stack) != self._seq:
                return True
            return not self._leases.command_is_running(transaction, now)

    def _heed_refusals(self) -> None:
        """Another worker may have better credentials, and what is queued here would be slow."""
        reach = self._around.reach
        refused = {
            own_place(call.record, call.driver)
            for call, outcome in self._answers
            if isinstance(outcome, Failed)
            and outcome.kind is ErrorClass.CREDENTIALS
            and not call.hooked
        }
        for place in refused:
            reach.note_refusal(place)
        if refused:
            self._dispatcher.give_back(
                lambda c: not reach.allows(self._stack, places_of(c.record, c.driver, c.verb))
            )

    def _commit_round(self) -> None:
        answers, open = self._answers, list(self._dispatcher.open.values())
        asked = self._around.clock()
        try:
            with self._around.store.write() as transaction:
                self._transact(transaction, asked)
        except Unreachable:
            # The view is ahead of the store, or level with it: only the store can say. An answer
            # that was stored after all no longer matches its record, so it counts once.
            self._answers, self.ended = answers, None
            self._unsure = [*(self._unsure or ()), *open, *self._advancer.calls.values()]
            self._unsure = list(dict.fromkeys(self._unsure))
            self._advancer.calls.clear()
            self._leases.doubt()
            self._forget()
            raise
        self._unsure, self._cut_off = None, False

    def _resume(self, unsure: list[Call]) -> list[Call]:
        """Make sure that each intent stored under its name has a call, or an answer."""
        answered = {call for call, _ in self._answers}
        mine = [call for call in unsure if self._advancer.is_mine(call) and call not in answered]
        for call in mine:
            if self._dispatcher.open.get(call.key) is not call:
                self._dispatcher.submit(call)
        return mine

    def _transact(self, transaction: Transaction, asked: float) -> None:
        seq = transaction.lock(self._stack)
        now = self._around.clock()
        if self._cut_off or now - asked > _HELD_UP:
            self._leases.excuse_others(now)
        if may_have_missed(transaction, self._last_round, now):
            self._forget()
        self._last_round = now
        if seq != self._seq:
            self._catch_up(transaction)
        if self._unsure:
            self._unsure = self._resume(self._unsure)
        self._leases.renew(transaction, now)
        self._dispatcher.paces.hear(transaction, now, self.id)
        self._dispatcher.paces.tell(transaction, now, self.id)
        stored = self.view.stack
        if self._daemon:
            self._take_stance(transaction, now)
        elif self._scope is None:
            reserve(transaction, self._stack, self._around.process, now)
        self._follow_scope()
        arranger = self._arranger(transaction, now)
        answers, self._answers = self._answers, []
        for call, outcome in answers:
            self._advancer.take_answer(arranger, call, outcome)
        if self._is_working and self._steward is not None:
            self._steward.begin(transaction)
            self._advancer.advance_all(arranger, transaction)
            self._steward.end(now)
        elif self._is_working:
            self._advancer.advance_all(arranger, transaction)
        self._advancer.drop_looks()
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
            self._share.left.clear()
            self.view.begin_round(scope.only)

    def _wanted_scope(self) -> _Scope:
        stack = self.view.stack
        run = stack.open_run if self._daemon else stack.run
        return _Scope(stack.round, run is None, run.only if run else None)

    def _forget(self) -> None:
        """Read everything again, as after a long absence, when rows may have been pruned unseen."""
        self._seq, self._scope = 0, None
        self._advancer.forget()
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
            if not self._advancer.is_mine(call):
                self._dispatcher.withdraw(uid)
        if self._run is not None and (stack.open_run and stack.open_run.number) != self._run:
            self.ended = transaction.run(self._stack, self._run) or _pruned(self._run)

    def _save(self, transaction: Transaction, now: float, stored: Stack) -> None:
        view, stack = self.view, self.view.stack
        if stack is not stored:
            transaction.save_stack(stack)
        if view.ordered:
            transaction.save_wanted(self._stack, view.ordered, secret=bool(stack.secrets))
        if changes := list(view.unsaved.values()):
            transaction.save_records(self._stack, [new for _, new in changes])
        if claiming := [new for old, new in changes if _claims_changed(old, new)]:
            transaction.save_claims(claiming)
        told = [(new.name, *line) for old, new in changes for line in tell(old, new)]
        run = self._run or (stack.run.number if stack.run else 0)
        events = [
            Event(now, run, name, level, mask_text(text, stack.secrets))
            for name, level, text in (*view.notes, *told)
        ]
        if errors := sum(level == "error" for _, level, _ in view.notes):
            # What has no record to fail is found by every worker, and again after a restart.
            recent = transaction.events(self._stack, last=errors + _RECENT)
            said = {(e.run, e.resource, e.text) for e in recent}
            noted, rest = events[: len(view.notes)], events[len(view.notes) :]
            events = [*(e for e in noted if (run, e.resource, e.text) not in said), *rest]
        if stored.open_run and stack.run and (verdict := stack.run.verdict):
            level = "error" if verdict.failures else "info"
            events.append(Event(now, stack.run.number, None, level, verdict.text))
            self.ended = None if self._daemon else stack.run
        transaction.add_events(self._stack, events)
        view.ordered, view.unsaved, view.notes = {}, {}, []
        self._seq = transaction.seq(self._stack)


def _pruned(number: int) -> Run:
    """Stands in for a run whose row has gone while its command was suspended."""
    verdict = Verdict(Ending.SUPERSEDED, f"run {number} was superseded long ago by a later one")
    return Run(number=number, kind="", revision=0, started=0.0, ended=0.0, verdict=verdict)


def _claims_changed(old: Record | None, new: Record) -> bool:
    if old is None:
        return bool(new.holds)
    return (old.holds, old.yielding, old.successor) != (new.holds, new.yielding, new.successor)
