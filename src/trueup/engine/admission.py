"""Lets a group's members be made and changed, within its bounds. Raises Waiting until it may.

Nothing is counted apart from the records, so a rerun finds the same places taken.
"""

from __future__ import annotations

from trueup.engine.census import Unit, incarnations, unit_of
from trueup.engine.goals import fallout
from trueup.engine.moves import Moves, Refused, Waiting
from trueup.model.copying import replace
from trueup.model.definition import Resource
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE, NONE_MAY_GO_DOWN, Policy
from trueup.model.records import Record
from trueup.model.waits import TURN


class Turn:
    """One member's request."""

    def __init__(self, moves: Moves, unit: Unit, policy: Policy) -> None:
        self._view = moves.view
        self._unit = unit
        self._policy = policy
        self._own = self._view.census.of(unit)
        self._all = self._view.census.circle(unit.circle)
        self._asked = ""

    @classmethod
    def of(cls, moves: Moves, resource: Resource) -> Turn | None:
        unit = unit_of(resource)
        group = moves.view.wanted.get(unit.circle) if unit else None
        return cls(moves, unit, group.policy) if unit and group and group.policy else None

    def to_update(self, *, disruptive: bool) -> None:
        self._asked = "pause" if disruptive else "update"
        if disruptive:
            self._take_down()
            return
        most = max(self._policy.unavailable, 1)
        if self._is_untouched() and self._all.rolling >= most:
            raise self._wait(f"{most} at a time may change in place")
        self._begin()

    def to_make(self, old: Record | None, new: Record) -> Record | None:
        """Returns the incarnation, if any, that has to go before `new` comes."""
        if not self._own.copies:
            self._join()
            return None
        if old is not None and (old.broken or not old.was_ready):
            return None
        alive = [record for record in self._view.of(new.name) if record.live]
        if new.type == MEMBER_TYPE or not alive:
            self.to_update(disruptive=False)
            return None
        holders = (self._view.holders.get(claim.key) for claim in new.claims)
        clash = any(self._in_service(self._view.records[uid]) for uid in holders if uid)
        self._asked = "displace" if clash else "replace"
        room = incarnations(alive, one_more=True) <= self._own.copies or self._excess() < 0
        if room and not clash:
            self._begin()
            return None
        victim = old or next((record for record in alive if not record.debris), None)
        if clash or (victim is not None and self._in_service(victim)):
            policy = self._policy
            if not (clash or self._own.down or policy.unavailable or not policy.surge):
                raise self._no_surge()
            self._take_down()
        # A hand-over would leave nothing to drain, and needs room for both.
        drains = clash and self._view.wanted[self._unit.head].care.drain is not None
        return victim if drains or not room else None

    def in_the_way(self, new: Record) -> list[Record]:
        """What has to go before `new` comes after all: a new round takes evictions back."""
        olds = [old for old in self._view.of(new.name) if old.retired and old.usable]
        if not olds or not self._own.down or new.type == MEMBER_TYPE:
            return []
        if self._excess() > 0:
            return olds
        drains = self._view.wanted[self._unit.head].care.drain is not None
        return [old for old in olds if drains and set(old.holds) & set(new.claims)]

    def _join(self) -> None:
        self._asked = "join"
        policy = self._policy
        if self._all.copies >= policy.size + policy.surge:
            raise self._no_surge()
        if policy.create_batch is not None and self._all.busy >= policy.create_batch:
            raise self._wait(f"{policy.create_batch} at a time may be made")

    def _excess(self) -> int:
        policy, tally = self._policy, self._all
        # Whoever reads a ResourceGroup moves only when all its members have. If none may go
        # down either, counting the old ones that it holds would stop the rollout for good.
        excused = 0 if policy.unavailable else tally.held
        return tally.copies + tally.missing - excused - policy.size - policy.surge

    def _is_untouched(self) -> bool:
        return not (self._own.down or self._own.busy)

    def _begin(self) -> None:
        batch = self._policy.update_batch
        if self._is_untouched() and self._all.failed:
            raise self._wait("the rollout has stopped, since a member has failed")
        if self._is_untouched() and batch is not None and self._all.busy >= batch:
            raise self._wait(f"{batch} at a time may change")
        head = self._view.current(self._unit.head)
        if head is not None and head.was_ready and not head.rolling:
            self._view.put(replace(head, rolling=True, verified=0))

    def _take_down(self) -> None:
        view, policy, own = self._view, self._policy, self._own
        if not own.down:
            if policy.none_may_go_down:
                raise Refused("replace", NONE_MAY_GO_DOWN)
            most = max(policy.unavailable, 1)
            # An ill one is no loss. Even so it takes a place, as its check may be what is wrong.
            lost = (
                self._all.down
                if own.ill
                else policy.size - self._all.available - (not own.available)
            )
            if lost >= most:
                raise self._wait(f"{most} at a time may be unavailable")
        self._begin()
        heads = [head for head in view.of(self._unit.head) if head.live and head.was_ready]
        for head in heads:
            if not head.cordoned:
                view.put(replace(head, cordoned=True))
        # Only once nothing is sent its way any more does it stop.
        if any(user.type == GROUP_TYPE for head in heads for user in view.users(head.uid)):
            reason = f"what depends on {self._unit.circle} to let go of it"
            raise Waiting(reason, self._unit.circle, self._unit.head)

    def _in_service(self, record: Record) -> bool:
        doomed = fallout(record, self._view.users)
        return any(each.name == self._unit.head and each.usable for each in doomed)

    def _no_surge(self) -> Waiting:
        return self._wait(f"at most {self._policy.size + self._policy.surge} may exist at once")

    def _wait(self, why: str) -> Waiting:
        own = self._own
        queue = (self._asked, own.ill, own.down, own.busy, own.available)
        return Waiting(TURN + why, self._unit.circle, queue)
