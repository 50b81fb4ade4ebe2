"""A request about a stack, planned against the store and the world but not yet committed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from trueup.engine.goals import refresh
from trueup.engine.orders import Failed, Seen
from trueup.engine.planner import Planner
from trueup.engine.surroundings import Surroundings
from trueup.engine.survey import is_in_order, survey
from trueup.model.copying import replace
from trueup.model.definition import Definition
from trueup.model.driver import Catalog
from trueup.model.errors import DriverError, InputError
from trueup.model.masking import mask_text
from trueup.model.plans import Plan
from trueup.model.records import Record
from trueup.model.runs import Revision, Stack


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A stack as stored, at one moment."""

    stack: Stack
    revision: Revision = field(default_factory=Revision)
    records: tuple[Record, ...] = ()

    @property
    def destroyed(self) -> bool:
        run = self.stack.run
        return run is not None and run.kind == "destroy" and not any(r.live for r in self.records)


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    kind: str
    plan: Plan
    revision: Revision
    # The stack's generation and the time when it was planned.
    generation: int
    at: float
    only: tuple[str, ...] | None = None
    remake: tuple[str, ...] = ()
    # Records seen to be in order, by uid: their attempt number then, and their attributes.
    sound: Mapping[str, tuple[int, Mapping[str, Any]]] = field(default_factory=dict)
    # The resources that it would make anew or delete, and that may not be without leave.
    guarded: tuple[str, ...] = ()


def read_snapshot(around: Surroundings, name: str) -> Snapshot | None:
    with around.store.read() as transaction:
        stack = transaction.stack(name)
        if stack is None:
            return None
        revision = transaction.revision(name, stack.revision) or Revision()
        return Snapshot(stack, revision, tuple(transaction.records(name)))


def propose(
    around: Surroundings,
    snapshot: Snapshot,
    kind: str,
    revision: Revision,
    *,
    only: Collection[str] | None = None,
    remake: Collection[str] = (),
) -> Proposal:
    """With `only`: those resources, what they need, and what their changes reach."""
    name, definition, at = snapshot.stack.name, revision.definition, around.clock()
    records = prepare(snapshot.records, definition, around.catalog, remake)
    needed = dependencies(definition, only or ())
    reach = None if only is None else _with_neighbours(definition, records, needed)
    looked_at = [r for r in records if r.name in definition.resources or r.tombstone]
    looks = survey(around, name, (r for r in looked_at if reach is None or r.name in reach))
    stored_specs = {record.uid: record.spec for record in snapshot.records}
    afresh = kind == "apply" and snapshot.stack.open_run is None
    planner = Planner(around.catalog, around.rules, records, looks, stored_specs, afresh=afresh)
    plan = planner.plan(name, definition)
    if only is not None:
        changing = [
            a.resource for a in plan.actions if a.resource in needed and a.action != "update"
        ]
        reach = needed | _with_neighbours(definition, records, changing)
        plan = replace(
            plan,
            actions=tuple(action for action in plan.actions if action.resource in reach),
            failures=tuple(failure for failure in plan.failures if failure.resource in reach),
        )
    _refuse_taken_claims(around, name, records, planner.claimants, definition.secrets)
    protected = {record.name for record in records if record.protect}
    return Proposal(
        kind=kind,
        plan=plan,
        revision=revision,
        generation=snapshot.stack.generation,
        at=at,
        only=None if reach is None else tuple(sorted(reach)),
        remake=(*remake, *(n for n in planner.always_replaced if reach is None or n in reach)),
        sound=dict(_sound(records, looks)),
        # Deleting a volume that is no longer wanted is what was asked for; `protect` is not.
        guarded=tuple(
            action.resource
            for action in plan.actions
            if action.data_loss and (action.action != "delete" or action.resource in protected)
        ),
    )


def prepare(
    records: Iterable[Record], definition: Definition, catalog: Catalog, remake: Collection[str]
) -> list[Record]:
    """The records as committing the definition leaves them: renamed and refreshed."""
    records = list(records)
    taken = {record.name for record in records if record.live}
    renames = {
        resource.renamed_from: resource.name
        for resource in definition.resources.values()
        if resource.renamed_from not in definition.resources and resource.name not in taken
    }
    prepared, mistakes = [], []
    for record in records:
        if record.name in renames:
            record = replace(record, name=renames[record.name])
        if record.name in remake and record.live and record.id is not None:
            record = replace(record, unwanted=True)
        try:
            if (resource := definition.resources.get(record.name)) is not None:
                record = refresh(record, resource, catalog, definition.secrets)
        except DriverError as error:
            mistakes.append(f"{record.name} cannot be reached from here: {error}")
        prepared.append(record)
    if mistakes:
        more = [f"... and {len(mistakes) - 5} more"] if len(mistakes) > 5 else []
        raise InputError(*mistakes[:5], *more)
    return prepared


def dependencies(definition: Definition, names: Iterable[str]) -> set[str]:
    """The named resources and all that they need."""
    found = set(names)
    for resource in reversed(list(definition.resources.values())):
        if resource.name in found:
            found.update(resource.depends_on)
    return found


def _with_neighbours(
    definition: Definition, records: Iterable[Record], names: Collection[str]
) -> set[str]:
    """Add the existing resources that use them, and what all of those need."""
    live = {record.uid: record for record in records if record.live}
    users = defaultdict(set)
    for record in live.values():
        # By what is on record, since one that is being removed is in no definition.
        for uid in (*record.uses, *record.used):
            if uid in live:
                users[live[uid].name].add(record.name)
    reached, queue = set(names), list(names)
    while queue:
        found = users[queue.pop()] - reached
        reached |= found
        queue += found
    return dependencies(definition, reached)


def _sound(
    records: Iterable[Record], looks: Mapping[str, Seen | Failed]
) -> Iterable[tuple[str, tuple[int, Mapping[str, Any]]]]:
    for record in records:
        seen = looks.get(record.uid)
        if isinstance(seen, Seen) and is_in_order(record, seen):
            assert seen.own is not None
            yield record.uid, (record.attempt, {**record.attributes, **seen.own.attributes})


def _refuse_taken_claims(
    around: Surroundings,
    stack: str,
    records: Iterable[Record],
    claimants: Mapping[str, str],
    secrets: Collection[str],
) -> None:
    held = {claim.key for record in records for claim in record.holds}
    with around.store.read() as transaction:
        mistakes = [
            mask_text(f"{name}: {key} is held by {other}", secrets)
            for key, name in claimants.items()
            if key not in held and (other := transaction.holder_elsewhere(stack, key))
        ]
    if mistakes:
        raise InputError(*mistakes)
