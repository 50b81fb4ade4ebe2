"""What a worker does inside a transaction: takes in answers, and decides the next calls."""

from __future__ import annotations

from collections import Counter, OrderedDict

from trueup.engine.absorb import absorb, usable
from trueup.engine.arrange import Arranger
from trueup.engine.brakes import charge
from trueup.engine.calls import Call, Site
from trueup.engine.care import TRIAL
from trueup.engine.decide import decide
from trueup.engine.dispatcher import Dispatcher
from trueup.engine.ending import conclude, outputs_of
from trueup.engine.leases import Leases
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
from trueup.engine.sharing import Share
from trueup.engine.view import View
from trueup.model.copying import replace
from trueup.model.driver import Catalog
from trueup.model.errors import ErrorClass
from trueup.model.records import Record, Verb
from trueup.model.runs import Stack
from trueup.store import Transaction

# Of one resource in one round, besides those that other resources' changes give it.
_MOST_TURNS = 1000


class Advancer:
    def __init__(
        self,
        worker: str,
        site: Site,
        catalog: Catalog,
        dispatcher: Dispatcher,
        leases: Leases,
        share: Share,
    ) -> None:
        self.view = View(Stack(name=site.stack))
        # To be made once the transaction is committed, by uid.
        self.calls: dict[str, Call] = {}
        self._worker = worker
        self._site = site
        self._catalog = catalog
        self._dispatcher = dispatcher
        self._leases = leases
        self._share = share
        # Whether it has changed anything since it last looked at what the outputs name.
        self._changed = False
        # Resources whose create, or other work that is shared, is held back until it can leave.
        self._held: OrderedDict[str, None] = OrderedDict()
        # Looks and probes that came back in this transaction, and the editions they are of.
        self._looks: dict[str, tuple[int, Seen | Ran]] = {}

    @property
    def can_release(self) -> bool:
        """A create that was held back could leave now."""
        return bool(self._held) and self._room() > 0

    def forget(self) -> None:
        self.view = View(Stack(name=self._site.stack))
        self._held.clear()

    def drop_looks(self) -> None:
        self._looks.clear()

    def is_mine(self, call: Call) -> bool:
        record = self.view.records.get(call.record.uid)
        mine = (self._worker, call.record.epoch)
        return record is not None and (record.owner, record.epoch) == mine

    def take_answer(self, arranger: Arranger, call: Call, outcome: Outcome) -> None:
        record = self.view.records.get(call.record.uid)
        if record is None:
            return
        if self.is_mine(call):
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

    def advance_all(self, arranger: Arranger, transaction: Transaction) -> None:
        view = self.view
        view.wake_due(arranger.now)
        view.wake(self._leases.take_lapsed(transaction, arranger.now))
        view.wake(self._share.take_news())
        tended, turns = False, Counter[str]()
        while True:
            while (name := view.next_awake()) is not None:
                turns[name] += 1
                if turns[name] > _MOST_TURNS + 10 * len(view.records):
                    # A bug, which would otherwise hang without a word, and with the stack locked.
                    raise RuntimeError(f"the decisions about {name} go round in circles")
                self._advance(arranger, name)
            if self.can_release:
                view.wake([self._held.popitem(last=False)[0]])
            elif arranger.moves.steward is not None and (view.touched or not tended):
                arranger.moves.steward.tend(arranger.moves)
                tended = True
            elif self._changed and not self._is_busy():
                self._changed = False
                arranger.look_again_for_outputs()
            else:
                break
        view.touched.clear()
        if arranger.moves.upkeep:
            # While a resource is made anew, an output keeps its last value.
            outputs = {**view.stack.outputs, **outputs_of(view, self._catalog, [])}
            if outputs != view.stack.outputs:
                view.stack = replace(view.stack, outputs=outputs)
            return
        locked_out = any(
            new.failure and new.error and new.error.kind is ErrorClass.CREDENTIALS
            for _, new in view.unsaved.values()
        )
        if locked_out or not self._is_busy():
            view.stack = conclude(view, self._catalog, arranger.now)
            # Its run is over, so what was decided in this round must not start.
            self._take_back_calls(arranger)

    def _take_back_calls(self, arranger: Arranger) -> None:
        for uid in self.calls:
            before = self.view.unsaved[uid][0]
            record = self.view.records[uid]
            if before is None or before.intent != record.intent:
                self.view.put(absorb(record, Unsent(), arranger.orders(record), arranger.now))
        self.calls.clear()

    def _is_busy(self) -> bool:
        return bool(self.view.active or self._held or self._share.left)

    def _room(self) -> int:
        reading = len(self._dispatcher.reading) if self._share.is_shared else 0
        return self._dispatcher.room - reading - len(self.calls)

    def _advance(self, arranger: Arranger, name: str) -> None:
        self._share.left.pop(name, None)
        known_problem = self.view.problems.get(name)
        blocked = arranger.arrange(name)
        if (problem := self.view.problems.get(name)) and problem != known_problem:
            self.view.notes.append((name, "error", f"{problem.step} failed: {problem.cause}"))
        records, paused = self.view.of(name), False
        for record in records:
            orders = arranger.orders(record, blocked)
            if record.intent is not None:
                self._mind_call(record, orders, arranger.now)
                continue
            edition, seen = self._looks.pop(record.uid, (None, None))
            seen = seen if edition == record.edition else None
            decision = decide(record, orders, seen, arranger.now)
            verb = decision.call.verb if decision.call else None
            if verb and not self._share.takes(self.view, decision.record, verb, arranger.now):
                continue
            can_wait = verb is Verb.CREATE or (verb and self._share.can_wait(record, verb))
            if can_wait and seen is None and self._room() <= 0:
                # A create that was only queued when the worker died would be in doubt for nothing.
                self._held[name], paused = None, True
            elif decision.record is not record or decision.strays:
                self._carry_out(arranger, record, decision, orders)
                paused = verb is not None and not decision.strays
        if paused and len(records) == 1 and name not in self.view.waits:
            # Its own changes have woken it, for nothing: the answer, or its release, will.
            self.view.agenda.lull(name)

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
        self._changed |= not intent.verb.reads and record.owner != self._worker
        if lapsed is None and not cut_short:
            return
        if not self._share.steps_in(self.view, record, lapsed, now):
            return
        # Crash window: a trial delete may never have started, and the failed check that it rests on
        # is old by now. So it is dropped, and only a new failure brings another.
        lasting = detached and not (outdated or intent.verb.reads or intent.step == TRIAL)
        if lasting and self._share.can_attach(record):
            self._lease(Decision(record, intent), orders, now)
            return
        self._dispatcher.withdraw(record.uid)
        self.calls.pop(record.uid, None)
        record = self._share.abandoned(record, now)
        self.view.put(absorb(record, Unanswered(lapsed or now), orders, now))

    def _carry_out(
        self, arranger: Arranger, record: Record, decision: Decision, orders: Orders
    ) -> None:
        if (guarded := arranger.guard_secrets(decision.record)) is not decision.record:
            decision = replace(decision, record=guarded)
        if decision.record.healing and not record.healing:
            charge(arranger.moves, record)
        if decision.call is None:
            self.view.put(decision.record)
        else:
            self._lease(decision, orders, arranger.now)
        self.view.notes += [(record.name, "warning", text) for text in decision.warnings]
        for id in decision.strays:
            arranger.add_stray(record, id)
        arranger.follow_up(record, decision.record)

    def _lease(self, decision: Decision, orders: Orders, now: float) -> None:
        view, record = self.view, self._share.signed(decision.record)
        record = view.put(replace(record, owner=self._worker, epoch=record.epoch + 1))
        used = (view.records.get(uid) for uid in record.uses) if record.dying else ()
        container = view.records.get(record.host or "")
        homeless = container is None or not container.live or view.leaving(container)
        self.calls[record.uid] = Call(
            self._site,
            self._catalog.driver(record.type),
            record,
            now,
            decision.found,
            unattended=orders.upkeep,
            releasing=orders.aim is Aim.RELEASED,
            leaving=frozenset(each.id for each in used if each and each.id and view.leaving(each)),
            container_leaving=record.dying and record.host is not None and homeless,
        )
