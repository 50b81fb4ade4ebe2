"""Makes a resource's current incarnation fit its goal: keeps, updates, revives or replaces it."""

from __future__ import annotations

from collections.abc import Callable

from trueup.engine.admission import Turn
from trueup.engine.brakes import charge, leave_to_replace
from trueup.engine.goals import Goal, choose, fallout, guarded
from trueup.engine.moves import Moves, Refused
from trueup.model.copying import replace
from trueup.model.groups import MEMBER_TYPE
from trueup.model.phases import Phase
from trueup.model.records import Budget, Record, merged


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
        care=resource.care,
        member=resource.member,
        uses=goal.uses,
        host=goal.host,
    )
    if resource.external_id is not None:
        return replace(
            record, phase=Phase.CONFIGURING, id=resource.external_id, external=True, seen=True
        )
    spec = goal.spec()
    return replace(record, pins=goal.pins(spec), claims=goal.claims(spec))


def disposable_parts(moves: Moves, head: Record) -> list[Record]:
    """The resources of a nested template that can go with its head, and take nothing else along."""

    def stays(record: Record) -> bool:
        # A new head shares its unchanged parts with the old one, which may still serve.
        serves = record.name == head.name and record.usable and view.census.is_whole(record)
        return serves or guarded(record, moves.catalog)

    view = moves.view
    used = (view.records.get(uid) for uid in head.uses)
    parts = (r for r in used if r and r.live and r.name.startswith(f"{head.name}."))
    return [p for p in parts if not (p.external or any(map(stays, fallout(p, view.users))))]


class Fitter:
    def __init__(self, moves: Moves, new_uid: Callable[[], str]) -> None:
        self.moves = moves
        self.view = moves.view
        self._new_uid = new_uid

    def fit(self, goal: Goal) -> Record:
        """Raises Waiting if it is a member's, and that has to wait for its turn."""
        moves, view, resource = self.moves, self.view, goal.resource
        current = view.current(resource.name)
        chosen, change = choose(view.of(resource.name), goal)
        if chosen is not None and chosen.external and chosen.broken and chosen.was_ready:
            raise Refused("check", chosen.broken)
        if chosen is None or change.replace:
            if chosen and moves.steward and (chosen.broken or chosen.type != MEMBER_TYPE):
                return chosen
            if chosen is not None and chosen.broken and chosen.failure:
                # It is left as it is, to be looked into. The next round makes it anew.
                return chosen
            return self._replace(chosen, goal, change.replace or "")
        if chosen.retired:
            if current is not None:
                moves.check_consent([current], "a rollback")
                moves.retire(current)
            chosen = moves.revive(chosen)
        elif not chosen.made and (turn := Turn.of(moves, resource)) is not None:
            for victim in turn.in_the_way(chosen):
                moves.evict(victim, f"{chosen.name} is replaced")
        if change.changed:
            if chosen.was_ready and (turn := Turn.of(moves, resource)) is not None:
                turn.to_update(disruptive=any(n in goal.driver.disruptive for n in change.changed))
            chosen = self._update(view.records[chosen.uid], goal)
        elif chosen.uses != goal.uses or chosen.host != goal.host:
            chosen = self._repoint(chosen, goal)
        if chosen.care.health != resource.care.health:
            chosen = replace(moves.restarted(chosen, mend=False), illness=None)
        return view.put(
            chosen if chosen.care == resource.care else replace(chosen, care=resource.care)
        )

    def _replace(self, old: Record | None, goal: Goal, reason: str) -> Record:
        moves, view = self.moves, self.view
        new = incarnate(goal, self._new_uid(), moves.round, view.stack.secrets, moves.now)
        # All that may refuse comes first, so that no member is taken out of service in vain.
        unasked = False
        if old is not None:
            unasked = leave_to_replace(moves, old, reason, cascade=old.uses != goal.uses)
            doomed = fallout(old, view.users) if old.broken else [old]
            moves.check_consent(doomed, reason, foreseeable=not old.healing)
        turn = Turn.of(moves, goal.resource)
        victim = turn.to_make(old, new) if turn else None
        if victim is not None:
            moves.evict(view.records[victim.uid], reason or f"{new.name} is replaced")
        if old is None:
            return view.put(new)
        if unasked:
            charge(moves, old)
        old = view.records[old.uid]
        new = replace(new, rolling=old.rolling, healing=old.healing or unasked)
        if old.broken or (old.type == MEMBER_TYPE and not old.made):
            # The tries and the back-off are the resource's, or a broken script would loop for ever.
            budget = Budget(tries=old.budget.tries, backoffs=old.budget.backoffs)
            # What a vanished one had, such as an address, is kept until one is ready with it.
            inherited = old.attributes if old.was_ready and old.vanished else old.inherited
            new = replace(new, budget=budget, due=old.due, error=old.error, inherited=inherited)
            new = replace(new, relapses=old.relapses, drift=old.drift)
        if old.broken or self.moves.catalog.driver(old.type).solitary:
            moves.evict(old, reason)
        elif not old.retired:
            moves.retire(old)
        if old.broken and old.type == MEMBER_TYPE and self._evict_parts(old, reason):
            new = replace(new, uses=(), pins=())
        return view.put(new)

    def _evict_parts(self, head: Record, reason: str) -> bool:
        """A nested template is made anew by making its resources anew, all but those with data."""
        lost = disposable_parts(self.moves, head)
        for part in lost:
            self.moves.evict(self.view.records[part.uid], reason, foreseeable=False)
        return bool(lost)

    def _update(self, record: Record, goal: Goal) -> Record:
        earlier = record.earlier
        if record.made:
            earlier = (*(spec for spec in earlier if spec != record.spec), record.spec)
        secrets = merged(record.secrets, self.view.stack.secrets)
        record = replace(
            self.moves.restarted(record),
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
