"""Works out what a run would do, from the same comparisons that the run will make. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trueup.engine.decide import damage, strays_of
from trueup.engine.goals import Change, Goal, choose, discards, fallout, guarded, resolve
from trueup.engine.groups import narrowed
from trueup.engine.orders import Failed, Rules, Seen
from trueup.engine.prospects import Prospect, Prospects
from trueup.model.copying import replace
from trueup.model.definition import Definition, NotYetKnown, Resource
from trueup.model.driver import Catalog, Claim, Driver
from trueup.model.errors import InputError, TrueupError
from trueup.model.groups import NONE_MAY_GO_DOWN, SUMMARY_TYPES, Policy
from trueup.model.masking import HIDDEN, mask, mask_text
from trueup.model.phases import Phase
from trueup.model.plans import UNKNOWN, Action, Kind, Order, Plan, PropertyChange
from trueup.model.pools import POOL_TYPE, as_written
from trueup.model.records import Failure, Record, Verb
from trueup.model.specs import BadSpec
from trueup.template import evaluate, is_hidden


class Planner:
    """`looks` are by uid. `stored_specs` are the specs as they stood before any refresh.

    `afresh` says that this is a new apply, not the rerun of an interrupted one.
    """

    def __init__(
        self,
        catalog: Catalog,
        rules: Callable[[str], Rules],
        records: Sequence[Record],
        looks: Mapping[str, Seen | Failed],
        stored_specs: Mapping[str, Mapping[str, Any]],
        *,
        afresh: bool,
    ) -> None:
        self._afresh = afresh
        self._catalog = catalog
        self._rules = rules
        self._looks = looks
        self._stored_specs = stored_specs
        self._secrets = {secret for record in records for secret in record.secrets}
        self._by_name: defaultdict[str, list[Record]] = defaultdict(list)
        self._users: defaultdict[str, list[Record]] = defaultdict(list)
        self._holders: dict[str, Record] = {}
        self._prospects = Prospects()
        # Uid to the resource for whose sake it has to go first.
        self._evicted: dict[str, str] = {}
        self._actions: list[Action] = []
        self._failures: list[Failure] = []
        self._mistakes: list[str] = []
        self._policies: dict[str, Policy] = {}
        # Groups in which members come into service or leave it while the run goes on.
        self._shifting: set[str] = set()
        # Who will hold each claim that can be foreseen.
        self.claimants: dict[str, str] = {}
        self.always_replaced: list[str] = []
        for record in map(self._as_seen, records):
            self._by_name[record.name].append(record)
            self._holders.update(dict.fromkeys((claim.key for claim in record.holds), record))
            for uid in (*record.uses, *record.used):
                self._users[uid].append(record)

    def plan(self, stack: str, definition: Definition) -> Plan:
        """Raises InputError for what can be seen never to work."""
        self._secrets.update(definition.secrets)
        self._policies = {n: r.policy for n, r in definition.resources.items() if r.policy}
        for resource in definition.resources.values():
            driver = self._catalog.driver(resource.type)
            self._prospects[resource.name] = Prospect(driver, resource.name, None, {}, None)
            try:
                self._plan_resource(resource, driver)
            except (TrueupError, BadSpec) as error:
                self._mistakes.append(f"{resource.name}: {error}")
        for name in reversed(self._by_name):
            if name not in definition.resources:
                self._plan_leftovers(name, None, "it is no longer in the stack")
        if self._mistakes:
            raise InputError(*(mask_text(each, self._secrets) for each in self._mistakes))
        return Plan(stack, tuple(self._actions), tuple(self._failures), self._outputs(definition))

    def _as_seen(self, record: Record) -> Record:
        """The record as the first look of a run would leave it."""
        if not record.live:
            return record
        # A new round takes back an eviction that has not begun.
        record = replace(record, evicted=False) if record.evicted else record
        seen = self._looks.get(record.uid)
        if not isinstance(seen, Seen):
            return record
        cause = damage(record, self._rules(record.type), seen)
        if cause is not None:
            return replace(record, broken=cause, vanished=seen.own is None or seen.own.gone)
        attributes = {**record.attributes, **(seen.own.attributes if seen.own else {})}
        if record.broken is None and not record.vanished and attributes == record.attributes:
            return record
        return replace(record, broken=None, vanished=False, attributes=attributes)

    def _plan_resource(self, resource: Resource, driver: Driver[Any]) -> None:
        name, prospects = resource.name, self._prospects
        if resource.policy is not None:
            resource = narrowed(resource, lambda _: True)
        goal = resolve(resource, driver, prospects, lambda each: prospects[each].uid)
        records = self._by_name.get(name, [])
        if resource.external_id is not None:
            self._plan_external(goal, records)
            return
        old, change = choose(
            [r for r in records if not (r.retired and r.uid in self._evicted)], goal
        )
        if old is not None and old.uid in self._evicted and not change.replace:
            reason = f"it has to go before {self._evicted[old.uid]} can be replaced"
            change = replace(change, replace=reason)
        if old is None:
            # A rerun may find the old one already on its way out.
            leaving = [r for r in records if r.live and r.was_ready and not r.stray]
            old = leaving[-1] if leaving else None
            change = Change(replace="its replacement was interrupted") if old else change
        elif not change.replace and self._replaced_always(goal, old):
            change = replace(change, replace="its replacement policy says always")
            self.always_replaced.append(name)
        claims = self._claims(goal, old)
        if resource.type in SUMMARY_TYPES and (
            old is None or change.replace or name in self._shifting
        ):
            self._plan_summary(goal, old)
        elif old is None or change.replace:
            policy = self._policy(resource)
            cramped = policy is not None and not policy.surge
            self._plan_new(goal, old, change, self._order(name, old, claims, cramped=cramped))
        else:
            # One that is still on its way may yet need others to make way.
            self._order(name, None, [claim for claim in claims if claim not in old.holds])
            self._plan_kept(goal, old, change)
        self._plan_leftovers(name, old, "it has been replaced")

    def _replaced_always(self, goal: Goal, record: Record) -> bool:
        # Asking costs a parse, so only the few types that have an opinion are asked.
        opinionated = type(goal.driver).replaced_always is not Driver.replaced_always
        if not (self._afresh and opinionated and record.was_ready):
            return False
        return goal.driver.replaced_always(goal.spec(like=record))

    def _plan_external(self, goal: Goal, records: Sequence[Record]) -> None:
        name, id = goal.resource.name, goal.resource.external_id
        old = next((r for r in records if r.live and not r.retired and r.was_ready), None)
        if old is not None and not (old.external and old.id == id):
            # Replacing it would delete the stack's own object, which may be the very one named.
            raise InputError(
                f"its external_id cannot change; `trueup forget` it to let go of {old.id}"
            )
        if old is None:
            self._prospects[name] = Prospect(goal.driver, name, id, {}, None)
            self._add(goal, "create", f"it is external: {id} is only checked")
        else:
            self._prospects[name] = Prospect(goal.driver, old.uid, id, old.attributes, frozenset())
            look = self._looks.get(old.uid)
            if cause := look.cause if isinstance(look, Failed) else old.broken:
                self._failures.append(Failure(name, Verb.LOOK, cause))
        self._plan_leftovers(name, old, "it has been replaced")

    def _claims(self, goal: Goal, old: Record | None) -> tuple[Claim, ...]:
        name = goal.resource.name
        if goal.unknown:
            # Guess that it will want what it has: the worse case is the one to warn of.
            try:
                same_type = old is not None and old.type == goal.resource.type
                return goal.claims(goal.spec(like=old)) if same_type else ()
            except BadSpec:
                return ()
        unchanged = old is not None and (old.spec, old.scope) == (
            goal.properties,
            goal.resource.scope,
        )
        claims = old.claims if old and unchanged else goal.claims(goal.spec())
        for claim in claims:
            if (other := self.claimants.setdefault(claim.key, name)) != name:
                self._mistakes.append(f"{name}: {claim.key} is also claimed by {other}")
        return claims

    def _plan_new(self, goal: Goal, old: Record | None, change: Change, order: Order) -> None:
        name = goal.resource.name
        foreseen = self._foreseen(goal)
        self._prospects[name] = Prospect(goal.driver, name, foreseen.get("id"), foreseen, None)
        loses_data = old is not None and not old.retired and guarded(old, self._catalog)
        if old is None:
            self._add(goal, "create", "it is new", self._diff(goal, None, change))
        elif old.id is None or old.vanished:
            reason = change.replace or ""
            reason = reason if old.id else f"the last attempt did not finish: {reason}"
            self._add(goal, "create", reason, self._diff(goal, None, change), data_loss=loses_data)
        else:
            self._add(
                goal,
                "replace",
                change.replace or "",
                self._diff(goal, old, change),
                order=order,
                downtime=old.was_ready and order != "create-first",
                data_loss=loses_data,
            )

    def _plan_summary(self, goal: Goal, old: Record | None) -> None:
        """It has no object, so a new incarnation is no replacement to the operator."""
        resource = goal.resource
        foreseen = self._foreseen(goal)
        if resource.policy is not None and (
            goal.unknown or (old and resource.name in self._shifting)
        ):
            # Its dependents are shown each set of members on the way, not only the last.
            foreseen = {"size": resource.policy.size}
        self._prospects[resource.name] = Prospect(goal.driver, resource.name, None, foreseen, None)
        if old is None or not old.was_ready:
            self._add(goal, "create", "it is new")
        else:
            self._add(goal, "update", _summary_change(old, resource.policy))

    def _policy(self, resource: Resource) -> Policy | None:
        return self._policies.get(resource.member.group) if resource.member else None

    def _order(
        self, name: str, old: Record | None, claims: Sequence[Claim], *, cramped: bool = False
    ) -> Order:
        """`cramped` says that its group has no room for a second incarnation."""
        order: Order = "create-first"
        cramped |= old is not None and self._catalog.driver(old.type).solitary
        first = [old] if old is not None and (old.broken or not old.was_ready or cramped) else []
        first += [r for r in self._by_name.get(name, ()) if r.live and r.retired and r.broken]
        for claim in claims:
            holder = self._holders.get(claim.key)
            if holder is None:
                continue
            if not (claim.movable and claim in holder.holds):
                first.append(holder)
            elif old is not None and holder.uid == old.uid:
                order = "hand-over"
        for holder in first:
            for record in fallout(holder, lambda uid: self._users.get(uid, ())):
                self._evicted.setdefault(record.uid, name)
        return "delete-first" if old is not None and old.uid in self._evicted else order

    def _plan_kept(self, goal: Goal, record: Record, change: Change) -> None:
        driver, name = goal.driver, goal.resource.name
        stored = self._stored_specs.get(record.uid, record.spec)
        refreshed = [key for key in driver.refreshed if stored.get(key) != record.spec.get(key)]
        change = replace(change, changed=(*change.changed, *refreshed))
        seen = self._looks.get(record.uid)
        if isinstance(seen, Failed):
            self._failures.append(Failure(name, Verb.LOOK, seen.cause))
        step = seen.step if isinstance(seen, Seen) else None
        # What a half-done update or a mended drift may alter is not known property by property.
        touched = driver.affects if step or record.earlier else change.changed
        unsure = {each for key in touched for each in driver.affects.get(key, ())}
        foreseen = self._foreseen(goal) if unsure or not record.was_ready else {}
        self._prospects[name] = Prospect(
            driver,
            record.uid,
            record.id or foreseen.get("id"),
            {**record.attributes, **foreseen} if record.was_ready else foreseen,
            frozenset(unsure - set(foreseen)) if record.was_ready else None,
        )
        diff = self._diff(goal, replace(record, spec=stored), change) if change.changed else ()
        downtime = any(key in driver.disruptive for key in change.changed)
        if not record.was_ready:
            self._add(goal, "create", "it is not finished yet", diff)
        elif change.changed:
            what = ", ".join(each.name for each in diff) or "where its machines are made"
            reason, loss = f"{what} can change in place", discards(goal, record, stored)
            self._add(goal, "update", reason, diff, downtime=downtime, data_loss=loss)
        elif record.retired:
            self._add(goal, "update", "its earlier incarnation is taken back")
        elif record.earlier or (record.phase is not Phase.READY and not isinstance(seen, Failed)):
            self._add(goal, "update", "its last update did not finish")
        elif step is not None:
            self._add(goal, "update", f"it has drifted: '{step.name}' does not hold")
        elif isinstance(seen, Seen) and seen.own is None:
            self._add(goal, "update", "it does not show; it is made anew unless it does soon")
        elif record.care.health != goal.resource.care.health:
            self._add(goal, "update", "its health check changes")
        elif isinstance(seen, Seen) and seen.ailment is not None:
            then = "it is repaired or made anew unless it recovers"
            self._add(goal, "update", f"it is unhealthy ({seen.ailment}); {then}")

    def _plan_leftovers(self, name: str, accounted: Record | None, reason: str) -> None:
        wanted = name in self._prospects
        for record in self._by_name.get(name, ()):
            seen = self._looks.get(record.uid)
            for id in strays_of(record, seen) if isinstance(seen, Seen) else ():
                why = f"{id} is a duplicate left by an unanswered create"
                self._actions.append(Action(name, record.type, "delete", why, debris=True))
            if not record.live or (accounted is not None and record.uid == accounted.uid):
                continue
            if wanted and record.type in SUMMARY_TYPES:
                continue
            debris = record.stray or (wanted and not record.was_ready)
            retain = record.retain_on_replace if wanted else record.retain_on_delete
            kept = record.external or (retain and record.was_ready)
            why = "it is left from an earlier attempt" if debris else reason
            if not wanted and record.member is not None and record.member.group in self._policies:
                why = "it leaves its group"
            action = Action(
                name,
                record.type,
                "delete",
                f"{why}; the object is retained" if kept else why,
                downtime=not wanted and record.was_ready and not kept,
                data_loss=not (record.retired or kept) and guarded(record, self._catalog),
                debris=debris,
            )
            self._actions.append(action)

    def _foreseen(self, goal: Goal) -> Mapping[str, Any]:
        return {} if goal.unknown else goal.driver.foresee(goal.spec(), goal.resource.scope)

    def _diff(self, goal: Goal, old: Record | None, change: Change) -> tuple[PropertyChange, ...]:
        hidden = {*goal.hidden, *(old.hidden if old else ())} if self._secrets else set()

        def shown(name: str, value: Any) -> Any:
            return HIDDEN if name in hidden and value is not None else mask(value, self._secrets)

        before, after = old.spec if old else {}, goal.properties
        names = list(change.changed if old else goal.resource.properties)
        if goal.resource.type == POOL_TYPE:
            before, after = as_written(before), as_written(after)
            names = [n for n in names if n in goal.unknown or before.get(n) != after.get(n)]
        return tuple(
            PropertyChange(
                name,
                shown(name, before.get(name)),
                UNKNOWN if name in goal.unknown else shown(name, after.get(name)),
                old is not None and name in change.forcing,
            )
            for name in names
        )

    def _add(
        self,
        goal: Goal,
        kind: Kind,
        reason: str,
        properties: tuple[PropertyChange, ...] = (),
        **details: Any,
    ) -> None:
        name, type_name, member = goal.resource.name, goal.resource.type, goal.resource.member
        if member is not None and (kind != "update" or details.get("downtime")):
            self._shifting.add(member.group)
        if details.get("downtime") and not goal.unknown and self._must_stay_up(goal.resource):
            self._mistakes.append(f"{name}: {NONE_MAY_GO_DOWN} ({reason})")
        reason = mask_text(reason, self._secrets)
        self._actions.append(
            Action(name, type_name, kind, reason, properties=properties, **details)
        )

    def _must_stay_up(self, resource: Resource) -> bool:
        policy = self._policy(resource)
        serves = any(record.usable for record in self._by_name.get(resource.name, ()))
        return policy is not None and policy.none_may_go_down and serves

    def _outputs(self, definition: Definition) -> dict[str, Any]:
        outputs = {}
        for name, expression in definition.outputs.items():
            try:
                value = HIDDEN if is_hidden(expression) else evaluate(expression, self._prospects)
            except (NotYetKnown, TrueupError):
                value = UNKNOWN
            outputs[name] = mask(value, self._secrets)
        return outputs


def _summary_change(old: Record, policy: Policy | None) -> str:
    if policy is None:
        return "its resources change"
    before = old.spec["size"]
    change = "its members change" if before == policy.size else f"size {before} -> {policy.size}"
    # Which members are deleted first is known only when their turn comes.
    down = f"; up to {policy.unavailable} may be down at a time" if policy.unavailable else ""
    return change + down
