"""Which incarnation stands for a resource, which ones go, and what each must wait for.

This is where the three replacement orders come from. It changes records in the view and does
no I/O of its own.
"""

from __future__ import annotations

from collections.abc import Callable

from trueup.engine import groups
from trueup.engine.brakes import brake
from trueup.engine.census import unit_of
from trueup.engine.claims import hand_back, take_claims
from trueup.engine.elsewhere import Elsewhere
from trueup.engine.fitting import Fitter, disposable_parts
from trueup.engine.goals import Known, holds_back, resolve
from trueup.engine.moves import Moves, Refused, Waiting
from trueup.engine.orders import Aim, Orders, Rules
from trueup.engine.relapses import take_up_again
from trueup.model.copying import replace
from trueup.model.definition import Resource
from trueup.model.errors import ErrorClass, TrueupError
from trueup.model.groups import MEMBER_TYPE
from trueup.model.phases import Phase
from trueup.model.records import Failure, Record, merged
from trueup.model.specs import BadSpec
from trueup.model.waits import on_dependency, on_user
from trueup.template import references


class Arranger:
    """Lives for one transaction."""

    def __init__(
        self,
        moves: Moves,
        rules: Callable[[str], Rules],
        new_uid: Callable[[], str],
        elsewhere: Elsewhere,
        *,
        daemon: bool,
    ) -> None:
        self.moves = moves
        self.view = moves.view
        self.catalog = moves.catalog
        self.now = moves.now
        self.round = moves.round
        self.rules = rules
        self.new_uid = new_uid
        self._fitter = Fitter(moves, new_uid)
        self._elsewhere = elsewhere
        self._daemon = daemon

    def arrange(self, name: str) -> str | None:
        """Bring a resource's records in line. Returns what its current one must wait for."""
        view = self.view
        for record in view.of(name):
            record = self.moves.renewed(record)
            if self.moves.upkeep:
                take_up_again(self.moves, record)
        view.problems.pop(name, None)
        view.waits.pop(name, None)
        place = None
        try:
            blocked = self._arrange(name)
        except Waiting as waiting:
            blocked, place = self._stay(name, str(waiting)), (waiting.circle, waiting.queue)
        except (TrueupError, BadSpec) as error:
            step = error.step if isinstance(error, Refused) else "resolve"
            view.problems[name] = Failure(name, step, str(error))
            blocked = f"a fix: {error}"
        view.agenda.place(name, place)
        current = view.current(name)
        if current is None or blocked is not None or not view.is_sound(current):
            view.publish(name, None)
        elif current.setback:
            view.publish(name, None, behind="another apply, since its replacement failed")
        else:
            view.publish(name, None if name in view.waits else current, view.waits.get(name))
        return blocked

    def orders(self, record: Record, blocked: str | None = None) -> Orders:
        """`blocked` is what `arrange` returned."""
        view, aim = self.view, Aim.READY
        if record.retired or not record.live:
            aim, blocked = self._fate(record)
        used = list(map(view.records.get, record.uses))
        ill = record.illness is not None and aim is Aim.READY and record.was_ready
        return Orders(
            aim,
            self.rules(record.type),
            self.round,
            blocked,
            youngest=_youngest(used) if used else None,
            daemon=self._daemon,
            upkeep=self.moves.upkeep,
            behind=view.waits.get(record.name),
            brake=brake(self.moves, record) if ill else None,
            occupancy=self._elsewhere.occupancy(record, self.round) if aim is Aim.GONE else None,
            drains=record.type != MEMBER_TYPE or _loses_a_part(record, used, view.leaving),
        )

    def follow_up(self, old: Record, new: Record) -> None:
        """Look again at the neighbours that a move has cast doubt on."""
        if new.type == MEMBER_TYPE and self.view.is_sound(new) and (unit := unit_of(new)):
            for part in self.view.census.records(unit):
                if part.healing and not part.retired:
                    self.view.put(replace(part, healing=False))
        if new.type == MEMBER_TYPE and new.drain_until and not old.drain_until:
            # Nothing undoes a drain, so what it was drained for is never taken back.
            for part in filter(self.view.leaving, disposable_parts(self.moves, new)):
                self.view.put(replace(part, unwanted=True))
        suspects: list[Record | None] = []
        if new.live and new.retired and new.holds != old.holds:
            # Some providers destroy a port when it is released.
            suspects = [self.view.records.get(uid) for uid in new.uses]
        elif old.live and not new.live and self.rules(new.type).detached:
            # A delete script that ignores the uid removes its successor's object.
            suspects = [self.view.current(new.name)]
            if self.catalog.driver(new.type).solitary:
                # Its successor may have another name, and have taken over what it has just undone.
                suspects += (each for each in self.view.settled.values() if each.type == new.type)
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
        if not (names := self.catalog.driver(record.type).secret_attributes):
            return record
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
            claims=of.claims,
            retired=True,
            dying=True,
            id=id,
            sent_at=self.now,
        )
        self.view.put(stray)

    def _arrange(self, name: str) -> str | None:
        moves, view = self.moves, self.view
        resource, current = view.wanted.get(name), view.current(name)
        if resource is None:
            if current is not None:
                if current.protect and current.was_ready and not moves.run.allow_data_loss:
                    raise Refused("delete", "it is protected; rerun with --allow-data-loss")
                moves.retire(current)
            return None
        refilled = resource.member is not None or resource.policy is not None
        if current is None and moves.upkeep and name in view.stack.forgotten and not refilled:
            # Its object may well exist, and be about to be imported.
            return self._stay(name, "an apply, since it was forgotten")
        current = current and (hand_back(moves, current) or current)
        if resource.policy is not None:
            return self._arrange_group(resource)
        if current is None or current.setback is None:
            behind = None
            for dependency in resource.depends_on:
                if dependency in view.settled:
                    if view.wanted[dependency].policy is not None:
                        groups.await_rollout(moves, name, dependency)
                elif dependency in view.behind and self._are_kin(resource, dependency):
                    behind = view.behind[dependency]
                else:
                    return on_dependency(dependency)
            if behind is not None:
                return self._stay(name, behind)
            if name not in view.goals:
                driver, known = (
                    self.catalog.driver(resource.type),
                    Known(self.catalog, view.settled),
                )
                view.goals[name] = resolve(resource, driver, known, lambda n: view.settled[n].uid)
            current = self._fitter.fit(view.goals[name])
        return self._await_predecessors(current) or take_claims(
            moves, current, self._elsewhere.holder
        )

    def _arrange_group(self, group: Resource) -> str | None:
        if (dependency := groups.awaited(self.view, group)) is not None:
            return on_dependency(dependency)
        if (goal := groups.snapshot(self.moves, group)) is not None:
            groups.carry_along(self.view, self._fitter.fit(goal))
        return None

    def _are_kin(self, resource: Resource, other: str) -> bool:
        return resource.member is not None and resource.member == self.view.wanted[other].member

    def _stay(self, name: str, reason: str) -> str | None:
        """It may not change yet. A member that still serves is looked after meanwhile."""
        view = self.view
        view.waits[name] = reason
        current = view.current(name)
        if current is None or current.member is None or not current.usable:
            return reason
        if current.name == current.member.head and (current.rolling or current.cordoned):
            # Finding it in order would end its turn, which is right only if that has failed.
            unit = unit_of(current)
            assert unit is not None
            return None if any(each.setback for each in view.census.records(unit)) else reason
        return None

    def _await_predecessors(self, current: Record) -> str | None:
        if current.id is not None or current.failure is not None:
            return None
        for record in self.view.of(current.name):
            in_the_way = record.evicted or (record.retired and record.broken is not None)
            if in_the_way and record.live and not record.dying:
                # A new round may have taken back the eviction of something that pins it. And one
                # that broke after it was retired would wait for users that wait for its successor.
                self.moves.evict(record, record.broken or f"{record.name} is replaced")
            # Clearing up first keeps a resource that fails again and again from piling up debris.
            if record.live and record.retired and record.debris:
                return "its predecessor to be deleted"
            if record.tombstone and record.verified < self.round:
                return "a look for its predecessor"
        return None

    def _fate(self, record: Record) -> tuple[Aim, str | None]:
        view = self.view
        wanted = record.name in view.wanted
        blocked = None
        if record.evicted:
            user = next((u for u in view.users(record.uid) if holds_back(u, record)), None)
            blocked = groups.await_readers(self.moves, record)
        else:
            user = view.first_user(record.uid)
            serving = record.was_ready and record.live and not (record.dying or record.broken)
            if (
                wanted
                and serving
                and not (record.name in view.settled or record.name in view.behind)
            ):
                blocked = "its replacement to be ready"
        if user is not None and not record.dying:
            blocked = blocked or on_user(user.name)
        releasing = any(claim.key in record.yielding for claim in record.holds)
        if blocked and releasing and not (record.evicted or record.broken):
            return Aim.RELEASED, None
        kept = record.live and view.retained(record) and not record.dying
        return (Aim.RETAINED if kept else Aim.GONE), blocked


def _youngest(used: list[Record | None]) -> float | None:
    return max((each.sent_at for each in used if each and each.sent_at), default=None)


def _loses_a_part(
    head: Record, used: list[Record | None], leaving: Callable[[Record], bool]
) -> bool:
    """A head is also replaced when only its outputs change, and then the member stays."""
    parts = [each for each in used if each is None or each.name.startswith(f"{head.name}.")]
    return all(part and not part.vanished for part in parts) and any(
        part and leaving(part) for part in parts
    )
