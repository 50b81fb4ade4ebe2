"""Which incarnation stands for a resource, which ones go, and what each must wait for.

This is where the three replacement orders come from. It changes records in the view and does
no I/O of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from trueup.engine.budget import renew
from trueup.engine.goals import Goal, Known, choose, fallout, guarded, holds_back, resolve
from trueup.engine.orders import Aim, Orders, Rules
from trueup.engine.view import View
from trueup.model.definition import Resource
from trueup.model.driver import Catalog, Claim
from trueup.model.errors import ErrorClass, TrueupError
from trueup.model.phases import Phase
from trueup.model.records import Budget, Failure, Record, merged
from trueup.model.specs import BadSpec
from trueup.template import references


class Refused(TrueupError):
    def __init__(self, step: str, cause: str) -> None:
        super().__init__(cause)
        self.step = step


def incarnate(goal: Goal, uid: str, round: int, secrets: tuple[str, ...], now: float) -> Record:
    """A new record for a goal. Raises BadSpec."""
    resource = goal.resource
    record = Record(
        uid=uid,
        marker=uid,
        name=resource.name,
        type=resource.type,
        born=now,
        since=now,
        round=round,
        spec=goal.properties,
        scope=resource.scope,
        hidden=goal.hidden if secrets else (),
        secrets=secrets,
        timeout=resource.timeout or goal.driver.timeout,
        retries=resource.retries,
        protect=resource.protect,
        retain_on_delete=resource.retain_on_delete,
        retain_on_replace=resource.retain_on_replace,
        uses=goal.uses,
        host=goal.host,
    )
    if resource.external_id is not None:
        return replace(
            record, phase=Phase.CONFIGURING, id=resource.external_id, external=True, seen=True
        )
    spec = goal.spec()
    return replace(record, pins=goal.pins(spec), claims=goal.claims(spec))


class Arranger:
    """Lives for one transaction."""

    def __init__(
        self,
        view: View,
        catalog: Catalog,
        rules: Callable[[str], Rules],
        new_uid: Callable[[], str],
        holder_elsewhere: Callable[[str], str | None],
        now: float,
    ) -> None:
        self.view = view
        self.catalog = catalog
        self.rules = rules
        self.new_uid = new_uid
        self.holder_elsewhere = holder_elsewhere
        self.now = now
        self.round = view.stack.round
        assert view.stack.run is not None
        self.run = view.stack.run

    def arrange(self, name: str) -> str | None:
        """Bring a resource's records in line. Returns what its current one must wait for."""
        view = self.view
        for record in view.of(name):
            self._renewed(record)
        view.problems.pop(name, None)
        try:
            blocked = self._arrange(name)
        except (TrueupError, BadSpec) as error:
            step = error.step if isinstance(error, Refused) else "resolve"
            view.problems[name] = Failure(name, step, str(error))
            blocked = f"a fix: {error}"
        current = view.current(name)
        sound = current and blocked is None and not current.setback and view.is_sound(current)
        view.publish(name, current if sound else None)
        return blocked

    def orders(self, record: Record, blocked: str | None = None) -> Orders:
        """`blocked` is what `arrange` returned."""
        aim = Aim.READY
        if record.retired or not record.live:
            aim, blocked = self._fate(record)
        used = (self.view.records.get(uid) for uid in record.uses)
        youngest = max((r.sent_at for r in used if r and r.sent_at), default=None)
        return Orders(aim, self.rules(record.type), self.round, blocked, youngest)

    def follow_up(self, old: Record, new: Record) -> None:
        """Look again at the neighbours that a move has cast doubt on."""
        suspects: list[Record | None] = []
        if new.live and new.retired and new.holds != old.holds:
            # Some providers destroy a port when it is released.
            suspects = [self.view.records.get(uid) for uid in new.uses]
        elif old.live and not new.live and self.rules(new.type).detached:
            # A delete script that ignores the uid removes its successor's object.
            suspects = [self.view.current(new.name)]
        elif new.dying and new.error and new.error != old.error:
            # What is in its way may be a latecomer that has landed since the last look.
            for tombstone in (
                self.view.tombstones() if new.error.kind is ErrorClass.CONFLICT else ()
            ):
                self.view.put(replace(tombstone, verified=0))
        for record in suspects:
            if record is not None and self.view.is_sound(record):
                self.view.put(replace(record, verified=0))

    def guard_secrets(self, record: Record) -> Record:
        """Secrets that a provider hands out join the stack's, before they are stored or used."""
        names = self.catalog.driver(record.type).secret_attributes
        values = [
            each.get(name) for name in names for each in (record.attributes, record.checkpoint)
        ]
        found = [value for value in values if value and isinstance(value, str)]
        if all(value in record.secrets for value in found):
            return record
        stack = self.view.stack
        self.view.stack = replace(stack, secrets=merged(stack.secrets, found))
        return replace(record, secrets=merged(record.secrets, found))

    def look_again_for_outputs(self) -> None:
        """Later work can change what is already ready: a floating address shows on its server."""
        for name in sorted(references(self.view.stack.output_expressions)):
            record = self.view.settled.get(name)
            if record is not None and self.rules(record.type).lag:
                self.view.put(replace(record, verified=0))

    def add_stray(self, of: Record, id: str) -> None:
        if any(record.live and record.id == id for record in self.view.of(of.name)):
            return
        stray = Record(
            uid=self.new_uid(),
            marker=of.marker,
            name=of.name,
            type=of.type,
            born=self.now,
            since=self.now,
            round=self.round,
            phase=Phase.DELETING,
            spec=of.spec,
            scope=of.scope,
            hidden=of.hidden,
            secrets=of.secrets,
            timeout=of.timeout,
            uses=of.uses,
            retired=True,
            dying=True,
            id=id,
            sent_at=self.now,
        )
        self.view.put(stray)

    def _arrange(self, name: str) -> str | None:
        view = self.view
        resource, current = view.wanted.get(name), view.current(name)
        if resource is None:
            if current is not None:
                if current.protect and current.was_ready and not self.run.allow_data_loss:
                    raise Refused("delete", "it is protected; rerun with --allow-data-loss")
                self._retire(current)
            return None
        if current is not None and current.failure is not None:
            current = self._hand_back(current, current.failure) or current
        elif current is not None and (lender := self._lender(current)) and lender.failure:
            current = self._hand_back(current, lender.failure) or current
        if current is None or current.setback is None:
            for dependency in resource.depends_on:
                if dependency not in view.settled:
                    return f"dependency {dependency}"
            current = self._fit(resource)
        return self._await_predecessors(current) or self._take_claims(current)

    def _fit(self, resource: Resource) -> Record:
        view, name = self.view, resource.name
        if name not in view.goals:
            driver, known = self.catalog.driver(resource.type), Known(self.catalog, view.settled)
            view.goals[name] = resolve(resource, driver, known, lambda n: view.settled[n].uid)
        goal, current = view.goals[name], view.current(name)
        chosen, change = choose(view.of(name), goal)
        if chosen is not None and chosen.external and chosen.broken and chosen.was_ready:
            raise Refused("check", chosen.broken)
        if chosen is None or change.replace:
            if chosen is not None and chosen.broken and chosen.failure:
                # It is left as it is, to be looked into. The next round makes it anew.
                return chosen
            return self._replace(chosen, goal, change.replace)
        if chosen.retired:
            if current is not None:
                self._check_consent([current], "a rollback")
                self._retire(current)
            chosen = self._revive(chosen)
        if change.changed:
            return self._update(chosen, goal)
        if chosen.uses != goal.uses or chosen.host != goal.host:
            return self._repoint(chosen, goal)
        return chosen

    def _replace(self, old: Record | None, goal: Goal, reason: str | None) -> Record:
        new = incarnate(goal, self.new_uid(), self.round, self.view.stack.secrets, self.now)
        if old is not None and old.broken:
            # The tries and the back-off are the resource's, or a broken script would loop for ever.
            budget = Budget(tries=old.budget.tries, backoffs=old.budget.backoffs)
            # What a vanished one had, such as an address, is kept until one is ready with it.
            inherited = old.attributes if old.was_ready and old.vanished else old.inherited
            new = replace(new, budget=budget, due=old.due, error=old.error, inherited=inherited)
            self._evict(old, reason or "")
        elif old is not None:
            self._check_consent([old], reason or "")
            self._retire(old)
        return self.view.put(new)

    def _update(self, record: Record, goal: Goal) -> Record:
        earlier = record.earlier
        if record.sent_at is not None or record.id is not None:
            earlier = (*(spec for spec in earlier if spec != record.spec), record.spec)
        secrets = merged(record.secrets, self.view.stack.secrets)
        record = replace(
            self._restarted(record),
            spec=goal.properties,
            earlier=earlier,
            secrets=secrets,
            hidden=merged(record.hidden, goal.hidden) if secrets else (),
            claims=goal.claims(goal.spec()),
        )
        return self._repoint(record, goal)

    def _repoint(self, record: Record, goal: Goal) -> Record:
        # Until it is ready again it may still refer to the old ones, which therefore stay.
        used = tuple(
            uid for uid in merged(record.used, record.uses) if uid not in goal.uids.values()
        )
        return self.view.put(
            replace(
                record,
                uses=goal.uses,
                used=used,
                pins=goal.pins(goal.spec()),
                host=goal.host,
                verified=0,
            )
        )

    def _restarted(self, record: Record, *, mend: bool = True) -> Record:
        """The same record with a new goal: a fresh budget, and older answers void."""
        record = replace(
            renew(record, self.round, self.now), edition=record.edition + 1, verified=0
        )
        if mend and record.phase in (Phase.READY, Phase.DELETING):
            return record.moved(Phase.UPDATING, self.now)
        return record

    def _renewed(self, record: Record) -> Record:
        if record.round >= self.round:
            return record
        if record.broken and record.was_ready and not record.retired:
            # It was left standing, so it gets another look before it is given up on.
            record = replace(record, broken=None, vanished=False)
        return self.view.put(renew(record, self.round, self.now))

    def _retire(self, record: Record, *, evicted: bool = False) -> None:
        if record.retired:
            self.view.put(replace(self._renewed(record), evicted=evicted))
        else:
            restarted = self._restarted(record, mend=False)
            self.view.put(replace(restarted, retired=True, evicted=evicted))

    def _revive(self, record: Record) -> Record:
        revived = replace(self._restarted(record), retired=False, yielding=(), successor=None)
        return self.view.put(revived)

    def _evict(self, record: Record, reason: str) -> None:
        """Have it deleted before its replacement is made, with whatever pins it."""
        doomed = fallout(record, self.view.users)
        self._check_consent(doomed, reason)
        for each in doomed:
            if not each.evicted or each.round < self.round:
                self._retire(each, evicted=True)

    def _check_consent(self, records: list[Record], reason: str) -> None:
        """The plan asked already. This is for what the plan could not foresee."""
        for record in records:
            if record.retired or record.external or not record.was_ready:
                continue
            what = f"{record.name} would be made anew ({reason})"
            if guarded(record, self.catalog) and not self.run.allow_data_loss:
                raise Refused("replace", f"{what}, losing its data; rerun with --allow-data-loss")
            shown = self.run.consent is None or record.name in self.run.consent or record.vanished
            if not (shown and self.view.in_scope(record.name)):
                raise Refused("replace", f"{what}, which the plan did not show; apply again")

    def _lender(self, successor: Record) -> Record | None:
        for record in self.view.of(successor.name):
            fit = record.live and not (record.dying or record.evicted or record.broken)
            if fit and record.successor == successor.uid and not successor.was_ready:
                return record
        return None

    def _hand_back(self, successor: Record, failure: Failure) -> Record | None:
        """The replacement failed: see it gone, and let the old one take its claims back."""
        lender = self._lender(successor)
        errors = (successor.error, lender and lender.error)
        if lender is None or any(e and e.kind is ErrorClass.CREDENTIALS for e in errors):
            return None
        self._retire(successor, evicted=True)
        return self.view.put(replace(self._revive(lender), setback=failure))

    def _await_predecessors(self, current: Record) -> str | None:
        if current.id is not None or current.failure is not None:
            return None
        for record in self.view.of(current.name):
            if record.evicted and record.live and not record.dying:
                # A new round may have taken back the eviction of something that pins it.
                self._evict(record, record.broken or f"{record.name} is replaced")
            # Clearing up first keeps a resource that fails again and again from piling up debris.
            debris = record.evicted or record.dying or record.broken or not record.was_ready
            if record.live and record.retired and debris:
                return "its predecessor to be deleted"
            if record.tombstone and record.verified < self.round:
                return "a look for its predecessor"
        return None

    def _take_claims(self, record: Record) -> str | None:
        """All or none, so that two claimants cannot each sit on half."""
        held = {claim.key for claim in record.holds}
        missing = [claim for claim in record.claims if claim.key not in held]
        if not missing or record.failure is not None:
            return None
        blocked = None
        # Immovable ones first: a holder that must go anyway need not let go of anything.
        for claim in sorted(missing, key=lambda claim: claim.movable):
            blocked = self._free(claim, record) or blocked
        if blocked is None:
            # Crash window: the claim is on record before anything is attached or made.
            self.view.put(replace(record, holds=(*record.holds, *missing)))
        return blocked

    def _free(self, claim: Claim, claimant: Record) -> str | None:
        view = self.view
        if claim.key not in view.holders:
            if (other := self.holder_elsewhere(claim.key)) is not None:
                raise Refused("claim", f"{claim.key} is held by {other}")
            return None
        view.await_claim(claim.key, claimant.name)
        holder = view.records[view.holders[claim.key]]
        if holder.retired and view.in_scope(holder.name):
            holder = self._renewed(holder)
            movable = claim.movable and claim in holder.holds
            if holder.dying:
                pass
            elif holder.evicted or holder.broken or not (movable and holder.was_ready):
                self._evict(holder, f"{claim.key} is needed by {claimant.name}")
            elif claim.key not in holder.yielding or holder.successor != claimant.uid:
                yielding = merged(holder.yielding, [claim.key])
                holder = self._restarted(holder)
                view.put(replace(holder, yielding=yielding, successor=claimant.uid))
        who = "its predecessor" if holder.name == claimant.name else holder.name
        return f"{claim.key}, held by {who}"

    def _fate(self, record: Record) -> tuple[Aim, str | None]:
        view = self.view
        wanted = record.name in view.wanted
        blocked = None
        if record.evicted:
            user = next((u for u in view.users(record.uid) if holds_back(u, record)), None)
        else:
            user = view.first_user(record.uid)
            serving = record.was_ready and record.live and not (record.dying or record.broken)
            if wanted and serving and record.name not in view.settled:
                blocked = "its replacement to be ready"
        if user is not None and not record.dying:
            blocked = blocked or f"{user.name} to stop using it"
        releasing = any(claim.key in record.yielding for claim in record.holds)
        if blocked and releasing and not (record.evicted or record.broken):
            return Aim.RELEASED, None
        kept = record.live and view.retained(record) and not record.dying
        return (Aim.RETAINED if kept else Aim.GONE), blocked
