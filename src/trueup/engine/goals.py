"""What a resource comes to once its references are known, and how an incarnation measures up.

Pure, and shared by the plan and the run, so that the two cannot disagree.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from trueup.model.copying import replace
from trueup.model.definition import NotYetKnown, Resolver, Resource
from trueup.model.driver import Catalog, Claim, Driver, Scope, Spec
from trueup.model.groups import GROUP_TYPE, MEMBER_TYPE, SUMMARY_TYPES
from trueup.model.pools import POOL_TYPE
from trueup.model.records import Record, merged
from trueup.model.specs import BadSpec, changed_properties, parse_spec
from trueup.template import evaluate, is_hidden, references


class Goal(Struct, frozen=True):
    resource: Resource
    driver: Driver[Any]
    properties: Mapping[str, Any]
    # In a plan: the properties that only the apply can work out. They are not in `properties`.
    unknown: tuple[str, ...]
    # The uid of each resource it depends on.
    uids: Mapping[str, str]

    @property
    def uses(self) -> tuple[str, ...]:
        return tuple(self.uids.values())

    @property
    def host(self) -> str | None:
        return self.uids[self.resource.contained_in] if self.resource.contained_in else None

    @property
    def hidden(self) -> tuple[str, ...]:
        return tuple(name for name, value in self.resource.properties.items() if is_hidden(value))

    def spec(self, like: Record | None = None) -> Spec:
        """Raises BadSpec. In a plan, `like` lends the values that are not yet known."""
        lent = {name: like.spec.get(name) for name in self.unknown} if like else {}
        return parse_spec(self.driver.spec_type, {**lent, **self.properties})

    def claims(self, spec: Spec) -> tuple[Claim, ...]:
        return tuple(dict.fromkeys(self.driver.claims(spec, self.resource.scope)))

    def pins(self, spec: Spec) -> tuple[str, ...]:
        """What it cannot outlive: its host, and whatever it could not be moved away from."""
        if not self.uids or self.resource.type == GROUP_TYPE:
            return ()
        if self.resource.type == MEMBER_TYPE:
            # So that it is drained before any of its parts goes.
            return self.uses
        movable = set(self.driver.changeable(spec)) - set(self.driver.pinning)
        names = {self.resource.contained_in}
        for name, expression in self.resource.properties.items():
            if name not in movable and name not in self.driver.copied:
                names |= references(expression)
        return tuple(uid for name, uid in self.uids.items() if name in names)


class Change(Struct, frozen=True):
    """How an incarnation differs from its goal."""

    changed: tuple[str, ...] = ()
    # The changed properties that force a replacement.
    forcing: tuple[str, ...] = ()
    # Why it has to be replaced; None if it need not be.
    replace: str | None = None


class Known:
    """Resolves references from ready records."""

    def __init__(self, catalog: Catalog, records: Mapping[str, Record]) -> None:
        self._catalog = catalog
        self._records = records

    def reference(self, resource: str) -> Any:
        record = self._record(resource)
        attribute = self._catalog.driver(record.type).reference
        return record.attributes.get(attribute, record.id) if attribute else record.id

    def attributes(self, resource: str, wanted: str | None) -> Mapping[str, Any]:
        return self._record(resource).attributes

    def _record(self, resource: str) -> Record:
        if resource not in self._records:
            raise NotYetKnown
        return self._records[resource]


def resolve(
    resource: Resource, driver: Driver[Any], resolver: Resolver, uid_of: Callable[[str], str]
) -> Goal:
    """Raises EvaluationError."""
    properties, unknown = {}, []
    for name, expression in resource.properties.items():
        try:
            properties[name] = evaluate(expression, resolver)
        except NotYetKnown:
            unknown.append(name)
    uids = {name: uid_of(name) for name in resource.depends_on}
    return Goal(resource, driver, properties, tuple(unknown), uids)


def choose(records: Sequence[Record], goal: Goal) -> tuple[Record | None, Change]:
    """The incarnation to go on with, or else the one to replace. `records` are a resource's own.

    A retired one that still fits is taken back, which is what makes a rollback cheap and keeps
    its data.
    """
    current = next((record for record in records if record.live and not record.retired), None)
    change = compare(current, goal) if current else Change()
    if current is None or change.replace or not current.was_ready:
        for record in records:
            if record.retired and record.usable:
                other = compare(record, goal)
                # Against a successor that is under way, only an exact fit wins.
                if not other.replace and (current is None or change.replace or not other.changed):
                    return record, other
    return current, change


def compare(record: Record, goal: Goal) -> Change:
    driver = goal.driver
    if record.type != goal.resource.type:
        return Change(replace=f"its type changes from {record.type}")
    if record.external or goal.resource.external_id is not None:
        same = record.external and record.id == goal.resource.external_id
        return Change(replace=record.broken if same else "its external_id changes")
    changed, forcing = _differences(record, goal)
    reason = None
    if record.broken is not None:
        reason = record.broken
    elif record.unwanted:
        reason = "a replacement was asked for"
    elif forcing:
        reason = f"{', '.join(forcing)} cannot change in place"
    elif record.type in SUMMARY_TYPES and record.uses != goal.uses:
        reason = "what it stands for changes"
    elif record.type == POOL_TYPE and not set(record.uses) <= set(goal.uses):
        reason = "its machines stand on something that it no longer does"
    elif goal.host is not None and record.host not in (None, goal.host):
        reason = f"its host {goal.resource.contained_in} is replaced"
    elif scope_for(record, goal.resource, driver) is None:
        reason = "it is to be made in another place"
    elif record.id is None and not driver.detached and set(changed) - set(driver.refreshed):
        # A token may only ever be resent with the arguments it was first sent with.
        reason = "it changed before it was made"
    return Change(changed, forcing, reason)


def _differences(record: Record, goal: Goal) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not goal.unknown and record.spec == goal.properties:
        return (), ()
    driver = goal.driver
    old = parse_spec(driver.spec_type, record.spec)
    try:
        new = goal.spec(like=record)
    except BadSpec:
        if not goal.unknown:
            raise
        # The lent values do not go with the new ones, so compare what can be compared.
        names = [n for n in type(old).model_fields if record.spec.get(n) != goal.properties.get(n)]
        changed = merged(names, goal.unknown)
        return changed, tuple(name for name in changed if name not in driver.changeable(old))
    known = changed_properties(old, new)
    forcing = list(driver.forces_replacement(old, new, known)) if known else []
    # If one of these differs after all, the run finds out, and asks for the leave that it needs.
    unknown = [name for name in goal.unknown if name not in driver.copied]
    forcing += [name for name in unknown if name not in driver.changeable(new)]
    return (*known, *unknown), tuple(forcing)


def discards(goal: Goal, record: Record, stored: Mapping[str, Any]) -> bool:
    """Whether its change in place loses data. `stored` is its spec from before any refresh."""
    driver = goal.driver
    # Asking costs a parse, so only the few types that have an opinion are asked.
    if type(driver).discards is Driver.discards:
        return False
    try:
        return driver.discards(parse_spec(driver.spec_type, stored), goal.spec(like=record))
    except BadSpec:
        return False


def scope_for(record: Record, resource: Resource, driver: Driver[Any]) -> Scope | None:
    """The scope it keeps; None if it must be replaced. Raises DriverError if it is out of reach."""
    if record.scope == resource.scope:
        return record.scope
    if record.external:
        return resource.scope
    return driver.rescope(parse_spec(driver.spec_type, record.spec), record.scope, resource.scope)


def refresh(record: Record, resource: Resource, catalog: Catalog, secrets: Iterable[str]) -> Record:
    """Bring over what an apply may mend on any incarnation, even one that is being deleted."""
    if record.type != resource.type or not record.live:
        return record
    driver = catalog.driver(record.type)
    spec = dict(record.spec)
    for name in () if record.external else driver.refreshed:
        if name in resource.properties and not references(resource.properties[name]):
            spec[name] = evaluate(resource.properties[name], Known(catalog, {}))
    scope = scope_for(record, resource, driver) or record.scope
    # Its health check describes the incarnation, so only one that is kept gets a new one.
    place = resource.care.place or record.care.place
    refreshed = replace(
        record,
        spec=spec,
        scope=scope,
        edition=record.edition + (spec != record.spec or scope != record.scope),
        timeout=resource.timeout or driver.timeout,
        retries=resource.retries,
        member=resource.member,
        care=replace(record.care, drain=resource.care.drain, place=place),
        protect=resource.protect,
        retain_on_delete=resource.retain_on_delete,
        retain_on_replace=resource.retain_on_replace,
        secrets=merged(record.secrets, secrets),
    )
    # A large stack's plan would otherwise hold each record twice.
    return record if refreshed == record else refreshed


def guarded(record: Record, catalog: Catalog) -> bool:
    """Whether making it anew needs the operator's leave. What was never ready holds no data."""
    precious = record.protect or catalog.driver(record.type).holds_data
    return precious and record.was_ready and not record.external


def fallout(record: Record, users: Callable[[str], Collection[Record]]) -> list[Record]:
    """The record and all that has to go before it can."""
    doomed = {record.uid: record}
    queue = [record]
    while queue:
        pinned = queue.pop()
        for user in users(pinned.uid):
            if user.uid not in doomed and holds_back(user, pinned):
                doomed[user.uid] = user
                queue.append(user)
    return list(doomed.values())


def holds_back(user: Record, record: Record) -> bool:
    """Nothing can pin what no longer exists, but what was inside it is lost with it."""
    return user.host == record.uid or (record.uid in user.pins and not record.vanished)
